"""Dense two-way tables for many pairs of columns at once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from infotheory.columns.column import code_type
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import spans

# A bitset costs a pass over n/64 words a cell, and a direct count one pass over n rows a table.
_BITSET_LEVELS = 11
_BITSET_ROWS = 256
_BLOCK_LEVELS = 512
_PACKED_AT_ONCE = 1 << 19


class Block:
    """Columns with about the same number of levels, so that their tables have one shape."""

    def __init__(self, columns: Sequence[Array], size: int) -> None:
        self.columns = columns
        self.size = size
        self.rows = len(columns[0])

    @property
    def suits_bitsets(self) -> bool:
        return self.size <= _BITSET_LEVELS and self.rows >= _BITSET_ROWS

    @cached_property
    def codes(self) -> Array:
        """[column, row]."""
        return self._stack(slice(None))

    @cached_property
    def bitsets(self) -> tuple[Array, Array]:
        """bits[column, level, word] of every level but the last, and counts[column, level]."""
        from infotheory.counting.kernels import count_margins

        bits = np.zeros((len(self.columns), self.size - 1, -(-self.rows // 64)), dtype=np.uint64)
        packed = bits.view(np.uint8)[:, :, : -(-self.rows // 8)]
        for span in spans(len(self.columns), max(_PACKED_AT_ONCE // self.rows, 1)):
            codes = self._stack(span)
            for level in range(self.size - 1):
                packed[span, level] = np.packbits(codes == level, axis=1, bitorder="little")
        margins = np.empty((len(self.columns), self.size), dtype=np.int64)
        count_margins(bits, self.rows, margins)
        return bits, margins

    def _stack(self, span: slice) -> Array:
        columns = self.columns[span]
        stacked = columns[0][None] if len(columns) == 1 else np.stack(columns)
        # One layout, and always read-only, so that a kernel compiles once for each width.
        codes = np.ascontiguousarray(stacked, dtype=code_type(self.size)).view()
        codes.flags.writeable = False
        return codes


def group_sizes(sizes: Array) -> list[Array]:
    """The positions of the columns that have about the same number of levels."""
    order = np.argsort(sizes, kind="stable")
    groups, start = [], 0
    while start < len(order):
        end = int(np.searchsorted(sizes[order], 1.3 * sizes[order[start]], side="right"))
        groups.append(order[start:end])
        start = end
    return groups


def blocks_of(columns: Sequence[Array], sizes: Array) -> list[tuple[Array, Block]]:
    """Blocks small enough to pair with each other, each with the positions of its members."""
    return [
        (group[span], Block([columns[p] for p in group[span]], int(sizes[group[span]].max())))
        for group in group_sizes(sizes)
        for span in spans(len(group), max(_BLOCK_LEVELS // int(sizes[group[-1]]), 1))
    ]


def uses_bitsets(x: Block, y: Block, weights: Array | None) -> bool:
    """Packing pays only if the bits serve several pairs."""
    several = len(x.columns) * len(y.columns) > 2
    return weights is None and several and x.suits_bitsets and y.suits_bitsets


def count_pairs(
    x: Block,
    y: Block,
    first: Array,
    second: Array,
    weights: Array | None,
    compiled: bool,
    by_bits: bool = False,
) -> Array:
    """counts[x level, y level, pair], of column `first[pair]` of x and `second[pair]` of y."""
    shape = (x.size, y.size, len(first))
    if not compiled:
        cells = (x.codes[first] * np.int64(y.size) + y.codes[second]) * len(first)
        cells += np.arange(len(first))[:, None]
        repeated = None if weights is None else np.tile(weights, len(first))
        return np.bincount(cells.ravel(), repeated, np.prod(shape)).reshape(shape)

    from infotheory.counting import kernels

    out = np.zeros(shape, dtype=np.int64 if weights is None else np.float64)
    if by_bits:
        (x_bits, x_margins), (y_bits, y_margins) = x.bitsets, y.bitsets
        kernels.count_bits(x_bits, y_bits, x_margins, y_margins, first, second, out)
    else:
        kernels.count_codes(x.codes, y.codes, first, second, weights, out)
    return out
