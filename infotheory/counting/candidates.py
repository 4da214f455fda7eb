"""Counts many columns against one column of codes, which is all that feature selection needs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from infotheory.columns.column import Labels, code_type
from infotheory.counting.joint import fits_densely
from infotheory.counting.pairs import Block, count_pairs, group_sizes
from infotheory.runtime.arrays import Array
from infotheory.runtime.runs import ranges
from infotheory.runtime.threads import is_large, run, spans

Result = TypeVar("Result")

_CELLS_A_TASK = 1 << 18
_ROWS_A_TASK = 1 << 22
_LONG_ROWS = 1 << 15
_BITSET_CELLS = 128
_BITSET_SPEEDUP = 16
# Up to this many cells a row, a full table is still quicker than sorting each column.
_CELLS_A_ROW = 8


class Group(Protocol):
    """Columns whose tables have one shape."""

    size: int

    def against(self, members: Array, target: Block, weights: Array | None, plan: Plan) -> Array:
        """counts[level, target level, member]."""

    def member(self, member: int) -> Array:
        """One column's codes."""


class Plan:
    """Whether to use compiled kernels, and whether the columns are counted often enough to pack."""

    def __init__(self, compiled: bool, repeated: bool) -> None:
        self.compiled, self.repeated = compiled, repeated

    def packs(self, block: Block, target: Block, weights: Array | None) -> bool:
        is_small = (block.size - 1) * (target.size - 1) <= _BITSET_CELLS
        pays = self.repeated and target.size <= 4 * len(block.columns)  # The target is packed too.
        return pays and is_small and weights is None and block.suits_bitsets and block.size > 1


