"""The definition of the language: one row through the rules as written. Every target must match it."""

import math
import operator
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from treec import ir
from treec.ir import Op, counts
from treec.passes import outcomes
from treec.passes.blend import lightness, pairwise
from treec.passes.combining import Combination
from treec.trampoline import Recursive, run

Row = Mapping[str, ir.Value | None]

_ORDER = {Op.LT: operator.lt, Op.LE: operator.le, Op.GT: operator.gt, Op.GE: operator.ge}


class Answer(NamedTuple):
    rule: str  # empty for an ensemble
    values: tuple[ir.Label | float, ...]  # per output
    probabilities: tuple[tuple[float, ...], ...]  # per output; empty for a number


class Interpreter:
    def __init__(self, model: ir.Model) -> None:
        self._model = model
        self._inputs = {declared.name: declared for declared in model.inputs}
        self._numbers = {id(leaf): number for tree in model.trees for number, leaf in enumerate(tree.leaves)}
        self._combination = Combination(model, model.ensemble) if model.ensemble else None

    @cached_property
    def _chances(self) -> list[list[tuple[float, ...]]]:
        return [outcomes.probabilities(self._model, slot) for slot in range(len(self._model.outputs))]

    def answer(self, row: Row) -> Answer:
        """An input that is None or absent is missing."""
        if combination := self._combination:
            reached = (self._follow(member.root, row) for member in combination.ensemble.members)
            value, mixed = combination.answer(combination.sums([self._numbers[id(end)] for end in reached]))
            return Answer("", (value,), (mixed,))
        node = self._follow(self._model.root, row)
        if isinstance(node, ir.Choice):
            return self._blended(node, row)
        chances = tuple(table[self._numbers[id(node)]] for table in self._chances)
        return Answer(node.id, tuple(decision.value for decision in node.decisions), chances)

    def _follow(self, node: ir.Node, row: Row) -> ir.Node:
        """The rule that the row reaches, or the block where it blends."""
        while isinstance(node, ir.Choice) and not (node.blend and self.holds(node.blend.condition, row)):
            node = self._first_match(node, row)
        return node

    def _first_match(self, choice: ir.Choice, row: Row) -> ir.Node:
        return next(arm.child for arm in choice.arms if not arm.condition or self.holds(arm.condition, row))

    def holds(self, condition: ir.Condition, row: Row) -> bool:
        if isinstance(condition, ir.All):
            return all(self.holds(part, row) for part in condition.parts)
        if isinstance(condition, ir.AnyOf):
            return any(self.holds(part, row) for part in condition.parts)
        if isinstance(condition, ir.FirstKnown):
            judges = (part for part in condition.parts if self._can_judge(part, row))
            return next((self.holds(part, row) for part in judges), condition.default)
        declared, op = self._inputs[condition.input], condition.op
        at = self._position(declared, row)
        if at is None or op in (Op.MISSING, Op.NOT_MISSING):
            return (at is None) == (op is Op.MISSING)
        written = [declared.position(value) for value in condition.values]
        if op in (Op.EQ, Op.IN, Op.NE, Op.NOT_IN):
            return (at in written) == (op in (Op.EQ, Op.IN))
        unknown = bool(declared.labels) and at == len(declared.labels)
        if unknown or op is Op.UNKNOWN:
            return unknown and op is Op.UNKNOWN
        return written[0] <= at <= written[1] if op is Op.BETWEEN else bool(_ORDER[op](at, written[0]))

    def _can_judge(self, part: ir.Comparison, row: Row) -> bool:
        declared = self._inputs[part.input]
        if self._position(declared, row) is None:
            return False
        known = part.values + part.versus if part.versus else declared.labels
        return not known or row[part.input] in known

    @staticmethod
    def _position(declared: ir.Input, row: Row) -> float | None:
        value = row.get(declared.name)
        if value is None or value != value or value in declared.markers:
            return None
        at = declared.position(value)
        if declared.kind is ir.Kind.NUMBER:
            return float(at)
        return math.ceil(at) if math.isfinite(at) else at

    @cached_property
    def _weights(self) -> dict[int, float]:
        """The training weight below each node, by its `id`."""
        weights: dict[int, float] = {}
        for node in reversed(list(ir.walk(self._model.root))):
            if isinstance(node, ir.Leaf):
                weights[id(node)] = counts.weight(self._model.outputs[0], node.decisions[0])
            else:
                weights[id(node)] = math.fsum(weights[id(arm.child)] for arm in node.arms)
        return weights

    def _blended(self, start: ir.Choice, row: Row) -> Answer:
        output, rules = self._model.outputs[0], self._model.leaves
        reached: list[int] = []

        def mix(node: ir.Node, light: int) -> Recursive[list[float]]:
            node = self._follow(node, row)
            if isinstance(node, ir.Leaf):
                reached.append(light + self._numbers[id(node)])
                chances = self._chances[0][self._numbers[id(node)]]
                return [*chances, *counts.merits(output, chances)] or [float(node.decisions[0].value)]
            weights = [self._weights[id(arm.child)] for arm in node.arms]
            terms: list[list[float] | None] = [None] * len(weights)
            for place, arm in enumerate(node.arms):
                if share := weights[place] / math.fsum(weights):
                    vector = yield mix(arm.child, light + lightness(share, len(rules)))
                    terms[place] = [share * entry for entry in vector]
            return pairwise(terms, lambda a, b: list(map(operator.add, a, b))) or []

        mixed = run(mix(start, 0))
        chances, merits = mixed[: len(output.labels)], mixed[len(output.labels) :]
        value = output.labels[merits.index(max(merits))] if output.labels else mixed[0]
        by_weight = [rules[key % len(rules)] for key in sorted(reached)]
        agreeing = [leaf for leaf in by_weight if output.labels and leaf.decisions[0].value == value]
        return Answer((agreeing or by_weight)[0].id, (value,), (tuple(chances),))
