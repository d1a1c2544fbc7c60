"""treec train on 1,000 rows, as a whole process."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import best_time, report

DATA = Path(__file__).parents[1] / "examples" / "credit" / "credit_g.csv"
SCRIPT = f"""
import m2cgen, pandas, sklearn.tree
table = pandas.read_csv({str(DATA)!r})
tree = sklearn.tree.DecisionTreeClassifier(max_leaf_nodes=100)
tree.fit(pandas.get_dummies(table.drop(columns="class")), table["class"])
print(m2cgen.export_to_python(tree))
"""


def run():
    theirs = best_time(
        lambda: subprocess.run([sys.executable, "-c", SCRIPT], check=True, capture_output=True)
    )
    for algorithm in ("cart", "c45", "chaid"):
        with tempfile.TemporaryDirectory() as cache:
            command = [
                sys.executable,
                "-m",
                "treec",
                "train",
                DATA,
                "--target",
                "class",
                "--algorithm",
                algorithm,
            ]

            def train(command=command, cache=cache):
                subprocess.run(
                    command, check=True, capture_output=True, env={**os.environ, "NUMBA_CACHE_DIR": cache}
                )

            report(f"{algorithm}, empty Numba cache", best_time(train, 1), "script", theirs, 0.25)
            report(f"{algorithm}, warm", best_time(train), "script", theirs, 1)
