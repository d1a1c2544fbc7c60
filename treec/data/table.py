"""A table whose columns are found by name, and whose errors say where they are."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd
import pyarrow as pa

from treec.arrays import Array
from treec.data.column import CellError
from treec.data.text import TextFormat
from treec.data.typed import Raw
from treec.errors import TreecError, show, suggest


@dataclass
class Table:
    content: "pd.DataFrame | pa.Table"
    source: str = "the table"
    text: TextFormat | None = None  # set when every cell is text, still to be typed
    locate: Callable[[int], str] = field(default=lambda row: f"row {row + 1:,}")

    def __len__(self) -> int:
        return len(self.content)

    @cached_property
    def names(self) -> list[str]:
        if isinstance(self.content, pd.DataFrame):
            return list(map(str, self.content.columns))
        return [name.strip() if self.text else name for name in self.content.column_names]

    @cached_property
    def _places(self) -> dict[str, int | None]:
        uses = Counter(self.names)
        return {name: place if uses[name] == 1 else None for place, name in enumerate(self.names)}

    @property
    def index(self) -> "pd.Index[int]":
        return self.content.index if isinstance(self.content, pd.DataFrame) else pd.RangeIndex(len(self))

    def place_of(self, name: str) -> int:
        if name not in self._places:
            raise TreecError(f"{self.source}: there is no column {show(name)}. {suggest(name, self.names)}")
        if (place := self._places[name]) is None:
            raise TreecError(f"{self.source}: several columns are named {show(name)}. Rename all but one.")
        return place

    def raw(self, name: str) -> Raw:
        place = self.place_of(name)
        if isinstance(self.content, pd.DataFrame):
            return self.content[self.content.columns[place]]
        return self.content.column(place)

    def take(self, rows: Sequence[int] | Array) -> "Table":
        """Some rows, by position."""
        return Table(self.content.take(rows), self.source, self.text, lambda row: self.locate(int(rows[row])))

    @contextmanager
    def reading(self, name: str, remedy: str = "") -> Iterator[None]:
        """Give a fault in this column its place."""
        try:
            yield
        except CellError as error:
            row = "" if error.row is None else f"{self.locate(error.row)}, "
            raise TreecError(f"{self.source}, {row}column {show(name)}: {error} {remedy}".rstrip()) from None
