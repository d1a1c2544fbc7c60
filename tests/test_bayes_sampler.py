"""The sampler against posteriors that are small enough to write out in full."""

import math
from collections import Counter
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest

import treec
from treec.arrays import Threads
from treec.learn.bayes import likelihood, sampler
from treec.learn.bayes.chains import Walker
from treec.learn.bayes.posterior import state_posterior
from treec.learn.bayes.settings import settle_options
from treec.learn.encoding import encode
from treec.learn.sample import read_sample

LEAF = (-1, 0, 0)


def mixed():
    """A number with gaps, a category with gaps, and a flag."""
    random = np.random.RandomState(3)
    frame = pd.DataFrame(
        {
            "x": random.permutation([1.5, 2.5, 3.5, np.nan] * 4),
            "c": random.permutation(["a"] * 7 + ["b"] * 5 + [None] * 4),
            "f": random.permutation([False] * 9 + [True] * 7),
            "w": random.choice([0.5, 1, 2], 16),
        }
    )
    signal = ((frame.x > 2) ^ frame.f) + random.normal(0, 0.5, 16)
    return frame.assign(number=signal, label=np.digitize(signal, [0.2, 0.8]).astype(str))


def many_values():
    """More thresholds than one proposal compares."""
    random = np.random.RandomState(0)
    frame = pd.DataFrame({"x": random.permutation(45) / 2, "f": random.permutation(45) >= 25, "w": 1.0})
    return frame.assign(label=(random.rand(45) < np.where(frame.x > 12, 0.7, 0.35)).astype(str))


def splits_of(values):
    """Each test of a column as the sampler records it, with the rows that take its second branch."""
    if values.dtype.kind != "f":
        labels = values.astype(object).fillna("gap")
        codes = labels.map({label: code for code, label in enumerate(labels.value_counts().index)}).to_numpy(
            int
        )
        return {(-1, sides): (sides >> codes) & 1 == 1 for sides in range(1, 2 ** labels.nunique() - 1)}
    found = {
        (rank, side): np.where(values.isna(), side, values > value).astype(bool)
        for rank, value in enumerate(sorted(values.dropna().unique()), 1)
        for side in range(1 + values.isna().any())
    }
    return {test: second for test, second in found.items() if second.any()}


def leaf_log_likelihood(values, weights, rows):
    if values.dtype.kind != "f":
        counts = [weights[rows & (values == label)].sum() for label in set(values)]
        normaliser = math.lgamma(len(counts)) - math.lgamma(len(counts) + sum(counts))
        return normaliser + sum(math.lgamma(1 + count) for count in counts)
    values = values - np.average(values, weights=weights)
    values /= np.average(values**2, weights=weights) ** 0.5
    size, mean = weights[rows].sum(), np.average(values[rows], weights=weights[rows])
    a, nu, scatter = (
        likelihood.MEAN_ROWS,
        likelihood.VARIANCE_ROWS,
        weights[rows] @ (values[rows] - mean) ** 2,
    )
    prior_scatter = nu * likelihood.VARIANCE
    return (
        (math.log(a / (size + a)) + nu * math.log(prior_scatter) - size * math.log(math.pi)) / 2
        + math.lgamma((size + nu) / 2)
        - math.lgamma(nu / 2)
        - (size + nu) / 2 * math.log(prior_scatter + scatter + size * a / (size + a) * mean**2)
    )


def every_tree(frame, target, options):
    """Per tree, as its nodes in preorder: the log of prior times likelihood, and the rows of each node."""
    tests = [splits_of(frame[name]) for name in options["columns"]]
    values, weights, by_depth = frame[target].to_numpy(), frame.w.to_numpy(), options["tree_prior"] == "depth"

    @cache
    def subtrees(key, depth, n_leaves):
        rows = np.frombuffer(key, bool)
        if weights[rows].sum() < options["min_leaf"]:
            return []
        chance = options["split_chance"] / (1 + depth) ** options["split_decay"] if by_depth else None
        chance = 0 if depth == options.get("max_depth") else chance
        if n_leaves == 1:
            score = leaf_log_likelihood(values, weights, rows) + (math.log(1 - chance) if by_depth else 0)
            return [((LEAF,), score, ((-1, key),))]
        if chance == 0 or weights[rows].sum() < options["min_split"]:
            return []
        return [
            (
                ((column, *test), *first[0], *second[0]),
                first[1] + second[1] + math.log((chance or 1) / len(tests) / len(own)),
                ((column, key), *first[2], *second[2]),
            )
            for column, own in enumerate(tests)
            for (test, goes), n_first in product(own.items(), range(1, n_leaves))
            for first in subtrees((rows & ~goes).tobytes(), depth + 1, n_first)
            for second in subtrees((rows & goes).tobytes(), depth + 1, n_leaves - n_first)
        ]

    found = {}
    for size in range(1, options["max_leaves"] + 1):
        n_shapes = math.comb(2 * size - 2, size - 1) / size
        prior = (
            0 if by_depth else math.log(options["expected_leaves"] ** size / math.factorial(size) / n_shapes)
        )
        for nodes, score, parts in subtrees(np.ones(len(frame), bool).tobytes(), 0, size):
            found[nodes] = score + prior, parts
    return found


