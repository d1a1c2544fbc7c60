"""Propose a split's test on a given column, favouring those that suit the subtrees below it.

A blind proposal would cost the same pass over the rows, and nearly always be rejected. Each function
that draws gives the log of the leaves' likelihood over the chance of the draw. With `draws` false it
gives that figure for the test which the split has, as the reverse of a move needs.
"""

import math

import numpy as np

from treec.arrays import Array, kernel_part
from treec.learn.bayes.chance import below, log_sum, uniform
from treec.learn.bayes.likelihood import ROWS, WEIGHT, log_likelihood
from treec.learn.bayes.state import LEAF, N_CUTS, Chain, Posterior, add, add_row, clear, side_of


@kernel_part
def find_leaves(codes: Array, rows: Array, tree: Array, at: int, reached: Array) -> None:
    """Where each row of a split would end on either side."""
    for side in range(2):
        child, ends = tree[at + 1].end if side else at + 1, reached[side]
        for leaf in range(child, tree[child].end):
            if tree[leaf].column == LEAF:
                for place in range(tree[leaf].start, tree[leaf].stop):
                    ends[np.uint64(place)] = leaf
        other = tree[at + 1 if side else tree[at + 1].end]
        for place in range(other.start, other.stop):
            node, row = child, rows[np.uint64(place)]
            while tree[node].column != LEAF:
                second = tree[node + 1].end
                node = second if side_of(tree[node], codes[tree[node].column, row]) else node + 1
            ends[np.uint64(place)] = node


@kernel_part
def tabulate(posterior: Posterior, chain: Chain, tree: Array, at: int, first: int, shift: int) -> None:
    """Add up the rows by leaf and bucket. A bucket is a label, missing, or the codes between two cuts."""
    split = tree[at]
    codes, ordered = posterior.codes[split.column], posterior.columns[split.column].ordered
    for place in range(np.uint64(split.start), np.uint64(split.stop)):
        row = chain.rows[place]
        bucket = int(codes[row])
        if ordered and bucket:
            bucket = 1 + min(max(((bucket - first - 1) >> shift) + 1, 0), N_CUTS)
        for side in range(2):
            add_row(posterior, row, chain.cells[chain.reached[side, place], np.uint64(bucket)])


@kernel_part
def draw_cut(
    posterior: Posterior, chain: Chain, tree: Array, at: int, first: int, shift: int, draws: bool
) -> float:
    """Among the cuts from `first` on that lie `1 << shift` apart, and the two sides for missing values."""
    split, odds, sums = tree[at], chain.odds, chain.sums[0]
    column = posterior.columns[split.column]
    n_cuts, n_sides = min(((column.choices - first) >> shift) + 1, N_CUTS), 1 + column.has_gaps
    for choice in range(n_sides * n_cuts):
        odds[choice] = 0 if first + (choice % n_cuts << shift) >= 1 else -np.inf
    for leaf in range(at + 1, split.end):
        side, cells = int(leaf >= tree[at + 1].end), chain.cells[leaf]
        for missing_side in range(n_sides if tree[leaf].column == LEAF else 0):
            clear(sums)
            if missing_side == side:
                add(sums, cells[0])
            score = np.nan  # until it is needed
            for step in range(n_cuts):
                cut = n_cuts - 1 - step if side else step
                if cells[cut + 1 + side, ROWS]:
                    add(sums, cells[cut + 1 + side])
                    score = np.nan
                choice = missing_side * n_cuts + cut
                if sums[WEIGHT] < posterior.min_leaf:
                    odds[choice] = -np.inf
                elif odds[choice] > -np.inf:
                    score = log_likelihood(posterior.leaf_prior, sums) if math.isnan(score) else score
                    odds[choice] += score
    most, total, chosen = -np.inf, 0.0, 0
    for choice in range(n_sides * n_cuts):
        most = max(most, odds[choice])
    for choice in range(n_sides * n_cuts):
        if odds[choice] - most > -40:
            chance = math.exp(odds[choice] - most)
            total += chance
            chosen = choice if uniform(chain.random) * total < chance else chosen
    if draws:
        split.cut, split.sides[0] = first + (chosen % n_cuts << shift), chosen // n_cuts
    return most + math.log(total * (1 << shift)) if total else -np.inf


@kernel_part
def shuffle_labels(chain: Chain, n_labels: int) -> None:
    for place in range(n_labels):
        other = below(chain.random, place + 1)
        chain.labels[place] = chain.labels[other]
        chain.labels[other] = place


@kernel_part
def draw_labels(posterior: Posterior, chain: Chain, tree: Array, at: int, n_kept: int, draws: bool) -> float:
    """Deal the shuffled labels to the sides one at a time. The first `n_kept` stay where they are."""
    split, second, found = tree[at], tree[at + 1].end, 0.0
    gains, joined = chain.odds, chain.sums[at]
    for leaf in range(at + 1, split.end):
        clear(chain.sums[leaf])
    for place in range(posterior.columns[split.column].choices):
        label = chain.labels[place]
        side = side_of(split, label)
        if place >= n_kept:
            gains[0] = gains[1] = 0
            for leaf in range(at + 1, split.end):
                if chain.cells[leaf, label, ROWS]:
                    clear(joined)
                    for sign in range(-1, 2, 2):  # the leaf without the label, then with it
                        add(joined, chain.sums[leaf] if sign < 0 else chain.cells[leaf, label])
                        gains[int(leaf >= second)] += sign * log_likelihood(posterior.leaf_prior, joined)
            either = log_sum(gains[0], gains[1])
            if draws and side != (uniform(chain.random) < math.exp(gains[1] - either)):
                split.sides[label >> 6] ^= 1 << (label & 63)
                side = 1 - side
            found -= gains[side] - either
        for leaf in range(second if side else at + 1, split.end if side else second):
            if chain.cells[leaf, label, ROWS]:
                add(chain.sums[leaf], chain.cells[leaf, label])
    for leaf in range(at + 1, split.end):
        if tree[leaf].column == LEAF:
            if chain.sums[leaf, WEIGHT] < posterior.min_leaf:
                return -np.inf
            found += log_likelihood(posterior.leaf_prior, chain.sums[leaf])
    return found


@kernel_part
def wipe(cells: Array, tree: Array, at: int, n_buckets: int) -> None:
    for leaf in range(at + 1, tree[at].end):
        for bucket in range(n_buckets if tree[leaf].column == LEAF else 0):
            if cells[leaf, bucket, ROWS]:
                clear(cells[leaf, bucket])
