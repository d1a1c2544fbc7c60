"""Exact CART on a million rows, to depth 10 and unpruned."""

import tracemalloc

import lightgbm
import xgboost
from sklearn.tree import DecisionTreeClassifier

import treec
from benchmarks import workloads
from benchmarks.harness import best_time, report

UNPRUNED = {"prune": "none", "min_leaf": 1, "min_split": 2}


def report_memory(work, frame, train):
    tracemalloc.start()
    train()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    size = frame.memory_usage(deep=True).sum()
    print(f"{work:<44} peak memory {peak / 1e6:.0f} MB, {peak / size:.1f}x the frame  target: under 3x")


def run():
    frame = workloads.numeric()
    inputs, target = frame.drop(columns="y").to_numpy(), frame.y.to_numpy()

    def train():
        return treec.train(frame, "y", max_depth=10, **UNPRUNED)

    leaves, ours, peer = train().n_leaves, best_time(train), DecisionTreeClassifier(max_depth=10)
    report("CART, Numeric", ours, "scikit-learn", best_time(lambda: peer.fit(inputs, target)), 25)
    print(f"{'':<44} {leaves} leaves; scikit-learn has {peer.get_n_leaves()}")
    exact = xgboost.XGBClassifier(n_estimators=1, max_depth=10, tree_method="exact", min_child_weight=0)
    report("CART, Numeric", ours, "XGBoost exact", best_time(lambda: exact.fit(inputs, target)), 2.5)
    binned = lightgbm.LGBMClassifier(
        n_estimators=1, max_depth=10, num_leaves=1024, min_child_samples=1, verbose=-1
    )
    report("CART, Numeric", ours, "LightGBM", best_time(lambda: binned.fit(inputs, target)), 1)
    report_memory("CART, Numeric", frame, train)
