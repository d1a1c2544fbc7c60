"""The cells of a decision table, in the unary tests that FEEL and the ZEN language share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from treec import ir
from treec.backends.clauses import Clause, clauses
from treec.ir import Op
from treec.passes.flatten import FlatTable, TableRow
from treec.passes.lowered import Guard, Test
from treec.passes.regions import Region


@dataclass
class CellWriter:
    inputs: Sequence[ir.Input]
    terms: Sequence[str]  # per input, an expression for its value, or null
    literal: Callable[[ir.Value | None], str]
    anything: str
    none_of: Callable[[list[str]], str]  # a cell that matches all but these literals
    equals: str
    _cells: dict[tuple[int, Region], str] = field(default_factory=dict)

    def headers(self, table: FlatTable) -> list[tuple[str, str]]:
        """Each column's title and expression."""
        return [(self.inputs[index].name, self.terms[index]) for index in table.inputs] + [
            (f"condition {number}", self._expression(flag)) for number, flag in enumerate(table.flags, 1)
        ]

    def row(self, table: FlatTable, row: TableRow) -> list[str]:
        cells = [
            self._cell(index, row.cells[index]) if index in row.cells else self.anything
            for index in table.inputs
        ]
        return cells + ["true" if flag in row.flags else self.anything for flag in range(len(table.flags))]

    def _cell(self, index: int, region: Region) -> str:
        if (index, region) not in self._cells:
            self._cells[index, region] = self._write(clauses(self.inputs[index], region), region.missing)
        return self._cells[index, region]

    def _write(self, alternatives: list[list[Clause]], missing: bool) -> str:
        if alternatives == [[]]:
            return self.anything if missing else self.none_of(["null"])
        if alternatives and alternatives[0][0].op is Op.NOT_IN:
            return self.none_of([*map(self.literal, alternatives[0][0].values), *["null"] * (not missing)])
        # null comes first: in ZEN, a comparison with null fails the whole cell.
        return ", ".join(["null"] * missing + list(map(self._test, alternatives)))

    def _test(self, parts: list[Clause]) -> str:
        literals = [self.literal(value) for part in parts for value in part.values]
        if len(parts) == 2:
            return "{}{}..{}{}".format("(["[parts[0].op is Op.GE], *literals, ")]"[parts[1].op is Op.LE])
        return ", ".join(literals) if parts[0].op is Op.IN else f"{parts[0].op} {literals[0]}"

    def _expression(self, guard: Guard) -> str:
        if not isinstance(guard, Test):
            return (" and " if guard.every else " or ").join(f"({self._expression(p)})" for p in guard.parts)
        term = self.terms[guard.input]
        term = f"({term})" if " null " in term else term
        options = [
            " and ".join([f"{term} != null", *(self._comparison(term, part) for part in parts)])
            for parts in clauses(self.inputs[guard.input], guard.region)
        ]
        return " or ".join([f"{term} {self.equals} null"] * guard.region.missing + options)

    def _comparison(self, term: str, clause: Clause) -> str:
        literals = list(map(self.literal, clause.values))
        if clause.op is Op.NOT_IN:
            return " and ".join(f"{term} != {literal}" for literal in literals)
        if clause.op is Op.IN:
            return "(" + " or ".join(f"{term} {self.equals} {literal}" for literal in literals) + ")"
        return f"{term} {clause.op} {literals[0]}"
