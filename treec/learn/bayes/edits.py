"""Change a tree's shape, and bring the rest of what its nodes record up to date."""

import math

import numpy as np

from treec.arrays import Array, Record, kernel_part
from treec.learn.bayes.likelihood import WEIGHT, log_likelihood
from treec.learn.bayes.state import LEAF, NO_CUT, Chain, Posterior, add_row, clear, side_of


@kernel_part
def copy(source: Array, start: int, stop: int, target: Array, to: int) -> None:
    for at in range(stop - start):
        target[to + at] = source[start + at]


@kernel_part
def pick(tree: Array, leaves: bool, number: int) -> int:
    """The leaf, or the split, that has this number among its kind."""
    at = -1
    while number >= 0:
        at += 1
        number -= (tree[at].column == LEAF) == leaves
    return at


@kernel_part
def insert(tree: Array, trial: Array, at: int, side: int) -> None:
    """Put a split above a node, with a new leaf, as yet empty, on this side."""
    end = tree[at].end
    copy(tree, at, end, trial, at + 2 - side)
    copy(tree, end, tree[0].end, trial, end + 2)
    leaf = trial[end + 1 if side else at + 1]
    leaf.column, leaf.start, leaf.stop = LEAF, 0, 0


@kernel_part
def remove(tree: Array, trial: Array, leaf: int) -> None:
    """Take out a leaf and its parent, whose place its sibling takes."""
    parent = tree[leaf].parent
    copy(tree, parent + 1, leaf, trial, parent)
    copy(tree, leaf + 1, tree[0].end, trial, leaf - 1)


@kernel_part
def same_test(first: Record, second: Record) -> bool:
    same: bool = first.column == second.column and first.cut == second.cut
    for word in range(len(first.sides)):
        same &= first.sides[word] == second.sides[word]
    return same


@kernel_part
def swap(tree: Array, trial: Array, child: int) -> None:
    """Exchange the tests of a split and its parent. A sibling with the same test changes with it."""
    parent = tree[child].parent
    sibling = tree[child].end if child == parent + 1 else parent + 1
    trial[parent], trial[child] = tree[child], tree[parent]
    if same_test(tree[child], tree[sibling]):
        trial[sibling] = tree[parent]


@kernel_part
def link(posterior: Posterior, tree: Array, n_nodes: int) -> float:
    """Work out each node's end, parent and depth from their order. Gives the tree's log prior."""
    for at in range(n_nodes - 1, -1, -1):
        tree[at].end = at + 1 if tree[at].column == LEAF else tree[tree[at + 1].end].end
    tree[0].depth = 0
    found: float = posterior.size_prior[(n_nodes + 1) // 2]
    for at in range(n_nodes):
        node = tree[at]
        found += posterior.depth_prior[node.depth, int(node.column != LEAF)]
        if node.column != LEAF:
            found += posterior.columns[node.column].log_prior
            first, second = tree[at + 1], tree[tree[at + 1].end]
            first.parent = second.parent = at
            first.depth = second.depth = node.depth + 1
    return found


@kernel_part
def _part(posterior: Posterior, chain: Chain, split: Record) -> int:
    """Put the first child's rows before the second's, and say where they end. Scores the split."""
    rows, spare, seen = chain.trial_rows, chain.reached[0], chain.odds
    codes, column = posterior.codes[split.column], posterior.columns[split.column]
    middle, n_second, low, high, lacks_gaps = split.start, 0, 1, column.choices + 1, column.has_gaps
    n_labels = 0 if column.ordered else column.choices
    clear(seen[:n_labels])
    for place in range(split.start, split.stop):
        row = rows[np.uint64(place)]
        code = int(codes[row])
        side = side_of(split, code)
        rows[np.uint64(middle)] = spare[np.uint64(n_second)] = row
        middle, n_second = middle + 1 - side, n_second + side
        if split.cut == NO_CUT:
            seen[code] = 1
        elif code:
            low, high = max(low, 1 if side else code), min(high, code if side else high)
        else:
            lacks_gaps = False
    copy(spare, 0, n_second, rows, middle)
    # A label that is absent could go either way, and the two sides could change places.
    doublings = int(lacks_gaps) if column.ordered else 1
    for label in range(n_labels):
        doublings += seen[label] == 0
    split.score = doublings * math.log(2) + (math.log(high - low) if column.ordered else 0)
    return int(middle)


@kernel_part
def settle(posterior: Posterior, chain: Chain, at: int, start: int, stop: int) -> float:
    """Send these rows down the trial's subtree. Gives its log likelihood: -inf if a node is too small."""
    trial, found = chain.trial, 0.0
    copy(chain.rows, start, stop, chain.trial_rows, start)
    trial[at].start, trial[at].stop = start, stop
    for place in range(at, trial[at].end):
        node, sums = trial[place], chain.sums[place]
        clear(sums)
        if node.column != LEAF:
            first, second = trial[place + 1], trial[trial[place + 1].end]
            first.start, second.stop = node.start, node.stop
            first.stop = second.start = _part(posterior, chain, node)
            if first.start == first.stop or second.start == second.stop:
                return -np.inf
            continue
        for row in chain.trial_rows[node.start : node.stop]:
            add_row(posterior, row, sums)
        if place and sums[WEIGHT] < posterior.min_leaf:
            return -np.inf
        node.score = log_likelihood(posterior.leaf_prior, sums)
        found += node.score
    for place in range(trial[at].end - 1, at - 1, -1):
        if trial[place].column != LEAF:
            weight = chain.sums[place + 1, WEIGHT] + chain.sums[trial[place + 1].end, WEIGHT]
            chain.sums[place, WEIGHT] = weight
            if weight < posterior.min_split:
                return -np.inf
    return found
