"""Several trees, whose answers are added up."""

from dataclasses import dataclass
from enum import StrEnum

from treec.ir.schema import NO_NOTES, Kind, Label, Notes, Output
from treec.ir.tree import Node

SCORE = Output("score", Kind.NUMBER)  # what the rules decide under every method but AVERAGE


class Method(StrEnum):
    AVERAGE = "average"  # of the rules' numbers or probabilities
    SUM = "sum"
    EXP = "exp"
    LOGISTIC = "logistic"  # the sum is the log-odds of the second label
    SOFTMAX = "softmax"  # a sum per label


@dataclass
class Member:
    name: str
    root: Node  # its rule ids are its own
    weight: float = 1
    label: Label | None = None  # under SOFTMAX, whose sum it adds to
    notes: Notes = NO_NOTES


@dataclass
class Ensemble:
    method: Method
    members: tuple[Member, ...]
    base: float | dict[Label, float] = 0  # added to the sum; under SOFTMAX, by label
    notes: Notes = NO_NOTES

    def tree_outputs(self, outputs: tuple[Output, ...]) -> tuple[Output, ...]:
        return outputs if self.method is Method.AVERAGE else (SCORE,)
