"""Local search on a first-match list, for the least training loss plus a price on each condition."""

from typing import NamedTuple

import numpy as np

from treec.arrays import Array
from treec.learn.rule_sets.bits import add_savings, packed, reassign

_TIE = 1e-9  # of the price
_MOST_PASSES = 3


class Rows(NamedTuple):
    """They come sorted by the tree's leaves, so that the bits of a rule's rows lie in few words."""

    classes: Array
    weights: Array
    costs: Array  # by label decided and actual class
    meeting: Array  # by condition, the bits of the rows that meet it


class Rule(NamedTuple):
    conditions: list[int]
    label: int


class RuleList:
    """Rules keep their numbers. `order` has those in use, and ends in a default that has no conditions."""

    def __init__(self, rows: Rows, rules: list[Rule], reached: Array) -> None:
        """`rules` part the rows between them, and `reached` has the rule of each."""
        self._rows, self._all = rows, packed(np.ones(len(reached), bool))
        lengths = np.bincount([rule.label for rule in rules], [len(rule.conditions) for rule in rules])
        self.conditions = [*(rule.conditions for rule in rules), []]
        self._labels = np.array([*(rule.label for rule in rules), lengths.argmax()], np.uint16)
        self.order = np.arange(len(self._labels))
        self.deciding = reached.astype(np.uint16)
        self._covers = np.array([np.bitwise_and.reduce(rows.meeting[own]) for own in self.conditions])
        self._covers &= self._all

    @property
    def loss(self) -> float:
        rows = self._rows
        return float((rows.weights * rows.costs[self._labels[self.deciding], rows.classes]).sum())

    def shorten(self, price: float) -> None:
        """The longest rules go first: the short ones that stay ahead of them make conditions needless."""
        for _ in range(_MOST_PASSES):
            before = self._total(price)
            for rule in sorted(self.order[:-1].tolist(), key=lambda rule: -len(self.conditions[rule])):
                self._take_out(rule)
                self._put_back(rule, price)
            self._relabel()
            if self._total(price) > before - _TIE * price:
                break

    def _total(self, price: float) -> float:
        return self.loss + price * sum(len(self.conditions[rule]) for rule in self.order.tolist())

    def _take_out(self, rule: int) -> None:
        place = int((self.order == rule).argmax())
        self.order = np.delete(self.order, place)
        reassign(self._covers, rule, self.order, np.arange(len(self._labels)) == rule, place, self.deciding)

    def _put_back(self, rule: int, price: float) -> None:
        """At its best place, with the conditions that are worth their price, if it is then worth theirs."""
        conditions, rows = self.conditions[rule].copy(), self._rows
        places = np.zeros(len(self._labels), np.uint16)
        places[self.order] = np.arange(len(self.order))
        savings = rows.costs - rows.costs[self._labels[rule]]
        contested = packed((self._labels != self._labels[rule]).take(self.deciding))
        while True:
            table = np.zeros((len(conditions) + 1, len(self.order)))
            add_savings(
                rows.meeting, np.array(conditions, np.int64), self._all, contested, rows.classes,
                rows.weights, self.deciding, places, self._labels, savings, self._covers[rule], table,
            )  # fmt: skip
            worth = np.cumsum(table[:, ::-1], axis=1)  # by how far from the end it would stand
            worth[:-1] += worth[-1] + price
            best = int(worth.max(axis=1).argmax())
            if best == len(conditions):
                break
            del conditions[best]
        if (most := worth[-1].max()) > price * (len(conditions) + _TIE):
            place = len(self.order) - 1 - int((worth[-1] >= most - price * _TIE).argmax())
            self.order, self.conditions[rule] = np.insert(self.order, place, rule), conditions
            reassign(self._covers, rule, self.order, places >= place, place, self.deciding)

    def _relabel(self) -> None:
        rows, n_classes = self._rows, len(self._rows.costs)
        cells = self.deciding.astype(np.int64) * n_classes + rows.classes
        masses = np.bincount(cells, rows.weights, len(self._labels) * n_classes).reshape(-1, n_classes)
        losses = np.einsum("ra,da->rd", masses[self.order], rows.costs)
        is_better = losses.min(axis=1) < losses[np.arange(len(losses)), self._labels[self.order]]
        self._labels[self.order[is_better]] = losses.argmin(axis=1)[is_better]
