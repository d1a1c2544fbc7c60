"""Bagging, forests, boosting and distillation."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import treec
from treec import ir
from treec.learn.distill.trimming import trim
from treec.learn.options import SINGLE_TREES
from treec.learn.targets import NO_VALUES, Targets
from treec.learn.tree import ROOT, Tree


def slanted(n_rows, seed, noise=0.5):
    """A boundary that no single short tree follows, with labels, gaps and a useless column."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(n_rows, 5)).round(2), columns=[*"abcd", "useless"])
    frame["kind"] = random.choice(list("pqr"), n_rows)
    frame["level"] = frame[[*"abcd"]].sum(axis=1) + (frame["kind"] == "p") + random.normal(0, noise, n_rows)
    frame.loc[random.random(n_rows) < 0.1, "a"] = np.nan
    return frame.assign(y=np.where(frame["level"] > 0, "yes", "no"))


TRAIN, TEST = slanted(400, 0), slanted(4000, 1)
CLASSES, NUMBERS = TRAIN.drop(columns="level"), TRAIN.drop(columns="y")


def accuracy(model):
    return (model.predict(TEST) == TEST["y"]).mean()


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [("bagging", {"n_trees": 30}), ("forest", {"n_trees": 30}), ("boost", {}), ("distill", {"n_trees": 30})],
)
def test_each_beats_one_tree_and_is_the_same_on_any_threads(algorithm, options):
    model = treec.train(CLASSES, "y", algorithm, threads=2, **options)
    assert accuracy(model) > accuracy(treec.train(CLASSES, "y")) + 0.02
    assert treec.train(CLASSES, "y", algorithm, threads=1, **options) == model
    assert treec.parse(model.compile("rules")) == model
    assert not [finding for finding in treec.check(model) if finding.severity == "error"]


def test_the_out_of_bag_score_estimates_the_score_on_new_rows():
    forest = treec.train(CLASSES, "y", "forest", n_trees=40)
    assert (forest.predict(TRAIN) == TRAIN["y"]).mean() > 0.99
    assert forest.summary.out_of_bag == pytest.approx(accuracy(forest), abs=0.04)
    forest = treec.train(NUMBERS, "level", "forest", n_trees=40)
    rmse = np.sqrt(((forest.predict(TEST) - TEST["level"]) ** 2).mean())
    assert forest.summary.out_of_bag == pytest.approx(rmse, rel=0.12)


def test_a_forest_draws_its_columns_and_bagging_does_not():
    frame = CLASSES.assign(leak=CLASSES["y"] == "yes")

    def roots(algorithm, **options):
        trees = treec.train(frame, "y", algorithm, n_trees=60, max_depth=1, **options).ir.trees
        return [next(ir.comparisons(tree.root.arms[0].condition)).input for tree in trees]

    assert set(roots("bagging")) == {"leak"}
    assert set(roots("forest", max_columns=1)) == set(frame) - {"y"}
    assert roots("forest", seed=1) != roots("forest")


def test_a_forest_goes_on_where_the_drawn_columns_are_constant():
    frame = pd.get_dummies(pd.DataFrame({"x": list("abcdefgh") * 20})).assign(y=list("abcdefgh") * 20)
    assert treec.train(frame, "y", "forest", n_trees=3, max_columns=1).n_leaves == 3 * 8


@pytest.mark.parametrize(("algorithm", "base"), list(product(["bagging", "forest", "boost"], SINGLE_TREES)))
def test_any_base_learner(algorithm, base):
    model = treec.train(CLASSES, "y", algorithm, base=base, n_trees=5, costs={"no": {"yes": 2}})
    assert treec.parse(model.compile("json")) == model
    assert accuracy(model) > 0.65


def test_a_bootstrap_sample_has_as_many_rows_as_the_table_and_keeps_their_weights():
    model = treec.train(CLASSES, "y", "bagging", n_trees=3, weights=np.full(400, 2), missing="surrogate")
    for tree in model.ir.trees:
        assert sum(sum(leaf.decisions[0].counts.values()) for leaf in tree.leaves) == 800


def test_boosting_moves_weight_to_the_mistakes_and_stops_when_there_are_none():
    frame = pd.DataFrame({"x": [0] * 50 + [1] * 50, "y": ["a"] * 40 + ["b"] * 60})
    first, second = treec.train(frame, "y", "boost", base="cart", n_trees=2).ir.trees
    assert first.leaves[-1].decisions[0].counts == {"a": 40, "b": 10}
    assert second.leaves[-1].decisions[0].counts == pytest.approx({"a": 40 * 7 / 9, "b": 30})
    model = treec.train(frame.assign(y=frame["x"] > 0), "y", "boost")
    assert len(model.ir.trees) == 1
    assert "made no mistake" in str(model.summary)


