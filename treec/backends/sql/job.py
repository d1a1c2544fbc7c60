"""One model compiled for one engine: the SELECT at the heart of every form, and the limits on its size."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from treec import ir
from treec.backends.identifiers import inert
from treec.backends.sql import spelling
from treec.backends.sql.dialects import Dialect
from treec.backends.sql.inputs import value_type
from treec.backends.sql.query import Binding, Query, output_alias
from treec.backends.sql.scoring import Scoring
from treec.backends.templating import render
from treec.errors import TreecError, listed
from treec.ir import Kind
from treec.passes.fingerprint import fingerprint
from treec.passes.output_names import OutputColumn, output_columns

_LAYOUT = re.compile(r"^ +|(?<=\d)  -- [\w .,()+=-]*$", re.MULTILINE)
_TESTS = re.compile(r"\b(?:WHEN|AND|OR)\b")


@dataclass
class Job:
    model: ir.Model
    dialect: Dialect
    binding: Binding
    table: str | None = None
    outputs: str | Sequence[str] = ("prediction",)
    columns: Sequence[str] | None = None  # passed through; None is all
    rename: Mapping[str, str] | None = None

    @cached_property
    def output_columns(self) -> list[OutputColumn]:
        taken = self.binding.columns_of(self.model.inputs) if self.columns is None else self.columns
        return output_columns(self.model, self.outputs, self.rename, taken)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.model)

    def without_expressions(self) -> "Job":
        """For probe rows, which set the inputs themselves."""
        return replace(self, binding=Binding(self.binding.columns), columns=None)

    def query(self) -> Query:
        table = spelling.table_name(self.dialect, "data" if self.table is None else self.table)
        taken = [
            *(self.columns or ()),
            *(column.name for column in self.output_columns),
            *re.split(r"\W", table),
        ]
        return Query(self.model, self.dialect, self.binding, table, taken=taken)

    def standalone(self) -> Query:
        """For expressions that users put in queries of their own."""
        qualifier = "" if self.table is None else spelling.table_name(self.dialect, self.table) + "."
        return Query(self.model, self.dialect, self.binding, None, qualifier)

    def select(self) -> str:
        query = self.query()
        expressions = Scoring(self.model, query).expressions(self.output_columns)
        aliases = [output_alias(self.dialect, column) for column in self.output_columns]
        passed = None
        if self.columns is not None:
            passed = [f"t.{spelling.name(self.dialect, name, 'Leave it out.')}" for name in self.columns]
        return query.select(passed, dict(zip(aliases, expressions, strict=True)))

    def file(self, template: str, /, **values: object) -> str:
        model, dialect = self.model, self.dialect
        temporal = [i for i in model.used_inputs if i.kind in (Kind.DATE, Kind.TIMESTAMP)]
        return render(
            template,
            model=inert(model.name),
            fingerprint=self.fingerprint,
            dialect=dialect.name,
            blends=model.blends,
            ensemble=model.ensemble,
            label_end=dialect.label_end if str in map(value_type, model.used_inputs) else "",
            zoned_type=dialect.session_zone,
            temporal=inert(listed(self.binding.columns_of(temporal)).replace('"', "")),
            **values,
        )

    def fitted(self, statement: str) -> str:
        """The finished text, without its layout if that is what it takes to fit the engine."""
        dialect = self.dialect
        statement = self.shrunk(statement)
        remedy = 'Train a smaller tree with max_leaves, ask for outputs="prediction" alone, or use no blends.'
        if self.model.ensemble:
            remedy = "Train fewer or smaller trees with n_trees and max_leaves, or distill them into one."
        if (size := len(statement.encode())) > dialect.max_bytes:
            raise TreecError(
                f"This SQL has {size:,} bytes, and {dialect.name} takes {dialect.max_bytes:,}. {remedy} "
                "If your server takes more, say how many with the option max_bytes."
            )
        if size > dialect.max_tests and (n_tests := len(_TESTS.findall(statement))) > dialect.max_tests:
            raise TreecError(
                f"This SQL has {n_tests:,} tests, and {dialect.name} takes {dialect.max_tests:,}. {remedy}"
            )
        return statement

    def shrunk(self, statement: str) -> str:
        if len(statement.encode()) > self.dialect.max_bytes:
            statement = _LAYOUT.sub("", statement)
        return statement.replace(spelling.KEPT_NEWLINE, "\n")
