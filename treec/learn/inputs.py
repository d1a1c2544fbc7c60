"""Which columns a tree may test, and what each is read as."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from treec import ir
from treec.data.binding import bind, read_as, without_markers
from treec.data.column import Column, is_whole
from treec.data.inference import infer, label_for
from treec.data.table import Table
from treec.data.text import TextFormat
from treec.data.typed import UnsupportedTypeError
from treec.errors import TreecError, show
from treec.ir import Kind
from treec.ir.schema import CALENDAR, value_at
from treec.ir.validate import make_input

UNTESTABLE = "a rule cannot test values of its type"
IDENTIFIER = 'it looks like an identifier (to use it, name it in "columns")'

_ID_WORDS = frozenset({"id", "uid", "uuid", "key", "no", "nr", "number", "ref", "row", "unnamed"})
_TIME_WORDS = frozenset({"year", "quarter", "month", "week", "day", "hour", "period", "age"})
_COUNTER_AMONG = 4  # with fewer columns than this, 1, 2, 3, ... is more likely the subject than a row number


class Reading(NamedTuple):
    """One column of the table. It takes part unless it was `left_out`."""

    name: str
    declared: ir.Input | None = None
    column: Column | None = None
    left_out: str = ""
    n_missing: int | None = None  # where `column` has only the distinct values
    n_buckets: int = 0  # if it is not exact


def read_inputs(
    table: Table, targets: Sequence[str], options: Mapping[str, Any], like: Sequence[ir.Input]
) -> list[Reading]:
    """`like` declares columns in advance."""
    names, insisted = candidates(table, targets, options)
    given = {declared.name: declared for declared in like}
    insisted |= given.keys()

    def read(name: str) -> Reading:
        if names[name]:
            return Reading(name, left_out=names[name])
        try:
            declared, column = (
                _like(table, given[name]) if name in given else read_input(table, name, options)
            )
        except TreecError as error:
            if name in insisted or not isinstance(error.__context__, UnsupportedTypeError):
                raise
            return Reading(name, left_out=UNTESTABLE)
        reason = uselessness(column)
        if not reason and name not in insisted and _is_identifier(name, column, len(names)):
            reason = IDENTIFIER
        return Reading(name, declared, column, reason)

    return list(map(read, names))


def candidates(
    table: Table, targets: Sequence[str], options: Mapping[str, Any]
) -> tuple[dict[str, str], set[str]]:
    """The columns with no other job, each with any reason to leave it out; and those that were asked for."""
    if options.get("folds") in targets:
        raise TreecError('The target cannot name the folds. Give "folds" a number, or another column.')
    named = [option for option in (options.get("weights"), options.get("folds")) if isinstance(option, str)]
    reserved = [*targets, *named]
    for option in ("columns", "exclude", "types", "levels", "markers", "monotonic"):
        for name in options.get(option, ()):
            table.place_of(name)
    wanted = [*options.get("columns", ()), *options.get("monotonic", ())]
    wanted += [options["first_split"]] if "first_split" in options else []
    chosen = set(options.get("columns", table.names)) - set(options.get("exclude", ()))
    for name in wanted:
        table.place_of(name)
        if name in reserved or name not in chosen:
            raise TreecError(
                f"{show(name)} is asked for as an input, but is the target, the weights, the folds or "
                "left out. Give it one job."
            )
    reasons = {
        name: "it has no name" if not name else "" if name in chosen else "by your choice"
        for name in table.names
        if name not in reserved
    }
    return reasons, set(wanted)


def _like(table: Table, declared: ir.Input) -> tuple[ir.Input | None, Column]:
    column = bind(table, declared)
    return declared, column.without(column.values == len(declared.labels)) if declared.labels else column


def read_column(table: Table, name: str, options: Mapping[str, Any]) -> tuple[Column, list[ir.Value]]:
    """The column as the options describe it, and the values in it that mean missing."""
    kind = options.get("types", {}).get(name)
    column = infer(table, name, kind and Kind(kind), options.get("levels", {}).get(name))
    given = options.get("markers", {}).get(name, [])
    if not given or column.missing().all():
        return column, []
    if column.labels:
        markers = [label_for(marker, column.labels) for marker in given]
        rest = tuple(label for label in column.labels if label not in markers)
        return without_markers(column, markers).recoded(column.kind, rest), markers
    written = Table(pa.table({name: list(map(str, given))}), 'the option "markers"', TextFormat())
    with written.reading(name):
        positions = read_as(written, name, column.kind).known()
    if column.kind is Kind.INTEGER and not is_whole(positions):
        column = replace(column, kind=Kind.NUMBER)
    markers = [value_at(column.kind, position) for position in positions.tolist()]
    return without_markers(column, markers), markers


def read_input(table: Table, name: str, options: Mapping[str, Any]) -> tuple[ir.Input | None, Column]:
    column, markers = read_column(table, name, options)
    if column.kind in CALENDAR:  # an infinite date counts as the last that a rule can name
        first, last = map(ir.Input(name, column.kind).position, CALENDAR[column.kind])
        column = replace(column, values=column.values.clip(first, last))
    listed = column.kind in (Kind.CATEGORY, Kind.ORDERED)
    if listed and not column.labels:
        return None, column
    if markers:
        return make_input(
            name, column.kind, column.labels if listed else None, {"missing": markers}, ir.NO_NOTES
        ), column
    return ir.Input(name, column.kind, column.labels), column


def uselessness(column: Column) -> str:
    values = column.values
    if column.gaps is None and len(values) and abs(values.item(0) - values.item(-1)) > 0:
        return ""
    start = column.take(slice(64)).known()
    if len(start) and start.min() < start.max():
        return ""
    known = column.known()
    if not len(known):
        return "it is empty"
    return "it has one value" if len(known) == len(column.values) and known.min() == known.max() else ""


def _is_identifier(name: str, column: Column, n_columns: int) -> bool:
    if column.kind is Kind.CATEGORY and 2 * len(column.labels) > np.count_nonzero(~column.missing()):
        known = column.known()
        return labels_identify(int(np.count_nonzero(np.bincount(known))), len(known))
    if column.kind not in (Kind.INTEGER, Kind.NUMBER) or len(column.values) < 8:
        return False
    if not is_whole(column.values):
        return False
    named_so, may_count = name_suggests(name, n_columns)
    counts_rows = may_count and abs(float(column.values[1]) - float(column.values[0])) == 1
    if not (named_so or counts_rows):
        return False
    known = column.known()
    if named_so:
        return numbers_identify(len(column.distinct()), len(known))
    return bool((np.diff(known) == known[1] - known[0]).all())


def labels_identify(n_distinct: int, n_known: int) -> bool:
    return bool(n_distinct == n_known >= 8 or 2 * n_distinct > n_known >= 50)


def numbers_identify(n_distinct: int, n_known: int) -> bool:
    return bool(n_distinct > 0.9 * n_known >= 7)


def name_suggests(name: str, n_columns: int) -> tuple[bool, bool]:
    """Whether the name is an identifier's, and whether it could be that of a row number."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]
    named_so = words[-1] in _ID_WORDS or words[0] in ("id", "index")
    return named_so, n_columns >= _COUNTER_AMONG and words[-1] not in _TIME_WORDS
