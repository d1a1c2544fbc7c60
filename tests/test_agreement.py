"""One answer from the evaluator, generated Python, SQL and re-parsed rules, on public data and at size."""

from functools import cache

import pandas as pd
import pytest
import reference
from engines import on
from random_models import bushy_model, chain_model
from test_conformance import assert_agrees
from test_generated_python import loaded

import treec
from treec.collector import collector_paused
from treec.passes.interpret import Interpreter
from treec.passes.probes import probe_rows

FOR_BOTH_TASKS = ["cart", "cart surrogate", "chaid", "exhaustive-chaid"]
FOR_CLASSES = ["c45", "c45 blend", "id3", "thaid"]


@cache
def trained(name, learner):
    frame, target = reference.load(name)
    algorithm, *missing = learner.split()
    return treec.train(
        frame, target=target, algorithm=algorithm, **dict(zip(["missing"], missing, strict=False))
    ), frame


def combinations(test):
    pairs = [(name, learner) for name in reference.SETS for learner in FOR_BOTH_TASKS]
    pairs += [(name, learner) for name in reference.SETS for learner in FOR_CLASSES if _classifies(name)]
    return reference.needed(pytest.mark.parametrize(("name", "learner"), pairs or [("absent", "cart")])(test))


def _classifies(name):
    return reference.SETS[name]["task"] == "classification"


@combinations
@on("sqlite", "postgres", large=["duckdb"])
def test_generated_code_agrees_on_every_row_and_probe(engine, name, learner):
    model, frame = trained(name, learner)
    assert_agrees(model, engine, data=frame.drop_duplicates())


@combinations
def test_the_evaluator_agrees_on_every_row_and_probe(name, learner):
    model, frame = trained(name, learner)
    rows = frame.drop_duplicates().astype(object)
    rows = rows.where(rows.notna(), None).to_dict("records") + probe_rows(model.ir)
    table = pd.DataFrame(rows)
    answers = list(map(Interpreter(model.ir).answer, rows))
    assert model.apply(table).tolist() == [answer.rule for answer in answers]
    assert model.predict(table).tolist() == [answer.values[0] for answer in answers]
    if model.ir.outputs[0].labels:
        assert list(map(tuple, model.predict_proba(table).to_numpy())) == [
            a.probabilities[0] for a in answers
        ]


EXTREMES = pytest.mark.parametrize(
    ("build", "size"), [(chain_model, 5_000), pytest.param(bushy_model, 100_000, marks=pytest.mark.large)]
)


def extreme(build, size):
    """The model, some rows, and their rules."""
    with collector_paused():
        model = build(size)
        names = [declared.name for declared in model.inputs]
        rows = [dict.fromkeys(names, value) for value in (None, 0.0, 333.3, 2500.0, 1e6)]
        return treec.Model(model), rows, [answer.rule for answer in map(Interpreter(model).answer, rows)]


@EXTREMES
def test_very_deep_and_very_large_trees_run_as_python(build, size):
    model, rows, rules = extreme(build, size)
    module = loaded(model)
    assert [module.score(row)["rule"] for row in rows] == rules


@EXTREMES
@on(large=["duckdb"])
def test_very_deep_and_very_large_trees_run_as_sql(engine, build, size):
    model, rows, rules = extreme(build, size)
    engine.create("extreme", dict.fromkeys(rows[0], "DOUBLE"), [row.values() for row in rows])
    found = engine.rows(model.compile("sql", table="extreme", outputs="rule", columns=[]))
    assert [rule for (rule,) in found] == rules
