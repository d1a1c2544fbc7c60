"""Import a model from another tool."""

import os
from typing import Any

import pyarrow as pa

from treec import ir
from treec.collector import collector_paused
from treec.data.files import as_table
from treec.data.inference import infer
from treec.data.table import Table
from treec.data.text import TextFormat
from treec.data.typed import to_arrow
from treec.errors import TreecError
from treec.importers.request import Example, Request
from treec.importers.sources import read_file, read_object
from treec.workflow.model_files import read_bytes


def import_model(source: Any, request: Request, data: Any, form: TextFormat) -> ir.Model:
    if data is not None:
        table = as_table(data, form)
        request.examples = {name: _example(table, name) for name in table.names}
    with collector_paused():
        if not isinstance(source, str | os.PathLike):
            return read_object(source, request)
        content = read_bytes(source)
        try:
            return read_file(content, request)
        except TreecError as error:
            raise TreecError(f"{source}: {error}") from None


def _example(table: Table, name: str) -> Example:
    try:
        column = infer(table, name)
    except TreecError:  # the model may not read this column, and if it does, it says what it holds
        return Example(ir.Kind.NUMBER)
    if column.values.dtype.kind == "f" and not table.text:
        return Example(ir.Kind.NUMBER, column.values.dtype == "float32")  # even if these rows are all whole
    is_categorical = bool(column.labels) and pa.types.is_dictionary(to_arrow(table.raw(name)).type)
    return Example(column.kind, categories=column.labels if is_categorical else None)
