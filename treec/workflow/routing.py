"""Follow a table's rows through the tests of a model, for jobs that need more than the final rule."""

from collections.abc import Iterator

import numpy as np

from treec import ir
from treec.arrays import Array
from treec.data.binding import bind
from treec.data.table import Table
from treec.ir import counts
from treec.passes.lower import Translator
from treec.passes.lowered import Guard, Test


class Router:
    def __init__(self, model: ir.Model, table: Table) -> None:
        self.model = model
        self.translate = Translator(model.used_inputs)
        columns = [bind(table, declared) for declared in model.used_inputs]
        self.values = [column.values for column in columns]
        self.missing = [column.missing() for column in columns]

    def cells(self, test: Test, rows: Array) -> Array:
        """For each row, how many of the test's cuts lie below its value."""
        values = self.values[test.input][rows]
        cuts = np.array(test.region.cuts, np.float64 if values.dtype.kind == "f" else np.int64)
        return np.searchsorted(cuts, values)

    def holds(self, guard: Guard | bool, rows: Array) -> Array:
        if isinstance(guard, bool):
            return np.full(len(rows), guard)
        if isinstance(guard, Test):
            inside = self.cells(guard, rows) % 2 != guard.region.low
            return np.where(self.missing[guard.input][rows], guard.region.missing, inside)
        combine = np.logical_and if guard.every else np.logical_or
        found: Array = combine.reduce([self.holds(part, rows) for part in guard.parts])
        return found

    def arrivals(self, rows: Array, weights: Array) -> Iterator[tuple[ir.Arm | ir.Node, Array, Array]]:
        """The rows that get as far as each node, and each arm's test, with their weights.

        A row that meets a blend is shared out as the other rows of its block are, as in training.
        """
        stack = [(self.model.root, rows, weights)]
        while stack:
            node, rows, weights = stack.pop()
            yield node, rows, weights
            if isinstance(node, ir.Leaf):
                continue
            blends = self.holds(self.translate(node.blend.condition) if node.blend else False, rows)
            left = np.flatnonzero(~blends)
            taken = []
            for arm in node.arms:
                yield arm, rows[left], weights[left]
                matches = self.holds(self.translate(arm.condition), rows[left])
                taken.append(left[matches])
                left = left[~matches]
            shares = self._shares(node, [weights[own].sum() for own in taken]) if blends.any() else None
            for place, (arm, own) in enumerate(zip(node.arms, taken, strict=True)):
                own_rows, own_weights = rows[own], weights[own]
                if shares is not None and shares[place]:
                    own_rows = np.concatenate([own_rows, rows[blends]])
                    own_weights = np.concatenate([own_weights, weights[blends] * shares[place]])
                stack.append((arm.child, own_rows, own_weights))

    def _shares(self, choice: ir.Choice, known: list[float]) -> Array:
        if not any(known):
            output = self.model.outputs[0]
            known = [
                sum(counts.weight(output, leaf.decisions[0]) for leaf in ir.leaves(arm.child))
                for arm in choice.arms
            ]
        return np.divide(known, sum(known))
