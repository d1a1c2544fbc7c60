"""A whole model: declarations, the tree, and the examples written beside it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from treec.errors import TreecError
from treec.ir.conditions import Comparison, comparisons
from treec.ir.ensemble import Ensemble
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
    body: Node | Ensemble
    learner: Learner | None = None
    expectations: tuple[Expectation, ...] = ()
    notes: dict[str, Notes] = field(default_factory=dict)  # of the "version" and "name" lines and the "end"

    @property
    def ensemble(self) -> Ensemble | None:
        return self.body if isinstance(self.body, Ensemble) else None

    @property
    def root(self) -> Node:
        """For the jobs that only a single tree can do."""
        if isinstance(self.body, Ensemble):
            raise TreecError(
                f"This needs a single tree, and the model is an ensemble of {len(self.body.members):,}. "
                "To get one tree that imitates it, train with --algorithm distill --teacher MODEL."
            )
        return self.body

    @property
    def trees(self) -> list["Model"]:
        """Each tree as a model of its own. They all have this model's `used_inputs`."""
        return self._members if self.ensemble else [self]

    @cached_property
    def _members(self) -> list["Model"]:
        assert self.ensemble
        outputs = self.ensemble.tree_outputs(self.outputs)
        trees = [Model(member.name, self.inputs, outputs, member.root) for member in self.ensemble.members]
        for tree in trees:
            tree.used_inputs = self.used_inputs
        return trees

    @property
    def _roots(self) -> list[Node]:
        return [member.root for member in self.ensemble.members] if self.ensemble else [self.root]

    @cached_property
    def leaves(self) -> list[Leaf]:
        return [leaf for root in self._roots for leaf in leaves(root)]

    @cached_property
    def choices(self) -> list[Choice]:
        return [node for root in self._roots for node in walk(root) if isinstance(node, Choice)]

    @cached_property
    def blends(self) -> bool:
        return any(choice.blend for choice in self.choices)

    @cached_property
    def used_inputs(self) -> tuple[Input, ...]:
        """The inputs that some condition reads. Only these need be present at scoring."""
        names: set[str] = set()
        for root in self._roots:
            choices = [node for node in walk(root) if isinstance(node, Choice)]
            conditions = [arm.condition for choice in choices for arm in choice.arms if arm.condition]
            conditions += [choice.blend.condition for choice in choices if choice.blend]
            names.update(part.input for condition in conditions for part in comparisons(condition))
            if len(names) == len(self.inputs):  # a forest's first trees use them all
                break
        return tuple(declared for declared in self.inputs if declared.name in names)
