"""Importing as programs call it."""

from collections.abc import Sequence
from typing import Any, Literal

from treec.api.model import Model


def from_model(
    source: Any,
    *,
    data: Any = None,
    target: str | None = None,
    columns: Sequence[str] | None = None,
    labels: Sequence[Any] | None = None,
    iterations: int | Literal["all", "best"] | None = None,
    name: str | None = None,
    **text: str,
) -> Model:
    """Rules that decide as another tool's model does.

    `source` is a fitted scikit-learn, LightGBM or XGBoost model, or the path of LightGBM's text file,
    XGBoost's JSON file or a PMML tree. `data`, the training table, supplies what the model does not record:
    which columns are whole numbers or booleans, and lost names and labels. `target` names the output,
    `columns` the inputs, and `labels` the classes in the order of their codes. `iterations` is how many
    rounds to keep. Other options, such as `encoding`, describe the file of `data`.
    """
    from treec.data.text import TextFormat
    from treec.importers.request import Request
    from treec.ir.validate import lookup
    from treec.workflow.importing import import_model

    known = ["data", "target", "columns", "labels", "iterations", "name", *TextFormat.__annotations__]
    for option in text:
        lookup(option, dict.fromkeys(known), "an option of importing")
    request = Request(target, name, columns, labels, iterations)
    if isinstance(own := getattr(source, "model_", None), Model):
        request.refuse("treec's own estimators", "target", "name", "columns", "labels", "iterations")
        return own
    return Model(import_model(source, request, data, TextFormat(**text)))
