"""What an evaluation and a cross-validation return."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum
from numbers import Real
from statistics import fmean, stdev
from typing import Any

from treec import ir
from treec.errors import TreecError, show, suggest
from treec.workflow.evaluation.cutoffs import Cutoff
from treec.workflow.evaluation.gains import Gain, RuleScore
from treec.workflow.evaluation.measures import MEASURES, Figure
from treec.workflow.evaluation.tallies import Tally

Limits = Mapping[str, float] | None


class Basis(StrEnum):
    TRAINING = "training rows"
    LIKELY_TRAINING = "probably training rows"
    OTHER = "other rows"
    FOLDS = "cross-validation"

    @property
    def caption(self) -> str:
        return _CAPTIONS[self]


_CAPTIONS = {
    Basis.TRAINING: "These are the training rows, so the scores are optimistic.",
    Basis.LIKELY_TRAINING: "These are probably the training rows, as their totals match. "
    "If so, the scores are optimistic.",
    Basis.OTHER: "The scores are fair only if the model was trained on none of these rows.",
    Basis.FOLDS: "Each row was scored by a model that was trained without it.",
}


@dataclass(repr=False)
class Evaluation:
    """Sizes are sums of weights. What does not apply to this kind of output is empty."""

    output: str
    basis: Basis
    rows: float
    measures: dict[str, Figure]
    labels: tuple[ir.Label, ...] = ()
    positive: ir.Label | None = None
    confusion: list[list[float]] = field(default_factory=list)  # [actual][decided], in the order of `labels`
    classes: list[dict[str, Figure]] = field(default_factory=list)  # each label against the rest
    rules: list[RuleScore] = field(default_factory=list)
    gains: list[Gain] = field(default_factory=list)
    cutoffs: list[Cutoff] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    tally: Tally | None = field(default=None, compare=False)  # what the figures came from

    def failures(self, minimum: Limits = None, maximum: Limits = None) -> list[str]:
        """A sentence for each limit that is not met, as in `failures({"auc": 0.75})`."""
        return _failures(self.measures, minimum, maximum)

    def to_dict(self) -> dict[str, Any]:
        """Plain lists and dictionaries, as in the JSON output."""
        found = {each.name: getattr(self, each.name) for each in fields(self) if each.compare}
        for name in ("rules", "gains", "cutoffs"):
            found[name] = [line._asdict() for line in found[name]]
        return found | {"basis": self.basis.value, "labels": list(self.labels)}

    def __repr__(self) -> str:
        from treec.workflow.evaluation.text import write_evaluation

        return write_evaluation(self)


@dataclass
class Trial:
    """One learner, or one baseline, on every fold."""

    name: str
    is_baseline: bool
    n_leaves: float | None  # on average
    folds: list[dict[str, Figure]]
    pooled: Evaluation  # all the held-out rows together

    @property
    def mean(self) -> dict[str, Figure]:
        """Over the folds in which the measure is defined."""
        return {name: fmean(own) if own else None for name, own in self._defined().items()}

    @property
    def deviation(self) -> dict[str, Figure]:
        return {name: stdev(own) if len(own) > 1 else None for name, own in self._defined().items()}

    def _defined(self) -> dict[str, list[float]]:
        return {
            name: [figure for fold in self.folds if (figure := fold[name]) is not None]
            for name in self.folds[0]
        }


@dataclass(repr=False)
class Comparison:
    scheme: str  # how the folds were made
    sizes: list[tuple[int, int]]  # per fold, the rows trained on and the rows held out
    rows_left_out: int
    trials: list[Trial]

    def __getitem__(self, name: str) -> Trial:
        return {trial.name: trial for trial in self.trials}[name]

    def failures(self, minimum: Limits = None, maximum: Limits = None) -> list[str]:
        """A sentence for each limit that a learner's mean does not meet. Baselines are not judged."""
        return [
            f"{trial.name}: {failure}"
            for trial in self.trials
            if not trial.is_baseline
            for failure in _failures(trial.mean, minimum, maximum)
        ]

    def to_dict(self) -> dict[str, Any]:
        """Plain lists and dictionaries, as in the JSON output."""
        return {
            "basis": Basis.FOLDS.value,
            "scheme": self.scheme,
            "folds": [{"training_rows": used, "held_out_rows": held} for used, held in self.sizes],
            "rows_left_out": self.rows_left_out,
            "trials": [
                vars(trial)
                | {"mean": trial.mean, "deviation": trial.deviation, "pooled": trial.pooled.to_dict()}
                for trial in self.trials
            ],
        }

    def __repr__(self) -> str:
        from treec.workflow.evaluation.text import write_comparison

        return write_comparison(self)


def check_limits(minimum: Limits, maximum: Limits) -> None:
    for name, limit in [*(minimum or {}).items(), *(maximum or {}).items()]:
        if name not in MEASURES:
            raise TreecError(f"{show(name)} is not a measure. {suggest(name, MEASURES)}")
        if not isinstance(limit, Real) or not math.isfinite(limit):
            raise TreecError(f"The limit of {show(name)} must be a number, not {show(limit)}.")
        if MEASURES[name].is_share and not 0 <= limit <= 1:
            raise TreecError(f"{show(name)} is a share. Write its limit from 0 to 1, not as {show(limit)}.")


def _failures(figures: Mapping[str, Figure], minimum: Limits, maximum: Limits) -> list[str]:
    check_limits(minimum, maximum)
    found = []
    for limits, sign, missed in ((minimum, 1, "below the minimum"), (maximum, -1, "above the maximum")):
        for name, limit in (limits or {}).items():
            if name not in figures:
                hint = ' Name a class with the option "positive".' * (
                    "accuracy" in figures and name not in ("rmse", "mae", "r2")
                )
                raise TreecError(f"{show(name)} is not measured here. {suggest('', figures)}{hint}")
            if (figure := figures[name]) is None:
                found.append(f"{name} is undefined on these rows, so its limit of {limit:g} is not met.")
            elif sign * (figure - limit) < -1e-12 * abs(limit):
                found.append(f"{name} is {figure:.6g}, {missed} of {limit:g}.")
    return found
