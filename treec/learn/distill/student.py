"""Fit a tree of limited size to lessons.

Each round grows two levels past the leaves, prunes back to the best tree of the allowed size, and then
chooses every split anew for the subtrees that it now has. Greedy growth does none of these.
"""

from dataclasses import replace

import numpy as np

from treec import ir, progress
from treec.arrays import Array, offsets, owners
from treec.learn.distill.lessons import Lessons
from treec.learn.distill.trimming import trim
from treec.learn.frontier import Frontier, summarise
from treec.learn.grower import Grower
from treec.learn.partition import branches, partition
from treec.learn.routes import place_thresholds
from treec.learn.targets import NO_VALUES, Targets
from treec.learn.tree import ROOT, Tree

_LOOK_AHEAD = 2
_MOST_ROUNDS = 16
_WORTHWHILE = 3e-4  # of a single leaf's loss, for another round
_NEGLIGIBLE = 0.004  # a probability not worth an item of its own
_CALIBRATION = 0.1  # what the log loss counts for, beside the cost of the decisions


class Student:
    def __init__(self, grower: Grower, lessons: Lessons) -> None:
        search, encoded = grower.search, grower.search.encoded
        codes = np.empty((len(encoded.codes), len(lessons.weights)), encoded.codes.dtype)
        for line, own, sources in zip(codes, encoded.codes, lessons.sources.values(), strict=False):
            line[:] = own[sources]
        self.encoded = replace(encoded, codes=codes, remembered={})
        self._grower = Grower(replace(search, encoded=self.encoded), None)
        # Choosing a split for given subtrees is classifying each row by the side that serves it better.
        sides = Targets([ir.Output("side", ir.Kind.BOOLEAN, (False, True))], [], NO_VALUES)
        by_errors = replace(search.recipe, algorithm="cart", criterion="error", min_leaf=1)
        self._chooser = Grower(replace(search, recipe=by_errors, encoded=self.encoded, targets=sides), None)
        self.tree, self._lessons = Tree(search.targets), lessons
        self.tree.add_nodes(1)
        if search.targets.has_values:
            rows, channels = np.arange(len(codes.T)), np.zeros(len(codes.T), int)
            values, weights = lessons.answers[:, 0].copy(), lessons.weights.copy()
        else:
            kept = lessons.answers >= min(_NEGLIGIBLE, 0.5 / lessons.answers.shape[1])
            shares = lessons.answers * kept
            rows, channels, values = *np.argwhere(kept).T, NO_VALUES
            weights = (shares * (lessons.weights / shares.sum(axis=1))[:, None])[kept]
        self._items = _at_root(rows.astype(np.uint32), channels.astype(np.uint32), values, weights)

    def learn(self, max_leaves: int, max_depth: int) -> None:
        tree = self.tree
        leaves = self._recount()
        loss = whole = self._losses()[0]
        self._grower.search.recipe = replace(self._grower.search.recipe, max_depth=_LOOK_AHEAD)
        with progress.task("Imitating the teacher"):
            for _ in range(_MOST_ROUNDS):
                depths = tree.nodes["depth"][leaves]
                tree.nodes["depth"][leaves] = np.maximum(_LOOK_AHEAD - (max_depth - depths), 0)
                self._grower.grow(tree, self._items.at(tree, leaves))
                trim(tree, self._losses(), max_leaves, _WORTHWHILE * whole / max_leaves)
                self._choose_splits_anew()
                leaves = self._recount()
                before, loss = loss, self._losses()[leaves].sum()
                if before - loss <= _WORTHWHILE * whole:
                    break

    def _recount(self) -> Array:
        """Total the lessons at every node, and give the leaves. A split with too light a side is dropped."""
        tree, frontier, search = self.tree, self._items, self._grower.search
        place_thresholds(tree, tree.reachable(ROOT), self.encoded, search.recipe)
        tree.nodes["depth"][0] = 0
        summarise(tree, frontier)
        while len(frontier := frontier.select(tree.is_split(frontier.nodes))):
            parents, frontier = frontier.nodes, partition(tree, self.encoded.codes, frontier)
            summarise(tree, frontier)
            tree.nodes["depth"][frontier.nodes] = tree.to_children(parents, tree.nodes["depth"][parents] + 1)
            weights = tree.nodes["weight"][frontier.nodes].reshape(-1, 2)
            if (lopsided := weights.min(axis=1) < search.recipe.min_leaf * (1 - 1e-5)).any():
                heavier = tree.nodes["first_child"][parents] + weights.argmax(axis=1)
                tree.nodes[parents[lopsided]] = tree.nodes[heavier[lopsided]]
                return self._recount()
        nodes = tree.reachable(ROOT)
        found: Array = nodes[~tree.is_split(nodes)]
        return found

    def _prices(self) -> Array:
        """Per node and class, the loss of a unit of that class, were the node a leaf."""
        weights = self.tree.weights[: self.tree.n_nodes]
        shares = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
        penalties = self.tree.targets.penalties
        per_mistake = (
            penalties(weights[:1])[0] @ shares[0] / max(1 - shares[0].max(), _NEGLIGIBLE)
        )  # at the root
        prices: Array = penalties(weights) - _CALIBRATION * per_mistake * np.log(
            np.maximum(shares, _NEGLIGIBLE)
        )
        return prices

    def _losses(self) -> Array:
        tree = self.tree
        if tree.targets.has_values:
            return tree.nodes["risk"][: tree.n_nodes]
        losses: Array = (tree.weights[: tree.n_nodes] * self._prices()).sum(axis=1)
        return losses

    def _choose_splits_anew(self) -> None:
        """From the root down, holding the leaves' answers fixed. No step can raise the loss."""
        tree, n_lessons = self.tree, len(self._lessons.weights)
        frontier = _at_root(np.arange(n_lessons, dtype=np.uint32), np.zeros(n_lessons, np.uint32))
        while len(frontier := frontier.select(tree.is_split(frontier.nodes) & (frontier.sizes > 0))):
            prices = tree.means if tree.targets.has_values else self._prices()
            ids, rows = frontier.nodes, frontier.rows[frontier.positions()]
            left, right = (
                self._row_losses(replace(frontier, nodes=tree.nodes["first_child"][ids] + side), prices)[rows]
                for side in (0, 1)
            )
            stakes, cares = np.abs(left - right), left != right
            ends = offsets(np.bincount(owners(frontier.sizes)[cares], minlength=len(ids)))
            wishes = rows[cares], (right < left)[cares].astype(np.uint32), NO_VALUES, stakes[cares]
            self._resplit(Frontier(ids, ends[:-1], ends[1:], *wishes).select(np.diff(ends) > 1))
            frontier = partition(tree, self.encoded.codes, frontier)

    def _row_losses(self, start: Frontier, prices: Array) -> Array:
        """By lesson, its loss at the leaf that it reaches from its node of `start`."""
        tree, lessons = self.tree, self._lessons
        reached = np.zeros(len(lessons.weights), np.int64)
        frontier = replace(start, rows=start.rows.copy())
        while len(frontier):
            ends = frontier.select(~tree.is_split(frontier.nodes))
            reached[ends.rows[ends.positions()]] = np.repeat(ends.nodes, ends.sizes)
            if len(frontier := frontier.select(tree.is_split(frontier.nodes) & (frontier.sizes > 0))):
                frontier = partition(tree, self.encoded.codes, frontier)
        if tree.targets.has_values:
            return np.asarray(lessons.weights * (lessons.answers[:, 0] - prices[reached, 0]) ** 2)
        return np.asarray(lessons.weights * np.einsum("rk,rk->r", lessons.answers, prices[reached]))

    def _resplit(self, wishes: Frontier) -> None:
        """Give each node the split that grants most of its rows' wishes, if that beats the one it has."""
        if not len(wishes):
            return
        tree, ids = self.tree, wishes.nodes
        before, granted = tree.nodes[ids], self._granted(wishes)
        tree.nodes["impurity"][ids] = total = np.add.reduceat(
            wishes.weights[wishes.positions()], offsets(wishes.sizes)[:-1]
        )
        self._chooser.split(tree, wishes)
        place_thresholds(tree, ids, self.encoded, self._chooser.search.recipe)
        straight = self._granted(wishes)
        better = np.maximum(straight, total - straight) > granted + 1e-9 * total
        tree.nodes[ids[~better]] = before[~better]
        first = tree.nodes["first_child"][ids[better & (total - straight > straight)]]
        for records in (tree.nodes, tree.weights, tree.means):
            records[first], records[first + 1] = records[first + 1], records[first]

    def _granted(self, wishes: Frontier) -> Array:
        taken, items = branches(self.tree, self.encoded.codes, wishes, settle=True).taken, wishes.positions()
        stakes = wishes.weights[items] * (taken[items] == wishes.channels[items])
        return np.add.reduceat(stakes, offsets(wishes.sizes)[:-1])


def _at_root(rows: Array, channels: Array, values: Array = NO_VALUES, weights: Array = NO_VALUES) -> Frontier:
    return Frontier(ROOT, np.array([0]), np.array([len(rows)]), rows, channels, values, weights)
