"""treec explain"""

import click

from treec.cli.output import keep_inputs
from treec.cli.parameters import file_options
from treec.errors import TreecError, counted, printable, show
from treec.workflow.model_files import load_model

_EXAMPLES = """\b
Examples:
  treec explain loans.rules applicants.csv --row 12
  treec explain loans.rules applicants.csv -o reasons.csv
"""


@click.command("explain", epilog=_EXAMPLES)
@click.argument("model")
@click.argument("data")
@click.option(
    "--row", "rows", type=click.IntRange(1), multiple=True, metavar="N", help="Only this row; the first is 1."
)
@click.option(
    "-o", "--output", metavar="FILE", help="Write the table with the reasons added, as .csv or .parquet."
)
@file_options
def command(model: str, data: str, rows: tuple[int, ...], output: str | None, **text: str | None) -> None:
    """Give each row's rule, and the conditions that led there, in words."""
    keep_inputs(output, [model, data])
    rules = load_model(model)

    import pyarrow as pa

    from treec.backends.wording import say
    from treec.data.files import read_table, write_table
    from treec.data.text import TextFormat
    from treec.workflow.explaining import explain_rows

    table = read_table(data, TextFormat(**text))
    if rows and max(rows) > len(table):
        raise TreecError(f"{data} has {counted(len(table), 'row')}, so there is no row {max(rows):,}.")
    # The whole table is read first, so that how a column is understood does not depend on --row.
    frame = explain_rows(rules, table)
    places = [row - 1 for row in rows]
    frame = frame.take(places) if rows else frame
    if output is None:
        for number, (*values, rule, reason, conditions) in zip(
            rows or range(1, len(table) + 1), frame.itertuples(index=False), strict=True
        ):
            decided = ", ".join(
                f"{o.name} = {say(value)}" for o, value in zip(rules.outputs, values, strict=True)
            )
            head = f"Row {number}: {decided} by rule {rule}" + (
                f": {reason}" if isinstance(reason, str) else ""
            )
            click.echo("\n  - ".join(map(printable, [head, *conditions])))
        return
    content: pa.Table = (table.take(places) if rows else table).content
    frame["conditions"] = frame["conditions"].map("; ".join)
    for name in frame.columns:
        if name.lower() in map(str.lower, table.names):
            raise TreecError(f"{data} already has a column {show(name)}. Rename it there.")
        content = content.append_column(
            name, pa.array(frame[name], None if name != "reason" else pa.string())
        )
    write_table(content, None if output == "-" else output)
