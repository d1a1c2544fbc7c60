"""Write a grown tree as rules that a person can follow."""

import math
from collections.abc import Sequence
from itertools import count, groupby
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
_STATISTIC_NAMES = {"pearson": "chi_square", "likelihood_ratio": "g_square", "f_test": "f"}


class _Route(NamedTuple):
    column: int
    first: int
    length: int
    missing: int
    ordered: int


class _Way(NamedTuple):
    """One arm of a split."""

    test: ir.Condition | None  # of the known values; None if it takes none, or all the rest
    branch: int | None  # None for the labels that no training row brought here


class RuleWriter:
    def __init__(
        self, tree: Tree, inputs: Sequence[ir.Input], encoded: Encoded, recipe: Recipe, roots: Array = ROOT
    ) -> None:
        self._tree, self._inputs, self._recipe = tree, inputs, recipe
        self._thresholds: dict[int, float] = {}
        for _, pieces, values, _ in find_thresholds(tree, tree.reachable(roots), encoded, recipe):
            self._thresholds.update(zip(pieces.tolist(), values.tolist(), strict=True))
        self._widths, self._firsts, self._weights = (
            tree.nodes[field][: tree.n_nodes].tolist() for field in ("n_children", "first_child", "weight")
        )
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
        root: ir.Choice = run(self._block(node, frozenset()))
        if self._empty:
            # Rounded counts can break a tie differently from the node's own, and a blend goes by the counts.
            borrowed, output = effective_counts(root, 0), self._tree.targets.outputs[0]
            for leaf in self._empty:
                leaf.decisions[0].value = best_label(output, borrowed[leaf.id])
        return root

    def _block(self, node: int, known: frozenset[int]) -> Recursive[ir.Choice]:
        """`known` has the columns that cannot be missing here. Plain two-way splits chain into one block."""
        arms: list[ir.Arm] = []
        while True:
            route, ways, missing_to = self._ways(node)
            is_missing = ir.Comparison(self._inputs[route.column].name, Op.MISSING)
            blend = ir.Blend(is_missing) if self._recipe.missing == "blend" else None
            can_pass = blend or (self._tree.nodes[node]["n_routes"] > 1)
            for way in ways:
                takes_missing = way.branch == missing_to and route.column not in known
                below = known if takes_missing or can_pass else known | {route.column}
                condition, child = way.test, None if way.branch is None else self._firsts[node] + way.branch
                if way is ways[-1]:
                    condition = None
                    if child is not None and self._chains(node) and self._chains(child):
                        node, known = child, below
                        break
                elif takes_missing and not blend:
                    condition = _either(condition, is_missing)
                if child is None:
                    written: ir.Node = self._leaf(node, is_empty=True)
                else:
                    written = (yield self._block(child, below)) if self._widths[child] else self._leaf(child)
                arms.append(ir.Arm(condition, written))
            else:
                return ir.Choice(tuple(arms), blend, self._statistics(node))

    def _chains(self, node: int) -> bool:
        return (
            self._widths[node] == 2
            and self._recipe.missing != "blend"
            and not self._recipe.tests_significance
        )

    def _ways(self, node: int) -> tuple[_Route, list[_Way], int]:
        """The split's route, its arms with "otherwise" last, and the branch that takes missing values."""
        record, first = self._tree.nodes[node], self._firsts[node]
        first_route = record["first_route"]
        route, *surrogates = map(
            _Route._make, self._tree.routes[first_route : first_route + record["n_routes"]].tolist()
        )
        weights = self._weights[first : first + self._widths[node]]
        fallback = weights.index(max(weights)) if self._recipe.spreads_missing else int(record["fallback"])
        missing_to = fallback if route.missing == UNDECIDED else route.missing
        if surrogates:
            tests = tuple(self._two_way(each, 1 - fallback) for each in (route, *surrogates))
            return route, [_Way(ir.FirstKnown(tests, False), 1 - fallback), _Way(None, fallback)], missing_to
        if route.ordered:
            return route, self._intervals(route, missing_to), missing_to
        labels = self._labels(route)
        ways = [
            _Way(self._among(route, labels.get(branch, ())), branch)
            for branch, weight in enumerate(weights)
            if weight
        ]
        if len(ways) < len(weights):
            return route, [*ways, _Way(None, None)], missing_to
        if fallback not in labels:  # it holds only missing values, which unknown labels should not follow
            fallback = max(labels, key=weights.__getitem__)
        ways.sort(key=lambda way: (way.branch == fallback, way.test is not None))
        return route, ways, missing_to

    def _pieces(self, route: _Route) -> list[tuple[int, int, int]]:
        """The place, code and branch of each piece that holds known values."""
        pieces = enumerate(self._tree.pieces[route.first : route.first + route.length].tolist(), route.first)
        return [(place, code, branch) for place, (_, code, branch) in pieces if code != MISSING]

    def _labels(self, route: _Route) -> dict[int, list[ir.Label]]:
        declared, found = self._inputs[route.column].labels, dict[int, list[ir.Label]]()
        for _, code, branch in self._pieces(route):
            found.setdefault(branch, []).append(declared[code - 1])
        return found

    def _among(self, route: _Route, labels: Sequence[ir.Label]) -> ir.Comparison | None:
        name = self._inputs[route.column].name
        return ir.Comparison(name, Op.EQ if len(labels) == 1 else Op.IN, tuple(labels)) if labels else None

    def _intervals(self, route: _Route, missing_to: int) -> list[_Way]:
        runs = [list(same)[-1] for _, same in groupby(self._pieces(route), lambda piece: piece[2])]
        if (
            len(runs) == 2 and missing_to == runs[0][2]
        ):  # with missing values under "otherwise", none need be named
            return [_Way(self._beside(route, runs[0][0], Op.GT), runs[1][2]), _Way(None, missing_to)]
        ways = [_Way(self._beside(route, place, Op.LE), branch) for place, _, branch in runs[:-1]]
        apart = [] if any(branch == missing_to for _, _, branch in runs) else [_Way(None, missing_to)]
        return [*apart, *ways, _Way(None, runs[-1][2])]

    def _beside(self, route: _Route, piece: int, op: Op) -> ir.Comparison:
        declared, position = self._inputs[route.column], self._thresholds[piece]
        if declared.kind is ir.Kind.BOOLEAN:
            return ir.Comparison(declared.name, Op.EQ, (op is Op.GT,))
        value = declared.labels[int(position)] if declared.labels else value_at(declared.kind, position)
        return ir.Comparison(declared.name, op, (value,))

    def _two_way(self, route: _Route, branch: int) -> ir.Comparison:
        """True for `branch` and false for the other, and no judge of a label that the route lacks."""
        if route.ordered:
            return self._beside(route, route.first, Op.LE if self._pieces(route)[0][2] == branch else Op.GT)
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
        return ir.SplitStatistics({name: _short(figure, 7) for name, figure in figures.items()})

    def _leaf(self, node: int, is_empty: bool = False) -> ir.Leaf:
        tree, decisions = self._tree, []
        weights = tree.weights[node].tolist()
        for output, span in zip(tree.targets.outputs, tree.targets.spans, strict=True):
            if output.labels:
                present = (
                    (label, weight)
                    for label, weight in zip(output.labels, weights[span], strict=True)
                    if weight > 1e-50
                )
                counts = {label: _short(weight, self._digits) for label, weight in present}
                decisions.append(ir.Decision(best_label(output, counts), {} if is_empty else counts))
            else:
                mean, rows = (
                    float(f"{tree.means[node, span.start]:.15g}") + 0.0,
                    _short(weights[span.start], self._digits),
                )
                decisions.append(ir.Decision(mean, rows=0 if is_empty else rows))
        leaf = ir.Leaf(f"R{next(self._ids)}", tuple(decisions))
        if decisions[0].counts == {}:
            self._empty.append(leaf)
        return leaf


def _either(test: ir.Condition | None, other: ir.Comparison) -> ir.Condition:
    return other if test is None else ir.AnyOf((test, other))


def _short(figure: float, digits: int) -> float:
    if figure != int(figure):
        figure = float(f"{figure:.{digits}g}") if figure < 10**digits else round(figure)
    return int(figure) if figure == int(figure) and figure < 1e15 else float(figure)
