"""The shortcuts that keep long lists of rules from costing their square change no answer."""

import random
import tracemalloc
from functools import partial, reduce
from operator import and_

import pytest
import test_check
import test_diff
import test_passes

import treec
from treec.backends.identifiers import identifiers
from treec.passes import blend, covers, listing, regions, search, simplify, spaces
from treec.passes.blocks import Block
from treec.passes.interpret import Interpreter
from treec.passes.probes import probe_rows
from treec.passes.regions import EVERYTHING, Region, common, first_matches
from treec.workflow import checking

_SMALLEST = [
    (search, "_FEW_ARMS", 0),
    (search, "_PAGE", 2),
    (covers, "_RUN", 2),
    (covers, "_MOST_CACHED", 3),
    (covers, "_MOST_SWEPT", 3),
    (spaces, "_MOST_SINGLE_STEPS", 0),
    (spaces, "_EAGER_STEPS", 1),
    (simplify, "_MOST_CUTS", -100),
]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    "holds",
    [
        test_check.test_findings_are_those_of_trying_every_row,
        test_diff.test_regions_are_those_of_trying_every_row,
        test_passes.test_lowering_keeps_every_answer,
        test_passes.test_probes_reach_every_rule_that_random_rows_reach,
    ],
)
def test_small_models_are_right_when_treated_as_long(monkeypatch, holds, seed):
    for setting in _SMALLEST:
        monkeypatch.setattr(*setting)
    holds(seed)


@pytest.mark.parametrize("seed", range(20))
def test_regions_combine_in_pairs_as_they_do_in_turn(monkeypatch, seed):
    monkeypatch.setattr(regions, "_FEW_CUTS", 0)
    rng = random.Random(seed)
    starts = rng.choices(range(300), k=seed * 5)
    some = [Region((at, at + rng.randint(1, 4)), False, rng.random() < 0.1) for at in starts]
    left = [reduce(and_, (~each for each in some[:n]), EVERYTHING) for n in range(len(some) + 1)]
    assert first_matches(some) == [*map(and_, some, left), left[-1]]
    assert common([~each for each in some]) == left[-1]


def blacklist(n_rules, last="no"):
    """A rule for each of many scattered values, of three inputs in turn."""
    inputs = "".join(f"input {name}: integer\n" for name in "abc")
    arms = (f'when {"abc"[n % 3]} = {n * 7}:\n  R{n}: y = "yes"\n' for n in range(n_rules))
    head = f'treec 1\nmodel m\n{inputs}output y: category ["yes", "no"]\n'
    return treec.parse(f'{head}{"".join(arms)}otherwise:\n  rest: y = "{last}"\n')


def test_a_blacklist_takes_a_fixed_number_of_steps_for_each_rule(monkeypatch):
    monkeypatch.setattr(covers, "_BASE_STEPS", 0)
    assert {finding.kind for finding in treec.check(blacklist(600))} == {"missing-value"}


def test_a_dead_rule_needs_no_search_for_each_rule_that_takes_its_rows(monkeypatch):
    arms = [f"a = {n}" for n in range(8)] + ["a between 0 and 7"] * 50
    rules = "".join(f"when {test}:\n  R{n}: y = 1\n" for n, test in enumerate(arms))
    model = treec.parse(
        f"treec 1\nmodel m\ninput a: integer\noutput y: number\n{rules}otherwise:\n  Z: y = 0"
    )
    entered, enter = [], Block.enter
    monkeypatch.setattr(Block, "enter", lambda *given: entered.append(1) or enter(*given))
    assert [len(found.taken_by) for found in treec.check(model) if found.kind == "unreachable"] == [8] * 50
    assert len(entered) < 2 * len(arms)


def test_the_index_of_a_list_takes_memory_in_step_with_its_length():
    def peak(n_rules):
        cubes = [{0: Region((3 * n, 3 * n + 1), False, False)} for n in range(n_rules)]
        tracemalloc.start()
        covers.Cover(cubes, covers.Budget(n_rules))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(5_000) < 20 * peak(500)  # a set of rules at every cut takes 50 times as much


