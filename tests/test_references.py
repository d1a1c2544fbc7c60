"""Each learner grows the tree that its reference program grew."""

import json

import numpy as np
import pandas as pd
import pytest
import reference

import treec
from treec import ir

RPART = {"min_split": 20, "min_leaf": 7, "missing": "surrogate"}


def same_partition(ours, theirs):
    pairs = set(zip(ours, theirs, strict=True))
    return len(pairs) == len(set(ours)) == len(set(theirs))


def agreement(predicted, expected):
    if isinstance(expected[0], str):
        return np.mean(predicted.to_numpy() == expected)
    return np.isclose(predicted, expected, rtol=1e-12).mean()


@pytest.mark.parametrize("cp", [0.01, 0.001])
@pytest.mark.parametrize("name", reference.names())
def test_cart_gives_rparts_tree(name, cp):
    frame, target = reference.load(name)
    expected = reference.expected(name, "rpart")
    expected = expected if cp == 0.01 else expected["deep"]
    if (name, cp) == ("soybean", 0.01):
        # These two columns tie exactly at one node. Rounding makes rpart take the later; treec never does.
        order = list(frame)
        order.insert(order.index("stem-cankers"), order.pop(order.index("canker-lesion")))
        assert (
            agreement(treec.train(frame, target, cp=cp, **RPART).predict(frame), expected["predictions"])
            >= 0.98
        )
        frame = frame[order]
    model = treec.train(frame, target, cp=cp, **RPART)
    if reference.SETS[name]["missing_cells"]:
        assert agreement(model.predict(frame), expected["predictions"]) >= 0.99
    else:
        assert model.n_leaves == expected["leaves"]
        assert agreement(model.predict(frame), expected["predictions"]) == 1


@pytest.mark.parametrize("name", ["carseats", "credit_g", "hitters", "iris", "kyphosis", "titanic"])
@reference.needed
def test_pruning_table_is_rparts(name):
    table = treec.train(*reference.load(name), cp=0.01, **RPART).pruning_table
    expected = pd.DataFrame(reference.expected(name, "rpart")["cptable"])
    assert table.leaves.tolist() == (expected.nsplit + 1).tolist()
    np.testing.assert_allclose(table[["cp", "error"]], expected[["CP", "rel_error"]], rtol=1e-9)


@pytest.mark.parametrize("name", reference.names("classification"))
def test_c45_gives_j48s_probabilities(name):
    frame, target = reference.load(name)
    expected = reference.expected(name, "j48")
    model = treec.train(frame, target, "c45", missing="blend")
    assert model.predict(frame).tolist() == expected["predictions"]
    np.testing.assert_allclose(
        model.predict_proba(frame)[expected["classes"]], expected["probabilities"], atol=1e-5
    )


def leaves_as_j48_counts_them(model):
    """J48 counts a leaf for each label that no row reached, where treec writes one rule for them all."""
    labels = {declared.name: len(declared.labels) for declared in model.ir.inputs}
    extra = 0
    for choice in model.ir.choices:
        last = choice.arms[-1].child
        if isinstance(last, ir.Leaf) and last.decisions[0].counts == {}:
            extra += labels[next(ir.comparisons(choice.arms[0].condition)).input] - len(choice.arms)
    return model.n_leaves + extra


@pytest.mark.parametrize("name", reference.names("classification"))
@pytest.mark.parametrize(
    ("options", "key"),
    [({}, "leaves"), ({"prune": "none"}, "unpruned_leaves"), ({"raising": False}, "no_raising_leaves")],
)
def test_c45_has_j48s_size(name, options, key):
    model = treec.train(*reference.load(name), "c45", **options)
    assert leaves_as_j48_counts_them(model) == reference.expected(name, "j48")[key]


