"""CPU time and peak memory at ten times the rows, columns, labels, classes, leaves and rules."""

import gc
import time
import tracemalloc
from dataclasses import replace
from functools import cache, partial
from itertools import cycle

import numpy as np
import pandas as pd

import treec
from benchmarks.harness import best_times, duration, verdict
from benchmarks.parsing import HEAD, list_text
from treec.learn.options import ALGORITHMS
from treec.workflow.targets import TARGETS

_MOST_TIME, _MOST_MEMORY = 13, 10
_ENOUGH_SECONDS = 1
_SLACK_BYTES = 100_000  # containers grow by doubling, and numbers by digits


@cache
def table(rows=2_000, columns=5, labels=10, classes=2):
    """Each class is a band of a noisy sum of two numbers and a label's effect."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x")
    codes = random.integers(labels, size=rows)
    score = frame.x0 + frame.x1 + random.normal(size=labels)[codes] + random.normal(size=rows)
    return frame.assign(
        kind=pd.Categorical([f"k{code}" for code in codes]),
        y=pd.qcut(score, classes, labels=[f"c{code}" for code in range(classes)]).cat.as_unordered(),
    )


class Subject:
    """A model, some rows for it, and a copy with one decision changed."""

    def __init__(self, text, rows):
        self.text, self.rows, self._model = text, rows, treec.parse(text)
        self.json, self._edited = self._model.compile("json"), treec.parse(text)
        decision, labels = self._edited.ir.leaves[-1].decisions[0], self._model.ir.outputs[0].labels
        decision.value = labels[decision.value == labels[0]]

    # Each use gets a model that has nothing cached.
    model = property(lambda self: treec.Model(replace(self._model.ir)))
    edited = property(lambda self: treec.Model(replace(self._edited.ir)))


@cache
def trained(leaves=40, **shape):
    rows = table(**shape)
    model = treec.train(rows[:20_000], "y", max_leaves=leaves, prune="none", min_leaf=1)
    return Subject(model.compile("rules"), rows[:500] if "rows" not in shape else rows)


def _written(text):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        random.integers(18, [200_000, 9_000, 80], (500, 3)), columns=["income", "debt", "age"]
    )
    drawn = {"housing": ["own", "rent", "family", "other"], "decision": ["approve", "decline"]}
    return Subject(text, rows.assign(**{name: random.choice(each, 500) for name, each in drawn.items()}))


def _lookup(n_rules):
    """A rule for each of many scattered values of one input."""
    arms = [
        f'when debt = {number * 7_919 % 100_003}:\n  R{number}: decision = "{decision}"\n'
        for number, decision in zip(range(n_rules - 1), cycle(["approve", "decline"]))
    ]
    return _written(HEAD + "".join(arms) + 'otherwise:\n  rest: decision = "approve"\n')


ON_ROWS = {
    "predict": lambda it: it.model.predict(it.rows),
    "evaluate": lambda it: treec.evaluate(it.model, it.rows),
    "refit": lambda it: treec.refit(it.model, it.rows),
    "explain": lambda it: treec.explain(it.model, it.rows),
    "diff": lambda it: treec.diff(it.model, it.edited, it.rows),
    "report": lambda it: treec.report(it.model, it.rows),
}
JOBS = {
    "parse": lambda it: treec.parse(it.text),
    "parse JSON": lambda it: treec.parse(it.json),
    **{f"compile to {target}": lambda it, target=target: it.model.compile(target) for target in TARGETS},
    "check": lambda it: treec.check(it.model),
    "show": lambda it: treec.show(it.model, "all").text,
    "show as SVG": lambda it: treec.show(it.model, "all").svg,
    **ON_ROWS,
}
VERIFY = {"verify": lambda it: treec.verify(it.model)}
_SIZED = {"bagging": {"n_trees": 3}, "forest": {"n_trees": 5}, "boost": {"n_trees": 3}}
_SIZED |= {"bayes": {"steps": 500, "chains": 1}, "distill": {"n_trees": 3, "max_leaves": 8}}
LEARNERS = {
    **{name: {"algorithm": name, **_SIZED.get(name, {})} for name in ALGORITHMS},
    "winnowing": {"winnow": True, "prune": "none", "max_leaves": 30},
    "a rule set": {"rule_set": True, "prune": "none", "max_leaves": 30},
}
TRAINING = {
    f"train {title}": partial(treec.train, target="y", **options) for title, options in LEARNERS.items()
}
BY_LEAVES = {
    f"train {title}": lambda leaves, options=options: treec.train(
        table(20_000), "y", max_leaves=leaves, prune="none", min_leaf=1, **options
    )
    for title, options in {"cart": {}, "a rule set": {"rule_set": True}}.items()
}
# What grows, from which size, what the jobs are given at a size, and the jobs.
SERIES = [
    ("rows", 3_000, table, TRAINING),
    ("rows", 10_000, lambda size: trained(rows=size), ON_ROWS),
    (
        "rows",
        250,
        lambda size: trained(rows=size),
        {"verify": lambda it: treec.verify(it.model, data=it.rows)},
    ),
    ("columns", 5, lambda size: table(columns=size), TRAINING),
    ("columns", 20, lambda size: trained(60, columns=size), JOBS | VERIFY),
    ("labels", 30, lambda size: table(5_000, labels=size), TRAINING),
    ("labels", 200, lambda size: trained(10, labels=size, rows=5_000), JOBS | VERIFY),
    ("classes", 5, lambda size: table(classes=size), TRAINING),
    ("classes", 20, lambda size: trained(classes=size), JOBS | VERIFY),
    ("leaves", 200, int, BY_LEAVES),
    ("leaves", 100, lambda size: trained(size, rows=20_000), JOBS),
    ("leaves", 25, lambda size: trained(size, rows=20_000), VERIFY),
    ("overlapping rules", 100, lambda size: _written(list_text(size)), JOBS),
    ("overlapping rules", 10, lambda size: _written(list_text(size)), VERIFY),
    ("rules on one input", 200, _lookup, JOBS),
    ("rules on one input", 25, _lookup, VERIFY),
]


def peak_memory(work):
    """Python's objects and NumPy's arrays, but not a database engine's own."""
    gc.collect()
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _ten_times(work):
    for _ in range(10):
        work()


def measure(title, small, large):
    small()  # imports modules and loads kernels
    # Ten small jobs are timed as one. A short run finds a quiet moment of the machine more often than a long.
    tenfold, after = best_times(
        partial(_ten_times, small), large, repeats=15, enough=_ENOUGH_SECONDS, clock=time.process_time
    )
    before = tenfold / 10
    least, most = peak_memory(small), peak_memory(large)
    figures = f"time {after / before:4.1f}x, memory {most / least:4.1f}x"
    shortfall = max(after / before / _MOST_TIME, most / (least + _SLACK_BYTES) / _MOST_MEMORY)
    outcome = verdict(f"{title}: {figures}", shortfall)
    print(f"{title:<58}{duration(after):>8} {most / 1e6:6.1f} MB  {figures}  {outcome}", flush=True)


def run():
    print(f"Time may grow {_MOST_TIME}x, and memory {_MOST_MEMORY}x.")
    for dimension, size, make, jobs in SERIES:
        small, large = make(size), make(10 * size)
        for name, job in jobs.items():
            measure(
                f"{size:,} to {10 * size:,} {dimension}: {name}", partial(job, small), partial(job, large)
            )
