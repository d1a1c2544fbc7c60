"""Progress bars on a terminal's standard error."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from threading import Timer
from typing import TYPE_CHECKING

from treec.progress import Advance

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.5  # quicker work shows no bar


class Bars:
    """They vanish when the outermost task ends, before the command prints its result."""

    @cached_property
    def _display(self) -> "Progress":
        from rich import progress
        from rich.console import Console

        return progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=5,
        )

    @contextmanager
    def __call__(self, description: str, total: float | None) -> Iterator[Advance]:
        display = self._display
        with self._shown(is_outermost=not display.tasks):
            bar = display.add_task(description, total=total)
            try:
                yield partial(display.advance, bar)
            finally:
                display.remove_task(bar)

    @contextmanager
    def _shown(self, is_outermost: bool) -> Iterator[None]:
        if not is_outermost:
            yield
            return
        delay = Timer(_QUIET_SECONDS, self._display.start)
        delay.start()
        try:
            yield
        finally:
            delay.cancel()
            delay.join()
            self._display.live.stop()
