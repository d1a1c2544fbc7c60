"""The learners as scikit-learn estimators."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import treec
from treec.learn.options import OPTIONS
from treec.sklearn import TreeClassifier, TreeRegressor

CREDIT = pd.read_csv(Path(__file__).parents[1] / "examples" / "credit" / "credit_g.csv")[:300]
X, Y = CREDIT.drop(columns="class"), CREDIT["class"]
# Unpruned cart, below, passes this check.
PRUNED_CART = {"check_sample_weight_equivalence_on_dense_data": "As in rpart, folds and min_leaf go by rows."}
RESAMPLED = dict.fromkeys(PRUNED_CART, "Rows are drawn at random, as in scikit-learn's own forests.")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    ("estimator", "exempt"),
    [
        (TreeClassifier(), PRUNED_CART),
        (TreeRegressor(), PRUNED_CART),
        (TreeClassifier(prune="none"), {}),
        (TreeClassifier("c45"), {}),
        (TreeClassifier("forest", n_trees=5), RESAMPLED),
        (TreeClassifier("chaid"), {}),
        (TreeRegressor("chaid"), {}),
    ],
    ids=lambda given: "" if isinstance(given, dict) else str(given),
)
def test_scikit_learns_own_checks(estimator, exempt):
    results = check_estimator(estimator, expected_failed_checks=exempt)
    assert {result["check_name"] for result in results if result["status"] == "xfail"} == set(exempt)


def test_the_parameters_are_the_training_options():
    parameters = TreeClassifier().get_params().keys()
    assert parameters - OPTIONS.keys() == {"algorithm"}
    assert {"max_depth", "costs", "monotonic", "seed"} <= parameters
    with pytest.raises(TypeError, match='Did you mean "max_depth"'):
        TreeClassifier(maxdepth=2)
    with pytest.raises(ValueError, match='"confidence" does not apply'):
        TreeClassifier(confidence=0.1).fit(X, Y)


@pytest.mark.parametrize("algorithm", ["cart", "c45", "exhaustive-chaid", "id3", "thaid"])
def test_a_fitted_estimator_holds_the_model_that_train_gives(algorithm):
    estimator = pickle.loads(pickle.dumps(TreeClassifier(algorithm, max_depth=2).fit(X, Y)))
    model = treec.train(CREDIT, "class", algorithm, max_depth=2, task="classify")
    assert estimator.model_ == model
    assert estimator.compile("sql", dialect="duckdb") == model.compile("sql", dialect="duckdb")
    assert estimator.predict(X).tolist() == model.predict(X).tolist()
    assert estimator.apply(X).tolist() == model.apply(X).tolist()
    assert dict(pd.Series(estimator.feature_importances_, X.columns).loc[lambda s: s > 0]) == model.importance


def test_the_winner_of_a_grid_search_over_a_pipeline_compiles():
    scale = make_column_transformer(
        (StandardScaler(), ["duration"]), remainder="passthrough", verbose_feature_names_out=False
    )
    pipeline = make_pipeline(scale, TreeClassifier()).set_output(transform="pandas")
    grid = {"treeclassifier__algorithm": ["c45", "chaid"], "treeclassifier__max_depth": np.array([0, 2])}
    best = (
        GridSearchCV(pipeline, grid, cv=2, scoring="roc_auc", error_score="raise").fit(X, Y).best_estimator_
    )
    assert best[-1].max_depth == 2
    exec(best[-1].compile("python"), generated := {})
    rows = best[:-1].transform(X).to_dict("records")
    assert list(map(generated["predict"], rows)) == best.predict(X).tolist()


@pytest.mark.parametrize(
    "y",
    [
        pd.Series(pd.Categorical(["b", "a", "c"] * 4, ["z", "c", "b", "a"]), name="x"),
        np.array([2.0, 1.0, 3.0] * 4),
        np.array([True, False, False] * 4),
    ],
    ids=["levels, named like an input", "floats", "booleans"],
)
@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, lambda x: [[value, "k"] for value in x["x"]]])
def test_predictions_and_probabilities_follow_classes(make, y):
    inputs = make({"x": [5, 1, None] * 4})
    estimator = TreeClassifier(prune="none").fit(inputs, y)
    assert estimator.predict(inputs).tolist() == list(y)
    assert estimator.classes_[estimator.predict_proba(inputs).argmax(axis=1)].tolist() == list(y)


def test_the_rest_of_treec_does_not_import_scikit_learn():
    code = "import sys, treec.workflow.evaluation.cross_validation; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
