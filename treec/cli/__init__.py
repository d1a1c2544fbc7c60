"""The command line. Exit status: 0 fine, 1 a check found something, 2 bad input or usage."""

from importlib import import_module
from typing import Any

import click

from treec.errors import TreecError

# Each is a module here with a `command`. Only the one that runs is imported.
COMMANDS = (
    "train",
    "compile",
    "predict",
    "evaluate",
    "cross-validate",
    "verify",
    "check",
    "fmt",
    "diff",
    "refit",
    "build",
    "explain",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = f"treec.cli.{cmd_name.replace('-', '_')}"
        return import_module(module).command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except TreecError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="treec", prog_name="treec")
def main() -> None:
    """Learn decision trees as editable rules, and compile them to SQL and Python."""
