"""treec train on 1,000 rows, as a whole process."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import best_times, report

DATA = Path(__file__).parents[1] / "examples" / "credit" / "credit_g.csv"
SCRIPT = f"""
import m2cgen, pandas, sklearn.tree
table = pandas.read_csv({str(DATA)!r})
tree = sklearn.tree.DecisionTreeClassifier(max_leaf_nodes=100)
tree.fit(pandas.get_dummies(table.drop(columns="class")), table["class"])
print(m2cgen.export_to_python(tree))
"""


def _python(*arguments, **variables):
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=os.environ | variables)


def _cold(train):
    with tempfile.TemporaryDirectory() as cache:
        train(NUMBA_CACHE_DIR=cache)


def run():
    script = partial(_python, "-c", SCRIPT)
    for algorithm in ("cart", "c45", "chaid"):
        train = partial(_python, "-m", "treec", "train", DATA, "--target", "class", "--algorithm", algorithm)
        train()
        cold, warm, theirs = best_times(partial(_cold, train), train, script, repeats=3, enough=60)
        report(f"{algorithm}, empty Numba cache", cold, "script", theirs, 0.25)
        report(f"{algorithm}, warm", warm, "script", theirs, 1)
