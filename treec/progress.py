"""Long work reports how far it has come. Only the command line listens."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Advance = Callable[[float], None]
Listener = Callable[[str, float | None], AbstractContextManager[Advance]]

listener: Listener | None = None


def task(description: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Gives a function, safe in any thread, that adds to the amount done."""
    return listener(description, total) if listener else nullcontext(lambda amount: None)
