"""Ensembles as files, and what they mean."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from random_ensembles import random_ensemble
from random_models import random_rows

import treec
from treec.passes.interpret import Interpreter

BOOSTED = """treec 1
model m

input x: number
output y: category ["no", "yes"]

combine logistic base -0.5  # the prior odds

tree T1:
  when x <= 1:
    R1: score = 0.5
  otherwise:
    R2: score = 1  rows 7  interval [0.5, 1.5]

# half as strong
tree T2 weight 0.5:
  R1: score = 2

expect x = 0 -> y = "yes"
"""


def test_a_written_ensemble():
    model, frame = treec.parse(BOOSTED), pd.DataFrame({"x": [0, 5]})
    assert model.compile("rules") == BOOSTED
    assert model.n_leaves == 3
    assert model.predict_proba(frame)["yes"].tolist() == pytest.approx(
        [1 / (1 + math.exp(-1)), 1 / (1 + math.exp(-1.5))]
    )
    assert model.apply(frame).to_dict("list") == {"T1": ["R1", "R2"], "T2": ["R1", "R1"]}
    tied = treec.parse(BOOSTED.replace("base -0.5", "base -1.5"))
    assert tied.predict(frame).tolist() == ["no", "yes"]
    assert tied.fingerprint != model.fingerprint


@pytest.mark.parametrize("seed", range(40))
def test_the_evaluator_gives_the_interpreters_answers_and_files_round_trip(seed):
    rules = random_ensemble(seed)
    model, rows = treec.Model(rules), random_rows(rules, 60, seed)
    assert treec.parse(model.compile("rules")) == model == treec.parse(model.compile("json"))
    frame = pd.DataFrame({name: pd.Series([row[name] for row in rows], dtype=object) for name in rows[0]})
    answers = list(map(Interpreter(rules).answer, rows))
    decided = [answer.values[0] for answer in answers]
    if rules.outputs[0].labels:
        chances = [answer.probabilities[0] for answer in answers]
        np.testing.assert_allclose(model.predict_proba(frame), chances, rtol=0, atol=1e-15)
    elif rules.ensemble.method in ("exp", "logistic"):
        decided = pytest.approx(decided, rel=1e-15)
    assert model.predict(frame).tolist() == decided


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("logistic base", "logit base", r'7:9: .*Did you mean "logistic"'),
        ("combine logistic base -0.5", "", r'9:1: .*"combine average"'),
        ("logistic", "sum", "needs an output of a number"),
        ("logistic base -0.5", "softmax", "which label this tree scores"),
        ("tree T2", "tree T1", "two trees named"),
        ("weight 0.5", "weight 0", "above zero"),
        ("weight 0.5", 'for "no"', "something this tree can have"),
        ("  R1: score = 2\n", "", "16:1: .*indented under it"),
        ("score = 2", 'y = "no"', '"score"'),
        ("score = 2", "score = 1e300", "17:3: .*at most"),
        ("  when x", "  blend when x is missing\n  when x", "cannot blend"),
        ('y = "yes"', "R1", "No single rule"),
        ("[0.5, 1.5]", "[2, 1]", "the lower first"),
    ],
)
def test_mistakes(old, new, message):
    with pytest.raises(treec.TreecError, match=message):
        treec.parse(BOOSTED.replace(old, new))


def test_a_label_in_an_average_must_follow_its_counts():
    head = BOOSTED.partition("combine")[0]
    with pytest.raises(treec.TreecError, match='favour "yes"'):
        treec.parse(head + 'combine average\ntree T1:\n  R1: y = "no" counts {"no": 1, "yes": 2}\n')


@pytest.mark.parametrize("starts", [[], [1, 3], [0, 0], [0, 2], [0, 4], [3, 0]])
def test_json_trees_must_share_out_the_nodes(starts):
    document = json.loads(treec.parse(BOOSTED).compile("json"))
    document["trees"] = [{"name": f"T{place}", "node": node} for place, node in enumerate(starts)]
    with pytest.raises(treec.TreecError):
        treec.parse(json.dumps(document))
