"""What the sampler's kernels work on, and the small steps that they share.

A tree is an array of nodes in preorder. So a subtree is a run of nodes, a split's first child follows
it, and its second child follows the end of the first.
"""

from typing import NamedTuple

import numpy as np

from treec.arrays import Array, Record, kernel_part
from treec.learn.bayes.likelihood import AMOUNTS, ROWS, WEIGHT

LEAF = -1  # in place of a column
NO_CUT = -1  # a split by labels
MOST_LABELS = 256
N_CUTS = 32  # the thresholds that one proposal compares

NODE = np.dtype(
    [
        ("column", "i8"),
        ("cut", "i8"),  # the codes above it take the second child
        ("sides", "i8", (MOST_LABELS // 64,)),  # a bit per label; with a cut, only that of the missing code
        ("end", "i8"),  # the node after its subtree
        ("parent", "i8"),
        ("depth", "i8"),
        ("start", "i8"),  # its run of the chain's rows
        ("stop", "i8"),
        # Of a leaf, the log likelihood. Of a split, the log of how many tests would part its rows alike.
        ("score", "f8"),
    ]
)
COLUMN = np.dtype(
    [
        ("ordered", "?"),
        ("has_gaps", "?"),
        ("choices", "i8"),  # cuts run from 1 to this; labels from 0 to just below it
        ("log_prior", "f8"),  # of each of its tests
    ],
    align=True,
)
ROW = np.dtype([("weight", "f8"), ("target", "f8")])  # a class's code, or a standardised number


class Posterior(NamedTuple):
    """The data and the priors. All chains share them."""

    codes: Array  # by column and row
    columns: Array
    rows: Array
    leaf_prior: Array  # see `log_likelihood`
    depth_prior: Array  # by depth, the log prior of a leaf and that of a split
    size_prior: Array  # by the number of leaves
    min_leaf: float
    min_split: float


class Chain(NamedTuple):
    random: Array
    tree: Array
    best: Array
    log_posteriors: Array  # of those two
    rows: Array
    # The rest is room to work in.
    trial: Array
    trial_rows: Array
    reached: Array  # by side of a split and place among the rows, the leaf that the row would reach there
    cells: Array  # sums by leaf and bucket of codes; all zero between moves
    sums: Array  # by leaf
    odds: Array
    labels: Array


@kernel_part
def side_of(node: Record, code: int) -> int:
    if node.cut != NO_CUT and code > 0:
        return int(code > node.cut)
    side: int = (node.sides[code >> 6] >> (code & 63)) & 1
    return side


@kernel_part
def add_row(posterior: Posterior, row: int, sums: Array) -> None:
    weight, target = posterior.rows[row].weight, posterior.rows[row].target
    sums[ROWS] += 1
    sums[WEIGHT] += weight
    if len(posterior.leaf_prior):
        sums[AMOUNTS + np.uint32(target)] += weight
    else:
        sums[AMOUNTS] += weight * target
        sums[AMOUNTS + 1] += weight * target * target


@kernel_part
def add(sums: Array, more: Array) -> None:
    for at in range(len(sums)):
        sums[at] += more[at]


@kernel_part
def clear(sums: Array) -> None:
    for at in range(len(sums)):
        sums[at] = 0
