"""Forests and bagging of 100 trees, beside scikit-learn's on all cores."""

from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import treec
from benchmarks import workloads
from benchmarks.harness import best_time, report


def compare(work, frame, algorithm, min_leaf, peer, max_features):
    inputs, target = frame.drop(columns="y").to_numpy(), frame.y.to_numpy()
    theirs = peer(min_samples_leaf=min_leaf, max_features=max_features, n_jobs=-1)
    treec.train(frame, "y", algorithm, n_trees=1)
    ours = best_time(lambda: treec.train(frame, "y", algorithm, min_leaf=min_leaf))
    report(
        f"{work}, min_leaf {min_leaf}", ours, "scikit-learn", best_time(lambda: theirs.fit(inputs, target)), 3
    )


def run():
    classes, numbers = workloads.numeric(100_000), workloads.regression(30_000)
    compare("Forest, 100,000 rows", classes, "forest", 50, RandomForestClassifier, "sqrt")
    compare("Forest, 100,000 rows", classes, "forest", 1, RandomForestClassifier, "sqrt")
    compare("Forest, 30,000 rows, regression", numbers, "forest", 15, RandomForestRegressor, 6)
    compare("Forest, 1,000 rows", classes.head(1_000), "forest", 1, RandomForestClassifier, "sqrt")
    compare("Bagging, 20,000 rows", classes.head(20_000), "bagging", 10, RandomForestClassifier, None)
