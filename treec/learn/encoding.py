"""The training inputs as ranks. Code 0 is missing, and the known values count up from 1."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from treec.arrays import Array, Threads
from treec.data.column import Column
from treec.ir import Kind

MISSING = 0
_FEW_ROWS = 2_000  # up to here a call costs more than its work, so columns share calls
_MOST_TOGETHER = 64
_NARROW_FROM_CELLS = 2**18  # each code width compiles its own kernels, so small tables all share one


@dataclass
class Encoded:
    columns: Sequence[Column]
    n_rows: int
    codes: Array  # by column and row; with no rows where those stay at their source
    n_codes: Array  # per column, counting the missing code
    ordered: Array  # per column
    bin_ends: dict[int, Array] = field(default_factory=dict)  # per binned column and code: its highest rank
    bucketed: frozenset[int] = frozenset()  # the columns whose positions are the upper ends of buckets
    # Distinct values can be as large as the table, so they are kept only if every level asks for them.
    remembered: dict[int, Array] | None = None

    @cached_property
    def has_gaps(self) -> Array:
        found: Array = self.codes.min(axis=1) == MISSING
        return found

    def distinct(self, column: int) -> Array:
        """The positions that ranks 1, 2, ... stand for."""
        source, known = self.columns[column], {} if self.remembered is None else self.remembered
        if column not in known:
            known[column] = np.arange(len(source.labels)) if source.labels else source.distinct()
        return known[column]


def encode(columns: Sequence[Column], n_rows: int, threads: Threads) -> Encoded:
    large = n_rows * len(columns) >= _NARROW_FROM_CELLS
    most = max(map(_most_codes, columns)) if large else 2**32 - 1
    codes = np.zeros((len(columns), n_rows), np.min_scalar_type(most))
    sorted_together = defaultdict[Hashable, list[int]](list)
    for place, column in enumerate(columns):
        is_alone = column.labels or n_rows > _FEW_ROWS
        sorted_together[place if is_alone else (column.values.dtype, place // _MOST_TOGETHER)].append(place)
    n_codes = np.empty(len(columns), np.int64)

    def rank(places: list[int]) -> None:
        column = columns[first := places[0]]
        if column.labels:
            n_codes[first] = _rank_labels(column, codes[first])
        elif n_rows > _FEW_ROWS and _span(column.values) < n_rows:
            n_codes[first] = _rank_by_counting(column, codes[first])
        else:
            codes[places] = ranks = _ranks([columns[place] for place in places], codes.dtype)
            n_codes[places] = ranks.max(axis=1).astype(np.int64) + 1

    if n_rows > 10_000:
        threads.each(rank, list(sorted_together.values()))
    else:
        for places in sorted_together.values():
            rank(places)
    ordered = [column.kind not in (Kind.CATEGORY, Kind.BOOLEAN) for column in columns]
    return Encoded(columns, n_rows, codes, n_codes, np.array(ordered, bool))


def _span(values: Array) -> int:
    """How many integers the values range over, or their count if that is no help."""
    if values.dtype.kind == "f" or not len(values):
        return len(values)
    return min(int(values.max()) - int(values.min()) + 1, len(values))


def _most_codes(column: Column) -> int:
    return (len(column.labels) or _span(column.values)) + 1


def _rank_labels(column: Column, codes: Array) -> int:
    codes[:] = (column.values.astype(codes.dtype) + 1) * ~column.missing()
    if (
        column.kind is Kind.ORDERED
    ):  # it has no place for the unknown labels that a validation table may bring
        codes[codes > len(column.labels)] = MISSING
    return len(column.labels) + 1


def _rank_by_counting(column: Column, codes: Array) -> int:
    known = slice(None) if column.gaps is None else np.flatnonzero(~column.gaps)
    steps = column.values[known].astype(np.int64) - int(column.values.min())
    ranks = np.cumsum(np.bincount(steps, minlength=1) > 0).astype(codes.dtype)
    codes[known] = ranks[steps]
    return int(ranks[-1]) + 1


def _ranks(columns: Sequence[Column], dtype: np.dtype[Any]) -> Array:
    """By column and row. The columns' values are all of one type."""
    values, missing = (
        np.array([each.values for each in columns]),
        np.array([each.missing() for each in columns]),
    )
    if has_gaps := np.count_nonzero(missing):  # sorted last, they move no other rank
        np.putmask(values, missing, np.inf if values.dtype.kind == "f" else values.max())
    values, order = _sorted(values)
    ranks, found = np.ones(values.shape, dtype), np.empty(values.size, dtype)
    np.not_equal(values[:, 1:], values[:, :-1], out=ranks[:, 1:], casting="unsafe")
    found[order] = np.add.accumulate(ranks, 1, dtype, ranks)
    if has_gaps:
        found *= ~missing.ravel()
    return found.reshape(values.shape)


def _sorted(values: Array) -> tuple[Array, Array]:
    """Per line, ascending keys that are equal where the values are, and the flat place of each.

    The values are overwritten.
    """
    if values.dtype != np.float32:
        order = values.argsort()
        order += np.arange(0, values.size, values.shape[1])[:, None]
        return values.take(order), order
    # Value and place fit in one integer, which sorts three times as fast as an argsort.
    bits = np.add(values, np.float32(0), out=values).view(np.int32)
    bits ^= (bits >> 31) & 0x7FFF_FFFF
    keys = np.left_shift(bits, 32, dtype=np.int64)
    keys |= np.arange(keys.size, dtype=np.uint32).reshape(keys.shape)
    keys.sort()
    np.right_shift(keys, 32, out=bits, casting="unsafe")
    keys &= 0xFFFF_FFFF
    return bits, keys


def bin_numbers(encoded: Encoded, n_bins: int, n_rows: int, weights: Array | None) -> None:
    """Cut each column that has no labels into intervals of about equal weight, by SPSS's rule."""
    for place, column in enumerate(encoded.columns):
        if column.labels:
            continue
        codes = encoded.codes[place]
        ties = np.bincount(codes[:n_rows], weights, encoded.n_codes[place])[1:]
        encoded.bin_ends[place] = bin_ends(ties, n_bins)
        recoded = np.searchsorted(encoded.bin_ends[place][:-1], np.arange(len(ties) + 1))
        codes[:] = recoded.astype(codes.dtype)[codes]
        encoded.n_codes[place] = len(encoded.bin_ends[place])


def bin_ends(ties: Array, n_bins: int) -> Array:
    """Per code, its highest rank. `ties` has the weight at each rank."""
    mean_ranks = np.cumsum(ties) - (ties - 1) / 2
    bins = np.floor(n_bins * mean_ranks / (ties.sum() + 1))
    present = np.flatnonzero(ties)
    return np.concatenate([[MISSING], present[np.diff(bins[present], append=np.inf) > 0] + 1])
