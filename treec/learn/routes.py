"""Turn what a search found into a tree's routes, and place their thresholds."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from treec import ir
from treec.arrays import Array, kernel, offsets, plain_loops, ranges
from treec.data.column import Column
from treec.ir import Kind
from treec.ir.schema import value_at
from treec.learn import thresholds
from treec.learn.encoding import MISSING, Encoded
from treec.learn.recipe import Recipe
from treec.learn.search import Found
from treec.learn.tree import UNDECIDED, Tree

_AND_NEXT = np.array([[0], [1]])
_MOST_HELD = 2**16  # distinct values, in memory at once


def fill_routes(tree: Tree, routes: Array, chosen: Array, found: Found, may_flip: bool = False) -> None:
    """One for each chosen task. With `may_flip`, a threshold that `falls` sends low values to branch 1."""
    n_pieces = int(np.maximum(chosen["n_labels"], 2).sum()) if len(found.codes) else 2 * len(chosen)
    first = tree.n_pieces
    _fill_routes(chosen, found.codes, found.branches, may_flip, routes, first, tree.new_pieces(n_pieces))


@kernel
def _fill_routes(
    chosen: Array, codes: Array, branches: Array, may_flip: bool, routes: Array, first: int, pieces: Array
) -> None:
    plain_loops()
    n_filled = 0
    for place in range(len(chosen)):
        task, route = chosen[place], routes[place]
        route.column, route.ordered, route.first = task.column, task.ordered, first + n_filled
        route.length, route.missing = 2, task.missing_branch
        if task.n_labels:
            lists_missing = codes[task.first_label] == MISSING
            route.length, route.missing = (
                task.n_labels,
                branches[task.first_label] if lists_missing else UNDECIDED,
            )
        for at in range(route.length):
            piece = pieces[n_filled + at]
            if task.n_labels:
                piece.seen, piece.branch = codes[task.first_label + at], branches[task.first_label + at]
            else:
                piece.seen, piece.branch = task.above if at else task.cut, at ^ (task.falls & may_flip)
            piece.code = piece.seen
        n_filled += route.length


class _Gaps(NamedTuple):
    """Between a column's values, where thresholds must go."""

    column: int
    pieces: Array
    distinct: Array
    ends: Array  # the places in `distinct` of the values below the gaps, then of those above


def place_thresholds(tree: Tree, nodes: Array, encoded: Encoded, recipe: Recipe) -> None:
    """Settle these nodes' thresholds. Their routes are then right for rows that fall in a gap, too."""
    at_values = recipe.tests_significance or recipe.algorithm == "c45"
    numbers, n_held = [], 0
    for gaps in _unplaced(tree, nodes, encoded, recipe):
        column, (_, _, distinct, ends) = encoded.columns[gaps.column], gaps
        if gaps.column in encoded.bucketed:
            positions = distinct[(ends[0] + ends[1] - 1) // 2]
        elif column.kind is Kind.NUMBER:
            # Rounding numbers costs much per call and little per gap, so columns share one call.
            numbers.append(gaps)
            if (n_held := n_held + len(distinct)) > _MOST_HELD:
                _place_numbers(tree, encoded, numbers, at_values)
                numbers, n_held = [], 0
            continue
        elif at_values:
            positions = thresholds.at_data_value(distinct, *distinct[ends])
        else:
            positions = thresholds.near_middle(column.kind, *distinct[ends])
        _place(tree, encoded, gaps, positions)
        tree.thresholds.update(zip(gaps.pieces.tolist(), _values_at(column, positions), strict=True))
    if numbers:
        _place_numbers(tree, encoded, numbers, at_values)


def _place_numbers(tree: Tree, encoded: Encoded, numbers: list[_Gaps], at_values: bool) -> None:
    low, high = np.concatenate([gaps.distinct[gaps.ends] for gaps in numbers], axis=1, dtype=float)
    if at_values:
        n_gaps = [len(gaps.pieces) for gaps in numbers]
        positions = thresholds.at_data_numbers([gaps.distinct for gaps in numbers], n_gaps, low, high)
    else:
        positions = thresholds.near_middle(Kind.NUMBER, low, high)
    pieces = np.concatenate([gaps.pieces for gaps in numbers])
    tree.thresholds.update(zip(pieces.tolist(), positions.tolist(), strict=True))
    for gaps in numbers:
        _place(tree, encoded, gaps, positions[: len(gaps.pieces)])
        positions = positions[len(gaps.pieces) :]


def _place(tree: Tree, encoded: Encoded, gaps: _Gaps, positions: Array) -> None:
    if gaps.column not in encoded.bin_ends:
        tree.pieces["code"][gaps.pieces] = gaps.distinct.searchsorted(positions, "right")


def _values_at(column: Column, positions: Array) -> list[ir.Value]:
    if column.labels:
        return [column.labels[int(position)] for position in positions.tolist()]
    return [value_at(column.kind, position) for position in positions.tolist()]


def _unplaced(tree: Tree, nodes: Array, encoded: Encoded, recipe: Recipe) -> Iterator[_Gaps]:
    """Per column, the pieces that end at a threshold. From now on they count as placed."""
    splits = tree.nodes.take(nodes[tree.is_split(nodes)])
    routes = tree.routes.take(ranges(splits["first_route"], splits["n_routes"]))
    lengths = (routes["length"] - 1) * routes["ordered"]
    pieces, columns = ranges(routes["first"], lengths), routes["column"].repeat(lengths)
    wanted = (tree.pieces["seen"][pieces] != MISSING) > tree.pieces["is_placed"][pieces]
    if not len(columns := columns[wanted]):
        return
    pieces = pieces[wanted][columns.argsort()]
    tree.pieces["is_placed"][pieces] = True
    ends = tree.pieces["seen"][pieces + _AND_NEXT].astype(np.int64) - 1
    for column, (start, stop) in enumerate(pairwise(offsets(np.bincount(columns)).tolist())):
        if start < stop:
            own = ends[:, start:stop]
            if recipe.tests_significance:
                bin_ends = encoded.bin_ends.get(column)
                own = (own[0] if bin_ends is None else bin_ends[own[0] + 1] - 1) + _AND_NEXT
            yield _Gaps(column, pieces[start:stop], encoded.distinct(column), own)
