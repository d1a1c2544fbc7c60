"""Data for fitting other libraries' models, and the comparison of an imported model with its source."""

import math
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from test_generated_python import loaded

import treec
from treec import ir

NUMBERS = ["duration", "credit_amount", "age", "ratio", "balance"]
LABELS = ["checking_status", "purpose", "housing"]


@cache
def _loans():
    frame = pd.read_csv(Path(__file__).parent.parent / "examples/credit/credit_g.csv").head(400)
    random = np.random.default_rng(0)
    frame["ratio"] = frame.credit_amount / frame.duration / 100
    frame["balance"] = (frame["class"] == "good") * random.integers(0, 2, len(frame)) * 0.3 + random.choice(
        [0, 0, -0.7, 0.1, 1.3], len(frame)
    )
    return frame


def loans(gaps=True):
    """The inputs, and a target of two classes, of three, and of numbers."""
    frame, random = _loans(), np.random.default_rng(1)
    inputs = frame[NUMBERS + LABELS].astype(dict.fromkeys(NUMBERS, float) | dict.fromkeys(LABELS, object))
    if gaps:
        for name in ("duration", "ratio", "checking_status", "housing"):
            inputs.loc[random.random(len(frame)) < np.where(frame["class"] == "bad", 0.25, 0.05), name] = (
                np.nan
            )
    size = frame.credit_amount / 1000 + (frame["class"] == "bad") * 3 + frame.purpose.str.len() / 4
    three = np.where(frame["class"] == "bad", "refuse", np.where(frame.housing == "own", "accept", "refer"))
    return inputs, {"two": frame["class"].to_numpy(), "three": three, "number": size.to_numpy()}


def hard_rows(model, frame, *, gaps=True, unseen=True):
    """The frame, rows that reach each threshold with values on and about it, gaps, and new labels."""
    rows = frame.to_dict("records")
    reaching = {}  # by tree and rule, a row
    applied = pd.DataFrame(model.apply(frame))
    for place, column in enumerate(applied):
        reaching.update({(place, rule): row for rule, row in zip(applied[column], rows, strict=True)})
    found, kinds = list(rows), {declared.name: declared.kind for declared in model.ir.inputs}
    for place, tree in enumerate(model.ir.trees):
        for choice in tree.choices:
            for arm in choice.arms[:-1]:
                below = [
                    reaching[key] for leaf in ir.leaves(arm.child) if (key := (place, leaf.id)) in reaching
                ]
                for test in ir.comparisons(arm.condition):
                    if kinds[test.input] in ("number", "integer"):
                        values = [near for value in test.values for near in _about(value, frame[test.input])]
                        found += [{**(below or rows)[0], test.input: value} for value in values]
    for name, column in frame.items():
        is_text = not pd.api.types.is_numeric_dtype(column)
        odd = [np.nan] * (gaps and column.dtype.kind not in "ib") + ["never seen"] * (unseen and is_text)
        found += [
            {**row, name: value} for value in odd + [0] * (column.dtype.kind == "f") for row in rows[:12]
        ]
    hard = pd.DataFrame(found)
    for name, column in frame.select_dtypes("category").items():
        new = sorted(set(hard[name].dropna()) - set(column.cat.categories))
        hard[name] = pd.Categorical(hard[name], [*new, *column.cat.categories], column.cat.ordered)
    return hard.astype(frame.select_dtypes(exclude="category").dtypes)


def _about(value, column):
    if column.dtype.kind in "ib":
        return [math.floor(value) + step for step in (-1, 0, 1)]
    if abs(value) > 1e38:
        return []
    doubles, single = [math.nextafter(value, end) for end in (-math.inf, value, math.inf)], np.float32(value)
    return doubles + [float(np.nextafter(single, np.float32(end))) for end in (-np.inf, single, np.inf)]


def assert_imports(source, frame, precision=1e-12, *, model=None, gaps=True, unseen=True, **options):
    """The evaluator gives the source's answers, and the model survives its files. Returns it and the rows."""
    model = model or treec.from_model(source, **options)
    assert treec.parse(model.compile("rules")) == model == treec.parse(model.compile("json"))
    rows = hard_rows(model, frame, gaps=gaps, unseen=unseen)
    with warnings.catch_warnings(action="ignore"):
        expected = source.predict(rows)
        chances = source.predict_proba(rows) if model.ir.outputs[0].labels else None
    if chances is None:
        np.testing.assert_allclose(model.predict(rows), expected, rtol=precision, atol=precision)
    else:
        np.testing.assert_allclose(model.predict_proba(rows), chances, rtol=0, atol=precision)
        assert model.predict(rows).tolist() == expected.tolist()
    assert len(np.unique(expected if chances is None else chances)) > 1
    generated = loaded(model)
    decided = [generated.predict(row) for row in rows.to_dict("records")]
    if chances is None:
        np.testing.assert_allclose(decided, expected, rtol=precision, atol=precision)
    else:
        assert decided == expected.tolist()
    return model, rows
