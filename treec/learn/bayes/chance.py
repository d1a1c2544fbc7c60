"""Random numbers for kernels. Each chain owns its state, so threads cannot change what it draws."""

import math

import numpy as np

from treec.arrays import Array, kernel_part


@kernel_part
def uniform(state: Array) -> float:
    """Strictly between 0 and 1, by the SplitMix64 generator."""
    state[0] += np.uint64(0x9E37_79B9_7F4A_7C15)
    bits = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58_476D_1CE4_E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D0_49BB_1331_11EB)
    return (float((bits ^ (bits >> np.uint64(31))) >> np.uint64(12)) + 0.5) / 2**52


@kernel_part
def below(state: Array, limit: int) -> int:
    return int(uniform(state) * limit)


@kernel_part
def log_sum(first: float, second: float) -> float:
    return max(first, second) + math.log1p(math.exp(-abs(first - second)))
