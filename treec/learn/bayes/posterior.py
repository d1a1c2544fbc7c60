"""State the posterior: the table as the sampler reads it, and the priors as tables."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from treec.arrays import Array
from treec.learn.bayes.likelihood import AMOUNTS, dirichlet
from treec.learn.bayes.state import COLUMN, MOST_LABELS, N_CUTS, ROW, Posterior
from treec.learn.encoding import Encoded
from treec.learn.recipe import Recipe
from treec.learn.sample import Sample

MOST_LEAVES = 2_000
_MOST_CELLS = 2**26  # of a chain's sums by node, bucket and class
_SLACK = 1 - 1e-9  # a sum of weights can round to just below the size that it equals


def state_posterior(
    sample: Sample, encoded: Encoded, recipe: Recipe, options: Mapping[str, Any]
) -> tuple[Posterior, list[int]]:
    """Also gives the sample's place for each of the posterior's columns: those that can be split."""
    places = [place for place, codes in enumerate(encoded.codes) if codes.min() < codes.max()]
    codes, columns = encoded.codes[places].astype(np.uint32, copy=False), np.zeros(len(places), COLUMN)
    for own, (at, place) in zip(codes, enumerate(places), strict=True):
        has_gaps = int(encoded.has_gaps[place])
        if encoded.ordered[place]:
            # With gaps there is one more cut, above every value: it sets the missing ones apart.
            choices = int(encoded.n_codes[place]) - 2 + has_gaps
            n_tests = choices * (1 + has_gaps) - has_gaps
        else:
            choices = _number_labels(own)
            n_tests = 2**choices - 2
        columns[at] = encoded.ordered[place], has_gaps, choices, -math.log(n_tests * len(places))
    rows = np.zeros(sample.n_rows, ROW)
    rows["weight"] = 1 if sample.weights is None else sample.weights
    rows["target"], leaf_prior = sample.targets[0].values, np.empty((0, 2))
    if sample.outputs[0].labels:
        leaf_prior = np.array(dirichlet(pseudo_counts(sample).tolist()))
    else:
        centre, scale = centre_and_scale(sample)
        rows["target"] = (rows["target"] - centre) / scale
    n_buckets, n_sums = cell_shape(columns, leaf_prior)
    most = min(recipe.max_leaves or MOST_LEAVES, sample.n_rows, _MOST_CELLS // (2 * n_buckets * n_sums))
    sizes = recipe.min_leaf * _SLACK, recipe.min_split * _SLACK
    shapes = _shape_priors(most, recipe.max_depth, options)
    return Posterior(codes, columns, rows, leaf_prior, *shapes, *sizes), places


def cell_shape(columns: Array, leaf_prior: Array) -> tuple[int, int]:
    n_buckets = columns["choices"][~columns["ordered"]].max(initial=N_CUTS + 2)
    return int(n_buckets), AMOUNTS + max(len(leaf_prior) - 1, 2)


def pseudo_counts(sample: Sample) -> Array:
    """The Dirichlet prior under which the rule file's probabilities, weighted and smoothed, are expected."""
    output = sample.outputs[0]
    return np.array([output.smoothing / output.class_weights.get(label, 1) for label in output.labels])


def centre_and_scale(sample: Sample) -> tuple[float, float]:
    values = sample.targets[0].values.astype(np.float64)
    centre = float(np.average(values - values[0], weights=sample.weights) + values[0])
    reach = float(np.abs(values - centre).max()) or 1.0  # keeps the squares of tiny numbers from vanishing
    spread = math.sqrt(np.average(((values - centre) / reach) ** 2, weights=sample.weights))
    return centre, reach * spread or 1.0


def _number_labels(codes: Array) -> int:
    """Recode in place, commonest first and with missing as a label. The rarest share the last code."""
    counts = np.bincount(codes)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    codes[:] = np.minimum(ranks, MOST_LABELS - 1)[codes]
    return min(int(np.count_nonzero(counts)), MOST_LABELS)


def _shape_priors(most_leaves: int, max_depth: int, options: Mapping[str, Any]) -> tuple[Array, Array]:
    by_depth, by_size = np.zeros((most_leaves, 2)), np.zeros(most_leaves + 1)
    if options["tree_prior"] == "depth":
        by_depth[:, 1] = math.log(options["split_chance"])
        by_depth[:, 1] -= options["split_decay"] * np.log1p(np.arange(most_leaves))
        by_depth[:, 0] = np.log1p(-np.exp(by_depth[:, 1]))
    else:
        for size in range(1, most_leaves + 1):
            log_shapes = math.lgamma(2 * size - 1) - math.lgamma(size) - math.lgamma(size + 1)  # Catalan's
            by_size[size] = size * math.log(options["expected_leaves"]) - math.lgamma(size + 1) - log_shapes
    by_depth[max_depth:] = 0, -np.inf
    return by_depth, by_size