@pytest.mark.parametrize(
    ("algorithm", "options", "message"),
    [
        ("cart", {"n_trees": 5}, '"n_trees" does not apply to cart'),
        ("bagging", {"max_columns": 2}, '"max_columns" does not apply'),
        ("bagging", {"prune": "cv"}, "held-out rows"),
        ("bagging", {"base": "c45", "missing": "blend"}, "cannot blend"),
        ("forest", {"first_split": "a"}, "use bagging"),
        ("boost", {"task": "regress"}, "only classifies"),
        ("distill", {"cp": 0.1}, '"cp" does not apply'),
        ("distill", {"teacher": 5}, "int"),
    ],
)
def test_refusals(algorithm, options, message):
    with pytest.raises(treec.TreecError, match=message):
        treec.train(CLASSES, "y", algorithm, **options)


XOR = """treec 1
model teacher
input b: number
input c: number
input kind: category ["p", "q", "r"]
output y: category ["yes", "no"]
when kind = "r":
  R0: y = "no"
when (b > 0 and c > 0) or (b <= 0 and c <= 0):
  R1: y = "yes"
otherwise:
  R2: y = "no"
"""


def test_distillation_recovers_a_teacher_that_fits_the_budget(tmp_path):
    teacher = treec.parse(XOR)
    teacher.save(tmp_path / "teacher.rules")
    CLASSES.to_csv(tmp_path / "rows.csv", index=False)
    student = treec.train(
        tmp_path / "rows.csv", "y", "distill", teacher=tmp_path / "teacher.rules", max_leaves=5
    )
    assert student.n_leaves == 5
    assert (student.predict(TEST) == teacher.predict(TEST)).mean() > 0.99
    assert student.summary.agreement == (student.predict(TRAIN) == teacher.predict(TRAIN)).mean()
    with pytest.raises(treec.TreecError, match="The teacher must have"):
        treec.train(NUMBERS, "level", "distill", teacher=teacher)


def test_distillation_of_a_number_obeys_the_sizes():
    teacher = treec.train(NUMBERS, "level", "forest", n_trees=10)
    student = treec.train(NUMBERS, "level", "distill", teacher=teacher, max_depth=3, min_leaf=40)
    assert 4 <= student.n_leaves <= 8
    assert min(leaf.decisions[0].rows for leaf in student.ir.leaves) >= 39.9
    assert sum(leaf.decisions[0].rows for leaf in student.ir.leaves) == pytest.approx(400, abs=0.5)
    assert student.summary.agreement > 0.5


@pytest.mark.parametrize("seed", range(10))
def test_trimming_finds_the_best_subtree(seed):
    random = np.random.default_rng(seed)
    tree = Tree(Targets([ir.Output("y", ir.Kind.NUMBER)], [], NO_VALUES))
    tree.add_nodes(1)
    for _ in range(9):
        leaf = random.choice(np.flatnonzero(~tree.is_split(np.arange(tree.n_nodes))), 1)
        tree.nodes["n_children"][leaf] = 2
        tree.add_children(leaf)
    losses, budget = random.random(tree.n_nodes) * 0.8 ** np.arange(tree.n_nodes), 1 + seed

    def subtrees(node):
        first = tree.nodes["first_child"][node]
        below = product(subtrees(first), subtrees(first + 1)) if tree.nodes["n_children"][node] else ()
        return [[node], *(left + right for left, right in below)]

    best = min(losses[leaves].sum() for leaves in subtrees(0) if len(leaves) <= budget)
    trim(tree, losses, budget, price=0)
    nodes = tree.reachable(ROOT)
    leaves = nodes[~tree.is_split(nodes)]
    assert len(leaves) <= budget
    assert losses[leaves].sum() == pytest.approx(best)


@pytest.mark.parametrize("algorithm", ["bagging", "forest", "boost", "distill"])
@pytest.mark.parametrize("lean", [{"priors": {"no": 0.95, "yes": 0.05}}, {"costs": {"no": {"yes": 10}}}])
def test_priors_and_costs_move_the_decisions(algorithm, lean):
    model = treec.train(CLASSES, "y", algorithm, n_trees=10, **lean)
    assert (model.predict(TEST) == "no").mean() > (TEST["y"] == "no").mean() + 0.1
    if algorithm == "distill":
        assert model.n_leaves > 16
        assert model.summary.agreement > 0.8


def test_boosting_reports_the_accuracy_of_its_rules_and_goes_on_with_many_classes():
    frame = NUMBERS.assign(level=pd.qcut(NUMBERS["level"], 12, labels=False))
    model = treec.train(frame, "level", "boost", max_depth=3)
    assert len(model.ir.trees) > 3
    assert f"accuracy {(model.predict(frame) == frame['level']).mean():.1%}" in str(model.summary)
