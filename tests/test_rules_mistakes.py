"""Likely typing mistakes: each gets its place, its line and what to write."""

import json

import pytest
from samples import CREDIT_LIMIT, edited

import treec
from treec.ir import limits
from treec.workflow import model_files

DECLINE = '"decline"\n'
LAST_ARM = "otherwise:\n  R5"
HOUSING = 'housing in ["own", "family"]'

MISTAKES = [
    (">= 3", "=> 2.5", "14:21", 'Write ">="'),
    (">= 3", "> two", "14:22", "Write a whole number"),
    (">= 3", "== 3", "14:21", 'a single "="'),
    (">= 3", ">= 3 months", "14:25", "plain number"),
    (">= 3", ">= income", "14:23", "never with another input"),
    ("when late_payments", "when age", "14:6", "add a line such as: input age: number"),
    ("when late", "else when late", "14:6", 'with "when"'),
    ("when late", "<<<<<<< HEAD\nwhen late", "14:1", "merge conflict"),
    (DECLINE, '"decline" because Late\n', "15:41", 'because "Income too low"'),
    (">= 3", "> = 3", "14:22", "no space inside"),
    (">= 3", "= 2.5", "14:22", "Write a whole number"),
    (">= 3 and", ">= 3 and <= 5 and", "14:29", "Name the input again"),
    (" and grade", " AND grade", "14:25", 'Write "and"'),
    (" and grade", " orgrade", "14:25", 'Did not expect "orgrade"'),
    (" and grade", " && grade", "14:25", 'Write "and"'),
    (" and grade", ", grade", "14:24", '"and" or "or"'),
    ("when late", "when (late", "14:42", 'Expected ")"'),
    ("when late", "when not late", "14:10", "Turn the test"),
    ("when late", "elif late", "14:6", 'with "when"'),
    ('"C":', '"C:', "14:38", "Close the text"),
    ('"C":', '"E":', "14:38", 'not a label of "grade"'),
    ('"family"] and', '"family" and', "17:36", 'Expected "]" or ","'),
    ('"family"]\ninput', '"family"\ninput', "7:25", 'Add "]"'),
    ("`opened on` <", "opened on <", "17:48", "`backticks`"),
    ("input `opened on`", "input opened on", "8:14", "`backticks`"),
    ("input `opened on`", "input `opened on", "8:7", "Close the name"),
    (LAST_ARM, "else:\n  R5", "21:6", 'Write "otherwise:"'),
    (LAST_ARM, "otherwise\n  R5", "21:10", 'Expected ":"'),
    (LAST_ARM + ': decision = "approve"\n', "", "12:1", 'does not end in "otherwise:"'),
    (DECLINE, '"decline\n', "15:23", "Close the text"),
    (DECLINE, "decline\n", "15:23", 'double quotes. Did you mean "decline"?'),
    (DECLINE, "'decline'\n", "15:23", "straight double quotes"),
    (DECLINE, "\u201cdecline\u201d\n", "15:23", "straight double quotes"),
    (DECLINE, '"declined"\n', "15:23", 'Did you mean "decline"?'),
    (DECLINE, '"decline" because Too late\n', "15:49", 'because "Income too low"'),
    (DECLINE, '"decline", because "Late"\n', "15:42", 'because "Income too low"'),
    (DECLINE, '"decline" "Late"\n', "15:33", 'because "Income too low"'),
    (DECLINE, '"decline" reason "Late"\n', "15:40", '"because"'),
    (DECLINE, '"decline"\n  because "Late"\n', "16:11", "the rule's own line"),
    ("32_000:", "32,000:", "16:18", "no commas"),
    ("32_000:", "32k:", "16:18", "plain number"),
    ("32_000:", "$32000:", "16:16", "plain number"),
    ("32_000:", "32000.:", "16:21", "final point"),
    ("32_000:", "12 * 3:", "16:19", "no arithmetic"),
    ("32_000:", '"32000":', "16:16", "Write a number"),
    ("32_000:", "32_000", "16:22", 'Expected ":"'),
    ("32_000:", '32_000: R9: decision = "refer"', "16:24", "its own line"),
    ("when income <=", "if income <=", "16:4", 'with "when"'),
    ("when income <=", "When income <=", "16:6", 'with "when"'),
    ("when income <=", "income <=", "16:8", 'with "when"'),
    ("when income <=", "when incme <=", "16:6", 'Did you mean "income"?'),
    ("when income <=", " when income <=", "16:2", "Line it up"),
    ("R5: decision", "decision", "22:12", "with an id"),
    ("R5: decision =", "R5:", "22:7", "Name the output"),
    ("R5:", "policy-4:", "22:9", "Start an id with a letter"),
    ("R5:", "R4:", "22:3", "already used on line 20"),
    ("  R5", "R5", "21:1", "Nothing is indented"),
    ("2024-01-01", '"2024-01-01"', "17:55", "without quotes"),
    ("2024-01-01", "01/01/2024", "17:57", "year, month, day"),
    ("2024-01-01", "2024-13-01", "17:55", "not a real date"),
    ("income is missing", "income is null", "12:16", '"is missing"'),
    ("income is missing", "income = null", "12:15", '"is missing"'),
    ("income is missing", "income missing", "12:13", '"is missing"'),
    (HOUSING, 'housing = ["own", "family"]', "17:18", 'with "in"'),
    (HOUSING, 'housing = "own" or "family"', "17:36", "write a list"),
    (HOUSING, 'housing in ("own", "family")', "17:19", "square brackets"),
    (HOUSING, 'housing is "own"', "17:19", 'with "="'),
    (HOUSING, 'housing < "own"', "17:18", "has no order"),
    ("-> R4", "=> R4", "24:74", 'Write "->"'),
    ("-> R4", '-> "refer"', "24:77", 'decision = "refer"'),
    ("-> R4", "-> refer", "24:77", 'decision = "refer"'),
    (": number", ": float", "4:15", '"number"'),
    ("treec 1\n", "", "1:1", '"treec 1"'),
    ("treec 1\n", "treec 2\n", "1:7", "Upgrade treec"),
]


