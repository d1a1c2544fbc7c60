"""What the report says. test_in_browser.py drives it."""

import re
import sqlite3
from html import unescape
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pictured import CREDIT, ENSEMBLE, LOANS, TRAINED, marked_up
from random_models import bushy_model, random_model
from samples import CREDIT_LIMIT
from small_models import joined, policy_list

import treec
from treec import ir
from treec.cli import main
from treec.workflow.report.pruning import pruning_path

FRAME = pd.read_csv(CREDIT)


def words(html):
    body = re.sub("<(style|script)>.*?</\\1>", "", html, flags=re.S)
    return " ".join(unescape(re.sub("<[^>]*>", " ", body)).split())


def test_without_data_every_figure_is_labelled_as_training():
    text = words(treec.report(TRAINED, positive="bad").html)
    assert "These are the training rows, so the scores are optimistic" in text
    assert "Accuracy 75.6% against 70.0% for always deciding “good”" in text
    for heading in ("Which inputs matter", "Confusion matrix", "Gains", "Every branch", "Every rule"):
        assert f"{heading} training rows" in text
    assert "R1 checking_status is >=200 or no checking SQL" in text
    assert "leave out 1 rule with no counts" in words(treec.report(LOANS).html)


def test_with_data_the_figures_are_those_of_its_rows():
    model, rows = treec.load(LOANS), FRAME[::3]
    text = words(treec.report(model, rows, title="A third").html)
    right = model.predict(rows) == rows["class"]
    assert text.startswith("A third")
    assert f"Accuracy {right.mean():.1%}" in text
    assert "Confusion matrix evaluation rows" in text
    own = model.apply(rows) == "R1"
    assert f" good {own.sum()} {own.mean():.1%} {right[own].mean():.1%} " in text


def test_a_rule_lists_its_whole_path():
    text = words(treec.report(LOANS).html)
    assert (
        "R4 checking_status is 0<=X<200 or <0 or missing/unknown duration > 24 and ≤ 47 savings_status is "
        "100<=X<500, 500<=X<1000 or <100 or missing/unknown "
        "unless credit_amount > 10,000 and duration > 36 SQL"
    ) in text


def test_each_rules_sql_selects_its_rows():
    model, database = treec.load(LOANS), sqlite3.connect(":memory:")
    FRAME.to_sql("loans", database)
    clauses = re.findall(">(WHERE .*?)</pre>", treec.report(model, dialect="sqlite").html, re.S)
    fired = model.apply(FRAME)
    for leaf, clause in zip(model.ir.leaves, clauses, strict=True):
        found = database.execute(f'SELECT "index" FROM loans {unescape(clause)}').fetchall()
        assert [row for (row,) in found] == list(FRAME.index[fired == leaf.id])
    database.close()


def subtrees(model, rows, trained):
    """Every way to cut the tree back: its rules, its loss on the training rows, and on the others."""
    is_number = not model.outputs[0].labels
    fired = [treec.Model(model).apply(part) for part in (trained, rows)]

    def as_one(arms):
        ids = [leaf.id for arm in arms for leaf in ir.leaves(arm.child)]
        own, other = (part["y"][rules.isin(ids)] for part, rules in zip((trained, rows), fired, strict=True))
        if is_number:
            return 1, *(((part - own.mean()) ** 2).sum() for part in (own, other))
        return 1, *((part != own.mode()[0]).sum() for part in (own, other))

    def cuts(arms):
        if len(arms) == 1:
            return cuts(arms[0].child.arms) if isinstance(arms[0].child, ir.Choice) else [as_one(arms)]
        firsts, rests = cuts(arms[:1]), cuts(arms[1:])
        return [as_one(arms), *(tuple(np.add(first, rest)) for first in firsts for rest in rests)]

    return np.array(cuts(model.root.arms), float)


