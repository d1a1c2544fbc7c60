"""treec train"""

from typing import Any

import click

from treec.api.train import train, training_plan
from treec.cli.completion import among
from treec.cli.output import deliver, deliver_model, keep_inputs
from treec.cli.parameters import chosen_source, data_argument, options_of, source_options
from treec.learn.options import ALGORITHMS, OPTIONS

_EXAMPLES = """\b
Examples:
  treec train loans.csv --target status -o loans.rules
  treec train loans.csv --target status --algorithm chaid --max-depth 2 --exclude zip
  treec train loans.csv --target status --costs bad:good=5 --monotonic income=increasing
  treec train --db postgresql://user@localhost/bank --table risk.loans --target status --max-depth 6
"""


@click.command("train", epilog=_EXAMPLES)
@data_argument()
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
@source_options
@click.option(
    "--dry-run", is_flag=True, help="With --db: print the first query and the most scans, and stop."
)
@options_of(*OPTIONS)
def command(
    data: str | None,
    target: tuple[str, ...],
    algorithm: str,
    output: str | None,
    pruning_table: bool,
    dry_run: bool,
    **options: Any,
) -> None:
    """Learn a tree from the table DATA, or inside a database, and write it as rules."""
    if (data := chosen_source(data, options)) is None:
        raise click.UsageError("Name the table: a file as DATA, or --db with --table or --query.")
    if dry_run:
        deliver(f"{training_plan(data, target, algorithm, **options)}\n", None)
        return
    keep_inputs(output, [data, options["validation"], options["teacher"]])
    from treec.learn.rehearsal import compiling_aside  # it loads Numba, which --help can do without

    with compiling_aside(algorithm, options["threads"]):
        model = train(data, target, algorithm, **options)
    report = str(model.summary)
    if pruning_table:
        report += "\n\n" + model.pruning_table.to_string(index=False)
    deliver_model(model.ir, output, report)
