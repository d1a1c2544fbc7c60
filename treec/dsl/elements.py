"""Turn the parts of one line into checked values and conditions."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from treec import ir
from treec.dsl import literals
from treec.dsl.diagnostics import REASON_FORM
from treec.dsl.source import Source
from treec.dsl.syntax import Line, Syntax
from treec.errors import TreecError, show, suggest
from treec.ir import Op, validate
from treec.ir.schema import Variable

T = TypeVar("T")
_MIRRORED = {"<": Op.GT, "<=": Op.GE, ">": Op.LT, ">=": Op.LE}


class ElementReader:
    """Keeps `at` on the place of the word being read, so that any error can point to it."""

    def __init__(self, source: Source, words: list[str]) -> None:
        self.marks = source.marks
        self.words = words
        self.at: int | None = None
        self.inputs: dict[str, ir.Input] = {}
        self._first = 0  # word of the line being read

    def turn_to(self, line: Line) -> None:
        self.at = self._first = line.first

    def word(self, syntax: Syntax) -> str:
        self.at = at = self._first + syntax.place
        return self.words[at]

    def marked(self, part: T, place: int) -> T:
        self.marks[id(part)] = place
        return part

    def name(self, syntax: Syntax) -> str:
        self.at = at = self._first + syntax.place
        name = self.words[at]
        if syntax.kind == "QUOTED_NAME" and not (name := literals.read_name(name)):
            raise TreecError("A name cannot be empty.")
        return name

    def value(self, syntax: Syntax, of: Variable | None = None) -> Any:
        self.at = at = self._first + syntax.place
        word, kind = self.words[at], syntax.kind
        if kind == "NUMBER":
            return literals.read_number(word)
        if kind == "STRING":
            return literals.read_text(word)
        if kind == "mapping":
            found, parts = {}, syntax.parts
            for place in range(1, len(parts), 2):
                if (label := self.value(parts[place], of)) in found:
                    raise TreecError(f"{show(label)} stands twice. Remove one.")
                found[label] = self.value(parts[place + 1])
            self.at = at
            return found
        if kind == "sequence":
            return [self.value(item, of) for item in syntax.parts[1:]]
        if kind == "NAME":
            if isinstance(of, ir.Input) and word in self.inputs and word not in of.codes:
                raise TreecError(
                    "An input is compared with a value, never with another input. Write a value."
                )
            raise TreecError(_bare_word(word, of))
        return kind == "TRUE" if kind in ("TRUE", "FALSE") else literals.read_moment(word)

    def settings(self, pairs: Iterable[Syntax], of: Variable | None = None) -> dict[str, Any]:
        found = {}
        for pair in pairs:
            if (name := self.name(pair.parts[0])) in found:
                raise TreecError(f"{show(name)} stands twice. Remove one.")
            written = pair.parts[-1]
            if name == "because" and written.kind == "NAME":
                self.word(written)
                raise TreecError(REASON_FORM)
            found[name] = self.value(written, of)
        return found

    def condition(self, syntax: Syntax) -> ir.Condition:
        condition = self._condition(syntax)
        if not isinstance(condition, ir.Comparison):
            validate.check_nesting(_depth(condition))
        return condition

    def _condition(self, syntax: Syntax, in_first_known: bool = False) -> ir.Condition:
        kind, parts = syntax.kind, syntax.parts
        if kind == "comparison":
            return self._comparison(parts[0], validate.OPS[self.word(parts[1])], parts[2:])
        if kind in ("any_of", "all_of"):
            return validate.make_join(kind == "all_of", [self._condition(part) for part in parts])
        if kind == "between":
            return self._comparison(parts[0], Op.BETWEEN, parts[1:])
        if kind == "range":
            low, low_op, name, high_op, high = parts
            above = self._comparison(name, _MIRRORED[self.word(low_op)], [low])
            return ir.All((above, self._comparison(name, validate.OPS[self.word(high_op)], [high])))
        if kind == "first_known":
            tests = [self._condition(part, in_first_known=True) for part in parts[1:-1]]
            self.at = at = self._first + syntax.place
            return self.marked(validate.make_first_known(tests, parts[-1].kind == "TRUE"), at)
        if kind == "presence":
            words = " ".join(("is", *map(self.word, parts[1:])))
            if words not in validate.OPS:
                raise TreecError('Write "is missing", "is not missing" or "is unknown", or compare with "=".')
            return self._comparison(parts[0], validate.OPS[words], [])
        negated = parts[1].kind == "NOT"
        lists = [sequence.parts for sequence in parts[1 + negated :]]
        if len(lists) > 1 and not (in_first_known and lists[1][1:]):
            self.word(lists[1][0])
            raise TreecError('"versus" belongs inside "first known", and needs at least one label.')
        return self._comparison(parts[0], Op.NOT_IN if negated else Op.IN, *(found[1:] for found in lists))

    def _comparison(
        self, name: Syntax, op: Op, written: list[Syntax], versus: Sequence[Syntax] = ()
    ) -> ir.Comparison:
        if (declared := self.inputs.get(column := self.name(name))) is None:
            raise TreecError(
                f"{show(column)} is not a declared input. {suggest(column, self.inputs)} To test a new "
                f"column, add a line such as: input {literals.write_name(column)}: number"
            )
        values = [self.value(item, declared) for item in written]
        others = [self.value(item, declared) for item in versus] if versus else []
        try:
            comparison = validate.make_comparison(declared, op, values, others)
        except validate.OperandError as error:
            places = zip([*written, *versus], values + others, strict=True)
            self.word(next((part for part, value in places if value is error.value and not part.parts), name))
            raise
        return self.marked(comparison, self._first + name.place)


def _depth(condition: ir.Condition) -> int:
    return 0 if isinstance(condition, ir.Comparison) else 1 + max(map(_depth, condition.parts))


def _bare_word(word: str, variable: Variable | None) -> str:
    means_gap = word.lower() in ("missing", "unknown", "null", "none", "nan", "na")
    if means_gap and (variable is None or word not in variable.codes):
        return f'{word} is not a value. To test for a gap, write "is missing".'
    if variable is None:
        return f'{word} is not a value. Write text in double quotes, as in "{word}".'
    if variable.labels and variable.label_type is str:
        return f"Labels go in double quotes. {suggest(word, variable.labels)}"
    return f"{word} is not a value of {show(variable.name)}. Write {validate.value_form(variable)}."
