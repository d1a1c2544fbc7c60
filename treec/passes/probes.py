"""Rows that exercise a model: every rule, both sides of every threshold, missing values, unseen labels."""

from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import TypeVar

from treec import ir
from treec.ir.schema import value_at
from treec.passes.lower import translate_tree
from treec.passes.lowered import BLENDED, Branch, Guard, Test, Tree, negate, tests
from treec.passes.regions import MISSING, after, before, last_code, points
from treec.passes.witness import Box, Demands, Solver, nearest

T = TypeVar("T")
Probe = dict[str, ir.Value | None]
_Position = float | None  # None is missing

_MOST_PLACES_TRIED = 100  # on each side of a test, in search of two rules that decide differently


def probe_rows(model: ir.Model, most: int | None = None) -> list[Probe]:
    """Distinct rows over the used inputs. With `most`, an even sample of them; None stands for missing."""
    prober = _Prober(model)
    # A test takes about four rows, and a sample need not visit the tests that it would leave out.
    stride = max(len(model.leaves) * 2 // most, 1) if most else 1
    rows = list({tuple(row.values()): row for row in prober.rows(stride)}.values())
    return thinned(rows, most) if most else rows


def thinned(rows: Sequence[T], most: int) -> list[T]:
    return list(rows) if len(rows) <= most else [rows[place * len(rows) // most] for place in range(most)]


def unseen_labels(declared: ir.Input) -> list[ir.Value]:
    """Labels that are not declared: a plain one, then those that a careless comparison would confuse."""
    taken = {*declared.labels, *declared.markers}
    first = declared.labels[0]
    if isinstance(first, bool):
        return [label for label in (False, True) if label not in taken]
    if isinstance(first, int):
        return [next(number for number in count() if number not in taken)]
    plain = next(text for size in count() if (text := "unseen" + "_" * size) not in taken)
    return [text for text in dict.fromkeys([plain, first.swapcase(), first + " "]) if text not in taken]


class _Prober:
    def __init__(self, model: ir.Model) -> None:
        self.inputs = model.used_inputs
        self.solver = Solver(self.inputs)
        self.tree = translate_tree(model)
        self.decided = [tuple(decision.value for decision in leaf.decisions) for leaf in model.leaves]
        self.unseen = [unseen_labels(declared) if declared.labels else [] for declared in self.inputs]
        named = {
            part.input: part.values[0]
            for choice in reversed(model.choices)
            for arm in choice.arms
            if arm.condition
            for part in ir.comparisons(arm.condition)
            if part.values
        }
        self.usual = [
            int(declared.position(named[declared.name])) if declared.name in named else 0
            for declared in self.inputs
        ]
        blends = [choice.blend.condition for choice in model.choices if choice.blend]
        self.blend_inputs = list(dict.fromkeys(p.input for when in blends for p in ir.comparisons(when)))

    def rows(self, stride: int) -> Iterator[Probe]:
        yield self._row({})
        yield dict.fromkeys(declared.name for declared in self.inputs)
        for node, place, demands in islice(self._places(self.tree, Demands({})), 0, None, stride):
            if isinstance(node, Branch):
                yield from self._around(node, place, demands)
            elif (box := self.solver.solve(demands)) is not None:
                yield from self._with_blend(self._row(box), None)

    def _places(self, tree: Tree, start: Demands, first: int = 0) -> Iterator[tuple[Tree, int, Demands]]:
        """Each arm and each rule from arm `first` of `tree` on, with what it takes to get there."""
        stack: list[tuple[Tree, int, Demands | None]] = [(tree, first, start)]
        while stack:
            node, place, demands = stack.pop()
            if demands is None:
                continue
            if isinstance(node, Branch) and place == len(node.arms):
                stack.append((node.otherwise, 0, demands))
                continue
            yield node, place, demands
            if isinstance(node, Branch):
                guard, child = node.arms[place]
                ways = [
                    (node, place + 1, self.solver.narrow(demands, negate(guard))),
                    (child, 0, self.solver.narrow(demands, guard)),
                ]
                # The nearer rule comes first, so that a search for any rule never walks a long chain.
                stack += ways[::-1] if isinstance(child, Branch) else ways

    def _around(self, node: Branch, place: int, demands: Demands) -> Iterator[Probe]:
        for test, deciding in self._deciding(node.arms[place][0], demands):
            name = self.inputs[test.input].name
            for position, context in self._contexts(node, place, test, deciding):
                row = self._row(context)
                for value in self._values(test.input, position):
                    yield from self._with_blend({**row, name: value}, name)

    def _deciding(self, guard: Guard, demands: Demands) -> Iterator[tuple[Test, Demands]]:
        """Each test of a guard, with demands under which that test alone settles it."""
        if isinstance(guard, Test):
            yield guard, demands
            return
        for part in guard.parts:
            own = {test.input for test in tests(part)}
            neutral: Demands | None = demands
            for other in guard.parts:
                # A test of the same input is left free, since it changes along with the probed value.
                if neutral and other is not part and own.isdisjoint(test.input for test in tests(other)):
                    neutral = self.solver.narrow(neutral, other if guard.every else negate(other))
            if neutral:
                yield from self._deciding(part, neutral)

    def _contexts(
        self, node: Branch, place: int, test: Test, demands: Demands
    ) -> Iterator[tuple[_Position, Box]]:
        """The positions worth trying for a test, each with values of the other inputs that bring it there."""
        possible = demands.box.get(test.input, self.solver.domains[test.input])
        telling: Box | None = None
        for position in self._positions(test):
            if possible.missing if position is None else possible.holds(position):
                telling = telling or self._telling(node, place, test, demands)
                box = self._solve_at(Demands(telling, demands.choices), test.input, position)
                if box := box or self._solve_at(demands, test.input, position):
                    yield position, box

    def _solve_at(self, demands: Demands, index: int, position: _Position) -> Box | None:
        region = MISSING if position is None else points(self.inputs[index], [position])
        return self.solver.solve(Demands({**demands.box, index: region}, demands.choices))

    def _telling(self, node: Branch, place: int, test: Test, demands: Demands) -> Box:
        """A box in which the decision, and not only the rule, changes with the answer to `test`."""
        declared = self.inputs[test.input]
        possible = demands.box.get(test.input, self.solver.domains[test.input])
        edge = next((cut for cut in test.region.cuts if possible.holds(cut)), self.usual[test.input])
        yes, no = (
            MISSING if (at := nearest(declared, side, edge)) is None else points(declared, [at])
            for side in (possible & test.region, possible & ~test.region)
        )
        for rule, near in self._rules(node, place, Demands({**demands.box, test.input: yes})):
            for other, far in self._rules(node, place, Demands({**near, test.input: no})):
                if BLENDED in (rule, other) or self.decided[rule] != self.decided[other]:
                    return {**far, test.input: possible}
        return {**demands.box, test.input: possible}

    def _rules(self, node: Branch, place: int, demands: Demands) -> Iterator[tuple[int, Box]]:
        places = islice(self._places(node, demands, place), _MOST_PLACES_TRIED)
        for rule, _, needed in places:
            if isinstance(rule, int) and (box := self.solver.solve(needed)) is not None:
                yield rule, box

    def _positions(self, test: Test) -> list[_Position]:
        declared = self.inputs[test.input]
        if declared.labels:
            last = last_code(declared)
            listed = ~test.region if test.region.holds(last) else test.region
            beside = [at for cut in test.region.cuts for at in (cut, cut + 1)]
            return [*dict.fromkeys([*listed.codes(last), *beside, last]), None]
        positions: list[_Position] = [None]
        for cut in test.region.cuts:
            above = after(declared, cut)
            positions += [cut, above]
            if declared.kind is ir.Kind.NUMBER:
                written_above = len(repr(above)) < len(repr(cut))
                positions.append(after(declared, above) if written_above else before(declared, cut))
        return positions

    def _values(self, index: int, position: _Position) -> list[ir.Value | None]:
        declared = self.inputs[index]
        if position is None:
            return [None, *declared.markers]
        if not declared.labels:
            return [value_at(declared.kind, position)]
        return [declared.labels[int(position)]] if position < len(declared.labels) else [*self.unseen[index]]

    def _row(self, box: Box) -> Probe:
        row: Probe = {}
        for index, declared in enumerate(self.inputs):
            region = box.get(index, self.solver.domains[index])
            row[declared.name] = self._values(index, nearest(declared, region, self.usual[index]))[0]
        return row

    def _with_blend(self, row: Probe, probed: str | None) -> Iterator[Probe]:
        """The row, and again with a gap, because targets score rows that blend by other code."""
        yield row
        if gap := next((name for name in self.blend_inputs if name != probed), None):
            yield {**row, gap: None}