class DenseGroup(Block):
    def against(self, members: Array, target: Block, weights: Array | None, plan: Plan) -> Array:
        only, packs = np.zeros(len(members), dtype=np.intp), plan.packs(self, target, weights)
        if packs and plan.compiled:
            return count_pairs(self, target, members, only, weights, True, True)
        if self.rows >= _LONG_ROWS and self.size**2 <= 256 and len(members) > 1:
            return self._two_at_a_time(members, target, weights, plan)
        # Stacking just these columns keeps them in the cache, and makes no copy of the table.
        step = max((1 << 18) // self.rows, 1)
        parts = []
        for span in spans(len(members), step):
            few = Block([self.columns[member] for member in members[span]], self.size)
            first = np.arange(len(few.columns))
            parts.append(count_pairs(few, target, first, only[span], weights, plan.compiled))
        return np.concatenate(parts, axis=2)

    def _two_at_a_time(
        self, members: Array, target: Block, weights: Array | None, plan: Plan
    ) -> Array:
        """Two columns' codes fit one byte, and joining them costs far less than a second count."""
        size, only, tables = self.size, np.zeros(1, dtype=np.intp), []
        for span in spans(len(members), 2):
            both = self.columns[members[span][0]] * np.uint8(size)
            both += self.columns[members[span][-1]]
            joint = count_pairs(Block([both], size**2), target, only, only, weights, plan.compiled)
            tables += [joint.reshape(size, size, -1).sum(axis=axis) for axis in (1, 0)]
        return np.stack(tables[: len(members)], axis=2)

    def member(self, member: int) -> Array:
        return self.columns[member]


class SparseGroup:
    """Columns stored as the rows in which they do not have their usual code."""

    def __init__(self, columns: SparseCodes, positions: Array, size: int) -> None:
        self.columns, self.positions, self.size = columns, positions, size

    def against(self, members: Array, target: Block, weights: Array | None, plan: Plan) -> Array:
        columns, chosen, (codes,) = self.columns, self.positions[members], target.columns
        lengths = columns.starts[chosen + 1] - columns.starts[chosen]
        entries = ranges(columns.starts[chosen], lengths)
        rows, shape = columns.row[entries], (self.size, target.size, len(chosen))
        cells = (columns.codes[entries] * np.int64(target.size) + codes[rows]) * len(chosen)
        cells += np.repeat(np.arange(len(chosen)), lengths)
        own = None if weights is None else weights[rows]
        tables = np.bincount(cells, own, np.prod(shape)).reshape(shape).astype(np.float64)
        totals = np.bincount(codes, weights, target.size)[:, None]
        rest = totals - tables.sum(axis=0)
        # Subtracting weights leaves rounding where there should be nothing.
        rest *= rest > 1e-12 * totals
        tables[columns.usual[chosen], :, np.arange(len(chosen))] += rest.T
        return tables

    def member(self, member: int) -> Array:
        columns, position = self.columns, self.positions[member]
        codes = np.full(columns.rows, columns.usual[position], dtype=code_type(self.size))
        entries = slice(columns.starts[position], columns.starts[position + 1])
        codes[columns.row[entries]] = columns.codes[entries]
        return codes


@dataclass
class SparseCodes:
    """Column c has the code usual[c], except in the rows that its run of `starts` lists."""

    codes: Array
    row: Array
    starts: Array
    usual: Array
    rows: int

    def take(self, positions: Array) -> SparseCodes:
        lengths = self.starts[positions + 1] - self.starts[positions]
        entries, starts = ranges(self.starts[positions], lengths), np.append(0, lengths.cumsum())
        return SparseCodes(
            self.codes[entries], self.row[entries], starts, self.usual[positions], self.rows
        )


class Candidates:
    """Columns of codes, grouped by their number of levels."""

    def __init__(self, columns: Sequence[Array] | SparseCodes, sizes: Array, n_jobs: int | None):
        self.columns, self.sizes, self.n_jobs = columns, sizes, n_jobs
        self._groups: list[Group] = []
        self._group_of, self._place = np.empty((2, len(sizes)), dtype=np.intp)
        for number, positions in enumerate(group_sizes(sizes)):
            size = int(sizes[positions].max())
            self._group_of[positions], self._place[positions] = number, np.arange(len(positions))
            if isinstance(columns, SparseCodes):
                self._groups.append(SparseGroup(columns, positions, size))
            else:
                self._groups.append(DenseGroup([columns[p] for p in positions.tolist()], size))
        is_sparse = isinstance(columns, SparseCodes)
        self.rows = columns.rows if isinstance(columns, SparseCodes) else len(columns[0])
        self._steps = self.rows // 16 if is_sparse else self.rows
        self.plan = Plan(is_large(self.rows * len(sizes)), repeated=False)

    def __len__(self) -> int:
        return len(self.sizes)

    def expect_passes(self, passes: int) -> None:
        """Prepare to be counted about this many times."""
        self.plan = Plan(is_large(self.rows * len(self) * passes), passes > 2)

    def subset(self, positions: Array) -> Candidates:
        columns = self.columns
        if isinstance(columns, SparseCodes):
            columns = columns.take(positions)
        else:
            columns = [columns[position] for position in positions]
        subset = Candidates(columns, self.sizes[positions], self.n_jobs)
        subset.plan = self.plan
        return subset

    def column(self, position: int) -> Labels:
        codes = self._groups[self._group_of[position]].member(self._place[position])
        return Labels(position, codes, range(self.sizes[position]))

    def against(
        self,
        target: Array,
        size: int,
        amounts: Sequence[Array | None],
        of_tables: Callable[[list[Array]], Array],
        of_column: Callable[[Labels], Array],
    ) -> Array:
        """Some scores[score, column] from each column's table against the target.

        `of_tables` gets counts[level, target level, column] for each of `amounts`, a batch at a
        time. A column whose table would be mostly empty goes to `of_column` instead.
        """
        block = Block([target], size)
        tasks: list[tuple[Group | None, Array]] = []
        work = 0.0
        for number, group in enumerate(self._groups):
            positions, cells = np.flatnonzero(self._group_of == number), group.size * size
            packs = isinstance(group, Block) and self.plan.packs(group, block, amounts[0])
            steps = self._steps // (_BITSET_SPEEDUP if packs else 1) + cells
            work += steps * len(positions)
            if not fits_densely(cells, min(_CELLS_A_ROW * self.rows, 8 * _CELLS_A_TASK)):
                tasks += [(None, positions[span]) for span in spans(len(positions), 1)]
                continue
            step = max(min(_CELLS_A_TASK // cells, _ROWS_A_TASK // steps), 1)
            tasks += [(group, positions[span]) for span in spans(len(positions), step)]

        def count(task: tuple[Group | None, Array]) -> list[Array] | Array:
            group, positions = task
            if group is None:
                return of_column(self.column(positions[0]))
            tables = [group.against(self._place[positions], block, a, self.plan) for a in amounts]
            # Small tables wait to be scored together, since each call has a fixed cost.
            return tables if tables[0].size * len(tasks) <= 4 * _CELLS_A_TASK else of_tables(tables)

        counted = run(count, tasks, self.n_jobs, work)
        order, scores = [], []
        waiting: dict[int, list[tuple[Array, list[Array]]]] = {}
        for (_, positions), result in zip(tasks, counted, strict=True):
            if isinstance(result, list):
                waiting.setdefault(len(result[0]), []).append((positions, result))
            else:
                order.append(positions)
                scores.append(result)
        for batches in waiting.values():
            order += [positions for positions, _ in batches]
            by_amount = zip(*(tables for _, tables in batches), strict=True)
            scores.append(of_tables([np.concatenate(tables, axis=2) for tables in by_amount]))
        ordered = np.empty((len(scores[0]), len(self)))
        ordered[:, np.concatenate(order)] = np.concatenate(scores, axis=1)
        return ordered
