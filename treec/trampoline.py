"""Recursion without the call stack, so that a tree's depth never meets Python's limit."""

from collections.abc import Generator
from typing import Any, TypeVar

T = TypeVar("T")
Recursive = Generator[Any, Any, T]


def run(call: Recursive[T]) -> T:
    """Run a generator that writes `result = yield f(x)` where a function would call `f(x)`."""
    stack: list[Recursive[Any]] = []
    result: Any = None
    while True:
        try:
            inner = call.send(result)
        except StopIteration as returned:
            result = returned.value
            if not stack:
                return result  # type: ignore[no-any-return]
            call = stack.pop()
        else:
            stack.append(call)
            call, result = inner, None
