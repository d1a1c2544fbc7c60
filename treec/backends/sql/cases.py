"""A lowered tree as a CASE expression, reshaped to stay within the dialect's limits."""

from collections.abc import Sequence
from typing import NamedTuple

from treec.backends.sql.conditions import Conditions
from treec.backends.sql.dialects import Dialect
from treec.backends.sql.spelling import indented
from treec.passes.lowered import Branch, Guard, Join, Tree, chain

_SHORT_LINE = 60


class Piece(NamedTuple):
    text: str
    size: int  # the characters that an engine compiles into one method


def set_apart(dialect: Dialect, piece: Piece) -> Piece:
    """Wrap an expression that has grown too large for the engine to compile along with the rest."""
    if dialect.piece is None or piece.size < dialect.piece[0]:
        return piece
    return Piece(dialect.piece[1].format(piece.text), len(dialect.piece[1]))


def write_case(tree: Tree, results: Sequence[str], conditions: Conditions, dialect: Dialect) -> str:
    """`results` go by rule, and the last is for rows that meet a blend. Each may end in a comment."""

    # The tree has been arranged, so this recursion is only as deep as the logarithm of its size.
    def write(node: Branch, levels: int) -> Piece:
        arms, last = chain(node) if levels > 1 else _flattened(node)
        lines = [f"ELSE {results[last]}"]
        size = 0
        for guard, child in reversed(arms):
            if dialect.piece and size >= dialect.piece[0]:
                lines, size = [f"ELSE {set_apart(dialect, _case(lines, size)).text}"], 0
            text, inner = write(child, levels - 1) if isinstance(child, Branch) else (results[child], 10)
            condition = conditions(guard)
            lines.append(f"WHEN {condition} THEN {text}")
            size += len(condition) + inner
        return set_apart(dialect, _case(lines, size))

    return write(tree, dialect.max_nesting).text if isinstance(tree, Branch) else results[tree]


def _case(lines_from_last: list[str], size: int) -> Piece:
    line = " ".join(reversed(lines_from_last)) if len(lines_from_last) == 2 else "\n"
    if len(line) < _SHORT_LINE and "\n" not in line and "--" not in line:
        return Piece(f"CASE {line} END", size)
    return Piece("CASE\n  " + indented("\n".join(reversed(lines_from_last))) + "\nEND", size)


def _flattened(node: Branch) -> tuple[list[tuple[Guard, Tree]], int]:
    """One list of arms that ends in rules: a nested arm takes on the guard of the arm around it."""
    arms, last = chain(node)
    flat: list[tuple[Guard, Tree]] = []
    for guard, child in arms:
        if isinstance(child, Branch):
            inner, child = _flattened(child)
            flat += [(Join(True, [*_conjuncts(guard), *_conjuncts(also)]), rule) for also, rule in inner]
        flat.append((guard, child))
    return flat, last


def _conjuncts(guard: Guard) -> list[Guard]:
    return guard.parts if isinstance(guard, Join) and guard.every else [guard]
