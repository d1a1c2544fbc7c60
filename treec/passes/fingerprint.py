"""A short name for exactly what a model decides, which every generated file states."""

from collections.abc import Mapping
from hashlib import sha256

from treec import ir


def fingerprint(model: ir.Model) -> str:
    """Comments, `expect` lines, split statistics, the learner's record and the model's name take no part."""
    parts: list[object] = [(i.name, i.kind.value, i.labels, i.markers) for i in model.inputs]
    for output in model.outputs:
        costs = sorted((actual, _amounts(row)) for actual, row in output.costs.items())
        weighting = costs, _amounts(output.class_weights), float(output.smoothing)
        parts.append((output.name, output.kind.value, output.labels, weighting))
    if ensemble := model.ensemble:
        parts += (ensemble.method.value, _amounts(ensemble.base))
        parts += [(member.name, float(member.weight), member.label) for member in ensemble.members]
    for node in (node for tree in model.trees for node in ir.walk(tree.root)):
        if isinstance(node, ir.Leaf):
            parts += (node.id, node.reason)
            for decision in node.decisions:
                evidence = decision.rows if decision.counts is None else decision.counts
                parts += (decision.value, _amounts(evidence))
        else:
            parts.append([_condition(arm.condition) for arm in node.arms])
            parts.append(node.blend and _condition(node.blend.condition))
    return sha256(ascii(parts).encode()).hexdigest()[:16]


def _amounts(amounts: Mapping[ir.Label, float] | float | None) -> object:
    """The same for 5 and 5.0, and for any order of the labels."""
    if isinstance(amounts, dict):
        return sorted([(label, float(amount)) for label, amount in amounts.items()])
    return float(amounts) if isinstance(amounts, int | float) else None


def _condition(condition: ir.Condition | None) -> object:
    if condition is None:
        return None
    if isinstance(condition, ir.Comparison):
        return condition.input, str(condition.op), condition.values, condition.versus
    parts = [_condition(part) for part in condition.parts]
    if isinstance(condition, ir.FirstKnown):
        return parts, condition.default
    return "and" if isinstance(condition, ir.All) else "or", parts
