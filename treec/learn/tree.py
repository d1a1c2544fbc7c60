"""Growing trees as flat records, so that a whole level is handled at once."""

from collections.abc import Iterator

import numpy as np

from treec import ir
from treec.arrays import Array, kernel, offsets, plain_loops, ranges
from treec.learn.targets import Targets

UNDECIDED = -1
ROOT = np.zeros(1, np.int64)  # as a set of nodes

NODE = np.dtype(
    [
        ("first_child", "i8"),  # a node's children are consecutive
        ("n_children", "i8"),
        ("first_route", "i8"),  # the split, then its surrogates
        ("n_routes", "i8"),
        ("fallback", "i8"),  # the branch for rows that no route decides
        ("depth", "i8"),
        ("start", "i8"),  # where its run of items begins; the run is `count` long
        ("count", "f8"),
        ("weight", "f8"),
        ("risk", "f8"),  # the cost of its training rows, were it a leaf
        ("impurity", "f8"),  # the size of its possible gains, against which ties are judged
        ("alpha", "f8"),  # the risk that a split must remove, under cost-complexity pruning
        ("budget", "f8"),  # no split at or below it can be worth more than this, or than its risk
        ("low", "f8"),  # bounds from monotonic constraints
        ("high", "f8"),
        ("gain", "f8"),
        ("statistic", "f8"),
        ("df", "f8"),
        ("df_within", "f8"),
    ]
)
# A route sends a column's codes to branches by its pieces, which ascend. If `ordered`, a code takes the
# first piece that is not below it, or else the last. Otherwise it needs a piece of its own.
ROUTE = np.dtype([("column", "i8"), ("first", "i8"), ("length", "i8"), ("missing", "i8"), ("ordered", "i8")])
# `seen` is the code met in training; `code` moves up from it once the threshold has been placed.
PIECE = np.dtype([("code", "u4"), ("seen", "u4"), ("branch", "i4"), ("is_placed", "u4")])
_FIRST_ROOM = 128


def _room(array: Array, needed: int) -> Array:
    if needed <= len(array):
        return array
    larger = np.zeros((max(needed, len(array) * 3 // 2), *array.shape[1:]), array.dtype)
    larger.view(np.uint8).reshape(-1)[: array.nbytes] = array.view(np.uint8).reshape(-1)
    return larger


class Tree:
    """One tree, or several with their own roots. The arrays are replaced as they grow."""

    def __init__(self, targets: Targets) -> None:
        self.targets = targets
        self.nodes = np.zeros(_FIRST_ROOM, NODE)
        self.weights = np.zeros((_FIRST_ROOM, targets.n_channels))  # by node and channel
        self.means = np.zeros((_FIRST_ROOM, targets.n_channels if targets.has_values else 1))
        self.routes = np.zeros(_FIRST_ROOM, ROUTE)
        self.pieces = np.zeros(_FIRST_ROOM, PIECE)
        self.thresholds: dict[int, ir.Value] = {}  # by the placed piece that ends there
        self.n_nodes = self.n_routes = self.n_pieces = 0

    def add_nodes(self, count: int) -> Array:
        ids = np.arange(self.n_nodes, self.n_nodes + count)
        self.n_nodes += count
        if self.n_nodes > len(self.nodes):
            self.nodes, self.weights, self.means = (
                _room(array, self.n_nodes) for array in (self.nodes, self.weights, self.means)
            )
        return ids

    def add_children(self, parents: Array) -> None:
        first = self.n_nodes
        self.add_nodes(self.count_children(parents))
        _inherit(self.nodes, parents, first)

    def add_pieces(self, codes: Array, branches: Array) -> int:
        first, added = self.n_pieces, self.new_pieces(len(codes))
        added["code"] = added["seen"] = codes
        added["branch"] = branches
        return first

    def new_pieces(self, count: int) -> Array:
        self.n_pieces += count
        self.pieces = _room(self.pieces, self.n_pieces)
        return self.pieces[self.n_pieces - count : self.n_pieces]

    def new_routes(self, count: int) -> Array:
        self.n_routes += count
        self.routes = _room(self.routes, self.n_routes)
        return self.routes[self.n_routes - count : self.n_routes]

    def set_routes(self, nodes: Array, routes: Array, counts: Array) -> None:
        self.nodes["first_route"][nodes] = self.n_routes + offsets(counts)[:-1]
        self.nodes["n_routes"][nodes] = counts
        self.new_routes(len(routes))[:] = routes

    def count_children(self, parents: Array) -> int:
        return _count_children(self.nodes, parents)

    def is_split(self, nodes: Array) -> Array:
        found: Array = self.nodes["n_children"][nodes].astype(bool)
        return found

    def make_leaves(self, nodes: Array) -> None:
        self.nodes["n_children"][nodes] = 0

    def children(self, parents: Array) -> Array:
        return ranges(self.nodes["first_child"][parents], self.nodes["n_children"][parents])

    def to_children(self, parents: Array, figures: Array) -> Array:
        """Each parent's figure, repeated for its children."""
        return figures.repeat(self.nodes["n_children"][parents])

    def over_children(self, parents: Array, figures: Array, combine: np.ufunc = np.add) -> Array:
        """Per parent, its children's figures combined."""
        return combine.reduceat(figures, offsets(self.nodes["n_children"][parents])[:-1])

    def levels(self, roots: Array) -> Iterator[Array]:
        while len(roots):
            yield roots
            roots = self.children(roots)

    def reachable(self, roots: Array) -> Array:
        """Level by level."""
        return self._reach(roots)[0]

    def splits(self, roots: Array) -> Array:
        nodes = self.reachable(roots)
        found: Array = nodes[self.is_split(nodes)]
        return found

    @property
    def depth(self) -> int:
        return self._reach(ROOT)[1] - 1

    def _reach(self, roots: Array) -> tuple[Array, int]:
        queue = np.empty(len(roots) + self.n_nodes, np.int64)
        queue[: len(roots)] = roots
        length, n_levels = _enqueue(self.nodes, queue, len(roots))
        return queue[:length], n_levels


@kernel
def _count_children(nodes: Array, parents: Array) -> int:
    plain_loops()
    count = 0
    for place in range(len(parents)):
        count += nodes[parents[place]].n_children
    return count


@kernel
def _inherit(nodes: Array, parents: Array, first: int) -> None:
    plain_loops()
    for place in range(len(parents)):
        parent = nodes[parents[place]]
        budget = parent.risk if parent.risk < parent.budget else parent.budget
        parent.first_child = first
        first += parent.n_children
        for number in range(parent.first_child, first):
            child = nodes[number]
            child.depth, child.alpha = parent.depth + 1, parent.alpha
            child.low, child.high = parent.low, parent.high
            child.budget = budget - parent.alpha if parent.alpha > 0 else np.inf


@kernel
def _enqueue(nodes: Array, queue: Array, length: int) -> tuple[int, int]:
    """Add every descendant to the queue. Gives its length, and the number of levels."""
    plain_loops()
    start = n_levels = 0
    while start < length:
        level, start, n_levels = range(start, length), length, n_levels + 1
        for place in level:
            node = nodes[queue[place]]
            for branch in range(node.n_children):
                queue[length] = node.first_child + branch
                length += 1
    return length, n_levels
