"""A lowered tree as a CASE expression, reshaped to stay within the dialect's limits."""

from collections.abc import Sequence
from typing import NamedTuple

from treec.backends.sql.conditions import Conditions
from treec.backends.sql.dialects import Dialect
from treec.backends.sql.spelling import block, indented
from treec.passes.lowered import BLENDED, Branch, Guard, Join, Tree, chain

_SHORT_LINE = 60


class Piece(NamedTuple):
    text: str
    size: int  # the characters that an engine compiles into one method
    nullable: bool = False


def set_apart(dialect: Dialect, piece: Piece) -> Piece:
    """Wrap an expression that has grown too large for the engine to compile along with the rest."""
    if dialect.piece is None or piece.size < dialect.piece[0]:
        return piece
    return Piece(dialect.piece[1].format(piece.text), len(dialect.piece[1]))


def write_case(tree: Tree, results: Sequence[str], conditions: Conditions, dialect: Dialect) -> str:
    """`results` go by rule, and each may end in a comment. A row that meets a blend gets NULL."""

    # The tree has been arranged, so this recursion is only as deep as the logarithm of its size.
    def write(node: Tree, levels: int) -> Piece:
        if not isinstance(node, Branch):
            return Piece("NULL", 10, nullable=True) if node == BLENDED else Piece(results[node], 10)
        arms, last = chain(node) if levels > 1 else _flattened(node)
        later: list[Piece] = []  # the runs of arms that have been set apart, from the last
        lines, size, nullable = [f"ELSE {write(last, 0).text}"], 0, False
        for guard, child in reversed(arms):
            result, condition = write(child, levels - 1), conditions(guard)
            if dialect.piece and size >= dialect.piece[0]:
                later.append(set_apart(dialect, _case(lines, size)))
                lines, size = [], 0
            if later and result.nullable:
                # COALESCE would take this arm's NULL for "no match", so the later runs move into its ELSE.
                lines.insert(0, f"ELSE {_first_present(later).text}")
                later = []
            lines.append(f"WHEN {condition} THEN {result.text}")
            size, nullable = size + len(condition) + result.size, nullable or result.nullable
        whole = _first_present([*later, set_apart(dialect, _case(lines, size))])
        return Piece(*set_apart(dialect, whole)[:2], nullable or last == BLENDED)

    return write(tree, dialect.max_nesting).text


def _first_present(runs_from_last: list[Piece]) -> Piece:
    """Runs stand side by side, since the time to plan them doubles with each level of nesting."""
    if len(runs_from_last) == 1:
        return runs_from_last[0]
    texts = ",\n".join(run.text for run in reversed(runs_from_last))
    return Piece(f"COALESCE{block(texts)}", sum(run.size for run in runs_from_last))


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
