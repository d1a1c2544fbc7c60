"""The error raised for bad input, and help in wording it."""

from collections.abc import Iterable


class TreecError(Exception):
    """Bad input or usage. The message names the cause and the remedy."""


def suggest(given: object, choices: Iterable[object]) -> str:
    """A sentence that offers the closest of `choices`, or lists them."""
    from difflib import get_close_matches

    spelled = {str(choice).casefold(): choice for choice in reversed(list(choices))}
    if not spelled:
        return "There are none to choose from."
    close = get_close_matches(str(given).casefold(), spelled, n=1)
    if close:
        return f"Did you mean {show(spelled[close[0]])}?"
    return f"Choose from {listed(reversed(spelled.values()))}."


def listed(values: Iterable[object], most: int = 12) -> str:
    items = list(values)
    text = ", ".join(map(show, items[:most]))
    return text if len(items) <= most else f"{text} and {len(items) - most:,} more"


def show(value: object) -> str:
    """A user's value as a message quotes it: short, and with nothing that a terminal would obey."""
    if isinstance(value, bool):
        return str(value).lower()
    text = str(value)
    text = printable(text if len(text) <= 80 else text[:77] + "...")
    if not isinstance(value, str):
        return text
    return f"'{text}'" if '"' in text and "'" not in text else f'"{text}"'


def counted(number: float, noun: str) -> str:
    return f"{number:,.10g} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
