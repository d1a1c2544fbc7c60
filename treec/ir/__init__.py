"""The model as plain data, exactly as a rule file states it. Nothing changes it once it is built."""

from treec.ir.conditions import All, AnyOf, Comparison, Condition, FirstKnown, Op, comparisons
from treec.ir.ensemble import SCORE, Ensemble, Member, Method
from treec.ir.model import Expectation, Learner, Model
from treec.ir.schema import NO_NOTES, Input, Kind, Label, Notes, Output, Value
from treec.ir.tree import Arm, Blend, Choice, Decision, Leaf, Node, SplitStatistics, leaves, walk

__all__ = [
    "NO_NOTES",
    "SCORE",
    "All",
    "AnyOf",
    "Arm",
    "Blend",
    "Choice",
    "Comparison",
    "Condition",
    "Decision",
    "Ensemble",
    "Expectation",
    "FirstKnown",
    "Input",
    "Kind",
    "Label",
    "Leaf",
    "Learner",
    "Member",
    "Method",
    "Model",
    "Node",
    "Notes",
    "Op",
    "Output",
    "SplitStatistics",
    "Value",
    "comparisons",
    "leaves",
    "walk",
]
