"""Send the rows of split nodes down to their children."""

from typing import NamedTuple

import numpy as np

from treec.arrays import Array, kernel, kernel_part, offsets, plain_loops
from treec.errors import TreecError
from treec.learn.encoding import MISSING
from treec.learn.frontier import Frontier, gather, new_block
from treec.learn.tree import UNDECIDED, Tree
from treec.learn.walking import branch_of, first_decided

_SPREAD = -2  # in place of a branch: the item takes them all, in fractions
_MAX_SPREAD_ITEMS = 2**28


class Branches(NamedTuple):
    taken: Array  # by item
    counts: Array  # per child, its number of items
    masses: Array  # and the weight that the split itself sends it
    any_spread: bool


def branches(
    tree: Tree, codes: Array, frontier: Frontier, settle: bool, spread_missing: bool = False
) -> Branches:
    """With `settle`, the items that the split leaves undecided follow its surrogates or its fallback."""
    taken, n_children = np.empty(len(frontier.rows), np.int32), tree.count_children(frontier.nodes)
    counts, masses = np.zeros(n_children, np.int64), np.zeros(n_children)
    shared = (
        tree.nodes, tree.routes, tree.pieces, codes, frontier.nodes, frontier.starts, frontier.stops,
        frontier.rows, taken, counts, masses,
    )  # fmt: skip
    any_undecided = _follow(*shared, frontier.weights, new_block())
    return Branches(taken, counts, masses, settle and any_undecided and _settle(*shared, spread_missing))


def partition(tree: Tree, codes: Array, frontier: Frontier, spread_missing: bool = False) -> Frontier:
    """The frontier of the children of nodes that are all split.

    Items move within their node's run, so `frontier` stays true. Spreading adds items, in new arrays.
    """
    ids, items = frontier.nodes, frontier.items
    taken, counts, masses, any_spread = branches(tree, codes, frontier, True, spread_missing)
    if not any_spread:
        children, spare = np.empty((3, len(counts)), np.int64), np.empty(len(taken))
        _regroup(
            tree.nodes, ids, frontier.starts, taken, counts, children, *items, spare.view(np.uint32), spare
        )
        return Frontier(children[0], children[1], children[2], *items)
    ends, runs = offsets(counts), (tree.nodes["n_children"][ids], frontier.starts, frontier.stops)
    if ends[-1] > _MAX_SPREAD_ITEMS:
        raise TreecError(
            f"Sharing out the rows with missing values takes over {_MAX_SPREAD_ITEMS:,} fractions of rows. "
            'Use missing="learn" or splits="grouped".'
        )
    sources, weights = np.empty(ends[-1], np.int64), np.empty(ends[-1])
    shares = masses / tree.to_children(ids, tree.over_children(ids, masses))
    _spread(*runs, taken, ends[:-1].copy(), shares, frontier.weights, sources, weights)
    spread = (array.take(sources) if len(array) else array for array in items[:3])
    return Frontier(tree.children(ids), ends[:-1], ends[1:], *spread, weights)  # type: ignore[call-arg]


@kernel
def _follow(
    nodes: Array, routes: Array, pieces: Array, codes: Array, ids: Array, starts: Array, stops: Array,
    rows: Array, taken: Array, counts: Array, masses: Array, weights: Array, block: Array,
) -> bool:  # fmt: skip
    """Says whether any item is left undecided."""
    plain_loops()
    first, any_undecided = 0, False
    for place in range(len(ids)):
        node, begin, stop = nodes[ids[place]], np.uint64(starts[place]), np.uint64(stops[place])
        route = routes[node.first_route]
        for start in range(begin, stop, np.uint64(len(block))):
            length = gather(codes, route.column, rows, start, stop, block)
            if route.ordered and route.length == 2:  # one threshold, which needs no search
                cut, missing = pieces[route.first].code, np.int32(route.missing)
                lower, upper = pieces[route.first].branch, pieces[route.first + 1].branch
                for at in range(length):
                    listed = upper if block[at] > cut else lower
                    taken[start + at] = missing if block[at] == MISSING else listed
            else:
                for at in range(length):
                    taken[start + at] = branch_of(route, pieces, block[at])
        for item in range(begin, stop):
            if taken[item] != UNDECIDED:
                counts[np.uint64(first + taken[item])] += 1
                if len(weights):
                    masses[np.uint64(first + taken[item])] += weights[item]
            else:
                any_undecided = True
        heaviest, last = first, first + node.n_children
        for child in range(first, last):
            if not len(weights):
                masses[child] = counts[child]
            if masses[child] > masses[heaviest]:
                heaviest = child
        if node.fallback == UNDECIDED:
            node.fallback = heaviest - first
        first = last
    return any_undecided


