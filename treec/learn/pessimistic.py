"""C4.5's pruning: by an upper confidence limit on each leaf's errors, with subtree raising."""

import math
from statistics import NormalDist

import numpy as np

from treec.arrays import Array, kernel, kernel_part, plain_loops
from treec.learn.encoding import MISSING
from treec.learn.frontier import Frontier, summarise, totals
from treec.learn.partition import partition
from treec.learn.recipe import Recipe
from treec.learn.search import C45_TIE
from treec.learn.targets import NO_VALUES
from treec.learn.tree import Tree
from treec.learn.walking import weights_at_leaves
from treec.trampoline import Recursive, run

_MARGIN = 0.1 + C45_TIE  # by which the simpler choice may be worse, and still win


@kernel_part
def _size_and_errors(weights: Array, line: int, scales: Array) -> tuple[float, float]:
    size = most = 0.0
    for channel in range(weights.shape[1]):
        weight = weights[line, channel] * scales[0, channel]
        size, most = size + weight, weight if weight > most else most
    return size, size - most


def collapse(tree: Tree, roots: Array, keeps_root: bool) -> None:
    """Drop the subtrees that make no fewer training errors than a leaf would."""
    order, errors = tree.reachable(roots), np.empty(tree.n_nodes)
    _collapse(tree.nodes, tree.weights, tree.targets.scales, order, len(roots) * keeps_root, errors)


@kernel
def _collapse(nodes: Array, weights: Array, scales: Array, order: Array, n_kept: int, errors: Array) -> None:
    plain_loops()
    for place in range(len(order) - 1, -1, -1):
        node, own, below = nodes[order[place]], _size_and_errors(weights, order[place], scales)[1], 0.0
        for branch in range(node.n_children):
            below += errors[node.first_child + branch]
        errors[order[place]] = below if node.n_children else own
        if (below >= own - 1e-3) & (place >= n_kept):
            node.n_children = 0


@kernel
def _upper_errors(weights: Array, scales: Array, confidence: float, z: float, found: Array) -> None:
    """Wilson's limit. Below one error, it is interpolated from the exact limit for none."""
    plain_loops()
    for line in range(len(weights)):
        size, errors = _size_and_errors(weights, line, scales)
        counted = errors if errors > 1 else 1.0
        rate = (counted + 0.5) / size
        spread = z * math.sqrt(rate * (1 - rate) / size + z * z / (4 * size * size))
        limit = size * ((rate + z * z / (2 * size) + spread) / (1 + z * z / size))
        if counted + 0.5 >= size:
            limit = size if size > counted else counted
        if errors < 1:
            none = size * (1 - confidence ** (1 / size))
            limit = none + errors * (limit - none)
        found[line] = limit if size > C45_TIE else 0.0


@kernel
def _decide(
    nodes: Array, ids: Array, places: Array, heaviest: Array, below: Array, as_raised: Array, estimates: Array
) -> int:
    """Make each split a leaf, or put its heaviest child in its place, or keep it.

    The places of those raised move to the start of `places`, and their number is returned.
    """
    plain_loops()
    child = n_raised = 0
    for split in range(len(places)):
        place, kept, raised = places[split], 0.0, as_raised[split] if len(as_raised) else np.inf
        for _ in range(nodes[ids[place]].n_children):
            kept, child = kept + below[child], child + 1
        if (estimates[place] <= kept + _MARGIN) & (estimates[place] <= raised + _MARGIN):
            nodes[ids[place]].n_children = 0
        elif raised <= kept + _MARGIN:
            nodes[ids[place]], places[n_raised] = nodes[heaviest[split]], place
            n_raised += 1
        else:
            estimates[place] = kept
    return n_raised


