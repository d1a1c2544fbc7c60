"""check, fmt and diff on ensembles, and what refuses them."""

import random

import pandas as pd
import pytest
from pictured import CREDIT, ENSEMBLE, TRAINED
from random_ensembles import random_ensemble
from random_models import random_rows
from samples import edited

import treec
from treec.passes.interpret import Interpreter
from treec.workflow.diff_report import FORMATS


def changed(old, new):
    return treec.parse(edited(old, new, ENSEMBLE))


PAIR = treec.parse(ENSEMBLE)


def test_check_names_the_tree():
    dead = "  when age < 20:\n    R3: score = 0\n  otherwise:\n    R2: score = 0.25"
    text = edited("  otherwise:\n    R2: score = 0.25", dead, ENSEMBLE) + 'expect age = 30 -> class = "bad"'
    errors = [found for found in treec.check(treec.parse(text)) if found.severity == "error"]
    assert [(found.tree, found.kind) for found in errors] == [("T2", "unreachable"), (None, "expectation")]
    assert "Tree T2: Rule R3 can never fire" in str(errors[0])
    assert "the ensemble decides" in str(errors[1])


def test_a_trained_forest_passes_check_and_fmt():
    model = treec.train(CREDIT, "class", "forest", n_trees=3)
    assert treec.check(model) == []
    assert treec.fmt(model.compile("rules")) == model.compile("rules")


def test_trees_that_add_the_same_are_proved_alike():
    assert treec.diff(PAIR, changed("age < 25", "age <= 24")).same
    halved = ENSEMBLE.replace("T2:", "T2 weight 2:").replace("0.25", "0.125").replace("0.5", "0.25")
    assert treec.diff(PAIR, treec.parse(halved)).same


def test_a_difference_comes_with_a_row():
    diff = treec.diff(PAIR, changed("duration > 24", "duration > 25"), CREDIT)
    assert not diff.same
    assert {region.example["duration"] for region in diff.regions} == {25}
    assert '"bad" -> "good"\n  example  duration = 25' in FORMATS["text"](diff)
    assert "| Was | Now | Example |" in FORMATS["markdown"](diff)


def test_against_a_single_tree():
    frame, tree = pd.read_csv(CREDIT), treec.load(TRAINED)
    assert treec.diff(PAIR, tree, frame).impact.changed == (PAIR.predict(frame) != tree.predict(frame)).sum()


def test_what_is_neither_proved_nor_shown_is_refused():
    with pytest.raises(treec.TreecError, match="may or may not differ"):
        treec.diff(PAIR, changed("0.25", "0.26"))


@pytest.mark.parametrize("seed", range(20))
def test_diff_neither_misses_nor_invents(seed):
    old, new = random_ensemble(seed, trees=3), random_ensemble(seed, trees=3)
    assert treec.diff(treec.Model(old), treec.Model(random_ensemble(seed, trees=3))).same
    first, second = random.Random(seed).sample(new.leaves, 2)
    first.decisions, second.decisions = second.decisions, first.decisions
    before, after = Interpreter(old), Interpreter(new)
    try:
        diff = treec.diff(treec.Model(old), treec.Model(new))
    except treec.TreecError as refusal:
        assert "may or may not differ" in str(refusal)
        return
    for region in diff.regions:
        assert before.answer(region.example).values == region.old.values != region.new.values
        assert after.answer(region.example).values == region.new.values
    if diff.same:
        assert all(before.answer(row) == after.answer(row) for row in random_rows(old, 100))


@pytest.mark.parametrize(
    ("job", "remedy"),
    [
        *(
            (lambda to=to: PAIR.compile(to), "sql, python or pmml")
            for to in ("jdm", "dmn", "csv", "markdown")
        ),
        (lambda: PAIR.compile("pmml", outputs="rule"), 'Leave "rule" out'),
        (lambda: treec.explain(PAIR, CREDIT), "distill"),
        (lambda: treec.refit(PAIR, CREDIT), "Train it again"),
    ],
)
def test_refusals(job, remedy):
    with pytest.raises(treec.TreecError, match=remedy):
        job()
