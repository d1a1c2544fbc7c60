"""The counts of the level that is being grown: asked of the source, or worked out from the level above."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from treec import progress
from treec.arrays import Array, offsets, owners
from treec.errors import TreecError, show
from treec.learn.counting.histogram import AMOUNT, COUNT, SQUARE, WEIGHT, Counted, Histogram
from treec.learn.counting.paths import branches_of, column_of, find_paths
from treec.learn.counting.source import MOST_LINES, Layout, Powers, Source, changed
from treec.learn.frontier import Frontier, record
from treec.learn.grower import Grower
from treec.learn.tree import Tree

_ROUNDING = 1e-13  # of a sum of squares, or of a mean
_TYPICAL_LINES = 256  # of a task, which only sizes the batches of split search


class Census:
    def __init__(self, source: Source, layout: Layout, tree: Tree, is_weighted: bool) -> None:
        """Counts the roots, whose means must be somewhere near the truth."""
        self.source, self.roots = source, np.arange(tree.n_nodes)
        self.codes = [np.arange(field.n_codes) for field in layout.inputs]  # the tree's, by the source's
        self.is_weighted = is_weighted
        self._shape = len(self.codes), max(map(len, self.codes)), tree.targets.n_channels
        self._shares: dict[int, Array] = {}
        self._parents = self.roots
        self._level = self.of_roots = self._ask(tree, self.roots)
        self._centres = tree.means[:, 0].copy()
        self._record_own(tree, self._level, self.roots)
        if not np.isfinite(self._level.figures).all() or tree.nodes["risk"][0] > 1e150:
            raise TreecError(
                f"{source.heading.source}, column {show(layout.output.name)}: some value is too large for a "
                "target. Correct it, or leave out its row."
            )

    def pool(self, codes: Mapping[int, Array]) -> None:
        """From the roots on, give these columns' codes those new ones."""
        self.codes = [codes.get(column, own) for column, own in enumerate(self.codes)]
        self._level = self.of_roots = self._histogram(*self.of_roots.parts(), self.of_roots.figures)

    def count(self, tree: Tree, nodes: Array) -> Histogram:
        """Of the roots, or of some children of the nodes that were last divided."""
        if nodes[0] < len(self.roots):
            return self.of_roots
        asked, heirs = self._plan(tree, nodes)
        found = self._ask(tree, asked)
        lines, lengths = found.at(asked, 0)
        if (
            np.bincount(owners(lengths), lines.figure(COUNT), len(asked)) != tree.nodes["count"][asked]
        ).any():
            raise changed(self.source.heading.source)
        self._centres = tree.means[:, 0].copy()
        self._record_own(tree, found, asked)
        if (heirs >= 0).any():
            siblings = np.full(tree.n_nodes, -1)
            siblings[tree.children(self._parents)] = tree.to_children(self._parents, heirs[self._parents])
            rest = self._level.moved(heirs) + found.moved(siblings, -1)
            if (rest.figures < 0).any():
                raise changed(self.source.heading.source)
            found += rest.take(rest.figures[COUNT] > 0)
        self._level = found
        return found

    def most_lines(self, tree: Tree, nodes: Array) -> Array:
        """For children of the nodes last divided. A column has no more lines than rows, or than above."""
        parents, n_columns = self._parents, self._shape[0]
        lines = np.zeros(tree.n_nodes)
        children = tree.children(parents)
        for column in range(n_columns):
            starts, stops = self._level.span(parents, column)
            lines[children] += np.minimum(
                tree.to_children(parents, stops - starts), tree.nodes["count"][children]
            )
        return lines[nodes]

    def _plan(self, tree: Tree, nodes: Array) -> tuple[Array, Array]:
        """The nodes to ask for; and per parent, the child that has whatever the others leave, if any.

        Only whole counts are subtracted, since sums would lose their precision.
        """
        sizes, heirs = tree.nodes["count"][: tree.n_nodes], np.full(tree.n_nodes, -1)
        asked = np.zeros(tree.n_nodes, bool)
        asked[nodes] = True
        for parent in self._parents.tolist() if len(self._level.figures) == 1 and not self._shares else ():
            children = tree.children(np.array([parent]))
            wanted = sizes[children] * asked[children]
            if sizes[parent] - wanted.max() < wanted.sum():
                heirs[parent] = children[wanted.argmax()]
                asked[children] = (sizes[children] > 0) & (children != heirs[parent])
        return np.flatnonzero(asked), heirs

    def _ask(self, tree: Tree, nodes: Array) -> Histogram:
        paths = find_paths(tree, self.roots, nodes, self.codes, self._shares)
        powers: Powers = ((0, 0), (1, 0), (1, 1), (1, 2))
        if not tree.targets.has_values:
            powers = powers[: 2 if self.is_weighted or self._shares else 1]
        with progress.task(f"Counting level {tree.nodes['depth'][nodes[0]] + 1}"):
            slots, columns, codes, channels, figures = self.source.count(paths, powers)
        return self._histogram(nodes.take(slots), columns, codes, channels, figures)

    def _histogram(self, *lines: Array) -> Histogram:
        nodes, columns, codes, channels, figures = lines
        starts = offsets(np.array(list(map(len, self.codes))))
        codes = np.concatenate(self.codes).take(starts.take(columns) + codes)
        return Histogram.of(self._shape, (nodes, columns, codes, channels), figures)

    def _record_own(self, tree: Tree, histogram: Histogram, nodes: Array) -> None:
        lines, lengths = histogram.at(nodes, 0)
        self._record(tree, nodes, _added(lines, owners(lengths), len(nodes)), self._centres[nodes])

    def divide(self, tree: Tree, parents: Array, spreads_missing: bool) -> Array:
        """The children, whose totals are those of the split column's lines."""
        self._parents = parents
        lines, lengths = self._level.at(parents, np.array([column_of(tree, node) for node in parents]))
        ends, sums = offsets(lengths).tolist(), []
        for place, node in enumerate(parents.tolist()):
            own = lines.take(slice(ends[place], ends[place + 1]))
            branches, width = branches_of(tree, node, own.parts()[2]), tree.nodes["n_children"][node]
            added = _added(own, np.where(branches < 0, width, branches), width + 1)
            decided, rest = added[:, :width], added[:, width:]
            masses = decided[WEIGHT].sum(axis=1)
            tree.nodes["fallback"][node] = masses.argmax()
            if spreads_missing and rest.any():
                self._shares[node] = shares = masses / masses.sum()
                decided[COUNT] += rest[COUNT] * (shares > 0)[:, None]
                decided[WEIGHT:] += rest[WEIGHT:] * shares[:, None]
            else:
                decided[:, masses.argmax()] += rest[:, 0]
            sums.append(decided)
        children = tree.children(parents)
        self._record(tree, children, np.hstack(sums), tree.to_children(parents, self._centres[parents]))
        return children

    def _record(self, tree: Tree, nodes: Array, sums: Array, centres: Array) -> None:
        """`sums` go by figure, node and channel, and were measured from `centres`."""
        weights = np.ascontiguousarray(sums[WEIGHT])
        means, deviations = np.zeros((len(nodes), 1)), weights
        if tree.targets.has_values:
            shifts = sums[AMOUNT] / np.where(weights > 0, weights, 1)
            # Far from its centre a node's spread is lost in rounding. It is then counted from its mean.
            deviations = np.maximum(sums[SQUARE] - shifts * sums[AMOUNT], _ROUNDING * sums[SQUARE])
            means = _without_noise(centres[:, None] + shifts, np.abs(shifts))
        record(tree, nodes, sums[COUNT].sum(axis=1), weights, means, deviations)


