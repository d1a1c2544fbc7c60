"""The best way to part a column's labels in two."""

import math

import numpy as np

from treec.arrays import Array, Record, kernel, kernel_part
from treec.learn.criteria import AMOUNTS, LEFT, MEANS, RIGHT, SPARE, WEIGHT, add_group, clear, merit, scratch
from treec.learn.tables import Tables, begin_table

_MOST_ENUMERATED = 12
_MOST_SWEEPS = 10


def best_subsets(tasks: Array, tables: Tables, one_dimensional: bool) -> Array:
    """Per line, its branch: all 0 where no split is allowed. An ordered task keeps its order."""
    branches = np.zeros(len(tables.codes), np.int32)
    longest = int(tables.lengths.max())
    sides = scratch(tables.groups.shape[1] - AMOUNTS)
    order, keys = np.empty(longest, np.int64), np.empty(longest)
    _best_subsets(tasks, tables.first, tables.groups, one_dimensional, sides, order, keys, branches)
    return branches


@kernel
def _best_subsets(
    tasks: Array, first: Array, all_groups: Array, one_dimensional: bool,
    sides: Array, order: Array, keys: Array, all_branches: Array,
) -> None:  # fmt: skip
    for place in range(len(tasks)):
        task, groups = tasks[place], all_groups[first[place] : first[place + 1]]
        branches = all_branches[first[place] : first[place + 1]]
        if len(groups) < 2:
            continue
        begin_table(task, groups, sides)
        if not (one_dimensional or task.ordered) and len(groups) <= _MOST_ENUMERATED:
            _try_all(task, groups, sides, branches)
            continue
        # With two classes or a number, the best subset is a prefix of the labels in order of their means.
        order_labels(groups, task.ordered, one_dimensional, sides, order, keys)
        _try_prefixes(task, groups, sides, order, branches)
        if not (one_dimensional or task.ordered) and task.merit > -np.inf:
            _improve(task, groups, sides, branches)


@kernel_part
def _shift(groups: Array, line: int, leftward: bool, sides: Array) -> None:
    add_group(sides, LEFT, 1.0 if leftward else -1.0, groups, line)
    add_group(sides, RIGHT, -1.0 if leftward else 1.0, groups, line)


@kernel_part
def _is_better(task: Record, sides: Array) -> bool:
    found = merit(task, sides, LEFT, RIGHT, 0)
    if found > task.merit + task.slack:
        task.merit = found
        return True
    return False


@kernel_part
def _try_all(task: Record, groups: Array, sides: Array, branches: Array) -> None:
    """In Gray-code order, so that one label moves at a time."""
    on_left = best = 0
    for step in range(1, 1 << (len(groups) - 1)):
        line = 0
        while not step >> line & 1:
            line += 1
        on_left ^= 1 << line
        _shift(groups, line, on_left >> line & 1 == 1, sides)
        if _is_better(task, sides):
            best = on_left
    for line in range(len(groups) if best else 0):
        branches[line] = 1 - (best >> line & 1)


@kernel_part
def _try_prefixes(task: Record, groups: Array, sides: Array, order: Array, branches: Array) -> None:
    best = len(groups)
    for length in range(1, len(groups)):
        _shift(groups, order[length - 1], True, sides)
        if _is_better(task, sides):
            best = length
    for rank in range(best, len(groups)):
        branches[order[rank]] = 1


@kernel_part
def _improve(task: Record, groups: Array, sides: Array, branches: Array) -> None:
    """Move single labels across for as long as that helps."""
    clear(sides, LEFT)
    clear(sides, RIGHT)
    for line in range(len(groups)):
        add_group(sides, LEFT + branches[line], 1.0, groups, line)
    for _ in range(_MOST_SWEEPS):
        before = task.merit
        for line in range(len(groups)):
            _shift(groups, line, branches[line] == 1, sides)
            if _is_better(task, sides):
                branches[line] ^= 1
            else:
                _shift(groups, line, branches[line] == 0, sides)
        if task.merit == before:
            break


@kernel
def order_labels(
    groups: Array, keep_order: bool, one_dimensional: bool, sides: Array, order: Array, keys: Array
) -> None:
    """Sort the lines by their first channel's mean, or along the main axis of their means."""
    axis = SPARE
    clear(sides, axis)
    sides[axis, AMOUNTS] = 1.0
    if not (keep_order or one_dimensional):
        _find_main_axis(groups, sides, axis)
    for line in range(len(groups)):
        order[line] = line
        keys[line] = _along(groups, line, sides, axis)
    gap = 0 if keep_order else len(groups)
    while gap > 1:  # Shell's sort, since a kernel cannot allocate
        gap = max(gap * 5 // 11, 1)
        for end in range(gap, len(groups)):
            line, at = order[end], end
            while at >= gap and (keys[order[at - gap]], order[at - gap]) > (keys[line], line):
                order[at] = order[at - gap]
                at -= gap
            order[at] = line


@kernel_part
def _along(groups: Array, line: int, sides: Array, axis: int) -> float:
    total = 0.0
    for field in range(AMOUNTS, groups.shape[1] if groups[line, WEIGHT] > 0 else 0):
        total += (groups[line, field] / groups[line, WEIGHT] - sides[MEANS, field]) * sides[axis, field]
    return total


@kernel_part
def _find_main_axis(groups: Array, sides: Array, axis: int) -> None:
    """The first principal component, by power iteration."""
    turned = axis + 1
    for field in range(AMOUNTS, groups.shape[1]):
        sides[axis, field] = math.sin(field)  # any start with no symmetry
    for _ in range(12):
        clear(sides, turned)
        for line in range(len(groups)):
            along = _along(groups, line, sides, axis)
            for field in range(AMOUNTS, groups.shape[1]):
                sides[turned, field] += along * (
                    groups[line, field] - groups[line, WEIGHT] * sides[MEANS, field]
                )
        largest = 1e-300
        for field in range(AMOUNTS, groups.shape[1]):
            largest = max(largest, abs(sides[turned, field]))
        for field in range(AMOUNTS, groups.shape[1]):
            sides[axis, field] = sides[turned, field] / largest
