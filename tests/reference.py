"""Public data sets, with the trees that rpart, J48 and CHAID programs grow on them."""

import json
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

FOLDER = Path(__file__).parents[2] / "shared" / "reference"
SETS = json.loads((FOLDER / "datasets.json").read_text()) if FOLDER.is_dir() else {}
needed = pytest.mark.skipif(not SETS, reason="the reference data (../shared/reference) is not here")


def names(task=None):
    """For `parametrize`. `task` is "classification" or "regression"."""
    found = [name for name, about in SETS.items() if task in (None, about["task"])]
    return found or [pytest.param("absent", marks=needed)]


@cache
def _frame(name):
    about = SETS[name]
    text = dict.fromkeys(about["levels"], str)
    frame = pd.read_csv(FOLDER / "data" / f"{name}.csv", keep_default_na=False, na_values=[""], dtype=text)
    return frame.astype({column: pd.CategoricalDtype(levels) for column, levels in about["levels"].items()})


def load(name):
    """The table, with the level orders that the references had, and its target."""
    return _frame(name).copy(), SETS[name]["target"]


def expected(name, program):
    return json.loads((FOLDER / "expected" / f"{name}.{program}.json").read_text())
