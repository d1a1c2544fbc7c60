"""Columns from cells that each have a type of their own, as in a sheet or JSON, and back again."""

import json
import re
from collections.abc import Sequence, Set
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from treec.errors import TreecError, show

BATCH_CELLS = 1 << 19  # held as Python objects at a time

# A field's metadata, for text that stands for something else.
UNTYPED = {b"cells": b"untyped"}  # a cell that spells a number is that number
NESTED = {b"cells": b"json"}

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_EXACT_DIGITS = 15
_HELD_AS: list[tuple[set[type], pa.DataType]] = [
    ({str}, pa.string()),
    ({bool}, pa.bool_()),
    ({int}, pa.int64()),
    ({int, Decimal}, pa.decimal128(38)),
    ({int, float}, pa.float64()),
    ({date}, pa.date32()),
    ({date, datetime}, pa.timestamp("us")),
]


def field_for(name: str, types: Set[type]) -> pa.Field:
    """The one type that holds cells of these types. Failing that, text."""
    for fitting, held in _HELD_AS:
        if types - {type(None)} <= fitting:
            return pa.field(name, held)
    return pa.field(name, pa.string(), metadata=NESTED if types & {list, dict} else UNTYPED)


def to_array(values: Sequence[Any], field: pa.Field, decimal: str | None = None) -> pa.Array:
    if field.metadata == NESTED:
        values = [None if value is None else json.dumps(value, ensure_ascii=False) for value in values]
    elif field.metadata == UNTYPED:
        values = [value if value is None else spelled(value, decimal) for value in values]
    elif pa.types.is_timestamp(field.type):
        values = [datetime(*value.timetuple()[:3]) if type(value) is date else value for value in values]
    return pa.array(values, field.type)


def spelled(value: Any, decimal: str | None = None) -> str:
    if isinstance(value, float):
        return repr(value).replace(".", decimal or ".")
    return str(value).lower() if isinstance(value, bool) else str(value)


def as_text(column: pa.Array, name: str, decimal: str | None) -> pa.Array:
    """The cells as a CSV file would have them."""
    try:
        cells = column.cast(pa.string())
    except pa.ArrowException:
        raise TreecError(f"The column {show(name)} does not fit in cells. Write a .parquet file.") from None
    fractional = pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)
    return pc.replace_substring(cells, ".", ",") if fractional and decimal == "," else cells


def to_values(column: pa.ChunkedArray, field: pa.Field, decimal: str | None) -> list[Any]:
    """Python values. An untyped cell becomes a Decimal only if that loses nothing: 007 stays text."""
    if field.metadata != UNTYPED:
        try:
            return column.to_pylist()  # type: ignore[no-any-return]
        except OverflowError:
            raise TreecError(
                f"The column {show(field.name)} has a date past 9999. Write CSV or Parquet."
            ) from None
    swap = str.maketrans(",.", ".,") if decimal == "," else {}
    return [
        Decimal(plain)
        if cell and _PLAIN_NUMBER.fullmatch(plain := cell.translate(swap)) and _is_exact(plain)
        else cell
        for cell in column.to_pylist()
    ]


def _is_exact(number: str) -> bool:
    return len(number) <= _EXACT_DIGITS or ("." in number and repr(float(number)) == number)
