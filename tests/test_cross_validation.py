"""Cross-validation against a plain loop, its folds, and its baselines against scikit-learn's."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pytest import approx
from samples import CREDIT_LIMIT
from sklearn import dummy, linear_model, metrics, preprocessing

import treec
from treec.cli import main
from treec.data.typed import to_column
from treec.workflow.evaluation.folds import grouped_folds, out_of_time_folds

GROWN = {"prune": "none", "baselines": False}


@pytest.fixture
def rows():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=300), "town": random.choice(list("abcd"), 300)})
    frame["amount"] = frame.x + (frame.town == "b") + random.normal(size=300)
    weights = np.tile([0.5, 1.5], 150)
    return frame.assign(y=np.where(frame.amount > 0.5, "yes", "no"), fold=np.arange(300) % 3, w=weights)


@pytest.mark.parametrize("algorithm", ["cart", "c45", "chaid", "forest", "boost"])
def test_it_equals_training_and_evaluating_each_fold(rows, algorithm, tmp_path):
    rows["opened"] = pd.Timestamp("2020-01-01") + pd.to_timedelta((rows.amount * 2).round(), "D")
    rows["paid"] = (rows.amount > 1).mask(rows.index % 7 == 0).astype("boolean")
    rows.loc[::11, "x"], rows.loc[5, "town"], rows.loc[6, "y"] = -999, "rare", None
    options = {"weights": "w", "costs": {"yes": {"no": 3}}, "markers": {"x": [-999]}}
    options |= {"n_trees": 3} if algorithm in ("forest", "boost") else {}
    rows.drop(columns="amount").to_csv(tmp_path / "rows.csv", index=False)
    found = treec.cross_validate(
        tmp_path / "rows.csv", "y", algorithm, folds="fold", baselines=False, **options
    )
    for fold, measures in enumerate(found[algorithm].folds):
        model = treec.train(rows[rows.fold != fold], "y", algorithm, exclude=["amount", "fold"], **options)
        assert measures == approx(treec.evaluate(model, rows[rows.fold == fold]).measures)
    assert found.rows_left_out == 1
    assert found[algorithm].pooled.rows == rows.w.sum() - rows.w[6]


@pytest.mark.parametrize("target", ["y", "three", "amount"])
def test_the_baselines_equal_scikit_learns(rows, target):
    rows["three"] = pd.qcut(rows.amount, 3, labels=False).astype(str)
    found = treec.cross_validate(rows, target, columns=["x", "town"], folds="fold", weights="w", max_depth=1)
    training, held_out = rows[rows.fold != 0], rows[rows.fold == 0]
    scaler = preprocessing.StandardScaler().fit(training[["x"]])
    design = pd.get_dummies(rows.town).assign(x=scaler.transform(rows[["x"]]))
    classes = target != "amount"
    peers = [dummy.DummyClassifier(), linear_model.LogisticRegression(tol=1e-8)]
    peers = peers if classes else [dummy.DummyRegressor(), linear_model.Ridge()]
    for trial, peer in zip(found.trials[1:], peers, strict=True):
        peer.fit(design.loc[training.index], training[target], sample_weight=training.w)
        scores = (peer.predict_proba if classes else peer.predict)(design.loc[held_out.index])
        name, measure = ("log_loss", metrics.log_loss) if classes else ("r2", metrics.r2_score)
        assert trial.folds[0][name] == approx(
            measure(held_out[target], scores, sample_weight=held_out.w), 1e-4
        )


def test_random_folds_are_stratified_and_follow_the_seed(rows):
    first, again, other = (
        treec.cross_validate(rows, "y", exclude="amount", max_depth=2, prune="none", seed=seed)
        for seed in (None, 0, 1)
    )
    assert first == again != other
    assert first.sizes == [(240, 60)] * 5
    assert np.ptp([fold["accuracy"] for fold in first["majority"].folds]) <= 1 / 59


def test_grouped_folds_expose_a_tree_that_only_remembers_customers():
    random = np.random.default_rng(0)
    customers = pd.DataFrame({"x": random.random(200), "y": random.random(200) < 0.5, "customer": range(200)})
    visits = pd.concat([customers] * 5)
    assert treec.cross_validate(visits, "y", **GROWN)["cart"].mean["accuracy"] > 0.95
    assert treec.cross_validate(visits, "y", group="customer", **GROWN)["cart"].mean["accuracy"] < 0.6


@pytest.mark.parametrize("seed", range(20))
def test_folds_keep_groups_whole_and_never_train_on_the_future(seed):
    values = pd.Series(np.random.default_rng(seed).zipf(1.5 + seed / 20, 200))
    n_folds = min(2 + seed % 5, values.nunique() - 1)
    grouped, timed = (
        grouped_folds(to_column(values), n_folds, seed),
        out_of_time_folds(to_column(values), n_folds),
    )
    assert len(grouped) == len(timed) == n_folds
    assert sorted(row for fold in grouped for row in fold.held_out) == list(range(200))
    assert np.ptp([len(fold.held_out) for fold in grouped]) <= values.value_counts().max()
    assert all(not set(values[used]) & set(values[held]) for used, held in grouped)
    assert all(values[used].max() < values[held].min() for used, held in timed)
    assert len(timed[0].training) + sum(len(fold.held_out) for fold in timed) == 200


def test_a_class_that_a_fold_lacks_is_scored(rows):
    rows["day"] = pd.date_range("2020-01-01", periods=300)
    rows.loc[299, "y"] = "new"
    found = treec.cross_validate(rows, "y", time="day", folds=2, max_depth=2)
    assert found.sizes == [(100, 100), (200, 100)]
    assert [sum(trial.pooled.confusion[0]) for trial in found.trials] == [1, 1, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "town"}, '"town": 5 folds need 5 different values, and it has 4'),
        ({"time": "town"}, "no order"),
        ({"time": "gappy"}, 'row 1, column "gappy".*a value in every row'),
        ({"time": "x", "group": "town"}, "Choose one way"),
        ({"group": "twon"}, 'Did you mean "town"'),
        ({"folds": 301}, "too few rows"),
        ({"algorithm": ["cart", "c45"], "cp": 0.1}, '^c45: The option "cp" does not apply'),
        ({"algorithm": "distill", "teacher": treec.parse(CREDIT_LIMIT)}, "may have seen the held-out rows"),
        ({"algorithm": "chad"}, 'Did you mean "chaid"'),
        ({"algorithm": {"a": {"weights": "w"}}}, "for them all"),
    ],
)
def test_refusals(rows, options, message):
    with pytest.raises(treec.TreecError, match=message):
        treec.cross_validate(rows.assign(gappy=rows.x.shift()), "y", **options)


def test_the_command_compares_learners_and_gates_on_their_means(rows, tmp_path):
    rows.to_csv(path := tmp_path / "rows.csv", index=False)
    blind = "cart --exclude amount --max-depth 1"
    arguments = [
        "cross-validate",
        str(path),
        "--target=y",
        "--folds=3",
        "--algorithm=c45,id3",
        "--algorithm",
        blind,
    ]
    result = CliRunner().invoke(main, [*arguments, "--min", "accuracy=0.9", "--format", "json"])
    recipes = {name: {"algorithm": name} for name in ("c45", "id3")}
    expected = treec.cross_validate(
        rows, "y", recipes | {blind: {"exclude": "amount", "max_depth": 1}}, folds=3
    )
    failures = expected.failures({"accuracy": 0.9})
    assert result.exit_code == 1
    assert json.loads(result.stdout) == expected.to_dict() | {"failures": failures}
    assert [failure.partition(":")[0] for failure in failures] == [blind]
    assert CliRunner().invoke(main, arguments).stdout == f"{expected}\n"


def test_solvers_are_imported_only_for_the_baselines():
    code = "import sys, treec.workflow.evaluation.cross_validation; sys.exit('scipy.optimize' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
