"""Where in the gap between two neighbouring values a threshold goes."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from treec.arrays import Array
from treec.data.column import DAY
from treec.ir import Kind

_FINE_TO_COARSE = np.array([[-1.0], [0.0], [1.0]])
_ROUND_STEPS = {
    Kind.INTEGER: [10**power for power in range(1, 19)],
    Kind.TIMESTAMP: [10**3, 10**6, 60 * 10**6, 3600 * 10**6, DAY],
}


def near_middle(kind: Kind, low: Array, high: Array) -> Array:
    """The roundest value in the middle half of each gap: at least `low`, and below `high`."""
    if kind is not Kind.NUMBER:
        low, high = low.astype(np.int64), high.astype(np.int64)
        middle = _halfway(low, high - 1)
        reach, best = (high >> 2) - (low >> 2), middle
        for step in _ROUND_STEPS.get(kind, []):
            rounded = (middle + step // 2) // step * step
            fits = (np.abs(rounded - middle) <= reach) & (low <= rounded) & (rounded < high)
            if not np.count_nonzero(fits):  # nor then will a multiple of this step
                break
            best = np.where(fits, rounded, best)
        return best
    low, high = _finite(low.astype(np.float64), high.astype(np.float64))
    quarter = high / 4 - low / 4
    return _shortest(low + quarter, np.minimum(high - quarter, np.nextafter(high, -np.inf)), low)


def at_data_value(distinct: Array, low: Array, high: Array) -> Array:
    """The largest value of the whole column that is not above the middle of each gap."""
    return distinct[np.searchsorted(distinct, _halfway(low, high), "right") - 1]


def at_data_numbers(distinct: Sequence[Array], n_gaps: Sequence[int], low: Array, high: Array) -> Array:
    """The same for several columns of numbers, whose gaps are laid end to end."""
    start, end = _finite(low.astype(np.float64), high.astype(np.float64))
    middle = start / 2 + end / 2
    # A middle can round to just below the data value that it equals.
    allowed = np.minimum(middle + (end / 2 - start / 2) * 1e-9, np.nextafter(end, -np.inf))
    runs = zip(distinct, pairwise(accumulate(n_gaps, initial=0)), strict=True)
    found = [own[own.searchsorted(allowed[first:last], "right") - 1] for own, (first, last) in runs]
    values: Array = np.maximum(np.concatenate(found, dtype=np.float64), start)
    is_single = np.repeat([own.dtype == np.float32 for own in distinct], n_gaps)
    singles = values[is_single]
    following = np.nextafter(singles.astype(np.float32), np.float32(np.inf)).astype(np.float64)
    values[is_single] = _shortest(singles, np.nextafter(following, -np.inf), singles)
    return values


def _halfway(low: Array, high: Array) -> Array:
    """Rounded down, and without overflow."""
    low, high = low.astype(np.int64), high.astype(np.int64)
    middle: Array = (low >> 1) + (high >> 1) + (low & high & 1)
    return middle


def _finite(low: Array, high: Array) -> tuple[Array, Array]:
    """A rule cannot name infinity, so a gap that reaches it shrinks to the side that is finite."""
    if not np.count_nonzero(np.isinf(low) | np.isinf(high)):
        return low, high
    with np.errstate(all="ignore"):
        below = np.where(np.isinf(high), 0, np.maximum(high - np.abs(high) - 1, np.finfo(float).min))
        low = np.where(np.isinf(low), below, low)
        return low, np.where(np.isinf(high), np.nextafter(low, np.inf), high)


def _shortest(start: Array, end: Array, fallback: Array) -> Array:
    """The number from `start` to `end` that has the fewest digits."""
    with np.errstate(all="ignore"):
        middle = start / 2 + end / 2
        best = np.where((start <= middle) & (middle <= end), middle, fallback)
        powers = np.floor(np.log10(end - start)) + _FINE_TO_COARSE
        units = 10.0 ** np.abs(powers)
        rounded = np.where(powers < 0, np.rint(middle * units) / units, np.rint(middle / units) * units)
        fits = (start <= rounded) & (rounded <= end)
    for line in range(len(powers)):
        np.copyto(best, rounded[line], where=fits[line])
    return best + 0.0
