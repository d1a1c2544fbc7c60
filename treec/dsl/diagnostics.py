"""Why the grammar stopped, and what to write instead."""

import re

from lark import UnexpectedInput, UnexpectedToken

from treec.dsl.source import Fault
from treec.errors import show

# An unclosed quote runs to the end of its line. Trying again at each later quote would take quadratic time.
_QUOTED = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|`(?:[^`\\\n]|\\.)*+`?|#.*')
_CLOSER = {"[": "]", "(": ")", "{": "}"}
_CLOSERS = {"RSQB", "RPAR", "RBRACE"}
_UNCLOSED = {
    '"': 'Close the text with a double quote, and write a quote inside it as \\".',
    "`": "Close the name with a backtick.",
}
_PLAIN_NUMBER = "Write the plain number, with no unit or symbol."
REASON_FORM = 'Write the reason in double quotes straight after the decision, as in because "Income too low".'
# Likely mistakes: a pattern that matches around the place where parsing stopped, and the remedy.
# What is quoted is masked by then, so `"_*` stands for any text.
_MISTAKES = [
    (r"^(<{7}|={7}|>{7})", "This is a merge conflict. Keep one version, and delete the marker lines."),
    (r"^\s*(?i:and|or)\b\s*\S", "To run a condition over several lines, put all of it in parentheses."),
    (r"^\s*expect\b.*?(=>|→)", 'Write "->" before the rule or decision that you expect.'),
    (r'-> *["\d]', 'After "->" write a rule\'s id, or the decision in full, as in decision = "refer".'),
    (r"=>|≥", 'Write ">=" for "at least".'),
    (r"=<|≤", 'Write "<=" for "at most".'),
    (r"==+", 'Write a single "=".'),
    (r"<>|≠|=!", 'Write "!=" for "not equal".'),
    (r"&&?|\bAND\b", 'Write "and".'),
    (r"\|\|?|\bOR\b", 'Write "or".'),
    (r"['‘’“”„]", 'Write text in straight double quotes, as in "own".'),  # noqa: RUF001
    (r"[−–]", 'Write a minus sign as "-".'),  # noqa: RUF001
    (r"//|--|;", 'Comments start with "#", and a line needs no semicolon.'),
    (r"\d+[/.]\d+[/.]\d+|\d{4}-\d\d?-\d\b|\d{4}-\d-\d+", "Write a date as year, month, day: 2024-01-31."),
    (r"\d[, ]\d", "Write a number with a decimal point and no commas or spaces, as in 32_000.5."),
    (r"\d ?[%kKmM]\b|\d ?%|[$€£]", _PLAIN_NUMBER),
    (r"\bin *[({]", 'Write a list in square brackets, as in ["own", "rent"].'),
    (r"^\s*(?i:if|elif|else +(if|when)|elseif)\b\s*\S", 'Start a condition with "when".'),
    (r"^\s*(?i:else|default)\b\s*(:\s*)?$", 'Write "otherwise:".'),
    (r"^\s*otherwise +(when|if)\b", 'Write "when" alone. "otherwise:" takes no condition.'),
    (r"\b(IN|NOT|IS|BETWEEN|Or|And)\b", "Write the language's words in lower case."),
    (r"[<>=!] +=", "Write the comparison with no space inside it, as in <=."),
    (r"\b(and|or) +[<>=!]", "Name the input again, as in age >= 18 and age < 65."),
    (r'\bis +(not +)?["\d\[]', 'Compare a value with "=" or "!=", and a list with "in".'),
    (r'\bin +["\d]', 'Write a list in square brackets, as in ["own", "rent"].'),
    (r'^\s*because +"', 'Put "because" and the reason at the end of the rule\'s own line.'),
    (r'\bbecause *[:=]|, *because +"|\bbecause +\w.*|^[^:]*:.*= *"_* +"', REASON_FORM),
    (r"[^<>]= *\[|\bnot +\[", 'Test a list with "in" or "not in", as in housing in ["own", "rent"].'),
    (r'\bor +"_*\s*\S', 'For several labels write a list, as in housing in ["own", "rent"].'),
    (r"(?<!\bis) +(missing|unknown)\b", 'Write "is missing" or "is unknown".'),
    (r"[<>=] *\+", "Write the number without a plus sign."),
    (r"\d\.\D", "Write the number without the final point."),
    (r"\b(?i:then)\b", 'End the condition with ":" and put the rule on the next line.'),
    (
        r"\b(when|and|or) +not\b\s*\S",
        'Turn the test itself round: ">" for "<=", "!=", "not in", "is not missing".',
    ),
    (r"^\s*(when\b.*|otherwise *): *[^\s#]", 'Put the rule on its own line, indented under the ":".'),
    (r"^\s*(\d|\w*[.-])[\w.-]*:", "Start an id with a letter, then use letters, digits and _."),
    (r"^\s*[^\s:]+ *([<>!]|= .*: *$|(in|is) )", 'Start a condition with "when".'),
    (r"^\s*[^\s:]+ *=", 'Start the rule with an id of your choice, as in R9: decision = "refer".'),
    (r'^\s*\w+: *["\d]', 'Name the output after the id, as in R9: decision = "refer".'),
    (r"[<>=] *-?[\d_.]+ *[^\W\d]+ *(:|(and|or)\b)", _PLAIN_NUMBER),
    (r"[\w ][*/+]", "A condition has no arithmetic. Compare an input with one value."),
]
_EXPECTED = {
    "ORDER": 'a comparison such as "<=", "=", "in" or "is missing"',
    "STRING": "a value",
    "COLON": '":"',
    "IN": '"in"',
    "EQUAL": '"="',
    "RSQB": '"]"',
    "RBRACE": '"}"',
    "RPAR": '")"',
    "COMMA": '","',
    "AND": '"and"',
    "OR": '"or"',
    "QUOTED_NAME": "a name",
    "NAME": "a name",
    "LIST": "a list in square brackets",
    "NUMBER": "a number",
    "_ARROW": '"->"',
    "NEWLINE": "the end of the line",
}
_LINE_WORDS = (
    "when",
    "otherwise",
    "input",
    "output",
    "expect",
    "model",
    "treec",
    "learner",
    "blend",
    "split",
    "combine",
    "tree",
)


