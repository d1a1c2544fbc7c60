"""How the trees of an ensemble become one answer, in the arithmetic that every target repeats.

Each tree's rule gives terms. A sum adds its trees' terms pairwise, in file order, and then its base.
"""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from treec import ir
from treec.ir import Method, counts
from treec.passes import outcomes
from treec.passes.blend import pairwise

MAX_EXPONENT = 700  # exponents are held within this, since some engines raise an error beyond it


@dataclass
class Combination:
    """An average of classes has a sum per label, and under costs a second set, of merits."""

    model: ir.Model
    ensemble: ir.Ensemble

    @cached_property
    def terms(self) -> list[list[tuple[float, ...]]]:
        """Per tree and rule, what it adds to each of its tree's `places`. The tree's weight is included."""
        found = []
        for member, tree in zip(self.ensemble.members, self.model.trees, strict=True):
            output = tree.outputs[0]
            if output.labels:
                vectors = outcomes.probabilities(tree, 0)
                vectors = [own + counts.merits(output, own) for own in vectors] if output.costs else vectors
            else:
                vectors = [(float(value),) for value in outcomes.values(tree, 0)]
            weighted = (tuple([member.weight * term for term in vector]) for vector in vectors)
            found.append(vectors if member.weight == 1 else list(weighted))
        return found

    @cached_property
    def places(self) -> list[range]:
        """Per tree, the sums that it adds to."""
        codes = self.model.outputs[0].codes
        return [
            range(len(self.bases)) if label is None else range(codes[label], codes[label] + 1)
            for label in (member.label for member in self.ensemble.members)
        ]

    @cached_property
    def bases(self) -> list[float]:
        """One per sum."""
        output, base = self.model.outputs[0], self.ensemble.base
        if isinstance(base, dict):
            return [float(base.get(label, 0)) for label in output.labels]
        per_label = output.labels and self.ensemble.method is not Method.LOGISTIC
        return [float(base)] * (len(output.labels) * (2 if output.costs else 1) if per_label else 1)

    @cached_property
    def total_weight(self) -> float:
        return math.fsum(member.weight for member in self.ensemble.members)

    @property
    def merits(self) -> slice:
        """Under AVERAGE and SOFTMAX, the sums whose highest gives the label. The first wins a tie."""
        return slice(len(self.bases) - len(self.model.outputs[0].labels), len(self.bases))

    def sums(self, rules: Sequence[int]) -> list[float]:
        """`rules` has, per tree, the position of the rule that the row reached."""
        added: list[list[float | None]] = [[] for _ in self.bases]
        for terms, places, rule in zip(self.terms, self.places, rules, strict=True):
            for place, term in zip(places, terms[rule], strict=True):
                added[place].append(term)
        totals = (pairwise(terms or [None], operator.add) or 0.0 for terms in added)
        return [total + base for total, base in zip(totals, self.bases, strict=True)]

    def answer(self, sums: Sequence[float]) -> tuple[ir.Label | float, tuple[float, ...]]:
        """The decision and the probabilities."""
        method, labels, first = self.ensemble.method, self.model.outputs[0].labels, sums[0]
        if method is Method.LOGISTIC:
            chances = 1 / (1 + _exp(first)), 1 / (1 + _exp(-first))
            return (labels[first > 0], chances) if labels else (chances[1], ())
        if not labels:
            return {Method.AVERAGE: first / self.total_weight, Method.EXP: _exp(first)}.get(method, first), ()
        merits = list(sums[self.merits])
        label = labels[merits.index(max(merits))]
        if method is Method.AVERAGE:
            return label, tuple([total / self.total_weight for total in sums[: len(labels)]])
        odds = [_exp(total - max(merits)) for total in merits]
        return label, tuple([own / math.fsum(odds) for own in odds])


def _exp(exponent: float) -> float:
    return math.exp(min(max(exponent, -MAX_EXPONENT), MAX_EXPONENT))
