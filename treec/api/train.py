"""Training as programs call it."""

from typing import Any

from treec.api.model import Model


def train(data: Any, target: Any, algorithm: str = "cart", **options: Any) -> Model:
    """Learn a tree that predicts the column `target`, or a list of columns.

    `data` is a DataFrame, or the path of a CSV or Parquet file. `algorithm` is "cart", "c45", "chaid",
    "exhaustive-chaid", "id3" or "thaid". The options are those of `treec train --help`, with underscores.
    The model's `summary` says how each column was read, and how good the tree is.
    """
    from treec.learn import training

    return Model(*training.train(data, target, algorithm, None, **options))
