"""Drop the columns that do not help trial trees on the rows which they were not grown on."""

from collections.abc import Container, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from treec import progress
from treec.arrays import Array, Threads
from treec.errors import TreecError, counted
from treec.learn.holdout import random_folds
from treec.learn.members import votes
from treec.learn.recipe import Recipe
from treec.learn.sample import Sample
from treec.learn.single import grow, make_grower, prune_unaided

_FEWEST_ROWS = 20
_MOST_ROWS_IN_FIVE_FOLDS = 20_000  # a larger table is halved
# The standard errors by which shuffling a column must raise the error, for it to stay. Columns that are
# too weak alone can matter together, and then the lower bar is tried.
_BARS = (2, 0)


def winnow(
    sample: Sample, recipe: Recipe, options: Mapping[str, Any], threads: Threads
) -> tuple[Sample, list[str]]:
    """The sample without them, and the summary's line about it."""
    if len(sample.outputs) > 1:
        raise TreecError('The option "winnow" needs a single target. Train a model for each.')
    if sample.n_rows < _FEWEST_ROWS or not sample.inputs:
        return sample, ["Winnowing dropped nothing: the table is too small to judge its columns."]
    if recipe.cross_validates or recipe.prune == "validation":
        recipe = replace(recipe, prune="cp")
    recipe, monotonic = replace(recipe, first_split=None), options.get("monotonic", {})
    losses, rises = _trials(sample, recipe, monotonic, threads, shuffle=True)
    reasons = {
        declared.name: "winnowed, since no trial tree tested it"
        if place not in rises
        else f"winnowed, since shuffling it changed the trial trees' error by only "
        f"{rises[place].sum() / (losses.sum() or 1):+z.1%}"
        for place, declared in enumerate(sample.inputs)
    }
    for bar in _BARS:
        kept = {sample.inputs[place].name for place, rise in rises.items() if _exceeds(rise, bar)}
        if not kept:
            return sample, ["Winnowing dropped nothing: no column is of clear help."]
        winnowed = _only(sample, {*kept, options.get("first_split"), *monotonic}, reasons)
        if not _exceeds(_trials(winnowed, recipe, monotonic, threads, shuffle=False)[0] - losses, 1):
            return winnowed, [
                f"Winnowing kept {len(winnowed.inputs):,} of {counted(len(reasons), 'column')}."
            ]
    return sample, ["Winnowing dropped nothing: trial trees did worse without the weaker columns."]


def _exceeds(differences: Array, standard_errors: float) -> bool:
    return bool(differences.mean() > standard_errors * differences.std() / len(differences) ** 0.5)


def _only(sample: Sample, kept: Container[str | None], reasons: dict[str, str]) -> Sample:
    places = [place for place, declared in enumerate(sample.inputs) if declared.name in kept]
    return replace(
        sample,
        readings=[
            each if each.name in kept else each._replace(left_out=reasons.get(each.name, each.left_out))
            for each in sample.readings
        ],
        inputs=[sample.inputs[place] for place in places],
        columns=[sample.columns[place] for place in places],
    )


def _trials(
    sample: Sample, recipe: Recipe, monotonic: Mapping[str, str], threads: Threads, shuffle: bool
) -> tuple[Array, dict[int, Array]]:
    """Per row, its loss when held out; and for each column that was tested, what shuffling adds to that."""
    grower = make_grower(sample, recipe, monotonic, threads)
    encoded, n_rows = grower.search.encoded, sample.n_rows
    encoded.remembered = {}
    classes = sample.targets[0].values[:n_rows] if sample.outputs[0].labels else None
    n_folds = 5 if n_rows <= _MOST_ROWS_IN_FIVE_FOLDS else 2
    random = np.random.RandomState(recipe.seed % 2**32)
    losses, rises = np.zeros(n_rows), dict[int, Array]()
    for folds in random_folds(classes, n_rows, n_folds, recipe.seed):
        held = [np.flatnonzero(folds == fold) for fold in range(n_folds)]
        tree, roots = grow(grower, [np.flatnonzero(folds != fold) for fold in range(n_folds)])
        prune_unaided(grower, tree, roots)
        losses += (intact := _losses(sample, held, votes(grower, tree, held)))
        nodes = tree.reachable(roots.nodes)
        splits = nodes[tree.is_split(nodes) & shuffle]
        tested = np.unique(tree.routes["column"][tree.nodes["first_route"][splits]]).tolist()
        with progress.task("Winnowing", len(tested)) as advance:
            for place in tested:
                codes = encoded.codes[place].copy()
                encoded.codes[place, :n_rows] = random.permutation(codes[:n_rows])
                rises[place] = _losses(sample, held, votes(grower, tree, held)) - intact + rises.get(place, 0)
                encoded.codes[place] = codes
                advance(1)
    return losses, rises


def _losses(sample: Sample, held: list[Array], voted: list[Array]) -> Array:
    """Squared errors, of the number or of the probabilities. They show more than a count of mistakes."""
    rows, errors, output = np.concatenate(held), np.concatenate(voted), sample.outputs[0]
    actual = sample.targets[0].values[rows]
    weights = np.ones(len(rows)) if sample.weights is None else sample.weights[rows]
    if output.labels:
        errors[np.arange(len(rows)), actual] -= 1
        weights = weights * np.array([output.class_weights.get(label, 1) for label in output.labels])[actual]
    else:
        errors[:, 0] -= actual
    losses = np.empty(len(rows))
    losses[rows] = weights * (errors * errors).sum(axis=1)
    return losses
