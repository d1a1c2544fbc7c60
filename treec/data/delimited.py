"""CSV and its relatives, read as text so that nothing is changed before its type is known."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import IO, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from treec.data.cells import BATCH_CELLS, UNTYPED, as_text
from treec.data.layout import HEAD_ROWS, Row, find_header, usual_width
from treec.data.source import Source
from treec.data.table import Table
from treec.data.text import TextFormat
from treec.errors import TreecError, counted, show

_BLOCK_BYTES = 1 << 22


class _Layout(NamedTuple):
    delimiter: str
    spaced: bool = False  # a space follows each delimiter
    lines_above: int = 0  # up to and including the header
    names: tuple[str, ...] = ()


def read_delimited(source: Source, form: TextFormat, streaming: bool) -> tuple[Table, Iterator[pa.Table]]:
    source.decode(form.encoding)
    layout = _find_layout(source, form.delimiter)
    schema = pa.schema([pa.field(name, pa.string(), metadata=UNTYPED) for name in layout.names])

    def locate(row: int) -> str:
        return f"line {next(islice(_data_rows(source, layout), row, None))[0]}"

    batches = (pa.table(columns, schema=schema) for columns in _columns(source, layout, streaming))
    heading = Table(schema.empty_table(), source.name, replace(form, delimiter=layout.delimiter), locate)
    return heading, _without_blank_end(batches) if len(schema) > 1 else batches


def _records(source: Source, layout: _Layout, strict: bool = False) -> Iterator[Row]:
    """Each row, with the line that it ends on."""
    with source.text() as text:
        reader = csv.reader(text, delimiter=layout.delimiter, skipinitialspace=layout.spaced, strict=strict)
        line = 0
        try:
            for cells in reader:
                yield (line := reader.line_num), cells
        except csv.Error as error:
            raise TreecError(
                f"{source.name}, line {line + 1}: this is not CSV: {error}. Look for an unclosed quote."
            ) from None


def _data_rows(source: Source, layout: _Layout) -> Iterator[Row]:
    """In a table of one column, a blank line is a missing value."""
    width = len(layout.names)
    for line, cells in _records(source, layout):
        if line <= layout.lines_above:
            continue
        if len(cells) == width or (width == 1 and not cells):
            yield line, cells or [""]
        elif "".join(cells).strip():
            raise TreecError(
                f"{source.name}, line {line}: this row has {counted(len(cells), 'cell')} and the header "
                f"has {width}. "
                f"Remove the row, or put quotes round any cell that holds {show(layout.delimiter)}."
            )


def _find_layout(source: Source, stated: str | None) -> _Layout:
    """The delimiter that gives the most rows one width, and the header below any title.

    csv.Sniffer gives up on a title, and DuckDB's sniffer skips the rows above a ragged one.
    """
    choices, fault = [], None
    for delimiter in stated or ",;\t|":
        rows = _records(source, _Layout(delimiter, spaced=True))
        try:
            head = list(islice((row for row in rows if "".join(row[1]).strip()), HEAD_ROWS))
        except TreecError as error:
            fault = fault or error
            continue
        if not head:
            raise TreecError(f"{source.name}: the file is empty. It needs a header line, then the rows.")
        (width, n_rows), (line, names) = usual_width(head), find_header(head)
        choices.append(((width > 1, len(names) == width, n_rows, width), delimiter, line, tuple(names)))
    if fault and not choices:
        raise fault
    _, delimiter, line, names = max(choices, key=lambda choice: choice[0])
    typed = next(tuple(cells) for end, cells in _records(source, _Layout(delimiter)) if end >= line)
    spaced = len(typed) > 1 and all(name.startswith(" ") for name in typed[1:])
    return _Layout(delimiter, spaced, line, names if spaced else typed)


def _columns(source: Source, layout: _Layout, streaming: bool) -> Iterator[list[pa.Array]]:
    """Arrow's reader is fast. Python's takes over where that stops: it skips spaces, and knows the line."""
    done = 0
    try:
        if not layout.spaced:
            for batch in _arrow_batches(source, layout, streaming):
                done += len(batch)
                yield batch.columns
            _refuse_open_quote(source, layout, batch[-1][-1].as_py() if done and len(batch) else None)
            return
    except pa.ArrowInvalid:
        pass
    rows, last = (cells for _, cells in islice(_data_rows(source, layout), done, None)), None
    while some := list(islice(rows, BATCH_CELLS // len(layout.names) + 1)):
        yield [pa.array([cell or None for cell in cells], pa.string()) for cells in zip(*some, strict=True)]
        last = some[-1][-1]
    _refuse_open_quote(source, layout, last)


def _arrow_batches(source: Source, layout: _Layout, streaming: bool) -> Iterator[pa.RecordBatch]:
    # No Python callback goes in: one that Arrow's threads still hold at exit aborts the process.
    places = [str(place) for place in range(len(layout.names))]
    content = (pyarrow.csv.open_csv if streaming else pyarrow.csv.read_csv)(
        pa.OSFile(source.path),
        pyarrow.csv.ReadOptions(column_names=places, skip_rows=layout.lines_above, block_size=_BLOCK_BYTES),
        pyarrow.csv.ParseOptions(
            delimiter=layout.delimiter, newlines_in_values=True, ignore_empty_lines=len(places) > 1
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(places, pa.string()), null_values=[""], strings_can_be_null=True
        ),
    )
    yield from content if streaming else content.to_batches()


def _refuse_open_quote(source: Source, layout: _Layout, last_cell: str | None) -> None:
    """A quote that is never closed takes in the rest of the file, and both readers let it."""
    if last_cell and ("\n" in last_cell or "\r" in last_cell):
        for _ in _records(source, layout, strict=True):
            pass


def _without_blank_end(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Spreadsheets pad a file with rows of bare delimiters. Between other rows, such a row counts."""
    waiting: list[pa.Table] = []
    for batch in batches:
        end = len(batch)
        if all(column.null_count for column in batch.columns):
            filled = pc.indices_nonzero(pc.coalesce(*batch.columns).is_valid())
            end = filled[-1].as_py() + 1 if len(filled) else 0
        if end:
            yield from (*waiting, batch[:end])
            waiting = []
        if end < len(batch):
            waiting.append(batch[end:])


