"""Probe rows as a table inside a query, and the test query that holds their expected answers too."""

import math
import sys
from collections.abc import Mapping, Sequence

from treec import ir
from treec.backends.identifiers import identifiers
from treec.backends.sql import spelling
from treec.backends.sql.conditions import joined
from treec.backends.sql.dialects import Dialect
from treec.backends.sql.inputs import value_type
from treec.backends.sql.job import Job
from treec.backends.sql.query import output_alias, with_source
from treec.backends.sql.spelling import block, indented, inline_table, literal
from treec.errors import TreecError, show
from treec.ir import Method
from treec.passes.interpret import Answer, Interpreter, Row
from treec.passes.output_names import OutputColumn
from treec.passes.probes import probe_rows, thinned

TOLERANCE = 1e-12
PROBE_NUMBER = "probe_number_"

_MOST_PROBES = 20_000


def storable(dialect: Dialect, row: Row) -> Row:
    """The row, with any number that has no literal in the dialect moved to the nearest that has."""
    least, most = 0 if dialect.subnormals else sys.float_info.min, sys.float_info.max
    moved = {
        name: math.copysign(min(max(abs(value), least), most), value)
        for name, value in row.items()
        if isinstance(value, float) and value and not least <= abs(value) <= most
    }
    return {**row, **moved} if moved else row


def probe_table(job: Job, rows: Sequence[Row], more: Mapping[str, Sequence[ir.Value]] | None = None) -> str:
    """The rows under the names that the job reads, numbered from 1, with `more` columns by spelled name."""
    dialect = job.dialect
    columns: dict[str, tuple[type, Sequence[ir.Value | None]]] = {
        PROBE_NUMBER: (int, range(1, len(rows) + 1))
    }
    for declared in job.model.used_inputs:
        name = job.binding.raw(dialect, declared.name, qualifier="")
        if name in columns:
            raise TreecError(
                f"{show(declared.name)} shares its column with another input, so probe rows cannot set both. "
                "Leave out the option bind."
            )
        values = [row[declared.name] for row in rows]
        # An integer input may be given fractions, and a cast of the first row would round its value.
        columns[name] = float if float in map(type, values) else value_type(declared), values
    columns |= {name: (type(values[0]), values) for name, values in (more or {}).items()}
    spelled = [[literal(dialect, value) for value in values] for _, values in columns.values()]
    heads = [(name, sort) for name, (sort, _) in columns.items()]
    table = inline_table(dialect, heads, [list(row) for row in zip(*spelled, strict=True)])
    return block(dialect.opaque.format(table))


def is_approximate(model: ir.Model, column: OutputColumn) -> bool:
    """Whether it may be off by TOLERANCE, or by that share of a value above 1. All else is exact."""
    if model.ensemble and model.ensemble.method in (Method.EXP, Method.LOGISTIC, Method.SOFTMAX):
        return column.kind == "proba" or (column.kind == "prediction" and not model.outputs[0].labels)
    return model.blends and column.kind == "proba"


def expected_value(column: OutputColumn, answer: Answer, fingerprint: str) -> ir.Label | float:
    if column.kind == "prediction":
        return answer.values[column.slot]
    if column.kind == "proba":
        return answer.probabilities[column.slot][column.code]
    return answer.rule if column.kind == "rule" else fingerprint


def proof_query(job: Job) -> str:
    """Scores the probes with the job's own SELECT, and keeps the rows whose answers are not the model's."""
    job = job.without_expressions()
    interpreter = Interpreter(job.model)
    every_probe = probe_rows(job.model, _MOST_PROBES)
    select = job.select()
    job.fitted(select)
    names = identifiers(
        [f"expected_{c.name}" for c in job.output_columns], job.binding.columns_of(job.model.inputs)
    )
    expected = {spelling.quoted(job.dialect, n): c for n, c in zip(names, job.output_columns, strict=True)}
    rows = every_probe
    while True:
        held = [storable(job.dialect, row) for row in rows]
        answers = list(map(interpreter.answer, held))
        more = {
            name: [expected_value(column, a, job.fingerprint) for a in answers]
            for name, column in expected.items()
        }
        agreements = [_agreement(job, expected[name], name, values[0]) for name, values in more.items()]
        text = job.file(
            "sql/test.sql.j2",
            select=indented(with_source(select, probe_table(job, held, more)) or ""),
            agreement=joined(agreements, "\n    AND "),
            n_probes=len(rows),
            n_left_out=len(every_probe) - len(rows),
        )
        size = len(job.shrunk(text).encode())
        if size <= job.dialect.max_bytes or len(rows) == 1:
            return job.fitted(text)
        rows = thinned(every_probe, max(int(len(rows) * min(0.9, job.dialect.max_bytes / size)), 1))


def _agreement(job: Job, column: OutputColumn, expected: str, example: object) -> str:
    found, wanted = f"scored.{output_alias(job.dialect, column)}", f"scored.{expected}"
    if isinstance(example, str):
        return f"{job.dialect.text.format(x=found)} = {job.dialect.text.format(x=wanted)}"
    if is_approximate(job.model, column):
        scale = f"CASE WHEN {wanted} > 1 THEN {wanted} ELSE 1 END"
        return f"ABS({found} - {wanted}) <= {literal(job.dialect, TOLERANCE)} * {scale}"
    return f"{found} = {wanted}"
