"""Score training recipes on rows that they were not trained on, all on the same folds."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from treec import progress
from treec.data.files import as_table
from treec.data.text import TextFormat
from treec.data.typed import from_column
from treec.errors import TreecError, listed, printable, show, suggest
from treec.learn import training
from treec.learn.holdout import random_folds
from treec.learn.inputs import read_column
from treec.learn.options import ALGORITHMS, checked, names
from treec.learn.recipe import CLASSIFIERS
from treec.learn.sample import Sample, read_sample
from treec.workflow.evaluation.folds import Fold, each_held_out, grouped_folds, out_of_time_folds
from treec.workflow.evaluation.results import Basis, Comparison, Trial
from treec.workflow.evaluation.rows import Truth, tally_rows, tally_scores
from treec.workflow.evaluation.scoring import evaluate_tally, measure, positive_code
from treec.workflow.evaluation.tallies import Tally, pooled

DEFAULT_FOLDS = 5
_READING = ("task", "weights", "types", "levels", "markers", *TextFormat.__annotations__)

_Recipe = tuple[str, dict[str, Any]]  # an algorithm and its options
_Round = Callable[[Fold], tuple[Tally, int | None]]  # gives the held-out tally, and the number of rules


def compare(
    data: Any,
    target: Any,
    algorithm: Any,
    *,
    group: str | None,
    time: str | None,
    positive: Any,
    with_baselines: bool,
    given: Mapping[str, Any],
) -> Comparison:
    options, recipes = checked(given), _recipes(algorithm)
    if len(targets := names(target)) != 1:
        raise TreecError("Cross-validation scores one target at a time. Name one column.")
    if any("teacher" in (options | own) for _, own in recipes.values()):
        raise TreecError(
            'A teacher may have seen the held-out rows. Without "teacher", each fold grows its own.'
        )
    named_folds = isinstance(options.get("folds"), str)
    if (group is not None) + (time is not None) + named_folds > 1:
        raise TreecError('Choose one way to make the folds: "group", "time", or a column in "folds".')
    key = next((str(name) for name in (group, time) if name is not None), None)
    form = TextFormat(*(options.get(name) for name in TextFormat.__annotations__))
    validation = options.pop("validation", None)
    if key is not None and key not in options.get("columns", ()):
        options["exclude"] = [*options.get("exclude", ()), key]
    # Columns are typed once, on all the rows, so that no fold reads one in another way.
    learners = [part for name, own in recipes.values() for part in (name, (options | own).get("base", name))]
    learner = next((name for name in learners if name in CLASSIFIERS), learners[0])
    sample = read_sample(data, targets, learner, options, None)
    folds, scheme = _make_folds(sample, options, key, grouped=group is not None)
    truth = _typed(sample)
    code = positive_code(truth.output, positive)
    shared = {name: value for name, value in options.items() if name not in (*_READING, "folds", "exclude")}
    shared |= {
        "task": "classify" if truth.output.labels else "regress",
        "columns": [declared.name for declared in sample.inputs],
        "validation": None if validation is None else as_table(validation, form),
    }

    def trial(name: str, play: _Round, is_baseline: bool = False) -> Trial:
        rounds = []
        try:
            with progress.task(f"Cross-validating {printable(name)}", len(folds)) as advance:
                for fold in folds:
                    rounds.append(play(fold))
                    advance(1)
        except TreecError as error:
            raise TreecError(f"{name}: {error}") from None
        tallies, sizes = zip(*rounds, strict=True)
        together = evaluate_tally(pooled(tallies), Basis.FOLDS, positive)
        n_leaves = None if is_baseline else float(np.mean(sizes))
        return Trial(name, is_baseline, n_leaves, [measure(tally, code) for tally in tallies], together)

    trials = [
        trial(name, partial(_train, sample, truth, chosen, shared | own))
        for name, (chosen, own) in recipes.items()
    ]
    if with_baselines:
        titles = ("majority", "logistic regression") if truth.output.labels else ("mean", "linear regression")
        trials.append(trial(titles[0], partial(_baseline, sample, truth, False), True))
        if sample.columns:
            trials.append(trial(titles[1], partial(_baseline, sample, truth, True), True))
    left_out = sample.n_without_target + sample.n_without_weight
    return Comparison(scheme, [(len(fold.training), len(fold.held_out)) for fold in folds], left_out, trials)


def _recipes(given: Any) -> dict[str, _Recipe]:
    """From a name, a list of names, or a dictionary of titles and options."""
    if not isinstance(given, Mapping):
        given = {name: {"algorithm": name} for name in names(given)}
    if not given or not all(isinstance(own, Mapping) for own in given.values()):
        raise TreecError('Name the learners, as in ["cart", "chaid"] or {"small": {"max_depth": 2}}.')
    recipes = {}
    for title, own in given.items():
        if (algorithm := own.get("algorithm", "cart")) not in ALGORITHMS:
            raise TreecError(f"{show(algorithm)} is not an algorithm. {suggest(algorithm, ALGORITHMS)}")
        options = checked({name: value for name, value in own.items() if name != "algorithm"})
        if stray := [name for name in options if name in _READING]:
            raise TreecError(
                f"{title}: all learners read the table alike. Give {listed(stray)} for them all."
            )
        recipes[str(title)] = algorithm, options
    return recipes


def _make_folds(
    sample: Sample, options: Mapping[str, Any], key: str | None, grouped: bool
) -> tuple[list[Fold], str]:
    if sample.folds is not None:
        return each_held_out(sample.folds), f"folds named by {show(options['folds'])}"
    n_folds, seed = options.get("folds", DEFAULT_FOLDS), options.get("seed", 0)
    if key is not None:
        column = read_column(sample.table, key, options)[0]
        with sample.table.reading(key):
            if grouped:
                return grouped_folds(column, n_folds, seed), f"folds that keep each {show(key)} together"
            return out_of_time_folds(column, n_folds), f"out-of-time folds by {show(key)}"
    if sample.n_rows < n_folds:
        raise TreecError(f'{sample.table.source}: it has too few rows for {n_folds:,} folds. Lower "folds".')
    classes = sample.targets[0].values if sample.outputs[0].labels else None
    return each_held_out(random_folds(classes, sample.n_rows, n_folds, seed)[0]), "random folds"


def _typed(sample: Sample) -> Truth:
    output = sample.outputs[0]
    columns = zip([*sample.inputs, output], [*sample.columns, *sample.targets], strict=True)
    content = pa.table({declared.name: from_column(column) for declared, column in columns})
    return Truth(
        replace(sample.table, content=content, text=None),
        output,
        sample.targets[0].values.astype(np.intp if output.labels else np.float64),
        np.ones(sample.n_rows) if sample.weights is None else sample.weights,
    )


def _train(
    sample: Sample, truth: Truth, algorithm: str, options: dict[str, Any], fold: Fold
) -> tuple[Tally, int]:
    for name in (excluded := options.get("exclude", ())):
        sample.table.place_of(name)
    settled = {
        "exclude": None,
        "columns": [name for name in options["columns"] if name not in excluded],
        "weights": None if sample.weights is None else sample.weights[fold.training],
    }
    table = truth.table.take(fold.training)
    model = training.train(table, truth.output.name, algorithm, None, **options | settled)[0]
    return tally_rows(model, 0, truth.take(fold.held_out), options.get("threads")), len(model.leaves)


def _baseline(sample: Sample, truth: Truth, regresses: bool, fold: Fold) -> tuple[Tally, None]:
    from treec.workflow.evaluation import baselines  # SciPy's solvers take half a second to import

    output, held_out = truth.output, truth.take(fold.held_out)
    if regresses:
        scores = baselines.regression_scores(output, sample.columns, truth.actual, truth.weights, fold)
    else:
        scores = baselines.constant_scores(output, truth.actual, truth.weights, fold)
    if output.labels:
        return tally_scores(output, baselines.cheapest(output, scores), scores, held_out), None
    return tally_scores(output, scores, None, held_out), None
