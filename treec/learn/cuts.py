"""The best threshold on a column that has an order."""

import math

import numpy as np

from treec.arrays import Array, Record, kernel, kernel_part
from treec.learn.criteria import (
    AMOUNTS,
    LEFT,
    MEANS,
    RIGHT,
    SIZE,
    SPARE,
    TOTAL,
    WEIGHT,
    add_entry,
    add_group,
    begin,
    clear,
    merit,
    x_log_x,
)
from treec.learn.encoding import MISSING
from treec.learn.tasks import GAIN_RATIO
from treec.learn.tree import UNDECIDED

# LEFT and RIGHT have the missing rows on the right. These two have them on the left.
_LEFT_WITH_MISSING, _RIGHT_WITHOUT = SPARE, SPARE + 1


@kernel_part
def _begin_scan(task: Record, entries: Array, sides: Array) -> int:
    """Set up the sides, and give the place of the first entry with a known value."""
    clear(sides, TOTAL)
    clear(sides, _LEFT_WITH_MISSING)
    clear(sides, _RIGHT_WITHOUT)
    first_known, task.missing_weight = 0, 0.0
    for entry in entries:
        if entry.code != MISSING:
            add_entry(sides, _RIGHT_WITHOUT, 1.0, entry)
            continue
        first_known += 1
        if task.learns_missing:
            add_entry(sides, _LEFT_WITH_MISSING, 1.0, entry)
        else:
            task.missing_weight += entry.weight
    add_group(sides, TOTAL, 1.0, sides, _LEFT_WITH_MISSING)
    add_group(sides, TOTAL, 1.0, sides, _RIGHT_WITHOUT)
    begin(task, sides)
    return first_known


@kernel
def best_cuts(tasks: Array, first: Array, all_entries: Array, sides: Array) -> None:
    for place in range(len(tasks)):
        task, entries = tasks[place], all_entries[first[place] : first[place + 1]]
        first_known = _begin_scan(task, entries, sides)
        places_missing = sides[_LEFT_WITH_MISSING, SIZE] > 0
        if task.criterion == GAIN_RATIO:
            a_tenth_per_class = 0.1 * sides[TOTAL, SIZE] / (sides.shape[1] - AMOUNTS)
            task.min_size = max(task.min_size, min(a_tenth_per_class, 25) - 1e-6)
        n_tries, below, left_weight = 0, MISSING, 0.0
        for entry in entries[first_known:]:
            if entry.code != below:
                for missing_left in range(below == MISSING, 1 + places_missing):
                    left, right = (_LEFT_WITH_MISSING, _RIGHT_WITHOUT) if missing_left else (LEFT, RIGHT)
                    found = merit(task, sides, left, right, task.direction * (below != MISSING))
                    n_tries += found > -np.inf
                    if found > task.merit + task.slack:
                        task.merit, task.cut, task.above = found, below, entry.code
                        task.missing_branch = 1 - missing_left if places_missing else UNDECIDED
                        left_weight = sides[left, WEIGHT]
                        task.falls = sides[left, -1] > left_weight * sides[MEANS, -1]
                below = entry.code
            add_entry(sides, LEFT, 1.0, entry)
            add_entry(sides, RIGHT, -1.0, entry)
            if places_missing:
                add_entry(sides, _LEFT_WITH_MISSING, 1.0, entry)
                add_entry(sides, _RIGHT_WITHOUT, -1.0, entry)
        task.n_branches, task.n_labels = 2, 0
        if task.criterion == GAIN_RATIO:
            task.log_tries = math.log(max(n_tries, 1))
            task.information = x_log_x(left_weight) + x_log_x(sides[TOTAL, WEIGHT] - left_weight)


# What one bucket holds, per channel. RIGHT and the line after are free here.
_BUCKET, _BUCKET_WEIGHTS, _BUCKET_SQUARES = _RIGHT_WITHOUT, SPARE + 2, SPARE + 3


@kernel
def bound_buckets(tasks: Array, first: Array, all_entries: Array, sides: Array, ceilings: Array) -> None:
    """For the squares criterion: per bucket, a merit that no threshold within or beside it can exceed."""
    for place in range(len(tasks)):
        task, entries = tasks[place], all_entries[first[place] : first[place + 1]]
        if task.first_ceiling == 0:
            continue
        at = _begin_scan(task, entries, sides)
        places_missing = sides[_LEFT_WITH_MISSING, SIZE] > 0
        while at < len(entries):
            code = entries[at].code
            for line in range(_BUCKET, _BUCKET_SQUARES + 1):
                clear(sides, line)
            while at < len(entries) and entries[at].code == code:
                entry = entries[at]
                add_entry(sides, _BUCKET, 1.0, entry)
                sides[_BUCKET_WEIGHTS, AMOUNTS + entry.channel] += entry.weight
                sides[_BUCKET_SQUARES, AMOUNTS + entry.channel] += entry.square
                at += 1
            ceiling = _ceiling(sides, LEFT)
            add_group(sides, LEFT, 1.0, sides, _BUCKET)
            if places_missing:
                ceiling = max(ceiling, _ceiling(sides, _LEFT_WITH_MISSING))
                add_group(sides, _LEFT_WITH_MISSING, 1.0, sides, _BUCKET)
            ceilings[task.first_ceiling + (code >> task.shift)] = ceiling


@kernel_part
def _ceiling(sides: Array, left: int) -> float:
    """A side is worth its squared excess over the node's means, divided by its weight.

    Within the bucket the excess can move by no more than its rows' total variation. And by the
    Cauchy-Schwarz inequality, those rows cannot add more to a side's worth than their own squares.
    """
    weight, left_weight = sides[_BUCKET, WEIGHT], sides[left, WEIGHT]
    right_weight = sides[TOTAL, WEIGHT] - left_weight - weight
    farthest = before = after = within = 0.0
    for field in range(AMOUNTS, sides.shape[1]):
        mean, amount, own_weight = sides[MEANS, field], sides[_BUCKET, field], sides[_BUCKET_WEIGHTS, field]
        excess, change = sides[left, field] - left_weight * mean, amount - weight * mean
        own = max(sides[_BUCKET_SQUARES, field] - mean * (2 * amount - mean * own_weight), 0.0)
        variation = math.sqrt(own_weight * own) + (weight - own_weight) * abs(mean)
        farthest += (abs(excess + change / 2) + variation / 2) ** 2
        before += excess * excess
        after += (excess + change) ** 2
        within += own + (weight - own_weight) * mean * mean
    on_left = min(farthest / left_weight, before / left_weight + within) if left_weight > 0 else within
    on_right = min(farthest / right_weight, after / right_weight + within) if right_weight > 0 else within
    return on_left + on_right
