"""scikit-learn's models, imported and compared with scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from engines import on
from imported import LABELS, NUMBERS, assert_imports, loans
from sklearn import ensemble, tree
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from test_conformance import assert_agrees

import treec
from treec.sklearn import TreeClassifier

SMALL = {"max_depth": 4, "random_state": 0}
FEW = {"n_estimators": 5, **SMALL}
ROUNDS = {"max_iter": 4, **SMALL}


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (tree.DecisionTreeClassifier(random_state=0), "three"),
        (tree.DecisionTreeClassifier(class_weight="balanced", **SMALL), "two"),
        (tree.ExtraTreeRegressor(**SMALL), "number"),
        (ensemble.RandomForestClassifier(**FEW), "three"),
        (ensemble.RandomForestRegressor(**FEW), "number"),
        (ensemble.ExtraTreesClassifier(**FEW), "two"),
        (ensemble.GradientBoostingClassifier(**FEW), "two"),
        (ensemble.GradientBoostingClassifier(**FEW), "three"),
        (ensemble.GradientBoostingClassifier(loss="exponential", **FEW), "two"),
        (ensemble.GradientBoostingRegressor(loss="huber", init="zero", **FEW), "number"),
        (ensemble.HistGradientBoostingClassifier(**ROUNDS), "three"),
        (ensemble.HistGradientBoostingRegressor(loss="poisson", **ROUNDS), "number"),
    ],
    ids=lambda given: given if isinstance(given, str) else type(given).__name__,
)
def test_estimators(source, target):
    gaps = not type(source).__name__.startswith("Gradient")
    frame, targets = loans(gaps)
    assert_imports(source.fit(frame[NUMBERS], targets[target]), frame[NUMBERS], gaps=gaps)


def test_native_categories():
    frame, targets = loans()
    frame = frame.astype(dict.fromkeys(LABELS, "category"))
    source = ensemble.HistGradientBoostingClassifier(categorical_features="from_dtype", **ROUNDS)
    model, _ = assert_imports(source.fit(frame, targets["two"]), frame)
    assert "checking_status in [" in model.compile("rules")


def one_hot(**options):
    return pre.OneHotEncoder(**{"handle_unknown": "ignore", **options})


def ordinal(**options):
    return pre.OrdinalEncoder(**{"handle_unknown": "use_encoded_value", "unknown_value": -1, **options})


def piped(numbers, labels, last=None, **options):
    columns = make_column_transformer(
        (make_pipeline(*labels), LABELS),
        (make_pipeline(*numbers), NUMBERS[1:]),
        remainder="passthrough",
        **options,
    )
    last = tree.DecisionTreeRegressor(max_leaf_nodes=60, random_state=0) if last is None else last
    return make_pipeline(columns, last)


@pytest.mark.parametrize(
    ("numbers", "labels"),
    [
        ([SimpleImputer(), pre.StandardScaler()], [SimpleImputer(strategy="most_frequent"), one_hot()]),
        ([pre.MinMaxScaler(clip=True), SimpleImputer(add_indicator=True)], [one_hot(drop="first")]),
        ([pre.RobustScaler()], [SimpleImputer(strategy="constant", fill_value="none"), ordinal()]),
        (
            [pre.MaxAbsScaler(), VarianceThreshold(0.02)],
            [ordinal(encoded_missing_value=-2), pre.StandardScaler()],
        ),
        (["passthrough"], [ordinal(unknown_value=np.nan, max_categories=3), SimpleImputer(), one_hot()]),
        (["passthrough"], [one_hot(handle_unknown="infrequent_if_exist", min_frequency=45, drop="first")]),
        (["passthrough"], [ordinal(), SimpleImputer(missing_values=np.nan, add_indicator=True)]),
    ],
)
def test_pipelines_speak_of_the_original_columns(numbers, labels):
    frame, targets = loans()
    source = piped(numbers, labels, sparse_threshold=0).fit(frame, targets["number"])
    model, _ = assert_imports(source, frame)
    kinds = {declared.name: declared.kind for declared in model.ir.inputs}
    assert (kinds["purpose"], kinds["credit_amount"]) == ("category", "number")


@on("duckdb", "sqlite", "postgres")
def test_sql_gives_the_pipelines_answers(engine):
    frame, targets = loans()
    steps = [SimpleImputer(), pre.StandardScaler()], [one_hot()], ensemble.RandomForestClassifier(**FEW)
    model, rows = assert_imports(piped(*steps, sparse_threshold=0).fit(frame, targets["two"]), frame)
    assert_agrees(model, engine, data=rows[len(frame) :])


def test_a_scaler_computes_in_the_precision_of_the_data():
    frame, targets = loans()
    frame = frame[NUMBERS].astype(np.float32)
    source = make_pipeline(pre.StandardScaler(), ensemble.HistGradientBoostingRegressor(**ROUNDS))
    assert_imports(source.fit(frame, targets["number"]), frame, data=frame)


def test_markers_and_numbers_as_labels():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"debt": random.choice([-999, 1.5, 4, 9], 200), "grade": random.choice([1.0, 2, 3], 200)}
    )
    frame["rate"] = random.choice([0.5, 1.25, 2], 200)
    columns = make_column_transformer(
        (SimpleImputer(missing_values=-999), ["debt"]),
        (one_hot(), ["grade", "rate"]),
        (pre.StandardScaler(), ["grade"]),
    )
    source = make_pipeline(columns, tree.DecisionTreeRegressor(random_state=0)).fit(frame, random.random(200))
    model, _ = assert_imports(source, frame, gaps=False)
    assert "input debt: number missing [-999]" in model.compile("rules")


def test_data_makes_thresholds_whole_and_flags_boolean():
    frame = pd.DataFrame({"late": [0, 1, 2, 3, 0, 3], "owner": [True, True, True, True, False, False]})
    source = tree.DecisionTreeClassifier(random_state=0).fit(frame, ["ok", "ok", "ok", "no", "no", "no"])
    model, _ = assert_imports(source, frame, data=frame, target="status")
    assert "when owner = false:" in model.compile("rules")
    assert "when late > 2:" in model.compile("rules")
    assert model.apply(frame).tolist() == [f"R{node}" for node in source.apply(frame)]


def test_dummy_columns_need_no_data():
    frame, targets = loans(gaps=False)
    frame = pd.get_dummies(frame[LABELS])
    assert_imports(tree.DecisionTreeClassifier(**SMALL).fit(frame, targets["two"]), frame)


def test_a_split_on_gaps_alone():
    frame = pd.DataFrame({"x": [np.nan, np.nan, 0, 1, 5]})
    model, _ = assert_imports(tree.DecisionTreeClassifier().fit(frame, [1, 1, 0, 0, 0]), frame)
    assert "when x is not missing:" in model.compile("rules")


def test_a_tie_in_gradient_boosting_goes_to_the_second_label():
    frame = pd.DataFrame({"x": [0.0, 0, 1, 2]})
    source = ensemble.GradientBoostingClassifier(n_estimators=2).fit(frame, [0, 1, 0, 1])
    assert source.decision_function(frame)[0] == 0
    assert_imports(source, frame, gaps=False)


def test_several_targets_arrays_and_searches():
    frame, targets = loans()
    cells, both = frame[NUMBERS].to_numpy(), np.column_stack([targets["two"], targets["three"]])
    search = GridSearchCV(tree.DecisionTreeClassifier(), {"max_depth": [3]}, cv=2, scoring=lambda *_: 0)
    model = treec.from_model(search.fit(cells, both), columns=NUMBERS)
    assert model.predict(frame).to_numpy().tolist() == search.predict(cells).tolist()
    assert treec.from_model(search).ir.inputs[0].name.startswith("x")


def test_a_tree_deeper_than_pythons_stack():
    frame = pd.DataFrame({"x": np.arange(1500.0)})
    source = tree.DecisionTreeClassifier().fit(frame, np.arange(1500) % 2)
    assert source.get_depth() > 1000
    assert treec.from_model(source).predict(frame).tolist() == source.predict(frame).tolist()


class Biased(tree.DecisionTreeRegressor):
    def predict(self, frame):
        return super().predict(frame) + 1


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (LinearRegression(), {}, '"LinearRegression" cannot be imported'),
        (Biased(), {}, "Biased"),
        (make_pipeline(PCA(), tree.DecisionTreeRegressor()), {}, 'step "PCA"'),
        (
            make_pipeline(pre.FunctionTransformer(np.abs), tree.DecisionTreeRegressor()),
            {},
            "FunctionTransformer",
        ),
        (make_pipeline(pre.StandardScaler(), one_hot(), tree.DecisionTreeRegressor()), {}, "scaled and then"),
        (ensemble.GradientBoostingRegressor(init=LinearRegression(), **FEW), {}, '"init"'),
        (tree.DecisionTreeRegressor(), {"columns": ["a"]}, "reads 5 columns"),
        (tree.DecisionTreeRegressor(), {"columns": "a"}, "must be a list"),
        (tree.DecisionTreeRegressor(), {"labels": ["a"]}, '"labels" does not apply'),
        (tree.DecisionTreeRegressor(), {"target": "age"}, "one of the inputs"),
        (tree.DecisionTreeRegressor(), {"lables": ["a"]}, 'Did you mean "labels"'),
        (tree.DecisionTreeRegressor(), {"data": pd.DataFrame({"a": [1]})}, '"data" lacks'),
        (ensemble.RandomForestRegressor(**FEW), {"iterations": 6}, "has 5 iterations"),
    ],
)
def test_refusals(source, options, message):
    frame, targets = loans(gaps=False)
    source.fit(frame[NUMBERS][:40], targets["number"][:40])
    with pytest.raises(treec.TreecError, match=message):
        treec.from_model(source, **options)


def test_treecs_own_estimator_gives_its_model():
    source = TreeClassifier(prune="none").fit(pd.DataFrame({"x": [0, 1]}), ["a", "b"])
    assert treec.from_model(source) is source.model_


def test_an_unfitted_model_is_refused():
    with pytest.raises(treec.TreecError, match="not been fitted"):
        treec.from_model(ensemble.RandomForestClassifier())
