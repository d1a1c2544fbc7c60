"""Tables from, and to, files and other libraries."""

import os
import sys
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from treec.data.delimited import read_delimited, write_delimited
from treec.data.table import Table
from treec.data.text import TextFormat
from treec.errors import TreecError, printable, show
from treec.files import PathLike, reading, replacing

_PARQUET = (".parquet", ".pq")
_NOT_TEXT = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".zip", ".xz", ".feather", ".sav", ".pkl")


def as_table(data: Any, form: TextFormat | None = None) -> Table:
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        return read_table(data, form)
    if isinstance(data, pd.DataFrame):
        return Table(data)
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.Series):
        return Table(pa.table(data))
    raise TreecError(
        f"Expected a DataFrame or a file's path, not {type(data).__name__}. Columns are found by name, so "
        "wrap the data in pandas.DataFrame."
    )


def read_table(path: PathLike, form: TextFormat | None = None) -> Table:
    form = form or TextFormat()
    if form.decimal not in (None, ".", ","):
        raise TreecError(f'The decimal mark must be "." or ",", not {show(form.decimal)}.')
    with reading(path):
        Path(path).open("rb").close()
        if not Path(path).is_file():
            raise TreecError(f"{path}: this is not a regular file. Save the table to one first.")
        if _suffix(path) in _NOT_TEXT:
            raise TreecError(f"{path}: treec reads CSV and Parquet. Save the table as one of those.")
        if _suffix(path) not in _PARQUET:
            return read_delimited(str(path), form)
        import pyarrow.parquet

        try:
            return Table(pyarrow.parquet.ParquetFile(path).read(), str(path))
        except pa.ArrowException as error:
            raise TreecError(f"{path}: this is not a whole Parquet file: {printable(str(error))}") from None


def write_table(content: pa.Table, path: PathLike | None) -> None:
    """Parquet or delimited text, by the file's name. Without a path, CSV goes to standard output."""
    if path is None:
        write_delimited(content, sys.stdout.buffer, ",")
        return
    with replacing(path) as scratch:
        if _suffix(path) in _PARQUET:
            import pyarrow.parquet

            pyarrow.parquet.write_table(content, scratch)
        elif _suffix(path) in _NOT_TEXT:
            raise TreecError(f"{path}: treec writes CSV and Parquet. End the name in .csv or .parquet.")
        else:
            with pa.output_stream(scratch) as stream:
                write_delimited(content, stream, "\t" if ".tsv" in Path(path).suffixes else ",")


def _suffix(path: PathLike) -> str:
    return Path(path).suffix.lower()
