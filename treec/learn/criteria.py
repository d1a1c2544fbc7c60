"""What a group of rows is worth. A split's merit is the worth of its branches, less that of the node.

A group is a line of a 2-D array: its size, weight and sum of squares, then an amount per channel.
"""

import math
from typing import cast

import numpy as np

from treec.arrays import Array, Record, kernel_part
from treec.learn.tasks import ENTROPY, ERROR, GAIN_RATIO, SQUARES, TWOING

SIZE, WEIGHT, SQUARE, AMOUNTS = range(4)
# The lines of the scratch array in which a split is worked out. Numba would compile a function anew
# for each Python integer passed to it, so these are NumPy's.
TOTAL, MEANS, LEFT, RIGHT, SPARE = cast("list[int]", np.arange(5))
N_SIDES = SPARE + 4

_WHOLE_X_LOG_X = np.array([0.0] + [x * math.log2(x) for x in range(1, 2048)])


def scratch(n_channels: int) -> Array:
    return np.zeros((N_SIDES, AMOUNTS + n_channels))


@kernel_part
def x_log_x(x: float) -> float:
    if 0 <= x < len(_WHOLE_X_LOG_X) and int(x) == x:
        return float(_WHOLE_X_LOG_X[int(x)])
    return x * math.log2(x) if x > 0 else 0.0


@kernel_part
def clear(groups: Array, line: int) -> None:
    for field in range(groups.shape[1]):
        groups[line, field] = 0.0


@kernel_part
def add_group(groups: Array, line: int, sign: float, others: Array, other: int) -> None:
    for field in range(groups.shape[1]):
        groups[line, field] += sign * others[other, field]


@kernel_part
def add_entry(groups: Array, line: int, sign: float, entry: Record) -> None:
    groups[line, SIZE] += sign * entry.size
    groups[line, WEIGHT] += sign * entry.weight
    groups[line, AMOUNTS + entry.channel] += sign * entry.amount


@kernel_part
def worth(criterion: int, groups: Array, line: int, sides: Array) -> float:
    weight, total = groups[line, WEIGHT], 0.0
    if weight <= sides[TOTAL, WEIGHT] * 1e-14:
        return 0.0
    if criterion == SQUARES:
        for field in range(AMOUNTS, groups.shape[1]):
            excess = groups[line, field] - weight * sides[MEANS, field]
            total += excess * excess
        return float(total / weight)
    for field in range(AMOUNTS, groups.shape[1]):
        amount = groups[line, field]
        if criterion == ENTROPY or criterion == GAIN_RATIO:  # noqa: SIM109
            total += x_log_x(amount)
        elif criterion == ERROR:
            total = max(total, amount)
        else:
            total += abs(amount - weight * sides[MEANS, field])
    if criterion == ENTROPY or criterion == GAIN_RATIO:  # noqa: SIM109
        return total - x_log_x(weight)
    return float(total * total / (4 * weight)) if criterion == TWOING else total


@kernel_part
def begin(task: Record, sides: Array) -> None:
    """With the node's rows in TOTAL, put them all on the right."""
    for field in range(sides.shape[1]):
        sides[MEANS, field] = sides[TOTAL, field] / sides[TOTAL, WEIGHT]
        sides[LEFT, field], sides[RIGHT, field] = 0.0, sides[TOTAL, field]
    task.base = worth(task.criterion, sides, TOTAL, sides)
    task.merit = -np.inf


@kernel_part
def merit(task: Record, sides: Array, left: int, right: int, direction: int) -> float:
    """Minus infinity if the split into these two lines is not allowed."""
    if min(sides[left, SIZE], sides[right, SIZE]) < task.min_size:
        return -np.inf
    if task.bounded:
        below = (sides[left, -1] + task.pseudo_amount) / (sides[left, WEIGHT] + task.pseudo_weight)
        above = (sides[right, -1] + task.pseudo_amount) / (sides[right, WEIGHT] + task.pseudo_weight)
        if direction * (above - below) < 0 or min(below, above) < task.low or max(below, above) > task.high:
            return -np.inf
    return float(
        worth(task.criterion, sides, left, sides) + worth(task.criterion, sides, right, sides) - task.base
    )
