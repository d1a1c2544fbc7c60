"""Checking, comparing, explaining and refitting. A model is a `Model` or the path of its file."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from treec import ir
from treec.api.model import Model, _table
from treec.files import PathLike
from treec.workflow.model_files import load_model, parse_located, read_source

if TYPE_CHECKING:
    from treec.workflow.building import Built
    from treec.workflow.checking import Finding
    from treec.workflow.diffing import Diff


def check(model: Model | PathLike) -> list[Finding]:
    """Every error and note, in the order of the file. A `Model` is placed as `save` would write it."""
    from treec.workflow.checking import check_model

    if isinstance(model, Model):
        return check_model(*parse_located(model.compile("rules")))
    return check_model(*parse_located(read_source(model), str(model)))


def fmt(text: str) -> str:
    """The text of a model in the one layout."""
    from treec.workflow.formatting import format_text

    return format_text(text)


def diff(
    old: Model | PathLike,
    new: Model | PathLike,
    data: Any = None,
    *,
    target: str | None = None,
    limit: int = 50,
    **text: str,
) -> Diff:
    """The regions that the two decide differently; with `data`, also the rows that move."""
    from treec.workflow.diffing import diff_models

    return diff_models(_rules(old), _rules(new), None if data is None else _table(data, text), target, limit)


def build(config: PathLike | None = None, *, check: bool = False) -> list[Built]:
    """Write the files that a treec.toml or pyproject.toml lists; with `check`, only say which are stale."""
    from treec.workflow.building import build_project

    return build_project(config, check)


def _rules(model: Model | PathLike) -> ir.Model:
    return model.ir if isinstance(model, Model) else load_model(model)
