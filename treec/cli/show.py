"""treec show"""

import click
from rich.console import Console

from treec.backends.pictures.outline import MOST_ENDS, Depth
from treec.backends.pictures.terminal import draw_text
from treec.cli.output import deliver, keep_inputs
from treec.workflow.model_files import load_model
from treec.workflow.showing import DIRECTIONS, FORMATS, Picture, format_of

_EXAMPLES = """\b
Examples:
  treec show loans.rules
  treec show loans.rules --depth 3 -o loans.svg
  treec show loans.rules --format dot | dot -Tpng -o loans.png
"""


@click.command("show", epilog=_EXAMPLES)
@click.argument("model")
@click.option(
    "-o", "--output", metavar="FILE", help="A .svg, .dot, .mmd or .txt file. Default: standard output."
)
@click.option("--format", "form", type=click.Choice(FORMATS), help="Default: by the file's name, or text.")
@click.option(
    "--depth",
    type=lambda text: int(text) if text.isdecimal() else text,
    metavar="N|all",
    help=f"Fold what lies below N questions. Default: as deep as {MOST_ENDS} ends allow.",
)
@click.option("--direction", type=click.Choice(DIRECTIONS), help="Default: down, or right for a wide SVG.")
@click.option(
    "--tree", type=int, default=1, metavar="N", help="Which tree of an ensemble. Default: the first."
)
def command(
    model: str, output: str | None, form: str | None, depth: Depth, direction: str | None, tree: int
) -> None:
    """Draw the tree in the terminal, or as SVG, Graphviz DOT or Mermaid."""
    keep_inputs(output, [model])
    output = None if output == "-" else output
    form = form or (format_of(output) if output else "text")
    picture = Picture(load_model(model), depth, direction, tree)
    if form == "text" and not output and (console := Console()).is_terminal:
        console.print(draw_text(picture.outline), end="", soft_wrap=True)
    else:
        deliver(getattr(picture, form), output)
    if depth is None and (n_folded := picture.outline.n_folded_rules):
        click.echo(f"{n_folded:,} rules are folded. To see more, give --depth N or --depth all.", err=True)
