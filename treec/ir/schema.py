"""What a model reads and what it decides."""

from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

Label = str | int | bool
Value = Label | float | date | datetime  # a datetime is UTC and carries no zone

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


class Kind(StrEnum):
    NUMBER = "number"
    INTEGER = "integer"
    BOOLEAN = "boolean"
    CATEGORY = "category"
    ORDERED = "ordered"
    DATE = "date"
    TIMESTAMP = "timestamp"

    @property
    def has_labels(self) -> bool:
        return self in _LABELLED


_LABELLED = frozenset({Kind.BOOLEAN, Kind.CATEGORY, Kind.ORDERED})
BOOLEAN_LABELS = (False, True)


CALENDAR = {Kind.DATE: (date.min, date.max), Kind.TIMESTAMP: (datetime.min, datetime.max)}


class Notes(NamedTuple):
    """The comments of one line, without their `#`."""

    above: tuple[str, ...] = ()
    beside: str | None = None


NO_NOTES = Notes()


@dataclass
class Variable:
    name: str
    kind: Kind
    labels: tuple[Label, ...] = ()
    notes: Notes = NO_NOTES

    @cached_property
    def codes(self) -> dict[Label, int]:
        return {label: code for code, label in enumerate(self.labels)}

    @cached_property
    def label_type(self) -> type:
        return type(self.labels[0])


@dataclass
class Input(Variable):
    markers: tuple[Value, ...] = ()  # values that stand for "missing"

    def position(self, value: Value) -> float:
        """Where a value lies on this input's axis: a number, a label's code, days or microseconds.

        Every label that is not declared shares the code after the last.
        """
        if self.labels:
            return self.codes.get(value, len(self.labels))  # type: ignore[arg-type]
        if isinstance(value, datetime):
            return (value - _EPOCH) // _MICROSECOND
        if isinstance(value, date):
            return (value - _EPOCH.date()).days
        assert not isinstance(value, str)
        return value


@dataclass
class Output(Variable):
    costs: dict[Label, dict[Label, float]] = field(default_factory=dict)  # [actual][decided]; else 0 or 1
    class_weights: dict[Label, float] = field(default_factory=dict)  # multiply the counts; else 1
    smoothing: float = 0  # added to each class's count

    def cost(self, actual: Label, decided: Label) -> float:
        return self.costs.get(actual, {}).get(decided, float(actual != decided))


def value_at(kind: Kind, position: float) -> Value:
    """The inverse of `Input.position` for the kinds that have no labels."""
    if kind is Kind.TIMESTAMP:
        return _EPOCH + int(position) * _MICROSECOND
    if kind is Kind.DATE:
        return _EPOCH.date() + timedelta(days=int(position))
    return int(position) if kind is Kind.INTEGER else float(position)
