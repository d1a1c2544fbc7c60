"""Which rows train, and which are held out, in each round of a cross-validation."""

import heapq
from typing import NamedTuple

import numpy as np

from treec.arrays import Array
from treec.data.column import CellError, Column
from treec.ir import Kind


class Fold(NamedTuple):
    training: Array
    held_out: Array


def each_held_out(assignment: Array) -> list[Fold]:
    return [
        Fold(np.flatnonzero(assignment != fold), np.flatnonzero(assignment == fold))
        for fold in range(assignment.max() + 1)
    ]


def grouped_folds(column: Column, n_folds: int, seed: int) -> list[Fold]:
    """A group is never split. From the largest down, each joins the fold that has the fewest rows."""
    groups, sizes = _distinct(column, n_folds, n_folds)
    shuffled = np.random.RandomState(seed % 2**32).permutation(len(sizes))
    order = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    loads = [(0, fold) for fold in range(n_folds)]
    assignment = np.empty(len(sizes), np.intp)
    for group, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        load, assignment[group] = loads[0]
        heapq.heapreplace(loads, (load + size, loads[0][1]))
    return each_held_out(assignment[groups])


def out_of_time_folds(column: Column, n_folds: int) -> list[Fold]:
    """Time is cut into periods of about equal rows. Each but the first is scored by all that came before."""
    if column.kind is Kind.CATEGORY:
        raise CellError('It holds labels, which have no order. Use dates or numbers, or give its "levels".')
    moments, sizes = _distinct(column, n_folds + 1, n_folds)
    before = sizes.cumsum() - sizes
    starts = [0]
    for period in range(1, n_folds + 1):
        nearest = int(np.abs(before - period * len(moments) / (n_folds + 1)).argmin())
        starts.append(min(max(nearest, starts[-1] + 1), len(sizes) - (n_folds + 1 - period)))
    periods = np.searchsorted(starts, moments, side="right") - 1
    return [
        Fold(np.flatnonzero(periods < period), np.flatnonzero(periods == period))
        for period in range(1, n_folds + 1)
    ]


def _distinct(column: Column, needed: int, n_folds: int) -> tuple[Array, Array]:
    """Each row's rank among the different values, and how many rows have each."""
    if (missing := column.missing()).any():
        raise CellError(
            "The folds go by this column, so it needs a value in every row.", int(missing.argmax())
        )
    _, ranks, sizes = np.unique(column.values, return_inverse=True, return_counts=True)
    if len(sizes) < needed:
        raise CellError(
            f'{n_folds:,} folds need {needed:,} different values, and it has {len(sizes):,}. Lower "folds".'
        )
    return ranks, sizes
