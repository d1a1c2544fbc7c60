"""What the shell offers for a command's values."""

from collections.abc import Callable, Iterable

import click

_FILE = click.Path(readable=False)  # it checks nothing, so our own messages name what is wrong


def among(choices: Iterable[str]) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    return lambda context, parameter, typed: [choice for choice in choices if choice.startswith(typed)]


def offering_files(command: click.Command) -> click.Command:
    """Every argument of treec is a file."""
    for parameter in command.params:
        if isinstance(parameter, click.Argument) or parameter.metavar in ("FILE", "MODEL"):
            parameter.type = _FILE
    return command
