"""The greatest and the least of many values, within each engine's limit on arguments."""

from collections.abc import Sequence

from treec.backends.sql.cases import Piece, set_apart
from treec.backends.sql.dialects import Dialect

_MOST_ARGUMENTS = 100  # SQLite takes 127


def best(dialect: Dialect, merits: Sequence[str], results: Sequence[str]) -> str:
    """The result that goes with the highest merit, the first on a tie."""
    if len(merits) == 1:
        return results[0]
    if len(merits) == 2:
        return f"CASE WHEN {merits[0]} >= {merits[1]} THEN {results[0]} ELSE {results[1]} END"
    highest = extreme(dialect, dialect.greatest, [Piece(merit, 0) for merit in merits], ", ").text
    arms = "".join(
        f"  WHEN {merit} THEN {result}\n" for merit, result in zip(merits[:-1], results, strict=False)
    )
    return f"CASE {highest}\n{arms}  ELSE {results[-1]}\nEND"


def extreme(dialect: Dialect, function: str, pieces: list[Piece], separator: str = ",\n") -> Piece:
    def call(arguments: list[Piece]) -> Piece:
        if len(arguments) == 1:
            return set_apart(dialect, arguments[0])
        text = f"{function}({separator.join(argument.text for argument in arguments)})"
        return set_apart(dialect, Piece(text, sum(argument.size for argument in arguments)))

    most = 8 if dialect.piece else _MOST_ARGUMENTS
    while len(pieces) > most:
        pieces = [call(pieces[at : at + most]) for at in range(0, len(pieces), most)]
    return call(pieces)
