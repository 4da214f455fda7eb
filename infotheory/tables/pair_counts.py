"""Counts pairs of variables, a batch of pairs at a time. The counts of parts add."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from infotheory.columns.weights import Weights
from infotheory.counting.groups import SparseGroup, groups_of
from infotheory.counting.joint import BATCHED_CELLS, fits_densely
from infotheory.counting.pairs import CodeGroup, count_pairs, uses_bitsets
from infotheory.distributions.table import Table
from infotheory.estimators.chance import Margins
from infotheory.reading.plan import Encoded
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import is_large, run, spans

# counts[x level, y level, pair] or, where those would be mostly empty, a table for each pair.
Batch: TypeAlias = Array | list[Table]

# A task takes well under a second, and its tables stay in the cache.
_ROWS_A_TASK = 1 << 26
_CELLS_A_TASK = 1 << 16
# The bitsets of two such groups stay in the cache while they are paired.
_LEVELS_A_GROUP = 512


class Side:
    """The variables along one side of the matrix, in groups that are small enough to pair up."""

    def __init__(self, encoded: Encoded, variables: Array) -> None:
        self.variables = variables
        self.gap_codes = encoded.gap_codes[variables]
        self.groups: list[tuple[Array, CodeGroup]] = []
        for places, group in groups_of(encoded, variables):
            if isinstance(group, SparseGroup):
                group = CodeGroup(group.block.dense_codes(), group.size)
            for span in spans(len(places), _LEVELS_A_GROUP // group.size or 1):
                self.groups.append((places[span], group.select(np.arange(len(places))[span])))


class Task(NamedTuple):
    """Some pairs of one group's columns with another's. The places are those along each side."""

    x_places: Array
    x: CodeGroup
    y_places: Array
    y: CodeGroup
    pairs: slice

    def members(self) -> tuple[Array, Array]:
        """For each pair, where its columns are in their groups."""
        if self.x is self.y:
            first, second = np.triu_indices(len(self.x_places))
            return first[self.pairs], second[self.pairs]
        return np.divmod(np.arange(self.pairs.start, self.pairs.stop), len(self.y_places))

    def places(self) -> tuple[Array, Array]:
        first, second = self.members()
        return self.x_places[first], self.y_places[second]


class PairCounter:
    """Of each of the variables `x` with each of `y` or, without those, with each other.

    The tasks depend only on the variables' sizes and on `rows`, which is a part's usual length.
    """

    def __init__(
        self, encoded: Encoded, x: Array, y: Array | None, weights: Weights | None, rows: int
    ) -> None:
        self.encoded = encoded
        self.weights = weights
        self.rows = rows
        self.x = Side(encoded, x)
        self.y = self.x if y is None else Side(encoded, y)
        self._row_weights = None if weights is None else weights.values
        self.work = encoded.rows * (len(x) * (len(x) + 1) // 2 if y is None else len(x) * len(y))

    def margins(self, n_jobs: int | None) -> list[Margins]:
        """For each distinct side, the counts of its variables' levels, with places as tables."""
        sides = [self.x] if self.x is self.y else [self.x, self.y]
        return [self._margins_of(side, n_jobs) for side in sides]

    def _margins_of(self, side: Side, n_jobs: int | None) -> Margins:
        def totals(amounts: Array | None) -> Array:
            def count(group: CodeGroup) -> Array:
                if is_large(self.work) and uses_bitsets(group, group, amounts):
                    return group.bitsets[1].ravel()
                return np.ravel(
                    [np.bincount(codes, amounts, group.size) for codes in group.columns]
                )

            return np.concatenate(
                run(count, [group for _, group in side.groups], n_jobs, self.work)
            )

        table = np.concatenate([np.repeat(places, group.size) for places, group in side.groups])
        counts, *squares = map(totals, [None] if self.weights is None else self.weights.amounts)
        return Margins(counts, table, squares[0] if squares else None)

    def tasks(self) -> Iterator[Task]:
        for number, (x_places, x) in enumerate(self.x.groups):
            for y_places, y in self.y.groups[number if self.x is self.y else 0 :]:
                count = len(x_places) * len(y_places)
                if x is y:
                    count = (count + len(x_places)) // 2
                step = min(_ROWS_A_TASK // self.rows, _CELLS_A_TASK // (x.size * y.size))
                for pairs in spans(count, step or 1):
                    yield Task(x_places, x, y_places, y, pairs)

    def count(self, task: Task, leaves_gaps_out: bool) -> Batch:
        x, y = task.places()
        # Leaving rows out changes Kish's n, which a batch of tables does not show.
        is_survey = self.weights is not None and not self.weights.are_counts
        has_gaps = max(self.x.gap_codes[x].max(), self.y.gap_codes[y].max()) >= 0
        is_dense = fits_densely(task.x.size * task.y.size, max(self.rows, BATCHED_CELLS))
        if not is_dense or (is_survey and has_gaps and leaves_gaps_out):
            pairs = zip(self.x.variables[x].tolist(), self.y.variables[y].tolist(), strict=True)
            columns = ([self.encoded.column(variable) for variable in pair] for pair in pairs)
            return [Table.from_rows(pair, self.weights, n_jobs=1) for pair in columns]
        by_bits = uses_bitsets(task.x, task.y, self._row_weights)
        return count_pairs(
            task.x, task.y, *task.members(), self._row_weights, is_large(self.work), by_bits
        )
