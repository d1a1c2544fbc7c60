"""What the array code shares: type names, the kernel decorator and the threads."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any  # one element of a structured array, inside a kernel

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")


def kernel(function: F) -> F:
    """Compile with Numba. A kernel works in the arrays that it is given, and cannot allocate.

    That spares it the reference counting which would otherwise dominate calls between kernels.
    """
    from numba import njit

    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    try:
        return cast(F, njit(cache=True, **options)(function))
    except RuntimeError:  # a read-only install with no home folder has nowhere to cache
        return cast(F, njit(**options)(function))


class Threads(ThreadPoolExecutor):
    def __init__(self, count: int | None = None) -> None:
        available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.count = min(count or available or 1, 64)
        super().__init__(self.count)

    def each(self, work: Callable[[T], R], jobs: Sequence[T]) -> list[R]:
        """`work` on every job, with the results in order."""
        return list(self.map(work, jobs) if self.count > 1 and len(jobs) > 1 else map(work, jobs))
