"""An ensemble's arithmetic as PMML expressions.

PMML's own ways to combine trees leave the order of adding to the engine, and a near tie could fall either
way. So the trees only report their terms, and these expressions repeat `treec.passes.combining`.
"""

from collections.abc import Callable
from dataclasses import dataclass

from treec import ir
from treec.backends.engines import xml
from treec.ir import Method
from treec.passes.blend import pairwise
from treec.passes.combining import MAX_EXPONENT, Combination


@dataclass
class Sums:
    terms: list[list[str]]  # per tree, the fields that it reports: its score, or a probability per label
    derived: dict[str, str]  # by field, in the order of working
    decision: str  # the field that holds a number
    leads: list[tuple[str, str]]  # per label but the last, a field and how it compares with 0 if that wins
    chances: list[str]


def write_sums(model: ir.Model, combination: Combination, free: Callable[[str], str]) -> Sums:
    """`free` makes a field's name differ from the user's."""
    ensemble, labels = combination.ensemble, model.outputs[0].labels
    votes = ensemble.method is Method.AVERAGE and bool(labels)
    terms: list[list[str]] = []
    added: list[list[str | None]] = [[] for _ in combination.bases]
    for number, (member, places) in enumerate(zip(ensemble.members, combination.places, strict=True), 1):
        terms.append([free(f"tree {number} term {place + 1}") for place in places])
        for place, term in zip(places, map(_field, terms[-1]), strict=True):
            weighted = votes and member.weight != 1  # a score is weighted already
            added[place].append(_apply("*", _number(member.weight), term) if weighted else term)
    derived = {
        free(f"sum {place}"): _apply("+", pairwise(own or [_number(0)], _add) or "", _number(base))
        for place, (own, base) in enumerate(zip(added, combination.bases, strict=True), 1)
    }
    first, sums, total = next(iter(derived)), list(map(_field, derived)), _number(combination.total_weight)
    decision, leads, chances = free("decision"), [], []
    if ensemble.method is Method.LOGISTIC:
        leads = [(first, "lessOrEqual")]
        chances = [_logistic(sums[0]), _logistic(_apply("-", _number(0), sums[0]))]
        derived[decision] = chances[1]
    elif not labels:
        forms = {Method.AVERAGE: _apply("/", sums[0], total), Method.EXP: _exp(sums[0])}
        derived[decision] = forms.get(ensemble.method, sums[0])
    else:
        derived[best := free("best sum")] = _apply("max", *sums)
        gaps = {free(f"gap {place}"): _apply("-", own, _field(best)) for place, own in enumerate(sums, 1)}
        derived |= gaps
        leads = [(gap, "greaterOrEqual") for gap in gaps][:-1]
        if not votes:
            sums = [_exp(_field(gap)) for gap in gaps]
            derived[odds := free("all odds")] = _apply("sum", *sums)
            total = _field(odds)
        chances = [_apply("/", own, total) for own in sums]
    return Sums(terms, derived, decision, leads, chances)


def _field(name: str) -> str:
    return f'<FieldRef field="{xml(name)}"/>'


def _number(value: float) -> str:
    return f'<Constant dataType="double">{float(value)!r}</Constant>'


def _apply(function: str, *operands: str) -> str:
    return f'<Apply function="{function}">{"".join(operands)}</Apply>'


def _add(first: str, second: str) -> str:
    return _apply("+", first, second)


def _exp(exponent: str) -> str:
    return _apply(
        "exp", _apply("min", _apply("max", exponent, _number(-MAX_EXPONENT)), _number(MAX_EXPONENT))
    )


def _logistic(against: str) -> str:
    return _apply("/", _number(1), _add(_number(1), _exp(against)))
