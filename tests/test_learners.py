"""What each learner and option does."""

from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
import pytest
import tables
from scipy import stats

import treec
from treec import ir

ALGORITHMS = ["cart", "c45", "chaid", "exhaustive-chaid", "id3", "thaid"]


@pytest.fixture(scope="module")
def mixed():
    return tables.every_kind()


@pytest.fixture(scope="module")
def credit():
    return tables.credit()


def root_column(model):
    return next(ir.comparisons(model.ir.root.arms[0].condition)).input if model.n_leaves > 1 else None


def assert_counts_are_the_rows(model, frame, target):
    """Scoring sends every training row where training did."""
    rules = model.apply(frame)
    for leaf in model.ir.leaves:
        decision, reached = leaf.decisions[0], frame[target][rules == leaf.id]
        if decision.counts is None:
            assert (decision.rows, decision.value) == (len(reached), pytest.approx(reached.mean()))
        else:
            assert decision.counts == reached.value_counts().to_dict()


def hybrids():
    criteria = [
        "gini",
        "entropy",
        "error",
        "gain_ratio",
        "delta",
        "pearson",
        "likelihood_ratio",
        "squared_error",
        "f_test",
    ]
    pruners = [{"prune": "none"}, {"cp": 0.005}, {"prune": "cv-1se", "folds": 3}, {"prune": "error"}]
    for number, (criterion, splits) in enumerate(product(criteria, ["binary", "multiway", "grouped"])):
        for_numbers = criterion in ("squared_error", "f_test")
        routes = ["learn"] if criterion in criteria[5:7] or criterion == "f_test" else ["learn", "majority"]
        routes += ["surrogate"] * (splits == "binary" and len(routes) > 1)
        for turn, missing in enumerate(routes):
            pruner = pruners[(number + turn) % (3 if for_numbers else 4)]
            yield (
                "amount" if for_numbers else "y",
                {"criterion": criterion, "splits": splits, "missing": missing, **pruner},
            )


@pytest.mark.parametrize(("target", "options"), list(hybrids()), ids=str)
def test_hybrids(mixed, target, options):
    model = treec.train(mixed, target, exclude=sorted({"y", "amount"} - {target}), **options)
    assert model.n_leaves > 1
    assert treec.parse(model.compile("rules")) == model
    assert [finding for finding in treec.check(model) if finding.severity == "error"] == []
    assert_counts_are_the_rows(model, mixed, target)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_kind_of_column_is_used(algorithm):
    frame = tables.every_kind(n_rows=3_000, gaps=0.02)
    for name in frame.columns[:-2]:
        model = treec.train(frame[[name, "y"]], "y", algorithm)
        assert [declared.name for declared in model.ir.inputs] == [name]
        assert (model.predict(frame) == frame.y).mean() > frame.y.value_counts(normalize=True).max()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_same_bytes_at_any_thread_count(algorithm):
    frame = tables.every_kind(n_rows=40_000).drop(columns="amount")
    options = {"max_depth": 3, "weights": np.random.default_rng(0).uniform(0.1, 2, len(frame))}
    texts = {treec.train(frame, "y", algorithm, threads=n, **options).compile("rules") for n in (1, 3)}
    assert len(texts) == 1


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_weight_counts_as_copies_of_its_row(algorithm):
    frame = tables.every_kind(gaps=0).drop(columns="amount")
    times = np.random.default_rng(0).integers(0, 4, len(frame))
    options = {"min_leaf": 1, "min_split": 2, "max_depth": 3} | ({"cp": 0.01} if algorithm == "cart" else {})
    weighted = treec.train(frame.assign(w=times), "y", algorithm, weights="w", **options)
    assert (
        weighted.ir.root
        == treec.train(frame.loc[frame.index.repeat(times)], "y", algorithm, **options).ir.root
    )
    assert f"Left out {(times == 0).sum()} rows with a weight of zero" in str(weighted.summary)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_costs_and_priors_favour_the_costly_class(credit, algorithm):
    def caught(**options):
        return (
            treec.train(credit, "class", algorithm, max_depth=3, **options).predict(credit)[bad] == "bad"
        ).mean()

    bad = credit["class"] == "bad"
    assert min(caught(costs={"bad": {"good": 5}}), caught(priors={"bad": 0.7, "good": 0.3})) > max(
        caught(), 0.75
    )


