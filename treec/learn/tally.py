"""Count a batch of tasks into entries: the totals per task, code and channel, in order of code.

This is all that split search sees of the rows. A task's codes fall into buckets of 2^shift, with missing
alone in the first. Most buckets are summed whole, in a histogram. One whose ceiling reaches the task's
floor is told apart code by code, by sorting its items.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from treec.arrays import Array, Record, kernel, kernel_part
from treec.learn.frontier import Frontier, gather, new_block

_SUMS = [("weight", "f8"), ("amount", "f8"), ("square", "f8")]
ENTRY = np.dtype([("code", "u4"), ("channel", "u4"), ("size", "f8"), *_SUMS])
SORT_KNOWN = np.array([-np.inf, np.inf])  # the ceilings of a task that sorts all its known values

_BATCH_BITS = 18  # a batch's work fits the processor's cache, and its task, code and item fit one sort key
_TASK_COST = 32


class Entries(NamedTuple):
    first: Array  # per task, where its entries start; then where the last end
    entries: Array


def plan_exact(tasks: Array, n_channels: int) -> None:
    """Tell every code apart: in a histogram where that is small, and otherwise by sorting."""
    cells, sizes = tasks["n_codes"] * n_channels, tasks["stop"] - tasks["start"]
    dense = cells <= np.maximum(np.minimum(16 * sizes, 2**16), sizes // 8)
    tasks["shift"] = np.where(dense, 0, 32)
    tasks["n_buckets"] = np.where(dense, tasks["n_codes"], 2)
    tasks["floor"] = np.where(dense, np.inf, 0)
    tasks["first_ceiling"] = 0


def batches(tasks: Array, n_channels: int, extra_cost: Array | int = 0) -> list[slice]:
    costs = tasks["stop"] - tasks["start"] + tasks["n_buckets"] * n_channels + _TASK_COST + extra_cost
    alone = costs >> _BATCH_BITS > 0
    begins = np.diff(np.cumsum(costs) >> _BATCH_BITS, prepend=-1) > 0
    begins[1:] |= alone[:-1]
    return [slice(*ends) for ends in pairwise([*np.flatnonzero(begins).tolist(), len(tasks)])]


@dataclass(frozen=True)
class Rows:
    """Counts from rows in memory."""

    codes: Array
    frontier: Frontier
    centres: Array  # by node and channel; taken off the values, to keep their squares accurate
    scales: Array

    def tally(self, tasks: Array, ceilings: Array = SORT_KNOWN) -> Entries:
        n_channels = self.scales.shape[1]
        item_bits = _BATCH_BITS if len(tasks) > 1 else 32
        rows, channels, values, weights = self.frontier.items
        counts = np.zeros(int(tasks["n_buckets"].sum()) * n_channels, np.uint32)
        sums = np.zeros(len(counts) if len(values) or len(weights) else 0, _SUMS)
        keys = np.empty(int((tasks["stop"] - tasks["start"])[tasks["floor"] < np.inf].sum()), np.uint64)
        shared = (tasks, channels, values, weights, self.centres, item_bits, counts, sums)
        keys = keys[: _count(self.codes, rows, ceilings, n_channels, new_block(), *shared, keys)]
        keys.sort()
        n_entries = np.count_nonzero(counts) + len(keys)
        found = Entries(np.zeros(len(tasks) + 1, np.int64), np.empty(n_entries, ENTRY))
        _collect(self.scales, found.first, found.entries, *shared, keys)
        return found


@kernel_part
def _add(entry: Record, item: np.uint64, values: Array, weights: Array, centre: float) -> None:
    """Weights and values that are all 1 are left for `_collect` to fill in."""
    weight = 1.0
    if len(weights):
        weight = weights[item]
        entry.weight += weight
    if len(values):
        value = values[item] - centre
        entry.amount += weight * value
        entry.square += weight * value * value


@kernel
def _count(
    codes: Array, rows: Array, ceilings: Array, n_channels: int, block: Array, tasks: Array, channels: Array,
    values: Array, weights: Array, centres: Array, item_bits: int, counts: Array, sums: Array, keys: Array,
) -> int:  # fmt: skip
    n_keys = first_cell = 0
    width = np.uint64(n_channels)
    for place in range(len(tasks)):
        task = tasks[place]
        shift, round_up, floor = np.uint64(task.shift), np.uint64((1 << task.shift) - 1), task.floor
        own_counts, own_sums = counts[first_cell:], sums[first_cell:]
        own_ceilings, centre = ceilings[task.first_ceiling :], centres[task.node]
        task.n_keys = -n_keys
        for start in range(task.start, task.stop, len(block)):
            length = gather(codes[task.column], rows[start : task.stop], block)
            if floor == np.inf and not len(sums):
                for at in range(length):
                    own_counts[
                        ((block[at] + round_up) >> shift) * width + channels[np.uint64(start) + at]
                    ] += 1
                continue
            for at in range(length):
                item, bucket = np.uint64(start) + at, (block[at] + round_up) >> shift
                if floor < np.inf and own_ceilings[bucket] >= floor:
                    code_and_item = np.int64(block[at]) << item_bits | np.int64(item) - task.start
                    keys[n_keys] = place << (32 + _BATCH_BITS) | code_and_item
                    n_keys += 1
                    continue
                cell = bucket * width + channels[item]
                own_counts[cell] += 1
                if len(sums):
                    _add(
                        own_sums[cell], item, values, weights, centre[channels[item]] if len(values) else 0.0
                    )
        task.n_keys += n_keys
        first_cell += task.n_buckets * n_channels
    return n_keys


@kernel
def _collect(
    scales: Array, first: Array, entries: Array, tasks: Array, channels: Array,
    values: Array, weights: Array, centres: Array, item_bits: int, counts: Array, sums: Array, keys: Array,
) -> None:  # fmt: skip
    n_entries = cell = key = 0
    for place in range(len(tasks)):
        task = tasks[place]
        last_key = key + task.n_keys
        for bucket in range(task.n_buckets):
            end = bucket << task.shift
            for channel in range(scales.shape[1]):
                if counts[cell]:
                    entry = entries[n_entries]
                    entry.code, entry.channel, entry.size = end, channel, counts[cell]
                    if len(sums):
                        own = sums[cell]
                        entry.weight, entry.amount, entry.square = own.weight, own.amount, own.square
                    n_entries += 1
                cell += 1
            while key < last_key:
                code = np.int64(keys[key]) >> item_bits & 0xFFFF_FFFF
                if code > end:
                    break
                item = np.uint64(task.start + (np.int64(keys[key]) & (1 << item_bits) - 1))
                entry = entries[n_entries]
                entry.code, entry.channel, entry.size = code, channels[item], 1.0
                entry.weight = entry.amount = entry.square = 0.0
                _add(entry, item, values, weights, centres[task.node, entry.channel] if len(values) else 0.0)
                n_entries += 1
                key += 1
        first[place + 1] = n_entries
        for entry in entries[first[place] : n_entries]:
            if not len(weights):
                entry.weight = entry.size
            if task.sizes_are_weights:
                entry.size = entry.weight
            if not len(values):
                entry.amount = entry.square = entry.weight
            heavier, larger = scales[0, entry.channel], scales[1, entry.channel]
            entry.weight *= heavier
            entry.amount *= heavier * larger
            entry.square *= heavier * larger * larger
