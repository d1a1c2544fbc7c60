"""GoRules JDM: one first-hit decision table between an input node and an output node."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from datetime import date, datetime
from itertools import groupby
from typing import Any

from treec import ir
from treec.backends.cells import CellWriter
from treec.backends.engines import (
    DEFAULT_OUTPUTS,
    Outputs,
    answers,
    credit,
    positional,
    refuse_all_but_one_rule,
)
from treec.errors import TreecError, show
from treec.ir import Kind
from treec.passes.flatten import flatten

_PLAIN_NAME = re.compile(r"(?!(and|or|not|in|true|false|null)$)[A-Za-z_][A-Za-z0-9_]*")
_MOST_DIGITS = 28  # of the engine's decimals, in all and after the point
_ISO_TEXT = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?$"


def emit(
    model: ir.Model, *, outputs: Outputs = DEFAULT_OUTPUTS, rename: Mapping[str, str] | None = None
) -> str:
    refuse_all_but_one_rule(model, "JDM")
    inputs, table, results = model.used_inputs, flatten(model), answers(model, outputs, rename)
    for result in results:
        if (plain := result.name.replace(".", "_").strip()) != result.name:
            raise TreecError(
                f"JDM trims the name {show(result.name)}, and reads a dot in it as a nested field. "
                f"Rename the output, as in --rename {show(f'{result.name}={plain}')}."
            )
    writer = CellWriter(inputs, list(map(_term, inputs)), _literal, "", _none_of, "==")
    headers = writer.headers(table)
    keys = [f"in:{inputs[index].name}" for index in table.inputs] + [
        title for title, _ in headers[len(table.inputs) :]
    ]
    seen: Counter[int] = Counter()
    rules = []
    for row in table.rows:
        leaf = model.leaves[row.rule]
        seen[row.rule] += 1
        rule = {"_id": f"{leaf.id}#{seen[row.rule]}", "_description": leaf.reason or ""}
        rule.update(zip(keys, writer.row(table, row), strict=True))
        rules.append(rule | {f"out:{result.name}": _literal(result.values[row.rule]) for result in results})
    content = {
        "hitPolicy": "first",
        "inputs": [
            {"id": key, "name": title, "field": term}
            for key, (title, term) in zip(keys, headers, strict=True)
        ],
        "outputs": [{"id": f"out:{name}", "name": name, "field": name} for name, *_ in results],
        "rules": rules,
    }
    return json.dumps(_graph(model, content), indent=2) + "\n"


def _graph(model: ir.Model, table: dict[str, Any]) -> dict[str, Any]:
    # Without a schema, a value of the wrong type fails its cells in silence and a later row decides.
    schema = {"type": "object", "properties": {part.name: _schema(part) for part in model.used_inputs}}
    nodes = [
        ("request", "inputNode", "Request", {"schema": json.dumps(schema)}),
        ("rules", "decisionTableNode", model.name, table),
        ("response", "outputNode", "Response", {"schema": ""}),
    ]
    return {
        "contentType": "application/vnd.gorules.decision",
        "description": credit(model),
        "nodes": [
            {"id": key, "type": kind, "name": name, "position": {"x": 320 * at, "y": 0}, "content": content}
            for at, (key, kind, name, content) in enumerate(nodes)
        ],
        "edges": [
            {"id": f"{source}-{goal}", "type": "edge", "sourceId": source, "targetId": goal}
            for source, goal in (("request", "rules"), ("rules", "response"))
        ],
    }


def _schema(declared: ir.Input) -> dict[str, Any]:
    if declared.kind in (Kind.DATE, Kind.TIMESTAMP):
        return {"type": ["string", "null"], "pattern": _ISO_TEXT}
    held = declared.label_type if declared.labels else int
    return {"type": [{str: "string", int: "number", bool: "boolean"}[held], "null"]}


def _term(declared: ir.Input) -> str:
    name = declared.name
    raw = value = name if _PLAIN_NAME.fullmatch(name) else f"$root[{_literal(name)}]"
    gaps = []
    if declared.kind in (Kind.DATE, Kind.TIMESTAMP):
        value = f'd({raw}, "UTC")' + '.startOf("day")' * (declared.kind is Kind.DATE)
        gaps.append(f"{raw} == null")
    gaps += [f"{value} == {_literal(marker)}" for marker in declared.markers]
    return f"{' or '.join(gaps)} ? null : {value}" if gaps else value


def _none_of(literals: list[str]) -> str:
    return f"!= {literals[0]}" if len(literals) == 1 else f"$ not in [{', '.join(literals)}]"


def _literal(value: ir.Value | None) -> str:
    if isinstance(value, str):
        return _text(value)
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
        return f'd("{moment.isoformat()}Z")'
    text = positional(value)
    whole, _, fraction = text.lstrip("-").partition(".")
    if len(whole.lstrip("0")) + len(fraction) > _MOST_DIGITS:
        raise TreecError(
            f"{value!r} does not fit the {_MOST_DIGITS} digits of JDM's numbers. Round it in the rule file, "
            "or change the column's unit."
        )
    return text


def _text(text: str) -> str:
    """The language has no escapes, so text with both kinds of quote is added up from pieces."""
    if re.search("[\x00\ud800-\udfff]", text):
        raise TreecError(f"{show(text)} has a character that JDM cannot hold. Remove it.")
    if '"' not in text:
        return f'"{text}"'
    if "'" not in text:
        return f"'{text}'"
    return " + ".join(_text("".join(piece)) for _, piece in groupby(text, '"'.__eq__))
