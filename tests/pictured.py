"""Models for the tests of pictures and reports."""

import json
from pathlib import Path

import treec

EXAMPLES = Path(__file__).parents[1] / "examples"
LOANS, TRAINED = (EXAMPLES / "policy" / f"{name}.rules" for name in ("loans", "trained"))
CREDIT = EXAMPLES / "credit" / "credit_g.csv"

ENSEMBLE = """treec 1
model pair
input duration: integer
input age: integer
output class: category ["bad", "good"]
combine logistic
tree T1:
  when duration > 24:
    R1: score = -1  rows 230
  otherwise:
    R2: score = 1  rows 770
tree T2:
  when age < 25:
    R1: score = -0.5  rows 149
  otherwise:
    R2: score = 0.25  rows 851
"""

# Each means something to HTML, XML, DOT, Mermaid, Markdown, Jinja, Rich or a spreadsheet.
MARKUP = [
    "<script>", "</script>", "=1+1", "<b>x</b>", 'a"b', "&lt;", "<!--", "{{7*7}}", "it's", "a\\N", "end\\",
    "]]>", "#35;", "**b**", "_i_", "`c`", "1. a", "- a", "$$x$$", "fa:fa-car", "%% c", "[red]", "a|b", "-->",
    "end", "style:#f;", "[a](b)",
]  # fmt: skip


def marked_up(text):
    """A model with the text as its name, an input, a label, an output, a class, a rule's id and a reason."""
    arms = [
        {"when": {"input": text, "op": "=", "values": [text]}, "node": 1},
        {"node": 2},
    ]
    rules = [
        {"id": text, "decisions": [{"value": text, "counts": {text: 3, "plain": 1}}], "because": text},
        {"id": "R2", "decisions": [{"value": "plain", "counts": {"plain": 4}}]},
    ]
    declared = {"type": "category", "labels": ["plain", text]}
    parts = {"inputs": [{"name": text, **declared}], "outputs": [{"name": f"y {text}", **declared}]}
    return treec.parse(json.dumps({"treec": 1, "name": text, **parts, "nodes": [{"arms": arms}, *rules]}))