@pytest.mark.parametrize("target", ["class", "purpose", "credit_amount"])
def test_the_pruning_curve_is_the_lower_hull_of_all_subtrees(target):
    frame = FRAME.rename(columns={target: "y"})
    trained, rows = frame[:600], frame[600:]
    model = treec.train(trained, "y", max_leaves=9, prune="none").ir
    tally = treec.evaluate(treec.Model(model), rows).tally
    path, every = np.array(pruning_path(model, 0, tally)), subtrees(model, rows, trained)
    path[:, 1] += every[0, 1] - path[0, 1]  # for a number, the spread within the rules
    assert (path[0, 0], path[-1, 0]) == (1, 9)
    for cut in path:
        assert np.isclose(every, cut, rtol=1e-4).all(axis=1).any()
    assert (every[:, 1] >= np.interp(every[:, 0], path[:, 0], path[:, 1]) * (1 - 1e-4)).all()


def test_a_model_just_trained_shows_its_cross_validation():
    model = treec.train(FRAME, "class", max_depth=4)
    assert "cross-validation, ± one standard error" in words(treec.report(model).html)
    assert "cross-validation, ±" not in words(treec.report(treec.parse(model.compile("rules"))).html)


def test_says_when_fewer_rules_would_do():
    model = treec.train(FRAME[:500], "class", prune="none", min_leaf=1)
    [enough] = re.findall(r"a tree of (\d+) rules? has no more", words(treec.report(model, FRAME[500:]).html))
    assert int(enough) < model.n_leaves / 2


@pytest.mark.parametrize("seed", range(12))
def test_any_model_has_a_report(seed):
    model = treec.Model(random_model(seed))
    html = treec.report(model).html
    assert html.count('<tr id="rule-') == model.n_leaves
    assert not re.search(r"\b(nan|inf|None)\b", re.sub("<script>.*", "", html, flags=re.S))


def test_rules_without_counts():
    model = treec.parse(CREDIT_LIMIT)
    assert "this report has no scores" in words(treec.report(model).html)
    rows = pd.DataFrame({"income": [1, 50_000], "late_payments": 0, "grade": "A", "housing": "rent"})
    rows = rows.assign(**{"opened on": "2020-01-01", "decision": "refer"})
    assert "Accuracy 50.0%" in words(treec.report(model, rows).html)


def test_an_ensemble_gets_scores_and_no_list_of_rules():
    model = treec.parse(ENSEMBLE)
    text = words(treec.report(model, FRAME).html)
    assert f"Accuracy {(model.predict(FRAME) == FRAME['class']).mean():.1%}" in text
    assert "2 trees decide" in text and "Gains" in text and "Every rule" not in text
    assert "Which inputs matter" in words(treec.report(model).html)


def test_markup_stays_text():
    def tags(text):
        found, parser = [], HTMLParser()
        parser.handle_starttag = lambda tag, attributes: found.append((tag, [name for name, _ in attributes]))
        parser.feed(treec.report(marked_up(text), title=text).html)
        return found

    assert tags('"><i a="') == tags("<script>") == tags("harmless")


def report(*arguments):
    return CliRunner().invoke(main, ["report", *map(str, arguments)])


def test_the_command(tmp_path):
    assert report(LOANS, CREDIT, "--positive", "bad", "-o", path := tmp_path / "loans.html").exit_code == 0
    assert path.read_text("utf-8") == treec.report(LOANS, FRAME, positive="bad").html


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--positive", "bda"], 'Did you mean "bad"?'),
        (["--dialect", "postgress"], 'Did you mean "postgres"?'),
        ([CREDIT, "--target", "clas"], 'Did you mean "class"?'),
        (["--weights", "w"], "needs a table"),
    ],
)
def test_bad_options_write_nothing(tmp_path, options, cause):
    result = report(LOANS, *options, "-o", tmp_path / "loans.html")
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert cause in result.output


def test_a_long_list_of_overlapping_rules_leaves_out_their_sql():
    text = words(treec.report(treec.parse(joined(*policy_list(300)))).html)
    assert "unless any of 200 earlier conditions holds" in text
    assert "Their SQL is too long to list" in text


def test_too_many_rules():
    with pytest.raises(treec.TreecError, match="up to 5,000 rules"):
        treec.report(treec.Model(bushy_model(5001)))
