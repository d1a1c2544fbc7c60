"""Faults that users of similar tools meet, as far as training and the evaluator are concerned."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

import treec
from treec import ir

GROWN = {"prune": "none", "min_leaf": 1}
LEARNERS = [("cart", GROWN), ("c45", {}), ("chaid", {})]


def thresholds(model):
    conditions = [arm.condition for choice in model.ir.choices for arm in choice.arms if arm.condition]
    return [value for condition in conditions for test in ir.comparisons(condition) for value in test.values]


def test_each_split_learns_where_missing_goes():
    frame = pd.DataFrame({"x": [np.nan, np.nan, 0, 1, 5], "y": [1, 1, 0, 0, 1]})
    model = treec.train(frame, "y", **GROWN)
    assert model.n_leaves == 2
    assert model.predict(frame).tolist() == [1, 1, 0, 0, 1]


@pytest.mark.parametrize(("algorithm", "options"), LEARNERS)
@pytest.mark.parametrize("cut", [20, 80])
def test_a_gap_never_seen_takes_the_heaviest_branch_and_the_file_says_so(algorithm, options, cut):
    frame = pd.DataFrame({"x": np.arange(100.0)}).assign(y=lambda frame: frame.x < cut)
    model = treec.train(frame, "y", algorithm, **options)
    assert model.predict(pd.DataFrame({"x": [None]})).item() == (cut == 80)
    assert 'so it takes "otherwise"' in model.compile("rules")


@pytest.mark.parametrize(("algorithm", "options"), [("cart", GROWN), ("chaid", {})])
def test_missingness_alone_is_written_as_such(algorithm, options):
    frame = pd.DataFrame({"x": [np.nan, 1.5, 2.5, 3.5] * 20}).assign(y=lambda frame: frame.x.isna())
    text = treec.train(frame, "y", algorithm, **options).compile("rules")
    assert "when x is missing:" in text
    assert "inf" not in text


def test_a_value_on_a_threshold_and_one_ulp_either_side():
    model = treec.train(pd.DataFrame({"x": [0.05, 0.15] * 5, "y": [0, 1] * 5}), "y", **GROWN)
    assert thresholds(model) == [0.1]
    probes = pd.DataFrame({"x": [np.nextafter(0.1, 0), 0.1, np.nextafter(0.1, 1)]})
    assert model.predict(probes).tolist() == [0, 0, 1]
    assert model.predict(pd.DataFrame({"x": np.float32([0.1])})).item() == 1  # that float32 is above 0.1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("low", "high", "expected"), [(0.72, 0.7201, 0.72005), (31_207, 33_001.5, 32_000)])
def test_thresholds_are_short(dtype, low, high, expected):
    frame = pd.DataFrame({"x": np.array([low, high] * 5, dtype), "y": [0, 1] * 5})
    assert thresholds(treec.train(frame, "y", **GROWN)) == [expected]


@pytest.mark.parametrize(("algorithm", "options"), LEARNERS)
def test_dates_and_timestamps_have_their_own_literals(algorithm, options):
    days = pd.date_range("2022-09-01", periods=60)
    late = days >= "2022-10-01"
    dates = treec.train(pd.DataFrame({"opened": days.date, "y": late}), "y", algorithm, **options)
    assert thresholds(dates) == [dt.date(2022, 9, 30)]
    moments = pd.DataFrame({"at": (days + pd.Timedelta("14h")).tz_localize("Asia/Tokyo"), "y": late})
    model = treec.train(moments, "y", algorithm, **options)
    assert thresholds(model) == [dt.datetime(2022, 9, 30, 17 if algorithm == "cart" else 5)]
    assert (model.predict(moments) == late).all()


@pytest.mark.parametrize(("algorithm", "options"), LEARNERS)
def test_ordered_levels_split_in_their_order(algorithm, options):
    level = pd.Categorical(["low", "mid", "high"] * 20, ["low", "mid", "high"], ordered=True)
    model = treec.train(pd.DataFrame({"level": level, "y": level == "high"}), "y", algorithm, **options)
    assert thresholds(model) == ["mid"]
    assert model.predict(pd.DataFrame({"level": ["high", "mid"]})).tolist() == [True, False]


@pytest.mark.parametrize(("algorithm", "options"), LEARNERS)
def test_an_unseen_label_takes_the_heaviest_branch(algorithm, options):
    frame = pd.DataFrame({"c": ["a", "a", "b"] * 20, "y": [1, 1, 0] * 20})
    model = treec.train(frame, "y", algorithm, **options)
    assert model.predict(pd.DataFrame({"c": ["c", None, "b"]})).tolist() == [1, 1, 0]


def test_chaid_compares_means_and_not_variances():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"spread": ["narrow", "wide"] * 500, "shift": ["low", "low", "high", "high"] * 250})
    frame["y"] = random.normal(size=1000) * np.where(frame.spread == "wide", 4, 1) + (
        frame["shift"] == "high"
    )
    model = treec.train(frame, "y", "chaid", max_depth=1)
    assert [declared.name for declared in model.ir.inputs] == ["shift"]


@pytest.mark.parametrize(("algorithm", "options"), LEARNERS)
@pytest.mark.parametrize("values", [np.arange(60.0), np.repeat(list("pqr"), 20)])
def test_of_identical_columns_the_earlier_wins(algorithm, options, values):
    frame = pd.DataFrame({"b": values, "a": values, "y": np.arange(60) >= 20})
    assert [declared.name for declared in treec.train(frame, "y", algorithm, **options).ir.inputs] == ["b"]


def test_of_equal_thresholds_the_lower_wins():
    frame = pd.DataFrame({"x": [1, 2, 3], "y": [0, 1, 0]})
    assert thresholds(treec.train(frame, "y", max_depth=1, **GROWN)) == [1]


def test_labels_in_a_csv_stay_as_typed(tmp_path):
    (tmp_path / "t.csv").write_text("ok,country,code,y\n" + "yes,NA,01234,a\nno,SE,00567,b\n" * 10)
    for column, labels in {"ok": ("no", "yes"), "country": ("NA", "SE"), "code": ("00567", "01234")}.items():
        model = treec.train(tmp_path / "t.csv", "y", columns=[column])
        assert model.ir.inputs[0].labels == labels
        assert model.predict(tmp_path / "t.csv").tolist() == ["a", "b"] * 10


def test_day_and_month_are_never_guessed(tmp_path):
    (tmp_path / "t.csv").write_text("opened,y\n" + "1/2/2020,a\n3/4/2020,b\n" * 10)
    with pytest.raises(treec.TreecError, match=r'line 2, column "opened".*day or its month.*--date-format'):
        treec.train(tmp_path / "t.csv", "y")
    assert thresholds(treec.train(tmp_path / "t.csv", "y", "c45", date_format="%d/%m/%Y")) == [
        dt.date(2020, 2, 1)
    ]
