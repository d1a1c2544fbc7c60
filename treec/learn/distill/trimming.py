"""Prune a binary tree to its best subtree of a given size, exactly."""

import numpy as np

from treec.arrays import Array
from treec.learn.tree import ROOT, Tree


def trim(tree: Tree, losses: Array, max_leaves: int, price: float) -> None:
    """`losses` has each node's loss as a leaf. Each further leaf must save `price`."""
    nodes = tree.reachable(ROOT)
    splits, first = nodes[tree.is_split(nodes)].tolist(), tree.nodes["first_child"]
    least = {node: losses[node : node + 1] for node in nodes.tolist()}  # with 1, 2, ... leaves
    on_left = {}  # how many of those leaves are the first child's
    for node in reversed(splits):
        left, right = least[first[node]], least[first[node] + 1]
        best = np.full(min(len(left) + len(right), max_leaves), np.inf)
        best[0], on_left[node] = losses[node], np.zeros(len(best), int)
        for n_left, loss in enumerate(left[: len(best) - 1], 1):
            totals = loss + right[: len(best) - n_left]
            better = n_left + np.flatnonzero(totals < best[n_left : n_left + len(totals)])
            best[better], on_left[node][better] = totals[better - n_left], n_left
        least[node] = best
    allowed = {0: 1 + int((least[0] + price * np.arange(len(least[0]))).argmin())}
    for node in splits:
        if (n_leaves := allowed.get(node, 1)) == 1:
            tree.make_leaves(np.array([node]))
        else:
            allowed[first[node]] = on_left[node][n_leaves - 1]
            allowed[first[node] + 1] = n_leaves - allowed[first[node]]
