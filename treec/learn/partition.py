"""Send the rows of split nodes down to their children."""

import numpy as np

from treec.arrays import Array, Record, kernel, kernel_part, offsets
from treec.errors import TreecError
from treec.learn.encoding import MISSING
from treec.learn.frontier import Frontier, gather, new_block
from treec.learn.tree import UNDECIDED, Tree

_SPREAD = -2  # in place of a branch: the item takes them all, in fractions
_MAX_SPREAD_ITEMS = 2**28


def branches(
    tree: Tree, codes: Array, frontier: Frontier, settle: bool, spread_missing: bool = False
) -> tuple[Array, Array, Array]:
    """Each item's branch; and per child, its number of items and the weight that the split itself sends it.

    With `settle`, the items that the split leaves undecided follow its surrogates or its fallback.
    """
    taken = np.empty(len(frontier.rows), np.int32)
    n_children = int(tree.nodes["n_children"][frontier.nodes].sum())
    counts, masses = np.zeros(n_children, np.int64), np.zeros(n_children)
    _follow(
        tree.nodes, tree.routes, tree.pieces, codes, frontier.nodes, frontier.starts, frontier.stops,
        frontier.rows, frontier.weights, settle, spread_missing, new_block(), taken, counts, masses,
    )  # fmt: skip
    return taken, counts, masses


def partition(tree: Tree, codes: Array, frontier: Frontier, spread_missing: bool = False) -> Frontier:
    """The frontier of the children of nodes that are all split.

    Items move within their node's run, so `frontier` stays true. Spreading adds items, in new arrays.
    """
    ids, sizes = frontier.nodes, frontier.sizes
    taken, counts, masses = branches(tree, codes, frontier, True, spread_missing)
    ends = offsets(counts)
    runs = tree.nodes["n_children"][ids], frontier.starts, frontier.stops
    if ends[-1] == sizes.sum():
        starts = ends[:-1] + tree.to_children(ids, frontier.starts - offsets(sizes)[:-1])
        spare = np.empty(sizes.max())
        _regroup(*runs, taken, starts.copy(), *frontier.items, spare.view(np.uint32), spare)
        return Frontier(tree.children(ids), starts, starts + counts, *frontier.items)
    if ends[-1] > _MAX_SPREAD_ITEMS:
        raise TreecError(
            f"Sharing out the rows with missing values takes over {_MAX_SPREAD_ITEMS:,} fractions of rows. "
            'Use missing="learn" or splits="grouped".'
        )
    sources, weights = np.empty(ends[-1], np.int64), np.empty(ends[-1])
    shares = masses / tree.to_children(ids, tree.over_children(ids, masses))
    _spread(*runs, taken, ends[:-1].copy(), shares, frontier.weights, sources, weights)
    items = (array.take(sources) if len(array) else array for array in frontier.items[:3])
    return Frontier(tree.children(ids), ends[:-1], ends[1:], *items, weights)  # type: ignore[call-arg]


@kernel_part
def _route(route: Record, all_pieces: Array, codes: Array, taken: Array) -> None:
    """One binary search for all the codes together, which leaves no branch to mispredict."""
    pieces, length = all_pieces[route.first :], np.uint32(route.length)
    missing, ordered = np.int32(route.missing), route.ordered != 0
    for at in range(len(codes)):
        taken[at] = 0
    while length > 1:
        half = length >> np.uint32(1)
        for at in range(len(codes)):
            taken[at] += half * (pieces[np.uint32(taken[at]) + half - np.uint32(1)].code < codes[at])
        length = np.uint32(length - half)
    for at in range(len(codes)):
        piece = pieces[np.uint32(taken[at])]
        branch = piece.branch if ordered | (piece.code == codes[at]) else np.int32(UNDECIDED)
        taken[at] = missing if codes[at] == MISSING else branch


@kernel
def _follow(
    nodes: Array, routes: Array, pieces: Array, codes: Array, ids: Array, starts: Array, stops: Array,
    rows: Array, weights: Array, settle: bool, spread_missing: bool, block: Array,
    taken: Array, all_counts: Array, all_masses: Array,
) -> None:  # fmt: skip
    first = 0
    for place in range(len(ids)):
        node, stop = nodes[ids[place]], stops[place]
        route, n_undecided, n_spread = routes[node.first_route], 0, 0
        counts, masses = (
            all_counts[first : first + node.n_children],
            all_masses[first : first + node.n_children],
        )
        first += node.n_children
        for start in range(starts[place], stop, len(block)):
            length = gather(codes[route.column], rows[start:stop], block)
            _route(route, pieces, block[:length], taken[start:stop])
        for item in range(np.uint64(starts[place]), np.uint64(stop)):
            if taken[item] == UNDECIDED:
                n_undecided += 1
            else:
                counts[np.uint32(taken[item])] += 1
                if len(weights):
                    masses[np.uint32(taken[item])] += weights[item]
        heaviest = 0
        for branch in range(len(counts)):
            masses[branch] = masses[branch] if len(weights) else counts[branch]
            heaviest = branch if masses[branch] > masses[heaviest] else heaviest
        if node.fallback == UNDECIDED:
            node.fallback = heaviest
        for at in range(starts[place], stop if settle and n_undecided else 0):
            if taken[at] != UNDECIDED:
                continue
            if spread_missing and codes[route.column, rows[at]] == MISSING:
                taken[at] = _SPREAD
                n_spread += 1
                continue
            for surrogate in routes[node.first_route + 1 : node.first_route + node.n_routes]:
                if taken[at] == UNDECIDED:
                    block[0] = codes[surrogate.column, rows[at]]
                    _route(surrogate, pieces, block[:1], taken[at:])
            taken[at] = node.fallback if taken[at] == UNDECIDED else taken[at]
            counts[taken[at]] += 1
        for branch in range(len(counts)):
            counts[branch] += n_spread * (masses[branch] > 0)


@kernel_part
def _reorder(array: Array, start: int, destinations: Array, spare: Array) -> None:
    if len(array):
        run = array[start:]
        for at in range(len(destinations)):
            spare[np.uint32(destinations[at])] = run[at]
        for at in range(len(destinations)):
            run[at] = spare[at]


@kernel
def _regroup(
    widths: Array, starts: Array, stops: Array, taken: Array, all_cursors: Array,
    rows: Array, channels: Array, values: Array, weights: Array, spare_integers: Array, spare_floats: Array,
) -> None:  # fmt: skip
    """Sort each node's items by branch, keeping their order otherwise."""
    first = 0
    for place in range(len(widths)):
        start, cursors = starts[place], all_cursors[first:]
        destinations = taken[start : stops[place]]
        for at in range(len(destinations)):
            branch = np.uint32(destinations[at])
            destinations[at] = cursors[branch] - start
            cursors[branch] += 1
        _reorder(rows, start, destinations, spare_integers)
        _reorder(channels, start, destinations, spare_integers)
        _reorder(values, start, destinations, spare_floats)
        _reorder(weights, start, destinations, spare_floats)
        first += widths[place]


@kernel
def _spread(
    widths: Array, starts: Array, stops: Array, taken: Array, cursors: Array, shares: Array,
    weights: Array, sources: Array, new_weights: Array,
) -> None:  # fmt: skip
    """List for each child the items that reach it, and the weight that they bring."""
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
