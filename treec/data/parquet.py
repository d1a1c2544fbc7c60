"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from treec.data.source import Source
from treec.data.table import Table
from treec.data.text import TextFormat
from treec.errors import TreecError, printable

_BATCH_CELLS = 1 << 21


def read_parquet(source: Source, form: TextFormat, streaming: bool) -> tuple[Table, Iterator[pa.Table]]:
    def batches() -> Iterator[pa.Table]:
        try:
            # Buffered, a row group of any size is read a page at a time.
            file = pq.ParquetFile(source.path, buffer_size=streaming << 16, pre_buffer=False)
            yield file.schema_arrow.empty_table()
            if not streaming:
                yield file.read()
                return
            for batch in file.iter_batches(max(_BATCH_CELLS // max(len(file.schema), 16), 1024)):
                yield pa.Table.from_batches([batch])
        except (pa.ArrowException, OSError) as error:
            raise TreecError(
                f"{source.name}: this is not a whole Parquet file: {printable(str(error))}"
            ) from None

    rest = batches()
    return Table(next(rest), source.name, stated=form), rest


def write_parquet(batches: Iterator[pa.Table], path: Path) -> None:
    first = next(batches)
    # Trying a dictionary for measurements takes most of the time, and seldom saves space.
    repeating = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(path, first.schema, use_dictionary=repeating) as writer:
        writer.write_table(first)
        for batch in batches:
            writer.write_table(batch)
