"""Markdown tables in which users' text stays text."""

import re
from collections.abc import Container, Iterable, Sequence

from treec.errors import printable


def escape(text: str) -> str:
    return re.sub(r"[\\`*\[\]|~$!#@]|<(?![ =])|&(?! )|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def _code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " * ("`" in text)
    return fence + padding + printable(text).replace("|", "\\|") + padding + fence


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]], code: Container[int] = ()) -> str:
    """The columns at the places in `code` are set as code."""
    lines = [list(map(escape, header)), ["---"] * len(header)]
    lines += [[_code(cell) if at in code else escape(cell) for at, cell in enumerate(row)] for row in rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
