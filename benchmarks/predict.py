"""model.predict, on a tree of about 980 leaves."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

import treec
from benchmarks import workloads
from benchmarks.harness import best_time, report

_LEAVES = 980


def run():
    frame = workloads.numeric()
    sample, inputs = frame.head(100_000), frame.drop(columns="y")
    model = treec.train(sample, "y", max_leaves=_LEAVES, prune="none", min_leaf=1)
    peer = DecisionTreeClassifier(max_leaf_nodes=_LEAVES, random_state=0).fit(
        inputs.head(len(sample)), sample.y
    )

    def compare(work, method, table, target=None):
        ours, theirs = (
            best_time(lambda each=each: getattr(each, method)(table), 15) for each in (model, peer)
        )
        report(work, ours, "scikit-learn", theirs, target)

    compare("1M rows, float32 frame", "predict", inputs, 2)
    compare("1M rows, float64 frame", "predict", inputs.astype(np.float64), 2)
    compare("1M rows, probabilities", "predict_proba", inputs)
    compare("200 rows", "predict", inputs.head(200))
    compare("one row", "predict", inputs.head(1))