@pytest.mark.parametrize("algorithm", ["chaid", "exhaustive-chaid"])
@pytest.mark.parametrize("name", reference.names())
def test_chaid_gives_the_reference_partition(name, algorithm):
    frame, target = reference.load(name)
    expected = reference.expected(name, "chaid")
    expected = expected if algorithm == "chaid" else expected["exhaustive"]
    model = treec.train(frame, target, algorithm, max_depth=3, min_split=20, min_leaf=1)
    assert same_partition(model.apply(frame), expected["leaf"])


def spss_tree(name):
    return json.loads((reference.FOLDER / "spss" / f"{name}.json").read_text())


def assert_is_spss_node(ours, theirs, nodes):
    if "split" not in theirs:
        assert isinstance(ours, ir.Leaf), theirs
        decision = ours.decisions[0]
        assert (decision.rows or sum(decision.counts.values())) == theirs["n"]
        assert decision.value == pytest.approx(theirs.get("mean", decision.value))
        return
    split, figures = theirs["split"], ours.statistics.figures
    assert figures["adjusted_p"] == pytest.approx(split["adj_p"], rel=2e-6, abs=0), theirs
    assert [figures[name] for name in ("df", "df_within") if name in figures] == [
        df for df in split["df"] if df
    ]
    children = [nodes[child] for child in split["children"]]
    assert len(ours.arms) == len(children)
    for arm in ours.arms:
        matching = [child for child in children if child["n"] == rows_under(arm.child)]
        test = arm.condition and next(ir.comparisons(arm.condition))
        if test and test.op in ("<=", ">"):
            assert test.input == split["column"]
            bound = "le" if test.op == "<=" else "gt"
            threshold = pytest.approx(test.values[0], abs=1e-11)
            matching = [child for child in matching if child["condition"].get(bound) == threshold]
        elif len(matching) > 1 and "mean" in theirs:
            matching = [child for child in matching if child["mean"] == pytest.approx(mean_under(arm.child))]
        children.remove(matching[0])
        assert_is_spss_node(arm.child, matching[0], nodes)


def rows_under(node):
    return sum(leaf.decisions[0].rows or sum(leaf.decisions[0].counts.values()) for leaf in ir.leaves(node))


def mean_under(node):
    return sum(leaf.decisions[0].rows * leaf.decisions[0].value for leaf in ir.leaves(node)) / rows_under(
        node
    )


@pytest.mark.parametrize("name", ["boston", "iris", "tree_credit"])
@reference.needed
def test_chaid_gives_spss_tree(name):
    spss = spss_tree(name)
    options = spss["options"]
    model = treec.train(
        reference.FOLDER / "spss" / f"{name}.csv",
        spss["target"],
        "chaid",
        max_depth=options["max_depth"],
        min_split=options["min_parent"],
        min_leaf=options["min_child"],
        first_split=options.get("forced_first_split"),
        types={
            column: {"nominal": "category", "ordinal": "ordered"}[level]
            for column, level in spss["predictors"].items()
            if level != "scale"
        },
    )
    nodes = {node["id"]: node for node in spss["nodes"]}
    assert_is_spss_node(model.ir.root, nodes[0], nodes)


@reference.needed
def test_chi_square_is_spss_on_its_crosstabs():
    nodes = {node["id"]: node for node in spss_tree("tree_credit_half")["nodes"]}
    splits = [node["split"] for node in nodes.values() if "split" in node]
    assert splits
    for split in splits:
        cells = [
            (str(child), *cell) for child in split["children"] for cell in nodes[child]["counts"].items()
        ]
        frame = pd.DataFrame(cells, columns=["branch", "rating", "rows"])
        model = treec.train(
            frame, "rating", "chaid", weights="rows", splits="multiway", min_leaf=1, max_depth=1
        )
        figures = model.ir.root.statistics.figures
        assert figures["chi_square"] == pytest.approx(split["statistic"], rel=1e-6)
        assert figures["adjusted_p"] * split["implied_multiplier"] == pytest.approx(
            split["adj_p"], rel=2e-6, abs=0
        )
