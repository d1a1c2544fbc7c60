"""CSV and its relatives, read as text so that nothing is changed before its type is known."""

import codecs
import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from treec.data.table import Table
from treec.data.text import TextFormat
from treec.errors import TreecError, printable, show

_HEAD_ROWS = 50


class _Layout(NamedTuple):
    delimiter: str
    lines_above: int  # up to and including the header
    names: list[str]


def read_delimited(path: str, form: TextFormat) -> Table:
    try:
        encoding = codecs.lookup(form.encoding or "utf-8").name.removesuffix("-sig")
        layout = _find_layout(path, encoding)
        content = _read_cells(path, encoding, layout)
    except LookupError:
        raise TreecError(f"{show(form.encoding)} is not an encoding. Try cp1252 or utf-16.") from None
    except UnicodeError:
        raise TreecError(
            f'{path}: this is not {form.encoding or "UTF-8"} text. Name its encoding with the "encoding" '
            "option, as in --encoding cp1252 or --encoding utf-16, or save it as CSV UTF-8."
        ) from None
    except csv.Error as error:
        raise TreecError(f"{path}: this is not a CSV file: {error}. Look for an unclosed quote.") from None

    def locate(row: int) -> str:
        lines = (line for line, _ in _data_rows(path, encoding, layout))
        return f"line {next(islice(lines, row, None))}"

    return Table(content, path, form, locate)


def _records(path: str, encoding: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the line that it ends on."""
    skipping_mark = "utf-8-sig" if encoding == "utf-8" else encoding
    with io.TextIOWrapper(pa.input_stream(path), skipping_mark, newline="") as text:
        reader = csv.reader(text, delimiter=delimiter)
        yield from ((reader.line_num, cells) for cells in reader if any(cells))


def _data_rows(path: str, encoding: str, layout: _Layout) -> Iterator[tuple[int, list[str]]]:
    return (row for row in _records(path, encoding, layout.delimiter) if row[0] > layout.lines_above)


def _find_layout(path: str, encoding: str) -> _Layout:
    """The delimiter that gives the most rows one width, and the header below any title."""
    choices = []
    for delimiter in ",;\t|":
        head = list(islice(_records(path, encoding, delimiter), _HEAD_ROWS))
        if not head:
            raise TreecError(f"{path}: the file is empty. It needs a header line, then the rows.")
        width, n_rows = Counter(len(cells) for _, cells in head).most_common(1)[0]
        line, names = next((row for row in head if not _is_title(row[1], width)), head[0])
        choices.append(((width > 1, len(names) == width, n_rows, width), _Layout(delimiter, line, names)))
    return max(choices, key=lambda choice: choice[0])[1]


def _is_title(cells: list[str], width: int) -> bool:
    return len(cells) <= width // 2 or (width > 2 and not any(cells[1:]))


def _read_cells(path: str, encoding: str, layout: _Layout) -> pa.Table:
    places = [str(place) for place in range(len(layout.names))]
    try:
        content = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(
                column_names=places, skip_rows=layout.lines_above, encoding=encoding, block_size=1 << 22
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=len(places) > 1,
                invalid_row_handler=lambda row: "error" if row.text.strip() else "skip",
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(places, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        )
    except pa.ArrowInvalid as error:
        line = 0
        for line, cells in _data_rows(path, encoding, layout):
            if len(cells) != len(places) and "".join(cells).strip():
                raise TreecError(
                    f"{path}, line {line}: this row has {len(cells)} cells and the header has {len(places)}. "
                    f"Remove the row, or put quotes round any cell that holds {show(layout.delimiter)}."
                ) from None
        if line:
            raise TreecError(f"{path}: this is not a CSV file: {printable(str(error))}") from None
        content = pa.table(dict.fromkeys(places, pa.array([], pa.string())))
    if len(places) > 1 and all(column.null_count for column in content.columns):
        content = content.filter(
            pc.coalesce(*content.columns).is_valid()
        )  # spreadsheets save blank rows as ",,"
    return content.rename_columns(layout.names)


def write_delimited(content: pa.Table, stream: BinaryIO, delimiter: str) -> None:
    """Quote only the cells that need it, so that a file's own columns come back as they were."""
    header = [pa.array([name]) for name in content.column_names]
    for columns in chain([header], (batch.columns for batch in content.to_batches(1 << 16))):
        cells = [_as_cells(*named, delimiter) for named in zip(content.column_names, columns, strict=True)]
        lines = pc.binary_join_element_wise(*cells, delimiter, null_handling="replace")
        stream.write("\n".join([*lines.to_pylist(), ""]).encode())


def _as_cells(name: str, column: pa.Array, delimiter: str) -> pa.Array:
    try:
        cells = column.cast(pa.string())
    except pa.ArrowException:
        raise TreecError(f"The column {show(name)} does not fit in CSV. Write a .parquet file.") from None
    special = pc.match_substring_regex(cells, f'["\r\n{delimiter}]')
    if not pc.any(special).as_py():
        return cells
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(special, quoted, cells)
