"""A flat decision table in English, as CSV or Markdown. The first row that matches decides."""

import csv
import io
import re
from functools import cache

from treec import ir
from treec.backends.engines import credit, positional, refuse_all_but_one_rule
from treec.backends.markdown import escape, markdown_table
from treec.backends.wording import Wording, say
from treec.passes.flatten import flatten
from treec.passes.lowered import Guard, Test

_FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")
_NUMBER = re.compile(r"-[\d.]+")


def emit_csv(model: ir.Model) -> str:
    page = io.StringIO()
    # A spreadsheet would run a cell that starts like a formula.
    csv.writer(page, lineterminator="\n").writerows(
        [f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell for cell in cells]
        for cells in _table(model)
    )
    return page.getvalue()


def emit_markdown(model: ir.Model) -> str:
    header, *rows = _table(model)
    preface = f"The first row that matches decides. An empty cell matches anything. {credit(model)}"
    return f"# {escape(model.name)}\n\n{preface}\n\n{markdown_table(header, rows)}"


def _table(model: ir.Model) -> list[list[str]]:
    refuse_all_but_one_rule(model, "a decision table")
    inputs, table = model.used_inputs, flatten(model)
    phrase = cache(Wording(inputs, [model]).phrase)

    def sentence(guard: Guard) -> str:
        if isinstance(guard, Test):
            return f"{inputs[guard.input].name} is {phrase(guard.input, guard.region)}"
        return (" and " if guard.every else " or ").join(f"({sentence(part)})" for part in guard.parts)

    flags = list(map(sentence, table.flags))
    reasons = any(leaf.reason is not None for leaf in model.leaves)
    header = ["rule", *(_title(inputs[index]) for index in table.inputs), *["and also"] * bool(flags)]
    lines = [[*header, *(output.name for output in model.outputs), *["reason"] * reasons]]
    for cells, needed, rule in table.rows:
        leaf = model.leaves[rule]
        also = [f"({flags[flag]})" if len(needed) > 1 else flags[flag] for flag in needed]
        lines.append(
            [
                leaf.id,
                *(phrase(index, cells[index]) if index in cells else "" for index in table.inputs),
                *[" and ".join(also)] * bool(flags),
                *(_decided(decision.value) for decision in leaf.decisions),
                *[leaf.reason or ""] * reasons,
            ]
        )
    return lines


def _title(declared: ir.Input) -> str:
    markers = ", ".join(map(say, declared.markers))
    return f"{declared.name} (missing: {markers})" if markers else declared.name


def _decided(value: ir.Label | float) -> str:
    return value if isinstance(value, str) else say(value) if isinstance(value, bool) else positional(value)
