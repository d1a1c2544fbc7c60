"""Every engine against the interpreter: hand-written, random and trained models, small and large."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from engines import ENGINES, on
from random_models import bushy_model, chain_model, random_model, random_rows
from samples import CREDIT_LIMIT

import treec
from treec import ir
from treec.backends.sql.dialects import DIALECTS
from treec.backends.sql.job import Job
from treec.backends.sql.proof import expected_value, probe_table
from treec.backends.sql.query import Binding
from treec.passes.interpret import Interpreter
from treec.passes.probes import probe_rows
from treec.workflow.verify_sql import generated_scorers

SLOW = ("spark", "trino", "bigquery")  # at compiling a query

AWKWARD = r"""
treec 1
model `a "model" */ ${x}\\`
input `Annual Income`: number missing [-999, 0]
input `select`: category ["parent's", "a\"b", "end\\", "a${x}b", "a", "A", "a ", "é", "😀", "", "2\n3"]
input `a.b`: category [1, -2, 9007199254740993] missing [0]
input `it's "q"`: timestamp
input t: boolean
output `order`: category ["it's", "b\\", "${x}", "ß", "ss"]

when `select` in ["parent's", "a", "é", "😀"]:
  `R'1`: order = "it's"
when `select` in ["a\"b", "end\\", "a${x}b", "", "2\n3"] and t = true:
  `R\\`: order = "b\\"
when `select` = "a " or `a.b` = 9007199254740993:
  `${R}`: order = "${x}"
when `Annual Income` in [0.1, 0.7200500071048737, 1e-310, 1e300] or `Annual Income` < -1e-250:
  r4: order = "ß"
when `it's "q"` between 2024-03-10T02:30:00 and 2024-11-03T05:30:00.000001:
  R4: order = "ss"  counts {"ss": 2, "ß": 1}
otherwise:
  `-- R6`: order = "it's"
