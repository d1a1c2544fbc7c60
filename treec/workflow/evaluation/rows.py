"""Reduce the rows of a table to a tally."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from treec import ir
from treec.data.binding import bind, read_as
from treec.data.column import CellError
from treec.data.table import Table
from treec.errors import listed, show
from treec.ir.limits import MAX_CLASSES
from treec.learn.outputs import bind_target
from treec.learn.sample import read_weights, rows_with_target
from treec.runtime.evaluator import Evaluator, Scores
from treec.workflow.evaluation.tallies import (
    Array,
    ClassTally,
    Tally,
    class_tally,
    count_classes,
    number_tally,
)


@dataclass
class Truth:
    """The rows that have a target and a weight."""

    table: Table
    output: ir.Output  # with any label that the table has and the model lacks
    actual: Array
    weights: Array

    def take(self, rows: Array) -> "Truth":
        return Truth(self.table.take(rows), self.output, self.actual[rows], self.weights[rows])


def read_truth(table: Table, output: ir.Output, target: str, weights: Any) -> Truth:
    declared = _with_new_labels(table, replace(output, name=target))
    column = bind_target(table, declared)
    kept = rows_with_target(table, [target], [column])
    found = read_weights(table, weights, kept)
    truth = Truth(
        table,
        replace(declared, name=output.name),
        column.values.astype(np.intp if output.labels else np.float64),
        np.ones(len(table)) if found is None else found,
    )
    kept &= truth.weights > 0
    return truth if kept.all() else truth.take(np.flatnonzero(kept))


def _with_new_labels(table: Table, output: ir.Output) -> ir.Output:
    """A rare class may be absent from training. A misspelt label or the wrong column is refused."""
    if not output.labels:
        return output
    column = bind(table, output)
    present = ~column.missing()
    rows = np.flatnonzero(present & (column.values == len(output.labels)))
    if not len(rows):
        return output
    with table.reading(output.name):
        is_text = output.label_type is str
        held = read_as(table, output.name, ir.Kind.CATEGORY if is_text else ir.Kind.INTEGER).take(rows)
        held = held if is_text else held.as_labels()
        codes, firsts = np.unique(held.values, return_index=True)
        new = [held.labels[code] for code in codes]
        spellings = {str(label).strip().casefold() for label in output.labels}
        foreign = 2 * len(rows) > present.sum() or len(new) > MAX_CLASSES
        for first, label in sorted(zip(firsts, new, strict=True)):
            misspelt = str(label).strip().casefold() in spellings or type(label) is not output.label_type
            if foreign or misspelt:
                raise CellError(
                    f"{show(label)} is not one of the model's labels, {listed(output.labels)}. Correct the "
                    'cell, or name the column of true labels with the option "target".',
                    int(rows[first]),
                )
    return replace(output, labels=(*output.labels, *new))


def tally_rows(model: ir.Model, slot: int, truth: Truth, threads: int | None = None) -> Tally:
    scores, output = Evaluator(model).score(truth.table, threads), model.outputs[slot]
    rules = scores.rules if isinstance(scores, Scores) else None
    if rules is None or model.blends:
        chances = scores.probabilities(slot) if output.labels else None
        return replace(tally_scores(output, scores.decided(slot), chances, truth), rules=rules)
    n_rules = len(model.leaves)
    if not output.labels:
        decided = np.array([leaf.decisions[slot].value for leaf in model.leaves], float)
        tally = number_tally(output, decided, rules, truth.actual, truth.weights)
        return replace(tally, rules=np.arange(n_rules))
    counts = count_classes(rules, n_rules, truth.actual, len(truth.output.labels), truth.weights)
    empty = class_tally(model, slot, np.zeros((n_rules, len(output.labels))))
    return replace(empty.under(truth.output), counts=counts)


def tally_scores(output: ir.Output, decided: Array, chances: Array | None, truth: Truth) -> Tally:
    """For scores that differ from row to row, each of which is then a group."""
    rows = np.arange(len(decided))
    if chances is None:
        return number_tally(truth.output, decided.astype(float), rows, truth.actual, truth.weights)
    counts = count_classes(rows, len(rows), truth.actual, len(truth.output.labels), truth.weights)
    empty = ClassTally(output, decided, chances, np.zeros_like(chances))
    return replace(empty.under(truth.output), counts=counts)
