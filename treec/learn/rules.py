"""Write a grown tree as rules that a person can follow."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import repeat
from typing import NamedTuple, TypeVar

import numpy as np

from treec import ir
from treec.arrays import Array
from treec.ir import Op
from treec.ir.counts import best_label, effective_counts
from treec.learn.encoding import MISSING, Encoded
from treec.learn.recipe import Recipe
from treec.learn.routes import place_thresholds
from treec.learn.tree import ROOT, UNDECIDED, Tree

T = TypeVar("T")

_HOW_TO_READ = (
    ' The first "when" that matches decides. A missing or unknown value matches no comparison,',
    ' so it takes "otherwise" unless a line names it.',
)
_NO_WEIGHT = 1e-50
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


# An arm that awaits its child, that child's node, and a bit per column that cannot be missing there.
# For the labels that no training row brought to a node, it has that node's complement, which is negative.
_Waiting = tuple[ir.Arm, int, int]
_UNWRITTEN = ir.Leaf("", ())


class RuleWriter:
    """A forest has a million nodes, so the tree's arrays are read as lists, in bulk."""

    def __init__(
        self, tree: Tree, inputs: Sequence[ir.Input], encoded: Encoded, recipe: Recipe, roots: Array = ROOT
    ) -> None:
        self._tree, self._inputs, self._recipe = tree, inputs, recipe
        nodes = tree.reachable(roots)
        place_thresholds(tree, nodes, encoded, recipe)
        self._blends = recipe.missing == "blend"
        self._is_plain = not (self._blends or recipe.tests_significance)
        is_split = tree.is_split(nodes)
        self._widths = tree.nodes["n_children"][: tree.n_nodes].tolist()
        self._splits = tree.nodes[["first_child", "n_children", "first_route", "n_routes", "fallback"]]
        self._cuts = self._by_node(*self._plain_cuts(nodes[is_split & self._is_plain]))
        # Fractions of rows have no short exact form, and six digits lose nothing that matters.
        self._digits = 6 if recipe.spreads_missing else 10
        leaves = nodes[~is_split]
        self._leaves = self._by_node(leaves, map(ir.Leaf, repeat(""), self._decide(leaves)))
        self._has_empties = not (tree.weights[leaves] > _NO_WEIGHT).any(axis=1).all()
        self._ids: list[str] = []
        self.n_rules = 0  # written so far

    def _by_node(self, nodes: Array, things: Iterable[T]) -> list[T | None]:
        placed = np.empty(self._tree.n_nodes, object)
        placed[nodes] = np.fromiter(things, object, len(nodes))
        found: list[T | None] = placed.tolist()
        return found

    def write(self) -> ir.Node:
        """A tree that stands alone, with a note for its reader."""
        root = self.rules(0)
        if isinstance(root, ir.Choice):
            (root.statistics or root.blend or root.arms[0]).notes = ir.Notes(_HOW_TO_READ)
        return root

    def rules(self, root: int) -> ir.Node:
        """Once for each root."""
        top, leaves, by_node = ir.Arm(None, _UNWRITTEN), [], self._leaves
        waiting: list[_Waiting] = [(top, root, 0)]
        while waiting:
            arm, node, known = waiting.pop()
            if leaf := by_node[node] if node >= 0 else self._empty_leaf(~node):
                arm.child = leaf
                leaves.append(leaf)
            else:
                arm.child = self._block(node, known, waiting)
        self.n_rules += len(leaves)
        self._ids += [f"R{number + 1}" for number in range(len(self._ids), len(leaves))]
        for leaf, name in zip(leaves, self._ids, strict=False):
            leaf.id = name
        if self._has_empties and len(leaves) > 1 and leaves[0].decisions[0].counts is not None:
            # Rounded counts can break a tie differently from the node's own, and a blend goes by the counts.
            borrowed, output = effective_counts(top.child, 0), self._tree.targets.outputs[0]
            for leaf in leaves:
                if leaf.decisions[0].counts == {}:
                    label = best_label(output, borrowed[leaf.id])
                    leaf.decisions = (ir.Decision(label, {}), *leaf.decisions[1:])
        return top.child

    def _block(self, node: int, known: int, waiting: list[_Waiting]) -> ir.Choice:
        """Its arms join those `waiting`, with the first on top. Plain two-way splits form a chain."""
        arms, widths, cuts, bottom = [], self._widths, self._cuts, len(waiting)
        while True:
            if cut := cuts[node]:
                test, bit, tested, last = cut
                arms.append(arm := ir.Arm(test, _UNWRITTEN))
                waiting.insert(bottom, (arm, tested, known | bit))
            else:
                *others, (_, last, known) = self._arms(node, known)
                own = [(ir.Arm(condition, _UNWRITTEN), child, bits) for condition, child, bits in others]
                arms += [arm for arm, _, _ in own]
                waiting[bottom:bottom] = own[::-1]
            if not (self._is_plain and last >= 0 and widths[node] == 2 == widths[last]):
                break
            node = last
        arms.append(arm := ir.Arm(None, _UNWRITTEN))
        waiting.insert(bottom, (arm, last, known))
        if self._is_plain:
            return ir.Choice(tuple(arms))
        route = _Route._make(self._tree.routes.item(self._splits["first_route"][node]))
        blend = ir.Blend(self._is_missing(route)) if self._blends else None
        return ir.Choice(tuple(arms), blend, self._statistics(node))

    def _plain_cuts(self, splits: Array) -> tuple[Array, Iterator[tuple[ir.Comparison, int, int, int]]]:
        """Most splits are one threshold, with missing values under "otherwise", and are written in bulk.

        Gives those nodes, and for each its test, its column's bit, and the children that pass and fail it.
        """
        tree = self._tree
        nodes = tree.nodes.take(splits)
        routes = tree.routes.take(nodes["first_route"])
        lower = tree.pieces.take(routes["first"])
        is_flag = np.array([declared.kind is ir.Kind.BOOLEAN for declared in self._inputs], bool)
        plain = (nodes["n_routes"] == 1) & (routes["ordered"] > 0) & (routes["length"] == 2)
        plain &= (lower["seen"] != MISSING) & ~is_flag[routes["column"]]
        missing_to = np.where(routes["missing"] == UNDECIDED, nodes["fallback"], routes["missing"])[plain]
        columns, first = routes["column"][plain].tolist(), nodes["first_child"][plain]
        tests = map(
            ir.Comparison,
            map([declared.name for declared in self._inputs].__getitem__, columns),
            map((_UP_TO, _ABOVE).__getitem__, (missing_to == lower["branch"][plain]).tolist()),
            zip(map(tree.thresholds.__getitem__, routes["first"][plain].tolist())),
        )
        children = (first + 1 - missing_to).tolist(), (first + missing_to).tolist()
        return splits[plain], zip(tests, map((1).__lshift__, columns), *children, strict=True)

    def _arms(self, node: int, known: int) -> list[tuple[ir.Condition | None, int, int]]:
        """Of any other split: per arm, its condition, its child, and the columns known there."""
        first, _, _, n_routes, _ = split = self._splits.item(node)
        route, ways, missing_to = self._ways(*split)
        bit, can_pass, arms = 1 << route.column, self._blends or n_routes > 1, []
        for condition, branch in ways:
            takes_missing = branch == missing_to and not known & bit
            if takes_missing and not self._blends:
                condition = _either(condition, self._is_missing(route))
            child = ~node if branch is None else first + branch
            arms.append((condition, child, known if takes_missing or can_pass else known | bit))
        return arms

    @cached_property
    def _codes(self) -> list[int]:
        return list(self._tree.pieces["seen"].tolist())

    @cached_property
    def _branches(self) -> list[int]:
        return list(self._tree.pieces["branch"].tolist())

    def _is_missing(self, route: _Route) -> ir.Comparison:
        return ir.Comparison(self._inputs[route.column].name, Op.MISSING)

    def _ways(
        self, first: int, width: int, first_route: int, n_routes: int, fallback: int
    ) -> tuple[_Route, list[_Way], int]:
        """The split's route, its arms with "otherwise" last, and the branch that takes missing values."""
        route = _Route._make(self._tree.routes.item(first_route))
        missing_to = fallback if route.missing == UNDECIDED else route.missing
        if n_routes > 1:
            routes = map(_Route._make, self._tree.routes[first_route : first_route + n_routes].tolist())
            tests = tuple(self._two_way(each, 1 - fallback) for each in routes)
            return route, [(ir.FirstKnown(tests, False), 1 - fallback), (None, fallback)], missing_to
        if route.ordered:
            return route, self._intervals(route, missing_to), missing_to
        labels, weights = self._labels(route), self._tree.nodes["weight"][first : first + width].tolist()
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
        name, value = self._inputs[route.column].name, self._tree.thresholds[piece]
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

    def _decide(self, leaves: Array) -> Iterator[tuple[ir.Decision, ...]]:
        tree, by_output = self._tree, list[Iterator[ir.Decision]]()
        for output, span in zip(tree.targets.outputs, tree.targets.spans, strict=True):
            weights = tree.weights[leaves, span]
            if output.labels:  # small leaves repeat, and those with the same counts share a decision
                lines = np.frombuffer(weights.tobytes(), f"V{weights[0].nbytes}").tolist()
                by_output.append(map(cache(partial(_count, output, self._digits)), lines))
            else:
                means = [float(f"{mean:.15g}") + 0.0 for mean in tree.means[leaves, span.start].tolist()]
                rows = map(cache(partial(short_figure, digits=self._digits)), weights[:, 0].tolist())
                by_output.append(map(ir.Decision, means, repeat(None), rows))
        return zip(*by_output, strict=True)

    def _empty_leaf(self, node: int) -> ir.Leaf:
        """It decides as the node above it would."""
        decisions = (
            ir.Decision(own.value, {}) if own.rows is None else ir.Decision(own.value, rows=0)
            for own in next(self._decide(np.array([node])))
        )
        return ir.Leaf("", tuple(decisions))


def _count(output: ir.Output, digits: int, weights: bytes) -> ir.Decision:
    pairs = zip(output.labels, memoryview(weights).cast("d"), strict=True)
    counts = {label: short_figure(weight, digits) for label, weight in pairs if weight > _NO_WEIGHT}
    label = best_label(output, counts) if counts else output.labels[0]  # an empty leaf will borrow
    return ir.Decision(label, counts)


def _either(test: ir.Condition | None, other: ir.Comparison) -> ir.Condition:
    return other if test is None else ir.AnyOf((test, other))


def short_figure(figure: float, digits: int) -> float:
    if figure == (whole := int(figure)) and whole < 1e15:
        return whole
    if figure != whole:
        figure = float(f"{figure:.{digits}g}") if figure < 10**digits else round(figure)
    return int(figure) if figure == int(figure) and figure < 1e15 else float(figure)
