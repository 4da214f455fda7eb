"""Counts every pair of a table's columns, a batch of pairs at a time. The counts of parts add."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from infotheory.columns.weights import Weights
from infotheory.counting.joint import fits_densely
from infotheory.counting.pairs import Block, blocks_of, count_pairs, uses_bitsets
from infotheory.distributions.table import Table
from infotheory.estimators.chance import Margins
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import is_large, run, spans
from infotheory.selection.features import Features

# counts[x level, y level, pair] or, where those would be mostly empty, a table for each pair.
Counted: TypeAlias = Array | list[Table]

_ROWS_A_TASK = 1 << 26
_CELLS_A_TASK = 1 << 16


class Task(NamedTuple):
    """Some pairs of one block's columns with another's. The positions are those in the table."""

    x_positions: Array
    x: Block
    y_positions: Array
    y: Block
    pairs: slice

    def members(self) -> tuple[Array, Array]:
        """For each pair, the place of its columns in their blocks."""
        if self.x is self.y:
            first, second = np.triu_indices(len(self.x_positions))
            return first[self.pairs], second[self.pairs]
        return np.divmod(np.arange(self.pairs.start, self.pairs.stop), len(self.y_positions))

    def positions(self) -> tuple[Array, Array]:
        first, second = self.members()
        return self.x_positions[first], self.y_positions[second]


class Pairs:
    """The tasks depend only on the columns' sizes and on `rows`, which is a part's usual length."""

    def __init__(
        self, features: Features, weights: Weights | None, missing: str, rows: int
    ) -> None:
        self.features, self.weights, self.rows = features, weights, rows
        self._row_weights = None if weights is None else weights.values
        self._is_survey = weights is not None and not weights.whole
        self._blocks = blocks_of(features.codes, features.sizes)
        count = len(features.names)
        self.work = len(features.codes[0]) * count * (count + 1) // 2
        drops = features.has_gaps & ((missing == "drop") | (missing == "auto") & features.is_binned)
        self.dropped = np.where(drops, features.levels, -1)  # The code whose rows are left out.

    def margins(self, n_jobs: int | None) -> Margins:
        """The counts of every column's levels. Each column's table is its position."""

        def totals(amounts: Array | None) -> Array:
            def count(block: Block) -> Array:
                if is_large(self.work) and uses_bitsets(block, block, amounts):
                    return block.bitsets[1].ravel()
                return np.ravel(
                    [np.bincount(codes, amounts, block.size) for codes in block.columns]
                )

            return np.concatenate(run(count, [b for _, b in self._blocks], n_jobs, self.work))

        table = np.concatenate([np.repeat(own, block.size) for own, block in self._blocks])
        counts, *squares = map(totals, [None] if self.weights is None else self.weights.amounts)
        return Margins(counts, table, *squares)

    def tasks(self) -> Iterator[Task]:
        for start, (x_positions, x) in enumerate(self._blocks):
            for y_positions, y in self._blocks[start:]:
                count = len(x_positions) * (len(y_positions) + (x is y)) // (1 + (x is y))
                step = min(_ROWS_A_TASK // self.rows, _CELLS_A_TASK // (x.size * y.size))
                for pairs in spans(count, max(step, 1)):
                    yield Task(x_positions, x, y_positions, y, pairs)

    def count(self, task: Task) -> Counted:
        x, y = task.positions()
        # Dropping rows changes Kish's n, which a batch of tables does not show.
        needs_squares = self._is_survey and (self.dropped[np.append(x, y)] >= 0).any()
        if needs_squares or not fits_densely(task.x.size * task.y.size, self.rows):
            columns = (
                [self.features.column(a), self.features.column(b)]
                for a, b in zip(x, y, strict=True)
            )
            return [Table.from_rows(pair, self.weights, n_jobs=1) for pair in columns]
        how = is_large(self.work), uses_bitsets(task.x, task.y, self._row_weights)
        return count_pairs(task.x, task.y, *task.members(), self._row_weights, *how)
