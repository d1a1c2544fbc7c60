"""Grow trees a level at a time. Every learner is this grower with another recipe."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from treec.arrays import Array, kernel, plain_loops
from treec.learn.choice import choose
from treec.learn.encoding import MISSING
from treec.learn.frontier import Frontier, summarise
from treec.learn.partition import partition
from treec.learn.routes import fill_routes, place_thresholds
from treec.learn.search import C45_TIE, Counts, Search, portions
from treec.learn.surrogates import add_needed_surrogates
from treec.learn.tally import Rows
from treec.learn.tree import Tree

_MOST_EMPTY_BRANCHES = 256


@dataclass
class Lottery:
    """Draws the few columns that are searched at each node of a forest."""

    random: np.random.RandomState
    n_drawn: int

    def draw(self, n_nodes: int, n_columns: int) -> Array:
        keys = self.random.random_sample((n_nodes, n_columns))
        return np.sort(np.argpartition(keys, self.n_drawn - 1)[:, : self.n_drawn]).T


@dataclass
class Grower:
    """The rows are in memory. `CountingGrower` replaces the three methods that touch them."""

    search: Search
    forced_column: int | None
    lottery: Lottery | None = None

    def plant(self, rows: list[Array], copies: Array | None = None) -> tuple[Tree, Frontier]:
        """A root for each set of rows, as the first nodes. `copies` multiplies their weights in turn."""
        tree = Tree(self.search.targets)
        frontier = Frontier.of(tree.targets, tree.add_nodes(len(rows)), rows)
        if copies is not None:
            frontier = replace(
                frontier, weights=copies * (frontier.weights if len(frontier.weights) else 1.0)
            )
        summarise(tree, frontier)
        return tree, frontier

    def counts(self, tree: Tree, frontier: Frontier) -> Counts:
        return Rows(self.search.encoded.codes, frontier, tree.means, tree.targets.scales)

    def divide(self, tree: Tree, frontier: Frontier) -> Frontier:
        """The children of nodes that are all split, with their totals recorded."""
        children = partition(tree, self.search.encoded.codes, frontier, self.search.recipe.spreads_missing)
        summarise(tree, children)
        return children

    def is_crowded(self, frontier: Frontier, roots: Frontier) -> bool:
        """Whether to take the frontier half at a time, for memory's sake."""
        most = 2 * len(roots.rows)
        return len(frontier.rows) > most and bool(frontier.sizes.sum() > most)

    def grow(self, tree: Tree, roots: Frontier) -> None:
        recipe = self.search.recipe
        for field, start in (("budget", np.inf), ("low", -np.inf), ("high", np.inf)):
            tree.nodes[field][roots.nodes] = start
        if not len(self.search.ordered):
            return
        waiting = [roots]
        while waiting:
            frontier = waiting.pop()
            frontier = frontier.select(self._may_split(tree, frontier.nodes))
            if len(frontier) > 1 and self.is_crowded(frontier, roots):
                half = len(frontier) // 2
                waiting += [frontier.select(slice(half, None)), frontier.select(slice(half))]
                continue
            if len(frontier):
                self.split(tree, frontier)
            if recipe.max_leaves:
                tree.make_leaves(np.flatnonzero(~_best_first(tree, roots.nodes, recipe.max_leaves)))
            frontier = frontier.select(tree.is_split(frontier.nodes))
            if not len(frontier):
                continue
            if recipe.missing == "surrogate":
                add_needed_surrogates(self.search, tree, frontier)
            tree.add_children(frontier.nodes)
            waiting.append(self.divide(tree, frontier))
            if self.search.is_bounded:
                self._separate(tree, frontier.nodes)

    def descend(self, tree: Tree, rows: list[Array]) -> Iterator[Frontier]:
        """Level by level, where each root's `rows` go. The tree need not have been grown on them."""
        encoded = self.search.encoded
        frontier = Frontier.of(tree.targets, np.arange(len(rows)), rows)
        place_thresholds(tree, tree.reachable(frontier.nodes), encoded, self.search.recipe)
        while len(frontier := frontier.select(frontier.sizes > 0)):
            yield frontier
            if len(frontier := frontier.select(tree.is_split(frontier.nodes))):
                frontier = partition(tree, encoded.codes, frontier)

    def _may_split(self, tree: Tree, nodes: Array) -> Array:
        recipe, allowed = self.search.recipe, np.empty(len(nodes), bool)
        least = (recipe.min_split - C45_TIE) * (1 if recipe.sizes_are_weights else len(tree.targets.outputs))
        is_forced = self.forced_column is not None
        _may_split(tree.nodes, nodes, recipe.sizes_are_weights, least, recipe.max_depth, is_forced, allowed)
        return allowed

    def split(self, tree: Tree, frontier: Frontier) -> None:
        """Give each node its best split, if it has one."""
        counts, n_columns = self.counts(tree, frontier), len(self.search.ordered)
        if lottery := self.lottery:
            stuck = []
            for some in portions(frontier, lottery.n_drawn):
                tasks = self._split_some(tree, some, counts, lottery.draw(len(some), n_columns))
                stuck.append((tasks["merit"] == -np.inf).all(axis=0))
            frontier = frontier.select(np.concatenate(stuck))  # the columns drawn were constant there
        for some in portions(frontier, n_columns):
            self._split_some(tree, some, counts)

    def _split_some(
        self, tree: Tree, frontier: Frontier, counts: Counts, drawn: Array | None = None
    ) -> Array:
        """Gives the tasks that were searched."""
        found = self.search(tree, frontier, counts, drawn)
        is_forced = self.forced_column is not None and tree.nodes["depth"][frontier.nodes[0]] == 0
        chosen = choose(self.search, tree, found.tasks, self.forced_column if is_forced else None)
        routes = tree.new_routes(len(chosen))
        fill_routes(tree, routes, chosen, found)
        if len(found.codes):
            self._add_empty_branches(tree, chosen, routes)
        return found.tasks

    def _add_empty_branches(self, tree: Tree, chosen: Array, routes: Array) -> None:
        """C4.5 has a branch even for a label that is absent from the node, which raising may later fill."""
        recipe = self.search.recipe
        has_empties = (
            recipe.splits == "multiway" and recipe.missing != "learn" and not recipe.prunes_by_complexity
        )
        if not has_empties or recipe.max_leaves:
            return
        n_labels = chosen["n_codes"] - 1
        every = (chosen["n_labels"] > 0) & (n_labels <= _MOST_EMPTY_BRANCHES)
        if every.any():
            labels = np.arange(n_labels[every].max())
            routes["first"][every] = tree.add_pieces(labels + 1, labels)
            routes["length"][every] = tree.nodes["n_children"][chosen["node"][every]] = n_labels[every]

    def _separate(self, tree: Tree, parents: Array) -> None:
        """Below a split on a constrained column, keep the two sides' levels from ever crossing."""
        routes = tree.routes.take(tree.nodes["first_route"][parents])
        direction = self.search.directions[routes["column"]] * (
            tree.pieces["seen"][routes["first"]] != MISSING
        )
        first = tree.nodes["first_child"][parents][direction != 0]
        rising = direction[direction != 0] > 0
        lower, upper = first + ~rising, first + rising
        levels = (tree.targets.level(tree.weights[side], tree.means[side]) for side in (lower, upper))
        tree.nodes["high"][lower] = tree.nodes["low"][upper] = sum(levels) / 2


