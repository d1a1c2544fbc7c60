"""Equal-tailed credible intervals for a tree's rules, given that tree."""

import math

import numpy as np
from scipy.special import betaincinv, stdtrit

from treec import ir
from treec.arrays import Array
from treec.learn.bayes.likelihood import MEAN_ROWS, VARIANCE, VARIANCE_ROWS
from treec.learn.bayes.posterior import centre_and_scale, pseudo_counts
from treec.learn.sample import Sample
from treec.runtime.evaluator import Evaluator


def add_intervals(model: ir.Model, sample: Sample, level: float) -> None:
    tails = np.array([1 - level, 1 + level]) / 2
    decisions = [leaf.decisions[0] for leaf in model.leaves]
    if sample.outputs[0].labels:
        ends = [_of_probability(sample, decision, tails) for decision in decisions]
    else:
        ends = list(_of_means(sample, Evaluator(model).reach(sample.table, 1)[0], tails))
    for decision, (low, high) in zip(decisions, ends, strict=True):
        decision.interval = _rounded_outwards(float(low), float(high))


def _of_probability(sample: Sample, decision: ir.Decision, tails: Array) -> Array:
    output, counts = sample.outputs[0], decision.counts or {}
    if len(output.labels) == 1:
        return np.ones(2)
    masses = pseudo_counts(sample) + [counts.get(label, 0) for label in output.labels]
    weights = np.array([output.class_weights.get(label, 1) for label in output.labels])
    own = np.array([label == decision.value for label in output.labels])
    shares = betaincinv(masses[own], masses[~own].sum(), tails)
    # Under priors the other classes count at their mean weight, which is exact if there is one.
    weighed = shares * weights[own]
    found: Array = weighed / (weighed + (1 - shares) * np.average(weights[~own], weights=masses[~own]))
    return found


def _of_means(sample: Sample, reached: Array, tails: Array) -> Array:
    centre, scale = centre_and_scale(sample)
    values = (sample.targets[0].values.astype(np.float64) - centre) / scale
    weights = np.ones(sample.n_rows) if sample.weights is None else sample.weights
    sizes, sums, squares = (np.bincount(reached, weights * values**power)[:, None] for power in range(3))
    means, freedom = sums / (sizes + MEAN_ROWS), sizes + VARIANCE_ROWS
    variances = (VARIANCE_ROWS * VARIANCE + np.maximum(squares - sums * means, 0)) / freedom
    found: Array = means + stdtrit(freedom, tails) * np.sqrt(variances / (sizes + MEAN_ROWS))
    return centre + scale * found


def _rounded_outwards(low: float, high: float) -> tuple[float, float]:
    """To about a hundredth of the width, since more digits would only be read past."""
    if high - low <= 1e-13 * abs(high):
        return low, high
    digits = 1 - math.floor(math.log10(high - low))
    unit = 10.0**-digits
    return round(math.floor(low / unit) * unit, digits) + 0.0, round(
        math.ceil(high / unit) * unit, digits
    ) + 0.0
