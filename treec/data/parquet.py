"""Parquet files, and folders of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from treec.data.source import Source
from treec.data.table import Table
from treec.data.text import TextFormat
from treec.errors import TreecError, printable, show

_BATCH_CELLS = 1 << 21


def read_parquet(source: Source, form: TextFormat, streaming: bool) -> tuple[Table, Iterator[pa.Table]]:
    def batches() -> Iterator[pa.Table]:
        with _faults_named(source.name):
            schema, files = _files(source.path)
        yield pa.Table.from_batches([], schema)
        for path, keys in files:
            with _faults_named(source.name if path == source.path else path):
                for content in _contents(path, streaming):
                    yield content if path == source.path else _conformed(content, keys, schema, path)

    rest = batches()
    return Table(next(rest), source.name, stated=form), rest


def count_cells(path: str) -> int:
    with _faults_named(path):
        files = [file for file, _ in _files(path)[1]] if Path(path).is_dir() else [path]
        return sum(int(each.num_rows * each.num_columns) for each in map(pq.read_metadata, files))


def _files(path: str) -> tuple[pa.Schema, list[tuple[str, dict[str, Any]]]]:
    """The columns, and each file with the values that folders such as year=2024 give its rows."""
    if not Path(path).is_dir():
        return pq.read_schema(path), [(path, {})]
    import pyarrow.dataset as ds

    folder = ds.dataset(Path(path), format="parquet", partitioning="hive")
    parts = sorted(folder.get_fragments(), key=lambda part: part.path)
    if not parts:
        raise TreecError(f"{path}: this is a folder with no Parquet files in it. Name the table's file.")
    schemas = [folder.schema, *(part.physical_schema for part in parts)]
    files = [(part.path, ds.get_partition_keys(part.partition_expression)) for part in parts]
    return pa.unify_schemas(schemas, promote_options="permissive"), files


def _contents(path: str, streaming: bool) -> Iterator[pa.Table]:
    # Buffered, a row group of any size is read a page at a time.
    with pq.ParquetFile(path, buffer_size=streaming << 16, pre_buffer=False) as file:
        if not streaming:
            yield file.read()
            return
        for batch in file.iter_batches(max(_BATCH_CELLS // max(len(file.schema), 16), 1024)):
            yield pa.Table.from_batches([batch])


def _conformed(content: pa.Table, keys: dict[str, Any], schema: pa.Schema, path: str) -> pa.Table:
    columns = []
    for field in schema:
        if field.name in content.column_names:
            columns.append(content[field.name].cast(field.type))
        elif field.name in keys:
            columns.append(pa.repeat(pa.scalar(keys[field.name], field.type), len(content)))
        else:
            raise TreecError(
                f"{path}: it lacks the column {show(field.name)}, which other files in the folder have. "
                "Add it, or move the file away."
            )
    return pa.table(columns, schema=schema)


@contextmanager
def _faults_named(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        what = (
            "a folder of Parquet files with the same columns"
            if Path(name).is_dir()
            else "a whole Parquet file"
        )
        raise TreecError(f"{name}: this is not {what}: {printable(str(error))}") from None


def write_parquet(batches: Iterator[pa.Table], path: Path) -> None:
    first = next(batches)
    # Trying a dictionary for measurements takes most of the time, and seldom saves space.
    repeating = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(path, first.schema, use_dictionary=repeating) as writer:
        writer.write_table(first)
        for batch in batches:
            writer.write_table(batch)
