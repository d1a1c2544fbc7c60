"""Which options Bayesian CART takes, and their defaults."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from treec import ir
from treec.errors import TreecError, show
from treec.learn.options import OF_THE_SAMPLE, OPTIONS
from treec.learn.recipe import Recipe, with_sizes
from treec.learn.sample import Sample

_SHARED = ("max_depth", "max_leaves", "min_split", "min_leaf", "seed")
_PRIORS: dict[str, dict[str, float]] = {
    "depth": {"split_chance": 0.95, "split_decay": 0.5},
    "size": {"expected_leaves": 10},
}


def settle_options(sample: Sample, given: Mapping[str, Any]) -> tuple[dict[str, Any], Recipe]:
    _check(sample, given)
    shape = given.get("tree_prior", "depth")
    n_steps = min(max(200 * len(sample.inputs), 5_000), 50_000)  # a move tries only one column
    options = {"tree_prior": shape, **_PRIORS[shape], "chains": 4, "steps": n_steps, **given}
    if options.get("average"):
        options.setdefault("n_trees", 100)
    else:
        options.setdefault("credible_level", 0.95)
    recipe = Recipe(
        "bayes", "", "binary", "learn", "none", **{name: given[name] for name in _SHARED if name in given}
    )
    size = sample.n_rows if sample.weights is None else float(sample.weights.sum())
    recipe = with_sizes(recipe, size)
    return {"min_leaf": recipe.min_leaf, **options}, recipe


def with_leaf_prior(output: ir.Output) -> ir.Output:
    """Smoothing is the Dirichlet prior, so that a rule's probabilities are their posterior means."""
    if not output.labels or output.smoothing:
        return output
    return replace(output, smoothing=1 if len(output.labels) <= 2 else float(f"{2 / len(output.labels):.2g}"))


def _check(sample: Sample, given: Mapping[str, Any]) -> None:
    if len(sample.outputs) > 1:
        raise TreecError("bayes takes one target. Train a model for each, or use cart.")
    classes = bool(sample.outputs[0].labels), "a target that is classified"
    shape = given.get("tree_prior", "depth")
    requirements = {
        **{name: (shape == own, f"tree_prior={show(own)}") for own in _PRIORS for name in _PRIORS[own]},
        **dict.fromkeys(("costs", "priors", "smoothing"), classes),
        "missing": (given.get("missing") == "learn", 'a greedy learner, unless it is "learn"'),
        "n_trees": (given.get("average", False), 'the option "average"'),
        "credible_level": (not given.get("average"), 'a single tree, without "average"'),
    }
    for name in given:
        is_taken = name in OF_THE_SAMPLE or name in _SHARED or bool(OPTIONS[name].only)
        applies, needs = requirements.get(name, (is_taken, "a greedy learner, such as cart"))
        if not applies:
            raise TreecError(f"The option {show(name)} does not apply to this bayes model: it needs {needs}.")
    if not 1e-9 <= given.get("smoothing", 1) <= 1e9:
        raise TreecError('For bayes, "smoothing" is the prior of the classes. Give it from 1e-9 to 1e9.')
