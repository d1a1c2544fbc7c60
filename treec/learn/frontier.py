"""The rows at a set of nodes, and their way down to the children."""

from dataclasses import dataclass, replace

import numpy as np

from treec.arrays import Array, Record, kernel, offsets, ranges
from treec.errors import TreecError
from treec.learn.encoding import MISSING
from treec.learn.targets import Targets
from treec.learn.tree import UNDECIDED, Tree

_SPREAD = -2
_MAX_SPREAD_ITEMS = 2**28


@dataclass(frozen=True)
class Frontier:
    """Each node holds a run of items. An item is a row, or a fraction of one, with its channel."""

    nodes: Array
    starts: Array
    stops: Array
    rows: Array
    channels: Array
    values: Array  # empty if all are 1
    weights: Array  # likewise

    @classmethod
    def of(cls, targets: Targets, roots: Array, rows: list[Array]) -> "Frontier":
        ends = offsets(np.array([len(some) for some in rows]) * len(targets.outputs))
        return cls(roots, ends[:-1], ends[1:], *targets.items(np.concatenate(rows)))

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def sizes(self) -> Array:
        sizes: Array = self.stops - self.starts
        return sizes

    @property
    def items(self) -> tuple[Array, Array, Array, Array]:
        return self.rows, self.channels, self.values, self.weights

    def select(self, which: Array | slice) -> "Frontier":
        return replace(self, nodes=self.nodes[which], starts=self.starts[which], stops=self.stops[which])

    def positions(self) -> Array:
        return ranges(self.starts, self.sizes)


def totals(targets: Targets, frontier: Frontier) -> tuple[Array, Array, Array]:
    """Per node and channel: the weight, the mean, and the squared deviation from it."""
    weights, pivots, sums, squares = np.zeros((4, len(frontier), targets.n_channels))
    _total(frontier.starts, frontier.stops, *frontier.items[1:], weights, pivots, sums, squares)
    if not targets.has_values:
        return weights, pivots[:, :1], squares
    shifts = sums / np.where(weights > 0, weights, 1)
    return weights, (pivots + shifts) * targets.is_number, np.maximum(squares - shifts * sums, 0)


def summarise(tree: Tree, frontier: Frontier) -> None:
    """Record in the tree what each node's rows add up to."""
    targets, ids = tree.targets, frontier.nodes
    weights, tree.means[ids], deviations = totals(targets, frontier)
    tree.weights[ids] = weights
    spread = np.where(targets.is_number, deviations, weights)
    tree.nodes["count"][ids] = frontier.sizes
    tree.nodes["weight"][ids] = weights.sum(axis=1)
    tree.nodes["risk"][ids] = (targets.penalties(weights) * spread).sum(axis=1)
    tree.nodes["impurity"][ids] = (spread * targets.scales[1] ** 2).sum(axis=1)


@kernel
def _total(
    starts: Array, stops: Array, channels: Array, values: Array, weights: Array,
    masses: Array, pivots: Array, sums: Array, squares: Array,
) -> None:  # fmt: skip
    for node in range(len(starts)):
        for item in range(starts[node], stops[node]):
            channel, weight = channels[item], weights[item] if len(weights) else 1.0
            if len(values):
                if masses[node, channel] == 0:  # measured from one of its own values, a constant has no error
                    pivots[node, channel] = values[item]
                distance = values[item] - pivots[node, channel]
                sums[node, channel] += weight * distance
                squares[node, channel] += weight * distance * distance
            masses[node, channel] += weight


def branches(tree: Tree, codes: Array, frontier: Frontier) -> tuple[Array, Array, Array]:
    """By the routes alone: each item's branch, and per child the items and weight that the split sends it."""
    taken = np.empty(len(frontier.rows), np.int32)
    n_children = int(tree.nodes["n_children"][frontier.nodes].sum())
    counts, masses = np.zeros(n_children, np.int64), np.zeros(n_children)
    _follow_splits(
        tree.nodes, tree.routes, tree.pieces, codes, frontier.nodes, frontier.starts, frontier.stops,
        frontier.rows, frontier.weights, taken, counts, masses,
    )  # fmt: skip
    return taken, counts, masses


