"""SQL for each engine, in the forms that people deploy. docs/sql.md describes the options."""

from collections.abc import Mapping, Sequence

from treec import ir
from treec.backends.identifiers import identifiers
from treec.backends.sql.dbt import dbt_model, dbt_schema
from treec.backends.sql.dialects import find_dialect
from treec.backends.sql.job import Job
from treec.backends.sql.monitor import monitor_query
from treec.backends.sql.proof import proof_query
from treec.backends.sql.query import Binding
from treec.backends.sql.scoring import Scoring
from treec.backends.sql.segments import where_clauses
from treec.backends.sql.spelling import table_name
from treec.errors import TreecError, listed, show, suggest
from treec.ir.validate_ensembles import NO_SINGLE_RULE
from treec.passes.output_names import every_column

_SCORING = ("outputs", "columns", "rename")
# The options that each form takes, beyond those that all of them do.
FORMS = {
    "select": ("table", *_SCORING),
    "expression": ("table", "outputs"),
    "view": ("table", "name", *_SCORING),
    "dbt": ("ref", "source", *_SCORING),
    "dbt-schema": ("ref", "source", "name", *_SCORING),
    "where": ("table", "rule"),
    "test": ("table", *_SCORING),
    "monitor": ("table",),
}


def emit(
    model: ir.Model,
    *,
    dialect: str = "duckdb",
    form: str = "select",
    table: str | None = None,
    outputs: str | Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
    bind: Mapping[str, str] | None = None,
    bind_sql: Mapping[str, str] | None = None,
    name: str | None = None,
    rule: str | None = None,
    ref: str | None = None,
    source: str | None = None,
    max_bytes: int | None = None,
) -> str:
    _check_form(
        form,
        table=table,
        outputs=outputs,
        columns=columns,
        rename=rename,
        name=name,
        rule=rule,
        ref=ref,
        source=source,
    )
    if model.ensemble and form in ("where", "monitor"):
        raise TreecError(f"{NO_SINGLE_RULE} The form {show(form)} needs one tree: distill the ensemble.")
    engine = find_dialect(dialect, max_bytes)
    if "columns" not in FORMS[form]:
        columns = ()
    job = Job(
        model,
        engine,
        Binding(bind or {}, bind_sql or {}),
        table,
        "prediction" if outputs is None else outputs,
        [columns] if isinstance(columns, str) else columns,
        rename,
    )
    if name is None:
        (name,) = identifiers([f"{model.name}_scored"], ())
    match form:
        case "dbt":
            return dbt_model(job, ref, source)
        case "dbt-schema":
            return dbt_schema(job, name)
        case "where":
            return where_clauses(job, rule)
        case "test":
            return proof_query(job)
        case "monitor":
            return monitor_query(job)
        case "expression":
            statement = _expression(job)
        case "view":
            statement = f"{engine.create_view} {table_name(engine, name)} AS\n{job.select()}"
        case _:
            statement = job.select()
    return job.fitted(job.file("sql/select.sql.j2", statement=statement))


def _check_form(form: str, **given: object) -> None:
    if form not in FORMS:
        raise TreecError(f"{show(form)} is not a form of SQL. {suggest(form, FORMS)}")
    for option, value in given.items():
        if value is not None and option not in FORMS[form]:
            fitting = [other for other, options in FORMS.items() if option in options]
            raise TreecError(
                f"The option {option} does not apply to the form {show(form)}, only to {listed(fitting)}."
            )


def _expression(job: Job) -> str:
    """Its `outputs` may also be the name of one column, such as p_bad."""
    model, asked = job.model, job.outputs if isinstance(job.outputs, str) else ",".join(job.outputs)
    columns = [column for column in every_column(model) if column.name == asked] or job.output_columns
    if len(columns) > 1:
        names = listed(column.name for column in columns)
        raise TreecError(
            f"An expression has one value, and this asks for {names}. Give one of those as outputs."
        )
    return Scoring(model, job.standalone()).expressions(columns)[0]
