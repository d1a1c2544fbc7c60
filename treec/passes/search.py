"""A search for rows that gives up one question at a time, where `spaces` would refuse the whole model."""

from typing import NamedTuple

from treec.passes.lowered import Guard, Join, Test, negate
from treec.passes.spaces import Box, Budget, Constraint, Space, TooComplexError

_STEPS_PER_QUESTION = 200_000


class Rows(NamedTuple):
    space: Space
    deferred: tuple[tuple[Join, bool], ...] = ()  # these hold too, but have too many alternatives to expand

    @property
    def box(self) -> Box:
        return self.space.box


class Search:
    def __init__(self) -> None:
        self._budget = Budget(0)
        self._constraints: dict[tuple[int, bool], Constraint | None] = {}  # by the id of a join

    def within(self, box: Box, rows: Rows | None = None) -> Rows:
        """All the rows of a box, or those of them that are among `rows`, whose box must hold it."""
        if rows is None:
            return Rows(Space(box, [], self._budget))
        return Rows(Space(box, rows.space.exclusions, self._budget), rows.deferred)

    def where(self, rows: Rows | None, guard: Guard, holds: bool = True) -> Rows | None:
        """The rows for which the guard is `holds`. None if there are plainly none."""
        if rows is None:
            return None
        self._budget.left = _STEPS_PER_QUESTION
        if constraint := self._constraint(guard, holds):
            try:
                space = rows.space.narrowed([constraint], [])
            except TooComplexError:
                return None
            return Rows(space, rows.deferred) if space else None
        assert isinstance(guard, Join)
        if guard.every != holds:
            return Rows(rows.space, (*rows.deferred, (guard, holds)))
        for part in guard.parts:
            rows = self.where(rows, part, holds)
        return rows

    def sample(self, rows: Rows | None) -> Box | None:
        """A box that lies within the rows, or None if none was found."""
        while rows and rows.deferred:
            (guard, holds), rest = rows.deferred[0], Rows(rows.space, rows.deferred[1:])
            ways = (self.where(rest, part, holds) for part in guard.parts)
            rows = next((way for way in ways if way and self.sample(Rows(way.space))), None)
        self._budget.left = _STEPS_PER_QUESTION
        try:
            return rows.space.sample if rows else None
        except TooComplexError:
            return None

    def _constraint(self, guard: Guard, holds: bool) -> Constraint | None:
        key = id(guard), holds
        if key in self._constraints:
            return self._constraints[key]
        try:
            constraint = Constraint(guard if holds else negate(guard), self._budget)
        except TooComplexError:
            constraint = None
        if not isinstance(guard, Test):
            self._constraints[key] = constraint
        return constraint
