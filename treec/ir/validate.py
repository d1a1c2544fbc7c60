"""The checks that every reader of a model applies. The reader adds the place to the message."""

import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from typing import Any, TypeVar

from treec.errors import TreecError, show, suggest
from treec.ir.conditions import All, AnyOf, Comparison, Condition, FirstKnown, Op
from treec.ir.limits import MAX_CLASSES, MAX_CONDITION_DEPTH, MAX_COUNT, MAX_SURROGATES
from treec.ir.model import FORMAT_VERSION, Learner
from treec.ir.schema import BOOLEAN_LABELS, Input, Kind, Label, Notes, Output, Value, Variable
from treec.ir.tree import Decision, SplitStatistics
from treec.ir.validate_size import check_wording

V = TypeVar("V")

OPS = {op.value: op for op in Op}
_KINDS = {kind.value: kind for kind in Kind}
_LISTS = frozenset({Op.IN, Op.NOT_IN})
_ORDER = frozenset({Op.LT, Op.LE, Op.GT, Op.GE, Op.BETWEEN})
_NO_VALUE = frozenset({Op.MISSING, Op.NOT_MISSING, Op.UNKNOWN})
_NUMBER = int | float
_NUMERIC = frozenset({Kind.NUMBER, Kind.INTEGER})
_LABEL_FORMS = {str: "text in double quotes", int: "a whole number", bool: "true or false"}
_VALUE_FORMS = {
    Kind.NUMBER: "a number such as 2.5",
    Kind.INTEGER: "a whole number",
    Kind.DATE: "a date such as 2024-01-31, without quotes",
    Kind.TIMESTAMP: "a timestamp such as 2024-01-31T09:30:00, without quotes",
}


class OperandError(TreecError):
    """A value that does not suit the variable it is given for."""

    def __init__(self, value: object, message: str) -> None:
        super().__init__(message)
        self.value = value


def check_version(version: object) -> None:
    if type(version) is not int or version != FORMAT_VERSION:
        raise TreecError(
            f"This file has format {show(version)}, and this treec reads format {FORMAT_VERSION}. "
            "Upgrade treec."
        )


def lookup(name: str, declared: Mapping[str, V], what: str) -> V:
    if name not in declared:
        raise TreecError(f"{show(name)} is not {what}. {suggest(name, declared)}")
    return declared[name]


def distinct(values: Iterable[object], what: str) -> None:
    seen = set()
    for value in values:
        if value in seen:
            raise TreecError(f"{what} {show(value)} stands twice. Remove or rename one.")
        seen.add(value)


def _variable(name: str, kind_name: str, labels: Sequence[Any] | None) -> tuple[Kind, tuple[Label, ...]]:
    kind = lookup(kind_name, _KINDS, "a type")
    if not name:
        raise TreecError("A name cannot be empty.")
    check_wording(name, tuple(labels or ()))
    if kind not in (Kind.CATEGORY, Kind.ORDERED):
        if labels is not None:
            raise TreecError(f"The type {kind} takes no labels. Remove the list, or write category.")
        return kind, BOOLEAN_LABELS if kind is Kind.BOOLEAN else ()
    if not labels:
        raise TreecError(f'List the labels of {show(name)}, as in {kind} ["low", "high"].')
    for label in labels:
        if type(label) is not type(labels[0]) or type(label) not in _LABEL_FORMS:
            raise TreecError(
                f"{show(label)} cannot be a label of {show(name)}. Its labels must all be text in double "
                "quotes, all whole numbers, or all true and false."
            )
        _within_64_bits(label)
    distinct(labels, "The label")
    return kind, tuple(labels)


def _within_64_bits(value: object) -> None:
    if isinstance(value, int) and abs(value) >= 2**63:
        raise TreecError(f"{show(value)} does not fit in 64 bits. Write a smaller number.")


def check_finite(number: float) -> None:
    if not abs(number) <= sys.float_info.max:
        raise TreecError("This number is out of range. Write one between -1e308 and 1e308.")


def make_input(
    name: str, kind_name: str, labels: Sequence[Any] | None, attributes: Mapping[str, Any], notes: Notes
) -> Input:
    declared = Input(name, *_variable(name, kind_name, labels), notes)
    for attribute in attributes:
        lookup(attribute, {"missing": None}, "something an input can have")
    markers = attributes.get("missing", [])
    if not isinstance(markers, list):
        raise TreecError("Write the values that mean missing as a list, as in missing [-999].")
    if markers and declared.labels and declared.label_type is bool:
        raise TreecError("A boolean input cannot have values that mean missing. Remove the list.")
    declared.markers = tuple(_typed(declared, marker) for marker in markers)
    for marker in declared.markers:
        if marker in declared.codes:
            raise TreecError(f"{show(marker)} is both a label and missing. Remove it from one list.")
    return declared


