"""The marginal likelihood of a leaf: how probable its targets are, with its parameters integrated out."""

import math

from treec.arrays import Array, kernel_part

# What a set of rows adds up to. Classes have a weight each from AMOUNTS on; a number has its two sums there.
ROWS, WEIGHT, AMOUNTS = 0, 1, 2

# The normal-inverse-gamma prior of a leaf's mean and variance, for a target of mean 0 and variance 1.
MEAN_ROWS = 0.1  # how many rows the guess of the mean is worth
VARIANCE_ROWS = 4.0  # and that of the variance
VARIANCE = 0.2

_NUMBER_CONSTANT = (
    math.log(MEAN_ROWS) + VARIANCE_ROWS * math.log(VARIANCE_ROWS * VARIANCE)
) / 2 - math.lgamma(VARIANCE_ROWS / 2)
_LOG_PI = math.log(math.pi)
_STIRLING = math.log(2 * math.pi) / 2


@kernel_part
def _log_gamma(x: float) -> float:
    """Stirling's series, good to 1e-9. C's is slower, and writes to a variable that threads share."""
    shift = 0.0
    if x < 7:
        shift = math.log(x * (x + 1) * (x + 2) * (x + 3) * (x + 4) * (x + 5) * (x + 6))
        x += 7
    small = 1 / x
    series = small * (1 / 12 - small * small * (1 / 360 - small * small * (1 / 1260)))
    return (x - 0.5) * math.log(x) - x + _STIRLING + series - shift


def dirichlet(pseudo_counts: list[float]) -> list[tuple[float, float]]:
    """The prior as `log_likelihood` takes it: each pseudo-count, then their sum, with its log gamma."""
    return [(count, math.lgamma(count)) for count in (*pseudo_counts, math.fsum(pseudo_counts))]


@kernel_part
def log_likelihood(prior: Array, sums: Array) -> float:
    """`prior` is empty for a number."""
    weight: float = sums[WEIGHT]
    n_classes = len(prior) - 1
    if n_classes < 0:
        explained = sums[AMOUNTS] * sums[AMOUNTS] / (weight + MEAN_ROWS)
        spread = VARIANCE_ROWS * VARIANCE + max(sums[AMOUNTS + 1] - explained, 0.0)
        freedom = weight + VARIANCE_ROWS
        logs = math.log(weight + MEAN_ROWS) + freedom * math.log(spread) + weight * _LOG_PI
        return _NUMBER_CONSTANT + _log_gamma(freedom / 2) - logs / 2
    found: float = prior[n_classes, 1] - _log_gamma(prior[n_classes, 0] + weight)
    for label in range(n_classes):
        if sums[AMOUNTS + label] > 0:
            found += _log_gamma(prior[label, 0] + sums[AMOUNTS + label]) - prior[label, 1]
    return found
