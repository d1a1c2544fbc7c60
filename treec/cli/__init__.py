"""The command line. Exit status: 0 fine, 1 a check found something, 2 bad input or usage.

As with other tools, 130 is Ctrl-C and 141 a pipe that closed early.
"""

import atexit
import gc
import sys
from importlib import import_module
from typing import Any

import click

from treec import errors, progress
from treec.cli.completion import offering_files
from treec.cli.process import cleaning_up_if_killed, standard_output

# Each is a module here with a `command`. Only the one that runs is imported.
COMMANDS = (
    "train",
    "import",
    "compile",
    "predict",
    "evaluate",
    "cross-validate",
    "show",
    "report",
    "verify",
    "check",
    "fmt",
    "diff",
    "refit",
    "build",
    "explain",
)

_EXAMPLES = """\b
Examples:
  treec train loans.csv --target status -o loans.rules
  treec compile loans.rules --to sql --dialect postgres --table loans
  treec predict loans.rules new.csv -o scored.csv

\b
For Tab completion, put this in ~/.bashrc (for zsh: zsh_source, in ~/.zshrc):
  eval "$(_TREEC_COMPLETE=bash_source treec)"
"""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = f"treec.cli.{cmd_name.replace('-', '_')}"
        return offering_files(import_module(module).command) if cmd_name in COMMANDS else None

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            # Here the bare name `show` would be that command's module.
            ctx.fail(f"{errors.show(args[0])} is not a command. {errors.suggest(args[0], COMMANDS)}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        atexit.register(gc.freeze)  # or Python would search pandas and Numba for garbage as it exits
        if sys.stderr.isatty():
            from treec.cli.bars import Bars

            progress.listener = Bars()
        try:
            with cleaning_up_if_killed(), standard_output():
                return super().invoke(ctx)
        except BrokenPipeError:
            ctx.exit(141)
        except KeyboardInterrupt:
            click.echo("\nStopped.", err=True)
            ctx.exit(130)
        except errors.TreecError as error:
            fault = str(error)
        except MemoryError:
            fault = "This needs more memory than there is. Use a smaller table or model."
        click.echo(f"Error: {fault}", err=True)
        raise click.exceptions.Exit(2)


@click.group(
    cls=_Commands,
    epilog=_EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="treec", prog_name="treec")
def main() -> None:
    """Learn decision trees as editable rules, and compile them to SQL and Python."""
