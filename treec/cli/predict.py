"""treec predict"""

import click

from treec.cli.output import keep_inputs
from treec.cli.parameters import file_options, option_of, pair
from treec.errors import TreecError
from treec.passes.output_names import output_columns
from treec.workflow.model_files import load_model


@click.command("predict")
@click.argument("model")
@click.argument("data")
@click.option("-o", "--output", metavar="FILE", help="A .csv or .parquet file. Default: standard output.")
@click.option("--outputs", default="prediction", show_default=True, help="Any of prediction,rule,proba.")
@click.option("--rename", type=pair, multiple=True, metavar="OUTPUT=NAME", help="Rename an added column.")
@file_options
@option_of("threads")
def command(
    model: str,
    data: str,
    output: str | None,
    outputs: str,
    rename: tuple[tuple[str, str], ...],
    threads: int | None,
    **text: str | None,
) -> None:
    """Score the table DATA: its columns, then the outputs of MODEL."""
    keep_inputs(output, [model, data])
    rules = load_model(model)

    from treec.data.files import read_table, write_table
    from treec.data.text import TextFormat
    from treec.runtime.evaluator import Evaluator
    from treec.runtime.results import Results

    table = read_table(data, TextFormat(**text))
    columns = output_columns(rules, outputs, dict(rename), table.names)
    if any(column.kind == "fingerprint" for column in columns):
        raise TreecError("The fingerprint is an output of generated SQL only. Leave it out of --outputs.")
    write_table(
        Results(Evaluator(rules)).appended(table, columns, threads), None if output == "-" else output
    )
