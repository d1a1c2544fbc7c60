"""Each learner beside its reference program, on the flights table. R needs rpart and C50."""

import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import CHAID
import numpy as np
import pandas as pd

import treec
from benchmarks import workloads
from benchmarks.cart import report_memory
from benchmarks.harness import best_time, report

_RPART = {"min_split": 20, "min_leaf": 7, "cp": 0.0001, "prune": "cv", "folds": 10, "missing": "surrogate"}
_IN_R = {
    "rpart": "rpart::rpart(y ~ ., d, cp = 0.0001, xval = 10)",
    "C5.0": "C50::C5.0(d[names(d) != 'y'], d$y)",
}


def time_in_r(call, frame, repeats):
    """The fit alone, at its quickest, without starting R or reading the file."""
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(Path(folder) / "d.csv", index=False)
        package = call.partition("::")[0]
        read = "d <- read.csv('d.csv', stringsAsFactors = TRUE)"
        timed = f"{{start <- Sys.time(); {call}; as.numeric(Sys.time() - start, units = 'secs')}}"
        script = f"library({package}); {read}; cat(min(replicate({repeats}, {timed})))"
        return float(subprocess.check_output(["Rscript", "-e", script], cwd=folder))


def time_pypi_chaid(frame):
    """It cannot bin, so it is given the numbers in deciles, outside the time."""
    numbers = frame.select_dtypes("number")
    binned = frame.assign(
        **{name: pd.qcut(numbers[name], 10, labels=False, duplicates="drop") for name in numbers}
    )
    kinds = {name: "ordinal" if name in numbers else "nominal" for name in frame if name != "y"}
    binned = binned.astype({name: object for name in frame if name not in numbers})
    options = {"max_depth": 3, "min_parent_node_size": 100, "min_child_node_size": 50}
    return best_time(lambda: CHAID.Tree.from_pandas_df(binned, kinds, "y", **options).build_tree())


def run():
    frame = workloads.flights()
    small_tables = {
        "Flights": frame.sample(200, random_state=0),
        "Numeric": workloads.numeric(200).replace({"y": {0: "no", 1: "yes"}}),
    }
    for work, algorithm, options, peer, target in [
        ("CART, 10 folds, cp 0.0001, surrogates", "cart", _RPART, "rpart", 5),
        ("C4.5", "c45", {}, "C5.0", 3),
        ("CHAID, depth 3", "chaid", {"min_split": 100, "min_leaf": 50}, "PyPI CHAID", 200),
    ]:
        train = partial(treec.train, frame, "y", algorithm, **options)
        train()
        if peer in _IN_R and not shutil.which("Rscript"):
            print(f"{work}: skipped, since Rscript is not on the PATH")
            continue
        theirs = time_in_r(_IN_R[peer], frame, 1) if peer in _IN_R else time_pypi_chaid(frame)
        report(work, best_time(train), peer, theirs, target)
        report_memory(work, frame, train)
        for name, few in small_tables.items() if peer in _IN_R else ():
            # Left to itself, treec would draw so small a table's folds three times, and rpart once.
            dealt = {"folds": "fold"} if "folds" in options else {}
            rows = few.assign(fold=np.arange(len(few)) % 10) if dealt else few
            ours = best_time(partial(treec.train, rows, "y", algorithm, **options | dealt), 20)
            report(f"{algorithm}, 200 rows of {name}", ours, peer, time_in_r(_IN_R[peer], few, 20), 1)
