"""Cost-complexity pruning, as rpart does it.

A split's complexity is the risk that its subtree removes per extra leaf. The subtree for a given alpha
keeps the splits whose complexity is above it.
"""

from dataclasses import dataclass

import numpy as np

from treec.arrays import Array
from treec.learn.tree import Tree
from treec.trampoline import Recursive, run

_ROUNDING = 1e-12  # of the root's risk


@dataclass
class Nesting:
    """The nested subtrees of some trees. A node is a leaf for alphas from `own` up to its parent's."""

    nodes: Array
    own: Array
    parents: Array

    def totals(self, alphas: Array, figures: Array) -> Array:
        """For each of the ascending `alphas`, the sum of the nodes' figures over that subtree's leaves."""
        enter, leave = (np.searchsorted(alphas, bound) for bound in (self.own, self.parents))
        lives = enter < leave
        changes = [
            np.bincount(edge[lives], figures[self.nodes[lives]], len(alphas) + 1) for edge in (enter, leave)
        ]
        return np.cumsum(changes[0] - changes[1])[:-1]


def nest(tree: Tree, roots: Array, keeps_root: bool) -> Nesting:
    """Prune each tree at its own alpha, and find the subtrees for larger ones, as shares of its weight."""
    complexity = _complexities(tree, roots, keeps_root)
    tree.make_leaves(np.flatnonzero(complexity == -np.inf))
    parents, weights = np.full(tree.n_nodes, np.inf), np.ones(tree.n_nodes)
    weights[roots] = tree.nodes["weight"][roots]
    for level in tree.levels(roots):
        complexity[level] = np.minimum(complexity[level] / weights[level], parents[level])
        children = tree.children(level)
        parents[children] = tree.to_children(level, complexity[level])
        weights[children] = tree.to_children(level, weights[level])
    nodes = tree.reachable(roots)
    return Nesting(nodes, complexity[nodes], parents[nodes])


def _complexities(tree: Tree, roots: Array, keeps_root: bool) -> Array:
    """Minus infinity for a node that ends as a leaf.

    Like rpart, this looks only at a node's own children, and passes down a bound that can stop a split
    early. Exact weakest-link pruning would sometimes keep another tree.
    """
    nodes = tree.nodes[: tree.n_nodes]
    widths, firsts, risks = (nodes[field].tolist() for field in ("n_children", "first_child", "risk"))
    responses = _mean_responses(tree).tolist()
    found = [-np.inf] * len(nodes)

    def visit(node: int, inherited: float, alpha: float, least: float) -> Recursive[tuple[float, int]]:
        """The risk of the subtree that stays, and its number of extra leaves."""
        risk, is_kept = risks[node], keeps_root and node < len(roots)
        bound = min(risk, inherited)
        if not widths[node] or (bound <= least and not is_kept):
            return risk, 0
        children = range(firsts[node], firsts[node] + widths[node])
        below, subtree_risk, n_extra = [], 0.0, len(children) - 1
        for child in sorted(children, key=responses.__getitem__):
            child_risk, extra = risks[child], 0
            if widths[child]:
                child_risk, extra = yield visit(child, bound - alpha, alpha, least)
            if extra:
                below.append((found[child], risks[child] - child_risk, extra))
            subtree_risk, n_extra = subtree_risk + child_risk, n_extra + extra
            if len(children) == 2:
                bound = min(max((risk - child_risk) / (extra + 1), risk - risks[child]), inherited)
        for complexity, saved, extra in sorted(below):
            if complexity < (risk - subtree_risk) / n_extra:
                subtree_risk, n_extra = subtree_risk + saved, n_extra - extra
        complexity = np.inf if is_kept else (risk - subtree_risk) / n_extra
        if complexity <= least:
            return risk, 0
        found[node] = complexity
        return subtree_risk, n_extra

    for root in roots.tolist():
        alpha = float(nodes["alpha"][root])
        run(visit(root, risks[root], alpha, alpha + _ROUNDING * risks[root]))
    return np.array(found)


def _mean_responses(tree: Tree) -> Array:
    """rpart visits first the child with the lower mean, or mean class number."""
    weights = tree.weights[: tree.n_nodes]
    if tree.targets.has_values:
        return tree.means[: tree.n_nodes, 0]
    means: Array = (weights * np.arange(weights.shape[1])).sum(axis=1) / np.maximum(
        weights.sum(axis=1), 1e-300
    )
    return means
