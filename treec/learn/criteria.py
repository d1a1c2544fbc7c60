"""What a group of rows is worth. A split's merit is the worth of its branches, less that of the node.

A group is a line of a 2-D array: its size, weight and sum of squares, then an amount per channel.
"""

import math

import numpy as np

from treec.arrays import Array, Record, kernel, kernel_part, plain_loops
from treec.learn.tasks import ENTROPY, ERROR, GAIN_RATIO, SQUARES, TWOING

SIZE, WEIGHT, SQUARE, AMOUNTS = range(4)
# The lines of the scratch array in which a split is worked out. What is not on the LEFT is on the right.
TOTAL, MEANS, LEFT, _RIGHT, SPARE = range(5)
N_SIDES = SPARE + 3

_WEIGHTLESS = 1e-14  # of the node: a side this light is rounding
_N_WHOLE = 2048
_WHOLE_X_LOG_X = np.array([0.0] + [x * math.log2(x) for x in range(1, _N_WHOLE)])


def scratch(n_channels: int) -> Array:
    return np.zeros((N_SIDES, AMOUNTS + n_channels))


@kernel_part
def x_log_x(x: float) -> float:
    if x <= 0:
        return 0.0
    if x < _N_WHOLE and np.uint32(x) == x:
        return float(_WHOLE_X_LOG_X[np.uint32(x)])
    return x * math.log2(x)


@kernel_part
def clear(groups: Array, line: int) -> None:
    for field in range(groups.shape[1]):
        groups[line, field] = 0.0


@kernel_part
def add_group(groups: Array, line: int, sign: float, others: Array, other: int) -> None:
    for field in range(groups.shape[1]):
        groups[line, field] += sign * others[other, field]


@kernel_part
def add_entry(groups: Array, line: int, entry: Record) -> None:
    groups[line, SIZE] += entry.size
    groups[line, WEIGHT] += entry.weight
    groups[line, AMOUNTS + entry.channel] += entry.amount


@kernel_part
def _squared_excess(groups: Array, line: int | np.int64, sides: Array) -> float:
    total = 0.0
    for field in range(AMOUNTS, groups.shape[1]):
        excess = groups[line, field] - groups[line, WEIGHT] * sides[MEANS, field]
        total += excess * excess
    return total


@kernel
def worth(criterion: int, groups: Array, line: int | np.int64, sides: Array) -> float:
    plain_loops()
    weight, total = groups[line, WEIGHT], 0.0
    if weight <= sides[TOTAL, WEIGHT] * _WEIGHTLESS:
        return 0.0
    if criterion == SQUARES:
        return float(_squared_excess(groups, line, sides) / weight)
    if criterion == ENTROPY or criterion == GAIN_RATIO:  # noqa: SIM109
        for field in range(AMOUNTS, groups.shape[1]):
            total += x_log_x(groups[line, field])
        return total - x_log_x(weight)
    for field in range(AMOUNTS, groups.shape[1]):
        amount = groups[line, field]
        if criterion != ERROR:
            total += abs(amount - weight * sides[MEANS, field])
        elif amount > total:
            total = amount
    return float(total * total / (4 * weight)) if criterion == TWOING else total


@kernel_part
def begin(task: Record, sides: Array) -> None:
    """With the node's rows in TOTAL, put them all on the right."""
    for field in range(sides.shape[1]):
        sides[MEANS, field], sides[LEFT, field] = sides[TOTAL, field] / sides[TOTAL, WEIGHT], 0.0
    task.base = worth(task.criterion, sides, np.int64(TOTAL), sides)  # a plain integer would compile it anew
    task.merit = -np.inf


@kernel_part
def parted_squares(squared_excess: float, left: float, whole: float) -> float:
    """The merit of a split by squares, from its left side: one side's excess is the other's shortfall."""
    balance = left * (whole - left)
    return squared_excess * (whole / balance) if balance > whole * whole * _WEIGHTLESS else 0.0


@kernel_part
def _parted_entropy(sides: Array, left: float, right: float) -> float:
    on_left = on_right = 0.0
    for field in range(np.uint64(AMOUNTS), np.uint64(sides.shape[1])):
        on_left += x_log_x(sides[LEFT, field])
        on_right += x_log_x(sides[TOTAL, field] - sides[LEFT, field])
    return (on_left - x_log_x(left)) + (on_right - x_log_x(right))


@kernel_part
def merit(task: Record, sides: Array, direction: int) -> float:
    """Of the split into the left and the rest. Minus infinity if it is not allowed."""
    if sides[LEFT, SIZE] < task.min_size or sides[TOTAL, SIZE] - sides[LEFT, SIZE] < task.min_size:
        return -np.inf
    whole, left = sides[TOTAL, WEIGHT], sides[LEFT, WEIGHT]
    right = whole - left
    if task.bounded:
        below = (sides[LEFT, -1] + task.pseudo_amount) / (left + task.pseudo_weight)
        above = (sides[TOTAL, -1] - sides[LEFT, -1] + task.pseudo_amount) / (right + task.pseudo_weight)
        within = (task.low <= below) & (below <= task.high) & (task.low <= above) & (above <= task.high)
        if direction * (above - below) < 0 or not within:
            return -np.inf
    if task.criterion == SQUARES:
        return parted_squares(_squared_excess(sides, LEFT, sides), left, whole)
    if (task.criterion == ENTROPY) | (task.criterion == GAIN_RATIO):
        return float(_parted_entropy(sides, left, right) - task.base)
    for field in range(sides.shape[1]):
        sides[_RIGHT, field] = sides[TOTAL, field] - sides[LEFT, field]
    both = 0.0
    for side in range(LEFT, _RIGHT + 1):
        both += worth(task.criterion, sides, side, sides)
    return float(both - task.base)
