"""treec train"""

from typing import Any

import click

from treec.api.train import train
from treec.cli.completion import among
from treec.cli.output import deliver, keep_inputs
from treec.cli.parameters import options_of
from treec.learn.options import ALGORITHMS, OPTIONS

_EXAMPLES = """\b
Examples:
  treec train loans.csv --target status -o loans.rules
  treec train loans.csv --target status --algorithm chaid --max-depth 2 --exclude zip
  treec train loans.csv --target status --costs bad:good=5 --monotonic income=increasing
"""


@click.command("train", epilog=_EXAMPLES)
@click.argument("data")
@click.option(
    "--target", required=True, multiple=True, metavar="COLUMN", help="What to predict. May be repeated."
)
@click.option(
    "--algorithm",
    default="cart",
    show_default=True,
    metavar="NAME",
    shell_complete=among(ALGORITHMS),
    help=f"One of: {', '.join(ALGORITHMS)}.",
)
@click.option("-o", "--output", metavar="MODEL", help="A .rules or .json file. Default: standard output.")
@click.option("--pruning-table", is_flag=True, help="Also print the subtrees that pruning chose from.")
@options_of(*OPTIONS)
def command(
    data: str,
    target: tuple[str, ...],
    algorithm: str,
    output: str | None,
    pruning_table: bool,
    **options: Any,
) -> None:
    """Learn a tree from the table DATA, and write it as rules."""
    keep_inputs(output, [data, options["validation"], options["teacher"]])
    model = train(data, target, algorithm, **options)
    report = str(model.summary)
    if pruning_table:
        report += "\n\n" + model.pruning_table.to_string(index=False)
    to_file = output not in (None, "-")
    if output and to_file:
        model.save(output)
    else:
        deliver(model.compile("rules"), None)
    click.echo(report, err=not to_file)
