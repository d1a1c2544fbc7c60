"""The binary trees of scikit-learn, LightGBM and XGBoost, and their translation into rules."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from treec import ir
from treec.arrays import Array
from treec.errors import TreecError
from treec.importers.splits import Split

_LOPSIDED = 4  # a side with so many times the other's rules follows it, so that nesting stays shallow


@dataclass
class BinaryTree:
    """Arrays by node. A row goes left if its value is at most the threshold, or is among the node's codes."""

    left: Array  # negative at a leaf
    right: Array
    feature: Array
    threshold: Array
    missing_left: Array
    values: Array  # per node a number, or per node and output a count of each class or a number
    rows: Array | None = None
    subsets: dict[int, Collection[int]] = field(default_factory=dict)
    root: int = 0
    group: int = 0  # the class whose score it adds to

    def reachable(self, n_features: int) -> list[int]:
        """The nodes, each before its children. This checks all that the arrays could get wrong."""
        arrays = (self.right, self.feature, self.threshold, self.missing_left, self.values, self.rows)
        if any(array is not None and len(array) != len(self.left) for array in arrays):
            raise TreecError("Its lists differ in length.")
        left, right = self.left.tolist(), self.right.tolist()
        order, unseen = [self.root], set(range(len(left)))
        for node in order:
            if node not in unseen:
                raise TreecError(f"Node {node} does not exist, or has two parents.")
            unseen.remove(node)
            if left[node] >= 0:
                order += (left[node], right[node])
        splitting = self.splitting(order)
        if ((self.feature[splitting] < 0) | (self.feature[splitting] >= n_features)).any():
            raise TreecError("A split tests a column that the model does not have.")
        if np.isnan(self.threshold[[node for node in splitting.tolist() if node not in self.subsets]]).any():
            raise TreecError("A threshold is not a number.")
        return order

    def splitting(self, nodes: list[int]) -> Array:
        found: Array = np.array(nodes)[self.left[nodes] >= 0]
        return found


def to_rules(
    tree: BinaryTree,
    order: list[int],
    splits: dict[int, Split],
    decisions: Callable[[list[int]], Sequence[tuple[ir.Decision, ...]]],
) -> ir.Node:
    """A rule's id has the source's own number for that leaf."""
    left, right = tree.left.tolist(), tree.right.tolist()
    ends = [node for node in order if left[node] < 0]
    leaves = {node: ir.Leaf(f"R{node}", own) for node, own in zip(ends, decisions(ends), strict=True)}
    sizes = [1] * len(left)
    for node in reversed(order):
        if left[node] >= 0:
            sizes[node] = sizes[left[node]] + sizes[right[node]]
    placeholder = leaves[ends[0]]
    top = ir.Arm(None, placeholder)
    waiting = [(top, tree.root)]
    while waiting:
        holder, node = waiting.pop()
        arms = []
        while left[node] >= 0:
            split = splits[node]
            side = split.plain_side
            first, rest = (left[node], right[node]) if side else (right[node], left[node])
            if sizes[first] > _LOPSIDED * (sizes[rest] + 1):
                side, first, rest = not side, rest, first
            condition = split.condition(side)
            if condition is True or condition is False:
                node = first if condition else rest
                continue
            arms.append(arm := ir.Arm(condition, leaves.get(first, placeholder)))
            if left[first] >= 0:
                waiting.append((arm, first))
            node = rest
        holder.child = ir.Choice((*arms, ir.Arm(None, leaves[node]))) if arms else leaves[node]
    return top.child


def set_bits(words: Array) -> list[int]:
    """The members of a bit set that is stored in 32-bit words."""
    bits = np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little")
    found: list[int] = np.flatnonzero(bits).tolist()
    return found
