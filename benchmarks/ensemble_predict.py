"""Imported ensembles, against the library that trained them."""

import time

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBClassifier

import treec
from benchmarks import workloads
from benchmarks.harness import best_time, duration, report

_TRAINING_ROWS = 30_000


def cases():
    """Each has a title, the library's name, its model and the table."""
    numeric = workloads.numeric()
    gappy = workloads.with_gaps(workloads.numeric(n_classes=5, dtype=np.float64))
    flights = workloads.flights().astype(dict.fromkeys(["carrier", "origin", "dest"], "category"))
    flights = flights.assign(y=flights.y == "late").sample(frac=1, random_state=0)

    def forest(trees, depth):
        return "scikit-learn", RandomForestClassifier(trees, max_depth=depth, n_jobs=-1, random_state=0)

    def light(trees, leaves):
        return "LightGBM", LGBMClassifier(n_estimators=trees, num_leaves=leaves, verbose=-1, n_jobs=-1)

    def extreme(trees, depth):
        return "XGBoost", XGBClassifier(n_estimators=trees, max_depth=depth, enable_categorical=True)

    yield "100 trees, depth 6", *forest(100, 6), numeric
    yield "30 trees, fully grown", *forest(30, None), numeric
    yield "300 trees, 31 leaves", *light(300, 31), numeric
    yield "30 trees, 1,000 leaves", *light(30, 1000), numeric
    yield "100 trees, Flights", *light(100, 31), flights
    yield "500 trees, depth 4", *extreme(500, 4), numeric
    yield "100 trees, depth 6", *extreme(100, 6), numeric
    yield "30 trees, depth 12", *extreme(30, 12), numeric
    yield "200 trees, 5 classes, gaps", *extreme(40, 6), gappy
    yield "100 trees, Flights", *extreme(100, 6), flights


def compare(title, library, peer, inputs):
    start = time.perf_counter()
    model = treec.from_model(peer)
    imported = time.perf_counter()
    few = inputs.head(200)
    chances = model.predict_proba(few)
    print(
        f"{title}: {model.n_leaves:,} rules, imported in {duration(imported - start)}, "
        f"first prediction after {duration(time.perf_counter() - imported)} more"
    )
    np.testing.assert_allclose(chances, peer.predict_proba(few), atol=1e-5)
    for table, repeats in ((inputs, 2), (few, 30)):
        ours, theirs = (
            best_time(lambda each=each, table=table: each.predict_proba(table), repeats)
            for each in (model, peer)
        )
        report(f"  {len(table):,} rows", ours, library, theirs, 2)


def run():
    for title, library, peer, table in cases():
        inputs = table.drop(columns="y")
        compare(title, library, peer.fit(inputs.head(_TRAINING_ROWS), table.y.head(_TRAINING_ROWS)), inputs)
