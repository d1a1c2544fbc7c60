"""Printing and parsing, in the rules language and in JSON."""

import random
from datetime import datetime

import pytest
from random_models import chain_model, random_model
from samples import CREDIT_LIMIT, edited

import treec
from treec import ir
from treec.dsl.syntax import lark_parser
from treec.passes.interpret import Interpreter

EVERY_CONSTRUCT = """\
# top
treec 1  # version
model `the model`
# learner
learner cart max_depth = 3, columns = ["a", "b"], types = {"a": "number"}, raising = false

input a: number missing [-999]  # marker
input `when`: category [1, 2, 3]
input t: timestamp
input ok: boolean
output y: category ["no", "yes"] costs {"no": {"yes": 5}} class_weights {"yes": 2} smoothing 1

# before the split
split adjusted_p = 0.01  # beside it
blend when a is missing  # beside the blend
when first known (
    a <= 2.5,
    `when` in [1] versus [2],
    else true
):
  # above a rule
  `rule 1`: y = "no"  counts {"no": 9.5}  because "It's \\"low\\"\\n"  # beside a rule
when (t >= 2024-01-31T09:30:00 and ok = true) or a between 1 and 50_000:
  R7: y = "no"  counts {}
# above otherwise
otherwise:  # beside otherwise
  R3: y = "yes"  counts {"yes": 9}

# above an example
expect a = 1, `when` is unknown -> y = "no"  # beside it
expect -> `rule 1`

# the end
"""


@pytest.mark.parametrize("text", [CREDIT_LIMIT, EVERY_CONSTRUCT], ids=["sample", "every construct"])
def test_parsing_then_printing_gives_the_same_text(text):
    model = treec.parse(text)
    assert model.compile("rules") == text
    assert treec.parse(model.compile("json")).compile("rules") == text


def test_the_sample_decides():
    judge = Interpreter(treec.parse(CREDIT_LIMIT).ir)
    row = {"income": 20_000.0, "late_payments": 3, "grade": "C", "housing": "own"}
    changes = [{}, {"grade": "E"}, {"housing": "boat"}, {"grade": "A", "income": 32_000.5}]
    assert [judge.answer(row | change).rule for change in changes] == ["arrears", "R4", "incomplete", "R5"]


@pytest.mark.parametrize("seed", range(100))
def test_printing_then_parsing_gives_an_equal_model(seed):
    model, rng = random_model(seed), random.Random(seed)
    comments = ["", " plain", '# "x', " when x:", "\t[(é"]
    for part in (*model.inputs, *model.leaves, *(arm for choice in model.choices for arm in choice.arms)):
        part.notes = ir.Notes(tuple(rng.sample(comments, rng.randrange(3))), rng.choice([None, *comments]))
    for form in ("rules", "json"):
        assert treec.parse(treec.Model(model).compile(form)).ir == model


def test_a_policy_rule_above_a_block_that_blends():
    policy = 'when ok = false:\n  policy: y = "yes"\n# before the split'
    model = treec.parse(edited("# before the split", policy, EVERY_CONSTRUCT)).ir
    assert model.root.arms[1] == ir.Arm(None, treec.parse(EVERY_CONSTRUCT).ir.root)
    assert Interpreter(model).answer({"ok": False}).rule == "policy"


def test_other_spellings():
    text = edited("income <= 32_000", "1e3 < income <= 32000.0").replace(": date", ": timestamp")
    model = treec.parse(edited("2024-01-01", "2024-01-01 02:00+02:00", text))
    assert "when income > 1000 and income <= 32_000:" in model.compile("rules")
    assert model.ir.choices[1].arms[0].condition.parts[1].values == (datetime(2024, 1, 1),)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.rstrip(),
        lambda text: text.replace("\n", " \t\n\n"),
        lambda text: text.replace("\n    ", "\n\t\t").replace("\n  ", "\n\t"),
        lambda text: text.replace("\n    ", "\n\xa0 \xa0 ").replace(" <= ", "\xa0<=\xa0"),
        lambda text: text.replace("\n", "\n    "),
        lambda text: text.replace('["own", "rent", "family"]', '[\n  "own",\n"rent", "family",\n]'),
    ],
    ids=["windows", "cr", "no final line end", "trailing space", "tabs", "pasted", "indented", "wrapped"],
)
def test_files_as_people_save_them(save, tmp_path):
    (tmp_path / "saved.rules").write_bytes(save(CREDIT_LIMIT).encode())
    assert treec.load(tmp_path / "saved.rules") == treec.parse(CREDIT_LIMIT)


@pytest.mark.parametrize("form", ["rules", "json"])
def test_a_chain_5000_deep(form):
    model = treec.Model(chain_model(5000))
    assert treec.parse(model.compile(form)) == model


@pytest.mark.parametrize("digits", [3, pytest.param(5, marks=pytest.mark.large)], ids=["1,000", "100,000"])
def test_a_tree_of_many_leaves(digits):
    level = [ir.Leaf(f"R{number}", (ir.Decision(float(number)),)) for number in range(10**digits)]
    for name in "abcde"[:digits]:
        tests = [*(ir.Comparison(name, ir.Op.LE, (bound,)) for bound in range(9)), None]
        level = [ir.Choice(tuple(map(ir.Arm, tests, level[at : at + 10]))) for at in range(0, len(level), 10)]
    inputs = tuple(ir.Input(name, ir.Kind.INTEGER) for name in "abcde")
    model = treec.Model(ir.Model("wide", inputs, (ir.Output("y", ir.Kind.NUMBER),), level[0]))
    assert treec.parse(model.compile("rules")) == model


def test_lark_parses_one_line_of_each_form(monkeypatch):
    text, parsed = treec.Model(chain_model(200)).compile("rules"), []
    parse = lark_parser().parse
    monkeypatch.setattr(lark_parser(), "parse", lambda line: parsed.append(line) or parse(line))
    assert treec.parse(text).compile("rules") == text
    assert len(parsed) < 10


def test_first_known_can_be_a_learner_and_its_option():
    model = treec.parse(EVERY_CONSTRUCT.replace("cart max_depth", "first known"))
    assert (model.ir.learner.algorithm, model.ir.learner.options["known"]) == ("first", 3)
