"""A lowered tree as uniform steps: compare one column with a threshold, then go on."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import groupby

import numpy as np

from treec.arrays import Array, kernel
from treec.passes.lowered import Branch, Guard, Test, Tree, chain
from treec.passes.regions import Region
from treec.trampoline import Recursive, run

# `next` is by outcome: up to the threshold, above it, missing. A negative entry ends the walk.
_STEP = np.dtype([("threshold", "f8"), ("column", "u4"), ("next", "i4", 3)])
_LANES = 256  # rows that step together, so that the processor overlaps their loads


def _ending(result: int) -> int:
    """A result of -1 or more as a negative step number, and back."""
    return -2 - result


class StepBuilder:
    def __init__(self) -> None:
        self.cuts: list[float] = []
        self.columns: list[int] = []
        self._next: list[int] = []

    def add(self, tree: Tree) -> int:
        """The step at which a row enters the tree."""

        def visit(node: Branch) -> Recursive[int]:
            arms, last = chain(node)
            linked = []
            for guard, child in arms:
                linked.append((guard, (yield visit(child)) if isinstance(child, Branch) else _ending(child)))
            entry = _ending(last)
            for column, same in groupby(reversed(linked), _column_of):
                if column is None:
                    for guard, step in same:
                        entry = self._guard(guard, step, entry)
                else:
                    regions = [(guard.region, step) for guard, step in same if isinstance(guard, Test)]
                    entry = self._lookup(column, regions, entry)
            return entry

        return run(visit(tree)) if isinstance(tree, Branch) else _ending(tree)

    def _guard(self, guard: Guard, yes: int, no: int) -> int:
        if isinstance(guard, Test):
            return self._lookup(guard.input, [(guard.region, yes)], no)
        for part in reversed(guard.parts):
            entry = self._guard(part, yes, no)
            yes, no = (entry, no) if guard.every else (yes, entry)
        return entry

    def _lookup(self, column: int, arms: list[tuple[Region, int]], otherwise: int) -> int:
        """A binary search that stands for several tests of one column. Later arms take precedence."""
        cuts = sorted({cut for region, _ in arms for cut in region.cuts}) or [0]
        pieces = [otherwise] * (len(cuts) + 1)
        missing = otherwise
        for region, step in arms:
            missing = step if region.missing else missing
            for above, up_to in region.spans():
                start = 0 if above is None else bisect_left(cuts, above) + 1
                stop = len(pieces) if up_to is None else bisect_left(cuts, up_to) + 1
                pieces[start:stop] = [step] * (stop - start)

        def search(start: int, stop: int) -> int:
            if stop - start == 1:
                return pieces[start]
            middle = (start + stop) // 2
            self._next += (search(start, middle), search(middle, stop), missing)
            self.cuts.append(cuts[middle - 1])
            self.columns.append(column)
            return len(self.cuts) - 1

        return search(0, len(pieces))

    def steps(self, threshold: Callable[[int, float], float]) -> Array:
        steps = np.empty(len(self.cuts), _STEP)
        steps["threshold"] = list(map(threshold, self.columns, self.cuts))
        steps["column"] = self.columns
        steps["next"] = np.reshape(self._next, (-1, 3))
        return steps


def _column_of(arm: tuple[Guard, int]) -> int | None:
    return arm[0].input if isinstance(arm[0], Test) else None


def walk(steps: Array, entry: int, cells: Array, rows: Array, results: Array) -> None:
    """Fill `results` with where each of `rows` ends. `cells` has a row of doubles per column."""
    walk_rows(steps, entry, cells, rows, results, new_lanes())


def new_lanes() -> Array:
    return np.empty((2, _LANES), np.uint32)


@kernel
def walk_rows(steps: Array, entry: int, cells: Array, rows: Array, results: Array, lanes: Array) -> None:
    if entry < 0:
        for place in range(len(rows)):
            results[place] = -2 - entry
        return
    places, at = lanes[0], lanes[1]
    for start in range(0, len(rows), _LANES):
        n_walking = min(_LANES, len(rows) - start)
        for lane in range(n_walking):
            places[lane] = start + lane
            at[lane] = entry
        while n_walking:
            kept = np.uint64(0)
            for lane in range(n_walking):
                place, step = places[lane], steps[at[lane]]
                value = cells[step.column, rows[place]]
                following = step.next[
                    np.uint8(value > step.threshold) | np.uint8(value != value) << np.uint8(1)
                ]
                # Writing before knowing whether the row has ended leaves no branch to mispredict.
                results[place] = -2 - following
                places[kept], at[kept] = place, following
                kept += np.uint64(following >= 0)
            n_walking = int(kept)
