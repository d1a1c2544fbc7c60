"""Real rows, from a file or from a database's table, as the values that the model means."""

import math
from collections.abc import Mapping
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from treec import ir
from treec.backends.sql.inputs import value_type
from treec.backends.sql.job import Job
from treec.backends.sql.spelling import block, table_name
from treec.errors import TreecError, show, suggest
from treec.files import PathLike
from treec.ir import Kind
from treec.ir.schema import value_at
from treec.passes.interpret import Row
from treec.passes.probes import thinned
from treec.workflow.databases import Database

_STORED_AS = {str: Kind.CATEGORY, int: Kind.INTEGER, bool: Kind.BOOLEAN}
_TRUTHS = {
    "true": True,
    "false": False,
    "t": True,
    "f": False,
    "1": True,
    "0": False,
    "1.0": True,
    "0.0": False,
}
_MYSQL_TIMESTAMP = 7  # the protocol's code for the type


def file_rows(
    model: ir.Model, data: PathLike, most: int, bound: Mapping[str, str], text: Mapping[str, str | None]
) -> dict[str, Row]:
    """Up to `most` rows spread over a file, by their place in it."""
    from treec.data.binding import read_as
    from treec.data.files import as_table
    from treec.data.text import TextFormat

    table = as_table(data, TextFormat(**text))
    if not len(table):
        raise TreecError(f"{table.source}: it has no rows, so there is nothing to compare.")
    places = thinned(range(len(table)), most)
    rows: list[dict[str, ir.Value | None]] = [{} for _ in places]
    for declared in model.used_inputs:
        name = declared.name if declared.name in table.names else bound.get(declared.name, declared.name)
        with table.reading(name):
            column = read_as(
                table, name, _STORED_AS[declared.label_type] if declared.labels else declared.kind
            )
        values, missing = column.values[places].tolist(), column.missing()[places].tolist()
        for row, value, is_missing in zip(rows, values, missing, strict=True):
            if is_missing:
                row[declared.name] = None
            elif column.labels:
                row[declared.name] = column.labels[value]
            else:
                row[declared.name] = (
                    _as_number(value) if column.kind is Kind.INTEGER else value_at(column.kind, value)
                )
    return {table.locate(place): row for place, row in zip(places, rows, strict=True)}


class TableSample:
    """The first rows of a table, with its inputs read a second time and untouched, beside the columns."""

    def __init__(self, job: Job, database: Database, table: str, most: int) -> None:
        self._inputs = job.model.used_inputs
        self._table = table
        dialect = job.dialect
        name = table_name(dialect, table)
        _check_columns(job, database, table, dialect.first_rows.format(table=name, count=0))
        picks = {}
        for place, declared in enumerate(self._inputs):
            picks[f"raw_{place}_"] = raw = job.binding.raw(dialect, declared.name)
            if value_type(declared) in (float, int):
                picks[f"wide_{place}_"] = dialect.number.format(x=raw)
        self.columns = list(picks)
        items = ", ".join([*(f"{expression} AS {alias}" for alias, expression in picks.items()), "t.*"])
        self.source = block(
            f"SELECT {items}\nFROM {block(dialect.first_rows.format(table=name, count=most))} AS t"
        )

    def row(self, found: Mapping[str, Any]) -> Row:
        row = {}
        for place, declared in enumerate(self._inputs):
            value = found[f"raw_{place}_"]
            if isinstance(value, float) and math.isfinite(value):
                # A driver gives a float32 as its shortest decimal, which is not the value that it widens to.
                value = found.get(f"wide_{place}_", value)
            try:
                row[declared.name] = _meaning(value_type(declared), value)
            except (ValueError, TypeError, LookupError, ArithmeticError):
                raise TreecError(
                    f"{self._table}: the {declared.kind} input {show(declared.name)} holds {show(value)}, "
                    "which is of another type. Convert the column, or read it through the option bind_sql."
                ) from None
        return row


def _check_columns(job: Job, database: Database, table: str, empty_query: str) -> None:
    found = database.query(empty_query, f"read the table {show(table)}")
    dialect = job.dialect
    fold = str if dialect.case_sensitive and not dialect.bare_names else str.lower
    types = dict(zip(map(fold, found.names), found.type_codes or found.names, strict=True))
    for declared in job.model.used_inputs:
        for column in job.binding.columns_of([declared]):
            if fold(column) not in types:
                raise TreecError(
                    f"{table}: there is no column {show(column)}. {suggest(column, found.names)} "
                    f"To read the input from another column, write --bind {show(f'{declared.name}=COLUMN')}."
                )
            if dialect.name in ("mysql", "mariadb") and types[fold(column)] == _MYSQL_TIMESTAMP:
                _require_utc(database, table, column)


def _require_utc(database: Database, table: str, column: str) -> None:
    """The driver would be shown the same local times as the SQL, so the two would agree on a wrong answer."""
    winter_and_summer = (
        "SELECT UNIX_TIMESTAMP('2024-01-01') = 1704067200 AND UNIX_TIMESTAMP('2024-07-01') = 1719792000"
    )
    if not database.query(winter_and_summer, "tell its time zone").rows[0][0]:
        raise TreecError(
            f"{table}: {show(column)} is a TIMESTAMP, which is shown in the session's time zone, "
            "and that is not UTC. Score with time_zone = '+00:00', or read the input through the option "
            "bind_sql as: TIMESTAMP '1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP(the_column) SECOND"
        )


def _meaning(sort: type, value: Any) -> ir.Value | None:
    """A value as a driver gives it. Engines without a fitting type hold numbers, truths and times as text."""
    if value is None or value != value or (value == "" and sort is not str):
        return None
    if sort is str:
        if not isinstance(value, str | bytes | int | UUID) or isinstance(value, bool):
            raise TypeError
        return value.decode() if isinstance(value, bytes) else str(value)
    if sort is bool:
        return any(value) if isinstance(value, bytes) else _TRUTHS[str(value).lower()]
    if sort in (float, int):
        number = _as_number(Decimal(value) if isinstance(value, str) else value)
        return None if number != number else float(number) if sort is float else number
    moment = datetime.fromisoformat(value if isinstance(value, str) else value.isoformat())
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return moment.date() if sort is date else moment


def _as_number(value: float | Decimal) -> float:
    return int(value) if abs(float(value)) < 2**63 + 1 and value == int(value) else float(value)