"""


def assert_agrees(model, engine, **options):
    result = treec.verify(
        model if isinstance(model, treec.Model) else treec.Model(model), db=engine, **options
    )
    assert result.ok, str(result)
    assert result.compared[engine.dialect] > 0


def assert_agrees_on_a_table(model, engine):
    """An engine may plan a query over a table in another way than one over rows written into it."""
    probes = probe_table(Job(model, DIALECTS[engine.dialect], Binding()), random_rows(model, 100))
    storage = "ENGINE = Memory" if engine.dialect == "clickhouse" else ""
    engine.run("DROP TABLE IF EXISTS kept_rows")
    engine.run(f"CREATE TABLE kept_rows {storage} AS SELECT * FROM {probes} AS probes")
    assert_agrees(model, engine, table="kept_rows")


@pytest.mark.parametrize("text", [CREDIT_LIMIT, AWKWARD], ids=["credit_limit", "awkward"])
def test_hand_written_models(engine, text):
    assert_agrees(treec.parse(text), engine)


@pytest.mark.parametrize("blends", [False, True])
def test_random_models(engine, blends):
    for seed in range(8 if engine.dialect in SLOW else 20):
        assert_agrees(random_model(seed, leaves=1 + seed * 3 % 20, blends=blends), engine)


@on(*(name for name in ENGINES if name != "bigquery"))  # ZetaSQL stores nothing
@pytest.mark.parametrize("seed", range(4))
def test_random_models_on_a_stored_table(engine, seed):
    assert_agrees_on_a_table(random_model(seed, awkward=False, blends=seed > 0), engine)


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    n = 600
    frame = pd.DataFrame(
        {
            "Annual Income": rng.lognormal(10, 0.5, n).round(2),
            "ratio": rng.random(n).astype("float32"),
            "late": rng.poisson(1.2, n),
            "home": rng.choice(["own", "Own", "parent's", "a\\b"], n),
            "grade": pd.Categorical(rng.choice(list("ABCD"), n), list("ABCD"), ordered=True),
            "insured": rng.random(n) < 0.4,
            "opened": pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 700, n), "D"),
        }
    )
    risk = frame["ratio"] * 2 + frame["late"] / 2 + (frame["home"] == "own") - frame["insured"]
    risk += frame["grade"].cat.codes / 3 + (frame["opened"] > "2024") - frame["Annual Income"] / 30_000
    for column in ("Annual Income", "ratio", "home", "grade"):
        frame[column] = frame[column].mask(rng.random(n) < 0.1)
    return frame.assign(risk=risk, status=pd.qcut(risk + rng.normal(0, 0.3, n), 3, ["good", "late", "bad"]))


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("status", {"algorithm": "cart"}),
        ("status", {"algorithm": "cart", "missing": "surrogate"}),
        ("risk", {"algorithm": "cart", "missing": "surrogate"}),
        (["status", "risk"], {"algorithm": "cart"}),
        ("status", {"algorithm": "c45"}),
        ("status", {"algorithm": "c45", "missing": "blend"}),
        ("status", {"algorithm": "chaid"}),
        ("risk", {"algorithm": "exhaustive-chaid"}),
        ("status", {"algorithm": "id3"}),
        ("status", {"algorithm": "thaid"}),
    ],
    ids=str,
)
def test_trained_models(engine, loans, target, options):
    frame = loans.drop(columns=[name for name in ("status", "risk") if name not in target])
    model = treec.train(frame, target=target, max_depth=4, **options)
    assert model.n_leaves > 1
    assert_agrees(model, engine, data=frame, sample=100)


@cache
def probed(build, size):
    model = build(size)
    rows = probe_rows(model, 1_000)
    return model, rows, list(map(Interpreter(model).answer, rows))


def assert_runs(engine, build, size):
    """For large models, where all that `verify` does would take too long on each engine."""
    model, rows, answers = probed(build, size)
    for scorer in generated_scorers(Job(model, DIALECTS[engine.dialect], Binding()), engine):
        for found, answer in zip(scorer.on_rows(rows), answers, strict=True):
            assert found == {column: expected_value(column, answer, "") for column in found}


def test_twenty_surrogates_deep_in_a_tree(engine):
    tree = bushy_model(100)
    spares = tuple(ir.Input(f"s{place}", ir.Kind.NUMBER) for place in range(20))
    deepest = tree.choices[-1]
    parts = [next(ir.comparisons(deepest.arms[0].condition))]
    parts += [ir.Comparison(spare.name, ir.Op.LE, (1.5,)) for spare in spares]
    deepest.arms[0].condition = ir.FirstKnown(tuple(parts), True)
    assert_agrees(ir.Model("surrogates", tree.inputs + spares, tree.outputs, tree.root), engine)


def test_a_tree_of_1500_leaves(engine):
    assert_runs(engine, bushy_model, 1500)


def test_a_chain_of_1500_rules(engine):
    assert_runs(engine, chain_model, 1500)


@on("postgres", large=["duckdb", "sqlite"])
def test_a_tree_of_20000_leaves(engine):
    assert_runs(engine, bushy_model, 20_000)


@on("sqlite")
@pytest.mark.parametrize("limits", [{"piece": (40, "({})")}, {"max_nesting": 1}], ids=str)
def test_reshaping_for_an_engines_limits_keeps_every_answer(engine, monkeypatch, limits):
    monkeypatch.setitem(DIALECTS, "sqlite", replace(DIALECTS["sqlite"], **limits))
    for seed in range(24):
        assert_agrees(random_model(seed, leaves=10, blends=seed % 2 == 0), engine)


def blended(model):
    for choice in model.choices:
        choice.blend = ir.Blend(
            ir.Comparison(next(ir.comparisons(choice.arms[0].condition)).input, ir.Op.MISSING)
        )
    return ir.Model(model.name, model.inputs, model.outputs, model.root)


def test_blends_as_deep_as_the_dialect_allows(engine):
    assert_agrees(blended(chain_model(DIALECTS[engine.dialect].max_blend_depth)), engine)


def test_blends_throughout_a_bushy_tree(engine):
    assert_agrees(blended(bushy_model(60)), engine)
