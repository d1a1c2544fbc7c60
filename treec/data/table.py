"""A table whose columns are found by name, and whose errors say where they are."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from treec.arrays import Array
from treec.data.cells import NESTED, as_text
from treec.data.column import CellError, Column
from treec.data.text import Habits, TextFormat
from treec.data.typed import Raw, UnsupportedTypeError, of_numpy, to_column
from treec.errors import TreecError, show, suggest

_FEW_CELLS = 2**15
_WORTH_SELECTING = 16  # columns


@dataclass
class Table:
    content: "pd.DataFrame | pa.Table"
    source: str = "the table"
    text: TextFormat | None = None  # set for a file whose cells are read as text, and typed from that
    locate: Callable[[int], str] = field(default=lambda row: f"row {row + 1:,}")
    stated: TextFormat = field(default_factory=TextFormat)  # for text among columns that have types
    habits: defaultdict[str, Habits] = field(default_factory=lambda: defaultdict(Habits))  # by column

    def __len__(self) -> int:
        return len(self.content)

    @cached_property
    def names(self) -> list[str]:
        if isinstance(self.content, pd.DataFrame):
            return list(map(str, self._keys))
        return [name.strip() if self.text else name for name in self.content.column_names]

    @cached_property
    def _keys(self) -> list[Hashable]:
        return list(self.content.columns.tolist())

    @cached_property
    def _places(self) -> dict[str, int | None]:
        uses = Counter(self.names)
        return {name: place if uses[name] == 1 else None for place, name in enumerate(self.names)}

    @property
    def index(self) -> "pd.Index[int]":
        return self.content.index if isinstance(self.content, pd.DataFrame) else pd.RangeIndex(len(self))

    @property
    def written_as(self) -> TextFormat:
        """How to write it back, once its columns have been read: added numbers take the file's own mark."""
        form = self.text or TextFormat(decimal=self.stated.decimal)
        commas = any(habits.decimal == "," for habits in self.habits.values())
        return replace(form, decimal=form.decimal or ("," if commas else "."))

    def place_of(self, name: str, remedy: str = "") -> int:
        """`remedy` is for a column that the user did not choose, and that no other name is close to."""
        if not isinstance(name, Hashable):
            raise TreecError(f"Expected one column's name, not {show(name)}.")
        if name not in self._places:
            raise TreecError(
                f"{self.source}: there is no column {show(name)}. {suggest(name, self.names, remedy)}"
            )
        if (place := self._places[name]) is None:
            raise TreecError(f"{self.source}: several columns are named {show(name)}. Rename all but one.")
        return place

    def spelling_of(self, name: str) -> str:
        """A file's name for this column, which may be in another case, as in SQL."""
        if name in self._places or not self.text:
            return name
        alike = [own for own in self.names if own.casefold() == name.casefold()]
        return alike[0] if len(alike) == 1 else name

    def raw(self, name: str) -> Raw:
        place = self.place_of(name)
        if isinstance(self.content, pd.DataFrame):
            return self.content[self._keys[place]]
        if self.content.field(place).metadata == NESTED:
            raise UnsupportedTypeError("It holds lists or objects, which a rule cannot test. Flatten them.")
        column = self.content.column(place)
        return as_text(column, name, self.text.decimal) if self.text else column

    def typed(self, name: str) -> Column:
        """The column, as the type that it carries."""
        if held := self._numbers.get(self.place_of(name)):
            doubles, dtype = held
            if dtype.kind == "f" or np.abs(doubles).max() < 2**53:  # a larger integer may have been rounded
                return of_numpy(doubles.astype(dtype))
        return to_column(self.raw(name))

    @cached_property
    def _numbers(self) -> dict[int, tuple[Array, np.dtype[Any]]]:
        """A small frame's numbers, by place. Taking them at once is quicker than making a Series of each."""
        frame = self.content
        if not isinstance(frame, pd.DataFrame) or not 0 < len(frame) * len(self.names) <= _FEW_CELLS:
            return {}
        dtypes = {
            place: dtype
            for place, dtype in enumerate(frame.dtypes.tolist())
            if isinstance(dtype, np.dtype) and dtype.kind in "biuf"
        }
        if (has_others := len(dtypes) < len(self.names)) and len(dtypes) < _WORTH_SELECTING:
            return {}
        numbers = frame.take(list(dtypes), axis=1) if has_others else frame
        return dict(
            zip(dtypes, zip(numbers.to_numpy(np.float64).T, dtypes.values(), strict=True), strict=True)
        )

    def take(self, rows: Sequence[int] | Array) -> "Table":
        """Some rows, by position."""
        return replace(self, content=self.content.take(rows), locate=lambda row: self.locate(int(rows[row])))

    def recombined(self, rows: Mapping[str, Array], bases: Array) -> "Table":
        """The named columns, each taken at its own rows. A fault is placed by `bases`."""
        content, places = self.content, list(map(self.place_of, rows))
        if isinstance(content, pd.DataFrame):
            columns = {name: self.raw(name).array.take(own) for name, own in rows.items()}
            content = pd.DataFrame(columns, pd.RangeIndex(len(bases)))
        elif rows:
            taken = [
                content.column(place).take(own) for place, own in zip(places, rows.values(), strict=True)
            ]
            content = pa.table(taken, schema=content.select(places).schema)
        else:
            content = content.take(bases)
        return replace(self, content=content, locate=lambda row: self.locate(int(bases[row])))

    def reading(self, name: str, remedy: str = "") -> "_Placing":
        """A context that gives a fault in this column its place."""
        return _Placing(self, name, remedy)


@dataclass(slots=True)
class _Placing:
    table: Table
    name: str
    remedy: str

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, CellError):
            row = "" if error.row is None else f"{self.table.locate(error.row)}, "
            place = f"{self.table.source}, {row}column {show(self.name)}"
            raise TreecError(f"{place}: {error} {self.remedy}".rstrip()) from None
