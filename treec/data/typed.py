"""Columns that carry their own type: those of pandas, Arrow and Parquet."""

from dataclasses import replace
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from treec.arrays import Array
from treec.data.column import DAY, CellError, Column, of_floats
from treec.errors import show
from treec.ir import Kind
from treec.ir.schema import BOOLEAN_LABELS

Raw = Any  # a pandas Series, or an Arrow array
_MOST_DAYS = 10**8  # an engine's infinite date is later still, and would overflow as microseconds


class UnsupportedTypeError(CellError):
    pass


def to_column(raw: Raw) -> Column:
    if isinstance(raw, pd.Series) and isinstance(raw.dtype, pd.SparseDtype):
        raw = pd.Series(raw.to_numpy())
    if isinstance(raw, pd.Series) and isinstance(raw.dtype, np.dtype) and raw.dtype.kind in "biuf":
        return of_numpy(raw.to_numpy())
    array = to_arrow(raw)
    held = array.type
    if pa.types.is_dictionary(held):
        return _of_dictionary(array)
    if is_text(held):
        column = _of_dictionary(array.dictionary_encode())
        return column.recoded(Kind.CATEGORY, tuple(sorted(column.labels)))
    if pa.types.is_decimal(held):
        array = array.cast(pa.string())  # by way of text, which rounds correctly
        return of_floats(array.cast(pa.float64()).to_numpy(zero_copy_only=False))
    if pa.types.is_floating(held) or pa.types.is_null(held):
        return of_numpy((array if pa.types.is_floating(held) else array.cast("double")).to_numpy(False))
    gaps = _gaps(array)
    if pa.types.is_boolean(held) or pa.types.is_integer(held):
        filled = array.fill_null(pa.scalar(0).cast(held)) if array.null_count else array
        column = of_numpy(filled.to_numpy(zero_copy_only=False))
        return column if gaps is None else column.without(gaps)
    if pa.types.is_date32(held):
        days = array.cast(pa.int32()).fill_null(0).to_numpy().astype(np.int64)
        return Column(Kind.DATE, days.clip(-_MOST_DAYS, _MOST_DAYS), gaps)
    if pa.types.is_date(held) or pa.types.is_timestamp(held):
        moments = array.to_numpy(zero_copy_only=False).astype("datetime64[us]").view(np.int64)
        moments = moments if gaps is None else np.where(gaps, 0, moments)
        if getattr(held, "tz", None) or (moments % DAY).any():
            return Column(Kind.TIMESTAMP, moments, gaps)
        return Column(Kind.DATE, moments // DAY, gaps)
    raise UnsupportedTypeError(f"It holds {held}, which a rule cannot test. Convert it to numbers or text.")


def is_text(held: pa.DataType) -> bool:
    return bool(pa.types.is_string(held) or pa.types.is_large_string(held))


def to_arrow(raw: Raw) -> pa.Array:
    if isinstance(raw, pd.Series):
        if isinstance(raw.dtype, pd.CategoricalDtype) and isinstance(raw.cat.categories, pd.IntervalIndex):
            raw = raw.cat.rename_categories(str)
        try:
            array = pa.array(raw, from_pandas=True)
        except (pa.ArrowException, ValueError, TypeError, OverflowError):
            raise _unconvertible(raw) from None
        # After a date, Arrow would drop a timestamp's time of day, and count a whole number from 1970.
        if pa.types.is_temporal(array.type) and raw.dtype == object and _mixes_times(raw):
            raise _unconvertible(raw)
        raw = array
    if pa.types.is_string_view(raw.type):
        raw = raw.cast(pa.large_string())
    if not isinstance(raw, pa.ChunkedArray):
        return raw
    return raw.chunk(0) if raw.num_chunks == 1 else raw.combine_chunks()  # which would copy even one


def _mixes_times(series: "pd.Series[Any]") -> bool:
    types = set(map(type, series.dropna().to_numpy()))
    return len({(issubclass(held, date), issubclass(held, datetime)) for held in types}) > 1


def _unconvertible(series: "pd.Series[Any]") -> CellError:
    present = [(row, series.iloc[row]) for row in np.flatnonzero(series.notna())]
    for row, value in present:
        if type(value) is not type(present[0][1]):
            mix = f"It mixes values such as {show(present[0][1])} and {show(value)}."
            remedy = "Give them one type, with pandas.to_numeric, to_datetime or astype(str)."
            return CellError(f"{mix} {remedy}", int(row))
    return UnsupportedTypeError("It holds values that a rule cannot test. Convert it to numbers or text.")


def _gaps(array: pa.Array) -> Array | None:
    return array.is_null().to_numpy(zero_copy_only=False) if array.null_count else None


def of_numpy(values: Array) -> Column:
    if values.dtype.kind == "b":
        return Column(Kind.BOOLEAN, values.view(np.uint8), None, BOOLEAN_LABELS)
    if values.dtype.kind == "f":
        return of_floats(values if values.itemsize in (4, 8) else values.astype(np.float64))
    if values.dtype == np.uint64:
        if values.max(initial=0) >= 2**63:
            return Column(Kind.NUMBER, values.astype(np.float64))
        values = values.view(np.int64)
    return Column(Kind.INTEGER, values)


def _of_dictionary(array: pa.DictionaryArray) -> Column:
    levels = array.dictionary
    if pa.types.is_floating(levels.type) and pc.all(pc.equal(pc.floor(levels), levels)).as_py():
        levels = levels.cast(pa.int64(), safe=False)
    if pa.types.is_temporal(levels.type):
        return to_column(array.dictionary_decode())
    labels = tuple(label if isinstance(label, str | int) else str(label) for label in levels.to_pylist())
    codes = (array.indices.fill_null(0) if array.null_count else array.indices).to_numpy(zero_copy_only=False)
    column = Column(Kind.ORDERED if array.type.ordered else Kind.CATEGORY, codes, _gaps(array), labels)
    return column if labels else replace(column, gaps=np.ones(len(codes), bool))


def from_column(column: Column) -> pa.Array:
    """The Arrow array that `to_column` reads as this column."""
    gaps = column.missing()
    if column.kind is Kind.BOOLEAN:
        return pa.array(column.values == 1, mask=gaps)
    if column.labels:
        codes = pa.array(column.values.astype(np.int32), mask=gaps)
        return pa.DictionaryArray.from_arrays(codes, list(column.labels), ordered=column.kind is Kind.ORDERED)
    if column.kind is Kind.DATE:
        return pa.array(column.values.astype(np.int32), pa.date32(), mask=gaps)
    if column.kind is Kind.TIMESTAMP:
        return pa.array(column.values, pa.timestamp("us", "UTC"), mask=gaps)
    return pa.array(column.values, mask=gaps)
