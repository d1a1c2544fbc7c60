"""Errors in a rule file: where they are, and what to write instead."""

import re
from typing import NamedTuple

from lark import UnexpectedInput, UnexpectedToken

from treec.errors import TreecError, printable, show

_EXCERPT = 100


class Source(NamedTuple):
    name: str
    text: str


class RulesError(TreecError):
    """A fault at one place in a rule file."""

    def __init__(self, source: Source, offset: int, message: str) -> None:
        start = source.text.rfind("\n", 0, offset) + 1
        self.line = source.text.count("\n", 0, offset) + 1
        self.column = offset - start + 1
        shown_from = max(start, offset - _EXCERPT)
        before = _visible(source.text[shown_from:offset])
        rest = _visible(source.text[offset : offset + _EXCERPT].partition("\n")[0])
        place = f"{source.name}:{self.line}:{self.column}"
        super().__init__(f"{place}: {message}\n  {before}{rest}\n  {' ' * len(before)}^")

    def __reduce__(self) -> tuple[type[TreecError], tuple[str]]:
        return TreecError, (str(self),)


def _visible(text: str) -> str:
    return printable(text.replace("\t", " "))


# Likely mistakes: a pattern that matches around the place where parsing stopped, and the remedy.
_MISTAKES = [
    (r"=>|≥", 'Write ">=" for "at least".'),
    (r"=<|≤", 'Write "<=" for "at most".'),
    (r"==+", 'Write "=" to test for equality.'),
    (r"<>|≠|=!", 'Write "!=" for "not equal".'),
    (r"&&?|\bAND\b", 'Write "and".'),
    (r"\|\|?|\bOR\b", 'Write "or".'),
    (r"['‘’“”„]", 'Write text in straight double quotes, as in "own".'),  # noqa: RUF001
    (r"[−–]", 'Write a minus sign as "-".'),  # noqa: RUF001
    (r"//|--|;", 'Comments start with "#", and a line needs no semicolon.'),
    (r"\d+[/.]\d+[/.]\d+|\d{4}-\d\d?-\d\b|\d{4}-\d-\d+", "Write a date as year, month, day: 2024-01-31."),
    (r"\d[, ]\d", "Write a number with a decimal point and no commas or spaces, as in 32_000.5."),
    (r"\d ?[%kKmM]\b|\d ?%|[$€£]", "Write the plain number, with no unit or symbol."),
    (r"\bin *[({]", 'Write a list in square brackets, as in ["own", "rent"].'),
    (r"^\s*(?i:if|elif|else if|elseif)\b\s*\S", 'Start a condition with "when".'),
    (r"^\s*(?i:else|default)\b\s*:?\s*", 'Write "otherwise:".'),
    (r"\b(?i:then)\b", 'End the condition with ":" and put the rule on the next line.'),
    (
        r"\b(when|and|or) +not\b\s*\S",
        'Turn the test itself round: ">" for "<=", "!=", "not in", "is not missing".',
    ),
    (r"^\s*(when\b.*|otherwise *): *[^\s#]", 'Put the rule on its own line, indented under the ":".'),
    (r'"[^"]*$', 'Close the text with a double quote, and write a quote inside it as \\".'),
    (r"^\s*\S+ *=", 'Start the rule with an id of your choice, as in R9: decision = "refer".'),
]
_EXPECTED = {
    "ORDER": 'a comparison such as "<=", "=", "in" or "is missing"',
    "STRING": "a value",
    "COLON": '":"',
    "EQUAL": '"="',
    "RSQB": '"]"',
    "RBRACE": '"}"',
    "RPAR": '")"',
    "COMMA": '","',
    "AND": '"and"',
    "OR": '"or"',
    "QUOTED_NAME": "a name",
    "NAME": "a name",
    "LIST": "a list in square brackets",
    "NUMBER": "a number",
    "_ARROW": '"->"',
    "NEWLINE": "the end of the line",
}
_LINE_WORDS = (
    "when",
    "otherwise",
    "input",
    "output",
    "expect",
    "model",
    "treec",
    "learner",
    "blend",
    "split",
)


def explain(source: Source, error: UnexpectedInput) -> RulesError:
    offset = error.pos_in_stream or 0
    found, accepted = show(source.text[offset]), set()
    if isinstance(error, UnexpectedToken):
        token = error.token
        if token.type == "$END":
            return RulesError(source, offset, "The file ends inside brackets. Close them after this.")
        found = "the end of the line" if token.type == "NEWLINE" else show(str(token))
        accepted = set(error.accepts or error.expected)
    start = source.text.rfind("\n", 0, offset) + 1
    line = source.text[start : source.text.index("\n", offset)]
    remedy = _known_mistake(line, offset - start) or _what_fits(accepted, line)
    return RulesError(source, offset, f"Did not expect {found} here. {remedy}".rstrip())


def _known_mistake(line: str, column: int) -> str | None:
    if len(line) > 2000:
        line, column = line[max(column - 100, 0) : column + 100], min(column, 100)
    for pattern, remedy in _MISTAKES:
        if any(found.start() <= column < found.end() for found in re.finditer(pattern, line)):
            return remedy
    return None


def _what_fits(accepted: set[str], line: str) -> str:
    from difflib import get_close_matches

    first = line.split()[0].rstrip(":") if line.split() else ""
    close = get_close_matches(first.lower(), _LINE_WORDS, n=1, cutoff=0.75)
    if close and first != close[0]:
        return f'Did you mean to start the line with "{close[0]}"?'
    if "WHEN" in accepted and "INPUT" in accepted:
        return 'A line starts with "when", "otherwise", a declaration, or a rule id such as R9.'
    if "ORDER" in accepted:
        return f"Expected {_EXPECTED['ORDER']}. A name with spaces or symbols goes in `backticks`."
    if "STRING" in accepted:
        return "Expected a condition." if "LPAR" in accepted else "Expected a value."
    fits = list(dict.fromkeys(text for kind, text in _EXPECTED.items() if kind in accepted))
    return f"Expected {' or '.join(fits)}." if fits else "A name with spaces or symbols goes in `backticks`."
