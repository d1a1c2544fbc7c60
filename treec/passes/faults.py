"""Find, exactly and without data, what is wrong or left unsaid in a model."""

from dataclasses import dataclass
from itertools import islice

from treec import ir
from treec.ir import Op, counts
from treec.passes.blocks import Block, Stop, Way, all_rows, build_blocks, ends
from treec.passes.covers import Budget
from treec.passes.lower import Translator, complement
from treec.passes.lowered import Guard, Test, join
from treec.passes.regions import MISSING
from treec.passes.spaces import Constraint, Space

MOST_NAMED = 8

Atom = ir.Comparison | ir.FirstKnown


@dataclass
class Takers:
    """The rules that some rows end in."""

    rules: list[ir.Leaf]
    more: bool


@dataclass
class DeadArm:
    arm: ir.Arm
    takers: Takers | None  # None where the condition cannot hold in its block at all


@dataclass
class DecidedTest:
    """A test, or a whole condition, that has one answer for every row that enters its block."""

    at: Atom | ir.Arm
    condition: ir.Condition
    answer: bool
    anywhere: bool  # it would have that answer in any block


@dataclass
class SilentGap:
    """Rows that lack an input fail this test of it, and no arm of the block says where they go."""

    test: ir.Comparison
    takers: Takers


Fault = DeadArm | DecidedTest | SilentGap


