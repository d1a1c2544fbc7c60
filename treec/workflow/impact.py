"""What a change of model does to the rows of a table."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treec import ir
from treec.arrays import Array
from treec.data.binding import bind
from treec.data.table import Table
from treec.errors import TreecError, show
from treec.passes.differences import paired_slots
from treec.runtime.evaluator import Evaluator, Scores


class Move(NamedTuple):
    output: str
    old: ir.Label | float
    new: ir.Label | float
    rows: int


class Quality(NamedTuple):
    output: str
    measure: str
    old: float
    new: float
    rows: int  # those with a label


@dataclass
class Impact:
    rows: int
    changed: int
    moves: list[Move]  # the largest first
    by_rules: Counter[tuple[str, str]]  # the changed rows, by old and new rule
    quality: list[Quality]


def measure_impact(old: ir.Model, new: ir.Model, table: Table, target: str | None) -> Impact:
    """Labels are read from `target`, or else from the columns named like the outputs."""
    if target is not None and len(old.outputs) > 1:
        raise TreecError("These models have several outputs. Name the columns of labels after them.")
    before, after = Evaluator(old).score(table), Evaluator(new).score(table)
    changed = np.zeros(len(table), bool)
    moves: list[Move] = []
    quality: list[Quality] = []
    for slot, other in enumerate(paired_slots(old, new)):
        first, second = old.outputs[slot], new.outputs[other]
        shared = _shared_output(first, second)
        was, now = before.decided(slot), after.decided(other)
        if shared.labels:
            now = np.array([shared.codes[label] for label in second.labels]).take(now)
        differs = was != now
        changed |= differs
        for (source, goal), rows in _pairs(was[differs], now[differs]).most_common():
            values = (
                [shared.labels[int(code)] for code in (source, goal)] if shared.labels else (source, goal)
            )
            moves.append(Move(first.name, values[0], values[1], rows))
        if target is not None or first.name in table.names:
            shared.name = first.name if target is None else target
            quality += _quality(table, shared, was, now)
    rules: Counter[tuple[float, float]] = Counter()
    if isinstance(before, Scores) and isinstance(after, Scores):
        rules = _pairs(before.rules[changed], after.rules[changed])
    by_rules = Counter({(old.leaves[int(a)].id, new.leaves[int(b)].id): n for (a, b), n in rules.items()})
    return Impact(len(table), int(changed.sum()), moves, by_rules, quality)


def _shared_output(old: ir.Output, new: ir.Output) -> ir.Output:
    if [*map(type, old.labels[:1])] != [*map(type, new.labels[:1])]:
        raise TreecError(f"The models decide {show(old.name)} as different types. Compare them without data.")
    return ir.Output(old.name, old.kind, tuple(dict.fromkeys(old.labels + new.labels)), costs=old.costs)


def _pairs(first: Array, second: Array) -> Counter[tuple[float, float]]:
    (left, left_codes), (right, right_codes) = (
        np.unique(side, return_inverse=True) for side in (first, second)
    )
    keys, rows = np.unique(left_codes * len(right) + right_codes, return_counts=True)
    pairs = zip(
        left[keys // max(len(right), 1)].tolist(), right[keys % max(len(right), 1)].tolist(), strict=True
    )
    return Counter(dict(zip(pairs, rows.tolist(), strict=True)))


def _quality(table: Table, output: ir.Output, *decided: Array) -> list[Quality]:
    column = bind(table, output)
    known = ~column.missing()
    if not known.any():
        return []
    actual, sides = column.values[known], [side[known] for side in decided]
    if output.labels:
        measures = {"accuracy": [np.mean(side == actual) for side in sides]}
        if output.costs:
            costs = np.array(
                [[output.cost(a, d) for d in output.labels] for a in output.labels]
                + [[1] * len(output.labels)]
            )
            measures["mean cost"] = [costs[actual, side].mean() for side in sides]
    else:
        measures = {
            "RMSE": [np.sqrt(np.mean((side - actual) ** 2)) for side in sides],
            "MAE": [np.mean(np.abs(side - actual)) for side in sides],
        }
    return [Quality(output.name, name, float(a), float(b), len(actual)) for name, (a, b) in measures.items()]
