"""Parse a rule file into a checked model."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from operator import attrgetter
from typing import TypeVar

from treec import ir
from treec.dsl.elements import ElementReader
from treec.dsl.source import MAX_FAULTS, Fault, RulesError, Source, screen
from treec.dsl.syntax import Line, Syntax, read_script, word_offsets
from treec.errors import TreecError, show
from treec.ir import limits, validate
from treec.ir.limits import MAX_BLOCK_DEPTH
from treec.ir.model import FORMAT_VERSION
from treec.ir.validate_blends import RuleError, check_blends
from treec.ir.validate_ensembles import NO_SINGLE_RULE, check_member, make_ensemble, make_member
from treec.ir.validate_size import check_chances, check_size, too_many_labels

S = TypeVar("S", Line, Syntax)
T = TypeVar("T")
_UNREAD_CONDITION: ir.Condition = ir.All(())
_UNREAD_EXPECTATION = ir.Expectation((), None, {})
_INDENT = attrgetter("indent")
_TREE_LINES = frozenset({"when", "otherwise", "blend", "split", "rule"})
_ENSEMBLE_LINES = frozenset({"combine", "tree"})
_COUNTED = {
    "inputs": r"\n[ \t]*+input[ \t]",
    "trees": r"\n[ \t]*+tree[ \t]",
    "rules": r"\n[ \t]*+(?!otherwise\b)\w++:",
}
_LABELS_START = r"\n[ \t]*+input[ \t]++(\w++|`[^`\n]*+`)[ \t]*+:[ \t]*+(?:category|ordered)[ \t]*+\["
_LABEL = r'\s*+(?:"(?:[^"\\\n]++|\\.)*+"|-?\w++)\s*+'
_ENSEMBLE_FORM = (
    'An ensemble has one line such as "combine average", and then its trees: each a line such as '
    '"tree T1:", with its rules indented under it.'
)


def parse_rules(text: str, name: str = "<rules>") -> tuple[ir.Model, Source]:
    source = Source(name, text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n") + "\n")
    screen(source, _COUNTED)
    _screen_labels(source)
    script = read_script(source)
    source.offset_of = word_offsets(source.text)
    builder = _Builder(source, script.words)
    try:
        model = builder.model(script.lines, script.closing)
    except TreecError as error:
        builder.note(error)
    if builder.faults:
        raise RulesError(source, sorted(builder.faults[:MAX_FAULTS], key=lambda fault: fault.offset))
    return model, source


def _screen_labels(source: Source) -> None:
    """Counting a list of labels is some fifty times as fast as parsing it."""
    if source.text.count(",") >= limits.MAX_LABELS:
        too_long = f"{_LABELS_START}(?:{_LABEL},){{{limits.MAX_LABELS}}}+{_LABEL}"
        if found := re.search(too_long, source.text):
            raise RulesError(source, [Fault(found.start(1), too_many_labels(found[1].strip("`")))])


@dataclass(slots=True)
class _Block:
    """The lines at one indentation, while they are being read."""

    indent: str
    start: int  # the place of its first word
    arms: list[ir.Arm] = field(default_factory=list)
    waiting: tuple[ir.Condition | None, Line] | None = None  # the arm whose body is being read
    leaf: ir.Leaf | None = None
    blend: ir.Blend | None = None
    statistics: ir.SplitStatistics | None = None


class _Builder(ElementReader):
    """Goes on past a fault within a line, with a stand-in for it, so that one run reports them all."""

    def __init__(self, source: Source, words: list[str]) -> None:
        super().__init__(source, words)
        self._source = source
        self.faults: list[Fault] = []
        self.outputs: dict[str, ir.Output] = {}
        self.decided = self.outputs  # by the rules, which in an ensemble may give scores
        self.rules: dict[str, int] = {}  # the place of each id

    def note(self, error: TreecError) -> None:
        place = self.rules[error.rule] if isinstance(error, RuleError) else self.at
        self.faults.append(Fault(0 if place is None else self._source.offset_of(place), str(error)))

    def _tolerantly(self, read: Callable[[S], T], syntax: S, stand_in: T) -> T:
        try:
            return read(syntax)
        except TreecError as error:
            if len(self.faults) >= MAX_FAULTS:
                raise
            self.note(error)
            return stand_in

    def model(self, lines: list[Line], closing: ir.Notes) -> ir.Model:
        for place, (kind, example) in enumerate(
            (("version", f"treec {FORMAT_VERSION}"), ("title", "model loans"))
        ):
            self.at = lines[min(place, len(lines) - 1)].first if lines else None
            if len(lines) <= place or lines[place].kind != kind:
                raise TreecError(f'A rule file starts with two lines, and this should be like "{example}".')
        version, title, *body = lines
        self.turn_to(version)
        validate.check_version(self.value(version.parts[1]))
        self.turn_to(title)
        name = self.name(title.parts[1])
        learner = None
        for line in body:
            self.turn_to(line)
            if line.kind == "declaration":
                self._declare(line)
            elif line.kind == "learner" and learner is None:
                algorithm = self.name(line.parts[1])
                options = self.settings(line.parts[2].parts if line.parts[2:] else ())
                learner = validate.make_learner(algorithm, options, line.notes)
            elif line.kind in ("version", "title", "learner"):
                raise TreecError(f'A file has one "{self.words[line.first]}" line. Remove this one.')
        self.at = lines[-1].first
        if not self.outputs:
            raise TreecError('No output is declared. Add one, as in output decision: category ["yes", "no"].')
        deciding = [line for line in body if line.kind in _TREE_LINES or line.kind in _ENSEMBLE_LINES]
        is_ensemble = any(line.kind in _ENSEMBLE_LINES for line in deciding)
        root = self._ensemble(deciding) if is_ensemble else self._tree(deciding)
        notes = {"version": version.notes, "name": title.notes, "end": closing}
        model = ir.Model(
            name,
            tuple(self.inputs.values()),
            tuple(self.outputs.values()),
            root,
            learner,
            tuple(
                self._tolerantly(self._expectation, line, _UNREAD_EXPECTATION)
                for line in body
                if line.kind == "expect"
            ),
            {place: found for place, found in notes.items() if found != ir.NO_NOTES},
        )
        if not self.faults:
            check_size(model)
            check_blends(model)
        return model

    def _declare(self, line: Line) -> None:
        role, written_name, written_kind, *rest = line.parts
        labels = self.value(rest.pop(0)) if rest and rest[0].kind == "sequence" else None
        attributes = self.settings(rest)
        if (name := self.name(written_name)) in self.inputs or name in self.outputs:
            raise TreecError(f"{show(name)} is declared twice. Remove or rename one.")
        kind = self.word(written_kind)
        if role.kind == "INPUT":
            self.inputs[name] = self.marked(
                validate.make_input(name, kind, labels, attributes, line.notes), line.first
            )
        else:
            self.outputs[name] = validate.make_output(name, kind, labels, attributes, line.notes)

    def _ensemble(self, lines: list[Line]) -> ir.Ensemble:
        combine, *rest = lines
        for line, kind in zip(lines, ("combine", "tree"), strict=False):
            self.turn_to(line)
            if line.kind != kind or not rest:
                raise TreecError(_ENSEMBLE_FORM)
        self.turn_to(combine)
        outputs, attributes = tuple(self.outputs.values()), self.settings(combine.parts[2:])
        ensemble = make_ensemble(self.name(combine.parts[1]), attributes, outputs, combine.notes)
        self.decided = {output.name: output for output in ensemble.tree_outputs(outputs)}
        check_chances(self.decided.values(), sum(line.kind == "rule" for line in rest))
        members: dict[str, ir.Member] = {}
        starts = [place for place, line in enumerate(rest) if line.kind in _ENSEMBLE_LINES]
        for start, stop in pairwise([*starts, len(rest)]):
            head, self.rules = rest[start], {}
            self.turn_to(head)
            if head.kind != "tree" or start + 1 == stop:
                raise TreecError(_ENSEMBLE_FORM)
            root = self._tree(rest[start + 1 : stop])
            self.turn_to(head)
            attributes = self.settings(head.parts[2:], outputs[0])
            if (name := self.name(head.parts[1])) in members:
                raise TreecError(f"There are two trees named {show(name)}. Rename one.")
            if not self.faults:
                check_member(ensemble, outputs[0], root)
            members[name] = make_member(ensemble, outputs[0], name, root, attributes, head.notes)
        self.rules = {}
        return replace(ensemble, members=tuple(members.values()))

    def _tree(self, lines: list[Line]) -> ir.Node:
        if not lines:
            raise TreecError('The file has no rules. Add one, as in R1: decision = "yes".')
        open_blocks: list[_Block] = []
        for line in lines:
            first, indent = line.first, line.indent
            if not open_blocks or open_blocks[-1].waiting:
                self._open(open_blocks, _Block(indent, first))
            elif indent not in map(_INDENT, reversed(open_blocks)):
                self.at = first
                raise TreecError(
                    "This line's indentation matches no block above it. Line it up with its neighbours, "
                    "with spaces or tabs as they have."
                )
            while open_blocks[-1].indent != indent:
                self._close(open_blocks)
            outer = open_blocks[-1]
            if line.kind in ("blend", "split") and outer.arms and outer.arms[-1].condition:
                # A rule was put above a trained block, which now gets the rows that are left.
                outer.waiting = None, replace(line, notes=ir.NO_NOTES)
                self._push(open_blocks, _Block(indent, first))
            self._add(open_blocks[-1], line)
        while len(open_blocks) > 1:
            self._close(open_blocks)
        return self._node(open_blocks[0])

    def _open(self, open_blocks: list[_Block], block: _Block) -> None:
        if open_blocks:
            outer = open_blocks[-1]
            if len(block.indent) <= len(outer.indent):
                self._node(outer)
            self.at = block.start
            if not block.indent.startswith(outer.indent):
                raise TreecError("This line mixes tabs and spaces unlike the line above. Use spaces.")
        self._push(open_blocks, block)

    def _push(self, open_blocks: list[_Block], block: _Block) -> None:
        if len(open_blocks) > MAX_BLOCK_DEPTH:
            raise TreecError(f"Blocks nest over {MAX_BLOCK_DEPTH:,} deep. Write the chain as one list.")
        open_blocks.append(block)

    def _close(self, open_blocks: list[_Block]) -> None:
        node = self._node(open_blocks.pop())
        outer = open_blocks[-1]
        assert outer.waiting
        condition, line = outer.waiting
        outer.arms.append(self.marked(ir.Arm(condition, node, line.notes), line.first))
        outer.waiting = None

    def _node(self, block: _Block) -> ir.Node:
        if block.leaf:
            return block.leaf
        if block.waiting:
            self.at = block.waiting[1].first
            raise TreecError("Nothing is indented under this line. Put a rule or further conditions there.")
        if not block.arms or block.arms[-1].condition:
            self.at = block.start
            raise TreecError(
                'The block that starts here does not end in "otherwise:", so some rows would get no '
                "decision. Add it, at this indentation."
            )
        return ir.Choice(tuple(block.arms), block.blend, block.statistics)

    def _add(self, block: _Block, line: Line) -> None:
        self.turn_to(line)
        if block.leaf:
            raise TreecError(
                f"Rule {block.leaf.id} above already decides every row here. Put it under a "
                '"when" or "otherwise", or indent this line less.'
            )
        if block.arms and block.arms[-1].condition is None:
            raise TreecError('Nothing can follow "otherwise" in its block. Move this line above it.')
        if line.kind == "when":
            block.waiting = self._tolerantly(self.condition, line.parts[1], _UNREAD_CONDITION), line
        elif line.kind == "otherwise":
            block.waiting = None, line
        elif line.kind == "rule":
            if block.arms or block.blend or block.statistics:
                raise TreecError('This rule needs a "when" or "otherwise:" above it, with the rule indented.')
            block.leaf = self._tolerantly(self._leaf, line, ir.Leaf(self.words[line.first], ()))
        elif block.blend if line.kind == "blend" else block.statistics:
            raise TreecError(f'A block takes one "{line.kind}" line. Remove this one.')
        elif line.kind == "blend":
            block.blend = ir.Blend(self.condition(line.parts[2]), line.notes)
        else:
            block.statistics = validate.make_statistics(self.settings(line.parts[1].parts), line.notes)

    def _leaf(self, line: Line) -> ir.Leaf:
        written_id, *written = line.parts
        rule = self.name(written_id)
        if (earlier := self.rules.setdefault(rule, line.first)) != line.first:
            number, _ = self._source.position(self._source.offset_of(earlier))
            raise TreecError(f"The id {rule} is already used on line {number}. Choose another.")
        decisions: dict[str, ir.Decision] = {}
        reason = None
        for decision in written:
            name, written_value, *rest = decision.parts
            output = validate.lookup(self.name(name), self.decided, "a declared output")
            if output.name in decisions:
                raise TreecError(f"This rule decides {show(output.name)} twice. Remove one.")
            value = validate.operand(output, self.value(written_value, output))
            attributes = self.settings(rest, output)
            reason = validate.reason(attributes.pop("because", reason))
            decisions[output.name] = validate.make_decision(output, value, attributes)
        if len(decisions) < len(self.decided):
            self.at = line.first
            absent = next(name for name in self.decided if name not in decisions)
            raise TreecError(f"This rule does not decide {show(absent)}. Add it after a comma.")
        leaf = ir.Leaf(rule, tuple([decisions[name] for name in self.decided]), reason, line.notes)
        return self.marked(leaf, line.first)

    def _expectation(self, line: Line) -> ir.Expectation:
        self.turn_to(line)
        _, *written, result = line.parts
        given = [self.condition(part) for part in written]
        self.turn_to(line)
        row = validate.make_row(given)
        if not result.parts:
            rule, first = self.name(result), next(iter(self.outputs.values()))
            if not self.rules:
                raise TreecError(f"{NO_SINGLE_RULE} Write the decision, as in {first.name} = ...")
            if rule not in self.rules and rule in first.codes:
                raise TreecError(f"Write a rule's id, or the decision in full: {first.name} = {show(rule)}.")
            validate.lookup(rule, self.rules, "a rule's id")
            return self.marked(ir.Expectation(row, rule, {}, line.notes), line.first)
        values = {}
        for name, value in self.settings(result.parts).items():
            values[name] = validate.operand(validate.lookup(name, self.outputs, "a declared output"), value)
        return self.marked(ir.Expectation(row, None, values, line.notes), line.first)
