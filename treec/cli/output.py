"""Where a command's result goes."""

from collections.abc import Iterable
from pathlib import Path

import click

from treec.errors import TreecError
from treec.files import write_text


def keep_inputs(destination: str | None, inputs: Iterable[str | None]) -> None:
    """Refuse to write over a file that the command reads."""
    if destination and Path(destination).is_file():
        for source in inputs:
            if source and Path(source).exists() and Path(source).samefile(destination):
                raise TreecError(f"{destination}: this would overwrite the input. Give -o another name.")


def deliver(text: str, destination: str | None) -> None:
    if destination in (None, "-"):
        click.echo(text.encode(), nl=False)
    else:
        write_text(destination, text)