class Inspector:
    """Keeps `at` on the arm under way, for when the budget runs out."""

    def __init__(self, model: ir.Model) -> None:
        self.at: ir.Arm | None = None
        self._model = model
        self._budget = Budget(len(model.leaves))
        self._translate = Translator(model.used_inputs)
        self._indexes = {declared.name: index for index, declared in enumerate(model.used_inputs)}
        self._everywhere = all_rows(model.used_inputs, self._budget)
        self._dead: set[Way] = set()
        self._faults: list[Fault] = []

    def faults(self, finds_gaps: bool = True) -> list[Fault]:
        root = build_blocks(self._model.root, self._translate, self._budget)
        stack = [(root, self._everywhere)] if isinstance(root, Block) else []
        while stack:
            block, space = stack.pop()
            stack += self._inspect(block, space)
            if finds_gaps:
                self._find_gaps(block, space)
        return self._faults

    def _inspect(self, block: Block, space: Space) -> list[tuple[Block, Space]]:
        inner = []
        entry: Space | None = space
        # Whether any row passes the arms so far. Only an arm that takes some can change that.
        any_left: bool | None = None
        for place, way in enumerate(block.ways):
            if way.arm is None:
                continue
            self.at = way.arm
            if place and place == way.first:
                outer, entry = entry, space.where(None, block.passed(place))
                if outer and not entry:
                    self._report_rest(block, outer, place)
            if entry is None:
                self._dead.add(way)
                continue
            if block.choice.blend:
                inside = self._enter_or_blend(block, space, place)
            else:
                inside = None if any_left is False else block.enter(space, place)
                if inside:
                    any_left = None
                elif any_left is None:
                    any_left = space.where(None, block.passed(place)) is not None
            meeting = inside or entry.where(way.constraint)
            if way.arm.condition:
                self._judge(way.arm, way.arm.condition, entry, meeting is not None)
            if inside is None:
                self._dead.add(way)
                self._faults.append(DeadArm(way.arm, self._takers(block, meeting) if meeting else None))
                block.drop(place)
            elif isinstance(way.child, Block):
                inner.append((way.child, inside))
        return inner

    def _report_rest(self, block: Block, outer: Space, place: int) -> None:
        """No row gets as far as the `otherwise` that holds the ways from `place` on."""
        arm = block.choice.arms[-1]
        while isinstance(arm.child, ir.Choice) and arm.child.arms[0] is not block.ways[place].arm:
            arm = arm.child.arms[-1]
        self._faults.append(DeadArm(arm, self._takers(block, outer)))

    def _enter_or_blend(self, block: Block, space: Space, place: int) -> Space | None:
        """An arm gets the rows that match it first, and those that blend if it has a share."""
        blend, own, output = block.ways[0], block.ways[place], self._model.outputs[0]
        assert own.arm
        rules = (node for node in ir.walk(own.arm.child) if isinstance(node, ir.Leaf))
        shares = any(counts.weight(output, leaf.decisions[0]) for leaf in rules)
        if not (shares and (blending := space.where(blend.constraint))):
            return block.enter(space, place)
        if not isinstance(own.child, Block):
            return blending  # any row will do to show that a rule can fire
        self._budget.spend(place)
        first = join(True, [*(complement(way.guard) for way in block.ways[:place]), own.guard])
        return self._where(space, join(False, [first, blend.guard]))

    def _where(self, space: Space, guard: Guard | bool) -> Space | None:
        return space.where(Constraint(guard, self._budget))

    def _judge(self, arm: ir.Arm, condition: ir.Condition, entry: Space, possible: bool) -> None:
        atoms = _atoms(condition)
        found = [fault for atom in atoms if (fault := self._decided(atom, atom, entry))]
        if len(atoms) > 1 and not found:
            whole = self._decided(arm, condition, entry)
            found = [whole] if whole else []
        elif not possible and all(fault.answer for fault in found):
            found.append(DecidedTest(arm, condition, False, False))
        self._faults += found

    def _decided(self, at: Atom | ir.Arm, condition: ir.Condition, entry: Space) -> DecidedTest | None:
        guard = self._translate(condition)
        for answer, contrary in ((False, guard), (True, complement(guard))):
            if not self._where(entry, contrary):
                return DecidedTest(at, condition, answer, not self._where(self._everywhere, contrary))
        return None

    def _takers(self, block: Block, space: Space, leaving_out: frozenset[Way] = frozenset()) -> Takers:
        found = ends(block, space, lambda way: way not in self._dead and way not in leaving_out)
        rules = list(islice((end for end in found if isinstance(end, ir.Leaf)), MOST_NAMED + 1))
        return Takers(rules[:MOST_NAMED], len(rules) > MOST_NAMED)

    def _find_gaps(self, block: Block, space: Space) -> None:
        tests: dict[str, list[tuple[int, ir.Comparison]]] = {}
        stated: dict[str, set[Way]] = {}
        for place, way in enumerate(block.ways):
            if way.arm is None or way.arm.condition is None or way in self._dead:
                continue
            atoms = [atom for atom in _atoms(way.arm.condition) if isinstance(atom, ir.Comparison)]
            spoken = {atom.input for atom in atoms if atom.op in (Op.MISSING, Op.NOT_MISSING)}
            for name in spoken:
                stated.setdefault(name, set()).add(way)
            if not (self._model.learner and _is_trained(way.child)):
                for atom in atoms:
                    if atom.input not in spoken and atom.op is not Op.UNKNOWN:
                        tests.setdefault(atom.input, []).append((place, atom))
        for name, [(place, test), *_] in tests.items():
            lacking = Constraint(Test(self._indexes[name], MISSING), self._budget)
            if rows := space.where(lacking, block.passed(place)):
                takers = self._takers(block, rows, frozenset(stated.get(name, ())))
                if takers.rules:
                    self._faults.append(SilentGap(test, takers))


def _atoms(condition: ir.Condition) -> list[Atom]:
    if isinstance(condition, ir.All | ir.AnyOf):
        return [atom for part in condition.parts for atom in _atoms(part)]
    return [condition]


def _is_trained(stop: Stop) -> bool:
    """Training chose where a split sends missing values, so only the arms that people add get a note."""
    while isinstance(stop, Block):
        stop = stop.ways[-1].child
    return isinstance(stop, ir.Leaf) and stop.decisions[0].is_counted and stop.reason is None
