"""Sets of rows as bits, and the passes over them that shortening a list repeats."""

import numpy as np

from treec.arrays import Array, kernel, kernel_part

_ONE = np.uint64(1)
# The 64 powers of two all leave different remainders on division by 67.
_EXPONENTS = np.zeros(67, np.int64)
_EXPONENTS[[2**exponent % 67 for exponent in range(64)]] = range(64)


def packed(mask: Array) -> Array:
    padded = np.zeros((len(mask) + 63) // 64 * 64, bool)
    padded[: len(mask)] = mask
    return np.packbits(padded, bitorder="little").view("<u8")


@kernel_part
def _first_row(word: int, bits: np.uint64) -> np.uint64:
    return np.uint64(64 * word + _EXPONENTS[(bits & (~bits + _ONE)) % np.uint64(67)])


@kernel
def add_savings(
    meeting: Array, conditions: Array, all_rows: Array, contested: Array, classes: Array,
    weights: Array, deciding: Array, places: Array, labels: Array, savings: Array, cover: Array, table: Array,
) -> None:  # fmt: skip
    """What a rule would save on the `contested` rows, by the place of the rule that decides them now.

    The last line of `table` is for the rows that meet every condition, which go in `cover`. Each other line
    is for those that its condition alone keeps out. `savings` is by label decided now and actual class.
    """
    for word in range(len(all_rows)):
        every = nearly = all_rows[word]
        for condition in conditions:
            nearly = nearly & meeting[condition, word] | every
            every &= meeting[condition, word]
            if not nearly:
                break
        cover[word] = every
        every, nearly = every & contested[word], nearly & contested[word]
        for line in range(len(conditions) + 1 if nearly else 0):
            bits = every if line == len(conditions) else nearly & ~meeting[conditions[line], word]
            while bits:
                row = _first_row(word, bits)
                rival = deciding[row]
                table[line, places[rival]] += weights[row] * savings[labels[rival], classes[row]]
                bits &= bits - _ONE


@kernel
def reassign(covers: Array, rule: int, order: Array, moved: Array, start: int, deciding: Array) -> None:
    """Within a rule's cover, give the rows of the `moved` rules to their first match from `start` on."""
    for word in range(covers.shape[1]):
        bits, waiting = covers[rule, word], np.uint64(0)
        while bits:
            lowest = bits & (~bits + _ONE)
            waiting |= lowest if moved[deciding[_first_row(word, bits)]] else np.uint64(0)
            bits ^= lowest
        place = start
        while waiting:
            bits = waiting & covers[order[place], word]
            waiting ^= bits
            while bits:
                deciding[_first_row(word, bits)] = order[place]
                bits &= bits - _ONE
            place += 1