def test_priors_set_the_probabilities(credit):
    stump = treec.train(credit, "class", max_depth=0, priors={"bad": 1, "good": 3})
    assert stump.predict_proba(credit.head(1)).iloc[0].tolist() == pytest.approx([0.25, 0.75], rel=1e-6)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_smoothing_leaves_no_zero_risk(algorithm):
    frame = pd.DataFrame({"x": [0.5, 1.5] * 18, "y": ["a", "b"] * 18})
    assert treec.train(frame, "y", algorithm, smoothing=1).predict_proba(frame).iloc[0].tolist() == [
        0.95,
        0.05,
    ]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("column", ["age", "own_telephone"])
def test_a_forced_first_split_outlives_pruning(credit, algorithm, column):
    assert root_column(treec.train(credit, "class", algorithm, first_split=column)) == column


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_limits_on_size_and_columns(credit, algorithm):
    assert 1 < treec.train(credit, "class", algorithm, max_leaves=7).n_leaves <= 7
    names = {"duration", "credit_history"}
    assert set(treec.train(credit, "class", algorithm, columns=names).importance) <= names
    assert not names & set(treec.train(credit, "class", algorithm, exclude=names).importance)


@pytest.mark.parametrize("algorithm", ["cart", "chaid", "thaid"])
def test_min_leaf_holds_for_every_rule(mixed, algorithm):
    model = treec.train(mixed, "y", algorithm, exclude="amount", min_leaf=31, prune="none")
    assert model.n_leaves > 2
    assert model.apply(mixed).value_counts().min() >= 31


def test_importance_is_the_share_of_squared_error_removed():
    frame = pd.DataFrame(list(product([0.0, 1.0], repeat=3)) * 5, columns=["big", "small", "none"])
    model = treec.train(frame.assign(y=3 * frame.big + frame.small), "y", prune="none")
    assert model.importance == pytest.approx({"big": 0.9, "small": 0.1})
    assert treec.parse(model.compile("rules")).importance == model.importance


def test_cross_validation_is_the_error_of_the_folds_own_trees(mixed):
    frame = mixed.drop(columns="y").assign(fold=np.arange(len(mixed)) % 4)
    table = treec.train(frame, "amount", folds="fold", min_leaf=20).pruning_table
    total = ((frame.amount - frame.amount.mean()) ** 2).sum()
    for place in (1, 3, 5):
        alpha, error = np.sqrt(table.cp[place] * table.cp[place - 1]) * total / len(frame), 0
        for fold in range(4):
            grown, held = frame[frame.fold != fold], frame[frame.fold == fold]
            cp = alpha / grown.amount.var(ddof=0)
            model = treec.train(grown, "amount", exclude="fold", min_leaf=20, cp=cp)
            error += ((model.predict(held) - held.amount) ** 2).sum()
        # A held-out row can fall in a threshold's gap, which is the same in both.
        assert table.held_out_error[place] == pytest.approx(error / total)


def test_the_one_standard_error_rule(credit):
    least, simpler = (treec.train(credit, "class", prune=prune) for prune in ("cv", "cv-1se"))
    table = least.pruning_table
    best = table.loc[table.held_out_error.round(9).idxmin()]
    assert least.n_leaves == best.leaves == table.leaves[table.chosen].item()
    assert (
        simpler.n_leaves
        == table.leaves[table.held_out_error <= best.held_out_error + best.standard_error].min()
    )


