"""Contingency tables: per task, a group (see `criteria`) for each code that is present."""

from typing import NamedTuple

import numpy as np

from treec.arrays import Array, Record, kernel, kernel_part, offsets, owners, plain_loops
from treec.learn.criteria import (
    AMOUNTS,
    SIZE,
    SQUARE,
    TOTAL,
    WEIGHT,
    add_entry,
    add_group,
    begin,
    clear,
    worth,
    x_log_x,
)
from treec.learn.encoding import MISSING
from treec.learn.tally import Entries


class Tables(NamedTuple):
    first: Array  # per task, its first line; then the end of the last
    codes: Array  # per line
    groups: Array

    @property
    def lengths(self) -> Array:
        lengths: Array = self.first[1:] - self.first[:-1]
        return lengths

    def places(self) -> Array:
        """Each line's position within its task."""
        found: Array = np.arange(len(self.codes)) - np.repeat(self.first[:-1], self.lengths)
        return found

    def merged(self, branches: Array) -> tuple["Tables", Array]:
        """A line per branch of each task, with the lowest code in it; and where each old line went."""
        tasks = owners(self.lengths)
        n_branches = np.zeros(len(self.first) - 1, np.int64)
        np.maximum.at(n_branches, tasks, branches.astype(np.int64) + 1)
        first = offsets(n_branches)
        lines = first[tasks] + branches
        codes = np.full(first[-1], np.iinfo(np.uint32).max, np.uint32)
        np.minimum.at(codes, lines, self.codes)
        groups = np.zeros((first[-1], self.groups.shape[1]))
        _add_lines(groups, lines, self.groups)
        return Tables(first, codes, groups), lines


def tabulate(tasks: Array, counted: Entries, n_channels: int, n_quantiles: int = 0) -> Tables:
    """With `n_quantiles`, an ordered column gets that many lines of like weight, and one for missing."""
    most = np.minimum(counted.first[1:] - counted.first[:-1], tasks["n_codes"])
    room = int(
        (np.where(tasks["ordered"], np.minimum(most, n_quantiles + 1), most) if n_quantiles else most).sum()
    )
    first, codes = np.zeros(len(tasks) + 1, np.int64), np.empty(room, np.uint32)
    groups = np.zeros((room, AMOUNTS + n_channels))
    _tabulate(tasks, *counted, n_quantiles, first, codes, groups)
    return Tables(first, codes[: first[-1]], groups[: first[-1]])


@kernel
def _tabulate(
    tasks: Array, first_entry: Array, all_entries: Array, n_quantiles: int,
    first: Array, codes: Array, groups: Array,
) -> None:  # fmt: skip
    plain_loops()
    line = -1
    for place in range(len(tasks)):
        task, entries = tasks[place], all_entries[first_entry[place] : first_entry[place + 1]]
        known = passed = task.missing_weight = 0.0
        for entry in entries[: len(entries) if n_quantiles else 0]:
            known += entry.weight * (entry.code != MISSING)
        code, key = -1, -2
        for entry in entries:
            if entry.code == MISSING and not task.learns_missing:
                task.missing_weight += entry.weight
                continue
            if entry.code != code:
                code, previous = entry.code, key
                key = code
                if n_quantiles and task.ordered and code != MISSING:
                    key = 1 + (min(int(n_quantiles * passed / known), n_quantiles - 1) if known else 0)
                if key != previous:
                    line += 1
                    codes[line] = code
            passed += entry.weight * (code != MISSING)
            add_entry(groups, line, entry)
            groups[line, SQUARE] += entry.square
        first[place + 1] = line + 1


@kernel
def _add_lines(groups: Array, lines: Array, others: Array) -> None:
    plain_loops()
    for other in range(len(lines)):
        add_group(groups, lines[other], 1.0, others, other)


@kernel_part
def begin_table(task: Record, groups: Array, sides: Array) -> None:
    clear(sides, TOTAL)
    for line in range(len(groups)):
        add_group(sides, TOTAL, 1.0, groups, line)
    begin(task, sides)


@kernel
def score_branches(tasks: Array, first: Array, all_groups: Array, sides: Array) -> None:
    """The merit of making each line a branch. Two of them must be large enough, as in C4.5."""
    plain_loops()
    for place in range(len(tasks)):
        task, groups = tasks[place], all_groups[first[place] : first[place + 1]]
        begin_table(task, groups, sides)
        total, task.information, n_large = 0.0, 0.0, 0
        for line in range(len(groups)):
            total += worth(task.criterion, groups, line, sides)
            task.information += x_log_x(groups[line, WEIGHT])
            n_large += groups[line, SIZE] >= task.min_size
        task.n_branches = len(groups)
        if n_large >= 2:
            task.merit = total - task.base
