"""How each rule fares, and what is gained by taking the rules from the most promising down."""

from typing import NamedTuple

import numpy as np

from treec import ir
from treec.workflow.evaluation.measures import Figure, by_falling_score, ratio, squared_errors
from treec.workflow.evaluation.tallies import Array, ClassTally, Tally

_BANDS = 10


class RuleScore(NamedTuple):
    rule: str
    decision: ir.Label | float
    rows: float
    support: float  # its share of all the rows
    hit_rate: Figure = None  # for classes: the share of its rows that it decides rightly
    mean: Figure = None  # for a number
    rmse: Figure = None


class Gain(NamedTuple):
    """A rule, or a band of scores. For a number, read "the target's sum" for "the positive rows"."""

    rule: str | None
    score: float  # what the model expects: the positive class's probability, or the number
    rows: float
    positives: float
    rate: float  # positives per row
    lift: Figure  # that rate over the rate of all the rows
    cumulative_share: float  # of all the rows, down to this line
    cumulative_gain: Figure  # the share of all the positive rows
    cumulative_lift: Figure


def rule_scores(model: ir.Model, slot: int, tally: Tally) -> list[RuleScore]:
    """In the order of the file, with the rules that no row reached."""
    if tally.rules is None:
        return []
    rules, total = tally.rules, tally.weights.sum()

    def per_rule(figures: Array) -> list[float]:
        return np.bincount(rules, figures, len(model.leaves)).tolist()  # type: ignore[no-any-return]

    sizes = per_rule(tally.weights)
    lines = [
        RuleScore(leaf.id, leaf.decisions[slot].value, size, float(size / total))
        for leaf, size in zip(model.leaves, sizes, strict=True)
    ]
    if isinstance(tally, ClassTally):
        hits = per_rule(tally.counts[np.arange(len(rules)), tally.decided])
        return [line._replace(hit_rate=ratio(hit, line.rows)) for line, hit in zip(lines, hits, strict=True)]
    sums, errors = per_rule(tally.weights * tally.means), per_rule(squared_errors(tally))
    return [
        line._replace(mean=ratio(own, line.rows), rmse=ratio(error**0.5, line.rows**0.5))
        for line, own, error in zip(lines, sums, errors, strict=True)
    ]


def gains(tally: Tally, positive: int | None, ids: list[str]) -> list[Gain]:
    """Ranked by what the model expects. Ranking by the outcomes would flatter it on new rows."""
    weights = tally.weights
    if not isinstance(tally, ClassTally):
        scores, positives = tally.decided, weights * tally.means
    elif positive is None:
        return []
    else:
        scores, positives = tally.chances[:, positive], tally.counts[:, positive]
    lines = tally.rules
    if lines is None:
        scores, weights, positives = by_falling_score(scores, weights, positives)
        lines = ((weights.cumsum() - weights / 2) * _BANDS / weights.sum()).astype(int)
    sizes, found, expected = (np.bincount(lines, each) for each in (weights, positives, weights * scores))
    reached = np.flatnonzero(sizes)
    # Rounding keeps rules with one score in the order of the file, whatever their sizes.
    means = {int(line): float(f"{expected[line] / sizes[line]:.14g}") for line in reached}
    order = sorted(means, key=lambda line: -means[line])
    rows_so_far, found_so_far = sizes[order].cumsum(), found[order].cumsum()
    overall = found_so_far[-1] / rows_so_far[-1]
    return [
        Gain(
            None if tally.rules is None else ids[line],
            means[line],
            float(sizes[line]),
            float(found[line]),
            float(found[line] / sizes[line]),
            ratio(found[line] / sizes[line], overall),
            float(rows / rows_so_far[-1]),
            ratio(gained, found_so_far[-1]),
            ratio(gained / rows, overall),
        )
        for line, rows, gained in zip(order, rows_so_far, found_so_far, strict=True)
    ]
