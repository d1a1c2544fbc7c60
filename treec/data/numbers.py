"""Numbers written as text. A mark that could be decimal or for thousands is never guessed."""

import pyarrow as pa
import pyarrow.compute as pc

from treec.arrays import Array
from treec.data.column import CellError, Column
from treec.data.typed import to_column
from treec.errors import show

_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:inf|infinity))$"
_SPELLINGS = {  # by decimal mark: a number with or without thousands separators
    ".": r"^[+-]?(([1-9]\d{0,2}([, '\x{a0}\x{202f}\x{2019}]\d{3})+|\d+)(\.\d*)?|\.\d+)([eE][+-]?\d+)?$",
    ",": r"^[+-]?(([1-9]\d{0,2}([. '\x{a0}\x{202f}\x{2019}]\d{3})+|\d+)(,\d*)?|,\d+)([eE][+-]?\d+)?$",
}
_CURRENCY = r"[ \x{a0}]?\p{Sc}[ \x{a0}]?"
_RESPELLINGS = [
    (r"\x{2212}", "-"),
    (r"^\((.+)\)$", r"-\1"),  # as accountants write a loss
    (r"^([^-]+)-$", r"-\1"),
    (rf"^([+-]?){_CURRENCY}|{_CURRENCY}$", r"\1"),
    (r"[ \x{a0}\x{202f}]?%$", "e-2"),
]


def matches(cells: pa.Array, pattern: str) -> Array:
    found: Array = pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(zero_copy_only=False)
    return found


def require(fits: Array, cells: pa.Array, problem: str) -> None:
    stray = ~fits & cells.is_valid().to_numpy(zero_copy_only=False)
    if stray.any():
        row = int(stray.argmax())
        raise CellError(f"{show(cells[row].as_py())} {problem}", row)


def looks_like_numbers(cells: pa.Array, with_units: bool = False) -> Array:
    return matches(_bare(cells) if with_units else cells, "|".join([_NUMBER, *_SPELLINGS.values()]))


def _bare(cells: pa.Array) -> pa.Array:
    for pattern, replacement in _RESPELLINGS:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def cast_numbers(cells: pa.Array) -> Column | None:
    """The column, if Arrow can read every cell as it stands."""
    try:
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    if all(pc.all(pc.equal(pc.floor(part), part), min_count=0).as_py() for part in (numbers[:64], numbers)):
        try:
            return to_column(cells.cast(pa.int64())) if cells.null_count < len(cells) else to_column(numbers)
        except pa.ArrowInvalid:
            pass  # written as 1.0, or too large
    return to_column(numbers)


def respell(cells: pa.Array, decimal: str | None, trusts_points: bool) -> tuple[pa.Array, str | None]:
    """The numbers as Arrow reads them, and the decimal mark if they show it. Other cells must be null."""
    present = cells.is_valid().to_numpy(zero_copy_only=False)
    if decimal != "," and trusts_points and (matches(cells, _NUMBER) == present).all():
        return cells, decimal
    bare = cells
    if matches(cells, r"[()%\p{Sc}\x{2212}]|-$").any():
        _require_one_unit(cells)
        bare = _bare(cells)
    infinite = matches(bare, r"^[+-]?(?i:inf|infinity)$")
    fits = {mark: matches(bare, _SPELLINGS[mark]) | infinite for mark in decimal or ".,"}
    mark = max(fits, key=lambda mark: int(fits[mark].sum()))
    require(
        fits[mark],
        cells,
        'is not a number. Correct or empty the cell, or name the word in the "missing_words" option.',
    )
    if decimal is None and (fits["."] == fits[","]).all():
        require(
            ~matches(bare, "," if trusts_points else "[.,]"),
            cells,
            'can be read in two ways. Name the decimal mark with the "decimal" option, as in --decimal ,',
        )
    elif decimal is None:
        decimal = mark
    plain = pc.replace_substring_regex(bare, rf"[^\w+{mark}-]", "")
    return pc.replace_substring(plain, ",", "."), decimal


def _require_one_unit(cells: pa.Array) -> None:
    """Beside 12%, a bare 12 could be either. Beside $12, it is dollars."""
    units = pc.replace_substring_regex(cells, r"[^%\p{Sc}]", "")
    first = units[int(matches(units, ".").argmax())].as_py()
    if first:
        fits = pc.is_in(units, pa.array([first, first if first == "%" else ""])).to_numpy(
            zero_copy_only=False
        )
        require(fits, cells, f"is not in {first}, as others are. Give the column one unit.")