class Pruner:
    """Each step works on all the nodes of a level at once."""

    def __init__(self, tree: Tree, codes: Array, recipe: Recipe) -> None:
        self.tree, self.codes, self.recipe = tree, codes, recipe
        self._spreads = recipe.spreads_missing and bool(codes.size) and codes.min() == MISSING
        self._z = NormalDist().inv_cdf(1 - recipe.confidence)
        self._heaviest = np.zeros(tree.n_nodes, np.int64)  # per split, the child that might be raised

    def prune(self, root: Frontier) -> None:
        tree, splits = self.tree, self.tree.splits(root.nodes)
        self._heaviest[splits] = self._heaviest_children(splits)
        run(self._prune(root, is_raised=False, kept=self.recipe.first_split is not None))
        if self.recipe.spreads_missing:  # raising may have made another branch the heaviest
            splits = tree.splits(root.nodes)
            heaviest = self._heaviest_children(splits, first=True)
            tree.nodes["fallback"][splits] = heaviest - tree.nodes["first_child"][splits]

    def _estimate(self, weights: Array) -> Array:
        found = np.empty(len(weights))
        _upper_errors(weights, self.tree.targets.scales, self.recipe.confidence, self._z, found)
        return found

    def _prune(self, frontier: Frontier, is_raised: bool, kept: bool = False) -> Recursive[Array]:
        """Prune below these nodes, and give the errors expected of what is left of each."""
        tree = self.tree
        if is_raised:  # more rows come here now
            summarise(tree, frontier)
        estimates = self._estimate(tree.weights.take(frontier.nodes, 0))
        for places in self._portions(frontier):
            parents = frontier.select(places)
            below = yield self._prune(self._children(parents), is_raised)
            if kept:
                break
            ids = parents.nodes
            heaviest = self._heaviest_children(ids) if is_raised else self._heaviest[ids]
            as_raised = (yield self._through(parents, heaviest)) if self.recipe.raising else NO_VALUES
            raised = places[
                : _decide(tree.nodes, frontier.nodes, places, heaviest, below, as_raised, estimates)
            ]
            if len(raised):
                estimates[raised] = yield self._prune(frontier.select(raised), is_raised=True)
        return estimates

    def _children(self, parents: Frontier) -> Frontier:
        """Only raising needs the rows."""
        if not self.recipe.raising:
            return Frontier.without_rows(self.tree.children(parents.nodes))
        return partition(self.tree, self.codes, parents, self.recipe.spreads_missing)

    def _portions(self, frontier: Frontier) -> list[Array]:
        """The split nodes, in sets small enough that their fractions of rows never fill the memory."""
        places = self.tree.is_split(frontier.nodes).nonzero()[0]
        most = max(self.codes.shape[1] // (4 if len(frontier.weights) else 1), 2**17)
        if len(frontier.rows) <= most or frontier.sizes.sum() <= most:
            return [places] if len(places) else []
        portion = np.maximum(np.cumsum(frontier.sizes[places]) - 1, 0) // most
        return np.split(places, np.flatnonzero(np.diff(portion)) + 1) if len(places) else []

    def _heaviest_children(self, parents: Array, first: bool = False) -> Array:
        """On a tie the last of them, as J48 raises, or the `first`."""
        tree = self.tree
        children = tree.children(parents)
        weights = tree.nodes["weight"][children]
        most = tree.to_children(parents, tree.over_children(parents, weights, np.maximum))
        heaviest = np.where(weights >= most - C45_TIE, children, tree.n_nodes if first else 0)
        return tree.over_children(parents, heaviest, np.minimum if first else np.maximum)

    def _through(self, frontier: Frontier, subtrees: Array) -> Recursive[Array]:
        """The errors expected if each node's rows went to its subtree, whose leaves decided by them."""
        tree, frontier = self.tree, Frontier(subtrees, frontier.starts, frontier.stops, *frontier.items)
        if not self._spreads:  # each row finds its leaf by itself
            places, weights = weights_at_leaves(tree, self.codes, frontier)
            return np.bincount(places, self._estimate(weights), len(frontier))
        estimates = np.zeros(len(frontier))
        leaves = np.flatnonzero(~tree.is_split(frontier.nodes) & (frontier.sizes > 0))
        estimates[leaves] = self._estimate(totals(tree.targets, frontier.select(leaves))[0])
        for places in self._portions(frontier):
            parents = frontier.select(places)
            children = self._children(parents)
            below = yield self._through(children, children.nodes)
            estimates[places] = tree.over_children(parents.nodes, below)
        return estimates
