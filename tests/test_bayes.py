"""Bayesian CART as its users meet it."""

import re

import numpy as np
import pandas as pd
import pytest
import tables
from click.testing import CliRunner
from scipy import stats
from test_learners import assert_counts_are_the_rows

import treec
from treec import ir
from treec.cli import main
from treec.passes.traces import Traces, read_traces, write_traces

QUICK = {"chains": 2, "steps": 600}


def bayes(frame, target="y", **options):
    others = sorted({"y", "amount"}.intersection(frame) - {target})
    return treec.train(frame, target, "bayes", exclude=others, **{**QUICK, **options})


@pytest.fixture(scope="module")
def mixed():
    return tables.every_kind()


def xor(seed, n_rows):
    """Neither of two columns tells anything alone. A third tells a little, which draws greedy growth away."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.random((n_rows, 12)).round(3)).add_prefix("x")
    truth = (frame.x4 > 0.5) ^ (frame.x7 > 0.5)
    frame["x0"] = (frame.x0 + 0.1 * truth).round(3)
    return frame.assign(y=truth ^ (random.random(n_rows) < 0.1)), truth


def test_it_recovers_a_planted_xor_that_cart_misses():
    (frame, _), (fresh, truth) = xor(0, 500), xor(1, 2_000)
    model = treec.train(frame, "y", "bayes")
    assert (model.n_leaves, [each.name for each in model.ir.inputs]) == (4, ["x4", "x7"])
    assert (model.predict(fresh) == truth).mean() > 0.98
    for options in ({}, {"max_leaves": 4}):
        assert (treec.train(frame, "y", **options).predict(fresh) == truth).mean() < 0.7


@pytest.mark.parametrize("target", ["y", "amount"])
@pytest.mark.parametrize("tree_prior", ["depth", "size"])
def test_every_kind_of_column_with_gaps(mixed, target, tree_prior):
    model = bayes(mixed, target, tree_prior=tree_prior)
    assert model.n_leaves > 2
    assert treec.parse(model.compile("rules")) == model
    assert treec.check(model) == []
    assert_counts_are_the_rows(model, mixed, target)


@pytest.mark.parametrize("name", tables.every_kind(n_rows=1).columns[:-2])
def test_each_kind_is_split_exactly_and_its_gaps_learned(mixed, name):
    column = mixed[name]
    high = column.isin(["NA", "é"]) if name == "region" else column > column.dropna().sort_values().iloc[120]
    for truth in (high.fillna(False), high.fillna(False) | column.isna(), column.isna()):
        frame = pd.DataFrame({name: column, "y": truth.astype(bool)})
        model = bayes(frame)
        assert model.n_leaves == 2
        assert (model.predict(frame) == frame.y).all()


def test_more_labels_than_a_split_tells_apart():
    random = np.random.default_rng(0)
    shop = np.concatenate([random.integers(0, 20, 3_000), np.arange(20, 400)])
    frame = pd.DataFrame({"shop": [f"s{code}" for code in shop], "y": (shop < 20) & (shop % 2 == 0)})
    model = bayes(frame, steps=200)
    assert (model.predict(frame) == frame.y).all()
    assert_counts_are_the_rows(model, frame, "y")


def test_same_bytes_on_any_threads_and_others_with_another_seed(mixed):
    texts = [
        bayes(mixed, chains=3, threads=threads, seed=seed).compile("rules").replace(f"seed = {seed}", "")
        for threads, seed in ((1, 0), (3, 0), (1, 1))
    ]
    assert texts[0] == texts[1] != texts[2]


def test_size_options(mixed):
    def sizes(model):
        return [leaf.decisions[0].rows for leaf in model.ir.leaves]

    assert bayes(mixed, "amount").n_leaves > 5
    assert bayes(mixed, "amount", max_leaves=3).n_leaves == 3
    assert bayes(mixed, "amount", max_depth=2).n_leaves <= 4
    assert min(sizes(bayes(mixed, "amount", min_leaf=90))) >= 90
    assert bayes(mixed, "amount", min_split=400).n_leaves == 2
    assert "one leaf: min_split is 401" in str(bayes(mixed, min_split=401).summary)
    assert "one leaf: max_depth is 0" in str(bayes(mixed, max_depth=0).summary)


@pytest.mark.parametrize("target", [["a"] * 30, [2.5] * 30, [1.5], ["a", "b"] * 15])
def test_nothing_to_learn(target):
    model = bayes(pd.DataFrame({"x": np.arange(len(target)) // 2 / 2, "y": target}))
    assert model.n_leaves == 1
    assert treec.parse(model.compile("rules")) == model


def test_weights_count_as_rows():
    cells = pd.DataFrame({"x": list("aabbcc"), "y": ["no", "yes"] * 3, "n": [40, 9, 38, 11, 5, 30]})
    weighted, repeated = bayes(cells, weights="n"), bayes(cells.loc[cells.index.repeat(cells.n), ["x", "y"]])
    assert weighted.n_leaves == 2
    assert weighted.ir.root == repeated.ir.root


def test_costs_and_priors_change_decisions():
    frame = pd.DataFrame({"x": [0.5] * 100 + [1.5] * 300, "y": ["bad"] * 30 + ["good"] * 370})
    assert set(bayes(frame).predict(frame)) == {"good"}
    for options in ({"costs": {"bad": {"good": 5}}}, {"priors": "equal"}):
        model = bayes(frame, **options)
        assert list(model.predict(frame.iloc[[0, -1]])) == ["bad", "good"]
        low, high = model.ir.leaves[0].decisions[0].interval
        assert low < model.predict_proba(frame).bad[0] < high < low + 0.2


def test_class_intervals_are_those_of_the_beta_posterior(mixed):
    model = bayes(mixed, smoothing=0.5, credible_level=0.9)
    for leaf in model.ir.leaves:
        [decision] = leaf.decisions
        own = decision.counts[decision.value]
        low, high = stats.beta(own + 0.5, sum(decision.counts.values()) - own + 1).interval(0.9)
        assert low - 0.01 < decision.interval[0] <= low < high <= decision.interval[1] < high + 0.01


def test_number_intervals_follow_each_rule_s_own_spread():
    random = np.random.default_rng(0)
    x = np.repeat([0.5, 1.5], 500)
    frame = pd.DataFrame({"x": x, "y": 1e6 + x + random.normal(size=1_000) * np.where(x > 1, 3, 1)})
    model = bayes(frame)
    assert model.n_leaves == 2
    for leaf in model.ir.leaves:
        own = frame.y[model.apply(frame) == leaf.id]
        expected = stats.t.interval(0.95, len(own) - 1, own.mean(), own.sem())
        assert leaf.decisions[0].interval == pytest.approx(expected, abs=0.015)


def test_the_average_is_of_the_draws_and_predicts_better(mixed):
    fresh = tables.every_kind(seed=1)
    single, average = bayes(mixed, "amount"), bayes(mixed, "amount", average=True, n_trees=21)
    assert sum(member.weight for member in average.ir.ensemble.members) == 21
    assert treec.parse(average.compile("rules")) == average
    errors = [((model.predict(fresh) - fresh.amount) ** 2).mean() for model in (average, single)]
    assert errors[0] < 0.9 * errors[1]


def test_a_tree_drawn_twice_stands_once():
    frame = pd.DataFrame({"x": [0.5, 1.5] * 50, "y": ["a", "b"] * 50})
    [member] = bayes(frame, average=True).ir.ensemble.members
    assert member.weight == 100


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("y", {"prune": "cv"}, '"prune" does not apply'),
        ("y", {"missing": "blend"}, '"missing" does not apply'),
        ("y", {"expected_leaves": 4}, 'needs tree_prior="size"'),
        ("y", {"tree_prior": "size", "split_decay": 1}, 'needs tree_prior="depth"'),
        ("y", {"n_trees": 5}, 'needs the option "average"'),
        ("y", {"average": True, "credible_level": 0.9}, "needs a single tree"),
        ("y", {"smoothing": 0}, "the prior of the classes"),
        ("y", {"split_chance": 1}, "up to 0.999"),
        ("amount", {"priors": "equal"}, "needs a target that is classified"),
        (["y", "amount"], {}, "takes one target"),
    ],
)
def test_bad_options(mixed, target, options, message):
    with pytest.raises(treec.TreecError, match=message):
        treec.train(mixed, target, "bayes", **options)


def test_traces_survive_as_comments():
    model = treec.parse("treec 1\nmodel m\noutput y: number\nR1: y = 1\n").ir
    assert read_traces(model) is None
    traces = Traces(80, [[-700.2, -650, -637.5], [-690, -640, -660]], [[1, 9, 30], [4, 5, 64]])
    model.notes["end"] = write_traces(traces)
    found = read_traces(treec.parse(treec.Model(model).compile("rules")).ir)
    assert (found.n_steps, found.sizes) == (80, traces.sizes)
    assert np.allclose(found.log_posteriors, traces.log_posteriors, atol=0.51, rtol=0)
    model.notes["end"] = ir.Notes(model.notes["end"].above[2:])
    assert read_traces(model) is None


@pytest.mark.parametrize(("file", "average"), [("m.rules", False), ("m.json", True)])
def test_the_report_of_a_saved_model_draws_each_chain(mixed, tmp_path, file, average):
    bayes(mixed, chains=3, average=average).save(tmp_path / file)
    result = CliRunner().invoke(main, ["report", str(tmp_path / file), "-o", "-"])
    [section] = re.findall(r'<section id="traces">.*?</section>', result.output, re.DOTALL)
    lines = re.findall(r'<polyline points="([^"]+)"', section)
    assert len(set(lines)) == 6
    assert {len(line.split()) for line in lines} == {41}
