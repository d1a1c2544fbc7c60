"""Exact CART on other kinds of table, to depth 10 and unpruned."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treec
from benchmarks import workloads
from benchmarks.cart import UNPRUNED
from benchmarks.harness import best_time, best_times, report

_ROWS = 300_000


def compare(work, frame, target=None, peer=DecisionTreeClassifier, weights=None, depth=10, **options):
    def train():
        treec.train(frame, "y", max_depth=depth, weights=weights, **UNPRUNED, **options)

    train()
    inputs = frame.drop(columns="y")
    inputs = inputs.apply(
        lambda column: column.cat.codes if column.dtype == "category" else column
    ).to_numpy()
    tree = peer(max_depth=depth, **{name: options[name] for name in options if name == "criterion"})
    report(
        work, best_time(train), "scikit-learn", best_time(lambda: tree.fit(inputs, frame.y, weights)), target
    )


def run():
    frame, random = workloads.numeric(_ROWS), np.random.default_rng(0)
    compare("regression, 300,000 rows", workloads.regression(_ROWS), 10, DecisionTreeRegressor)
    compare("20 classes", workloads.numeric(_ROWS, n_classes=20), 10, task="classify")
    compare("weights", frame, 10, weights=random.uniform(0.5, 2, _ROWS))
    compare("a tenth of the cells missing", workloads.with_gaps(frame), 10)
    compare("float64", workloads.numeric(_ROWS, dtype=np.float64))
    compare("entropy", frame, criterion="entropy")
    compare("fully grown", frame, depth=None)
    labelled = frame.assign(x0=random.integers(0, 10_000, _ROWS)).astype({"x0": "category"})
    compare("10,000 labels (as numbers for the peer)", labelled)
    compare("1,000 columns, 10,000 rows", workloads.numeric(10_000, 1_000))
    few = workloads.numeric(200)
    compare("200 rows, with an array for the peer", few)
    inputs, tree = few.drop(columns="y"), DecisionTreeClassifier(max_depth=10)
    ours, theirs = best_times(
        lambda: treec.train(few, "y", max_depth=10, **UNPRUNED), lambda: tree.fit(inputs, few.y), repeats=50
    )
    report("200 rows, both from the frame", ours, "scikit-learn", theirs, 1)
