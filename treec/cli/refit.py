"""treec refit"""

from typing import Any

import click

from treec.api.editing import refit
from treec.cli.output import deliver, keep_inputs
from treec.cli.parameters import options_of
from treec.learn.options import OPTIONS

# The model's declarations settle these.
_DECLARED = ("task", "costs", "priors", "smoothing", "name")

_EXAMPLES = """\b
Examples:
  treec refit loans.rules q3.csv -o loans.rules
  treec refit loans.rules q3.csv --add --relabel -o loans.rules
  treec refit loans.rules q3.csv --regrow R4 --max-leaves 3 -o next.rules
"""


@click.command("refit", epilog=_EXAMPLES)
@click.argument("model")
@click.argument("data")
@click.option("-o", "--output", metavar="MODEL", help="May be MODEL itself. Default: standard output.")
@click.option("--target", metavar="COLUMN", help="The labels in DATA. Default: the output's name.")
@click.option("--add", is_flag=True, help="Add DATA to the counts that are there.")
@click.option("--relabel", is_flag=True, help="Make decisions follow the counts, but for policy rules.")
@click.option("--keep", metavar="ID,ID", multiple=True, help="Rules that --relabel leaves alone.")
@click.option(
    "--regrow", metavar="ID,ID", multiple=True, help="Train this rule, or these rules' block, anew."
)
@click.option("--algorithm", metavar="NAME", help="With --regrow. Default: the one that MODEL records.")
@options_of(*(name for name in OPTIONS if name not in _DECLARED))
def command(model: str, data: str, output: str | None, **options: Any) -> None:
    """Renew the counts of MODEL from DATA, and report the decisions that DATA disagrees with.

    The training options apply with --regrow, where they override those that MODEL records.
    """
    keep_inputs(output, [data, options["validation"]])
    for name in ("keep", "regrow"):
        options[name] = [rule.strip() for rules in options[name] for rule in rules.split(",")]
    result, report = refit(model, data, **options)
    to_file = output not in (None, "-")
    if output and to_file:
        result.save(output)
    else:
        deliver(result.compile("rules"), None)
    click.echo(str(report), err=not to_file)