def partition(tree: Tree, codes: Array, frontier: Frontier, spread_missing: bool = False) -> Frontier:
    """The frontier of the children of nodes that are all split.

    Items move within their node's run, so `frontier` stays true. Spreading adds items, which takes new arrays.
    """
    ids = frontier.nodes
    taken, counts, masses = branches(tree, codes, frontier)
    undecided = frontier.sizes - tree.over_children(ids, counts)
    _follow_surrogates(
        tree.nodes, tree.routes, tree.pieces, codes, ids, frontier.starts, frontier.stops,
        frontier.rows, spread_missing, undecided, taken, counts, masses,
    )  # fmt: skip
    ends = offsets(counts)
    in_place = bool(ends[-1] == frontier.sizes.sum())
    if in_place:
        cursors = ends[:-1] - tree.to_children(ids, offsets(frontier.sizes)[:-1])
        starts, room = cursors + tree.to_children(ids, frontier.starts), frontier.sizes.max()
    elif ends[-1] > _MAX_SPREAD_ITEMS:
        raise TreecError(
            f"Sharing out the rows with missing values takes over {_MAX_SPREAD_ITEMS:,} fractions of rows. "
            'Use missing="learn" or splits="grouped".'
        )
    else:
        cursors, starts, room = ends[:-1].copy(), ends[:-1], ends[-1]
    moved = [np.empty(room if len(array) else 0, array.dtype) for array in frontier.items[:3]]
    moved.append(np.empty(room if len(frontier.weights) or not in_place else 0))
    widths = tree.nodes["n_children"][ids]
    _move(widths, frontier.starts, frontier.stops, taken, masses, cursors, in_place, *frontier.items, *moved)
    return Frontier(tree.children(ids), starts, starts + counts, *(frontier.items if in_place else moved))


@kernel
def _branch(route: Record, pieces: Array, code: int) -> int:
    if code == MISSING:
        return int(route.missing)
    place, length = route.first, route.length
    while length > 1:
        half = length >> 1
        place += half * (pieces[place + half - 1].code < code)
        length -= half
    return int(pieces[place].branch) if route.ordered or pieces[place].code == code else UNDECIDED


@kernel
def _follow_splits(
    nodes: Array, routes: Array, pieces: Array, codes: Array, ids: Array, starts: Array, stops: Array,
    rows: Array, weights: Array, taken: Array, counts: Array, masses: Array,
) -> None:  # fmt: skip
    first = 0
    for place in range(len(ids)):
        node = nodes[ids[place]]
        route = routes[node.first_route]
        column = codes[route.column]
        for item in range(starts[place], stops[place]):
            taken[item] = branch = _branch(route, pieces, column[rows[item]])
            if branch >= 0:
                counts[first + branch] += 1
                masses[first + branch] += weights[item] if len(weights) else 1.0
        if node.fallback == UNDECIDED:
            node.fallback = 0
            for branch in range(node.n_children):
                if masses[first + branch] > masses[first + node.fallback]:
                    node.fallback = branch
        first += node.n_children


@kernel
def _follow_surrogates(
    nodes: Array, routes: Array, pieces: Array, codes: Array, ids: Array, starts: Array, stops: Array,
    rows: Array, spread_missing: bool, undecided: Array, taken: Array, counts: Array, masses: Array,
) -> None:  # fmt: skip
    """Settle the items that the split left undecided."""
    first = 0
    for place in range(len(ids)):
        node = nodes[ids[place]]
        n_spread = 0
        for item in range(starts[place], stops[place] if undecided[place] else 0):
            if taken[item] != UNDECIDED:
                continue
            if spread_missing and codes[routes[node.first_route].column, rows[item]] == MISSING:
                taken[item] = _SPREAD
                n_spread += 1
                continue
            branch = UNDECIDED
            for route in routes[node.first_route + 1 : node.first_route + node.n_routes]:
                if branch == UNDECIDED:
                    branch = _branch(route, pieces, codes[route.column, rows[item]])
            taken[item] = branch = node.fallback if branch == UNDECIDED else branch
            counts[first + branch] += 1
        for child in range(first, first + node.n_children):
            counts[child] += n_spread * (masses[child] > 0)
        first += node.n_children


@kernel
def _move(
    widths: Array, starts: Array, stops: Array, taken: Array, masses: Array, cursors: Array, in_place: bool,
    rows: Array, channels: Array, values: Array, weights: Array,
    new_rows: Array, new_channels: Array, new_values: Array, new_weights: Array,
) -> None:  # fmt: skip
    first = 0
    for place in range(len(widths)):
        last, known = first + widths[place], 0.0
        for child in range(first, last):
            known += masses[child]
        for item in range(starts[place], stops[place]):
            spreads = taken[item] == _SPREAD
            for child in (
                range(first, last) if spreads else range(first + taken[item], first + taken[item] + 1)
            ):
                if spreads and masses[child] == 0:
                    continue
                to = cursors[child]
                cursors[child] += 1
                new_rows[to], new_channels[to] = rows[item], channels[item]
                if len(values):
                    new_values[to] = values[item]
                if len(new_weights):
                    weight = weights[item] if len(weights) else 1.0
                    new_weights[to] = weight * (masses[child] / known) if spreads else weight
        for moved in range(stops[place] - starts[place] if in_place else 0):
            item = starts[place] + moved
            rows[item], channels[item] = new_rows[moved], new_channels[moved]
            if len(values):
                values[item] = new_values[moved]
            if len(weights):
                weights[item] = new_weights[moved]
        first = last
