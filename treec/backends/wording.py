"""Regions for people to read: as conditions of the rules language, and in English."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal

from treec import ir
from treec.backends.clauses import Clause, clauses
from treec.ir import Kind, Op
from treec.ir.schema import value_at
from treec.ir.validate import make_join
from treec.passes.blocks import domain
from treec.passes.regions import Region, after, before

_TURNED = {Op.LE: Op.LT, Op.GT: Op.GE, Op.LT: Op.LE, Op.GE: Op.GT}
_AMOUNTS = {Op.LT: "less than", Op.LE: "at most", Op.GT: "more than", Op.GE: "at least"}
MOMENTS = {Op.LT: "before", Op.LE: "on or before", Op.GT: "after", Op.GE: "on or after"}


class Wording:
    """Where a bound has two spellings, `<= 2` and `< 3`, this takes the one that the models have."""

    def __init__(self, inputs: Sequence[ir.Input], models: Iterable[ir.Model]) -> None:
        self.inputs = inputs
        axes = {declared.name: declared for declared in inputs if not declared.labels}
        self._impossible = {name: (~domain(declared)).spans() for name, declared in axes.items()}
        self._written: dict[str, set[float]] = {name: set() for name in axes}
        arms = (arm for model in models for choice in model.choices for arm in choice.arms)
        for part in (part for arm in arms if arm.condition for part in ir.comparisons(arm.condition)):
            if part.input in axes:
                self._written[part.input].update(map(axes[part.input].position, part.values))

    def alternatives(self, index: int, region: Region) -> list[list[Clause]]:
        declared = self.inputs[index]
        if declared.labels:
            return clauses(declared, region)
        for above, up_to in self._impossible[declared.name]:  # these go to whichever side is simpler
            gap = Region((above, up_to)[above is None : 2 - (up_to is None)], above is None, False)  # type: ignore[arg-type]
            region = min(region, region & ~gap, region | gap, key=lambda found: len(found.cuts))
        if declared.kind is Kind.INTEGER and region.cuts:
            for op, side in ((Op.IN, region), (Op.NOT_IN, ~region)):
                if all(a is not None and a + 1 == b for a, b in side.spans()):
                    return [[Clause(op, tuple(map(int, side.cuts[1::2])))]]
        return [[self._as_written(declared, part) for part in parts] for parts in clauses(declared, region)]

    def _as_written(self, declared: ir.Input, clause: Clause) -> Clause:
        if clause.op in _TURNED:
            written, position = self._written[declared.name], declared.position(clause.values[0])
            other = (after if clause.op in (Op.LE, Op.GT) else before)(declared, position)
            if other in written and position not in written:
                return Clause(_TURNED[clause.op], (value_at(declared.kind, other),))
        return clause

    def conditions(self, index: int, region: Region) -> list[ir.Condition]:
        """Conditions that together hold on the region alone; none if it holds everything."""
        declared = self.inputs[index]
        alternatives = self.alternatives(index, region)
        if alternatives == [[]]:
            return [] if region.missing else [ir.Comparison(declared.name, Op.NOT_MISSING)]
        options = [make_join(True, [_comparison(declared, part) for part in parts]) for parts in alternatives]
        whole = make_join(False, options + [ir.Comparison(declared.name, Op.MISSING)] * region.missing)
        return list(whole.parts) if isinstance(whole, ir.All) else [whole]

    def phrase(self, index: int, region: Region) -> str:
        """What follows "the input is"."""
        alternatives = self.alternatives(index, region)
        if alternatives == [[]]:
            return "anything" if region.missing else "given"
        options = [" and ".join(map(_words, parts)) for parts in alternatives]
        simple = len(alternatives) == 1 and [len(part.values) for part in alternatives[0]] == [1]
        plain = simple and alternatives[0][0].op is not Op.NOT_IN
        return (" or " if plain else ", or ").join(options + ["missing"] * region.missing)


def _comparison(declared: ir.Input, clause: Clause) -> ir.Comparison:
    op, values = clause
    if op is Op.NOT_IN and len(values) == len(declared.labels):
        return ir.Comparison(declared.name, Op.UNKNOWN)
    if len(values) == 1:
        op = {Op.IN: Op.EQ, Op.NOT_IN: Op.NE}.get(op, op)
    return ir.Comparison(declared.name, op, values)


def _words(clause: Clause) -> str:
    *first, last = map(say, clause.values)
    if clause.op is Op.IN:
        return f"{', '.join(first)} or {last}" if first else last
    if clause.op is Op.NOT_IN:
        return f"other than {', '.join(first)} and {last}" if first else f"other than {last}"
    return f"{(MOMENTS if isinstance(clause.values[0], date) else _AMOUNTS)[clause.op]} {last}"


def say(value: ir.Value) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        return f'"{value}"'
    if isinstance(value, date):
        return f"{value.isoformat(' ')} UTC" if isinstance(value, datetime) else value.isoformat()
    if isinstance(value, float) and value and not 1e-9 <= abs(value) < 1e21:
        return repr(value)
    grouping = "," if abs(value) >= 10_000 else ""  # a year has no comma
    return format(Decimal(repr(value)), f"{grouping}f").removesuffix(".0")