@pytest.mark.parametrize("effect", [0, 0.35])
def test_cross_validation_keeps_a_first_split_only_if_it_is_significant(effect):
    """The class is rare on both sides, so that a single leaf makes the fewest mistakes."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(400, 3)).round(2))
    model = treec.train(frame.assign(y=random.random(400) < 0.1 + effect * (frame[0] > 1)), "y")
    assert model.pruning_table.held_out_error.idxmin() == 0
    assert root_column(model) == ("0" if effect else None)


def test_a_validation_table_picks_the_subtree_that_scores_best_on_it(mixed):
    frame, held = mixed.drop(columns="amount"), tables.every_kind(seed=1)
    held.loc[:20, "region"] = "unseen"
    model = treec.train(frame, "y", validation=held)
    table, stump = model.pruning_table, treec.train(frame, "y", max_depth=0)
    mistakes = [(each.predict(held) != held.y).sum() for each in (model, stump)]
    assert table.held_out_error[table.chosen].item() == table.held_out_error.min()
    assert table.held_out_error.min() == pytest.approx(mistakes[0] / mistakes[1])
    assert "unseen" not in model.compile("rules")


def test_a_perfect_categorical_surrogate_is_kept():
    frame = pd.DataFrame({"x": np.arange(40.0), "twin": np.repeat(["a", "b"], [25, 15])})
    model = treec.train(frame.assign(y=frame.twin == "b"), "y", missing="surrogate")
    rows = pd.DataFrame({"x": [None, None, None, 39.0], "twin": ["b", "a", None, "a"]})
    assert model.predict(rows).tolist() == [True, False, False, True]


def test_grouped_labels_shorten_c45(credit):
    plain, grouped = (
        treec.train(credit, "class", "c45", splits=splits) for splits in ("multiway", "grouped")
    )
    assert grouped.n_leaves < plain.n_leaves
    assert " in [" in grouped.compile("rules")


def test_c45_gives_a_label_that_no_row_brought_its_blocks_shares():
    label = pd.Categorical(["a"] * 30 + ["b"] * 10, ["a", "b", "never"])
    model = treec.train(pd.DataFrame({"c": label, "y": label == "b"}), "y", "c45")
    chances = model.predict_proba(pd.DataFrame({"c": ["never", None]}))
    assert chances.to_numpy().tolist() == [[0.75, 0.25], [1, 0]]


@pytest.mark.parametrize(("criterion", "power"), [("pearson", 1), ("likelihood_ratio", 0)])
def test_chaid_prints_its_test(credit, criterion, power):
    model = treec.train(credit, "class", "chaid", criterion=criterion, columns="purpose", max_depth=1)
    test = stats.chi2_contingency(pd.crosstab(model.apply(credit), credit["class"]), False, power)
    ways = {2: 511, 3: 9_330, 4: 34_105}[model.n_leaves]  # to group ten labels
    statistic, df, adjusted_p = treec.parse(model.compile("rules")).ir.root.statistics.figures.values()
    assert (statistic, df, adjusted_p) == pytest.approx(
        (test.statistic, test.dof, test.pvalue * ways), rel=1e-6
    )


def test_chaids_alphas_and_bins(credit):
    def leaves(**options):
        return treec.train(credit, "class", "chaid", max_depth=1, **options).n_leaves

    assert (
        leaves(columns="purpose", alpha_merge=0.9, alpha_split=1, min_leaf=1) > leaves(columns="purpose") > 1
    )
    assert leaves(columns="purpose", alpha_split=1e-9) == 1
    assert leaves(columns="duration", bins=2) == 2 < leaves(columns="duration")


def test_resplitting_leaves_no_group_that_parts_significantly():
    def has_significant_part(frame, resplit):
        rules = treec.train(
            frame, "y", "chaid", max_depth=1, min_leaf=1, alpha_split=1, resplit=resplit
        ).apply(frame)
        for _, group in frame.groupby(rules):
            for cut in sorted(group.x.unique())[:-1] if group.x.nunique() > 2 else ():
                table = pd.crosstab(group.x <= cut, group.y)
                if stats.chi2_contingency(table, False).pvalue <= 0.05:
                    return True
        return False

    found = Counter()
    for seed in range(25):
        random = np.random.default_rng(seed)
        x = random.integers(0, 9, 500)
        frame = pd.DataFrame({"x": x, "y": random.random(500) < 0.25 + 0.05 * x})
        found.update(resplit for resplit in (False, True) if has_significant_part(frame, resplit))
    assert found[True] < found[False]


def test_chaid_seldom_splits_on_noise():
    splits = 0
    for seed in range(200):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame(
            {"c": pd.Categorical(random.integers(0, 20, 500)), "y": random.random(500) < 0.5}
        )
        splits += treec.train(frame, "y", "chaid").n_leaves > 1
    assert splits <= 20


def test_chaid_takes_thousands_of_labels():
    random = np.random.default_rng(0)
    label = random.integers(0, 3_000, 90_000)
    frame = pd.DataFrame(
        {"c": pd.Categorical(label), "y": random.random(len(label)) < 0.1 + 0.8 * (label % 2)}
    )
    assert (treec.train(frame, "y", "chaid", max_depth=1).predict(frame) == label % 2).mean() > 0.999


def test_unbiased_selection_picks_noise_columns_alike():
    picks = {"greedy": Counter(), "unbiased": Counter()}
    for seed in range(240):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame({f"c{n}": pd.Categorical(random.integers(0, n, 500)) for n in (2, 10, 50)})
        frame = frame.assign(x=random.random(500), y=random.random(500) < 0.5)
        for selection, counter in picks.items():
            counter[root_column(treec.train(frame, "y", selection=selection, max_depth=1, prune="none"))] += 1
    assert picks["greedy"]["c50"] > 230
    assert all(40 <= picks["unbiased"][name] <= 80 for name in ("c2", "c10", "c50", "x"))


def test_several_targets_count_alike_whatever_their_units(mixed):
    frame = mixed.assign(other=mixed.ratio.fillna(0) * 1e-6, amount=mixed.amount * 1e6)
    model = treec.train(frame, ["amount", "y", "other"])
    predicted = model.predict(frame)
    assert list(predicted) == ["amount", "y", "other"]
    assert min(predicted[name].corr(frame[name]) for name in ("amount", "other")) > 0.6
    assert (predicted.y == frame.y).mean() > 0.5
    assert_counts_are_the_rows(model, frame, "amount")


@pytest.mark.parametrize(
    "options",
    [
        {"target": "amount"},
        {"target": "high"},
        {"target": "high", "smoothing": 2, "costs": {True: {False: 4}}},
    ],
)
def test_monotonic_constraints_hold_for_every_row(options):
    frame = tables.every_kind(n_rows=1_500)
    frame["amount"] += (
        np.sin(4 * frame.ratio.fillna(0)) - 2 * frame.late.fillna(0).astype(float).clip(0, 5) / 3
    )
    frame = frame.assign(high=frame.amount > frame.amount.median())
    inputs = list(frame.columns[:8])
    sweeps = {"ratio": np.linspace(-3, 3, 25), "late": range(7, -1, -1), "owner": [False, True]}

    def worst_fall(**constraints):
        model = treec.train(frame, columns=inputs, prune="none", min_leaf=3, **options, **constraints)
        score = (
            model.predict if options["target"] == "amount" else lambda rows: model.predict_proba(rows)[True]
        )
        lines = ([score(frame.assign(**{name: value})) for value in sweep] for name, sweep in sweeps.items())
        return min(np.diff(line, axis=0).min() for line in lines), model.n_leaves

    assert worst_fall()[0] < -0.1
    fall, n_leaves = worst_fall(monotonic={"ratio": "increasing", "late": -1, "owner": 1})
    assert fall == 0
    assert n_leaves > 10


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_defaults_give_a_tree_on_a_small_table(algorithm):
    frame = tables.every_kind(n_rows=90)[["ratio", "late"]].dropna()
    assert treec.train(frame.assign(y=frame.late > 3), "y", algorithm).n_leaves == 2


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    ("name", "values"),
    [("customer", [f"C{n}" for n in range(1_000)]), ("LoanID", range(0, 7_000, 7)), ("n", range(1_000))],
)
def test_an_identifier_is_left_out_unless_asked_for(credit, algorithm, name, values):
    frame = credit.sort_values("class").assign(**{name: values})
    model = treec.train(frame, "class", algorithm, max_depth=3)
    assert root_column(model) not in (name, None)
    assert "left out: it looks like an identifier" in str(model.summary)
    asked = treec.train(frame, "class", algorithm, columns=name, max_depth=1)
    assert "identifier" not in str(asked.summary)