def make_output(
    name: str, kind_name: str, labels: Sequence[Any] | None, attributes: Mapping[str, Any], notes: Notes
) -> Output:
    output = Output(name, *_variable(name, kind_name, labels), notes)
    if not output.labels and output.kind is not Kind.NUMBER:
        raise TreecError(f"An output cannot be of type {output.kind}. Write number, category or boolean.")
    if len(output.labels) > MAX_CLASSES:
        raise TreecError(f"{show(name)} has over {MAX_CLASSES:,} classes. Group them into fewer.")
    allowed = dict.fromkeys(("costs", "class_weights", "smoothing") if output.labels else ())
    for attribute in attributes:
        lookup(attribute, allowed, f"something a {output.kind} output can have")
    output.costs = {
        actual: _amounts(output, row, "A cost")
        for actual, row in by_label(output, attributes.get("costs", {})).items()
    }
    output.class_weights = _amounts(output, attributes.get("class_weights", {}), "A class weight")
    if any(weight < 1 / MAX_COUNT for weight in output.class_weights.values()):
        raise TreecError("A class weight must be above zero.")
    output.smoothing = amount(attributes.get("smoothing", 0), "The smoothing")
    return output


def amount(value: object, what: str, smallest: float = 1 / MAX_COUNT) -> float:
    if isinstance(value, bool) or not isinstance(value, _NUMBER) or not 0 <= value <= MAX_COUNT:
        raise TreecError(f"{what} must be a number from 0 to {MAX_COUNT:g}, not {show(value)}.")
    return value if value >= smallest else 0


def by_label(output: Output, given: object) -> dict[Label, Any]:
    if not isinstance(given, dict):
        raise TreecError(f"Expected a figure per label, as in {{{show(output.labels[0])}: 5}}.")
    for label in given:
        operand(output, label)
    return given


def _amounts(output: Output, given: object, what: str) -> dict[Label, float]:
    return {label: amount(value, what) for label, value in by_label(output, given).items()}


def _typed(variable: Variable, value: object, fractions: bool = False) -> Value:
    """`value` in the variable's own type."""
    kind, given = variable.kind, type(value)
    if variable.labels:
        if given is variable.label_type:
            _within_64_bits(value)
            return value  # type: ignore[return-value]
    else:
        if isinstance(value, _NUMBER) and given is not bool and kind in _NUMERIC:
            check_finite(value)
            if kind is Kind.NUMBER:
                return value + 0.0
            if value == math.floor(value):
                _within_64_bits(int(value))
                return int(value)
            if fractions:
                return value
        elif isinstance(value, date) and kind in (Kind.DATE, Kind.TIMESTAMP):
            if kind is Kind.TIMESTAMP:
                return value if given is datetime else datetime(value.year, value.month, value.day)
            if given is date:
                return value
    message = f"{show(value)} is not a value of {show(variable.name)}. Write {value_form(variable)}."
    raise OperandError(value, message)


def value_form(variable: Variable) -> str:
    return _LABEL_FORMS[variable.label_type] if variable.labels else _VALUE_FORMS[variable.kind]


def operand(variable: Variable, value: object, fractions: bool = False) -> Value:
    """A value that a condition or a rule names: well typed, and declared if it is a label."""
    if not variable.labels:
        return _typed(variable, value, fractions)
    if type(value) is variable.label_type and value in variable.codes:
        return value
    typed = _typed(variable, value)
    raise OperandError(
        value,
        f"{show(typed)} is not a label of {show(variable.name)}. {suggest(typed, variable.labels)} "
        "A new label must be added to the declaration first.",
    )


