"""Decide what a training column is, from its values and from what the user has said of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from treec.data.binding import read_as
from treec.data.column import CellError, Column, is_whole
from treec.data.lookalikes import settle_lookalikes
from treec.data.table import Table
from treec.data.text import infer_kind, read_cells, stray_label
from treec.data.typed import is_text, to_arrow
from treec.errors import show
from treec.ir import Kind, Label

_LISTED = (Kind.CATEGORY, Kind.ORDERED)


def infer(table: Table, name: str, kind: Kind | None = None, levels: Sequence[Any] | None = None) -> Column:
    """`kind` and `levels` are the user's word. Levels alone make a column ordered."""
    if levels is not None:
        kind = kind or Kind.ORDERED
    if table.text and kind is None:
        with table.reading(name):
            cells = to_arrow(table.raw(name))
        with table.reading(name, f'If it holds labels, say so with "types": --types {name}=category.'):
            column = read_cells(cells, infer_kind(cells, table.text), table.text, table.habits[name])
        with table.reading(name):
            return settle_lookalikes(column, table.text)
    with table.reading(name):
        if kind is None:
            return _as_held(table, name)
        column = _labelled(table, name, kind) if kind in _LISTED else _stated(table, name, kind)
        return column if levels is None else _in_order(column, levels)


def _as_held(table: Table, name: str) -> Column:
    column = table.typed(name)
    stray = stray_label(list(map(str, column.labels))) if column.kind is Kind.CATEGORY else None
    if stray is not None and is_text(to_arrow(table.raw(name)).type):
        raise CellError(
            f'It holds numbers as text, and {show(stray)} among them. Convert it, or give its "types" as '
            "number or category.",
            int(((column.values == column.labels.index(stray)) & ~column.missing()).argmax()),
        )
    return column


def _stated(table: Table, name: str, kind: Kind) -> Column:
    if not table.text and is_text((cells := to_arrow(table.raw(name))).type):
        table = Table(pa.table({name: cells}), text=table.stated)
    column = read_as(table, name, kind)
    if kind is Kind.INTEGER and not is_whole(column.values):
        raise CellError("It holds fractions, so it cannot be an integer. Make its type number.")
    return column


def _labelled(table: Table, name: str, kind: Kind) -> Column:
    column = settle_lookalikes(table.typed(name), table.text)
    if table.text and column.labels and all(map(_is_plain_integer, column.labels)):
        numbers = tuple(map(int, column.labels))
        column = replace(column, labels=numbers).recoded(kind, tuple(sorted(numbers)))
    if not column.labels and not column.missing().all():
        if column.kind in (Kind.DATE, Kind.TIMESTAMP) or not is_whole(column.values):
            raise CellError("Only text, whole numbers and booleans can be labels. Convert the column.")
        column = column.as_labels()
    return replace(column, kind=kind)


def _is_plain_integer(label: Label) -> bool:
    digits = str(label).removeprefix("-")
    return digits.isascii() and digits.isdigit() and len(digits) < 19 and str(int(label)) == label


def label_for(given: Any, labels: Sequence[Label]) -> Any:
    """The label that an option means. The command line can only spell it as text."""
    given = given.item() if isinstance(given, np.generic) else given
    if not labels or type(given) is type(labels[0]):
        return given
    if isinstance(labels[0], bool):
        return {"true": True, "false": False}.get(str(given).lower(), given)
    if isinstance(labels[0], int):
        return int(given) if _is_plain_integer(str(given)) else given
    return str(given)


def _in_order(column: Column, levels: Sequence[Any]) -> Column:
    labels = tuple(dict.fromkeys(label_for(level, column.labels) for level in levels))
    ordered = column.recoded(column.kind, labels)
    unlisted = (ordered.values == len(labels)) & ~ordered.missing()
    if unlisted.any():
        row = int(unlisted.argmax())
        raise CellError(f'{show(column.labels[column.values[row]])} is not among its "levels". Add it.', row)
    return ordered