def refusal(text):
    with pytest.raises(treec.TreecError) as caught:
        model_files.parse_model(text, "loans.rules")
    return str(caught.value)


@pytest.mark.parametrize(("old", "new", "place", "remedy"), MISTAKES)
def test_mistake(old, new, place, remedy):
    text = edited(old, new)
    head, shown, pointer = refusal(text).splitlines()
    line, column = map(int, place.split(":"))
    assert head.startswith(f"loans.rules:{place}: ")
    assert remedy in head
    assert shown == "  " + text.splitlines()[line - 1]
    assert pointer.index("^") == column + 1


def test_a_condition_broken_over_two_lines():
    assert "put all of it in parentheses" in refusal(edited(" and grade", "\n  and grade"))


@pytest.mark.parametrize(
    "edits",
    [
        [(">= 3", "=> 3"), ("32_000", "32,000"), ("R5: decision =", "R5:")],
        [
            (">= 3", ">= three"),
            ("income <=", "incme <="),
            ('R5: decision = "approve"', 'R5: decision = "ok"'),
        ],
    ],
)
def test_one_run_reports_every_line(edits):
    text = CREDIT_LIMIT
    for old, new in edits:
        text = edited(old, new, text)
    assert [line.split(":")[1] for line in refusal(text).splitlines()[::3]] == ["14", "16", "22"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "treec 1"),
        ("a,b\n1,2\n" * 1000, "loans.rules:1:1: This is not a rule file"),
        (edited("income <= 32_000", "(" * 33 + "income <= 1" + ")" * 33), "Brackets nest over 32"),
        (edited("32_000", "9" * 5000), "too long"),
        (edited("32_000", "1e999"), "out of range"),
        (edited(">= 3", f">= {2**63}"), "64 bits"),
        (edited(DECLINE, '"decline" counts {"refer": 1e60}\n'), "from 0 to 1e+50"),
        (edited("income <= 32_000", "first known (" + "income <= 1, " * 22 + "else true)"), "20 surrogates"),
        (edited('["approve", "refer", "decline"]', str(list(range(1001)))), "1,000 classes"),
        (edited("when income is", "blend when income is missing\nwhen income is"), "has no counts"),
    ],
    ids=range(10),
)
def test_limits_and_other_files(text, cause):
    assert cause in refusal(text)


def test_block_depth_limit(monkeypatch):
    assert limits.MAX_BLOCK_DEPTH > 5000
    as_json = treec.parse(CREDIT_LIMIT).compile("json")
    monkeypatch.setattr("treec.dsl.parser.MAX_BLOCK_DEPTH", 1)
    monkeypatch.setattr("treec.dsl.json_parser.MAX_BLOCK_DEPTH", 1)
    assert "Blocks nest over" in refusal(CREDIT_LIMIT)
    assert "Blocks nest over" in refusal(as_json)


def test_unreadable_files(tmp_path, monkeypatch):
    path = tmp_path / "loans.rules"
    with pytest.raises(treec.TreecError, match="no such file"):
        treec.load(path)
    path.write_bytes(edited("policy", "café").encode("cp1252"))
    with pytest.raises(treec.TreecError, match=r"loans.rules:14: This is not UTF-8"):
        treec.load(path)
    monkeypatch.setattr(model_files, "MAX_FILE_BYTES", 100)
    with pytest.raises(treec.TreecError, match="at most"):
        treec.load(path)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"id": "R4",', '"id": "R4"', "not valid JSON"),
        ('"id": "R4"', '"id": "R3"', 'The id "R3" stands twice'),
        ('"id": "R4"', '"id": "R4", "id": "R9"', 'The key "id" stands twice'),
        ('"id": "R4"', '"id": "R4", "becuase": "x"', 'Did you mean "because"?'),
        ("32000.0", "NaN", "not a finite number"),
        ("32000.0", '"many"', "Write a number"),
        ('"op": "<"', '"op": "=<"', "not an operator"),
        ('"input": "grade"', '"input": "grde"', 'Did you mean "grade"?'),
        ('"node": 4', '"node": 0', "position of a later node"),
        ('"2024-01-01"', '"January"', "not a real date"),
    ],
)
def test_broken_json(old, new, cause):
    text = edited(old, new, treec.parse(CREDIT_LIMIT).compile("json"))
    head, shown, _ = refusal(text).splitlines()
    assert cause in head
    assert shown.strip() in text.splitlines()[int(head.split(":")[1]) - 1]
    assert new in text.splitlines()[int(head.split(":")[1]) - 1]


def test_json_of_any_shape_is_refused_cleanly():
    document = json.loads(treec.parse(CREDIT_LIMIT).compile("json"))
    holders, refused = [document], 0
    while holders:
        holder = holders.pop()
        for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
            kept = holder[key]
            for junk in (None, [], {}, [[1]], {"a": {}}, -1, 2.5, True, "", "x"):
                holder[key] = junk
                try:
                    treec.parse(json.dumps(document)).compile("rules")
                except treec.TreecError:
                    refused += 1
            holder[key] = kept
            holders += [kept] if isinstance(kept, dict | list) else []
    assert refused > 1000
    assert "nests too deeply" in refusal('{"a":' * 100_000)
    assert "not a treec model" in refusal('{"a": 1}')