def visit(frame, target, given, n_draws):
    sample = read_sample(frame, [target], "bayes", given, None)
    options, recipe = settle_options(sample, given)
    encoded = encode(sample.columns, sample.n_rows, Threads(1))
    walker, visits = Walker(state_posterior(sample, encoded, recipe, options)[0], seed=0), Counter()
    walker.start(np.arange(len(frame)))
    nodes = walker.chain.tree
    columns, cuts, sides, ends = nodes["column"], nodes["cut"], nodes["sides"][:, 0], nodes["end"]
    for _ in range(n_draws):
        walker.walk(30)
        drawn = zip(columns[: ends[0]].tolist(), cuts.tolist(), sides.tolist(), strict=False)
        visits[tuple(LEAF if node[0] < 0 else node for node in drawn)] += 1
    return visits, walker.accepted


def misfit(chances, visits, feature):
    """Pearson's statistic per degree of freedom, which is near 1 for independent draws from `chances`."""
    expected, seen, total = Counter(), Counter(), visits.total()
    for nodes, chance in chances.items():
        expected[feature(nodes)] += chance * total
        seen[feature(nodes)] += visits[nodes]
    cells = [(seen[key], count) for key, count in expected.items() if count >= 10]
    assert len(cells) >= 3
    return sum((found - count) ** 2 / count for found, count in cells) / len(cells)


DEPTH = {"tree_prior": "depth", "split_chance": 0.9, "split_decay": 0.5}
SIZE = {"tree_prior": "size", "expected_leaves": 5}
MIXED = {"columns": ["x", "c", "f"], "weights": "w", "max_leaves": 4, "min_leaf": 2, "min_split": 6}
MANY = {"columns": ["x", "f"], "max_leaves": 3, "min_leaf": 3, "min_split": 6, "max_depth": 2}
PROBLEMS = {
    "classes by depth": (mixed, "label", {**MIXED, **DEPTH, "smoothing": 1}),
    "classes by size": (mixed, "label", {**MIXED, **SIZE, "smoothing": 1}),
    "numbers by depth": (mixed, "number", {**MIXED, **DEPTH, "max_depth": 2}),
    "numbers by size": (mixed, "number", {**MIXED, **SIZE}),
    "many thresholds": (many_values, "label", {**MANY, **DEPTH, "smoothing": 1}),
}


@cache
def solved(name):
    table, target, options = PROBLEMS[name]
    return every_tree(table(), target, options)


@pytest.mark.parametrize("name", PROBLEMS)
def test_visits_match_the_exact_posterior(name):
    table, target, options = PROBLEMS[name]
    scores = {nodes: score for nodes, (score, _) in solved(name).items()}
    total = np.logaddexp.reduce(list(scores.values()))
    chances = {nodes: math.exp(score - total) for nodes, score in scores.items()}
    visits, accepted = visit(table(), target, options, 3_000)

    assert visits.keys() <= chances.keys()
    assert min(accepted[[sampler.GROW, sampler.PRUNE, sampler.CHANGE, sampler.ADJUST, sampler.SWAP]]) > 50
    assert misfit(chances, visits, lambda nodes: nodes) < 1.6
    assert misfit(chances, visits, lambda nodes: nodes[0]) < 2.5
    assert misfit(chances, visits, lambda nodes: tuple(node[0] for node in nodes)) < 2.5
    assert misfit(chances, visits, len) < 4


@pytest.mark.parametrize("name", ["numbers by size", "many thresholds"])
def test_the_result_is_the_most_probable_tree(name):
    """Tests that part the rows alike are one tree, and so are the two orders of a split by labels."""
    table, target, options = PROBLEMS[name]
    frame, trees = table(), {}
    for nodes, (score, parts) in solved(name).items():
        mirrors = sum(node[1] == -1 for node in nodes) * math.log(2)
        trees[parts] = np.logaddexp(trees.get(parts, -np.inf), score + mirrors)
    best = max(trees, key=trees.get)
    model = treec.train(frame, target, "bayes", **options)

    rules = model.apply(frame)
    assert {(rules == rule).to_numpy().tobytes() for rule in rules} == {
        rows for column, rows in best if column < 0
    }
    assert f"The best log posterior is {trees[best]:.1f}." in str(model.summary)
