"""What bagging and boosting share: the trees' recipe, their votes, and the finished model."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from treec import ir
from treec.arrays import Array, offsets, owners
from treec.errors import TreecError, counted
from treec.learn.assembly import assemble, main_settings
from treec.learn.grower import Grower
from treec.learn.recipe import Recipe, make_recipe
from treec.learn.routes import place_thresholds
from treec.learn.sample import Sample
from treec.learn.summary import Summary, describe
from treec.learn.tree import Tree
from treec.learn.walking import leaves_reached


def member_recipe(sample: Sample, algorithm: str, options: Mapping[str, Any]) -> Recipe:
    if len(sample.outputs) > 1:
        raise TreecError(f"{algorithm} takes one target. Train a model for each, or use cart.")
    unpruned = options["base"] == "cart" and not options.keys() & {"prune", "cp", "folds", "validation"}
    if "cp" in options:
        options = {"prune": "cp", **options}
    recipe = make_recipe(
        options["base"],
        {**options, "prune": "none"} if unpruned else options,
        [bool(sample.outputs[0].labels)],
    )
    if recipe.cross_validates or recipe.prune == "validation":
        raise TreecError(f'{algorithm} cannot prune by held-out rows. Use "cp", or prune="error" or "none".')
    if recipe.missing == "blend":
        raise TreecError('The trees of an ensemble cannot blend. Use missing="majority".')
    return recipe


def apart_from_priors(sample: Sample) -> tuple[Sample, Array]:
    """The sample without its class weights, and these by row.

    Inside a leaf that is nearly pure they would change nothing, so they must shape the rows instead.
    """
    output = sample.outputs[0]
    if not output.class_weights:
        return sample, np.ones(sample.n_rows)
    weights = np.array([output.class_weights.get(label, 1.0) for label in output.labels])
    return replace(sample, outputs=[replace(output, class_weights={})]), weights[sample.targets[0].values]


def votes(grower: Grower, tree: Tree, rows: list[Array]) -> list[Array]:
    """Per root, what it says of each of its `rows`: the probabilities, or the mean."""
    targets, encoded, sizes = tree.targets, grower.search.encoded, np.array(list(map(len, rows)))
    nodes = tree.reachable(np.arange(len(rows)))
    place_thresholds(tree, nodes, encoded, grower.search.recipe)
    speakers, children = np.zeros(tree.n_nodes, np.int64), tree.children(nodes)
    speakers[nodes] = nodes  # not those that were pruned away, which may have no weight to share
    is_empty = tree.nodes["weight"][children] == 0  # an empty leaf borrows
    speakers[children[is_empty]] = tree.to_children(nodes, nodes)[is_empty]
    said = tree.means[speakers] if targets.has_values else targets.shares(tree.weights[speakers])
    voted = said.take(leaves_reached(tree, encoded.codes, owners(sizes), np.concatenate(rows)), axis=0)
    return np.split(voted, offsets(sizes)[1:-1])


def quality(sample: Sample, grower: Grower, rows: Array, mean_votes: Array) -> float:
    """The accuracy, or the RMSE."""
    targets, actual = grower.search.targets, sample.targets[0].values[rows]
    weights = None if sample.weights is None else sample.weights[rows]
    if targets.has_values:
        return math.sqrt(np.average((mean_votes[:, 0] - actual) ** 2, weights=weights))
    return float(np.average(targets.cheapest(mean_votes) == actual, weights=weights))


def finish(
    sample: Sample,
    algorithm: str,
    options: Mapping[str, Any],
    recipe: Recipe,
    trees: list[ir.Node],
    n_rules: int,
    results: list[str],
) -> tuple[ir.Model, Summary]:
    members = tuple(ir.Member(f"T{number}", root) for number, root in enumerate(trees, 1))
    model = assemble(
        sample, algorithm, {**main_settings(recipe), **options}, ir.Ensemble(ir.Method.AVERAGE, members)
    )
    size = f"{counted(len(trees), 'tree')}, with {counted(n_rules, 'rule')} in all."
    return model, describe(model, sample, [size, *results])
