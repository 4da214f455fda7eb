"""Counts many columns against one column of codes, which is all that feature selection needs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from infotheory.columns.column import Labels
from infotheory.counting.groups import SparseGroup, groups_of
from infotheory.counting.joint import BATCHED_CELLS
from infotheory.counting.pairs import CodeGroup, count_by_words, count_pairs
from infotheory.reading.plan import Encoded
from infotheory.runtime.arrays import Array
from infotheory.runtime.runs import as_index, starts_of
from infotheory.runtime.threads import is_large, run, spans

# The tables of one task stay in the cache, and it takes a few milliseconds.
_CELLS_A_TASK = 1 << 18
_ROWS_A_TASK = 1 << 22
# These take a few tens of megabytes: the tables that wait to be scored, and the largest full one.
_WAITING_CELLS = 1 << 20
_MOST_CELLS = 1 << 21
# With its share of the logarithms and of the p-value.
_STEPS_TO_SCORE_A_CELL = 32
# From this many rows on, counting two columns at once repays joining them.
_LONG_ROWS = 1 << 15
# Up to this many cells, bitsets count a table faster, and typically this many times as fast.
_BITSET_CELLS = 128
_BITSET_SPEEDUP = 16
# NumPy counts bitsets faster than codes up to this many rows, and cells a table.
_SHORT_ROWS = 512
_WORD_CELLS = 64
# Up to this many cells a row, a full table is still quicker than sorting each column.
_CELLS_A_ROW = 8
# This many codes are stacked at once, which keeps them in the cache and spares a copy of them all.
_STACKED_CODES = 1 << 18


class _Task(NamedTuple):
    """Some members of a group, or with no group one column whose table would be mostly empty."""

    group: CodeGroup | SparseGroup | None
    members: Array
    places: Array


class _Counted(NamedTuple):
    places: Array
    tables: list[Array]


class _Scored(NamedTuple):
    places: Array
    scores: Array


class Candidates:
    """Some encoded variables, each known by its place among them.

    They are to be counted about `passes` times, which says whether kernels and bitsets will pay.
    """

    def __init__(self, encoded: Encoded, variables: Array, n_jobs: int | None) -> None:
        self.encoded = encoded
        self.variables = variables
        self.n_jobs = n_jobs
        self._groups = list(groups_of(encoded, variables))
        self.expect_passes(1)

    def expect_passes(self, passes: int) -> None:
        self._compiled = is_large(self.encoded.rows * len(self.variables) * passes)
        self._repeated = passes > 2

    def subset(self, places: Array) -> Candidates:
        subset = Candidates(self.encoded, self.variables[places], self.n_jobs)
        subset._compiled, subset._repeated = self._compiled, self._repeated
        return subset

    def column(self, place: int) -> Labels:
        return self.encoded.column(self.variables[place])

    def against(
        self,
        target: CodeGroup,
        amounts: Sequence[Array | None],
        of_tables: Callable[[list[Array], Array], Array],
        of_column: Callable[[Labels], Array],
    ) -> Array:
        """Some scores[score, place], from each column's table against the target.

        `of_tables` gets counts[level, target level, column] for each of `amounts`, and the places,
        a batch at a time. A column whose table would be mostly empty goes to `of_column` instead.
        """
        tasks, work = self._tasks(target, amounts[0])
        tasks_by_size = Counter(
            _size_class(task.group.size) for task in tasks if task.group is not None
        )

        def count(task: _Task) -> _Scored | _Counted:
            group, members, places = task
            if group is None:
                return _Scored(places, of_column(self.column(places[0])))
            tables = [self._count(group, members, target, weights) for weights in amounts]
            # Small tables wait to be scored together, since each call has a fixed cost.
            if (
                tasks_by_size[_size_class(group.size)] > 1
                and tables[0].size * len(tasks) <= _WAITING_CELLS
            ):
                return _Counted(places, tables)
            return score(_Counted(places, tables))

        def score(counted: _Counted) -> _Scored:
            return _Scored(counted.places, of_tables(counted.tables, counted.places))

        results = run(count, tasks, self.n_jobs, work)
        batches = _rebatched([result for result in results if isinstance(result, _Counted)])
        scored = [result for result in results if isinstance(result, _Scored)]
        cells = sum(batch.tables[0].size for batch in batches)
        scored += run(score, batches, self.n_jobs, _STEPS_TO_SCORE_A_CELL * cells)
        scores = np.empty((len(scored[0].scores), len(self.variables)))
        for places, some_scores in scored:
            scores[:, as_index(places)] = some_scores
        return scores

    def _tasks(self, target: CodeGroup, weights: Array | None) -> tuple[list[_Task], float]:
        """With about how many steps they take in all."""
        tasks = []
        work = 0.0
        for places, group in self._groups:
            cells = group.size * target.size
            members = np.arange(len(places))
            steps = self._steps_a_column(group, target, weights) + cells
            work += steps * len(places)
            is_dense = cells <= min(max(_CELLS_A_ROW * target.rows, BATCHED_CELLS), _MOST_CELLS)
            step = min(_CELLS_A_TASK // cells, _ROWS_A_TASK // steps) if is_dense else 1
            for span in spans(len(places), max(step, 1)):
                tasks.append(_Task(group if is_dense else None, members[span], places[span]))
        return tasks, work

    def _steps_a_column(
        self, group: CodeGroup | SparseGroup, target: CodeGroup, weights: Array | None
    ) -> int:
        if isinstance(group, SparseGroup):
            return int(group.block.codes.shape[1])
        return target.rows // (_BITSET_SPEEDUP if self._packs(group, target, weights) else 1)

    def _packs(self, group: CodeGroup, target: CodeGroup, weights: Array | None) -> bool:
        is_small = 0 < (group.size - 1) * (target.size - 1) <= _BITSET_CELLS
        pays = self._repeated and target.size <= 4 * len(group.columns)  # The target is packed too.
        return self._compiled and pays and is_small and weights is None and group.suits_bitsets

    def _suits_words(self, group: CodeGroup, target: CodeGroup) -> bool:
        """Short columns have so few words that NumPy's loop over them beats one over the rows."""
        return group.rows <= _SHORT_ROWS and group.size * target.size <= _WORD_CELLS

    def _count(
        self,
        group: CodeGroup | SparseGroup,
        members: Array,
        target: CodeGroup,
        weights: Array | None,
    ) -> Array:
        """counts[level, target level, member]."""
        if isinstance(group, SparseGroup):
            return group.against(members, target, weights)
        if self._packs(group, target, weights):
            return count_pairs(group, target, members, 0 * members, None, True, by_bits=True)
        if weights is None and self._repeated and self._suits_words(group, target):
            return count_by_words(group, members, target)
        if group.rows >= _LONG_ROWS and group.size**2 <= 256 and len(members) > 1:
            return self._two_at_a_time(group, members, target, weights)
        batches = (members[span] for span in spans(len(members), _STACKED_CODES // group.rows or 1))
        tables = [self._count_all(group.select(batch), target, weights) for batch in batches]
        return np.concatenate(tables, axis=2)

    def _count_all(self, group: CodeGroup, target: CodeGroup, weights: Array | None) -> Array:
        members = np.arange(len(group.columns))
        return count_pairs(group, target, members, 0 * members, weights, self._compiled)

    def _two_at_a_time(
        self, group: CodeGroup, members: Array, target: CodeGroup, weights: Array | None
    ) -> Array:
        """Two columns' codes fit one byte, and joining them costs far less than a second count."""
        size = group.size
        tables = []
        for span in spans(len(members), 2):
            both = group.columns[members[span][0]] * np.uint8(size)
            both += group.columns[members[span][-1]]
            joint = self._count_all(CodeGroup([both], size**2), target, weights)
            tables += [joint.reshape(size, size, -1).sum(axis=axis) for axis in (1, 0)]
        return np.stack(tables[: len(members)], axis=2)


def _rebatched(waiting: list[_Counted]) -> list[_Counted]:
    """Tables of about one shape together, in even batches of at most about a task's cells."""
    by_levels: dict[int, list[_Counted]] = {}
    for counted in waiting:
        by_levels.setdefault(_size_class(len(counted.tables[0])), []).append(counted)
    batches = []
    for alike in by_levels.values():
        count = -(-sum(counted.tables[0].size for counted in alike) // _CELLS_A_TASK)
        for span in spans(len(alike), -(-len(alike) // count)):
            places, tables = zip(*alike[span], strict=True)
            joined = list(map(_side_by_side, zip(*tables, strict=True)))
            batches.append(_Counted(np.concatenate(places), joined))
    return batches


def _size_class(levels: int) -> int:
    """Tables that agree in this differ in length by under four times, and may share a batch."""
    return (levels - 1).bit_length() // 2


def _side_by_side(tables: Sequence[Array]) -> Array:
    """With levels that do not occur after those of the shorter ones."""
    starts = starts_of(np.array([table.shape[2] for table in tables]))
    shape = max(map(len, tables)), tables[0].shape[1], starts[-1]
    joined = np.zeros(shape, np.result_type(*{table.dtype for table in tables}))
    for table, start in zip(tables, starts.tolist(), strict=False):
        joined[: len(table), :, start : start + table.shape[2]] = table
    return joined
