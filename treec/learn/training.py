"""From a table to a model."""

from importlib import import_module
from typing import Any

from treec import ir, progress
from treec.arrays import Threads
from treec.errors import TreecError, listed, show, suggest
from treec.learn.options import ALGORITHMS, OPTIONS, checked, names
from treec.learn.sample import read_sample
from treec.learn.summary import Summary


def train(
    data: Any, target: Any, algorithm: str = "cart", like: ir.Model | None = None, /, **given: Any
) -> tuple[ir.Model, Summary]:
    """With `like`, the inputs and outputs which that model declares are taken as it declares them."""
    if not isinstance(algorithm, str) or algorithm not in ALGORITHMS:
        raise TreecError(f"{show(algorithm)} is not an algorithm. {suggest(algorithm, ALGORITHMS)}")
    options = checked(given)
    for name in options:
        if (only := OPTIONS[name].only) and algorithm not in only:
            raise TreecError(
                f"The option {show(name)} does not apply to {algorithm}, only to {listed(only)}."
            )
    learner = algorithm if algorithm == "boost" else options.get("base", algorithm)
    sample = read_sample(data, _target_names(target), learner, options, like)
    with progress.task("Training"), Threads(options.get("threads")) as threads:
        module = import_module(f"treec.learn.{ALGORITHMS[algorithm]}")
        trained: tuple[ir.Model, Summary] = module.train(sample, algorithm, options, threads)
    return trained


def _target_names(target: Any) -> list[str]:
    try:
        found = names(target)
    except TreecError as error:
        raise TreecError(f"The target {error} Put it in the table, and give its column's name.") from None
    if not found:
        raise TreecError("Name the target: the column to predict.")
    return found
