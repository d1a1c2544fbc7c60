"""Training as programs call it."""

from os import PathLike
from typing import Any

from treec.api.importing import from_model
from treec.api.model import Model, load
from treec.collector import collector_paused


def train(data: Any, target: Any, algorithm: str = "cart", **options: Any) -> Model:
    """Learn a model that predicts the column `target`, or a list of columns.

    `data` is a table, or the path of one. The algorithms and options are those of `treec train --help`, with
    underscores. The model's `summary` says how each column was read, and how good the model is.
    """
    from treec.learn import training

    if (teacher := options.get("teacher")) is not None:
        if not isinstance(teacher, Model):
            teacher = load(teacher) if isinstance(teacher, str | PathLike) else from_model(teacher)
        options["teacher"] = teacher.ir
    with collector_paused():
        return Model(*training.train(data, target, algorithm, None, **options))
