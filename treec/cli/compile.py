"""treec compile"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from treec.cli.completion import among
from treec.cli.output import deliver, keep_inputs
from treec.cli.parameters import pair
from treec.workflow.model_files import load_model
from treec.workflow.targets import TARGETS, compile_model

F = TypeVar("F", bound=Callable[..., Any])

# Named here too, so that the help and the other targets do not wait for the SQL back end to load.
DIALECTS = (
    "duckdb", "sqlite", "postgres", "mysql", "mariadb", "clickhouse", "spark", "databricks", "trino",
    "athena", "bigquery", "snowflake", "redshift", "sqlserver",
)  # fmt: skip
FORMS = ("select", "expression", "view", "dbt", "dbt-schema", "where", "test", "monitor")

_EXAMPLES = """\b
Examples:
  treec compile loans.rules --to python -o loans.py
  treec compile loans.rules --to sql --dialect postgres --table risk.loans
  treec compile loans.rules --to sql --outputs prediction,rule,proba --columns id
  treec compile loans.rules --to sql --form dbt --ref loans -o models/scored.sql
"""


def _mapping(split: Callable[[str], tuple[str, str]]) -> dict[str, Any]:
    def gathered(context: click.Context, parameter: click.Parameter, given: Sequence[str]) -> object:
        return dict(map(split, given)) or None

    return {"multiple": True, "callback": gathered}


def _name_and_sql(text: str) -> tuple[str, str]:
    """An expression may hold "=" itself, so the first one ends the name."""
    name, _, expression = text.partition("=")
    return name, expression


def _names(context: click.Context, parameter: click.Parameter, given: Sequence[str]) -> object:
    return [name.strip() for names in given for name in names.split(",") if name.strip()] if given else None


def binding_options(command: F) -> F:
    column = click.option(
        "--bind", metavar="INPUT=COLUMN", help="Read an input from another column.", **_mapping(pair)
    )
    expression = click.option(
        "--bind-sql", metavar="INPUT=SQL", help="Read an input from an expression.", **_mapping(_name_and_sql)
    )
    rename = click.option("--rename", metavar="OUTPUT=NAME", help="Rename an output.", **_mapping(pair))
    return column(expression(rename(command)))


max_bytes_option = click.option(
    "--max-bytes", type=click.IntRange(1), metavar="N", help="The longest statement your server takes."
)


@click.command("compile", epilog=_EXAMPLES)
@click.argument("model")
@click.option(
    "--to",
    "target",
    required=True,
    metavar="TARGET",
    help=f"One of {', '.join(TARGETS)}.",
    shell_complete=among(TARGETS),
)
@click.option("-o", "--output", metavar="FILE", help="Default: standard output.")
@click.option(
    "--dialect", help=f"One of {', '.join(DIALECTS)}. Default: duckdb.", shell_complete=among(DIALECTS)
)
@click.option("--form", help=f"One of {', '.join(FORMS)}. Default: select.", shell_complete=among(FORMS))
@click.option("--table", metavar="[SCHEMA.]TABLE", help="The table to score. Default: data.")
@click.option(
    "--outputs", metavar="A,B", help="Any of prediction (the default), rule, proba and fingerprint."
)
@click.option(
    "--columns",
    metavar="A,B",
    multiple=True,
    callback=_names,
    help="The columns to pass through. Default: all.",
)
@binding_options
@click.option("--name", help="The name of the view or the dbt model.")
@click.option("--rule", metavar="ID", help="The one rule to write a WHERE clause for.")
@click.option("--ref", metavar="NAME", help="The dbt model to score.")
@click.option("--source", metavar="SOURCE.TABLE", help="The dbt source to score.")
@max_bytes_option
def command(model: str, target: str, output: str | None, **options: Any) -> None:
    """Write MODEL as SQL, Python or another TARGET. Most options are for SQL."""
    keep_inputs(output, [model])
    if options["form"] == "dbt-schema" and output not in (None, "-"):
        options["name"] = options["name"] or Path(output).stem  # dbt names a model after its file
    given = {name: value for name, value in options.items() if value is not None}
    deliver(compile_model(load_model(model), target, **given), output)