def make_comparison(
    declared: Input, op: Op, values: Sequence[object], versus: Sequence[object] = ()
) -> Comparison:
    name = declared.name
    if op in _ORDER:
        if declared.labels and declared.kind is not Kind.ORDERED:
            raise TreecError(f'{show(name)} has no order. Use "=" or "in", or declare it as ordered.')
    elif op is Op.UNKNOWN and not declared.labels:
        raise TreecError(f'{show(name)} has no labels, so it is never unknown. Write "is missing".')
    if op in _LISTS:
        if not values:
            raise TreecError("This list is empty. Name at least one value.")
    elif len(values) != (0 if op in _NO_VALUE else 2 if op is Op.BETWEEN else 1):
        raise TreecError(f'"{op}" cannot take {len(values)} values.')
    checked = tuple([operand(declared, value, op in _ORDER) for value in values])
    if op is Op.BETWEEN and declared.position(checked[0]) > declared.position(checked[1]):
        raise TreecError("This range is empty. Write the lower bound first.")
    if not versus:
        return Comparison(name, op, checked)
    if op is not Op.IN or not declared.labels:
        raise TreecError('"versus" goes between two lists of labels, as in x in ["a"] versus ["b"].')
    distinct([*values, *(others := tuple(operand(declared, value) for value in versus))], "The label")
    return Comparison(name, op, checked, others)


def make_join(every: bool, parts: Sequence[Condition]) -> Condition:
    """One spelling for each grouping: "a and (b and c)" is "a and b and c"."""
    kind = All if every else AnyOf
    flat = [inner for part in parts for inner in (part.parts if isinstance(part, kind) else (part,))]
    if not flat:
        raise TreecError("A group of conditions cannot be empty.")
    return flat[0] if len(flat) == 1 else kind(tuple(flat))


def check_nesting(depth: int) -> None:
    """`depth` counts the groups around a comparison: each "and", "or" and "first known"."""
    if depth > MAX_CONDITION_DEPTH:
        raise TreecError(f"This condition nests over {MAX_CONDITION_DEPTH} deep. Use nested blocks instead.")


def make_first_known(parts: Sequence[object], default: object) -> FirstKnown:
    checked = [part for part in parts if isinstance(part, Comparison) and part.values]
    if not checked or len(checked) != len(parts) or not isinstance(default, bool):
        raise TreecError('"first known" takes plain comparisons, then "else true" or "else false".')
    if len(parts) > MAX_SURROGATES + 1:
        raise TreecError(f"A split can have {MAX_SURROGATES} surrogates at most. Remove the last ones.")
    return FirstKnown(tuple(checked), default)


def make_decision(output: Output, value: object, attributes: Mapping[str, Any]) -> Decision:
    decision = Decision(operand(output, value))  # type: ignore[arg-type]
    for attribute, given in attributes.items():
        if output.labels and attribute == "counts":
            found = _amounts(output, given, "A count")
            decision.counts = {label: count for label, count in found.items() if count}
        elif not output.labels and attribute == "rows":
            decision.rows = amount(given, "The number of rows")
        elif attribute == "interval":
            decision.interval = _interval(given)
        else:
            wanted = "counts" if output.labels else "rows"
            raise TreecError(f'{show(attribute)} cannot follow a decision. Write "{wanted}" or "because".')
    return decision


def _interval(given: object) -> tuple[float, float]:
    ends = given if isinstance(given, list) else []
    if len(ends) != 2 or not all(type(end) in (int, float) for end in ends) or ends[0] > ends[1]:
        raise TreecError("Write an interval as its two ends, the lower first, as in interval [0.2, 0.4].")
    check_finite(max(map(abs, ends)))
    return ends[0], ends[1]


def reason(text: object) -> str | None:
    if text is None or isinstance(text, str):
        return text
    raise TreecError('Write the reason as text, as in because "Income too low".')


def make_row(given: Sequence[Condition]) -> tuple[Comparison, ...]:
    row = [
        part for part in given if isinstance(part, Comparison) and part.op in (Op.EQ, Op.MISSING, Op.UNKNOWN)
    ]
    if len(row) < len(given):
        raise TreecError('An "expect" line states one row. Use only "=", "is missing" and "is unknown".')
    distinct((part.input for part in row), "The input")
    return tuple(row)


def make_statistics(figures: Mapping[str, object], notes: Notes) -> SplitStatistics:
    if not figures or not all(figures):
        raise TreecError("A split line needs named figures, as in split adjusted_p = 0.01.")
    return SplitStatistics({name: amount(value, name, smallest=0) for name, value in figures.items()}, notes)


def make_learner(algorithm: str, options: dict[str, Any], notes: Notes) -> Learner:
    for name, option in options.items():
        keys, values = (option, option.values()) if isinstance(option, dict) else ((), option)
        values = values if isinstance(option, dict | list) else [option]
        plain = all(isinstance(value, str | int | float) for value in values)
        if not name or not plain or not all(isinstance(key, str) for key in keys):
            raise TreecError(f"The option {show(name)} must be text, a number, or a list or table of those.")
    return Learner(algorithm, options, notes)
