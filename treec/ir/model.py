"""A whole model: declarations, the tree, and the examples written beside it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from treec.ir.conditions import Comparison, comparisons
from treec.ir.schema import NO_NOTES, Input, Notes, Output, Value
from treec.ir.tree import Choice, Leaf, Node, leaves, walk

FORMAT_VERSION = 1


@dataclass
class Learner:
    """How a model was trained: a record for its readers, which takes no part in deciding."""

    algorithm: str
    options: dict[str, Any]
    notes: Notes = NO_NOTES


@dataclass
class Expectation:
    given: tuple[Comparison, ...]  # `=`, `is missing` or `is unknown`; an input left out is missing
    rule: str | None
    values: dict[str, Value]  # by output
    notes: Notes = NO_NOTES


@dataclass
class Model:
    name: str
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    root: Node
    learner: Learner | None = None
    expectations: tuple[Expectation, ...] = ()
    notes: dict[str, Notes] = field(default_factory=dict)  # of the "version" and "name" lines and the "end"

    @cached_property
    def leaves(self) -> list[Leaf]:
        return leaves(self.root)

    @cached_property
    def choices(self) -> list[Choice]:
        return [node for node in walk(self.root) if isinstance(node, Choice)]

    @cached_property
    def blends(self) -> bool:
        return any(choice.blend for choice in self.choices)

    @cached_property
    def used_inputs(self) -> tuple[Input, ...]:
        """The inputs that some condition reads. Only these need be present at scoring."""
        conditions = [arm.condition for choice in self.choices for arm in choice.arms if arm.condition]
        conditions += [choice.blend.condition for choice in self.choices if choice.blend]
        names = {part.input for condition in conditions for part in comparisons(condition)}
        return tuple(declared for declared in self.inputs if declared.name in names)