def write_delimited(batches: Iterable[pa.Table], stream: IO[bytes], delimiter: str, decimal: str) -> None:
    """Quote only the cells that need it, so that a file's own columns come back as they were."""

    def write(columns: list[pa.Array]) -> None:
        cells = [_quoted(column, delimiter) for column in columns]
        cells[-1] = pc.binary_join_element_wise(cells[-1], "\n", "", null_handling="replace")
        stream.write(_characters(pc.binary_join_element_wise(*cells, delimiter, null_handling="replace")))

    for place, batch in enumerate(batches):
        if not place:
            write([pa.array([name]) for name in batch.column_names])
        for part in batch.to_batches(1 << 16):
            if len(part):
                write(
                    [as_text(*named, decimal) for named in zip(part.columns, part.schema.names, strict=True)]
                )


def _quoted(cells: pa.Array, delimiter: str) -> pa.Array:
    specials, characters = f'"\r\n{delimiter}', _characters(cells).to_pybytes()
    if not any(special in characters for special in specials.encode()):
        return cells
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    pattern = "".join(f"\\x{special:02x}" for special in specials.encode())
    return pc.if_else(pc.match_substring_regex(cells, f"[{pattern}]"), quoted, cells)


def _characters(cells: pa.Array) -> pa.Buffer:
    """The text of all the cells, end to end, without a copy."""
    _, offsets, characters = cells.buffers()
    bounds = memoryview(offsets).cast("i")
    return characters[bounds[cells.offset] : bounds[cells.offset + len(cells)]]
