"""Names and values as one dialect spells them."""

import math
import re
import sys
from datetime import date, datetime
from decimal import Decimal

from treec.backends.sql.dialects import Dialect
from treec.errors import TreecError, show
from treec.ir import Value

# Stands for a line break inside a name or a user's expression until the text has been indented.
KEPT_NEWLINE = "\0"

_CONTROL = "\x01-\x1f\x7f"
_NEEDS_NO_QUOTES = re.compile(r"(prediction|p_|prediction_)[a-z0-9_]*")  # no engine reserves these
_TABLE_PART = re.compile(r'"((?:[^"]|"")+)"|`((?:[^`]|``)+)`|\[((?:[^]]|]])+)]|([^."`[][^.]*)')
_TINY = 2.0**-600


def name(dialect: Dialect, text: str, remedy: str) -> str:
    """A column's or a table's name. `remedy` says how to get rid of one that the engine cannot hold."""
    if found := re.search(f"{dialect.forbidden_in_names}|[\ud800-\udfff]", text):
        raise TreecError(f"{dialect.name} cannot have {show(found[0])} in the name {show(text)}. {remedy}")
    if len(text.encode()) > dialect.longest_name:
        raise TreecError(
            f"{dialect.name} allows a name {dialect.longest_name} bytes, and {show(text)} has more. {remedy}"
        )
    if _NEEDS_NO_QUOTES.fullmatch(text) or (dialect.bare_names and re.fullmatch(dialect.bare_names, text)):
        return text
    return quoted(dialect, text)


def quoted(dialect: Dialect, text: str) -> str:
    start, end = dialect.quotes[0], dialect.quotes[1]
    if dialect.backslash_in_names:
        text = _backslashed(dialect, text, end)
    else:
        text = text.replace(end, end * 2).replace("\n", KEPT_NEWLINE)
    if dialect.substitutes_variables:
        text = text.replace("${", "$${treec.nothing}{")  # names have no escapes, and expansion runs only once
    return f"{start}{text}{end}"


def table_name(dialect: Dialect, text: str) -> str:
    """`table`, `schema.table` and so on. A part that holds a dot is given in quotes."""
    parts, start = [], 0
    while (found := _TABLE_PART.match(text, start)) and text[found.end() : found.end() + 1] in ("", "."):
        if found[4]:
            parts.append(name(dialect, found[4], "Use another table."))
        else:
            end = found[0][-1]
            parts.append(quoted(dialect, found[0][1:-1].replace(end * 2, end)))
        if found.end() == len(text):
            return ".".join(parts)
        start = found.end() + 1
    raise TreecError(f'{show(text)} is not a table\'s name. Write loans, risk.loans or risk."loans.2024".')


def literal(dialect: Dialect, value: Value | None) -> str:
    if isinstance(value, str):
        return _string(dialect, value)
    if isinstance(value, float):
        text = _digits(dialect, value)
        return dialect.double.format(r=text, e=text if "e" in text else f"{text}e0")
    if isinstance(value, bool):
        return dialect.booleans[value]
    if isinstance(value, datetime):
        return dialect.timestamp_literal.format(value.isoformat(" ", dialect.timespec))
    if isinstance(value, date):
        return dialect.date_literal.format(value.isoformat())
    if value is None:
        return "NULL"
    return dialect.long_integer.format(value) if value >= 2**32 else str(value)


def threshold(dialect: Dialect, value: Value) -> str:
    """A literal that will be compared with a double, which spares a short decimal its exponent."""
    if isinstance(value, float):
        text = _digits(dialect, value)
        # Up to 15 digits, an engine that reads a decimal converts it with one exact division.
        if len(text) <= 15 and "e" not in text:
            return text
    return literal(dialect, value)


def _digits(dialect: Dialect, value: float) -> str:
    if 0 < abs(value) < sys.float_info.min and not dialect.subnormals:
        raise TreecError(f"{dialect.name} cannot hold a number as small as {value}. Write 0 in the rules.")
    text = repr(value).removesuffix(".0")
    if not dialect.misreads_decimals or (value.is_integer() and abs(value) < 1e15):
        return text
    if abs(value) < 1e-200:
        return f"({value / _TINY:.17e} * {_TINY:.17e})"
    near_halfway = abs(float(Decimal(text) - Decimal(value))) > 0.49 * math.ulp(math.nextafter(value, 0))
    return f"{value:.17e}" if near_halfway or not 1e-9 < abs(value) < 1e22 else text


def _string(dialect: Dialect, text: str) -> str:
    if text.isascii() and text.isalnum():
        return f"{dialect.string_prefix}'{text}'"
    if found := re.search("[\0\ud800-\udfff]", text):
        raise TreecError(
            f"SQL text cannot hold {show(found[0])}, and {show(text)} does. Change it in the rules."
        )
    if dialect.strings == "backslash":
        text = _backslashed(dialect, text, "'")
        if dialect.substitutes_variables:
            text = text.replace("$", dialect.character.format(ord("$")))
        return f"'{text}'"
    if dialect.strings == "mysql" and re.search(rf"[\\{_CONTROL}]", text):
        return f"_utf8mb4 X'{text.encode().hex().upper()}'"  # the meaning of a backslash depends on sql_mode
    prefix = "_utf8mb4" if dialect.strings == "mysql" and not text.isascii() else dialect.string_prefix
    pieces = [
        dialect.character.format(ord(piece)) if place % 2 else prefix + "'" + piece.replace("'", "''") + "'"
        for place, piece in enumerate(re.split(f"([{_CONTROL}])", text))
    ]
    return pieces[0] if len(pieces) == 1 else f"({dialect.concatenation.join(pieces)})"


def _backslashed(dialect: Dialect, text: str, quote: str) -> str:
    text = text.replace("\\", "\\\\").replace(quote, "\\" + quote)
    return re.sub(f"[{_CONTROL}]", lambda found: dialect.character.format(ord(found[0])), text)


def indented(text: str) -> str:
    """For text that goes on from the middle of a line."""
    return text.replace("\n", "\n  ")


def block(text: str) -> str:
    """`text` in parentheses, on lines of its own."""
    return f"(\n  {indented(text)}\n)"


_TYPE_PLACES = {float: 0, int: 1, str: 2, bool: 3, date: 4, datetime: 5}


def type_name(dialect: Dialect, value_type: type) -> str:
    return dialect.types[_TYPE_PLACES[value_type]]


def inline_table(dialect: Dialect, columns: list[tuple[str, type]], rows: list[list[str]]) -> str:
    """A SELECT of rows of literals. `columns` gives each one's spelled name and its Python type."""
    places = [f"c{place}" for place in range(1, len(columns) + 1)]
    types = [type_name(dialect, value_type) for _, value_type in columns]
    # Some engines take a column's type from the first row, or cannot find one for a bare NULL.
    first = [f"CAST({text} AS {sort})" for text, sort in zip(rows[0], types, strict=True)]
    lines = [f"  {dialect.row.format(', '.join(row))}" for row in [first, *rows[1:]]]
    picks = ", ".join(f"{place} AS {alias}" for place, (alias, _) in zip(places, columns, strict=True))
    return dialect.rows.format(
        picks=picks,
        rows=f"{dialect.row_separator}\n".join(lines),
        columns=", ".join(places),
        typed_columns=", ".join(map("{} {}".format, places, types)),
    )
