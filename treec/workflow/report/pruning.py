"""How the error changes as the tree is cut back, worked out from the counts in its own rules."""

import heapq
from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

import numpy as np

from treec import ir
from treec.workflow.evaluation.measures import cost_matrix
from treec.workflow.evaluation.tallies import Array, ClassTally, NumberTally, Tally, own_tally

# From the sums of some rows (a line for the training rows, then one for other rows), and the position
# of their rule if they have only one, each line's loss.
Loss = Callable[[Array, int | None], Array]


class Cut(NamedTuple):
    """A subtree. For a number, the training loss leaves out the spread within rules, which is unrecorded."""

    n_rules: int
    training_loss: float
    other_loss: float


class _Growth(NamedTuple):
    """Splits that are cut together. The strongest sorts first."""

    weakness: float  # minus the training loss saved per rule
    n_rules: int
    saved: float
    other_saved: float


def pruning_path(model: ir.Model, slot: int, other: Tally | None = None) -> list[Cut]:
    """Breiman's weakest-link subtrees, from one rule to all. `other` has a group per rule."""
    own = own_tally(model, slot)
    other = other or own
    if isinstance(own, ClassTally) and isinstance(other, ClassTally):
        sums, loss = _class_losses(own.under(other.output), other, len(own.output.labels))
    else:
        assert isinstance(own, NumberTally) and isinstance(other, NumberTally)
        sums, loss = _number_losses(own, other)
    places = {leaf.id: place for place, leaf in enumerate(model.leaves)}
    parts: list[tuple[Array, Array, list[_Growth]]] = []  # finished subtrees: sums, loss as one rule, growths
    for node in reversed(list(ir.walk(model.root))):
        if isinstance(node, ir.Leaf):
            place = places[node.id]
            parts.append((sums[place], loss(sums[place], place), []))
            continue
        # A block is a chain of two-way splits, each of one arm from those after it.
        *arms, (total, whole, growths) = (parts.pop() for _ in node.arms)
        for arm_total, arm_loss, arm_growths in reversed(arms):
            total, apart = total + arm_total, whole + arm_loss
            whole = loss(total, None)
            growths = _joined(growths, arm_growths, *(whole - apart).tolist())
        parts.append((total, whole, growths))
    [(_, whole, growths)] = parts
    path = [Cut(1, *whole.tolist())]
    for _, equals in groupby(sorted(growths), lambda growth: f"{growth.weakness:z.10g}"):
        _, n_rules, saved, other_saved = map(sum, zip(*equals, strict=True))
        last = path[-1]
        path.append(
            Cut(last.n_rules + n_rules, max(last.training_loss - saved, 0), last.other_loss - other_saved)
        )
    return path


def _joined(first: list[_Growth], second: list[_Growth], saved: float, other_saved: float) -> list[_Growth]:
    """Add a split above two heaps. It takes in the stronger splits below, which cannot outlast it."""
    few, heap = sorted((first, second), key=len)
    for growth in few:
        heapq.heappush(heap, growth)
    n_rules = 1
    while heap and heap[0].weakness <= -saved / n_rules:
        below = heapq.heappop(heap)
        n_rules, saved, other_saved = (
            n_rules + below.n_rules,
            saved + below.saved,
            other_saved + below.other_saved,
        )
    heapq.heappush(heap, _Growth(-saved / n_rules, n_rules, saved, other_saved))
    return heap


def _class_losses(own: ClassTally, other: ClassTally, n_declared: int) -> tuple[Array, Loss]:
    output = other.output
    weights = np.array([output.class_weights.get(label, 1) for label in output.labels])
    costs = weights[:, None] * cost_matrix(output)[:, :n_declared]

    def loss(counts: Array, rule: int | None) -> Array:
        found: Array = counts @ costs[:, (counts[0] @ costs).argmin() if rule is None else own.decided[rule]]
        return found

    return np.stack([own.counts, other.counts], axis=1), loss


def _number_losses(own: NumberTally, other: NumberTally) -> tuple[Array, Loss]:
    centre = np.average(own.means, weights=own.weights)  # sums of squares about 0 could lose every digit

    def moments(tally: NumberTally) -> Array:
        weights, means = tally.weights, tally.means - centre
        return np.column_stack(
            [weights, weights * means, weights * means**2 + np.nan_to_num(tally.deviations)]
        )

    def loss(sums: Array, rule: int | None) -> Array:
        decided = sums[0, 1] / (sums[0, 0] or 1) if rule is None else own.decided[rule] - centre
        found: Array = sums @ np.array([decided**2, -2 * decided, 1])
        return found

    return np.stack([moments(own), moments(other)], axis=1), loss
