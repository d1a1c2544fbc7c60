"""Count a batch of tasks into entries: the totals per task, code and channel, in order of code.

This is all that split search sees of the rows. A task's codes fall into buckets of 2^shift, with missing
alone in the first. Most buckets are summed whole, in a histogram. One whose ceiling reaches the task's
floor is told apart code by code, by sorting its items.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from treec.arrays import Array, Record, kernel, kernel_part, plain_loops
from treec.learn.frontier import Frontier, gather, new_block

ENTRY = np.dtype(
    [("code", "u4"), ("channel", "u4"), ("size", "f8"), ("weight", "f8"), ("amount", "f8"), ("square", "f8")]
)
SORT_KNOWN = np.array([-np.inf, np.inf])  # the ceilings of a task that sorts all its known values

_MOMENTS = np.dtype([("amount", "f8"), ("square", "f8")])
_BATCH_BITS = 18  # a batch's work fits the processor's cache, and its task, code and item fit one sort key
_TASK_COST, _ENTRY_COST = 32, 4  # beside that of an item
_ALL_CODES = 32  # the shift that leaves one bucket for every known value
_CELLS_PER_ITEM = 4  # a sparser histogram is slower than sorting


class Entries(NamedTuple):
    first: Array  # per task, where its entries start; then where the last end
    entries: Array


@kernel
def _plan(tasks: Array, n_channels: int, costs: Array) -> tuple[int, int, int, int, int]:
    """A task with no plan is to tell every code apart: in a histogram if that is small, or else by sorting.

    Gives the total cost, buckets and sort keys, and the items and codes that a key must have bits for.
    """
    plain_loops()
    total = n_buckets = n_keys = items = codes = 0
    for place in range(len(tasks)):
        task = tasks[place]
        size, cells = task.stop - task.start, task.n_codes * n_channels
        if task.n_buckets == 0:
            if (cells <= _CELLS_PER_ITEM * size) & (cells <= 2**16) | (cells <= size >> 3):
                task.n_buckets, task.floor = task.n_codes, np.inf
            else:
                task.n_buckets, task.shift = 2, _ALL_CODES
        n_entries = size if task.shift == _ALL_CODES else task.n_buckets * n_channels
        costs[place] = cost = size + _ENTRY_COST * n_entries + _TASK_COST
        total, n_buckets, codes = total + cost, n_buckets + task.n_buckets, codes | task.n_codes
        if task.floor < np.inf:
            n_keys, items = n_keys + size, items | size
    return total, n_buckets, n_keys, items, codes


def batches(tasks: Array, n_channels: int, extra_costs: Array | None = None) -> list[slice]:
    costs = np.empty(len(tasks), np.int64)
    total = _plan(tasks, n_channels, costs)[0]
    if extra_costs is not None:
        costs += extra_costs
        total = costs.sum()
    if total >> _BATCH_BITS == 0:
        return [slice(0, len(tasks))] if len(tasks) else []
    alone = costs >> _BATCH_BITS > 0
    begins = np.diff(np.cumsum(costs) >> _BATCH_BITS, prepend=-1) > 0
    begins[1:] |= alone[:-1]
    return [slice(*ends) for ends in pairwise([*np.flatnonzero(begins).tolist(), len(tasks)])]


@dataclass
class Rows:
    """Counts from rows in memory."""

    codes: Array
    frontier: Frontier
    centres: Array  # by node and channel; taken off the values, to keep their squares accurate
    scales: Array

    def tally(self, tasks: Array, ceilings: Array = SORT_KNOWN) -> Entries:
        n_channels = self.scales.shape[1]
        _, n_buckets, n_keys, items, codes = _plan(tasks, n_channels, np.empty(len(tasks), np.int64))
        item_bits, code_bits = items.bit_length(), codes.bit_length()
        rows, channels, values, weights = self.frontier.items
        n_cells = (n_buckets + 1) * n_channels  # a last bucket takes the sorted items
        counts, masses = np.zeros(n_cells, np.uint32), np.zeros(n_cells if len(weights) else 0)
        moments = np.zeros(n_cells if len(values) else 0, _MOMENTS)
        keys = np.empty(n_keys, np.uint64)
        shared = (
            tasks,
            channels,
            values,
            weights,
            self.centres,
            item_bits,
            code_bits,
            counts,
            masses,
            moments,
        )
        keys = keys[: _count(self.codes, rows, ceilings, n_channels, new_block(), *shared, keys)]
        if (len(tasks) - 1).bit_length() + code_bits + item_bits <= 32:  # these sort twice as fast
            (narrow := keys.astype(np.uint32)).sort()
            keys[:] = narrow
        else:
            keys.sort()
        n_entries = np.count_nonzero(counts) + len(keys)
        found = Entries(np.zeros(len(tasks) + 1, np.int64), np.empty(n_entries, ENTRY))
        _collect(self.scales, found.first, found.entries, *shared, keys)
        return found


@kernel
def _count(
    codes: Array, rows: Array, ceilings: Array, n_channels: int, block: Array, tasks: Array, channels: Array,
    values: Array, weights: Array, centres: Array, item_bits: int, code_bits: int,
    counts: Array, masses: Array, moments: Array, keys: Array,
) -> int:  # fmt: skip
    """A block holds some items' codes, then their buckets, then their cells. No loop over it branches."""
    plain_loops()
    n_keys, width = np.uint64(0), np.uint64(n_channels)
    first_bucket, last_bucket = 0, len(counts) // n_channels - 1
    for place in range(len(tasks)):
        task, first_key = tasks[place], n_keys
        floor, node, first_cell = task.floor, np.uint64(task.node), np.uint64(first_bucket * n_channels)
        first_ceiling, aside = np.uint64(task.first_ceiling), np.uint64(last_bucket - first_bucket)
        for start in range(np.uint64(task.start), np.uint64(task.stop), np.uint64(len(block))):
            length = gather(codes, task.column, rows, start, np.uint64(task.stop), block)
            shift, round_up = np.uint64(task.shift & 63), np.uint64((1 << task.shift) - 1)
            if floor < np.inf:
                before, tag = (
                    n_keys,
                    np.uint64(place << code_bits << item_bits | np.int64(start) - task.start),
                )
                for at in range(length):
                    bucket = (block[at] + round_up) >> shift
                    is_sorted = np.uint64(ceilings[first_ceiling + bucket] >= floor)
                    keys[n_keys] = tag + (np.uint64(block[at]) << np.uint64(item_bits & 63)) + at
                    n_keys += is_sorted
                    block[at] = bucket + (aside - bucket) * is_sorted
                if n_keys - before == length:
                    continue
                shift = round_up = np.uint64(0)
            for at in range(length):
                bucket = (block[at] + round_up) >> shift
                block[at] = cell = first_cell + bucket * width + channels[start + at]
                counts[cell] += 1
            if len(weights):
                for at in range(length):
                    masses[block[at]] += weights[start + at]
            if len(values):
                for at in range(length):
                    own, value = moments[block[at]], values[start + at] - centres[node, channels[start + at]]
                    amount = weights[start + at] * value if len(weights) else value
                    own.amount += amount
                    own.square += amount * value
        task.n_keys = n_keys - first_key
        first_bucket += task.n_buckets
    return int(n_keys)


