"""The traces of a Bayesian search, kept as a few lines of comment at the end of the model.

Comments survive every format and every edit, and take no part in deciding. Each point is one of 64
characters, a level between the ends that the heading gives.
"""

import re
import string
from collections.abc import Sequence
from typing import NamedTuple

from treec import ir

_LEVELS = string.digits + string.ascii_uppercase + string.ascii_lowercase + "+/"
_TOP = len(_LEVELS) - 1
_ABOUT = " The search's traces, which treec report draws. They decide nothing, and may be deleted."
_NUMBER = r"(-?\d{1,60})"
_HEADING = re.compile(
    rf" ([1-9]\d{{0,17}}) steps, on scales of {_NUMBER} to {_NUMBER} \(log posterior\) "
    rf"and {_NUMBER} to {_NUMBER} \(rules\)"
)
_CHAIN = re.compile(r" chain \d+: ([0-9A-Za-z+/]{2,}) ([0-9A-Za-z+/]{2,})")


class Traces(NamedTuple):
    """By chain, at evenly spaced steps from 0 to `n_steps`."""

    n_steps: int
    log_posteriors: Sequence[Sequence[float]]
    sizes: Sequence[Sequence[float]]


def write_traces(traces: Traces) -> ir.Notes:
    low, high = (end(map(end, traces.log_posteriors)) for end in (min, max))
    fewest, most = (int(end(map(end, traces.sizes))) for end in (min, max))
    scales = (int(low // 1), int(high // 1) + 1), (fewest, max(most, fewest + _TOP))  # few sizes stay exact
    lines = [
        _ABOUT,
        " {} steps, on scales of {} to {} (log posterior) and {} to {} (rules)".format(
            traces.n_steps, *scales[0], *scales[1]
        ),
    ]
    for number, both in enumerate(zip(traces.log_posteriors, traces.sizes, strict=True), 1):
        words = (
            "".join(_LEVELS[round((point - start) / (end - start) * _TOP)] for point in points)
            for points, (start, end) in zip(both, scales, strict=True)
        )
        lines.append(f" chain {number}: {' '.join(words)}")
    return ir.Notes(tuple(lines))


def read_traces(model: ir.Model) -> Traces | None:
    """None if the model has none, or they have been edited past reading."""
    lines = model.notes.get("end", ir.NO_NOTES).above
    chains = [found.groups() for found in map(_CHAIN.fullmatch, lines) if found]
    heading = next(filter(None, map(_HEADING.fullmatch, lines)), None)
    if not (heading and chains):
        return None
    n_steps, low, high, fewest, most = map(int, heading.groups())
    return Traces(
        n_steps,
        [_points(word, low, high) for word, _ in chains],
        [_points(word, fewest, most) for _, word in chains],
    )


def _points(word: str, start: int, end: int) -> list[float]:
    return [start + _LEVELS.index(level) * (end - start) / _TOP for level in word]
