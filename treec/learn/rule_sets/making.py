"""From a trained tree to its rule set, with the counts of the rows that each rule decides."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from treec import ir
from treec.arrays import Array
from treec.errors import TreecError, counted
from treec.ir.counts import best_label
from treec.learn.rule_sets.bits import packed
from treec.learn.rule_sets.conditions import Condition, holds, paths, plain, write
from treec.learn.rule_sets.shortening import Rows, Rule, RuleList
from treec.learn.rules import short_figure
from treec.learn.sample import Sample
from treec.runtime.evaluator import Evaluator

MOST_LEAVES = 10_000
_MOST_BITS = 2**29  # leaves times rows; past this the search goes by a share of the rows
_PRICE = 0.5  # of a condition, in mistakes
_MISTAKES_AT_THAT_PRICE = 400  # each doubling of the tree's mistakes beyond these adds the price again
_HOW_TO_READ = (
    ' The first "when" that matches decides, and each rule counts only the rows that get as far as it.',
    " A missing value matches no comparison, so it goes on down the list unless a line names it.",
    ' An unknown label matches only "!=" and "not in".',
)


def check_rule_set(sample: Sample, options: Mapping[str, Any]) -> None:
    if len(sample.outputs) > 1 or not sample.outputs[0].labels:
        raise TreecError('The option "rule_set" needs a single target that is classified. Leave it out.')
    if "monotonic" in options:
        raise TreecError('A rule set would not keep to "monotonic". Leave out one of the two options.')


def make_rule_set(tree: ir.Model, sample: Sample) -> tuple[ir.Model, list[str]]:
    """Also gives the summary's lines about it."""
    if len(tree.leaves) > MOST_LEAVES:
        raise TreecError(
            f"A rule set is made from up to {MOST_LEAVES:,} leaves, and this tree has {len(tree.leaves):,}. "
            'Limit it with "max_leaves" or "min_leaf".'
        )
    tree, codes, numbers = plain(tree), tree.outputs[0].codes, dict[Condition, int]()
    rules = [
        Rule([numbers.setdefault(each, len(numbers)) for each in path], codes[leaf.decisions[0].value])  # type: ignore[index]
        for path, leaf in zip(paths(tree), tree.leaves, strict=True)
    ]
    conditions, reached = list(numbers), _reached(tree, sample)
    taken = np.argsort(reached, kind="stable")[:: 1 + sample.n_rows * len(rules) // _MOST_BITS]
    by_name = {declared.name: column for declared, column in zip(sample.inputs, sample.columns, strict=True)}
    columns = [by_name[declared.name].take(taken) for declared in tree.inputs]
    gaps = [column.missing() for column in columns]
    meeting = np.empty((len(conditions), (len(taken) + 63) // 64), np.uint64)
    for bits, (place, region) in zip(meeting, conditions, strict=True):
        bits[:] = packed(holds(region, columns[place], gaps[place]))
    rows = _rows(sample, taken, meeting)
    found = RuleList(rows, rules, reached[taken])
    found.shorten(_price(rows, found.loss))
    in_use = found.order[np.isin(found.order, found.deciding)].tolist()
    rules_with_gaps = [set(np.unique(found.deciding[missing]).tolist()) for missing in gaps]
    written, n_kept = [], 0
    for rule in in_use[:-1]:  # the last takes all that is left
        kept = [conditions[number] for number in found.conditions[rule]]
        written.append(
            write(tree.inputs, kept, {place for place, _ in kept if rule in rules_with_gaps[place]})
        )
        n_kept += len(kept)
    model, accuracy = _with_counts(tree, sample, written)
    n_before = sum(len(rule.conditions) for rule in rules)
    return model, [
        f"As a rule set: {counted(len(model.leaves), 'rule')} with {counted(n_kept, 'condition')}, from "
        f"{n_before:,} on the tree's paths. On the training rows: accuracy {accuracy:.1%}."
    ]


def _reached(model: ir.Model, sample: Sample) -> Array:
    found: Array = Evaluator(model).reach(sample.table, 1)[0]
    return found


def _rows(sample: Sample, taken: Array, meeting: Array) -> Rows:
    output = sample.outputs[0]
    costs = [
        [output.cost(actual, decided) * output.class_weights.get(actual, 1) for actual in output.labels]
        for decided in output.labels
    ]
    weights = np.ones(len(taken)) if sample.weights is None else sample.weights[taken]
    return Rows(sample.targets[0].values[taken].astype(np.uint16), weights, np.array(costs, float), meeting)


def _price(rows: Rows, loss: float) -> float:
    """In noisy data a condition can save a few mistakes by chance, and in clean data it cannot."""
    stakes = rows.weights * np.ptp(rows.costs, axis=0)[rows.classes]
    if not stakes.any():
        return 1
    # One mistake is that of a light row, so that no weights or costs make real rules look negligible.
    mistake = float(np.quantile(stakes[stakes > 0], 0.25))
    n_mistakes = loss / stakes.mean()
    return _PRICE * mistake * (1 + math.log2(max(n_mistakes / _MISTAKES_AT_THAT_PRICE, 1)))


def _with_counts(tree: ir.Model, sample: Sample, conditions: list[ir.Condition]) -> tuple[ir.Model, float]:
    """The list as a model, and its accuracy. The counts come from running it as it is written."""
    output, n_rules = tree.outputs[0], len(conditions) + 1
    leaves = [ir.Leaf(f"R{number + 1}", (ir.Decision(output.labels[0]),)) for number in range(n_rules)]
    arms = tuple(map(ir.Arm, [*conditions, None], leaves))
    arms[0].notes = ir.Notes(_HOW_TO_READ)
    model = replace(tree, body=ir.Choice(arms) if conditions else leaves[0])
    cells = _reached(model, sample) * len(output.labels) + sample.targets[0].values[: sample.n_rows]
    weights = None if sample.weights is None else sample.weights[: sample.n_rows]
    table, right = np.bincount(cells, weights, n_rules * len(output.labels)).reshape(n_rules, -1), 0.0
    for leaf, line in zip(leaves, table.tolist(), strict=True):
        counts = {
            label: short_figure(count, 10) for label, count in zip(output.labels, line, strict=True) if count
        }
        leaf.decisions = (ir.Decision(label := best_label(output, counts), counts),)
        right += counts.get(label, 0)
    return replace(model, inputs=model.used_inputs), right / table.sum()
