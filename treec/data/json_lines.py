"""JSON Lines: an object per line. A file that is one list of objects is read too."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import islice
from typing import IO, Any

import pyarrow as pa

from treec.data.cells import BATCH_CELLS, NESTED, field_for, to_array, to_values
from treec.data.source import Source
from treec.data.table import Table
from treec.data.text import TextFormat
from treec.errors import TreecError


def read_json_lines(source: Source, form: TextFormat) -> tuple[Table, Iterator[pa.Table]]:
    """A first pass finds the keys and their types. Arrow's reader would go by the first block alone."""
    source.decode(form.encoding)
    types: defaultdict[str, set[type]] = defaultdict(set)
    wide = set()  # the keys with integers that a double would round
    for _, record in _records(source):
        for key, value in record.items():
            types[key].add(held := type(value))
            if held is int and abs(value) > 2**53:
                wide.add(key)
                types[key].add(int if abs(value) < 2**63 else Decimal if abs(value) < 10**38 else str)
    if not types:
        raise TreecError(f"{source.name}: the file is empty. It needs a JSON object on each line.")
    schema = pa.schema(
        field_for(key, own | {str} if key in wide and float in own else own) for key, own in types.items()
    )

    def batches() -> Iterator[pa.Table]:
        records = (record for _, record in _records(source))
        while some := list(islice(records, BATCH_CELLS // len(schema) + 1)):
            columns = ([record.get(name) for record in some] for name in schema.names)
            arrays = [to_array(*pair, form.decimal) for pair in zip(columns, schema, strict=True)]
            yield pa.table(arrays, schema=schema)

    def locate(row: int) -> str:
        return next(islice(_records(source), row, None))[0]

    return Table(schema.empty_table(), source.name, form, locate), batches()


def _records(source: Source) -> Iterator[tuple[str, dict[str, Any]]]:
    with source.text() as text:
        is_list = text.read(4096).lstrip().startswith("[")
        text.seek(0)
        if is_list:
            places = enumerate(_parse(source, 1, text.read()), 1)
            records = ((f"record {number}", record) for number, record in places)
        else:
            lines = ((number, line) for number, line in enumerate(text, 1) if line.strip())
            records = ((f"line {number}", _parse(source, number, line.rstrip())) for number, line in lines)
        for place, record in records:
            if not isinstance(record, dict):
                raise TreecError(f'{source.name}, {place}: a row must be an object, as in {{"age": 41}}.')
            yield place, record


def _parse(source: Source, line: int, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        raise TreecError(
            f"{source.name}, line {line}: this is not JSON: {getattr(error, 'msg', 'it is too large')}. "
            "Write one whole object on each line."
        ) from None


def write_json_lines(batches: Iterable[pa.Table], stream: IO[bytes], decimal: str) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode

    def written(value: Any) -> str:
        if isinstance(value, float) and not math.isfinite(value):
            return "null" if math.isnan(value) else "1e999" if value > 0 else "-1e999"
        return f"{value:f}" if isinstance(value, Decimal) else encode(value)

    for batch in batches:
        keys = [f"{encode(name)}: " for name in batch.column_names]
        columns = [
            column.fill_null("null").to_pylist()
            if field.metadata == NESTED
            else map(written, to_values(column, field, decimal))
            for column, field in zip(batch.columns, batch.schema, strict=True)
        ]
        for cells in zip(*columns, strict=True):
            stream.write(f"{{{', '.join(map(str.__add__, keys, cells))}}}\n".encode())
