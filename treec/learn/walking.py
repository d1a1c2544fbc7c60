"""Follow rows down a tree one by one, without moving them."""

import numpy as np

from treec.arrays import Array, Record, kernel, kernel_part, plain_loops
from treec.learn.encoding import MISSING
from treec.learn.frontier import Frontier, new_block
from treec.learn.tree import UNDECIDED, Tree


def leaves_reached(tree: Tree, codes: Array, nodes: Array, rows: Array) -> Array:
    """Per row, the leaf that it comes to from its own one of `nodes`, with none spread."""
    reached = nodes.astype(np.int64)
    _walk(tree.nodes, tree.routes, tree.pieces, codes, rows.astype(np.uint32), new_block(), reached)
    return reached


def weights_at_leaves(tree: Tree, codes: Array, frontier: Frontier) -> tuple[Array, Array]:
    """Per leaf that some items come to, with none spread: their node's place, and their weight by channel."""
    most = min(tree.n_nodes, len(frontier.rows))
    places, weights = np.empty(most, np.int64), np.zeros((most, tree.targets.n_channels))
    n_leaves = _weigh_leaves(
        tree.nodes, tree.routes, tree.pieces, codes, frontier.nodes, frontier.starts, frontier.stops,
        frontier.rows, frontier.channels, frontier.weights, np.zeros(tree.n_nodes, np.int64), places, weights,
    )  # fmt: skip
    return places[:n_leaves], weights[:n_leaves]


@kernel_part
def branch_of(route: Record, pieces: Array, code: int) -> int:
    """The code's branch, by a binary search that leaves nothing to mispredict."""
    place, length, one = np.uint64(route.first), np.uint64(route.length), np.uint64(1)
    while length > one:
        half = length >> one
        # All ones if the piece is below the code. The compiler would turn a comparison into a jump.
        is_below = (np.uint64(pieces[place + half - one].code) - np.uint64(code)) >> np.uint64(32)
        place += half & is_below
        length -= half
    listed = pieces[place].branch
    branch = listed if (route.ordered != 0) | (pieces[place].code == code) else UNDECIDED
    return int(route.missing if code == MISSING else branch)


@kernel_part
def first_decided(node: Record, routes: Array, pieces: Array, codes: Array, row: int) -> int:
    """The row's branch: by the split, or else by its surrogates in turn, or else the fallback."""
    branch, place = UNDECIDED, np.uint64(node.first_route)
    while branch == UNDECIDED and place < np.uint64(node.first_route + node.n_routes):
        branch = branch_of(routes[place], pieces, codes[np.uint64(routes[place].column), row])
        place += np.uint64(1)
    return int(node.fallback if branch == UNDECIDED else branch)


@kernel
def _walk(
    nodes: Array, routes: Array, pieces: Array, codes: Array, rows: Array, block: Array, at: Array
) -> None:
    """A block of rows steps down together, so that the processor overlaps their loads."""
    plain_loops()
    n_walking = n_started = 0
    while n_walking or n_started < len(rows):
        while n_walking < len(block) and n_started < len(rows):
            block[n_walking] = n_started
            n_walking, n_started = n_walking + 1, n_started + 1
        kept = 0
        for lane in range(n_walking):
            item = block[lane]
            node = nodes[np.uint64(at[item])]
            if node.n_children:
                at[item] = node.first_child + first_decided(node, routes, pieces, codes, rows[item])
                block[np.uint64(kept)] = item
                kept += 1
        n_walking = kept


@kernel
def _weigh_leaves(
    nodes: Array, routes: Array, pieces: Array, codes: Array, ids: Array, starts: Array, stops: Array,
    rows: Array, channels: Array, weights: Array, numbers: Array, places: Array, found: Array,
) -> int:  # fmt: skip
    plain_loops()
    n_leaves = 0
    for place in range(len(ids)):
        for item in range(starts[place], stops[place]):
            at = ids[place]
            while nodes[at].n_children:
                at = nodes[at].first_child + first_decided(nodes[at], routes, pieces, codes, rows[item])
            if numbers[at] == 0:
                places[n_leaves] = place
                numbers[at] = n_leaves = n_leaves + 1
            found[numbers[at] - 1, channels[item]] += weights[item] if len(weights) else 1.0
    return n_leaves
