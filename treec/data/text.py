"""Columns of text cells, as a CSV file has them. Labels stay exactly as typed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treec.arrays import Array
from treec.data.column import Column
from treec.data.dates import looks_like_dates, read_dates
from treec.data.numbers import cast_numbers, looks_like_numbers, matches, require, respell
from treec.data.typed import to_column
from treec.errors import TreecError, show, suggest
from treec.ir import Kind

# These mean "no value" among numbers, dates and booleans. Among labels they are labels.
_NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", r"\n", "?", "-", ".")
_SAMPLE = 2_000
_FEW_LABELS = 12
_CHOICES = {
    "decimal": (".", ","),
    "file_format": ("csv", "excel", "jsonl", "parquet"),
    "lookalikes": ("keep", "merge"),
}


@dataclass
class TextFormat:
    """What a file cannot say about itself."""

    encoding: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    file_format: str | None = None
    missing_words: str | Sequence[str] | None = None
    lookalikes: str | None = None

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> "TextFormat":
        return cls(*(options.get(name) for name in cls.__annotations__))

    def __post_init__(self) -> None:
        for name, given in vars(self).items():
            if name != "missing_words" and not isinstance(given, str | None):
                raise TreecError(f"The option {show(name)} must be text, not {show(given)}.")
        for name, choices in _CHOICES.items():
            if (given := getattr(self, name)) not in (None, *choices):
                raise TreecError(
                    f"The option {show(name)} cannot be {show(given)}. {suggest(given, choices)}"
                )
        self.delimiter = "\t" if self.delimiter in ("tab", r"\t") else self.delimiter
        if self.delimiter is not None and self.delimiter not in set(map(chr, range(1, 128))) - set('"\r\n'):
            raise TreecError(
                f'The delimiter must be one ASCII character or "tab", not {show(self.delimiter)}.'
            )


@dataclass
class Habits:
    """How a column has been written so far. A file that is read in parts must keep to it."""

    decimal: str | None = None
    date_formats: list[str] = field(default_factory=list)


def infer_kind(cells: pa.Array, form: TextFormat) -> Kind:
    """What the cells are meant to be. Reading them as that then reports any stray one."""
    sample = _sample(cells, form)
    if not len(sample):
        return Kind.CATEGORY
    if pc.all(pc.is_in(pc.utf8_lower(sample), pa.array(["true", "false"]))).as_py():
        return Kind.BOOLEAN if pc.count_distinct(_words(cells, form)).as_py() <= 2 else Kind.CATEGORY
    if _mostly(looks_like_dates(sample, form.date_format), sample):
        return Kind.TIMESTAMP
    numeric = looks_like_numbers(sample)
    # A few values such as "5%" or "(1)", with no bare number among them, are labels.
    if not numeric.all() and (numeric.any() or pc.count_distinct(sample).as_py() > _FEW_LABELS):
        numeric = looks_like_numbers(sample, with_units=True)
    if not _mostly(numeric, sample):
        return Kind.CATEGORY
    has_codes = matches(cells.filter(pc.starts_with(cells, "0")), r"^0\d+$").any()
    return Kind.CATEGORY if has_codes else Kind.NUMBER


def _sample(cells: pa.Array, form: TextFormat) -> pa.Array:
    sample = cells.drop_null()
    sample = _values_only(
        sample.take(np.arange(0, len(sample), len(sample) // _SAMPLE + 1)), form
    ).drop_null()
    return sample if len(sample) else _values_only(cells, form).drop_null()[:_SAMPLE]


def _mostly(fits: Array, sample: pa.Array) -> bool:
    """Whether the cells that do not fit are strays, as against labels such as "3+" beside 1 and 2."""
    strays = len(fits) - fits.sum()
    if strays <= max(len(fits) >= 4, len(fits) // 100):
        return True
    if pc.count_distinct(sample.filter(fits)).as_py() <= _FEW_LABELS:
        return False
    return bool(strays <= len(fits) // 10 or pc.count_distinct(sample.filter(~fits)).as_py() <= 2)


def starts_with_truth(cells: pa.Array) -> bool:
    first = cells[int(cells.is_valid().index(True).as_py())].as_py() if cells.null_count < len(cells) else ""
    return first.strip().lower() in ("true", "false")


def stray_label(labels: Sequence[str]) -> str | None:
    """The word that made text of a column of numbers, when another library read it."""
    if len(labels) <= _FEW_LABELS:
        return None
    step = len(labels) // _SAMPLE + 1
    if not any(map(str.isdigit, "".join(labels[::step]))):  # spares Arrow compiling its patterns
        return None
    cells = pc.utf8_trim_whitespace(pa.array(labels))
    sample = cells.take(np.arange(0, len(cells), step))
    if not _mostly(looks_like_numbers(sample), sample) or matches(cells, r"^0\d+$").any():
        return None
    numeric = looks_like_numbers(cells)
    return None if numeric.all() else labels[int(numeric.argmin())]


def read_cells(cells: pa.Array, kind: Kind, form: TextFormat, habits: Habits | None = None) -> Column:
    habits = habits or Habits()
    if kind in (Kind.CATEGORY, Kind.ORDERED):
        return replace(to_column(cells), kind=kind)
    if kind is Kind.BOOLEAN:
        words = _words(cells, form)
        truth = pc.index_in(words, pa.array(["false", "true", "0", "1"]))
        require(truth.is_valid().to_numpy(False), words, "is not true or false. Correct or empty the cell.")
        return to_column(pc.equal(pc.bit_wise_and(truth, 1), 1))
    if kind in (Kind.DATE, Kind.TIMESTAMP):
        column, habits.date_formats = read_dates(
            _values_only(cells, form), form.date_format, habits.date_formats
        )
        return column
    return _read_numbers(cells, form, habits)


def _read_numbers(cells: pa.Array, form: TextFormat, habits: Habits) -> Column:
    decimal = form.decimal or habits.decimal
    # Semicolons are the delimiter where a comma is the decimal mark, and there 1.250 is over a thousand.
    trusts_points = decimal == "." or form.delimiter != ";"
    column = cast_numbers(cells) if decimal != "," and trusts_points and not form.missing_words else None
    if column is None:
        cells, decimal = respell(_values_only(cells, form), decimal, trusts_points)
        column = cast_numbers(cells)
        assert column is not None
    if decimal is None and column.values.dtype.kind == "f":
        has_point = any(pc.any(pc.match_substring(part, ".")).as_py() for part in (cells[:64], cells))
        decimal = "." if has_point else None
    habits.decimal = decimal
    return column


def _values_only(cells: pa.Array, form: TextFormat) -> pa.Array:
    given = [form.missing_words] if isinstance(form.missing_words, str) else form.missing_words or ()
    words = pc.ascii_lower(pa.array([*_NO_VALUE, *map(str, given)]))
    trimmed = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(pc.ascii_lower(trimmed), words), None, trimmed)


def _words(cells: pa.Array, form: TextFormat) -> pa.Array:
    return pc.ascii_lower(_values_only(cells, form))
