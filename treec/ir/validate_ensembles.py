"""The checks of an ensemble's own lines."""

from collections.abc import Mapping, Sequence
from typing import Any

from treec.errors import TreecError, show
from treec.ir.ensemble import Ensemble, Member, Method
from treec.ir.limits import MAX_COUNT
from treec.ir.schema import Notes, Output
from treec.ir.tree import Leaf, Node, walk
from treec.ir.validate import amount, by_label, lookup, operand
from treec.ir.validate_blends import RuleError, check_favoured

NO_SINGLE_RULE = "No single rule decides a row of an ensemble."


def make_ensemble(
    name: str, attributes: Mapping[str, Any], outputs: Sequence[Output], notes: Notes
) -> Ensemble:
    """Its members are left for the reader to fill in."""
    method, output = lookup(name, {method.value: method for method in Method}, "a way to combine"), outputs[0]
    if len(outputs) > 1:
        raise TreecError("An ensemble has one output. Remove the others.")
    needs = {
        Method.SUM: (not output.labels, "a number"),
        Method.EXP: (not output.labels, "a number"),
        Method.LOGISTIC: (len(output.labels) in (0, 2), "a number, or two labels"),
        Method.SOFTMAX: (bool(output.labels), "labels"),
    }
    if method in needs and not needs[method][0]:
        raise TreecError(f'"combine {method}" needs an output of {needs[method][1]}. Choose another way.')
    if method in needs and (output.costs or output.class_weights or output.smoothing):
        raise TreecError(f'"combine {method}" uses no costs, class weights or smoothing. Remove them.')
    for attribute in attributes:
        lookup(attribute, {"base": None} if method in needs else {}, f'something "combine {method}" can have')
    if method is not Method.SOFTMAX:
        return Ensemble(method, (), _score(attributes.get("base", 0)), notes)
    bases = by_label(output, attributes.get("base", {}))
    return Ensemble(method, (), {label: _score(base) for label, base in bases.items()} or 0, notes)


def _score(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) <= MAX_COUNT:
        raise TreecError(f"Write a number from {-MAX_COUNT:g} to {MAX_COUNT:g} here, not {show(value)}.")
    return value


def make_member(
    ensemble: Ensemble, output: Output, name: str, root: Node, attributes: Mapping[str, Any], notes: Notes
) -> Member:
    has_label = ensemble.method is Method.SOFTMAX
    for attribute in attributes:
        lookup(attribute, dict.fromkeys(["weight", *["for"] * has_label]), "something this tree can have")
    member = Member(name, root, amount(attributes.get("weight", 1), "A tree's weight"), None, notes)
    if not member.weight:
        raise TreecError("A tree's weight must be above zero. To leave the tree out, remove it.")
    if has_label:
        if "for" not in attributes:
            raise TreecError(f"Say which label this tree scores, as in for {show(output.labels[0])}.")
        member.label = operand(output, attributes["for"])  # type: ignore[assignment]
    return member


def check_member(ensemble: Ensemble, output: Output, root: Node) -> None:
    votes = ensemble.method is Method.AVERAGE and bool(output.labels)
    for node in walk(root):
        if not isinstance(node, Leaf):
            if node.blend:
                raise TreecError("The trees of an ensemble cannot blend. Remove this tree's blend lines.")
        elif votes and (counts := node.decisions[0].counts):
            check_favoured(output, node, counts, "in an average", "or remove the counts")
        elif not votes and abs(float(node.decisions[0].value)) > MAX_COUNT:
            raise RuleError(node.id, f"In an ensemble, a rule's number can be {MAX_COUNT:g} at most.")
