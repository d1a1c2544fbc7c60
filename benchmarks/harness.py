"""Timing and reporting."""

import time

_ENOUGH_SECONDS = 5


def best_time(work, repeats=5):
    """The least time of several runs, which leaves out warming up. Slow work is run fewer times."""
    times = []
    while len(times) < repeats and sum(times) < _ENOUGH_SECONDS:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def duration(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def report(work, ours, peer, theirs, target=None):
    """One line: both times, and how many times as fast treec is."""
    ratio = theirs / ours
    verdict = "" if target is None else f"  target {target:g}x: {'met' if ratio >= target else 'MISSED'}"
    print(
        f"{work:<44} treec {duration(ours):>8}  {peer:<14} {duration(theirs):>8} {ratio:7.1f}x{verdict}",
        flush=True,
    )
