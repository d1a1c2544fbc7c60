"""Lists of cubes, indexed so that one pass over the inputs judges a whole list of rules.

A box allows each input a region, and a cube is a conjunction of tests. Sets of cubes are the bits of
an int.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import accumulate
from operator import or_, xor

from treec.passes.lowered import Guard, Test
from treec.passes.regions import MISSING, NOTHING, Region

Box = list[Region]
Cube = dict[int, Region]
Excluded = tuple["Cover", int]  # some of a cover's cubes

_BASE_STEPS = 5_000_000  # a step is about a look-up in a cover
_STEPS_PER_RULE = 2_000
_MAX_CUBES = 4_096  # of one condition
_MAX_INDEX_BITS = 2**31
_MOST_CACHED = 256  # regions of one axis; each holds two bits for every cube
_MOST_SWEPT = 256  # cubes
_MOST_CELLS = 8_192  # of a sweep, on any one input
_RUN = 16  # flips of an axis that are summed up together


class TooComplexError(Exception):
    """The budget ran out, so the question has no answer."""


class Budget:
    """Counts work and not time, so that a file is refused on every machine or on none."""

    def __init__(self, n_rules: int) -> None:
        self.left: float = _BASE_STEPS + _STEPS_PER_RULE * n_rules

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise TooComplexError


def cubes_of(guard: Guard | bool, most: int = _MAX_CUBES) -> list[Cube]:
    """The guard as alternatives."""
    if isinstance(guard, bool):
        return [{}] * guard
    if isinstance(guard, Test):
        return [{guard.input: guard.region}]
    cubes: list[Cube] = [{}] * guard.every
    for part in guard.parts:
        choices = cubes_of(part, most)
        if (len(cubes) * len(choices) if guard.every else len(cubes) + len(choices)) > most:
            raise TooComplexError
        if guard.every:
            cubes = [both for cube in cubes for choice in choices if (both := meet(cube, choice))]
        else:
            cubes += choices
    return cubes


def meet(first: Cube, second: Cube) -> Cube | None:
    both = {**first, **second}
    for index in first.keys() & second.keys():
        both[index] = first[index] & second[index]
        if both[index] == NOTHING:
            return None
    return both


def bits(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def _set(places: Iterable[int]) -> int:
    mask = 0
    for place in places:
        mask |= 1 << place
    return mask


def _union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


class _Axis(dict[Region, tuple[int, int]]):
    """For a region of one input: the cubes that touch it, and those that leave some of it out.

    Going up the axis, a cube flips in or out at each of its cuts. Sets of cubes are kept only for
    whole runs of flips, since a set at every cut would take memory with the square of the rules.
    """

    def __init__(self, tests: list[tuple[int, Region]], n_cubes: int, budget: Budget) -> None:
        if sum(len(region.cuts) for _, region in tests) * (n_cubes // _RUN + 256) > _MAX_INDEX_BITS:
            raise TooComplexError
        self.budget = budget
        self.every = (1 << n_cubes) - 1
        self.on_missing = self.every ^ _set(place for place, region in tests if not region.missing)
        low = self.every ^ _set(place for place, region in tests if not region.low)
        flipping: dict[float, list[int]] = {}
        for place, region in tests:
            for cut in region.cuts:
                flipping.setdefault(cut, []).append(place)
        in_order = sorted(flipping)
        self.cuts = [cut for cut in in_order for _ in flipping[cut]]
        self.flips = [place for cut in in_order for place in flipping[cut]]
        self.inside = [low]  # where each run starts
        runs = []
        for end in range(_RUN, len(self.flips) + 1, _RUN):
            self.inside.append(self._inside(end - 1) ^ 1 << self.flips[end - 1])
            runs.append(_set(self.flips[end - _RUN : end]))
        self.flipped = [runs]  # within each run, then within each run of runs, and so on
        while runs:
            runs = [_union(runs[end - _RUN : end]) for end in range(_RUN, len(runs) + 1, _RUN)]
            self.flipped.append(runs)

    def __missing__(self, region: Region) -> tuple[int, int]:
        touching, holding = (self.on_missing, self.on_missing) if region.missing else (0, self.every)
        self.budget.spend(8 + len(region.cuts))
        for above, up_to in region.spans():
            start = 0 if above is None else bisect_right(self.cuts, above)
            stop = len(self.cuts) if up_to is None else bisect_left(self.cuts, up_to)
            inside, flipped = self._inside(start), self._flipped(start, stop)
            touching |= inside | flipped
            holding &= (inside | flipped) ^ flipped
        if len(self) == _MOST_CACHED:
            self.clear()
        found = self[region] = touching, self.every ^ holding
        return found

    def _inside(self, n_flips: int) -> int:
        cubes = self.inside[n_flips // _RUN]
        for place in self.flips[n_flips - n_flips % _RUN : n_flips]:
            cubes ^= 1 << place
        return cubes

    def _flipped(self, start: int, stop: int) -> int:
        found, items = 0, self.flips
        join: Callable[[Iterable[int]], int] = _set
        for runs in self.flipped:
            first, last = -(-start // _RUN), stop // _RUN
            if first >= last:
                break
            found |= join(items[start : first * _RUN] + items[last * _RUN : stop])
            start, stop, items, join = first, last, runs, _union
        return found | join(items[start:stop])

    def spare(self, region: Region, cubes: int) -> tuple[Region, int]:
        """A small part of `region` that few of the `cubes` touch, and those that do."""
        parts = [MISSING] * region.missing
        if self.cuts:
            parts += [region & Region((self.cuts[0],), True, False)]
            parts += [region & Region((self.cuts[-1],), False, False)]
        part = min(
            (part for part in parts if part != NOTHING),
            key=lambda part: (self[part][0] & cubes).bit_count(),
            default=region,
        )
        return part, self[part][0] & cubes


class Cover:
    """A list of cubes, indexed by input."""

    def __init__(self, cubes: list[Cube], budget: Budget) -> None:
        tests: dict[int, list[tuple[int, Region]]] = {}
        for place, cube in enumerate(cubes):
            for index, region in cube.items():
                tests.setdefault(index, []).append((place, region))
        budget.spend(6 * sum(map(len, cubes)))
        self.cubes = cubes
        self.axes = {index: _Axis(found, len(cubes), budget) for index, found in tests.items()}

    def judge(self, box: Box, cubes: int) -> tuple[int, int, int, int]:
        """The `cubes` that touch the box; then those of them that fall short on 0, 1 and 2 inputs."""
        once = twice = thrice = 0
        for index, axis in self.axes.items():
            touching, short = axis[box[index]]
            cubes &= touching
            thrice |= twice & short
            twice |= once & short
            once |= short
        once, twice, thrice = cubes & once, cubes & twice, cubes & thrice
        return cubes, cubes ^ once, once ^ twice, twice ^ thrice


def _first_holders(box: Box, cubes: list[Cube], budget: Budget) -> int | None:
    """The cubes that are the first to hold some row of the box. None if they cut it into too many cells."""
    every = (1 << len(cubes)) - 1
    tests: dict[int, list[tuple[int, Region]]] = {}
    for place, cube in enumerate(cubes):
        for index, region in cube.items():
            tests.setdefault(index, []).append((1 << place, region))
    cells = {every}  # each as the cubes that hold it
    for index, found in tests.items():
        found.append((every + 1, box[index]))  # the box's bit is the highest
        low = missing = 2 * every + 1
        flips: dict[float, int] = {}
        for bit, (cuts, has_low, has_missing) in found:
            if len(cuts) > _MOST_SWEPT:
                return None
            if not has_low:
                low ^= bit
            if not has_missing:
                missing ^= bit
            for cut in cuts:
                flips[cut] = flips.get(cut, 0) | bit
        along = accumulate(map(flips.__getitem__, sorted(flips)), xor, initial=low)
        pieces = {piece for piece in (missing, *along) if piece > every}
        if len(cells) * len(pieces) > _MOST_CELLS:
            return None
        budget.spend((len(found) + len(flips)) // 4 + len(cells) * len(pieces) // 32)
        cells = {cell & piece for cell in cells for piece in pieces}
    return _union({cell & -cell for cell in cells})


class ArmIndex:
    """The guards of a first-match list, as one cover."""

    def __init__(self, arms: Iterable[list[Cube]], budget: Budget) -> None:
        by_arm = []
        for cubes in arms:  # paid for as they come, since a short condition can have thousands
            budget.spend(6 * sum(map(len, cubes)))
            by_arm.append(cubes)
        self._cover = Cover([cube for cubes in by_arm for cube in cubes], budget)
        self._starts = array("i", accumulate(map(len, by_arm), initial=0))  # by arm, the cubes before it
        self._owners = array("i", (place for place, cubes in enumerate(by_arm) for _ in cubes))
        self._kept = (1 << len(self._owners)) - 1
        self._budget = budget

    def between(self, start: int, stop: int) -> Excluded:
        return self._cover, ((1 << self._starts[stop]) - (1 << self._starts[start])) & self._kept

    def drop(self, place: int) -> None:
        """No row takes this arm, so no question depends on it. The last arm must stay."""
        self._kept ^= self.between(place, place + 1)[1]

    def takers(self, box: Box, exclusions: list[Excluded]) -> list[int] | None:
        """The arms that take some row of the box less the cubes. None if too many are near it to tell."""
        self._budget.spend(4 + len(self._cover.axes))
        touching, holding, _, _ = self._cover.judge(box, self._kept)
        touching &= holding ^ (holding - 1)
        if sum(cubes.bit_count() for _, cubes in exclusions) + touching.bit_count() > _MOST_SWEPT:
            return None
        near = list(bits(touching))
        before = [cover.cubes[place] for cover, cubes in exclusions for place in bits(cubes)]
        firsts = _first_holders(box, before + [self._cover.cubes[place] for place in near], self._budget)
        if firsts is None:
            return None
        return sorted({self._owners[near[place]] for place in bits(firsts >> len(before))})

    def candidates(self, box: Box, start: int, first: int = 0) -> Iterator[int]:
        """The arms from `start` on that rows of the box might take, if they enter the list at `first`."""
        self._budget.spend(4 + len(self._cover.axes))
        touching, holding, _, _ = self._cover.judge(box, self.between(first, -1)[1])
        last = self._owners[next(bits(holding))]  # the last arm must hold everywhere
        while start <= last:
            self._budget.spend(1)
            place = self._owners[self._starts[start] + next(bits(touching >> self._starts[start]))]
            yield place
            start = place + 1
