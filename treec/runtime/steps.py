"""A lowered tree as uniform steps: compare one column with a threshold, then go on."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from treec.arrays import Array, Record, kernel, kernel_part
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
        # Step 0 is for rows that have ended. Its zeros leave them where they are, with no branch.
        self.cuts: list[float] = [0]
        self.columns = [0]
        self._next = [0, 0, 0]

    def add(self, tree: Tree) -> int:
        """The step at which a row enters the tree."""

        def visit(node: Branch) -> Recursive[int]:
            arms, last = chain(node)
            linked = []
            for guard, child in arms:
                linked.append((guard, (yield visit(child)) if isinstance(child, Branch) else _ending(child)))
            entry = _ending(last)
            while linked:
                guard, step = linked.pop()
                if not isinstance(guard, Test):
                    entry = self._guard(guard, step, entry)
                    continue
                regions = [(guard.region, step)]
                while linked and isinstance(other := linked[-1][0], Test) and other.input == guard.input:
                    regions.append((other.region, linked.pop()[1]))
                entry = self._lookup(guard.input, regions, entry)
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
        """The steps that stand for several tests of one column. Later arms take precedence."""
        region, step = arms[0]
        if len(arms) == len(region.cuts) == 1:  # a plain threshold, as nearly all of a forest's are
            below, above = (step, otherwise) if region.low else (otherwise, step)
            return self._step(column, region.cuts[0], below, above, step if region.missing else otherwise)
        return self._search(column, arms, otherwise)

    def _search(self, column: int, arms: list[tuple[Region, int]], otherwise: int) -> int:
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
            return self._step(column, cuts[middle - 1], search(start, middle), search(middle, stop), missing)

        return search(0, len(pieces))

    def _step(self, column: int, cut: float, below: int, above: int, missing: int) -> int:
        self._next += (below, above, missing)
        self.cuts.append(cut)
        self.columns.append(column)
        return len(self.cuts) - 1

    def steps(self, threshold: Callable[[int, float], float]) -> Array:
        steps = np.empty(len(self.cuts), _STEP)
        steps["threshold"] = list(map(threshold, self.columns, self.cuts))
        steps["column"] = self.columns
        steps["next"] = np.reshape(self._next, (-1, 3))
        return steps


def walk(steps: Array, entry: int, cells: Array, rows: Array, results: Array) -> None:
    """Fill `results` with where each of `rows` ends. `cells` has a row of doubles per column."""
    results.fill(_ending(entry))
    walk_on(steps, cells, rows, results, new_lanes())


def new_lanes() -> Array:
    return np.empty((3, _LANES), np.int32)


@kernel
def walk_on(steps: Array, cells: Array, rows: Array, results: Array, lanes: Array) -> None:
    """A row that has yet to end has, as its result so far, the `_ending` of the step that it is at.

    Rows take two steps between the times that those which have ended leave their lanes.
    """
    places, at, own = lanes[0], lanes[1], lanes[2]
    for start in range(0, len(rows), _LANES):
        kept = np.uint64(0)
        for first in range(start, min(start + _LANES, len(rows))):
            number = -2 - results[np.uint64(first)]
            # Writing before knowing whether the row has ended leaves no branch to mispredict.
            places[kept], at[kept], own[kept] = first, number, rows[np.uint64(first)]
            kept += np.uint64(number >= 0)
        while kept:
            n_walking, kept = int(kept), np.uint64(0)
            for lane in range(n_walking):
                at[lane] = _following(steps[np.uint32(at[lane])], cells, own[lane])
            for lane in range(n_walking):
                number = at[lane]
                at[lane] = _following(steps[np.uint32(max(number, 0))], cells, own[lane]) | min(number, 0)
            for lane in range(n_walking):
                place, number, row = places[lane], at[lane], own[lane]
                results[np.uint32(place)] = -2 - number
                places[kept], at[kept], own[kept] = place, number, row
                kept += np.uint64(number >= 0)


@kernel_part
def _following(step: Record, cells: Array, row: int) -> int:
    value = cells[step.column, np.uint32(row)]
    found: int = step.next[np.uint8(value > step.threshold) | np.uint8(value != value) << np.uint8(1)]
    return found