def explain(text: str, error: UnexpectedInput) -> Fault:
    offset = error.pos_in_stream or 0
    start = text.rfind("\n", 0, offset) + 1
    line = text[start : text.index("\n", offset)]
    found, accepted, at_name = show(text[offset]), set(), False
    if isinstance(error, UnexpectedToken):
        token = error.token
        found = "the end of the line" if token.type == "NEWLINE" else show(token.strip('"'))
        at_name = token.type in ("NAME", "FIRST_KNOWN")
        accepted = set(error.accepts or error.expected)
        if token.type == "$END" or (accepted & _CLOSERS and not line[: offset - start].strip()):
            brackets = open_brackets(text if token.type == "$END" else text[:offset])
            closer = _CLOSER[text[brackets[-1]]]
            return Fault(brackets[-1], f'This bracket is not closed, or a comma is lacking. Add "{closer}".')
    elif text[offset] in _UNCLOSED:
        return Fault(offset, _UNCLOSED[text[offset]])
    remedy = _known_mistake(line, offset - start) or _what_fits(accepted, line, at_name)
    return Fault(offset, f"Did not expect {found} here. {remedy}")


def _code(text: str) -> str:
    """The text with what is quoted or commented out masked, so that no pattern matches there."""
    return _QUOTED.sub(
        lambda found: " " * len(found[0]) if found[0][0] == "#" else found[0][0].ljust(len(found[0]), "_"),
        text,
    )


def open_brackets(text: str) -> list[int]:
    """The offsets of the brackets that are still open at the end of the text."""
    offsets = []
    for found in re.finditer(r"[][(){}]", _code(text)):
        if found[0] in _CLOSER:
            offsets.append(found.start())
        elif offsets:
            offsets.pop()
    return offsets


def _known_mistake(line: str, column: int) -> str | None:
    line = _code(line) + " "
    if len(line) > 2000:
        line, column = line[max(column - 100, 0) : column + 100], min(column, 100)
    for pattern, remedy in _MISTAKES:
        if any(found.start() <= column < found.end() for found in re.finditer(pattern, line)):
            return remedy
    return None


def _what_fits(accepted: set[str], line: str, at_name: bool) -> str:
    from difflib import get_close_matches

    first = line.split()[0].rstrip(":")[:20] if line.split() else ""
    close = get_close_matches(first.lower(), _LINE_WORDS, n=1, cutoff=0.75)
    if close and first != close[0]:
        return f'Did you mean to start the line with "{close[0]}"?'
    if "WHEN" in accepted and "INPUT" in accepted:
        return 'A line starts with "when", "otherwise", a declaration, or a rule id such as R9.'
    spaced = " A name with spaces or symbols goes in `backticks`." if at_name or not accepted else ""
    if "ORDER" in accepted:
        return f"Expected {_EXPECTED['ORDER']}.{spaced}"
    if "STRING" in accepted:
        return "Expected a condition." if "LPAR" in accepted else "Expected a value."
    fits = list(dict.fromkeys(text for kind, text in _EXPECTED.items() if kind in accepted))
    if not fits:
        return spaced.lstrip() or "Remove it."
    return f"Expected {' or '.join(fits)}.{spaced if len(fits) == 1 else ''}"
