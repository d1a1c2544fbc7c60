"""Run a model's SQL on an engine, over rows written into the query or over a table of its own."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from treec.backends.sql.job import Job
from treec.backends.sql.proof import PROBE_NUMBER, probe_table
from treec.backends.sql.query import output_alias, with_source
from treec.backends.sql.spelling import quoted
from treec.errors import TreecError, listed
from treec.files import PathLike
from treec.passes.interpret import Row
from treec.passes.output_names import OutputColumn, every_column
from treec.workflow.databases import Database
from treec.workflow.model_files import read_source

_BATCH = 2_000
_STATED_DIALECT = re.compile(r"-- The model .*, fingerprint \w+, for (\w+)\.")
_VIEW = re.compile(r"^CREATE .*\bVIEW .* AS\r?$", re.MULTILINE)

Found = dict[OutputColumn, Any]


@dataclass
class SqlFile:
    """A generated SELECT or view, as it is deployed."""

    path: PathLike

    def __post_init__(self) -> None:
        text = read_source(self.path)
        self.dialect = stated[1] if (stated := _STATED_DIALECT.search(text)) else None
        self.select = _VIEW.sub("", text.replace("\r\n", "\n"), count=1).strip().removesuffix(";")
        if with_source(self.select, "") is None or not re.search(r"\bt\.\*", self.select):
            raise TreecError(
                f"{self.path}: this is not a SELECT or a view from treec that passes all columns through. "
                'It needs "t.*" and a line "FROM table AS t".'
            )


class SqlScorer:
    def __init__(
        self, job: Job, database: Database, select: str, columns: Mapping[str, OutputColumn]
    ) -> None:
        """`columns` are the outputs of `select` that will be read, by spelled name."""
        self._job = job
        self._database = database
        self._select = select
        self._columns = columns

    def on_rows(self, rows: Sequence[Row]) -> Iterator[Found | str]:
        """The answers in the order of the rows, or what went wrong instead."""
        start, size = 0, max(_BATCH, len(self._job.model.leaves))
        while batch := rows[start : start + size]:
            statement = self._statement(probe_table(self._job, batch), [PROBE_NUMBER])
            excess = len(self._job.shrunk(statement).encode()) / self._job.dialect.max_bytes
            if excess > 1 and len(batch) > 1:
                size = max(int(len(batch) / max(excess, 1.5)), 1)
                continue
            answers: dict[int, Found | str] = {}
            for (number,), found in self._run(statement, 1):
                answers[number] = "the row came back twice" if number in answers else found
            yield from (answers.get(number, "the row was dropped") for number in range(1, len(batch) + 1))
            start += len(batch)

    def on_source(self, source: str, passed: Sequence[str]) -> list[tuple[dict[str, Any], Found]]:
        results = self._run(self._statement(source, passed), len(passed))
        return [(dict(zip(passed, values, strict=True)), found) for values, found in results]

    def _statement(self, source: str, passed: Sequence[str]) -> str:
        return _around(
            self._select, source, ", ".join(f"scored.{name}" for name in [*passed, *self._columns])
        )

    def _run(self, statement: str, n_passed: int) -> list[tuple[Sequence[Any], Found]]:
        result = self._database.query(self._job.fitted(statement), "run the SQL")
        columns = self._columns.values()
        return [(row[:n_passed], dict(zip(columns, row[n_passed:], strict=True))) for row in result.rows]


def _around(select: str, source: str, items: str) -> str:
    return f"SELECT {items} FROM (\n{with_source(select, source)}\n) AS scored"


def generated_scorers(job: Job, database: Database) -> list[SqlScorer]:
    """The SQL has two shapes, with equal rules merged or with a lookup by rule, and both are checked."""
    columns = every_column(job.model)
    scorers = []
    every_kind = tuple(dict.fromkeys(c.kind for c in columns if c.kind != "fingerprint"))
    for kinds in dict.fromkeys([("prediction",), every_kind]):
        # The outputs get names that can clash with nothing, neither each other nor the table's columns.
        asked = [column for column in columns if column.kind in kinds]
        shape = replace(
            job, outputs=kinds, rename={c.name: f"p_output_{place}_" for place, c in enumerate(asked)}
        )
        aliases = [output_alias(job.dialect, column) for column in shape.output_columns]
        shape.fitted(select := shape.select())
        scorers.append(SqlScorer(job, database, select, dict(zip(aliases, asked, strict=True))))
    return scorers


def file_scorer(job: Job, database: Database, file: SqlFile, source: str) -> SqlScorer:
    """Compares whichever outputs the file gives. `source` is any table that the file can read."""
    names = database.query(
        job.shrunk(_around(file.select, source, "*") + " WHERE 1 = 0"), f"run {file.path}"
    ).names
    wanted = {(job.rename or {}).get(c.name, c.name).lower(): c for c in every_column(job.model)}
    given = {quoted(job.dialect, name): wanted[name.lower()] for name in names if name.lower() in wanted}
    if all(column.kind == "fingerprint" for column in given.values()):
        raise TreecError(
            f"{file.path}: it gives none of the columns {listed(wanted)}. Repeat its --rename options here."
        )
    return SqlScorer(job, database, file.select, given)
