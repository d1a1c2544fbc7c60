"""The tree: first-match choices that end in rules."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from treec.ir.conditions import Condition
from treec.ir.schema import NO_NOTES, Label, Notes


@dataclass(slots=True)
class Decision:
    """What a rule says of one output, and the training rows behind it."""

    value: Label | float
    counts: dict[Label, float] | None = None  # for classes; a class left out has none
    rows: float | None = None  # for a number
    interval: tuple[float, float] | None = None  # credible, of the number or of the label's probability

    @property
    def is_counted(self) -> bool:
        return self.counts is not None or self.rows is not None


@dataclass(slots=True)
class Leaf:
    id: str
    decisions: tuple[Decision, ...]  # in the order of the model's outputs
    reason: str | None = None
    notes: Notes = NO_NOTES


@dataclass(slots=True)
class Arm:
    condition: Condition | None  # None is "otherwise"
    child: "Node"
    notes: Notes = NO_NOTES


@dataclass(slots=True)
class Blend:
    """A row that meets the condition takes every arm, in proportion to the arms' counts."""

    condition: Condition
    notes: Notes = NO_NOTES


@dataclass(slots=True)
class SplitStatistics:
    """The figures that justified a split. They take no part in deciding."""

    figures: dict[str, float]
    notes: Notes = NO_NOTES


@dataclass(slots=True, eq=False, repr=False)
class Choice:
    arms: tuple[Arm, ...]  # the last is "otherwise"
    blend: Blend | None = None
    statistics: SplitStatistics | None = None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Choice):
            return NotImplemented
        return all(a == b for a, b in zip_longest(map(_own, walk(self)), map(_own, walk(other))))


Node = Leaf | Choice


def _own(node: Node) -> object:
    if isinstance(node, Leaf):
        return node
    return [(arm.condition, arm.notes) for arm in node.arms], node.blend, node.statistics


def walk(root: Node) -> Iterator[Node]:
    """Every node, in the order of the rule file."""
    stack = [root]
    while stack:
        node = stack.pop()
        yield node
        if isinstance(node, Choice):
            stack += [arm.child for arm in reversed(node.arms)]


def leaves(root: Node) -> list[Leaf]:
    return [node for node in walk(root) if isinstance(node, Leaf)]
