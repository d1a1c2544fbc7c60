"""treec diff"""

import click

from treec.cli.output import deliver, keep_inputs
from treec.cli.parameters import file_options
from treec.workflow.diff_report import FORMATS
from treec.workflow.diffing import DEFAULT_LIMIT, diff_models
from treec.workflow.model_files import load_model

_EXAMPLES = """\b
Examples:
  treec diff old.rules new.rules
  treec diff old.rules new.rules --data loans.csv --format markdown -o review.md
"""


@click.command("diff", epilog=_EXAMPLES)
@click.argument("old")
@click.argument("new")
@click.option("--data", metavar="FILE", help="A table whose rows are scored by both.")
@click.option("--target", metavar="COLUMN", help="The labels in --data. Default: the output's name.")
@click.option("--format", "form", type=click.Choice(list(FORMATS)), default="text", show_default=True)
@click.option("--limit", metavar="N", default=DEFAULT_LIMIT, show_default=True, help="Regions to list.")
@click.option("-o", "--output", metavar="FILE", help="Default: standard output.")
@file_options
@click.pass_context
def command(
    context: click.Context,
    /,
    old: str,
    new: str,
    data: str | None,
    target: str | None,
    form: str,
    limit: int,
    output: str | None,
    **text: str | None,
) -> None:
    """List the rows that two models decide differently.

    Exits 0 only if OLD and NEW decide alike on every possible row.
    """
    keep_inputs(output, [old, new, data])
    models = load_model(old), load_model(new)
    table = None
    if data is not None:
        from treec.data.files import read_table
        from treec.data.text import TextFormat

        table = read_table(data, TextFormat(**text))
    diff = diff_models(*models, table, target, limit)
    deliver(FORMATS[form](diff), output)
    context.exit(0 if diff.same else 1)
