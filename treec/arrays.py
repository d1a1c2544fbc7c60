"""What the array code shares: type names, the kernel decorator and the threads."""

import os
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from treec.errors import TreecError, show

Array = NDArray[Any]
Record = Any  # one element of a structured array, inside a kernel

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")

_COMPILING = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: F) -> F:
    """Compile with Numba. A kernel works in the arrays that it is given, and cannot allocate.

    That spares it the reference counting which would otherwise dominate calls between kernels.
    """
    # Numba's cache watches only a function's own file, and would miss a change to a part that it calls.
    function.__qualname__ += f"_{_kernels_checksum(Path(function.__code__.co_filename).parent):x}"
    try:
        return cast(F, njit(cache=True, **_COMPILING)(function))
    except RuntimeError:  # a read-only install with no home folder has nowhere to cache
        return cast(F, njit(**_COMPILING)(function))


def awaits_caching(example: Any) -> bool:
    """Whether there is a cache, with none yet of the kernels from the folder of this one."""
    folder, checksum = example.stats.cache_path, example.py_func.__qualname__.rpartition("_")[2]
    return folder is not None and not any(Path(folder).glob(f"*_{checksum}-*.nbi"))


def kernel_part(function: F) -> F:
    """A function that only kernels call, and that is compiled into them. Python cannot call it."""
    return cast(F, njit(inline="always", no_cpython_wrapper=True, **_COMPILING)(function))


@intrinsic  # type: ignore[untyped-decorator]
def _optimise_for_size(context: Any) -> Any:
    def mark(context: Any, builder: Any, *call: Any) -> Any:
        builder.function.attributes.add("optsize")
        return context.get_dummy_value()

    return types.none(), mark


# A kernel calls this if its loops are too short or too irregular to gain from unrolling and vectors.
# It then runs faster, and compiles in about two thirds of the time.
plain_loops = cast(Callable[[], None], _optimise_for_size)


@cache
def _kernels_checksum(package: Path) -> int:
    sources = (module.read_bytes() for module in sorted(package.glob("*.py")))
    return zlib.crc32(b"".join(source for source in sources if b"@kernel" in source))


def offsets(lengths: Array) -> Array:
    """Where each of some runs starts when they are laid end to end, then where the last ends."""
    found = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=found[1:], dtype=np.int64)
    return found


def ranges(starts: Array, lengths: Array) -> Array:
    """The positions in each run, one run after another."""
    laid = offsets(lengths)
    found: Array = (starts - laid[:-1]).repeat(lengths) + np.arange(laid[-1])
    return found


def owners(lengths: Array) -> Array:
    """For each position in runs laid end to end, the number of its run."""
    return np.arange(len(lengths)).repeat(lengths)


class Threads(ThreadPoolExecutor):
    def __init__(self, count: int | None = None) -> None:
        if count is not None and (not isinstance(count, Integral) or count < 1):
            raise TreecError(
                f'The option "threads" must be 1 or more, not {show(count)}. None uses all cores.'
            )
        available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.count = min(count or available or 1, 64)
        super().__init__(self.count)

    def __exit__(self, error_type: type[BaseException] | None, *details: Any) -> None:
        """After an error or Ctrl-C, nobody needs the work that is under way."""
        self.shutdown(wait=error_type is None, cancel_futures=True)

    def each(self, work: Callable[[T], R], jobs: Sequence[T]) -> list[R]:
        """`work` on every job, with the results in order."""
        return list(self.map(work, jobs) if self.count > 1 and len(jobs) > 1 else map(work, jobs))
