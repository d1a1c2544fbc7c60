"""Tables from, and to, files and other libraries."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa

from treec import progress
from treec.data.delimited import read_delimited, write_delimited
from treec.data.json_lines import read_json_lines, write_json_lines
from treec.data.layout import refuse_totals, refuse_units
from treec.data.source import COMPRESSIONS, Source, suffixes
from treec.data.table import Table
from treec.data.text import TextFormat
from treec.errors import TreecError
from treec.files import PathLike, reading, replacing

_FORMATS = {  # by suffix; any other is delimited text
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".feather", ".arrow", ".orc", ".sav", ".dta", ".sas7bdat", ".rds", ".pkl"), "other"),
}


def as_table(data: Any, form: TextFormat | None = None) -> Table:
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        return read_table(data, form)
    if isinstance(data, pd.DataFrame):
        return Table(data, stated=form or TextFormat())
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
        return Table(_from_arrow(data), stated=form or TextFormat())
    remedy = "call collect() on it" if hasattr(data, "collect") else "wrap the data in pandas.DataFrame"
    raise TreecError(
        f"Expected a DataFrame or a file's path, not {type(data).__name__}. Columns are found by name, so "
        f"{remedy}."
    )


def _from_arrow(data: Any) -> pa.Table:
    content = pa.table(data)
    for place, field in enumerate(content.schema):
        # Polars lists a Categorical's labels as it met them, in any column. Its Enum has a real order.
        if pa.types.is_dictionary(field.type) and pa.types.is_string_view(field.type.value_type):
            coded = content[place].cast(
                pa.dictionary(field.type.index_type, pa.large_string(), field.type.ordered)
            )
            content = content.set_column(
                place, field.name, coded if field.type.ordered else coded.cast(pa.large_string())
            )
    return content


def read_table(path: PathLike, form: TextFormat | None = None) -> Table:
    """The path "-" is standard input."""
    form = form or TextFormat()
    with _faults_named(path, form), progress.task("Reading"):
        heading, batches = _open(path, form, streaming=False)
        table = replace(heading, content=pa.concat_tables(list(batches) or [heading.content]))
    if table.text:
        refuse_units(table)
        refuse_totals(table)
    return table


def read_batches(path: PathLike, form: TextFormat) -> Iterator[Table]:
    """The table in parts that fit in memory. There is always one, though it may have no rows."""
    with _faults_named(path, form):
        heading, batches = _open(path, form, streaming=True)
        table, start = heading, 0
        for content in filter(len, batches):
            if start:
                yield table
            table = replace(heading, content=content, locate=_from_row(heading.locate, start))
            if table.text and not start:
                refuse_units(table)
            start += len(content)
    if table.text:
        refuse_totals(table)
    yield table


def _from_row(locate: Callable[[int], str], start: int) -> Callable[[int], str]:
    return lambda row: locate(start + row)


def _open(path: PathLike, form: TextFormat, streaming: bool) -> tuple[Table, Iterator[pa.Table]]:
    """A table with no rows, and the rows in batches. Libraries are imported for the format in hand."""
    source = Source(os.fspath(path))
    match form.file_format or _FORMATS.get(source.suffix, "csv"):
        case "csv":
            return read_delimited(source, form, streaming)
        case "jsonl":
            return read_json_lines(source, form)
        case "excel":
            from treec.data.workbooks import read_workbook

            return read_workbook(source, form)
        case "parquet":
            from treec.data.parquet import read_parquet

            return read_parquet(source, form, streaming)
    raise TreecError(
        f"{path}: treec reads CSV, Excel, JSON Lines and Parquet. Save the table as one of those."
    )


@contextmanager
def _faults_named(path: PathLike, form: TextFormat) -> Iterator[None]:
    name = "standard input" if path == "-" else path
    with reading(name):
        try:
            yield
        except UnicodeError:
            raise TreecError(
                f'{name}: this is not {form.encoding or "UTF-8"} text. Name its encoding with the "encoding" '
                "option, as in --encoding cp1252 or --encoding utf-16, or save it as CSV UTF-8. If it is "
                'not text at all, give "file_format".'
            ) from None


def write_table(content: pa.Table, path: PathLike | None) -> None:
    write_batches(iter([content]), path, TextFormat())


def write_batches(batches: Iterator[pa.Table], path: PathLike | None, like: TextFormat) -> None:
    """In the format that the name gives; without one, CSV on standard output. `like` describes the input."""
    suffix, compression = suffixes(os.fspath(path or ""))
    file_format, decimal = _FORMATS.get(suffix, "csv"), like.decimal or "."
    delimiter = like.delimiter or ","
    delimiter = "\t" if suffix == ".tsv" else "," if (suffix, delimiter) == (".csv", "\t") else delimiter
    if path is None:
        write_delimited(batches, sys.stdout.buffer, delimiter, decimal)
        return
    is_text = file_format == "csv" or (file_format == "jsonl" and suffix != ".json")
    if compression not in ("", *COMPRESSIONS) or not (
        is_text or (not compression and (file_format == "parquet" or suffix == ".xlsx"))
    ):
        raise TreecError(f"{path}: end the name in .csv, .tsv, .jsonl, .parquet or .xlsx, or as in .csv.gz.")
    with replacing(path) as scratch, ExitStack() as stack:
        if file_format == "parquet":
            from treec.data.parquet import write_parquet

            write_parquet(batches, scratch)
        elif file_format == "excel":
            from treec.data.workbooks import write_workbook

            write_workbook(batches, scratch, decimal)
        else:
            stream = stack.enter_context(scratch.open("wb"))
            stream = stack.enter_context(COMPRESSIONS[compression](stream, "w")) if compression else stream
            if file_format == "jsonl":
                write_json_lines(batches, stream, decimal)
            else:
                write_delimited(batches, stream, delimiter, decimal)
