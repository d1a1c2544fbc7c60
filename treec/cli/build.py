"""treec build"""

import click

from treec.errors import counted
from treec.workflow.building import build_project

_EXAMPLES = """\b
Examples:
  treec build
  treec build --check --config rules/treec.toml
"""


@click.command("build", epilog=_EXAMPLES)
@click.option("--config", metavar="FILE", help="By default the nearest treec.toml or pyproject.toml.")
@click.option("--check", is_flag=True, help="Write nothing, and exit 1 if a file is stale.")
@click.pass_context
def command(context: click.Context, config: str | None, check: bool) -> None:
    """Write every generated file that the project lists."""
    built = build_project(config, check)
    stale = [file.path for file in built if file.stale]
    for path in stale:
        click.echo(f'{path} is stale. Run "treec build".' if check else f"Wrote {path}")
    if len(stale) < len(built):
        click.echo(f"{counted(len(built) - len(stale), 'file')} up to date")
    context.exit(1 if check and stale else 0)
