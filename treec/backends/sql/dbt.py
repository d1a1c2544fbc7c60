"""A dbt model, and the properties file with its column descriptions and tests."""

import json
import re

from treec import ir
from treec.backends.sql.job import Job
from treec.backends.sql.query import output_alias, with_source
from treec.backends.sql.spelling import literal
from treec.errors import TreecError, printable, show
from treec.passes.output_names import OutputColumn

_MOST_ACCEPTED_VALUES = 1_000


def dbt_model(job: Job, ref: str | None, source: str | None) -> str:
    if (ref is None) == (source is None):
        raise TreecError(
            "A dbt model reads either a ref or a source. Give one, as in --ref loans or --source raw.loans."
        )
    function, names = ("ref", [ref]) if source is None else ("source", source.split(".", 1))
    if source is not None and len(names) < 2:
        raise TreecError(f"The source {show(source)} names no table. Write source.table, as in raw.loans.")
    relation = f"{{{{ {function}({', '.join(map(repr, names))}) }}}}"
    text = job.fitted(job.file("sql/select.sql.j2", statement=job.select()))
    return with_source(_verbatim(text), relation) or ""


def dbt_schema(job: Job, name: str) -> str:
    columns = [
        {
            "name": _yaml(column.name),
            "quote": output_alias(job.dialect, column) != column.name,
            "description": _yaml(printable(_description(job, column))),
            "accepted": [_yaml(literal(job.dialect, value)) for value in _accepted(job, column)],
        }
        for column in job.output_columns
    ]
    return job.file("sql/dbt_schema.yml.j2", name=_yaml(name), columns=columns)


def _description(job: Job, column: OutputColumn) -> str:
    output = job.model.outputs[column.slot]
    if column.kind == "prediction":
        return f"What the model decides for {output.name}."
    if column.kind == "proba":
        return f"The probability that {output.name} is {show(output.labels[column.code])}."
    if column.kind == "rule":
        return "The id, in the rule file, of the rule that decided the row."
    return "The fingerprint of the model that decided the row."


def _accepted(job: Job, column: OutputColumn) -> list[ir.Label]:
    if column.kind == "prediction":
        return list(job.model.outputs[column.slot].labels)
    if column.kind == "rule" and len(job.model.leaves) <= _MOST_ACCEPTED_VALUES:
        return [leaf.id for leaf in job.model.leaves]
    return [job.fingerprint] if column.kind == "fingerprint" else []


def _verbatim(text: str) -> str:
    """dbt runs its files through Jinja, which must not find a tag in the users' text."""
    return re.sub(r"\{(?=[{%#])", "{{ '{' }}", text)


def _yaml(text: str) -> str:
    quoted = json.dumps(_verbatim(text), ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08X}" for char in quoted)