def _added(lines: Histogram, groups: Array, n_groups: int) -> Array:
    """By figure, group and channel."""
    n_channels = lines.shape[2]
    cells = groups * n_channels + lines.keys % n_channels
    sums = [np.bincount(cells, lines.figure(figure), n_groups * n_channels) for figure in range(SQUARE + 1)]
    return np.reshape(sums, (SQUARE + 1, n_groups, n_channels))


def _without_noise(means: Array, sizes: Array) -> Array:
    """Drop the digits that adding numbers of these sizes has spoilt, so that a mean of zeros is 0."""
    digits = -np.floor(np.log10(np.maximum(sizes * _ROUNDING * 10, 1e-290))).astype(int)
    return np.reshape(list(map(round, means.ravel().tolist(), digits.ravel().tolist())), means.shape)


def frontier_of(tree: Tree, nodes: Array) -> Frontier:
    stops = np.minimum(tree.nodes["count"][nodes], _TYPICAL_LINES).astype(np.int64)
    return replace(Frontier.without_rows(nodes), stops=stops)


@dataclass(kw_only=True)
class CountingGrower(Grower):
    census: Census
    may_raise_min_split: bool

    def grow(self, tree: Tree, roots: Frontier) -> None:
        """The result is the tree that the last `min_split` would have given from the start."""
        first = self.search.recipe.min_split
        super().grow(tree, roots)
        if self.search.recipe.min_split > first:
            nodes = tree.reachable(roots.nodes)
            tree.make_leaves(nodes[~self._may_split(tree, nodes)])

    def split(self, tree: Tree, frontier: Frontier) -> None:
        if self.may_raise_min_split and tree.nodes["depth"][frontier.nodes[0]]:
            self._make_room(tree, frontier.nodes)
            frontier = frontier.select(self._may_split(tree, frontier.nodes))
        super().split(tree, frontier)

    def _make_room(self, tree: Tree, nodes: Array) -> None:
        """Give up the smallest nodes, where a level could have too many counts."""
        recipe = self.search.recipe
        sizes = tree.nodes["weight" if recipe.sizes_are_weights else "count"][nodes]
        order = np.argsort(-sizes)
        surplus = order[np.cumsum(self.census.most_lines(tree, nodes)[order]) > MOST_LINES]
        if len(surplus):
            min_split = min(int(sizes[surplus[0]]) + 1, int(sizes.max()))
            self.search.recipe = replace(recipe, min_split=max(min_split, recipe.min_split))

    def counts(self, tree: Tree, frontier: Frontier) -> Counted:
        return Counted(self.census.count(tree, frontier.nodes), tree.targets.scales)

    def divide(self, tree: Tree, frontier: Frontier) -> Frontier:
        return frontier_of(tree, self.census.divide(tree, frontier.nodes, self.search.recipe.spreads_missing))

    def is_crowded(self, frontier: Frontier, roots: Frontier) -> bool:
        return False  # each half would cost a scan
