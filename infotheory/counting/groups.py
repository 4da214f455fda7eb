"""Sorts encoded columns into groups whose tables have one shape."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from infotheory.columns.blocks import Block, SparseBlock
from infotheory.columns.column import Labels
from infotheory.counting.pairs import CodeGroup
from infotheory.reading.plan import Encoded
from infotheory.runtime.arrays import Array

# Every table of a group is as large as that of its largest column, which has this many times the
# codes of its smallest at most.
_WIDEST_RATIO = 1.3
# Subtracting weights leaves up to this share of their total where there should be nothing.
_ROUNDING = 1e-12


class SparseGroup:
    def __init__(self, block: SparseBlock, size: int) -> None:
        self.block = block
        self.size = size

    def against(self, members: Array, target: CodeGroup, weights: Array | None) -> Array:
        """counts[level, target level, member]."""
        block, (target_codes,) = self.block, target.columns
        codes = block.codes[members]
        rows = block.entry_rows[members]
        columns = np.arange(len(members))
        shape = self.size, target.size + 1, len(members)  # Padding gets a target level to itself.
        cells = codes * np.int64(shape[1]) + np.append(target_codes, target.size)[rows]
        cells = cells * len(members) + columns[:, None]
        by_entry = None if weights is None else np.append(weights, 0)[rows].ravel()
        counts = np.bincount(cells.ravel(), by_entry, np.prod(shape)).reshape(shape)
        tables = counts[:, :-1].astype(np.float64)
        totals = np.bincount(target_codes, weights, target.size)[:, None]
        zeros = totals - tables.sum(axis=0)
        zeros *= zeros > _ROUNDING * totals
        tables[codes[:, -1], :, columns] += zeros.T
        return tables


def groups_of(
    encoded: Encoded, variables: Array
) -> Iterator[tuple[Array, CodeGroup | SparseGroup]]:
    """Each group, after the places of its members among `variables`."""
    sizes, piece_of = encoded.sizes[variables], encoded.piece_of[variables]
    homes = np.where(encoded.is_single[piece_of], -1, piece_of)
    order = np.argsort(homes, kind="stable")
    for together in np.split(order, np.flatnonzero(np.diff(homes[order])) + 1):
        for alike in _by_size(sizes[together]):
            places = together[alike]
            size = int(sizes[places].max())
            piece = encoded.pieces[piece_of[places[0]]]
            if isinstance(piece, Labels):
                columns = [encoded.pieces[number].codes for number in piece_of[places].tolist()]
                yield places, CodeGroup(columns, size)
                continue
            block: Block = piece.select(variables[places] - encoded.starts[piece_of[places[0]]])
            if isinstance(block, SparseBlock):
                yield places, SparseGroup(block, size)
            else:
                yield places, CodeGroup(block.codes, size)


def _by_size(sizes: Array) -> Iterator[Array]:
    order = np.argsort(sizes, kind="stable")
    ordered = sizes[order]
    start = 0
    while start < len(order):
        end = int(np.searchsorted(ordered, _WIDEST_RATIO * ordered[start], side="right"))
        yield order[start:end]
        start = end
