"""Scores as pandas and Arrow objects."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import pandas as pd
import pyarrow as pa

from treec import ir
from treec.data.table import Table
from treec.passes.outcomes import class_slots
from treec.passes.output_names import OutputColumn
from treec.runtime.evaluator import Evaluator, Scores
from treec.runtime.summing import Sums


def _ids(tree: ir.Model) -> Any:
    return pd.Series([leaf.id for leaf in tree.leaves]).values


class Results:
    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self._model = model = evaluator.model
        self._labels = cache(lambda slot: pd.Series(model.outputs[slot].labels).values)
        self._rule_ids = cache(lambda: _ids(model))

    def predictions(self, table: Table, threads: int | None) -> "pd.Series[Any] | pd.DataFrame":
        scores = self.evaluator.score(table, threads)
        found = {output.name: self._decided(scores, slot) for slot, output in enumerate(self._model.outputs)}
        if len(found) > 1:
            return pd.DataFrame(found, table.index)
        name, values = found.popitem()
        return pd.Series(values, table.index, name=name, copy=False)

    def probabilities(self, table: Table, threads: int | None) -> pd.DataFrame:
        slots, outputs = class_slots(self._model), self._model.outputs
        scores = self.evaluator.score(table, threads)
        frames = {
            outputs[slot].name: pd.DataFrame(
                scores.probabilities(slot), table.index, list(outputs[slot].labels), copy=False
            )
            for slot in slots
        }
        return pd.concat(frames, axis=1) if len(outputs) > 1 else frames.popitem()[1]

    def rules(self, table: Table, threads: int | None) -> "pd.Series[str] | pd.DataFrame":
        if self._model.ensemble:
            trees = zip(self._model.trees, self.evaluator.reach(table, threads), strict=True)
            return pd.DataFrame({tree.name: _ids(tree).take(rules) for tree, rules in trees}, table.index)
        ids = self._rule_ids().take(self.evaluator.score_rules(table, threads).rules)
        return pd.Series(ids, table.index, name="rule", copy=False)

    def appended(self, table: Table, columns: Sequence[OutputColumn], threads: int | None) -> pa.Table:
        """An Arrow table's own columns, untouched, then `columns`."""
        scores = self.evaluator.score(table, threads)
        chances = cache(scores.probabilities)
        content: pa.Table = table.content
        for column in columns:
            if column.kind == "prediction":
                values = self._decided(scores, column.slot)
            elif column.kind == "proba":
                values = chances(column.slot)[:, column.code]
            else:
                assert isinstance(scores, Scores)
                values = self._rule_ids().take(scores.rules)
            content = content.append_column(column.name, pa.array(values))
        return content

    def _decided(self, scores: Scores | Sums, slot: int) -> Any:
        decided = scores.decided(slot)
        return self._labels(slot).take(decided) if self._model.outputs[slot].labels else decided
