"""Split search against brute force."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import treec
from treec.arrays import Threads
from treec.data.column import Column
from treec.ir import Kind
from treec.learn import significance, thresholds
from treec.learn.encoding import encode

GROWN = {"prune": "none", "min_split": 2}


def gain(criterion, y, weights, left):
    """From the textbook definitions."""

    def shares(rows):
        return np.bincount(y[rows], weights[rows], y.max() + 1) / weights[rows].sum()

    def impurity(rows):
        if criterion == "squared_error":
            return (weights[rows] * (y[rows] - np.average(y[rows], weights=weights[rows])) ** 2).sum()
        p = shares(rows)
        rate = {"gini": 1 - p @ p, "entropy": stats.entropy(p, base=2), "error": 1 - p.max()}[criterion]
        return weights[rows].sum() * rate

    everything, sizes = np.ones(len(y), bool), [weights[side].sum() for side in (left, ~left)]
    if criterion == "twoing":
        return sizes[0] * sizes[1] / sum(sizes) / 4 * np.abs(shares(left) - shares(~left)).sum() ** 2
    if criterion == "delta":
        return sum(
            weights[side].sum() * np.abs(shares(side) - shares(everything)).sum() for side in (left, ~left)
        )
    return impurity(everything) - impurity(left) - impurity(~left)


def every_split(column):
    missing = column.isna().to_numpy()
    values = column.dropna().unique()
    if column.dtype.kind == "f":
        knowns = [(column <= value).to_numpy() for value in values]
    else:
        picks = product([False, True], repeat=len(values))
        knowns = [column.isin(values[np.array(pick)]).to_numpy() for pick in picks]
    return knowns + [known | missing for known in knowns if missing.any()]


@pytest.mark.parametrize("criterion", ["gini", "entropy", "error", "twoing", "delta", "squared_error"])
@pytest.mark.parametrize("seed", range(8))
def test_root_split_is_the_best_of_all(seed, criterion):
    random = np.random.default_rng(seed)
    n_rows, n_classes = 40, 2 + seed % 3
    frame = pd.DataFrame(
        {"x": random.normal(size=n_rows).round(1), "c": random.choice(list("abcde"), n_rows)}
    )
    frame = frame.mask(random.random(frame.shape) < 0.15 * (seed % 2))
    y = random.normal(size=n_rows) if criterion == "squared_error" else random.integers(0, n_classes, n_rows)
    weights = random.uniform(0.2, 3, n_rows) if seed % 4 > 1 else np.ones(n_rows)
    task = "regress" if criterion == "squared_error" else "classify"
    # Ordering labels by their means finds the best subset only when no size rule excludes it.
    for name, min_leaf in (("x", 1), ("x", 9), ("c", 1)):
        options = {"criterion": criterion, "task": task, "weights": weights, "min_leaf": min_leaf}
        model = treec.train(frame.assign(y=y), "y", columns=[name], max_depth=1, **GROWN, **options)
        allowed = [left for left in every_split(frame[name]) if min(left.sum(), (~left).sum()) >= min_leaf]
        best = max(gain(criterion, y, weights, left) for left in allowed)
        left = (model.apply(frame) == "R1").to_numpy()
        assert (gain(criterion, y, weights, left) if model.n_leaves > 1 else 0) == pytest.approx(
            best, abs=1e-9
        )


def best_squares_gain(x, channels, weights, min_leaf):
    """Over every threshold, with the missing rows on either side."""
    best = 0
    for missing_as in (-np.inf, np.inf):
        placed = np.where(np.isnan(x), missing_as, x)
        order = np.argsort(placed)
        left_weight = np.cumsum(weights[order])[:-1]
        excess = np.cumsum(((channels - np.average(channels, 0, weights)) * weights[:, None])[order], 0)[:-1]
        gains = (excess**2).sum(1) * (1 / left_weight + 1 / (weights.sum() - left_weight))
        allowed = placed[order][1:] != placed[order][:-1]
        allowed[: min_leaf - 1] = allowed[len(x) - min_leaf :] = False
        best = max(best, gains[allowed].max(initial=0))
    return best


@pytest.mark.parametrize("seed", range(24))
def test_coarse_search_of_large_nodes_loses_nothing(seed):
    random = np.random.default_rng(seed)
    n_rows, n_classes, min_leaf = 6_000, (0, 2, 5)[seed % 3], (1, 40)[seed % 2]
    inputs = random.normal(size=(n_rows, 4)).round(4 + seed % 2)
    signal = (0, 0.1, 1, 0.02)[seed % 4] * np.sin(3 * inputs[:, 0] + inputs[:, 1]) + random.standard_t(
        3, n_rows
    )
    y = np.digitize(signal, np.linspace(-1, 1, n_classes - 1)) if n_classes else signal + 1e4
    inputs[random.random(inputs.shape) < 0.1 * (seed // 12)] = np.nan
    weights = random.lognormal(size=n_rows) if seed % 8 > 3 else np.ones(n_rows)
    frame, channels = pd.DataFrame(inputs).assign(y=y), np.eye(n_classes)[y] if n_classes else y[:, None]
    options = {"weights": weights, "min_leaf": min_leaf, "task": "classify" if n_classes else "regress"}
    left = (treec.train(frame, "y", max_depth=1, **GROWN, **options).apply(frame) == "R1").to_numpy()
    best = max(best_squares_gain(x, channels, weights, min_leaf) for x in inputs.T)
    assert best_squares_gain(left.astype(float), channels, weights, 1) == pytest.approx(best, rel=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_coarse_search_by_entropy_loses_nothing(seed):
    random = np.random.default_rng(seed)
    n_rows, n_classes = 6_000, (2, 3, 7)[seed % 3]
    x = random.normal(size=n_rows)
    signal = (0, 0.1, 1, 30)[seed % 4] * np.sin(3 * x) + random.standard_t(3, n_rows)
    y = np.digitize(signal, np.linspace(-1, 1, n_classes - 1))
    x[random.random(n_rows) < 0.1 * (seed // 6)] = np.nan
    weights = random.lognormal(size=n_rows) if seed % 2 else np.ones(n_rows)
    frame, masses = pd.DataFrame({"x": x, "y": y}), np.eye(n_classes)[y] * weights[:, None]

    def impurity(lefts):
        sides = (lefts, np.maximum(masses.sum(axis=0) - lefts, 0))
        return sum(side.sum(axis=-1) * stats.entropy(side, axis=-1) for side in sides)

    least = np.inf
    for missing_as in (-np.inf, np.inf):
        placed = np.where(np.isnan(x), missing_as, x)
        order = np.argsort(placed)
        lefts = masses[order].cumsum(axis=0)[:-1]
        least = min(least, impurity(lefts[placed[order][1:] != placed[order][:-1]]).min())
    model = treec.train(
        frame, "y", task="classify", criterion="entropy", max_depth=1, weights=weights, **GROWN
    )
    assert impurity(masses[model.apply(frame) == "R1"].sum(axis=0)) == pytest.approx(least, rel=1e-10)


@pytest.mark.parametrize(("missing_is", "first_rule_has"), [("a", [0, 1, 2, 3]), ("b", [0, 1])])
def test_a_tie_goes_to_the_lower_threshold_whichever_side_takes_the_missing_rows(missing_is, first_rule_has):
    x = [1, 1, np.nan, np.nan, 2, 2, 2, 2, 3, 3]
    frame = pd.DataFrame({"x": x, "y": list(f"aa{missing_is * 2}bbbbaa")})
    rules = treec.train(frame, "y", max_depth=1, **GROWN).apply(frame)
    assert np.flatnonzero(rules == rules[0]).tolist() == first_rule_has


def test_many_labels_and_classes_find_a_planted_subset():
    random = np.random.default_rng(0)
    label, side = random.integers(0, 2_000, 60_000), random.random(2_000) < 0.5
    y = np.where(side[label], random.integers(0, 4, len(label)), random.integers(4, 8, len(label)))
    frame = pd.DataFrame({"c": pd.Categorical(label), "y": y})
    rules = treec.train(frame, "y", task="classify", max_depth=1, prune="none").apply(frame)
    assert ((rules == "R1") == side[label]).nunique() == 1


def test_best_first_growth_takes_the_largest_gain_each_time():
    random = np.random.default_rng(1)
    inputs = random.normal(size=(600, 3))
    y = inputs[:, 0] * inputs[:, 1] + np.abs(inputs[:, 2]) + random.normal(size=600)
    frame, weights = pd.DataFrame(inputs).assign(y=y), np.ones(600)
    before = None
    for max_leaves in range(1, 12):
        model = treec.train(frame, "y", max_leaves=max_leaves, min_leaf=1, **GROWN)
        error, rules = ((model.predict(frame) - y) ** 2).sum(), model.apply(frame).to_numpy()
        assert model.n_leaves == max_leaves
        assert before is None or error == pytest.approx(before)
        leaves = [rules == rule for rule in set(rules) if (rules == rule).sum() > 1]
        before = error - max(
            best_squares_gain(x[r], y[r, None], weights[r], 1) for r in leaves for x in inputs.T
        )


@pytest.mark.parametrize("df", [1, 2, 3, 17, 400])
def test_tails_match_scipy(df):
    for statistic in (1e-4, 0.3, 1, df, df + 2.5, 60, 1200):
        expected = stats.chi2.logsf(statistic, df)
        assert significance.log_chi_square_tail(float(statistic), float(df)) == pytest.approx(
            expected, 1e-9, 1e-13
        )
        for df_within in (1.0, 7.5, 90.0, 1e5):
            if (expected := stats.f.logsf(statistic, df, df_within)) > -600:
                found = significance.log_f_tail(float(statistic), float(df), df_within)
                assert found == pytest.approx(expected, 1e-7, 1e-12)
    assert (
        -51_000 < significance.log_chi_square_tail(1e5, float(df)) < -48_000
    )  # far past the smallest double


def test_thresholds_always_part_their_neighbours():
    random = np.random.default_rng(0)
    floats = np.concatenate(
        [random.normal(size=3_000) * 10.0 ** random.integers(-300, 300, 3_000), [0, 1, 5e-324]]
    )
    floats = np.unique(
        np.concatenate([floats, np.nextafter(floats, 2), [-np.inf, -1.7e308, 1.7e308, np.inf]])
    )
    singles = np.unique(random.normal(size=3_000).astype(np.float32))
    wholes = np.unique(np.concatenate([random.integers(-(2**63) + 1, 2**63, 3_000), np.arange(-5, 5)]))
    for kind, values in ((Kind.NUMBER, floats), (Kind.NUMBER, singles), (Kind.INTEGER, wholes)):
        low, high = values[:-1], values[1:]
        for found in (
            thresholds.near_middle(kind, low, high),
            thresholds.at_data_numbers([values], [len(low)], low, high)
            if kind is Kind.NUMBER
            else thresholds.at_data_value(values, low, high),
        ):
            assert (np.isfinite(found) & (low <= found) & (found < high)).all()


@pytest.mark.parametrize(
    ("n_rows", "n_columns"), [(1, 5), (255, 1_100), (300, 30), (2_500, 30), (12_000, 30)]
)
def test_codes_are_ranks_however_columns_are_sorted(n_rows, n_columns):
    random, columns = np.random.default_rng(n_rows), []
    for place in range(n_columns):
        dtype = np.dtype(["f4", "f8", "i8", "i1", "u4"][place % 5])
        gaps = random.random(n_rows) < random.choice([0, 0.3, 1])
        if dtype.kind == "f":
            pool = [*random.normal(size=n_rows), np.inf, -np.inf, 0.0, -0.0, np.nan, -np.nan]
            columns.append(
                Column(Kind.NUMBER, np.where(gaps, np.nan, random.choice(pool, n_rows)).astype(dtype))
            )
        else:
            low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
            values = random.integers(high - 9 if place % 2 else low, high, n_rows, dtype, endpoint=True)
            columns.append(Column(Kind.INTEGER, values, gaps if gaps.any() else None))
    encoded = encode(columns, n_rows, Threads(2))
    for column, codes, n_codes in zip(columns, encoded.codes, encoded.n_codes, strict=True):
        distinct = sorted(set(column.known().tolist()))
        ranks = {value: rank for rank, value in enumerate(distinct, 1)}
        expected = np.array([ranks.get(value, 0) for value in column.values.tolist()]) * ~column.missing()
        assert codes.tolist() == expected.tolist()
        assert n_codes == len(distinct) + 1
