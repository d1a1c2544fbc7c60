"""treec predict on large files, as a whole process: time against a script, and peak memory."""

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from sklearn.tree import DecisionTreeClassifier

import treec
from benchmarks.harness import best_time, duration, report
from benchmarks.workloads import numeric

_LOAD = "import pandas, pickle; tree = pickle.load(open('tree.pickle', 'rb')); "
SCRIPTS = {  # with the ratio to reach; the second does less, and reads with pandas' fastest engine
    "all columns": (
        "rows = pandas.read_csv('rows.csv'); "
        "rows.assign(prediction=tree.predict(rows)).to_csv('out.csv', index=False)",
        2,
    ),
    "labels only": (
        "rows = pandas.read_csv('rows.csv', engine='pyarrow'); "
        "pandas.Series(tree.predict(rows)).to_csv('out.csv', index=False)",
        None,
    ),
}
# A child's peak counts the memory of its parent, so a small process starts the one to be measured.
PEAK_KB = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def run():
    frame = numeric()
    rows, sample = pa.table(frame.drop(columns="y")), frame[:100_000]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def python(*arguments):
            return subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)

        model = treec.train(sample, "y", max_depth=10, prune="none")
        model.save(folder / "m.rules")
        model.predict(sample)  # fills Numba's cache
        tree = DecisionTreeClassifier(max_depth=10).fit(sample.drop(columns="y"), sample.y)
        (folder / "tree.pickle").write_bytes(pickle.dumps(tree))
        pyarrow.csv.write_csv(rows, folder / "rows.csv")
        predict = ["-m", "treec", "predict", "m.rules"]
        ours = best_time(lambda: python(*predict, "rows.csv", "-o", "out.csv"))
        for title, (script, target) in SCRIPTS.items():
            theirs = best_time(lambda script=script: python("-c", _LOAD + script))
            report(f"1M rows of CSV; the script writes {title}", ours, "script", theirs, target)
        # One row group, which is the hardest for a reader to take in parts.
        pyarrow.parquet.write_table(
            pa.concat_tables([rows] * 10), folder / "rows.parquet", 10**7, use_dictionary=False
        )
        for title, file in (("1M rows of CSV", "rows.csv"), ("10M rows of Parquet", "rows.parquet")):
            peaks = []
            arguments = ["-c", PEAK_KB, sys.executable, *predict, file, "-o", f"out.{file}"]
            seconds = best_time(lambda a=arguments, p=peaks: p.append(int(python(*a).stdout) / 1000), 1)
            verdict = "met" if peaks[0] < 1000 else "MISSED"
            print(f"{title:<44} treec {duration(seconds):>8}  peak {peaks[0]:.0f} MB  under 1 GB: {verdict}")
