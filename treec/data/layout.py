"""Where the table lies among the titles and totals that people put around it."""

import re
from collections import Counter
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from treec.data.table import Table
from treec.data.typed import is_text
from treec.errors import TreecError

HEAD_ROWS = 50
_FIGURE = re.compile(r"[^A-Za-z]*\d[^A-Za-z]*")
_TOTAL = re.compile(r"\s*((grand )?totals?|sum|summe|gesamt):?\s*", re.IGNORECASE)

Row = tuple[int, Sequence[str]]  # its number in the file, and its cells


def usual_width(head: Sequence[Row]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it. Of two as common, the greater."""
    widths = Counter(len(cells) for _, cells in head)
    return max(widths.items(), key=lambda item: item[::-1])


def find_header(head: Sequence[Row]) -> Row:
    """`head` has the first rows that are not blank. Titles above the header leave most columns empty."""
    width = usual_width(head)[0]
    filled = [[place for place, cell in enumerate(cells) if cell.strip()] for _, cells in head]
    used = sorted({place for places in filled for place in places if place < width})

    def is_title(place: int) -> bool:
        cells, own = head[place][1], filled[place]
        lacks_only_an_index = own == used[1:]  # as pandas and R write a header
        return cells[0].startswith("sep=") or (2 * len(own) <= len(used) and not lacks_only_an_index)

    first = next((place for place in range(len(head)) if not is_title(place)), 0)
    # Lines such as "Exported,1 May" can fill most of a narrow table. A blank line sets those apart.
    fuller = next((place for place in range(first, len(head)) if len(filled[place]) > len(filled[first])), 0)
    set_apart = fuller and head[fuller][0] > head[fuller - 1][0] + 1
    if set_apart and filled[first] != used[1:] and not any(map(_FIGURE.fullmatch, head[fuller][1])):
        return head[fuller]
    return head[first]


def refuse_totals(table: Table) -> None:
    """A last row that holds the word "Total" and figures alone would be learnt from, or scored."""
    content: pa.Table = table.content
    last = len(table) - 1
    cells = [(column, cell) for column in content.columns if last > 1 and (cell := column[last].as_py())]
    words = [(column, cell) for column, cell in cells if is_text(column.type) and not _FIGURE.fullmatch(cell)]
    if len(words) == 1 < len(cells) and _TOTAL.fullmatch(words[0][1]) and pc.index(*words[0]).as_py() == last:
        raise TreecError(
            f"{table.source}, {table.locate(last)}: this looks like a row of totals. Remove it, or move it "
            "up if it is a row like the others."
        )


def refuse_units(table: Table) -> None:
    """A word in a row of units is caught as a stray. Dashes alone would pass for missing values."""
    content: pa.Table = table.content
    firsts = [column[0].as_py() for column in content.columns] if len(table) and len(table.names) > 2 else []
    if {str(cell).strip() for cell in firsts if cell is not None} == {"-"}:
        raise TreecError(
            f"{table.source}, {table.locate(0)}: this looks like a row of units. Remove it, or empty its "
            "cells if it is a row of missing values."
        )
