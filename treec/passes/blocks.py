"""The tree as written, indexed for questions about which rows go where."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from treec import ir
from treec.ir.schema import CALENDAR
from treec.passes.covers import ArmIndex, Budget, cubes_of
from treec.passes.lowered import Guard
from treec.passes.regions import EVERYTHING, Region, points
from treec.passes.spaces import Constraint, Exclusions, Space
from treec.trampoline import Recursive, run

Translate = Callable[[ir.Condition | None], Guard | bool]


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
    def _index(self) -> ArmIndex:
        return ArmIndex((cubes_of(way.guard) for way in self.ways), self._budget)

    def passed(self, place: int) -> Exclusions:
        """What a row has avoided on reaching the way at `place`."""
        return [self._index.between(0, place)] if place else []

    def enter(self, space: Space, place: int) -> Space | None:
        return space.where(self.ways[place].constraint, self.passed(place))

    def candidates(self, space: Space, start: int = 0) -> Iterator[int]:
        """The ways from `start` on that rows of the space might take."""
        return self._index.candidates(space.box, start)

    def reached(self, space: Space) -> tuple[Iterator[int], bool]:
        """The ways that rows of the space might take, and whether each is sure to get some."""
        takers = self._index.takers(space.box, space.exclusions)
        return (self.candidates(space), False) if takers is None else (iter(takers), True)

    def drop(self, place: int) -> None:
        """No row that enters the block takes this way, so later questions can leave it out."""
        if place + 1 < len(self.ways):
            self._index.drop(place)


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
    stack = [(block, space, *block.reached(space))]
    while stack:
        block, space, places, are_sure = stack.pop()
        for place in places:
            child = block.ways[place].child
            if not wanted(block.ways[place]):
                continue
            if are_sure and not isinstance(child, Block):
                yield child
                continue
            if not (inside := block.enter(space, place)):
                # Earlier ways took its rows. With those gone from the box, fewer ways look possible.
                if rest := space.narrowed([], block.passed(place)):
                    stack.append((block, rest, block.candidates(rest, place + 1), False))
                break
            if isinstance(child, Block):
                stack += [(block, space, places, are_sure), (child, inside, *child.reached(inside))]
                break
            yield child


def domain(declared: ir.Input) -> Region:
    """What an input can be. A value that stands for "missing" is never present."""
    if declared.labels:
        return EVERYTHING
    region = ~points(declared, map(declared.position, declared.markers))
    if declared.kind in CALENDAR:
        first, last = map(declared.position, CALENDAR[declared.kind])
        region &= Region((first - 1, last), False, True)
    return region


def all_rows(inputs: tuple[ir.Input, ...], budget: Budget) -> Space:
    return Space(list(map(domain, inputs)), [], budget)
