"""Sets of rows, and an exact search for a row in one.

A space is a box less some cubes (see `covers`). Whether it is empty is a satisfiability problem: the
search propagates forced choices and then splits, on a budget.
"""

import math
from collections.abc import Sequence
from functools import cached_property

from treec.passes.covers import Box, Budget, Cover, Cube, Excluded, bits, cubes_of
from treec.passes.lowered import Guard, Join, Test, negate
from treec.passes.regions import NOTHING, common

Exclusions = list[Excluded]

_EAGER_STEPS = 8  # of narrowing by one cover, before it is known that a guess will not do
_MOST_SINGLE_STEPS = 64
_MOST_COMPARED = 40  # a longer list of exceptions is past reading, tidy or not


class Constraint:
    """A guard, made ready to be assumed."""

    def __init__(self, guard: Guard | bool, budget: Budget) -> None:
        parts = guard.parts if isinstance(guard, Join) and guard.every else [guard]
        self.tests = [part for part in parts if isinstance(part, Test)]
        failing = [cube for part in parts if isinstance(part, Join) for cube in cubes_of(negate(part))]
        failing += cubes_of(guard is False)
        self.exclusions: Exclusions = [(Cover(failing, budget), (1 << len(failing)) - 1)] if failing else []


class Space:
    def __init__(self, box: Box, exclusions: Exclusions, budget: Budget) -> None:
        self.box = box
        self.exclusions = exclusions
        self.budget = budget

    @cached_property
    def sample(self) -> Box | None:
        """A box of rows that are all inside; None if the space is empty."""
        return self._search(self.box, self.exclusions) if self.exclusions else self.box

    def where(
        self, constraint: Constraint | None = None, exclusions: Sequence[Excluded] = ()
    ) -> "Space | None":
        """The rows that meet the constraint and lie in none of the cubes, if there are any."""
        space = self.narrowed([constraint] if constraint else [], exclusions)
        return space if space and space.sample is not None else None

    def narrowed(self, constraints: Sequence[Constraint], exclusions: Sequence[Excluded]) -> "Space | None":
        """As `where`, but with no search: a space that comes back may still be empty."""
        box = self.box.copy()
        pending = [*self.exclusions, *exclusions]
        self.budget.spend(10)
        for constraint in constraints:
            pending += constraint.exclusions
            for test in constraint.tests:
                box[test.input] &= test.region
                if box[test.input] == NOTHING:
                    return None
        left = self._propagate(box, pending, _EAGER_STEPS)
        return None if left is None else Space(box, left, self.budget)

    def settled(self) -> "Space":
        """The same rows, of which there must be some, with all that can be said in the box."""
        box = self.box.copy()
        space = Space(box, self._propagate(box, self.exclusions) or [], self.budget)
        space.sample = self.sample if space.exclusions else box
        return space

    def exceptions(self) -> list[Cube]:
        """The cubes left out of the box, less the tests that the box implies and the cubes inside others."""
        found = [cover.cubes[place] for cover, cubes in self.exclusions for place in bits(cubes)]
        kept = (1 << len(found)) - 1
        if len(found) <= _MOST_COMPARED:
            cover = Cover(found, Budget(len(found)))
            for place in reversed(range(len(found))):
                box = [region & found[place].get(index, region) for index, region in enumerate(self.box)]
                if cover.judge(box, kept ^ 1 << place)[1]:
                    kept ^= 1 << place
        return [
            {index: region for index, region in found[place].items() if self.box[index] & ~region != NOTHING}
            for place in bits(kept)
        ]

    def _propagate(self, box: Box, exclusions: Exclusions, most: float = math.inf) -> Exclusions | None:
        """Narrow the box wherever one way alone avoids a cube. Gives the cubes left, or None if stuck."""
        narrowed, is_cut_short = True, False
        while narrowed and not is_cut_short:
            narrowed, left = False, []
            for cover, cubes in exclusions:
                self.budget.spend(2 + len(cover.axes))
                cubes, holding, forcing, _ = cover.judge(box, cubes)
                if holding:
                    return None
                if forcing:
                    if (put_off := self._avoid(box, cover, forcing, most)) is None:
                        return None
                    cubes ^= forcing ^ put_off
                    narrowed = narrowed or len(exclusions) > 1 or bool(cubes)
                    is_cut_short |= bool(put_off)
                if cubes:
                    left.append((cover, cubes))
            exclusions = left
        return exclusions

    def _avoid(self, box: Box, cover: Cover, cubes: int, most: float) -> int | None:
        """Narrow the box away from cubes that each fall short of it on one input.

        Gives those that are left after `most` steps, or None if no box is left.
        """
        steps = 0
        while cubes and steps < most:
            if steps == _MOST_SINGLE_STEPS:
                return 0 if self._avoid_together(box, cover, cubes) else None
            self.budget.spend(12)
            place = cubes.bit_length() - 1
            cubes ^= 1 << place
            for index, region in cover.cubes[place].items():
                if (rest := box[index] & ~region) != NOTHING:
                    break
            else:
                return None
            if rest == box[index]:  # an earlier step avoided this cube too
                continue
            box[index] = rest
            steps += 1
            if steps.bit_count() == 1:  # one step often settles many cubes, but asking each time is slow
                cubes &= cover.axes[index][rest][0]
        return cubes

    def _avoid_together(self, box: Box, cover: Cover, cubes: int) -> bool:
        """One cube after another would copy the box's cuts each time. False if no box is left."""
        self.budget.spend(12 * cubes.bit_count())
        for index, axis in cover.axes.items():
            short = axis[box[index]][1] & cubes
            cubes ^= short
            box[index] = common([box[index], *(~cover.cubes[place][index] for place in bits(short))])
        return not cubes and NOTHING not in box

    def _search(self, box: Box, exclusions: Exclusions) -> Box | None:
        if (guess := self._guess(box, exclusions)) is not None:
            return guess
        stack = [(box.copy(), exclusions)]
        while stack:
            box, pending = stack.pop()
            left = self._propagate(box, pending)
            if left == []:
                return box
            if left:
                stack += self._halves(box, left)
        return None

    def _guess(self, box: Box, exclusions: Exclusions) -> Box | None:
        """Most rules can be dodged with missing and extreme values, and that needs no search."""
        box = box.copy()
        for cover, cubes in exclusions:
            cubes = cover.judge(box, cubes)[0]
            for index, axis in cover.axes.items():
                if axis[box[index]][1] & cubes:
                    self.budget.spend(12)
                    box[index], cubes = axis.spare(box[index], cubes)
            if cubes:
                return None
        return box

    def _halves(self, box: Box, exclusions: Exclusions) -> list[tuple[Box, Exclusions]]:
        """Split on the input that the most nearly forced cubes of the newest cover depend on."""
        cover, cubes = exclusions[-1]
        self.budget.spend(12 + 3 * len(cover.axes))
        cubes = cover.judge(box, cubes)[3] or cubes
        waiting = {index: axis[box[index]][1] & cubes for index, axis in cover.axes.items()}
        index = max(waiting, key=lambda index: waiting[index].bit_count())
        region = cover.cubes[next(bits(waiting[index]))][index]
        return [
            ([*box[:index], box[index] & side, *box[index + 1 :]], exclusions) for side in (region, ~region)
        ]
