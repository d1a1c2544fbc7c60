"""Bayesian CART beside greedy CART: the time, the size and the held-out accuracy."""

import time

import treec
from benchmarks import workloads
from benchmarks.harness import duration

_HELD_OUT = 20_000


def run():
    tables = {
        "Numeric": workloads.numeric(120_000),
        "Flights": workloads.flights().sample(frac=1, random_state=0),
    }
    learners = {"cart": ("cart", {}), "bayes": ("bayes", {}), "bayes, average": ("bayes", {"average": True})}
    for algorithm in ("cart", "bayes"):
        treec.train(tables["Flights"][:500], "y", algorithm)  # loads the kernels
    for name, frame in tables.items():
        test = frame[-_HELD_OUT:]
        for n_rows in (1_000, 100_000):
            for title, (algorithm, options) in learners.items():
                start = time.perf_counter()
                model = treec.train(frame[:n_rows], "y", algorithm, **options)
                seconds, accuracy = time.perf_counter() - start, (model.predict(test) == test.y).mean()
                print(
                    f"{name}, {n_rows:>7,} rows  {title:<15}{duration(seconds):>8}  "
                    f"{model.n_leaves:>7,} rules  accuracy {accuracy:.4f}",
                    flush=True,
                )
