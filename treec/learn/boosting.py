"""Boosting in the manner of C5.0: each tree is grown with more weight on the last one's mistakes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from treec import ir, progress
from treec.arrays import Threads
from treec.learn.members import finish, member_recipe, quality, votes
from treec.learn.rules import RuleWriter
from treec.learn.sample import Sample
from treec.learn.single import grow, make_grower, prune_unaided
from treec.learn.summary import Summary


def train(
    sample: Sample, algorithm: str, options: Mapping[str, Any], threads: Threads
) -> tuple[ir.Model, Summary]:
    options = {"n_trees": 10, "base": "c45", **options}
    if options["base"] in ("c45", "cart"):
        # A tree that fits the noise leaves no mistakes to learn from. C5.0 groups labels too.
        options = {"splits": "binary", "min_leaf": min(5, max(sample.n_rows // 20, 1)), **options}
    grower = make_grower(
        sample, member_recipe(sample, algorithm, options), options.get("monotonic", {}), threads
    )
    recipe, encoded, targets = grower.search.recipe, grower.search.encoded, grower.search.targets
    encoded.remembered = {}
    rows, actual = np.arange(sample.n_rows), sample.targets[0].values
    given = np.ones(len(rows))
    if sample.weights is not None:  # only their ratios matter, as with those that boosting itself gives
        given = targets.weights = sample.weights / sample.weights.mean()
    weights, trees, totals = given, list[ir.Node](), np.zeros((len(rows), targets.n_channels))
    results = []
    with progress.task("Growing trees", options["n_trees"]) as advance:
        while len(trees) < options["n_trees"]:
            tree, root = grow(grower, [rows])
            prune_unaided(grower, tree, root)
            voted = votes(grower, tree, [rows])[0]
            wrong = voted.argmax(axis=1) != actual
            error = weights[wrong].sum() / weights.sum()
            if error < 0.5 or not trees:
                trees.append(RuleWriter(tree, sample.inputs, encoded, recipe).rules(0))
                totals += voted
            if not 0 < error < 0.5:
                cause = "was wrong on half of the weight" if error else "made no mistake"
                results.append(f"Boosting stopped early, at a tree that {cause}.")
                break
            # The mistakes move half-way to holding half of the weight. They gain by addition, so that no
            # noisy row can grow without bound as it does in AdaBoost.
            moved = (0.5 - error) / 2
            gained = weights + given * (moved * weights.sum() / given[wrong].sum())
            weights = targets.weights = np.where(wrong, gained, weights * (1 - moved / (1 - error)))
            advance(1)
    results.append(f"On the training rows: accuracy {quality(sample, grower, rows, totals):.1%}.")
    return finish(sample, algorithm, options, recipe, trees, results)
