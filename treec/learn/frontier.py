"""The rows at a set of nodes, and what they add up to."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from treec.arrays import Array, kernel, kernel_part, offsets, plain_loops, ranges
from treec.learn.targets import Targets
from treec.learn.tree import Tree


@dataclass(slots=True)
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

    @classmethod
    def without_rows(cls, nodes: Array) -> "Frontier":
        nothing, empty = np.zeros(len(nodes), np.int64), np.empty(0)
        return cls(nodes, nothing, nothing, empty, empty, empty, empty)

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
        runs = self.nodes[which], self.starts[which], self.stops[which]
        return Frontier(*runs, self.rows, self.channels, self.values, self.weights)

    def at(self, tree: Tree, nodes: Array) -> "Frontier":
        """The items at nodes that were grown from these, with no rows spread."""
        starts = tree.nodes["start"][nodes]
        stops = starts + tree.nodes["count"][nodes].astype(np.int64)
        return Frontier(nodes, starts, stops, *self.items)

    def positions(self) -> Array:
        return ranges(self.starts, self.sizes)


def totals(targets: Targets, frontier: Frontier) -> tuple[Array, Array, Array]:
    """Per node and channel: the weight, the mean, and the squared deviation from it."""
    zeros = np.zeros((4, len(frontier), targets.n_channels))
    weights, pivots, sums, squares = zeros[0], zeros[1], zeros[2], zeros[3]  # quicker than unpacking
    _total(frontier.starts, frontier.stops, *frontier.items[1:], weights, pivots, sums, squares)
    if not targets.has_values:
        return weights, pivots, squares
    shifts = sums / np.where(weights > 0, weights, 1)
    return weights, (pivots + shifts) * targets.is_number, np.maximum(squares - shifts * sums, 0)


def summarise(tree: Tree, frontier: Frontier) -> None:
    """Record in the tree what each node's rows add up to."""
    tree.nodes["start"][frontier.nodes] = frontier.starts
    record(tree, frontier.nodes, frontier.sizes.astype(float), *totals(tree.targets, frontier))


def record(tree: Tree, ids: Array, counts: Array, weights: Array, means: Array, deviations: Array) -> None:
    targets = tree.targets
    spreads = np.where(targets.is_number, deviations, weights) if targets.has_values else weights
    figures = counts, weights, means, spreads, targets.penalties(weights)
    _record(tree.nodes, tree.weights, tree.means, targets.scales, ids, *figures)


@kernel
def _record(
    nodes: Array, all_weights: Array, all_means: Array, scales: Array,
    ids: Array, counts: Array, weights: Array, means: Array, spreads: Array, penalties: Array,
) -> None:  # fmt: skip
    plain_loops()
    for place in range(len(ids)):
        number, weight, risk, impurity = ids[place], 0.0, 0.0, 0.0
        for channel in range(weights.shape[1]):
            own, spread, scale = weights[place, channel], spreads[place, channel], scales[1, channel]
            all_weights[number, channel] = own
            weight += own
            risk += penalties[place, channel] * spread
            impurity += spread * (scale * scale)
        for channel in range(all_means.shape[1]):
            all_means[number, channel] = means[place, channel]
        node = nodes[number]
        node.count, node.weight, node.risk, node.impurity = counts[place], weight, risk, impurity


@kernel
def _total(
    starts: Array, stops: Array, channels: Array, values: Array, weights: Array,
    masses: Array, pivots: Array, sums: Array, squares: Array,
) -> None:  # fmt: skip
    plain_loops()
    for node in range(len(starts)):
        for item in range(np.uint64(starts[node]), np.uint64(stops[node])):
            channel, weight = channels[item], weights[item] if len(weights) else 1.0
            if len(values):
                if masses[node, channel] == 0:  # measured from one of its own values, a constant has no error
                    pivots[node, channel] = values[item]
                distance = values[item] - pivots[node, channel]
                sums[node, channel] += weight * distance
                squares[node, channel] += weight * distance * distance
            masses[node, channel] += weight


def new_block() -> Array:
    return np.empty(512, np.uint32)


@kernel_part
def gather(codes: Array, column: int, rows: Array, start: Any, stop: np.uint64, block: Array) -> Any:
    """Fetch some items' codes, and count them. A loop that does only this overlaps its cache misses."""
    length = stop - start if stop - start < np.uint64(len(block)) else np.uint64(len(block))
    for at in range(length):
        block[at] = codes[np.uint64(column), rows[start + at]]
    return length
