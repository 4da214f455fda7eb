"""Compiled joint counts. Each kernel fills `out[x level, y level, pair]`, which starts at zero."""

from __future__ import annotations

import numpy as np

from infotheory.runtime.arrays import Array
from infotheory.runtime.compiler import inlined, kernel


@kernel
def count_codes(
    xs: Array, ys: Array, first: Array, second: Array, weights: Array | None, out: Array
) -> None:
    """Count the rows of `xs[first[pair]]` against `ys[second[pair]]`."""
    height, width, pairs = out.shape
    stride = np.uint64(width)  # Unsigned indexes skip Numba's check for negative ones.
    table = np.empty(height * width, dtype=out.dtype)
    for pair in range(pairs):
        x, y = xs[first[pair]], ys[second[pair]]
        table[:] = 0
        if weights is None:
            for row in range(len(x)):
                table[np.uint64(x[row]) * stride + np.uint64(y[row])] += 1
        else:
            for row in range(len(x)):
                table[np.uint64(x[row]) * stride + np.uint64(y[row])] += weights[row]
        for i in range(height):
            for j in range(width):
                out[i, j, pair] = table[i * width + j]


@kernel
def count_bits(
    x_bits: Array,
    y_bits: Array,
    x_margins: Array,
    y_margins: Array,
    first: Array,
    second: Array,
    out: Array,
) -> None:
    """The same from a bitset for each level but the last, whose counts follow from the margins."""
    last_x, last_y = out.shape[0] - 1, out.shape[1] - 1
    for pair in range(out.shape[2]):
        x, y = first[pair], second[pair]
        for j in range(last_y + 1):
            out[last_x, j, pair] = y_margins[y, j]
        for i in range(last_x):
            rest = x_margins[x, i]
            for j in range(last_y):
                both = _count_common(x_bits[x, i], y_bits[y, j])
                out[i, j, pair] = both
                out[last_x, j, pair] -= both
                rest -= both
            out[i, last_y, pair] = rest
            out[last_x, last_y, pair] -= rest


@kernel
def _count_common(left: Array, right: Array) -> np.int64:
    total = np.uint64(0)
    for word in range(len(left)):
        total += _count_ones(left[word] & right[word])
    return np.int64(total)


@inlined
def _count_ones(word: np.uint64) -> np.uint64:
    """The sideways sum, which the compiler knows and turns into one instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.uint64(np.multiply(word, np.uint64(0x0101010101010101)) >> np.uint64(56))
