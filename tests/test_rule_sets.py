"""Rule sets and winnowing."""

import numpy as np
import pandas as pd
import pytest
import reference
import tables
from test_learners import ALGORITHMS, assert_counts_are_the_rows

import treec
from treec import ir
from treec.learn.rule_sets import making
from treec.learn.rule_sets.conditions import paths, plain


@pytest.fixture(scope="module")
def mixed():
    return tables.every_kind().drop(columns="amount")


def n_conditions(model):
    conditions = (arm.condition for choice in model.ir.choices for arm in choice.arms if arm.condition)
    return sum(len(list(ir.comparisons(condition))) for condition in conditions)


def accuracy(model, frame, target="y"):
    return (model.predict(frame).astype(object) == frame[target].astype(object)).mean()


def either(seed, n_rows=2_000):
    """A tree must repeat one pair of tests under each way of failing the other."""
    frame = pd.DataFrame(np.random.default_rng(seed).integers(0, 10, (n_rows, 5)), columns=list("abcde"))
    return frame.assign(y=(frame.a > 4) & (frame.b > 4) | (frame.c > 4) & (frame.d > 4))


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [
        *((name, {}) for name in ALGORITHMS),
        ("cart", {"missing": "surrogate", "prune": "none"}),
        ("c45", {"missing": "blend"}),
    ],
)
def test_a_rule_set_is_a_sound_flat_list(mixed, algorithm, options):
    model = treec.train(mixed, "y", algorithm, rule_set=True, **options)
    assert len(model.ir.choices) == 1
    assert not model.ir.blends
    assert treec.parse(model.compile("rules")) == model
    assert treec.check(model) == []
    assert_counts_are_the_rows(model, mixed, "y")
    assert f"accuracy {accuracy(model, mixed):.1%}." in model.summary.results[-1]


def test_it_compiles(mixed):
    result = treec.verify(treec.train(mixed, "y", "c45", max_leaves=12, rule_set=True))
    assert result.ok, str(result)


def test_tests_that_a_tree_repeats_stand_once():
    tree, rules = (treec.train(either(0), "y", rule_set=flag) for flag in (False, True))
    assert tree.n_leaves == 7
    assert (n_conditions(rules), accuracy(rules, either(1))) == (4, 1)


def test_a_search_on_a_share_of_the_rows_still_counts_them_all(monkeypatch):
    monkeypatch.setattr(making, "_MOST_BITS", 3_000)
    model = treec.train(either(0), "y", rule_set=True)
    assert accuracy(model, either(1)) == 1
    assert_counts_are_the_rows(model, either(0), "y")


def test_missing_values_are_named_where_they_matter():
    frame = either(0).astype({"a": float})
    frame.loc[frame.a == 9, "a"] = np.nan
    model = treec.train(frame, "y", rule_set=True)
    assert accuracy(model, frame) == 1
    assert model.compile("rules").count("is missing") == 1
    assert "a > 4 or a is missing" in model.compile("rules")


@pytest.mark.parametrize("options", [{"costs": {True: {False: 9}}}, {"priors": "equal"}, {"weights": "w"}])
def test_a_rule_that_only_costs_or_weights_justify_stays(options):
    frame = pd.DataFrame({"x": [0.5] * 100 + [1.5] * 900, "y": [True] * 30 + [False] * 970})
    frame["w"] = np.where(frame.y, 9e-6, 1e-6)
    model = treec.train(frame, "y", columns=["x"], rule_set=True, **options)
    assert list(model.predict(frame.iloc[[0, -1]])) == [True, False]


def test_one_leaf_stays_one_rule(mixed):
    model = treec.train(mixed, "y", max_depth=0, rule_set=True)
    assert model.n_leaves == 1
    assert_counts_are_the_rows(model, mixed, "y")


@reference.needed
def test_half_the_conditions_for_no_loss_of_accuracy():
    changes = []
    for name in ("carseats", "titanic_passengers", "credit_g", "soybean"):
        frame, target = reference.load(name)
        held = np.arange(len(frame)) % 3 == 0
        tree, rules = (treec.train(frame[~held], target, "c45", rule_set=flag) for flag in (False, True))
        assert n_conditions(rules) <= sum(map(len, paths(plain(tree.ir)))) / 2
        changes.append(accuracy(rules, frame[held], target) - accuracy(tree, frame[held], target))
    assert np.mean(changes) > -0.005


@pytest.mark.parametrize(("algorithm", "task"), [("c45", "classify"), ("chaid", None), ("cart", "regress")])
def test_winnowing_keeps_the_columns_that_matter(algorithm, task):
    random = np.random.default_rng(0)
    frame = either(0, 600).join(pd.DataFrame(random.normal(size=(600, 8))).add_prefix("noise"))
    frame = frame.assign(twin=frame.a, y=(frame.y ^ (random.random(600) < 0.05)).astype(int))
    model = treec.train(frame, "y", algorithm, task=task, winnow=True)
    reasons = {column.name: column.left_out for column in model.summary.columns}
    assert [name for name, reason in reasons.items() if not reason] == list("abcd")
    assert reasons["twin"] == "winnowed, since no trial tree tested it"
    assert "Winnowing kept 4 of 14 columns." in str(model.summary)
    assert {declared.name for declared in model.ir.inputs} == set("abcd")


def test_winnowing_keeps_a_column_that_an_option_names():
    model = treec.train(either(0, 400), "y", winnow=True, first_split="e", validation=either(1, 200))
    assert "e" in {declared.name for declared in model.ir.inputs}


def test_winnowing_says_when_it_cannot_judge():
    assert "too small" in str(treec.train(either(0, 12), "y", winnow=True).summary)
    assert "no column is of clear help" in str(
        treec.train(either(0, 99).assign(y="a"), "y", winnow=True).summary
    )


@pytest.mark.parametrize(
    ("target", "algorithm", "options", "message"),
    [
        ("e", "cart", {"rule_set": True}, "a single target that is classified"),
        ("y", "cart", {"rule_set": True, "monotonic": {"a": 1}}, "would not keep"),
        ("y", "forest", {"rule_set": True}, "does not apply to forest"),
        (["y", "e"], "cart", {"winnow": True}, "needs a single target"),
    ],
)
def test_bad_options(target, algorithm, options, message):
    with pytest.raises(treec.TreecError, match=message):
        treec.train(either(0, 50), target, algorithm, **options)
