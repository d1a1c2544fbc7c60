"""Dates and timestamps written as text. Day and month are never guessed."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from treec.arrays import Array
from treec.data.column import CellError, Column
from treec.data.typed import to_column
from treec.errors import TreecError, show

_SHAPES = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}",
    r"\d\d?/\d\d?/\d\d",
    r"[0-3]\d[-.][0-3]\d[-.]\d\d",
    r"\d\d?[- ]?[A-Za-z]{3,9}[- ]?\d{4}",
    r"\d\d?[- ][A-Za-z]{3}[- ]\d\d",
    r"[A-Za-z]{3,9} \d\d?,? \d{4}",
)
_SHAPE = rf"^({'|'.join(_SHAPES)})([ T]\d\d?:\d\d.*)?$"
_ORDERS = ("%d %m %Y", "%m %d %Y", "%Y %m %d", "%d %m %y", "%m %d %y")
_DAYS = [
    *(order.replace(" ", mark) for mark in "/-." for order in _ORDERS),
    *(
        mark.join(("%d", month, year))
        for mark in ("-", " ", "")
        for month in ("%b", "%B")
        for year in ("%Y", "%y")
    ),
    *(f"{month} %d{comma} %Y" for month in ("%b", "%B") for comma in (",", "")),
    "%y-%m-%d",
]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]
_EXCEL_DAYS = 61, 100_000  # from March 1900, where its calendar comes right
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_OPTION = 'the "date_format" option, as in --date-format %d/%m/%Y'


def looks_like_dates(cells: pa.Array, date_format: str | None) -> Array:
    shaped: Array = pc.match_substring_regex(cells, _SHAPE).to_numpy(zero_copy_only=False)
    return shaped | _parse(cells.to_pandas(), date_format).notna().to_numpy() if date_format else shaped


def read_dates(cells: pa.Array, date_format: str | None, so_far: list[str]) -> tuple[Column, list[str]]:
    """Also gives the formats that fit. `so_far` has those that fitted the rows before these, if any."""
    coded = cells.dictionary_encode()
    written = coded.dictionary.to_pandas()
    if written.empty:
        return to_column(pa.nulls(len(cells), pa.date32())), so_far
    readings = {form: _parse(written, form) for form in so_far or _spellings(written[0], date_format)}
    best = min(readings.values(), key=lambda moments: int(moments.isna().sum()))

    def refusal(wrong: "pd.Series[bool]", problem: str) -> CellError:
        cell = written[int(np.argmax(wrong))]
        return CellError(f"{show(cell)} {problem}", pc.index(cells, cell).as_py())

    if best.isna().any():
        hint = ' For a spreadsheet\'s day numbers, give it "excel".' * written[0][:5].isdigit()
        raise refusal(
            best.isna(), f"is not a date like the others. Correct the cell, or use {_OPTION}.{hint}"
        )
    fitting = {form: moments for form, moments in readings.items() if moments.notna().all()}
    for other in fitting.values():
        if (other != best).any():
            raise refusal(other != best, f"could have its day or its month first. Say which with {_OPTION}.")
    return to_column(pa.array(best.dt.tz_localize(None)).take(coded.indices)), list(fitting)


def _spellings(first: str, date_format: str | None) -> list[str]:
    iso = ["ISO8601"] if _ISO.match(first) else []
    if date_format or iso:
        return [date_format, *iso] if date_format else iso
    candidates = [day + time for day in _DAYS for time in (_TIMES if ":" in first else [""])]
    return [form for form in candidates if _parse(pd.Series([first]), form).notna().all()] or ["ISO8601"]


def _parse(written: "pd.Series[str]", spelling: str) -> "pd.Series[pd.Timestamp]":
    if spelling == "excel":
        days = pd.to_numeric(written.str.replace(",", "."), errors="coerce")
        seconds = (days.where(days.between(*_EXCEL_DAYS)) * 86_400).round()
        return pd.to_datetime(seconds, unit="s", origin="1899-12-30", utc=True)
    try:
        return pd.to_datetime(written, format=spelling, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise TreecError(
            f"{show(spelling)} is not a date format: {error}. Write one like %d/%m/%Y."
        ) from None