@kernel
def _settle(
    nodes: Array, routes: Array, pieces: Array, codes: Array, ids: Array, starts: Array, stops: Array,
    rows: Array, taken: Array, counts: Array, masses: Array, spread_missing: bool,
) -> bool:  # fmt: skip
    """Give the undecided items their branches too, and say whether any is spread."""
    plain_loops()
    first, any_spread = 0, False
    for place in range(len(ids)):
        node, n_spread = nodes[ids[place]], 0
        route, last = routes[node.first_route], first + node.n_children
        for item in range(np.uint64(starts[place]), np.uint64(stops[place])):
            if taken[item] != UNDECIDED:
                continue
            if spread_missing and codes[route.column, rows[item]] == MISSING:
                taken[item] = _SPREAD
                n_spread += 1
                continue
            taken[item] = first_decided(node, routes, pieces, codes, rows[item])
            counts[first + taken[item]] += 1
        for child in range(first, last):
            counts[child] += n_spread * (masses[child] > 0)
        first, any_spread = last, any_spread or n_spread > 0
    return any_spread


@kernel_part
def _reorder(array: Array, start: np.uint64, stop: np.uint64, destinations: Array, spare: Array) -> None:
    if len(array):
        for item in range(start, stop):
            spare[np.uint32(destinations[item])] = array[item]
        for item in range(start, stop):
            array[item] = spare[item - start]


@kernel
def _regroup(
    nodes: Array, ids: Array, starts: Array, taken: Array, counts: Array, children: Array,
    rows: Array, channels: Array, values: Array, weights: Array, spare_integers: Array, spare_floats: Array,
) -> None:  # fmt: skip
    """Sort each node's items stably by branch. `children` gets three lines: ids, starts and stops."""
    plain_loops()
    first = 0
    for place in range(len(ids)):
        node, end = nodes[ids[place]], starts[place]
        for child in range(first, first + node.n_children):
            children[0, child], children[1, child] = node.first_child + child - first, end
            end, counts[child] = end + counts[child], end - starts[place]  # now a cursor
            children[2, child] = end
        start, stop = np.uint64(starts[place]), np.uint64(end)
        if node.n_children == 2:  # the cursors stay in registers
            left, right = 0, counts[first + 1]
            for item in range(start, stop):
                branch = taken[item]
                taken[item] = left + (right - left) * branch
                left, right = left + 1 - branch, right + branch
        else:
            for item in range(start, stop):
                cursor = np.uint64(first + taken[item])
                taken[item] = counts[cursor]
                counts[cursor] += 1
        _reorder(rows, start, stop, taken, spare_integers)
        _reorder(channels, start, stop, taken, spare_integers)
        _reorder(values, start, stop, taken, spare_floats)
        _reorder(weights, start, stop, taken, spare_floats)
        first += node.n_children


@kernel
def _spread(
    widths: Array, starts: Array, stops: Array, taken: Array, cursors: Array, shares: Array,
    weights: Array, sources: Array, new_weights: Array,
) -> None:  # fmt: skip
    """List for each child the items that reach it, and the weight that they bring."""
    plain_loops()
    first = 0
    for place in range(len(widths)):
        for item in range(starts[place], stops[place]):
            spreads, own = taken[item] == _SPREAD, first + taken[item]
            for child in range(first if spreads else own, first + widths[place] if spreads else own + 1):
                share = shares[child] if spreads else 1.0
                if share:
                    sources[cursors[child]] = item
                    new_weights[cursors[child]] = share * weights[item] if len(weights) else share
                    cursors[child] += 1
        first += widths[place]
