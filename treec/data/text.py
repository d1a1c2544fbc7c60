"""Columns of text cells, as a CSV file has them. Labels stay exactly as typed."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treec.arrays import Array
from treec.data.column import CellError, Column
from treec.data.dates import looks_like_dates, read_dates
from treec.data.typed import to_column
from treec.errors import show
from treec.ir import Kind

# These mean "no value" among numbers, dates and booleans. Among labels they are labels.
_NO_VALUE = pa.array(["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", r"\n", "?", "-", "."])
_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:inf|infinity))$"
_SPELLINGS = {  # by decimal mark: a number with or without thousands separators
    ".": r"^[+-]?(([1-9]\d{0,2}([, '\x{a0}\x{202f}]\d{3})+|\d+)(\.\d*)?|\.\d+)([eE][+-]?\d+)?$",
    ",": r"^[+-]?(([1-9]\d{0,2}([. '\x{a0}\x{202f}]\d{3})+|\d+)(,\d*)?|,\d+)([eE][+-]?\d+)?$",
}
_SAMPLE = 2_000


@dataclass(frozen=True)
class TextFormat:
    """What a file cannot say about itself."""

    encoding: str | None = None
    decimal: str | None = None
    date_format: str | None = None


def infer_kind(cells: pa.Array, form: TextFormat) -> Kind:
    """What the cells are meant to be. Reading them as that then reports any stray one."""
    sample = cells.drop_null()
    sample = _values_only(sample.take(np.arange(0, len(sample), len(sample) // _SAMPLE + 1))).drop_null()
    if not len(sample):
        sample = _values_only(cells).drop_null()[:_SAMPLE]
    if not len(sample):
        return Kind.CATEGORY
    if pc.all(pc.is_in(pc.utf8_lower(sample), pa.array(["true", "false"]))).as_py():
        return Kind.BOOLEAN if pc.count_distinct(_words(cells)).as_py() <= 2 else Kind.CATEGORY
    if _mostly(looks_like_dates(sample, form.date_format), sample):
        return Kind.TIMESTAMP
    numeric = _matches(sample, "|".join([_NUMBER, *_SPELLINGS.values()]))
    if not _mostly(numeric, sample):
        return Kind.CATEGORY
    has_codes = _matches(cells.filter(pc.starts_with(cells, "0")), r"^0\d+$").any()
    return Kind.CATEGORY if has_codes else Kind.NUMBER


def _mostly(fits: Array, sample: pa.Array) -> bool:
    """Whether the cells that do not fit are strays, as against labels such as "3+" beside 1 and 2."""
    strays = len(fits) - fits.sum()
    if strays <= max(len(fits) >= 4, len(fits) // 100):
        return True
    return bool(strays <= len(fits) // 10 and pc.count_distinct(sample.filter(fits)).as_py() > 12)


def read_cells(cells: pa.Array, kind: Kind, form: TextFormat) -> Column:
    if kind in (Kind.CATEGORY, Kind.ORDERED):
        return replace(to_column(cells), kind=kind)
    if kind is Kind.BOOLEAN:
        words = _words(cells)
        truth = pc.index_in(words, pa.array(["false", "true", "0", "1"]))
        _require(truth.is_valid().to_numpy(False), words, "true or false")
        return to_column(pc.equal(pc.bit_wise_and(truth, 1), 1))
    if kind in (Kind.DATE, Kind.TIMESTAMP):
        return read_dates(_values_only(cells), form.date_format)
    return _read_numbers(cells, form.decimal)


def _read_numbers(cells: pa.Array, decimal: str | None) -> Column:
    try:
        numbers = cells.cast(pa.float64()) if decimal != "," else None
    except pa.ArrowInvalid:
        numbers = None
    if numbers is None:
        cells = _plain_numbers(_values_only(cells), decimal)
        numbers = cells.cast(pa.float64())
    if pc.all(pc.equal(pc.floor(numbers), numbers)).as_py():
        try:
            return to_column(cells.cast(pa.int64()))
        except pa.ArrowInvalid:
            pass  # written as 1.0, or too large
    return to_column(numbers)


def _plain_numbers(cells: pa.Array, decimal: str | None) -> pa.Array:
    """Respell the numbers with a decimal point and no separators."""
    if decimal != "," and (_matches(cells, _NUMBER) | cells.is_null().to_numpy(False)).all():
        return cells
    fits = {mark: _matches(cells, _SPELLINGS[mark]) for mark in ([decimal] if decimal else ".,")}
    mark = max(fits, key=lambda mark: int(fits[mark].sum()))
    _require(fits[mark], cells, "a number")
    if len(fits) > 1 and (fits["."] == fits[","]).all() and (marked := _matches(cells, "[.,]")).any():
        row = int(marked.argmax())
        raise CellError(
            f'{show(cells[row].as_py())} can be read in two ways. Name the decimal mark with the "decimal" '
            "option, as in --decimal ,",
            row,
        )
    return pc.replace_substring(pc.replace_substring_regex(cells, rf"[^\deE+{mark}-]", ""), ",", ".")


def _require(fits: Array, cells: pa.Array, wanted: str) -> None:
    stray = ~fits & cells.is_valid().to_numpy(zero_copy_only=False)
    if stray.any():
        row = int(stray.argmax())
        raise CellError(f"{show(cells[row].as_py())} is not {wanted}. Correct or empty the cell.", row)


def _matches(cells: pa.Array, pattern: str) -> Array:
    found: Array = pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(zero_copy_only=False)
    return found


def _values_only(cells: pa.Array) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(pc.ascii_lower(trimmed), _NO_VALUE), None, trimmed)


def _words(cells: pa.Array) -> pa.Array:
    return pc.ascii_lower(_values_only(cells))
