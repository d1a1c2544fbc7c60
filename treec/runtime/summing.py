"""Add up the trees of an ensemble, in the order that `passes.combining` fixes."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from treec.arrays import Array, kernel, offsets
from treec.ir import Method
from treec.passes.combining import MAX_EXPONENT, Combination
from treec.runtime.steps import new_lanes, walk_rows


class Summer:
    def __init__(self, combination: Combination, entries: list[int]) -> None:
        """`entries` has each tree's first step."""
        self.combination = combination
        terms = combination.terms
        self._terms = np.array([vector for own in terms for vector in own])
        firsts = offsets(np.array([len(own) for own in terms]))
        groups: dict[range, list[tuple[int, int]]] = defaultdict(list)
        for tree, places in enumerate(combination.places):
            groups[places].append((entries[tree], firsts[tree]))
        self._groups = [(slice(own.start, own.stop), np.array(trees)) for own, trees in groups.items()]
        self.bases = np.array(combination.bases)

    def add(self, steps: Array, cells: Array, rows: Array, sums: Array) -> None:
        """Fill `sums`, which has a line per row, and starts as the bases."""
        reached, lanes = np.empty(len(rows), np.intp), new_lanes()
        for places, trees in self._groups:
            partial = np.empty((len(trees).bit_length() + 1, len(rows) * self._terms.shape[1]))
            _add_trees(steps, trees, self._terms, cells, rows, reached, lanes, partial)
            sums[:, places] += partial[-1].reshape(len(rows), -1)


@kernel
def _add_trees(
    steps: Array, trees: Array, terms: Array, cells: Array, rows: Array,
    reached: Array, lanes: Array, partial: Array,
) -> None:  # fmt: skip
    """Line k of `partial` holds a sum of 2^k trees, and they carry like a binary counter's digits."""
    width = terms.shape[1]
    for count in range(len(trees)):
        walk_rows(steps, trees[count, 0], cells, rows, reached, lanes)
        level = 0
        while count >> level & 1:
            level += 1
        total, own = partial[level], terms[trees[count, 1] :]
        for column in range(width):
            for row in range(len(rows)):
                total[np.uint64(row * width + column)] = own[np.uint64(reached[row]), column]
        for lower in partial[:level]:
            for at in range(len(total)):
                total[at] += lower[at]
    total = partial[-1]
    for at in range(len(total)):
        total[at] = 0.0
    for level in range(len(partial) - 1):
        for at in range(len(total) if len(trees) >> level & 1 else 0):
            total[at] += partial[level, at]


@dataclass
class Sums:
    """An ensemble's scores: `Combination.answer` for many rows."""

    combination: Combination
    sums: Array

    def decided(self, slot: int) -> Array:
        combination, first = self.combination, self.sums[:, 0]
        method, labels = combination.ensemble.method, combination.model.outputs[0].labels
        if method is Method.LOGISTIC:
            return (first > 0).astype(np.intp) if labels else 1 / (1 + _exp(-first))
        if labels:
            codes: Array = self.sums[:, combination.merits].argmax(axis=1)
            return codes
        if method is Method.AVERAGE:
            return first / combination.total_weight
        return _exp(first) if method is Method.EXP else first

    def probabilities(self, slot: int) -> Array:
        combination, sums = self.combination, self.sums
        if combination.ensemble.method is Method.AVERAGE:
            return sums[:, : len(combination.model.outputs[0].labels)] / combination.total_weight
        if combination.ensemble.method is Method.LOGISTIC:
            return np.asarray(1 / (1 + _exp(sums * [1, -1])))
        odds = _exp(sums - sums.max(axis=1, keepdims=True))
        chances: Array = odds / odds.sum(axis=1, keepdims=True)
        return chances


def _exp(exponents: Array) -> Array:
    found: Array = np.exp(np.clip(exponents, -MAX_EXPONENT, MAX_EXPONENT))
    return found
