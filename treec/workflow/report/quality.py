"""How well one output is decided: its headline figures and curves."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from treec import ir
from treec.backends.pictures.captions import GREY, NUMBER_COLOUR, class_colour
from treec.backends.pictures.phrases import label_text
from treec.workflow.evaluation.gains import Gain, gains
from treec.workflow.evaluation.measures import MEASURES, write_figure
from treec.workflow.evaluation.results import Basis, Evaluation
from treec.workflow.report.charts import Chart, Series, diagonal
from treec.workflow.report.pruning import Cut, pruning_path

if TYPE_CHECKING:
    from treec.learn.holdout import Subtree

_MOST_CURVES = 6
_HELD_OUT_COLOUR = "#1b9e77"


class Tile(NamedTuple):
    title: str
    figure: str
    meaning: str


@dataclass
class Quality:
    model: ir.Model
    slot: int
    found: Evaluation
    has_table: bool
    subtrees: "Sequence[Subtree]"  # the pruning table, where the model was just trained

    @property
    def tiles(self) -> list[Tile]:
        found = self.found
        meanings = {
            "rmse": "is the typical error, with large ones counting more",
            "mae": "is the average error",
            "r2": "of the variation is explained",
        }
        if found.labels:
            sizes = list(map(sum, found.confusion))
            commonest = label_text(found.labels[sizes.index(max(sizes))])
            meanings = {
                "accuracy": f"against {max(sizes) / found.rows:.1%} for always deciding “{commonest}”"
            }
            if found.positive is None:
                meanings["balanced_accuracy"] = "when every class counts equally"
                meanings["kappa"] = "for agreement, where 0 is chance and 1 is perfect"
            else:
                positive = label_text(found.positive)
                meanings["sensitivity"] = f"of the “{positive}” rows are caught"
                meanings["precision"] = f"of the “{positive}” decisions are right"
            meanings["auc"] = "for ranking, where 0.5 is chance and 1 is perfect"
        return [
            Tile(MEASURES[name].title, write_figure(name, figure), meaning)
            for name, meaning in meanings.items()
            if (figure := found.measures[name]) is not None
        ]

    @cached_property
    def lifts(self) -> dict[str | None, float | None]:
        return {line.rule: line.lift for line in self.found.gains}

    @property
    def gains(self) -> Chart | None:
        """For the positive class, the number, or each of the largest classes."""
        found, tally, ids = self.found, self.found.tally, [line.rule for line in self.found.rules]
        assert tally
        if not found.labels:
            curves = [(found.output, NUMBER_COLOUR, found.gains)]
        elif found.positive is not None:
            curves = [
                (label_text(found.positive), class_colour(found.labels.index(found.positive)), found.gains)
            ]
        else:
            n_declared = len(self.model.outputs[self.slot].labels)
            codes = sorted(
                sorted(range(n_declared), key=lambda code: -sum(found.confusion[code]))[:_MOST_CURVES]
            )
            curves = [
                (label_text(found.labels[code]), class_colour(code), gains(tally, code, ids))
                for code in codes
            ]
        series = [
            Series(
                name,
                colour,
                [(0, 0), *((line.cumulative_share, line.cumulative_gain or 0) for line in lines)],
            )
            for name, colour, lines in curves
            if _has_gains(lines)
        ]
        y_title = "Share of the class found" if found.labels else "Share of the total"
        return Chart("Share of the rows taken", y_title, [diagonal("chance"), *series]) if series else None

    @property
    def milestone(self) -> Gain | None:
        """The point of the curve that stands out most from chance."""
        lines = self.found.gains
        if not _has_gains(lines):
            return None
        best = max(lines, key=lambda line: (line.cumulative_gain or 0) - line.cumulative_share)
        return best if (best.cumulative_gain or 0) > best.cumulative_share + 0.005 else None

    @property
    def pruning(self) -> Chart | None:
        found, series = self.found, _table_series(self.subtrees)
        y_title = "Error (one rule = 100%)"
        if not series and (found.labels or not self._prunes_on_table):
            series += _relative(
                "training rows", GREY, [(cut.n_rules, cut.training_loss) for cut in self._path]
            )
            y_title = y_title if found.labels else "Share of the tree's gain that is lost"
        if self._prunes_on_table and not (series and found.basis is Basis.TRAINING):
            series += _relative(
                self.basis, NUMBER_COLOUR, [(cut.n_rules, cut.other_loss) for cut in self._path]
            )
        series = [line for line in series if len(line.points) > 1]
        return Chart("Number of rules", y_title, series, True, len(self.model.leaves)) if series else None

    @property
    def enough_rules(self) -> int | None:
        """The fewest that do as well as all of them, on rows that were not trained on."""
        if not (self._path and self._prunes_on_table and self.found.basis is Basis.OTHER):
            return None
        bar = self._path[-1].other_loss + 1e-9 * abs(self._path[0].other_loss)
        return next(cut.n_rules for cut in self._path if cut.other_loss <= bar)

    @property
    def basis(self) -> str:
        return "evaluation rows" if self.found.basis is Basis.OTHER else str(self.found.basis)

    @property
    def _prunes_on_table(self) -> bool:
        return self.has_table and not self.model.blends  # a blended row belongs to no one subtree

    @cached_property
    def _path(self) -> list[Cut]:
        if not has_counts(self.model, self.slot):
            return []
        return pruning_path(self.model, self.slot, self.found.tally if self._prunes_on_table else None)


def has_counts(model: ir.Model, slot: int) -> bool:
    """Whether the rules' own counts say how the model did in training. An ensemble's do not."""
    decisions = (leaf.decisions[slot] for leaf in model.leaves)
    return not model.ensemble and any(each.rows or any((each.counts or {}).values()) for each in decisions)


def _has_gains(lines: Sequence[Gain]) -> bool:
    """A share of a total means nothing where parts of it are negative."""
    return (
        bool(lines) and lines[-1].cumulative_gain is not None and all(line.positives >= 0 for line in lines)
    )


def _relative(name: str, colour: str, losses: list[tuple[int, float]]) -> list[Series]:
    whole = losses[0][1] if losses else 0
    return [Series(name, colour, [(size, loss / whole) for size, loss in losses])] if whole > 0 else []


def _table_series(subtrees: "Sequence[Subtree]") -> list[Series]:
    if not any(subtree.error for subtree in subtrees):
        return []
    series = [Series("training rows", GREY, [(subtree.leaves, subtree.error) for subtree in subtrees])]
    held_out = [(each.leaves, each.held_out_error) for each in subtrees if each.held_out_error is not None]
    spreads = [each.standard_error for each in subtrees if each.standard_error is not None]
    name = "cross-validation, ± one standard error" if spreads else "validation rows"
    return [*series, Series(name, _HELD_OUT_COLOUR, held_out, spreads)]
