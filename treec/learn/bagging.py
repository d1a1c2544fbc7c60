"""Trees on bootstrap samples. A forest also draws a few columns for each split."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from treec import ir, progress
from treec.arrays import Array, Threads
from treec.errors import TreecError
from treec.learn.members import apart_from_priors, finish, member_recipe, quality, votes
from treec.learn.rules import RuleWriter
from treec.learn.sample import Sample
from treec.learn.single import grow, make_grower, prune_unaided
from treec.learn.summary import Summary

_ROWS_GROWN_TOGETHER = 2**16  # the trees of a small table share one pass
_ROWS_PER_DEFAULT_LEAF = 2_000  # keeps a tree under a thousand rules or so, which SQL engines can run


def train(
    sample: Sample, algorithm: str, options: Mapping[str, Any], threads: Threads
) -> tuple[ir.Model, Summary]:
    options = _with_defaults(sample, algorithm, options)
    recipe, n_rows, n_trees = member_recipe(sample, algorithm, options), sample.n_rows, options["n_trees"]
    together = max(_ROWS_GROWN_TOGETHER // n_rows, 1)
    sample, favour = apart_from_priors(sample)
    chances = favour / favour.sum() if "priors" in options else None
    shared = make_grower(sample, recipe, options.get("monotonic", {}), threads)
    recipe, encoded = shared.search.recipe, shared.search.encoded
    encoded.remembered = {}
    if n_trees >= together * threads.count:  # whole trees keep the threads busier than their columns do
        shared.search.threads = Threads(1)

    def grow_some(first: int) -> list[tuple[ir.Node, Array, Array]]:
        """Per tree: its rules, the rows that it did not see, and its votes on them."""
        random = np.random.RandomState([recipe.seed % 2**32, first])
        grower = shared
        if options.get("max_columns", math.inf) < len(sample.inputs):
            grower = replace(
                shared, draw_columns=partial(_draw, random, len(sample.inputs), options["max_columns"])
            )
        draws = random.choice(n_rows, (min(together, n_trees - first), n_rows), p=chances)
        copies = np.array([np.bincount(drawn, minlength=n_rows) for drawn in draws])
        tree, roots = grow(grower, list(map(np.flatnonzero, copies)), copies[copies > 0])
        prune_unaided(grower, tree, roots)
        unseen = [np.flatnonzero(times == 0) for times in copies]
        rules = map(RuleWriter(tree, sample.inputs, encoded, recipe, roots.nodes).rules, roots.nodes.tolist())
        return list(zip(rules, unseen, votes(grower, tree, unseen), strict=True))

    trees, totals, voters = [], np.zeros((n_rows, shared.search.targets.n_channels)), np.zeros(n_rows)
    with progress.task("Growing trees", n_trees) as advance, Threads(threads.count) as growers:
        for some in growers.map(grow_some, range(0, n_trees, together)):
            for rules, unseen, voted in some:
                trees.append(rules)
                totals[unseen] += voted
                voters[unseen] += 1
            advance(len(some))
    judged = np.flatnonzero(voters)
    score = (
        quality(sample, shared, judged, totals[judged] / voters[judged, None]) if len(judged) else math.nan
    )
    figure = f"accuracy {score:.1%}" if sample.outputs[0].labels else f"RMSE {score:.4g}"
    results = [f"Out of bag, with each row judged by the trees that did not see it: {figure}."]
    model, summary = finish(sample, algorithm, options, recipe, trees, results if len(judged) else [])
    return model, replace(summary, out_of_bag=score)


def _with_defaults(sample: Sample, algorithm: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Breiman's, but for larger leaves on large tables."""
    options, classifies = {"n_trees": 100, "base": "cart", **given}, bool(sample.outputs[0].labels)
    if options["base"] == "cart" and not given.keys() & {"min_leaf", "min_split", "max_depth", "max_leaves"}:
        smallest = 1 if classifies else min(5, max(sample.n_rows // 20, 1))
        options["min_leaf"] = max(smallest, sample.n_rows // _ROWS_PER_DEFAULT_LEAF)
    if algorithm == "forest":
        if "first_split" in given:
            raise TreecError('A forest draws the columns of every split. For "first_split", use bagging.')
        n_columns = len(sample.inputs)
        options.setdefault("max_columns", max(math.isqrt(n_columns) if classifies else n_columns // 3, 1))
    return options


def _draw(random: np.random.RandomState, n_columns: int, n_drawn: int, n_nodes: int) -> Array:
    keys = random.random_sample((n_nodes, n_columns))
    return np.sort(np.argpartition(keys, n_drawn - 1)[:, :n_drawn]).T
