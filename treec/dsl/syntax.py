"""Read rule text into lines of words, by the grammar alone.

Lines stand alone in the grammar, and a file of any length has few forms of line, such as "when NAME ORDER
NUMBER:". Lark parses the first line of each form, and the others share its syntax.
"""

import re
from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.util import cache_from_source
from itertools import repeat
from typing import Any

from lark import Lark, Token, UnexpectedInput
from lark.lark import PostLex

from treec.dsl.diagnostics import explain, open_brackets
from treec.dsl.source import MAX_FAULTS, Fault, RulesError, Source
from treec.dsl.words import Kinds, Vocabulary
from treec.files import asset_folder
from treec.ir import NO_NOTES, Notes
from treec.ir.limits import MAX_BRACKET_DEPTH

_BRACKETS = {"LPAR": 1, "LIST": 1, "MAP": 1, "RPAR": -1, "RSQB": -1, "RBRACE": -1}
_TITLE = re.compile(r"^[^\w\n]*(treec|model)\s", re.MULTILINE | re.IGNORECASE)
_NOT_RULES = (
    'This is not a rule file, which starts with "treec 1". Is it a table, given in place of the model?'
)


@dataclass(slots=True)
class Syntax:
    """A word or a phrase, in any line of one form."""

    kind: str  # the grammar's name for it
    place: int  # of its first word, among those of the line
    parts: list["Syntax"]  # a word has none


@dataclass(slots=True)
class Line:
    kind: str
    parts: list[Syntax]
    first: int  # the place of its first word, among those of the file
    indent: str
    notes: Notes


@dataclass
class Script:
    """A file's statements with their comments."""

    words: list[str] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    closing: Notes = NO_NOTES  # the comments that end the file


class _TooDeepError(Exception):
    pass


class _JoinBrackets(PostLex):
    """Drop the line breaks inside brackets."""

    # Lark looks only for what can come next, so without NAME it would read "order" as "or der".
    always_accept = ("NEWLINE", "NAME", "FIRST_KNOWN")

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        depth = 0
        for token in stream:
            depth += _BRACKETS.get(token.type, 0)
            if depth > MAX_BRACKET_DEPTH:
                raise _TooDeepError(token)
            if not depth or token.type != "NEWLINE":
                yield token


@cache
def lark_parser() -> Lark:
    grammar = (asset_folder("grammars") / "rules.lark").read_text(encoding="utf-8")
    # Building the tables is a third of a small compile. Lark keeps them beside our bytecode, if it can write
    # there, and never in the shared temporary folder, since it unpickles them.
    tables = cache_from_source(__file__) + ".lark"
    return Lark(grammar, parser="lalr", postlex=_JoinBrackets(), maybe_placeholders=False, cache=tables)


@cache
def _vocabulary() -> Vocabulary:
    return Vocabulary(lark_parser().terminals, lark_parser().lexer_conf.ignore)


def read_script(source: Source) -> Script:
    script, text = Script(), source.text
    if not _TITLE.search(text):  # it may be one line of any length, which is not worth splitting
        _refuse_faults(source, 0)
    split, kind_of = _vocabulary().word.findall, Kinds(_vocabulary()).__getitem__
    known: dict[tuple[str, ...], Syntax] = {}
    above: list[str] = []
    end = 0
    while (start := end) < len(text):
        end = text.index("\n", start) + 1
        words = split(text, start, end)
        form = tuple(map(kind_of, words))
        if (syntax := known.get(form)) is None and len(words) > 1:
            depth = _opened(form)
            while 0 < depth <= MAX_BRACKET_DEPTH and end < len(text):  # the line goes on in brackets
                onward, end = end, text.index("\n", end) + 1
                more = split(text, onward, end)
                depth += _opened(map(kind_of, more))
                words += more
            form = tuple(map(kind_of, words))
            syntax = known[form] = known.get(form) or _parse(source, start, end)
            above += [word.rstrip()[1:] for word in words[:-1] if word[0] == "#"]
        beside = None if words[-1] == "\n" else words[-1].rstrip()[1:]
        script.words += words
        if syntax is None:
            above += [] if beside is None else [beside]
            continue
        notes = NO_NOTES
        if above or beside is not None:
            notes, above = Notes(tuple(above), beside), []
        indent = text[start : text.index(words[0], start)].replace("\xa0", " ")
        script.lines.append(Line(syntax.kind, syntax.parts, len(script.words) - len(words), indent, notes))
    script.closing = Notes(tuple(above))
    return script


def word_offsets(text: str) -> Callable[[int], int]:
    """Where the word at a place starts. Only messages need to know, so nothing is found until one asks."""
    starts = cache(lambda: array("q", _starts(text)))
    return lambda place: starts()[place]


def _starts(text: str) -> Iterator[int]:
    return (found.start(1) for found in _vocabulary().word.finditer(text))


def _opened(kinds: Iterable[str]) -> int:
    return sum(map(_BRACKETS.get, kinds, repeat(0)))


def _parse(source: Source, start: int, end: int) -> Syntax:
    text = source.text[start:end]
    try:
        line: Any = lark_parser().parse(text).children[0]
    except (UnexpectedInput, _TooDeepError):
        _refuse_faults(source, start)
        raise
    places = {offset: place for place, offset in enumerate(_starts(text))}

    def convert(part: Any) -> Syntax:
        if isinstance(part, Token):
            return Syntax(part.type, places[part.start_pos or 0], [])
        parts = list(map(convert, part.children))
        return Syntax(str(part.data), parts[0].place, parts)

    return convert(line.children[0])


def _refuse_faults(source: Source, start: int) -> None:
    """After a fault, the search for more goes on from the next line."""
    faults: list[Fault] = []
    while len(faults) < MAX_FAULTS:
        text = source.text[start:]
        try:
            lark_parser().parse(text)
            break
        except UnexpectedInput as error:
            fault = explain(text, error)
        except _TooDeepError as error:
            message = f"Brackets nest over {MAX_BRACKET_DEPTH} deep. Use nested blocks instead."
            fault = Fault(error.args[0].start_pos, message)
        if not faults and not _TITLE.search(source.text):
            raise RulesError(source, [Fault(0, _NOT_RULES)])
        faults.append(Fault(start + fault.offset, fault.message))
        line_end = text.index("\n", fault.offset) + 1
        if open_brackets(text[:line_end]):
            break
        start += line_end
    if faults:
        raise RulesError(source, faults)
