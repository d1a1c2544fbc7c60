"""Write a grown tree as rules that a person can follow."""

import math
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from treec import ir
from treec.arrays import Array
from treec.ir import Op
from treec.ir.counts import best_label, effective_counts
from treec.ir.schema import value_at
from treec.learn.encoding import MISSING, Encoded
from treec.learn.recipe import Recipe
from treec.learn.routes import find_thresholds
from treec.learn.tree import ROOT, UNDECIDED, Tree
from treec.trampoline import Recursive, run

_HOW_TO_READ = (
    ' The first "when" that matches decides. A missing or unknown value matches no comparison,',
    ' so it takes "otherwise" unless a line names it.',
)
_UP_TO, _ABOVE = Op.LE, Op.GT
_STATISTIC_NAMES = {"pearson": "chi_square", "likelihood_ratio": "g_square", "f_test": "f"}


class _Route(NamedTuple):
    column: int
    first: int
    length: int
    missing: int
    ordered: int


# One arm of a split. Its test is of the known values, and None if it takes none, or all the rest.
# Its branch is None for the labels that no training row brought here.
_Way = tuple[ir.Condition | None, int | None]


class RuleWriter:
    """A forest has a million nodes, so the tree's arrays are read as lists, in bulk."""

    def __init__(
        self, tree: Tree, inputs: Sequence[ir.Input], encoded: Encoded, recipe: Recipe, roots: Array = ROOT
    ) -> None:
        self._tree, self._inputs, self._recipe = tree, inputs, recipe
        self._thresholds: dict[int, ir.Value] = {}
        for column, pieces, positions, _ in find_thresholds(tree, tree.reachable(roots), encoded, recipe):
            values = _values_at(inputs[column], positions.tolist())
            self._thresholds.update(zip(pieces.tolist(), values, strict=True))
        self._widths, self._firsts, self._weights, self._first_routes, self._n_routes, self._fallbacks = (
            tree.nodes[field][: tree.n_nodes].tolist()
            for field in ("n_children", "first_child", "weight", "first_route", "n_routes", "fallback")
        )
        self._routes = list(map(_Route._make, tree.routes.tolist()))
        self._codes, self._branches = tree.pieces["seen"].tolist(), tree.pieces["branch"].tolist()
        self._blends = recipe.missing == "blend"
        self._is_plain = not (self._blends or recipe.tests_significance)
        self._empty: list[ir.Leaf] = []  # the rules with no counts of their own
        self._ids = count(1)
        # Fractions of rows have no short exact form, and six digits lose nothing that matters.
        self._digits = 6 if recipe.spreads_missing else 10

    def write(self) -> ir.Node:
        """A tree that stands alone, with a note for its reader."""
        root = self.rules(0)
        if isinstance(root, ir.Choice):
            (root.statistics or root.blend or root.arms[0]).notes = ir.Notes(_HOW_TO_READ)
        return root

    def rules(self, node: int) -> ir.Node:
        self._empty, self._ids = [], count(1)
        if not self._widths[node]:
            return self._leaf(node)
        root: ir.Choice = run(self._block(node, 0))
        if self._empty:
            # Rounded counts can break a tie differently from the node's own, and a blend goes by the counts.
            borrowed, output = effective_counts(root, 0), self._tree.targets.outputs[0]
            for leaf in self._empty:
                leaf.decisions[0].value = best_label(output, borrowed[leaf.id])
        return root

    def _block(self, node: int, known: int) -> Recursive[ir.Choice]:
        """`known` has a bit per column that cannot be missing here. Plain two-way splits form a chain."""
        arms: list[ir.Arm] = []
        widths = self._widths
        while True:
            route, ways, missing_to = self._ways(node)
            bit, first, last = 1 << route.column, self._firsts[node], ways[-1]
            can_pass = self._blends or self._n_routes[node] > 1
            for way in ways:
                condition, branch = way
                if branch is None:
                    arms.append(ir.Arm(None, self._leaf(node, is_empty=True)))
                    continue
                child, takes_missing = first + branch, branch == missing_to and not known & bit
                below = known if takes_missing or can_pass else known | bit
                if way is last:
                    condition = None
                    if self._is_plain and widths[node] == 2 == widths[child]:
                        node, known = child, below
                        break
                elif takes_missing and not self._blends:
                    condition = _either(condition, self._is_missing(route))
                written = (yield self._block(child, below)) if widths[child] else self._leaf(child)
                arms.append(ir.Arm(condition, written))
            else:
                blend = ir.Blend(self._is_missing(route)) if self._blends else None
                return ir.Choice(tuple(arms), blend, None if self._is_plain else self._statistics(node))

    def _is_missing(self, route: _Route) -> ir.Comparison:
        return ir.Comparison(self._inputs[route.column].name, Op.MISSING)

    def _ways(self, node: int) -> tuple[_Route, list[_Way], int]:
        """The split's route, its arms with "otherwise" last, and the branch that takes missing values."""
        first, first_route, n_routes = self._firsts[node], self._first_routes[node], self._n_routes[node]
        route, weights = self._routes[first_route], self._weights[first : first + self._widths[node]]
        fallback = self._fallbacks[node]
        missing_to = fallback if route.missing == UNDECIDED else route.missing
        if n_routes > 1:
            routes = self._routes[first_route : first_route + n_routes]
            tests = tuple(self._two_way(each, 1 - fallback) for each in routes)
            return route, [(ir.FirstKnown(tests, False), 1 - fallback), (None, fallback)], missing_to
        if route.ordered:
            return route, self._intervals(route, missing_to), missing_to
        labels = self._labels(route)
        ways: list[_Way] = [
            (self._among(route, labels.get(branch, ())), branch)
            for branch, weight in enumerate(weights)
            if weight
        ]
        if len(ways) < len(weights):
            return route, [*ways, (None, None)], missing_to
        if fallback not in labels:  # it holds only missing values, which unknown labels should not follow
            fallback = max(labels, key=weights.__getitem__)
        ways.sort(key=lambda way: (way[1] == fallback, way[0] is not None))
        return route, ways, missing_to

    def _pieces(self, route: _Route) -> range:
        """Those that hold known values."""
        return range(route.first + (self._codes[route.first] == MISSING), route.first + route.length)

    def _labels(self, route: _Route) -> dict[int, list[ir.Label]]:
        declared, found = self._inputs[route.column].labels, dict[int, list[ir.Label]]()
        for piece in self._pieces(route):
            found.setdefault(self._branches[piece], []).append(declared[self._codes[piece] - 1])
        return found

    def _among(self, route: _Route, labels: Sequence[ir.Label]) -> ir.Comparison | None:
        name = self._inputs[route.column].name
        return ir.Comparison(name, Op.EQ if len(labels) == 1 else Op.IN, tuple(labels)) if labels else None

    def _intervals(self, route: _Route, missing_to: int) -> list[_Way]:
        branches, pieces = self._branches, self._pieces(route)
        ends = [piece for piece in pieces[:-1] if branches[piece] != branches[piece + 1]]
        top = branches[pieces[-1]]
        # With missing values under "otherwise", none need be named.
        if len(ends) == 1 and missing_to == branches[ends[0]]:
            return [(self._beside(route, ends[0], _ABOVE), top), (None, missing_to)]
        ways: list[_Way] = []
        if missing_to != top and missing_to not in branches[pieces.start : pieces.stop]:
            ways.append((None, missing_to))
        for piece in ends:
            ways.append((self._beside(route, piece, _UP_TO), branches[piece]))
        return [*ways, (None, top)]

    def _beside(self, route: _Route, piece: int, op: Op) -> ir.Comparison:
        name, value = self._inputs[route.column].name, self._thresholds[piece]
        if value is False and self._inputs[route.column].kind is ir.Kind.BOOLEAN:
            return ir.Comparison(name, Op.EQ, (op is _ABOVE,))
        return ir.Comparison(name, op, (value,))

    def _two_way(self, route: _Route, branch: int) -> ir.Comparison:
        """True for `branch` and false for the other, and no judge of a label that the route lacks."""
        if route.ordered:
            return self._beside(
                route, route.first, _UP_TO if self._branches[route.first] == branch else _ABOVE
            )
        declared, labels = self._inputs[route.column], self._labels(route)
        if route.length < len(declared.labels):
            return ir.Comparison(declared.name, Op.IN, tuple(labels[branch]), tuple(labels[1 - branch]))
        test = self._among(route, labels[branch])
        assert test
        return test

    def _statistics(self, node: int) -> ir.SplitStatistics | None:
        if not self._recipe.tests_significance:
            return None
        record, name = self._tree.nodes[node], _STATISTIC_NAMES[self._recipe.criterion]
        figures = {name: record["statistic"], "df": record["df"], "df_within": record["df_within"]}
        figures = {
            name: figure
            for name, figure in figures.items()
            if figure < 1e50 and (figure or name != "df_within")
        }
        figures["adjusted_p" if self._recipe.bonferroni else "p"] = math.exp(min(-record["gain"], 0))
        return ir.SplitStatistics({name: short_figure(figure, 7) for name, figure in figures.items()})

    def _leaf(self, node: int, is_empty: bool = False) -> ir.Leaf:
        tree, decisions = self._tree, []
        weights = tree.weights[node].tolist()
        for output, span in zip(tree.targets.outputs, tree.targets.spans, strict=True):
            if output.labels:
                counts = {}
                for channel, label in enumerate(output.labels, span.start):
                    if weights[channel] > 1e-50:
                        counts[label] = short_figure(weights[channel], self._digits)
                decisions.append(ir.Decision(best_label(output, counts), {} if is_empty else counts))
            else:
                mean, rows = (
                    float(f"{tree.means[node, span.start]:.15g}") + 0.0,
                    short_figure(weights[span.start], self._digits),
                )
                decisions.append(ir.Decision(mean, rows=0 if is_empty else rows))
        leaf = ir.Leaf(f"R{next(self._ids)}", tuple(decisions))
        if decisions[0].counts == {}:
            self._empty.append(leaf)
        return leaf


def _values_at(declared: ir.Input, positions: list[float]) -> Sequence[ir.Value]:
    if declared.labels:
        return [declared.labels[int(position)] for position in positions]
    if declared.kind is ir.Kind.NUMBER:
        return list(map(float, positions))
    return [value_at(declared.kind, position) for position in positions]


def _either(test: ir.Condition | None, other: ir.Comparison) -> ir.Condition:
    return other if test is None else ir.AnyOf((test, other))


def short_figure(figure: float, digits: int) -> float:
    if figure == (whole := int(figure)) and whole < 1e15:
        return whole
    if figure != whole:
        figure = float(f"{figure:.{digits}g}") if figure < 10**digits else round(figure)
    return int(figure) if figure == int(figure) and figure < 1e15 else float(figure)
