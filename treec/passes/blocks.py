"""The tree as written, indexed for questions about which rows go where."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from itertools import accumulate

from treec import ir
from treec.passes.lowered import Guard
from treec.passes.regions import EVERYTHING, Region, points
from treec.passes.spaces import Budget, Constraint, Cover, Space, cubes_of
from treec.trampoline import Recursive, run

Translate = Callable[[ir.Condition | None], Guard | bool]
_CALENDAR = {ir.Kind.DATE: (date.min, date.max), ir.Kind.TIMESTAMP: (datetime.min, datetime.max)}


@dataclass(eq=False, repr=False)
class Blended:
    """Where the rows that meet a block's blend end up."""

    block: "Block"


@dataclass(eq=False, repr=False)
class Way:
    arm: ir.Arm | None  # None for the way of a blend
    guard: Guard | bool
    child: "Stop"
    first: int  # the first way of the written block that this one belongs to
    budget: Budget

    @cached_property
    def constraint(self) -> Constraint:
        return Constraint(self.guard, self.budget)


class Block:
    """A first-match list. A block that fills an `otherwise` continues the list above it."""

    def __init__(self, choice: ir.Choice, budget: Budget) -> None:
        self.choice = choice
        self.ways: list[Way] = []
        self._budget = budget

    @cached_property
    def _index(self) -> tuple[Cover, list[int], list[int]]:
        """The cubes of all ways; by way, the number of cubes before it; by cube, its way."""
        by_way = [cubes_of(way.guard) for way in self.ways]
        cover = Cover([cube for cubes in by_way for cube in cubes], self._budget)
        owners = [place for place, cubes in enumerate(by_way) for _ in cubes]
        return cover, list(accumulate(map(len, by_way), initial=0)), owners

    def passed(self, place: int) -> list[tuple[Cover, int]]:
        """What a row has avoided on reaching the way at `place`."""
        if not place:
            return []
        cover, starts, _ = self._index
        return [(cover, (1 << starts[place]) - 1)]

    def enter(self, space: Space, place: int) -> Space | None:
        return space.where(self.ways[place].constraint, self.passed(place))

    def candidates(self, space: Space, start: int = 0) -> Iterator[int]:
        """The ways from `start` on that rows of the space might take."""
        cover, starts, owners = self._index
        self._budget.spend(4 + len(cover.axes))
        touching, holding, _, _ = cover.judge(space.box, (1 << starts[-1]) - 1)
        last = owners[(holding & -holding).bit_length() - 1]  # "otherwise" always holds
        while start <= last:
            self._budget.spend(1)
            later = touching >> starts[start]
            place = owners[starts[start] + (later & -later).bit_length() - 1]
            yield place
            start = place + 1


Stop = Block | Blended | ir.Leaf


def build_blocks(root: ir.Node, translate: Translate, budget: Budget) -> Stop:
    def visit(choice: ir.Choice) -> Recursive[Block]:
        block = Block(choice, budget)
        if choice.blend:
            block.ways.append(Way(None, translate(choice.blend.condition), Blended(block), 0, budget))
        arms, first = choice.arms, 0
        while True:
            rest = arms[-1].child
            goes_on = isinstance(rest, ir.Choice) and not rest.blend and not choice.blend
            for arm in arms[: -1 if goes_on else None]:
                child = (yield visit(arm.child)) if isinstance(arm.child, ir.Choice) else arm.child
                block.ways.append(Way(arm, translate(arm.condition), child, first, budget))
            if not goes_on:
                return block
            assert isinstance(rest, ir.Choice)
            arms, first = rest.arms, len(block.ways)

    return run(visit(root)) if isinstance(root, ir.Choice) else root


def ends(block: Block, space: Space, wanted: Callable[[Way], bool]) -> Iterator[Blended | ir.Leaf]:
    """Where rows of the space end, in the order of the file, if they take only the ways wanted."""
    stack = [(block, space, block.candidates(space))]
    while stack:
        block, space, places = stack[-1]
        for place in places:
            child = block.ways[place].child
            if wanted(block.ways[place]) and (inside := block.enter(space, place)):
                if isinstance(child, Block):
                    stack.append((child, inside, child.candidates(inside)))
                    break
                yield child
        else:
            stack.pop()


def domain(declared: ir.Input) -> Region:
    """What an input can be. A value that stands for "missing" is never present."""
    if declared.labels:
        return EVERYTHING
    region = ~points(declared, map(declared.position, declared.markers))
    if declared.kind in _CALENDAR:
        first, last = map(declared.position, _CALENDAR[declared.kind])
        region &= Region((first - 1, last), False, True)
    return region


def all_rows(inputs: tuple[ir.Input, ...], budget: Budget) -> Space:
    return Space(list(map(domain, inputs)), [], budget)