def test_a_changed_default_lists_all_that_it_leaves_out():
    [region] = treec.diff(blacklist(60), blacklist(60, "yes")).regions
    assert region.unless == []
    assert all(str(n * 7) in region.where for n in range(60))


def test_probes_reach_every_rule_of_a_blacklist_and_its_neighbours():
    model = blacklist(90).ir
    rows = probe_rows(model)
    assert len({answer.rule for answer in map(Interpreter(model).answer, rows)}) == 91
    assert {n + step for n in range(0, 630, 21) for step in (-1, 0, 1)} <= {row["a"] for row in rows}


def test_names_with_one_stem_are_numbered():
    assert identifiers(["a!", "A?", "a_3", "a", "a"], ["a_4"]) == ["a", "A_2", "a_3", "a_5", "a_6"]


def test_ordered_tests_that_would_list_too_many_labels_are_refused(monkeypatch):
    head = f"treec 1\nmodel m\ninput k: ordered {list(range(100))}\ninput x: number\noutput y: number\n"
    arms = "".join(f"when k < 50 and x < {n}:\n  R{n}: y = {n}\n" for n in range(20))
    model = treec.parse(f"{head}{arms}otherwise:\n  rest: y = -1\n")
    monkeypatch.setattr(listing, "MAX_LISTED", 1_100)
    assert model.compile("python") and model.compile("csv")
    monkeypatch.setattr(listing, "MAX_LISTED", 999)
    for job in (partial(treec.Model.compile, target="python"), treec.verify, treec.report):
        with pytest.raises(treec.TreecError, match="as an integer"):
            job(model)
    assert treec.parse(model.compile("rules")) == model


def test_a_table_counts_the_values_that_its_rows_repeat(monkeypatch):
    arms = "".join(f"  when x < {n}:\n    R{n}: y = {n}\n" for n in range(20))
    model = treec.parse(
        f"treec 1\nmodel m\ninput k: integer\ninput x: number\noutput y: number\n"
        f"when k in {list(range(0, 100, 2))}:\n{arms}  otherwise:\n    A: y = -1\notherwise:\n  B: y = -2\n"
    )
    monkeypatch.setattr(listing, "MAX_LISTED", 1_000)
    assert model.compile("pmml")
    with pytest.raises(treec.TreecError, match="list over 1,000 values"):
        model.compile("jdm")


def test_a_long_list_under_a_blend_is_refused(monkeypatch):
    arms = "".join(f"when a < {n} and b > {n}:\n  R{n}: y = {n} rows 1\n" for n in range(20))
    head = "treec 1\nmodel m\ninput a: number\ninput b: number\noutput y: number\nblend when a is missing\n"
    model = treec.parse(f"{head}{arms}otherwise:\n  rest: y = -1 rows 1\n")
    monkeypatch.setattr(blend, "MAX_REPEATED", 100)
    with pytest.raises(treec.TreecError, match="above the blend"):
        model.compile("python")


def test_expectations_times_rules_are_limited(monkeypatch):
    model = treec.parse(blacklist(30).compile("rules") + "expect a = 1 -> rest\n" * 10)
    monkeypatch.setattr(checking, "MAX_EXPECTED_TESTS", 300)
    assert "expectation" not in {finding.kind for finding in treec.check(model)}
    monkeypatch.setattr(checking, "MAX_EXPECTED_TESTS", 299)
    with pytest.raises(treec.TreecError, match="Keep fewer"):
        treec.check(model)


def test_each_tree_of_an_ensemble_lists_only_its_own_fields_in_pmml():
    inputs = "".join(f"input x{n}: number\n" for n in range(30))
    trees = "".join(
        f"tree T{n}:\n  when x{n} < 1:\n    A: score = 1\n  otherwise:\n    B: score = 0\n" for n in range(30)
    )
    pmml = treec.parse(f"treec 1\nmodel m\n{inputs}output y: number\ncombine sum\n{trees}").compile("pmml")
    assert pmml.count('<MiningField name="x7"/>') == 2  # in the whole model's schema, and in its tree's