@kernel
def _may_split(
    nodes: Array, ids: Array, by_weight: bool, least: float, max_depth: int, is_forced: bool, allowed: Array
) -> None:
    plain_loops()
    for place in range(len(ids)):
        node = nodes[ids[place]]
        size = node.weight if by_weight else node.count
        worthwhile = (size >= least) & (node.risk > node.alpha) & (node.budget > node.alpha)
        allowed[place] = (worthwhile | is_forced & (node.depth == 0)) & (node.depth < max_depth)


def _best_first(tree: Tree, roots: Array, max_leaves: int) -> Array:
    """Which of the splits found so far best-first growth reaches. Later finds can only push more out."""
    widths, firsts, gains = (
        tree.nodes[field][: tree.n_nodes].tolist() for field in ("n_children", "first_child", "gain")
    )
    reached = np.zeros(tree.n_nodes, bool)
    for root in roots.tolist():
        heap, n_leaves = [(0.0, root)], 1
        while heap and n_leaves < max_leaves:
            node = heapq.heappop(heap)[1]
            if widths[node] and n_leaves + widths[node] - 1 <= max_leaves:
                reached[node] = True
                n_leaves += widths[node] - 1
                has_children_yet = firsts[node] > 0
                for child in range(firsts[node], firsts[node] + widths[node] * has_children_yet):
                    heapq.heappush(heap, (-gains[child], child))
    return reached
