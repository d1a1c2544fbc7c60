import json
import re
import subprocess

import decision_engines
from samples import edited

from treec.dsl.literals import KEYWORDS
from treec.files import asset_folder

GRAMMAR = asset_folder("grammars") / "rules.tmLanguage.json"


def test_every_keyword_is_in_the_grammar():
    patterns = " ".join(rule.get("match", "") for rule in json.loads(GRAMMAR.read_text())["patterns"])
    assert set(re.findall("[a-z]+", patterns.replace(r"\b", " ").replace(r"\s", " "))) >= KEYWORDS


@decision_engines.needed
def test_scopes_in_the_real_tokenizer():
    text = edited('"decline"\n', '"decline" counts {"refer": 2} because "No # \\"when\\""\n') + "when x => 2:"
    command = ["node", decision_engines.NODE / "textmate.js", GRAMMAR]
    tokens = json.loads(
        subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    )
    scopes = {token.strip(): scope.removesuffix(".treec") for token, scope in tokens if scope}
    expected = {
        "otherwise": "keyword.control",
        "arrears": "entity.name.function",
        "`opened on`": "variable.other",
        "ordered": "support.type",
        "is missing": "keyword.operator.word",
        "32_000": "constant.numeric",
        "2024-01-01": "constant.other.date",
        "because": "keyword.other",
        "counts": "keyword.other",
        "No #": "string.quoted.double",
        "# policy 4.2": "comment.line.number-sign",
        "=>": "invalid.illegal",
    }
    assert {token: scopes.get(token) for token in expected} == expected
    assert {char for token, scope in tokens if not scope for char in token} <= set(" :,[]{}()")
