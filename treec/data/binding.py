"""Read a table's column as what a model declares it to be."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treec import ir
from treec.data.column import DAY, CellError, Column
from treec.data.lookalikes import settle_lookalikes
from treec.data.table import Table
from treec.data.text import read_cells, starts_with_truth
from treec.data.typed import to_arrow
from treec.ir import Kind
from treec.ir.schema import BOOLEAN_LABELS, Variable

_FRACTION = re.compile(r"-?(0|[1-9]\d*)(\.0|(\.\d*[1-9])?e[-+]\d+|\.\d*[1-9])")
_NUMERIC = (Kind.NUMBER, Kind.INTEGER)
_TEMPORAL = (Kind.DATE, Kind.TIMESTAMP)
_LABEL_KINDS = {str: Kind.CATEGORY, int: Kind.INTEGER, bool: Kind.BOOLEAN}
_HOLDS = {
    Kind.NUMBER: "numbers",
    Kind.INTEGER: "whole numbers",
    Kind.BOOLEAN: "true and false",
    Kind.CATEGORY: "text",
    Kind.DATE: "dates",
    Kind.TIMESTAMP: "timestamps",
}


def bind(table: Table, declared: Variable) -> Column:
    """Positions on the axis of an input or output. A label that is not declared follows the last."""
    stored = _LABEL_KINDS[declared.label_type] if declared.labels else declared.kind
    name = declared.name
    if isinstance(declared, ir.Input):
        name = table.spelling_of(name)
        table.place_of(name, "The rules test it, so add it, or give a column that name.")
    markers = declared.markers if isinstance(declared, ir.Input) else ()
    with table.reading(name):
        is_target = stored is Kind.CATEGORY and isinstance(declared, ir.Output)
        column = read_classes(table, name, declared.labels) if is_target else read_as(table, name, stored)
        if stored is Kind.CATEGORY:
            column = settle_lookalikes(column, table.text, [*declared.labels, *map(str, markers)])
    column = without_markers(column, markers)
    if not declared.labels:
        return column
    if stored is Kind.INTEGER:
        return _coded_integers(column, declared)
    return column.recoded(declared.kind, declared.labels)


def _are_fractions(labels: Sequence[ir.Label]) -> bool:
    """Whether these are the text that training gives to classes such as 0.5 and 1.0."""
    return all(isinstance(label, str) and _FRACTION.fullmatch(label) for label in labels)


def read_classes(table: Table, name: str, labels: Sequence[ir.Label]) -> Column:
    """A target whose `labels` are text. Its column may hold the numbers that they stand for."""
    if _are_fractions(labels):
        with suppress(CellError):
            return read_as(table, name, Kind.NUMBER).as_labels(as_text=True)
    return read_as(table, name, Kind.CATEGORY)


def read_as(table: Table, name: str, kind: Kind) -> Column:
    """The column's values as `kind`. A category is text here."""
    if table.text:
        cells = to_arrow(table.raw(name))
        written = Kind.BOOLEAN if kind in _NUMERIC and starts_with_truth(cells) else kind
        column = read_cells(cells, written, table.text, table.habits[name])
    else:
        column = table.typed(name)
    held = _LABEL_KINDS[type(column.labels[0])] if column.labels else column.kind
    # Other libraries train on true and false as 1 and 0, so their models declare such a column a number.
    if column.labels and (held is Kind.INTEGER or (held is Kind.BOOLEAN and kind in _NUMERIC)):
        held = Kind.INTEGER
        column = Column(held, np.array(column.labels, np.int64)[column.values], column.gaps)
    if held is Kind.CATEGORY and kind in _TEMPORAL:
        column = read_cells(
            to_arrow(table.raw(name)).cast(pa.string()), kind, table.stated, table.habits[name]
        )
        held = column.kind
    if held is kind or (held in _NUMERIC and kind in _NUMERIC):
        return replace(column, kind=kind)
    if held in _TEMPORAL and kind in _TEMPORAL:
        return Column(kind, column.values // DAY if kind is Kind.DATE else column.values * DAY, column.gaps)
    missing = column.missing()
    if missing.all():
        return Column(kind, np.zeros(len(missing), np.int64), missing)
    if kind is Kind.BOOLEAN and held in _NUMERIC and np.isin(column.known(), (0, 1)).all():
        return Column(kind, (column.values == 1).view(np.uint8), missing, BOOLEAN_LABELS)
    wanted = f"{_HOLDS[kind]} {'is' if kind is Kind.CATEGORY else 'are'}"
    raise CellError(f"It holds {_HOLDS[held]}, where {wanted} expected. Convert the column.")


def without_markers(column: Column, markers: Sequence[ir.Value]) -> Column:
    if not markers:
        return column
    if column.labels:
        positions: list[float] = [code for code, label in enumerate(column.labels) if label in markers]
    elif column.kind is Kind.CATEGORY:
        return column
    else:
        positions = list(map(ir.Input("", column.kind).position, markers))
    return column.without(np.isin(column.values, np.array(positions)))


def _coded_integers(column: Column, declared: Variable) -> Column:
    labels = np.array(declared.labels)
    held = pa.array(column.values.astype(np.result_type(column.values, labels), copy=False))
    codes = pc.index_in(pc.add(held, 0), pa.array(labels).cast(held.type, safe=False))  # -0.0 + 0 is 0.0
    return Column(declared.kind, codes.fill_null(len(labels)).to_numpy(), column.missing(), declared.labels)
