"""What training makes of its table and options, and what it says."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import tables

import treec
from treec.data.table import Table
from treec.data.typed import to_column


@pytest.fixture(scope="module")
def credit():
    return tables.credit().head(300)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "clas"}, 'no column "clas". Did you mean "class"'),
        ({"algorithm": "c4.5"}, 'Did you mean "c45"'),
        ({"max_dept": 3}, 'Did you mean "max_depth"'),
        ({"max_depth": -1}, '"max_depth" must be a whole number from 0'),
        ({"max_depth": 2.5}, '"max_depth" must be a whole number'),
        ({"min_leaf": float("nan")}, '"min_leaf" must be a number above 0'),
        ({"criterion": "gin"}, 'Did you mean "gini"'),
        ({"criterion": "squared_error"}, "is for numbers"),
        ({"target": "age", "criterion": "gini"}, "is for classes"),
        ({"confidence": 0.1}, '"confidence" does not apply to this cart tree'),
        ({"alpha_merge": 0.1}, '"alpha_merge" does not apply'),
        ({"algorithm": "c45", "cp": 0.01}, '"cp" does not apply to this c45 tree'),
        ({"algorithm": "chaid", "folds": 5}, '"folds" does not apply'),
        ({"algorithm": "chaid", "missing": "surrogate"}, "treats missing as a category"),
        ({"algorithm": "c45", "missing": "surrogate"}, 'needs splits="binary"'),
        ({"algorithm": "c45", "task": "regress"}, "only classifies"),
        ({"algorithm": "c45", "monotonic": {"age": 1}}, '"monotonic" does not apply'),
        ({"algorithm": "chaid", "target": ["class", "job"]}, "Several targets need cart"),
        ({"prune": "none", "cp": 0.1}, '"cp" does not apply'),
        ({"prune": "cp"}, 'needs the option "cp"'),
        ({"prune": "validation"}, 'needs the option "validation"'),
        ({"task": "regress"}, "It holds text"),
        ({"costs": {"bad": {"good": -1}}}, '"costs" must be a number of 0 or more, not -1'),
        ({"costs": {"bad": {"good": "high"}}}, '"costs" must be a number'),
        ({"costs": {"bda": {"good": 2}}}, 'Did you mean "bad"'),
        ({"target": "age", "costs": {1: {2: 2}}}, '"costs" does not apply'),
        ({"priors": {"bad": 1}}, "a share for each class"),
        ({"weights": "purpose"}, '"purpose": It holds text'),
        ({"weights": [1, 2]}, "a number for each of 300 rows"),
        ({"weights": [1, -2] * 150}, "row 2.*not -2"),
        ({"weights": [1, np.nan] * 150}, "row 2.*not a missing value"),
        ({"weights": [0] * 300}, "Every weight is zero"),
        ({"columns": ["age", "class"]}, '"class" is asked for as an input'),
        ({"exclude": ["agee"]}, 'Did you mean "age"'),
        ({"first_split": "age", "min_leaf": 200}, "cannot be the first split"),
        ({"monotonic": {"purpose": 1}}, "has no order"),
        ({"monotonic": {"age": "up"}}, '"monotonic" cannot be "up"'),
        ({"target": "job", "monotonic": {"age": 1}}, "two classes"),
        ({"levels": {"housing": ["rent", "own"]}}, '"for free" is not among its "levels"'),
        ({"types": {"purpose": "number"}}, '"radio/tv" is not a number'),
    ],
)
def test_bad_options(credit, options, message):
    with pytest.raises(treec.TreecError, match=message):
        treec.train(credit, **{"target": "class", **options})


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"x": [], "y": []}), "there are no rows"),
        (pd.DataFrame({"x": [1, 2], "y": [None, None]}), 'no row has a value for "y"'),
        (pd.DataFrame({"x": [1, 2, 3], "y": [1, 2, np.inf]}), "row 3.*too large for a target"),
        (
            pd.DataFrame({"x": [1, "two"], "y": [1, 2]}),
            'row 2, column "x": It mixes values such as 1 and "two"',
        ),
        (pd.DataFrame({"x": range(1001), "y": map(str, range(1001))}), "1,001 different values"),
        (pd.DataFrame({"x": [1, 2], "y": pd.date_range("2020", periods=2)}), "A date cannot be the target"),
        (pd.DataFrame([[1, 2, 3]], columns=["x", "x", "y"]), 'several columns are named "x"'),
    ],
)
def test_bad_tables(frame, message):
    with pytest.raises(treec.TreecError, match=message):
        treec.train(frame, "y")


@pytest.mark.parametrize(
    ("y", "options", "labels"),
    [
        ([0, 1], {}, (0, 1)),
        ([0.0, 1.0], {}, (0, 1)),
        ([True, False], {}, (False, True)),
        (pd.Categorical(["b", "a"], ["b", "a"]), {}, ("b", "a")),
        (["b", "a", "B"], {}, ("B", "a", "b")),
        ([1, 2, 10], {}, ()),
        ([1, 2, 10], {"task": "classify"}, (1, 2, 10)),
        ([1, 2, 10], {"algorithm": "c45"}, (1, 2, 10)),
        ([True, False], {"task": "regress"}, ()),
    ],
)
def test_the_task_follows_the_target(y, options, labels):
    model = treec.train(pd.DataFrame({"x": range(len(y)), "y": y}), "y", **options)
    assert repr(model.ir.outputs[0].labels) == repr(labels)
    assert ("classify" if labels else "regress") in str(model.summary)


def test_rows_with_no_target_are_left_out_and_counted(credit):
    unlabelled = credit.head(7).assign(**{"class": None, "purpose": "novel", "duration": 13})
    model = treec.train(pd.concat([unlabelled, credit]), "class", "c45")
    assert model == treec.train(credit, "class", "c45")
    assert "Left out 7 rows with no target." in str(model.summary)


def test_the_summary_accounts_for_every_column():
    frame = tables.every_kind().drop(columns="amount").assign(same=1, blank=None, wait=pd.Timedelta("1D"))
    model = treec.train(frame, "y", "c45", exclude="single")
    assert {column.name: column.left_out or column.read_as for column in model.summary.columns} == {
        "ratio": "number",
        "single": "by your choice",
        "late": "integer",
        "owner": "boolean",
        "region": "category, 6 labels",
        "grade": "ordered, 4 labels",
        "opened": "date",
        "seen at": "timestamp",
        "same": "it has one value",
        "blank": "it is empty",
        "wait": "a rule cannot test values of its type",
    }
    assert f"{model.n_leaves} rules" in str(model.summary)
    assert f"On the training rows: accuracy {(model.predict(frame) == frame.y).mean():.1%}" in str(
        model.summary
    )


def test_the_summary_gives_the_error_of_a_regression(credit):
    model = treec.train(credit, "credit_amount")
    assert f"RMSE {((model.predict(credit) - credit.credit_amount) ** 2).mean() ** 0.5:.4g}" in str(
        model.summary
    )


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"max_depth": 0}, "max_depth is 0"),
        ({"max_leaves": 1}, "max_leaves is 1"),
        ({"min_split": 301}, "min_split is 301"),
        ({"min_leaf": 149, "columns": "foreign_worker"}, "min_leaf is 149"),
        ({"cp": 0.5}, "at cp 0.5"),
        ({"columns": "own_telephone"}, 'prune="cv" removed every split'),
        (
            {"algorithm": "c45", "confidence": 1e-9, "columns": "age"},
            "improves the criterion|confidence 1e-09",
        ),
        ({"algorithm": "chaid", "alpha_split": 1e-30}, "alpha_split is 1e-30"),
    ],
)
def test_one_leaf_names_the_option_that_stopped_it(credit, options, reason):
    model = treec.train(credit, "class", **options)
    assert model.n_leaves == 1
    assert any(words in str(model.summary) for words in reason.split("|"))


def test_markers_go_into_the_model():
    frame = pd.DataFrame({"income": [-999, 10.5, 20.5, 30.5] * 10, "y": [1, 0, 0, 1] * 10})
    model = treec.train(frame, "y", markers={"income": [-999]})
    assert "input income: number missing [-999]" in model.compile("rules")
    assert model.n_leaves == 2
    assert (model.predict(frame) == frame.y).all()


@pytest.mark.parametrize("algorithm", ["cart", "c45", "chaid"])
@pytest.mark.parametrize(
    "values",
    [[-np.inf, 0.5, np.inf], [2**62, 2**62 + 1, 2**62 + 2], [-1e308, 5e-324, 1e308], np.int8([-128, 0, 127])],
    ids=str,
)
def test_extreme_values_are_told_apart(algorithm, values):
    frame = pd.DataFrame({"x": np.tile(values, 20), "y": list("abc") * 20})
    model = treec.parse(treec.train(frame, "y", algorithm).compile("rules"))
    assert (model.predict(frame) == frame.y).all()


def test_the_recorded_options_grow_the_same_tree(credit):
    model = treec.train(
        credit, "class", priors={"bad": 1, "good": 1}, exclude="age", weights="num_dependents"
    )
    learner = treec.parse(model.compile("rules")).ir.learner
    assert treec.train(credit, "class", learner.algorithm, **learner.options) == model


def test_training_leaves_the_table_as_it_was():
    frame = tables.every_kind()
    treec.train(frame, "y", weights=np.ones(len(frame)))
    pd.testing.assert_frame_equal(frame, tables.every_kind())


def test_single_precision_targets_sparse_columns_and_numpy_flags():
    x = np.random.default_rng(0).normal(size=80).round()
    plain = pd.DataFrame({"x": x, "y": x.astype(np.float32)})
    assert treec.train(plain.astype({"x": pd.SparseDtype(float, 0)}), "y") == treec.train(plain, "y")
    assert treec.train(plain, "y", "c45", raising=np.False_) == treec.train(plain, "y", "c45", raising=False)
    plain.loc[3, "y"] = np.inf
    with pytest.raises(treec.TreecError, match=r"row 4.*too large"):
        treec.train(plain, "y")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"like": 1}, "not an option"),
        ({"algorithm": ["cart"]}, "not an algorithm"),
        ({"weights": [[1], [1, 2]]}, "weights"),
        ({"folds": "class"}, "cannot name the folds"),
        ({"costs": {"Bad": {"good": 5}}}, r'"costs" names "Bad".*Did you mean "bad"'),
        ({"validation": tables.credit().drop(columns="age")}, 'for validation: there is no column "age"'),
    ],
)
def test_options_of_the_wrong_shape(options, message):
    with pytest.raises(treec.TreecError, match=message):
        treec.train(tables.credit(), "class", **options)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("held", "bits"), [(pa.date32(), 32), (pa.timestamp("us"), 64)])
def test_infinite_dates_count_as_the_ends_of_the_calendar(held, bits, stream):
    far = 2 ** (bits - 1) - 1
    table = pa.table({"ends": pa.array([-far, 5, far] * 9, held), "y": ["past", "dated", "open"] * 9})
    model = treec.train(table, "y", prune="none", stream=stream)
    assert treec.parse(model.compile("rules")).predict(table).tolist() == table["y"].to_pylist()


def test_fractions_of_rows_do_not_split_for_ever():
    random = np.random.RandomState(0)
    frame = pd.DataFrame(random.rand(300, 4)).mask(random.rand(300, 4) < 0.4).add_prefix("x")
    frame["y"] = random.rand(300) < 0.5
    assert treec.train(frame, "y", missing="blend", prune="none", max_depth=12).n_leaves <= len(frame)


@pytest.mark.parametrize("others", [{}, {"text": ["a", "b", "c"], "nullable": pd.array([1, None, 3])}])
def test_a_small_frame_gives_each_column_as_its_series_would(others):
    numbers = {
        "single": np.float32([0.1, np.inf, np.nan]),
        "half": np.float16([0.1, 2, 3]),
        "whole": [1.0, np.nan, 3.0],
        "flag": [True, False, True],
        "small": np.int8([-128, 0, 127]),
        "huge": [2**53 + 1, 0, 1],
        "lowest": [-(2**63), 0, 1],
        "unsigned": np.uint64([2**63 - 1, 0, 1]),
    }
    frame = pd.DataFrame({**others, **numbers})
    table = Table(frame)
    for name in frame:
        found, expected = table.typed(name), to_column(frame[name])
        assert (found.kind, found.labels) == (expected.kind, expected.labels)
        np.testing.assert_array_equal(found.values, expected.values, strict=True)
