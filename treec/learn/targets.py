"""What is being predicted, as channels: one for each class, and one for each numeric target.

A row adds its weight to its class's channel, or its weighted value to its number's. With several
targets the row stands once for each, so the kernels need not know how many there are.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from treec import ir
from treec.arrays import Array, offsets
from treec.data.column import Column

NO_VALUES = np.empty(0)  # in place of values or weights that are all 1


class Targets:
    def __init__(self, outputs: Sequence[ir.Output], columns: Sequence[Column], weights: Array) -> None:
        self.outputs, self.columns, self.weights = outputs, columns, weights
        widths = np.array([len(output.labels) or 1 for output in outputs])
        self.spans = [slice(*ends) for ends in pairwise(offsets(widths).tolist())]
        self.n_channels = int(widths.sum())
        self.is_number = np.repeat([not output.labels for output in outputs], widths)
        self.has_values = bool(self.is_number.any())
        self.class_weights = np.array(
            [output.class_weights.get(label, 1.0) for output in outputs for label in output.labels or [0]]
        )
        first = outputs[0]
        self._costs = None
        if first.costs:
            self._costs = np.array(
                [[first.cost(actual, said) for said in first.labels] for actual in first.labels]
            )
        self._smoothing = np.array([output.smoothing for output in outputs]).repeat(widths)
        self._is_adjusted = any(output.smoothing or output.class_weights for output in outputs)
        self._prices = list(map(self._prices_of, outputs, self.spans))
        self.scales = np.ones((2, self.n_channels))  # of each channel's weights and values, in split search

    def _prices_of(self, output: ir.Output, span: slice) -> Array:
        """By the label decided, then the actual one."""
        if not output.labels:
            return np.ones((1, 1))
        costs = 1 - np.eye(len(output.labels)) if self._costs is None else self._costs.T
        return np.ascontiguousarray(costs * self.class_weights[span])

    def calibrate(self, weights: Array, deviations: Array, weigh_classes: bool) -> None:
        """Set the scales from the root's totals."""
        if len(self.outputs) > 1:  # each target counts alike, whatever its unit
            risks = self.penalties(weights[None])[0] * np.where(self.is_number, deviations, weights)
            for output, span, prices in zip(self.outputs, self.spans, self._prices, strict=True):
                own = weights[span]
                impurity = own.sum() - (own * own).sum() / own.sum() if output.labels else deviations[span][0]
                prices *= 1 / (risks[span].sum() or 1)
                self.scales[1, span] = (own.sum() / (impurity or own.sum())) ** 0.5
        elif weigh_classes and (self._costs is not None or self.outputs[0].class_weights):
            # Breiman's altered priors: a class weighs in proportion to the cost of mistaking it.
            altered = self.class_weights * (1 if self._costs is None else self._costs.sum(axis=1))
            if (total := (altered * weights).sum()) > 0:
                self.scales[0] = altered * weights.sum() / total

    def penalties(self, weights: Array) -> Array:
        """Per node and channel, what a row of that class, or a unit of squared error, costs there."""
        masses = weights * self.class_weights + self._smoothing if self._is_adjusted else weights
        if len(self.outputs) == 1:
            return self._prices[0].take(self.cheapest(masses), 0)
        pairs = zip(self._prices, self.spans, strict=True)
        return np.hstack([prices.take(self.cheapest(masses[:, span]), 0) for prices, span in pairs])

    def cheapest(self, masses: Array) -> Array:
        """Per line of one target's class masses, the label to decide."""
        merits = masses if self._costs is None else -np.einsum("na,ad->nd", masses, self._costs)
        codes: Array = merits.argmax(axis=1)
        return codes

    def shares(self, weights: Array) -> Array:
        """Per node, the probabilities of a single target's classes."""
        masses = weights * self.class_weights + self.outputs[0].smoothing
        found: Array = masses / masses.sum(axis=1, keepdims=True)
        return found

    @property
    def pseudo_counts(self) -> Array:
        """The smoothing of each class, in the scale of split search."""
        found: Array = self.outputs[0].smoothing * self.scales[0] / self.class_weights
        return found

    def level(self, weights: Array, means: Array) -> Array:
        """Per node, what a monotonic constraint orders: the mean, or the share of the last class."""
        if self.has_values:
            return means[:, 0]
        masses = weights * self.scales[0] + self.pseudo_counts
        shares: Array = masses[:, -1] / masses.sum(axis=1)
        return shares

    def items(self, rows: Array) -> tuple[Array, Array, Array, Array]:
        """The row, channel, value and weight of each item that stands for these rows."""
        copies = len(self.outputs)
        channels = np.empty((len(rows), copies), np.uint32)
        values = np.ones((len(rows) if self.has_values else 0, copies))
        for place, (column, span) in enumerate(zip(self.columns, self.spans, strict=True)):
            channels[:, place] = span.start
            if column.labels:
                channels[:, place] += column.values[rows].astype(np.uint32)
            else:
                values[:, place] = column.values[rows]
        weights = np.repeat(self.weights[rows], copies) if len(self.weights) else NO_VALUES
        return np.repeat(rows.astype(np.uint32), copies), channels.ravel(), values.ravel(), weights
