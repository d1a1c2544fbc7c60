"""From a table to a model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from treec import ir, progress
from treec.arrays import Array, Threads
from treec.errors import TreecError, show, suggest
from treec.ir.limits import MAX_BLOCK_DEPTH
from treec.learn.encoding import bin_numbers, encode
from treec.learn.frontier import Frontier, totals
from treec.learn.grower import Grower
from treec.learn.holdout import Subtree, prune_by_complexity, random_folds
from treec.learn.options import ALGORITHMS, OPTIONS, checked, names
from treec.learn.pessimistic import Pruner, collapse
from treec.learn.recipe import Recipe, make_recipe, with_sizes
from treec.learn.routes import place_thresholds
from treec.learn.rules import RuleWriter
from treec.learn.sample import Sample, read_sample
from treec.learn.search import Search
from treec.learn.summary import Summary, summarise, why_one_leaf
from treec.learn.surrogates import add_other_surrogates
from treec.learn.targets import NO_VALUES, Targets
from treec.learn.tree import ROOT, Tree


def train(
    data: Any, target: Any, algorithm: str = "cart", /, like: ir.Model | None = None, **given: Any
) -> tuple[ir.Model, Summary]:
    """With `like`, the inputs and outputs which that model declares are taken as it declares them."""
    if algorithm not in ALGORITHMS:
        raise TreecError(f"{show(algorithm)} is not an algorithm. {suggest(algorithm, ALGORITHMS)}")
    options = checked(given)
    sample = read_sample(data, _target_names(target), algorithm, options, like)
    recipe = make_recipe(algorithm, options, [bool(output.labels) for output in sample.outputs])
    with progress.task("Growing a tree"), Threads(options.get("threads")) as threads:
        grower = _make_grower(sample, recipe, options.get("monotonic", {}), threads)
        recipe, encoded = grower.search.recipe, grower.search.encoded
        tree, root = grower.plant([np.arange(sample.n_rows, dtype=np.uint32)])
        tree.nodes["alpha"][0] = recipe.cp * tree.nodes["risk"][0]
        grower.grow(tree, root)
        was_split = bool(tree.is_split(ROOT)[0])
        if recipe.first_split is not None and not was_split:
            raise TreecError(
                f'{show(recipe.first_split)} cannot be the first split within "min_leaf", "max_depth" and '
                '"max_leaves". Loosen those, or choose another column.'
            )
        subtrees = _prune(grower, tree, root, sample)
        stopped_by = "" if tree.is_split(ROOT)[0] else why_one_leaf(grower.search, tree, root, was_split)
    rules = RuleWriter(tree, sample.inputs, encoded, recipe).write()
    name = options.get("name") or "_".join(output.name for output in sample.outputs)
    model = ir.Model(name, tuple(sample.inputs), tuple(sample.outputs), rules, _record(recipe, options))
    model = replace(model, inputs=model.used_inputs)
    return model, summarise(model, sample, tree, recipe, subtrees, stopped_by)


def _target_names(target: Any) -> list[str]:
    try:
        found = names(target)
    except TreecError as error:
        raise TreecError(f"The target {error} Put it in the table, and give its column's name.") from None
    if not found:
        raise TreecError("Name the target: the column to predict.")
    return found


def _make_grower(sample: Sample, recipe: Recipe, monotonic: Mapping[str, str], threads: Threads) -> Grower:
    weights = None if sample.weights is None else sample.weights[: sample.n_rows]
    size = weights.sum() if weights is not None and recipe.sizes_are_weights else sample.n_rows
    targets = Targets(sample.outputs, sample.targets, NO_VALUES if sample.weights is None else sample.weights)
    masses, _, deviations = totals(
        targets, Frontier.of(targets, ROOT, [np.arange(sample.n_rows, dtype=np.uint32)])
    )
    targets.calibrate(masses[0], deviations[0], weigh_classes=not recipe.tests_significance)
    encoded = encode(sample.columns, len(sample.targets[0].values), threads)
    if recipe.missing == "surrogate":
        encoded.remembered = {}
    if recipe.tests_significance:
        bin_numbers(encoded, recipe.bins, sample.n_rows, weights)
    places = {declared.name: place for place, declared in enumerate(sample.inputs)}
    if recipe.first_split is not None and recipe.first_split not in places:
        raise TreecError(f"{show(recipe.first_split)} cannot be the first split, since it does not vary.")
    search = Search(
        with_sizes(recipe, float(size)), encoded, targets, _directions(sample, monotonic), threads
    )
    return Grower(search, places.get(recipe.first_split or ""))


def _directions(sample: Sample, monotonic: Mapping[str, str]) -> Array:
    if monotonic and len(sample.outputs[0].labels) > 2:
        raise TreecError('The option "monotonic" needs a target that is a number, or has two classes.')
    for declared in sample.inputs:
        if declared.name in monotonic and declared.kind is ir.Kind.CATEGORY:
            raise TreecError(
                f'{show(declared.name)} has no order, so it cannot be monotonic. Give its "levels".'
            )
    signs = {"increasing": 1, "decreasing": -1}
    return np.array([signs.get(monotonic.get(declared.name, ""), 0) for declared in sample.inputs], np.int8)


def _prune(grower: Grower, tree: Tree, root: Frontier, sample: Sample) -> list[Subtree]:
    recipe, encoded = grower.search.recipe, grower.search.encoded
    if recipe.prune == "error" or (recipe.prune == "none" and recipe.algorithm == "c45"):
        collapse(tree, ROOT, recipe.first_split is not None)
    if not recipe.prunes_by_complexity:
        add_other_surrogates(grower.search, tree, root)
    if recipe.prune == "error":
        place_thresholds(tree, tree.reachable(ROOT), encoded, recipe)
        Pruner(tree, encoded.codes, recipe).prune(root)
    if not recipe.prunes_by_complexity:
        return []
    folds = [] if sample.folds is None else [sample.folds]
    if recipe.cross_validates and isinstance(recipe.folds, int):
        classes = sample.targets[0].values if sample.outputs[0].labels else None
        folds = random_folds(classes, sample.n_rows, recipe.folds, recipe.seed)
    return prune_by_complexity(grower, tree, root, folds, np.arange(sample.n_rows, encoded.codes.shape[1]))


def _record(recipe: Recipe, options: Mapping[str, Any]) -> ir.Learner:
    """The options given, and the main defaults that went with them."""
    settled = {
        name: getattr(recipe, name) for name in ("min_split", "min_leaf", "criterion", "missing", "prune")
    }
    if recipe.max_depth < MAX_BLOCK_DEPTH:
        settled["max_depth"] = recipe.max_depth
    settled.update(options)
    if not isinstance(settled.get("weights", ""), str):
        del settled["weights"]
    if isinstance(settled.get("priors"), dict):
        settled["priors"] = {str(label): share for label, share in settled["priors"].items()}
    recorded = (name for name, option in OPTIONS.items() if option.recorded and name in settled)
    return ir.Learner(recipe.algorithm, {name: settled[name] for name in recorded})