@kernel_part
def _fill(
    entry: Record, task: Record, size: float, weight: float, amount: float, square: float, scales: Array
) -> None:
    heavier, larger = scales[0, entry.channel], scales[1, entry.channel]
    entry.size, entry.weight = weight if task.sizes_are_weights else size, weight * heavier
    entry.amount, entry.square = amount * (heavier * larger), square * (heavier * larger * larger)


@kernel
def _collect(
    scales: Array, first: Array, entries: Array, tasks: Array, channels: Array,
    values: Array, weights: Array, centres: Array, item_bits: int, code_bits: int,
    counts: Array, masses: Array, moments: Array, keys: Array,
) -> None:  # fmt: skip
    plain_loops()
    n_entries = cell = key = np.uint64(0)
    one, bits, code_mask = np.uint64(1), np.uint64(item_bits & 63), np.uint64((1 << code_bits) - 1)
    for place in range(len(tasks)):
        task = tasks[place]
        start, node, last_key = np.uint64(task.start), np.uint64(task.node), key + np.uint64(task.n_keys)
        for bucket in range(task.n_buckets):
            end = np.uint64(bucket << task.shift)
            for channel in range(scales.shape[1]):
                if counts[cell]:
                    entry, size = entries[n_entries], float(counts[cell])
                    entry.code, entry.channel = end, channel
                    weight = amount = square = masses[cell] if len(weights) else size
                    if len(values):
                        amount, square = moments[cell].amount, moments[cell].square
                    _fill(entry, task, size, weight, amount, square, scales)
                    n_entries += one
                cell += one
            while key < last_key:
                code = keys[key] >> bits & code_mask
                if code > end:
                    break
                entry, item = entries[n_entries], start + (keys[key] & (one << bits) - one)
                entry.code, entry.channel = code, channels[item]
                weight = weights[item] if len(weights) else 1.0
                value = values[item] - centres[node, channels[item]] if len(values) else 1.0
                _fill(entry, task, 1.0, weight, weight * value, weight * value * value, scales)
                n_entries += one
                key += one
        first[place + 1] = n_entries
