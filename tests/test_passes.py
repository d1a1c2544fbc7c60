"""The lowering passes and the probe rows, against the interpreter."""

import math

import pytest
from random_models import bushy_model, chain_model, lopsided_model, random_model, random_rows

import treec
from treec import ir
from treec.dsl.printer import print_rules
from treec.passes import lowered
from treec.passes.fingerprint import fingerprint
from treec.passes.interpret import Interpreter
from treec.passes.lower import lower
from treec.passes.output_names import output_columns
from treec.passes.probes import probe_rows


def holds(guard, inputs, row):
    if isinstance(guard, lowered.Join):
        return (all if guard.every else any)(holds(part, inputs, row) for part in guard.parts)
    declared = inputs[guard.input]
    value = row[declared.name]
    if value is None or value in declared.markers:
        assert guard.can_be_missing
        return guard.region.missing
    return guard.region.holds(declared.position(value))


def descend(tree, inputs, row):
    while isinstance(tree, lowered.Branch):
        tree = next((child for guard, child in tree.arms if holds(guard, inputs, row)), tree.otherwise)
    return tree


def nesting(tree):
    if isinstance(tree, int):
        return 0
    return 1 + max(nesting(child) for _, child in lowered.chain(tree)[0])


@pytest.mark.parametrize("seed", range(100))
def test_lowering_keeps_every_answer(seed):
    model = random_model(seed, leaves=4 + seed % 20, blends=False)
    decided = [tuple(decision.value for decision in leaf.decisions) for leaf in model.leaves]
    by_rule, by_decision = lower(model), lower(model, decided)
    interpreter = Interpreter(model)
    for row in probe_rows(model) + random_rows(model, 60, seed, fractions=True):
        answer = interpreter.answer(row)
        assert model.leaves[descend(by_rule, model.used_inputs, row)].id == answer.rule
        assert decided[descend(by_decision, model.used_inputs, row)] == answer.values


@pytest.mark.parametrize("seed", range(40))
def test_probes_reach_every_rule_that_random_rows_reach(seed):
    model = random_model(seed, blends=False)
    answer = Interpreter(model).answer
    reached = {answer(row).rule for row in random_rows(model, 300, seed)}
    assert reached <= {answer(row).rule for row in probe_rows(model)}


def test_probes_stand_on_each_threshold_and_one_ulp_either_side():
    model = bushy_model(60)
    rows = probe_rows(model)
    assert len({Interpreter(model).answer(row).rule for row in rows}) == 60
    for choice in model.choices:
        test = next(ir.comparisons(choice.arms[0].condition))
        (cut,) = test.values
        wanted = {math.nextafter(cut, -math.inf), cut, math.nextafter(cut, math.inf), None}
        assert wanted <= {row[test.input] for row in rows}


def test_probes_get_behind_a_condition_with_too_many_alternatives_to_expand():
    pairs = " or ".join(f"(a{n} > 1 and b{n} > 1)" for n in range(20))
    inputs = "".join(f"input {letter}{n}: number\n" for letter in "ab" for n in range(20))
    model = treec.parse(
        f"treec 1\nmodel m\n{inputs}output y: number\nwhen {pairs}:\n"
        "  when a0 < 0:\n    R1: y = 1\n  otherwise:\n    R2: y = 2\notherwise:\n  R3: y = 3\n"
    ).ir
    assert {Interpreter(model).answer(row).rule for row in probe_rows(model)} == {"R1", "R2", "R3"}


def test_a_sample_of_probes_has_the_size_asked_for():
    assert len(probe_rows(bushy_model(2000), most=100)) == 100


def test_nesting_grows_with_the_logarithm_of_the_rules():
    assert nesting(lower(chain_model(5000))) <= 2
    for model in (bushy_model(2000), lopsided_model(14)):
        assert nesting(lower(model)) < 1.45 * math.log2(len(model.leaves))


@pytest.mark.parametrize("seed", range(20))
def test_the_fingerprint_survives_printing_and_comments(seed):
    model = random_model(seed)
    assert fingerprint(treec.parse(print_rules(model) + "# a remark\n").ir) == fingerprint(model)


@pytest.mark.parametrize(
    ("old", "new"), [("y <= 3", "y <= 4"), ("y <= 3", "y < 3"), ("R2", "R9"), (": 7", ": 6")]
)
def test_the_fingerprint_changes_with_the_rules(old, new):
    text = print_rules(chain_model(3))
    assert fingerprint(treec.parse(text.replace(old, new)).ir) != fingerprint(treec.parse(text).ir)


def test_output_columns_are_named_after_targets_and_labels():
    model = treec.parse("treec 1\nmodel m\noutput ok: boolean\noutput n: number\nR1: ok = true, n = 1\n").ir
    names = [column.name for column in output_columns(model, "prediction,rule,proba", {"rule": "why"})]
    assert names == ["prediction_ok", "prediction_n", "why", "p_ok_false", "p_ok_true"]
    with pytest.raises(treec.TreecError, match=r'clashes with the column "RULE".*rename'):
        output_columns(model, ["rule"], taken=["RULE"])
