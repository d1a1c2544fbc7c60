"""Guards as SQL conditions. None is negated as a whole, so NULL counts as false wherever it turns up."""

from collections.abc import Sequence

from treec import ir
from treec.backends.clauses import Clause, clauses
from treec.backends.sql.inputs import operand
from treec.backends.sql.query import Query
from treec.backends.sql.spelling import literal
from treec.ir import Op
from treec.passes.lowered import Guard, Join, Test, negate

_DEEPEST_JOIN = 4  # SQLite's parser has a stack of 100 entries
_LONGEST_RUN = 50  # of AND or OR: an engine makes each one a level of its syntax tree


class Conditions:
    def __init__(self, query: Query, inputs: Sequence[ir.Input]) -> None:
        self._query = query
        self._dialect = query.dialect
        self._inputs = inputs

    def __call__(self, guard: Guard | bool) -> str:
        if isinstance(guard, bool):
            return f"1 = {int(guard)}"
        return _any(self._alternatives(guard))

    def by_line(self, guard: Guard | bool) -> str:
        """With a line for each thing that must hold, and safe to extend with a further AND."""
        if isinstance(guard, bool):
            return self(guard)
        parts = guard.parts if isinstance(guard, Join) and guard.every else [guard]
        return joined([text for part in parts for text in _conjuncts(self._alternatives(part))], "\n  AND ")

    def _alternatives(self, guard: Guard) -> list[list[str]]:
        """Any one of the lists must hold throughout."""
        if isinstance(guard, Test):
            return self._test(guard)
        if _depth(guard) > _DEEPEST_JOIN:
            return [[self._unrolled(guard)]]
        parts = [self._alternatives(part) for part in guard.parts]
        if not guard.every:
            return [alternative for part in parts for alternative in part]
        return [[text for part in parts for text in _conjuncts(part)]]

    def _unrolled(self, guard: Guard) -> str:
        """`a OR (b AND (c OR ...))`, as surrogates give, written as one flat CASE."""
        steps = []
        while isinstance(guard, Join):
            deepest = max(guard.parts, key=_depth)
            for part in guard.parts:
                if part is not deepest:
                    steps.append(
                        f"WHEN {self(negate(part) if guard.every else part)} THEN {int(not guard.every)}"
                    )
            guard = deepest
        return f"CASE {' '.join(steps)} WHEN {self(guard)} THEN 1 ELSE 0 END = 1"

    def _test(self, test: Test) -> list[list[str]]:
        x = self._query.input(test.input)
        found = []
        for group in clauses(self._inputs[test.input], test.region):
            if not group:
                return [[f"{x} IS NOT NULL"]]
            if group[0].op is Op.IN:
                found += [[text] for text in self._membership(x, group[0])]
            elif group[0].op is Op.NOT_IN:
                found.append(self._membership(x, group[0]))
            else:
                found.append([f"{x} {op} {operand(self._dialect, value)}" for op, (value,) in group])
        if test.region.missing and (test.can_be_missing or not found):
            found.append([f"{x} IS NULL"])
        return found

    def _membership(self, x: str, clause: Clause) -> list[str]:
        dialect, values = self._dialect, clause.values
        if isinstance(values[0], bool):
            return [dialect.truth[values[0]].format(x)]
        # Engines look a list up by hash, and -0.0 need not hash as 0 does.
        groups = [[value for value in values if (value == 0) == zero] for zero in (True, False)]
        symbol, word = ("=", "IN") if clause.op is Op.IN else ("<>", "NOT IN")
        # Decimals in one list would be brought to one scale, which can round them.
        spell = literal if isinstance(values[0], float) else operand
        return [
            f"{x} {symbol} {operand(dialect, group[0])}"
            if len(group) == 1
            else f"{x} {word} ({', '.join([spell(dialect, value) for value in group])})"
            for group in groups
            if group
        ]


def _depth(guard: Guard) -> int:
    return 0 if isinstance(guard, Test) else 1 + max(map(_depth, guard.parts))


def _conjuncts(alternatives: list[list[str]]) -> list[str]:
    return alternatives[0] if len(alternatives) == 1 else [f"({_any(alternatives)})"]


def _any(alternatives: list[list[str]]) -> str:
    if len(alternatives) == 1:
        return joined(alternatives[0], " AND ")
    return joined([one[0] if len(one) == 1 else f"({joined(one, ' AND ')})" for one in alternatives], " OR ")


def joined(terms: list[str], word: str) -> str:
    while len(terms) > _LONGEST_RUN:
        terms = [f"({word.join(terms[at : at + _LONGEST_RUN])})" for at in range(0, len(terms), _LONGEST_RUN)]
    return word.join(terms)
