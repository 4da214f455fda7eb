"""Dense two-way tables for many pairs of columns at once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from infotheory.columns.column import code_type
from infotheory.runtime.arrays import Array
from infotheory.runtime.runs import as_index
from infotheory.runtime.threads import spans

# A bitset costs a pass over n/64 words a cell, and a direct count one pass over n rows a table.
_BITSET_LEVELS = 11
_BITSET_ROWS = 256
# This many codes stay in the cache while each level is picked out of them.
_PACKED_AT_ONCE = 1 << 19


class CodeGroup:
    """Columns with about the same number of levels, so that their tables have one shape."""

    def __init__(self, columns: Sequence[Array] | Array, size: int) -> None:
        self.columns = columns
        self.size = size
        self.rows = len(columns[0])

    def select(self, members: Array) -> CodeGroup:
        if isinstance(self.columns, np.ndarray):
            return CodeGroup(self.columns[as_index(members)], self.size)
        return CodeGroup([self.columns[member] for member in members.tolist()], self.size)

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
        words = -(-self.rows // 64)
        bits = np.zeros((len(self.columns), self.size - 1, words), dtype=np.uint64)
        packed = bits.view(np.uint8)[:, :, : -(-self.rows // 8)]
        for span in spans(len(self.columns), max(_PACKED_AT_ONCE // self.rows, 1)):
            codes = self._stack(span)
            for level in range(self.size - 1):
                packed[span, level] = np.packbits(codes == level, axis=1, bitorder="little")
        counts = np.bitwise_count(bits).sum(axis=2, dtype=np.int64)
        return bits, np.column_stack([counts, self.rows - counts.sum(axis=1)])

    @cached_property
    def words(self) -> Array:
        """bits[word, level, column] of every level, which is the layout that NumPy counts fast."""
        count = -(-self.rows // 64)
        padded = np.full((len(self.columns), 64 * count), self.size, code_type(self.size + 1))
        padded[:, : self.rows] = self.codes
        bits = [np.packbits(padded == level).view(np.uint64) for level in range(self.size)]
        return np.ascontiguousarray(np.reshape(bits, (self.size, -1, count)).transpose(2, 0, 1))

    def _stack(self, span: slice) -> Array:
        columns = self.columns[span]
        stacked = columns[0][None] if len(columns) == 1 else np.asarray(columns)
        # One layout, and always read-only, so that a kernel compiles once for each width.
        codes = np.ascontiguousarray(stacked, dtype=code_type(self.size)).view()
        codes.flags.writeable = False
        return codes


def uses_bitsets(x: CodeGroup, y: CodeGroup, weights: Array | None) -> bool:
    """Packing pays only if the bits serve several pairs."""
    several = len(x.columns) * len(y.columns) > 2
    return weights is None and several and x.suits_bitsets and y.suits_bitsets


def count_by_words(x: CodeGroup, members: Array, y: CodeGroup) -> Array:
    """counts[x level, y level, member] against the one column of y, with no compiled code."""
    x_words = x.words[:, :, None, as_index(members)]
    common = (np.bitwise_count(left & right) for left, right in zip(x_words, y.words, strict=True))
    counts: Array = next(common).astype(np.int64)
    for more in common:
        counts += more
    return counts


def count_pairs(
    x: CodeGroup,
    y: CodeGroup,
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
