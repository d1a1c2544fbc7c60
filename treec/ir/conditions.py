"""Conditions as they are written. `treec.passes` turns them into regions."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from treec.ir.schema import Value


class Op(StrEnum):
    LT = "<"
    LE = "<="
    GT = ">"
    GE = ">="
    EQ = "="
    NE = "!="
    BETWEEN = "between"
    IN = "in"
    NOT_IN = "not in"
    MISSING = "is missing"
    NOT_MISSING = "is not missing"
    UNKNOWN = "is unknown"


@dataclass(slots=True)
class Comparison:
    input: str
    op: Op
    values: tuple[Value, ...] = ()
    versus: tuple[Value, ...] = ()  # within FirstKnown: the only labels that count as a "no"


@dataclass(slots=True)
class All:
    parts: tuple["Condition", ...]


@dataclass(slots=True)
class AnyOf:
    parts: tuple["Condition", ...]


@dataclass(slots=True)
class FirstKnown:
    """A split with surrogates: the first comparison that can judge the row gives the answer."""

    parts: tuple[Comparison, ...]
    default: bool


Condition = Comparison | All | AnyOf | FirstKnown


def comparisons(condition: Condition) -> Iterator[Comparison]:
    if isinstance(condition, Comparison):
        yield condition
    else:
        for part in condition.parts:
            yield from comparisons(part)
