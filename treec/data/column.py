"""A column as positions on an axis, which is how the learners and the evaluator take it."""

from dataclasses import dataclass, replace

import numpy as np

from treec.arrays import Array
from treec.errors import TreecError
from treec.ir import Kind, Label

DAY = 86_400_000_000  # in microseconds


class CellError(TreecError):
    """A fault in a column, at `row` if it has a place. The table adds the file, line and column."""

    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__(message)
        self.row = row


@dataclass(slots=True)
class Column:
    kind: Kind
    values: Array  # numbers, label codes, days or microseconds
    gaps: Array | None = None  # the missing rows; floats mark theirs with NaN instead
    labels: tuple[Label, ...] = ()

    def missing(self) -> Array:
        if self.gaps is not None:
            return self.gaps
        return np.isnan(self.values) if self.values.dtype.kind == "f" else np.zeros(len(self.values), bool)

    def known(self) -> Array:
        missing = self.missing()
        return self.values[~missing] if np.count_nonzero(missing) else self.values

    def distinct(self) -> Array:
        """The known values, ascending. NumPy's own `unique` hashes, which takes several times as long."""
        (known := self.known().copy()).sort()
        is_new = np.empty(len(known), bool)
        is_new[:1], is_new[1:] = True, known[1:] != known[:-1]
        return known[is_new]

    def take(self, rows: Array | slice) -> "Column":
        return replace(self, values=self.values[rows], gaps=None if self.gaps is None else self.gaps[rows])

    def without(self, rows: Array) -> "Column":
        """The column with the rows of this mask made missing."""
        if not rows.any():
            return self
        if self.values.dtype.kind == "f":
            return replace(self, values=np.where(rows, np.nan, self.values))
        return replace(self, gaps=rows | self.missing())

    def recoded(self, kind: Kind, labels: tuple[Label, ...]) -> "Column":
        """The same labels under other codes. One that `labels` lacks gets the code after the last."""
        codes = {label: code for code, label in enumerate(labels)}
        table = [codes.get(label, len(labels)) for label in self.labels] or [0]
        values = np.array(table, np.min_scalar_type(len(labels))).take(self.values, mode="clip")
        return Column(kind, values, self.gaps, labels)

    def as_labels(self, as_text: bool = False) -> "Column":
        """Numbers as a category: as text, or as integers if all are whole."""
        distinct = self.distinct()
        if as_text or not is_whole(distinct):
            labels = tuple(map(str, distinct + 0.0))
        else:
            labels = tuple(distinct.astype(np.int64).tolist())
        return Column(Kind.CATEGORY, np.searchsorted(distinct, self.values), self.missing(), labels)


def is_whole(values: Array) -> bool:
    """Whether every value that is not NaN is an integer that a double holds exactly."""
    if values.dtype.kind != "f":
        return True
    if len(values) and values.item(0) % 1 > 0:
        return False
    return not any(((np.floor(part) < part) | (np.abs(part) > 2**53)).any() for part in (values[:64], values))


def of_floats(values: Array) -> Column:
    # pandas holds an integer column with gaps as floats.
    was_integer = is_whole(values) and np.isnan(values).any()
    return Column(Kind.INTEGER if was_integer else Kind.NUMBER, values)
