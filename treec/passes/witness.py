"""Find values of the inputs that satisfy guards."""

import sys
from collections.abc import Sequence
from datetime import date, datetime
from typing import NamedTuple

from treec.ir import Input, Kind
from treec.passes.lowered import Guard, Test
from treec.passes.regions import EVERYTHING, MISSING, NOTHING, Region, after, before, points

Box = dict[int, Region]  # by input; one that is absent is free
_Guards = tuple[Guard, "_Guards"] | None  # a linked list, so that paths share their beginnings

_MOST_RETRIES = 300  # the search is exponential at worst
_RANGES = {
    Kind.NUMBER: (-sys.float_info.max, sys.float_info.max),
    Kind.INTEGER: (1 - 2**63, 2**63 - 1),
    Kind.DATE: (date.min, date.max),
    Kind.TIMESTAMP: (datetime.min, datetime.max),
}


class Demands(NamedTuple):
    """What a row must satisfy: a region per input, and guards that leave a choice."""

    box: Box
    choices: _Guards = None


class Solver:
    def __init__(self, inputs: Sequence[Input]) -> None:
        self.domains = [_domain(declared) for declared in inputs]

    def narrow(self, demands: Demands, guard: Guard) -> Demands | None:
        """Also demand `guard`. None if that is plainly impossible."""
        if isinstance(guard, Test):
            region = demands.box.get(guard.input, self.domains[guard.input]) & guard.region
            return (
                None if region == NOTHING else Demands({**demands.box, guard.input: region}, demands.choices)
            )
        if not guard.every:
            return Demands(demands.box, (guard, demands.choices))
        for part in guard.parts:
            if (narrowed := self.narrow(demands, part)) is None:
                return None
            demands = narrowed
        return demands

    def solve(self, demands: Demands | None) -> Box | None:
        """A box in which every row meets the demands, or None if none was found."""
        stack = [demands]
        retries = 0
        while stack and retries < _MOST_RETRIES:
            if (current := stack.pop()) is None:
                retries += 1
                continue
            box, choices = current
            while choices and self._verdict(choices[0], box):
                choices = choices[1]
            if choices is None:
                return box
            guard, rest = choices
            assert not isinstance(guard, Test)
            live = [part for part in guard.parts if self._verdict(part, box) is not False]
            stack += [self.narrow(Demands(box, rest), part) for part in reversed(live)] or [None]
        return None

    def _verdict(self, guard: Guard, box: Box) -> bool | None:
        if isinstance(guard, Test):
            possible = box.get(guard.input, self.domains[guard.input])
            inside = possible & guard.region
            return False if inside == NOTHING else True if inside == possible else None
        verdict: bool | None = guard.every
        for part in guard.parts:
            if (found := self._verdict(part, box)) is None:
                verdict = None
            elif found != guard.every:
                return found
        return verdict


def _domain(declared: Input) -> Region:
    """The values that a row can hold. Markers count as missing, so they are not among the present."""
    if declared.labels:
        return EVERYTHING
    low, high = map(declared.position, _RANGES[declared.kind])  # type: ignore[arg-type]
    held = Region((before(declared, low), high), False, False)
    return held & ~points(declared, map(declared.position, declared.markers)) | MISSING


def nearest(declared: Input, region: Region, wanted: float) -> float | None:
    """The position in `region` closest to `wanted`; None if the region holds only missing."""
    if region.holds(wanted):
        return wanted
    edges = (cut if region.holds(cut) else after(declared, cut) for cut in region.cuts)
    return min(edges, key=lambda edge: abs(edge - wanted), default=None)
