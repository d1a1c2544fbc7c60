"""Building conditions, some of whose parts are already decided."""

from collections.abc import Iterable, Sequence
from typing import Any

from treec.ir import Comparison, Condition, Op
from treec.ir.validate import make_join

Truth = Condition | bool


def all_of(parts: Iterable[Truth]) -> Truth:
    return _joined(True, parts)


def any_of(parts: Iterable[Truth]) -> Truth:
    return _joined(False, parts)


def _joined(every: bool, parts: Iterable[Truth]) -> Truth:
    kept = []
    for part in parts:
        if not isinstance(part, bool):
            kept.append(part)
        elif part != every:
            return part
    return make_join(every, kept) if kept else every


def is_missing(column: str) -> Comparison:
    return Comparison(column, Op.MISSING)


def among(column: str, values: Sequence[Any]) -> Truth:
    return bool(values) and Comparison(column, Op.IN if len(values) > 1 else Op.EQ, tuple(values))


def present_but(column: str, values: Sequence[Any]) -> Comparison:
    op = Op.NOT_IN if len(values) > 1 else Op.NE if values else Op.NOT_MISSING
    return Comparison(column, op, tuple(values))
