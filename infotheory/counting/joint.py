"""The joint table of any number of columns, as the cells that occur."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from infotheory.columns.column import Labels, code_type
from infotheory.counting.pairs import CodeGroup, count_pairs
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import is_large, run, spans

# It leaves room in an int64 to add a code.
_LARGEST_KEY = 1 << 62
# A table of this many cells costs less than any one call to NumPy.
_ALWAYS_DENSE = 1024
# Rows with weights cannot just be sorted, and hashing one costs as much as this many cells.
_CELLS_A_HASHED_ROW = 4
# About a millisecond of counting.
_ROWS_A_TASK = 1 << 19
# NumPy takes about this many steps to count a row, since it first widens the codes.
_STEPS_A_ROW = 4
# In a batch, a table of this many cells costs about as much as the calls that score one by itself.
BATCHED_CELLS = 1 << 14


def fits_densely(cells: int, rows: int) -> bool:
    """Whether a full table costs no more than the rows do."""
    return cells <= max(rows, _ALWAYS_DENSE)


def combine(parts: Sequence[tuple[Array, int]]) -> tuple[Array, int]:
    """One code a row, and a bound on it, from several (codes, bound). It never overflows."""
    keys, size = parts[0]
    for codes, bound in parts[1:]:
        if size * bound > _LARGEST_KEY:
            keys, size = renumber(keys)
        keys = keys * np.int64(bound)
        keys += codes
        size *= bound
    return keys, size


def renumber(keys: Array) -> tuple[Array, int]:
    """The keys as 0, 1, ... in order of appearance, and how many there are."""
    codes, distinct = interrupts.factorize(keys)
    return codes, len(distinct)


def number_combinations(parts: Sequence[tuple[Array, int]]) -> tuple[Array, int]:
    """The rows' combinations of several (codes, bound), as `renumber` gives them."""
    return renumber(combine(parts)[0])


def examples_of(codes: Array, size: int) -> Array:
    """A row that has each code."""
    examples = np.zeros(size, dtype=np.intp)
    examples[codes] = np.arange(len(codes))
    return examples


def joint_codes(columns: Sequence[Labels]) -> tuple[Array, int]:
    """A code for each row's combination of values, and a bound that is small enough to count."""
    keys, size = combine([(column.codes, column.size) for column in columns])
    return (keys, size) if fits_densely(size, len(keys)) else renumber(keys)


def tabulate(
    columns: Sequence[Labels], weights: Array | None, n_jobs: int | None = None, tables: int = 1
) -> tuple[list[Labels], Array]:
    """The distinct rows of the columns, and the count or total weight of each.

    The caller counts about this many `tables`, which may together be worth compiled kernels.
    """
    cells = 1
    rows = len(columns[0])
    for column in columns:
        cells *= column.size
        if cells > _LARGEST_KEY:  # More is all the same, and a long integer is slow to grow.
            break
    if fits_densely(cells, rows if weights is None else _CELLS_A_HASHED_ROW * rows):
        counts = _count_densely(columns, cells, weights, n_jobs, tables)
        keys = counts.nonzero()[0]
        return _decode(keys, columns), counts[keys]
    keys, _ = combine([(column.codes, column.size) for column in columns])
    if weights is None and cells <= _LARGEST_KEY:
        # Sorting is several times faster than hashing, and narrow keys sort faster still.
        keys, counts = interrupts.unique(keys.astype(code_type(cells)), return_counts=True)
        return _decode(keys.astype(np.int64), columns), counts
    codes, size = renumber(keys)
    example = examples_of(codes, size)
    return [column.take(example) for column in columns], np.bincount(codes, weights)


def _decode(keys: Array, columns: Sequence[Labels]) -> list[Labels]:
    decoded = []
    for column in columns[:0:-1]:
        keys, codes = np.divmod(keys, column.size)
        decoded.append(column.with_codes(codes.astype(code_type(column.size))))
    decoded.append(columns[0].with_codes(keys.astype(code_type(columns[0].size))))
    return decoded[::-1]


def _count_densely(
    columns: Sequence[Labels], cells: int, weights: Array | None, n_jobs: int | None, tables: int
) -> Array:
    rows = len(columns[0])
    if not is_large(_STEPS_A_ROW * rows * tables):
        keys, _ = combine([(column.codes, column.size) for column in columns])
        return np.bincount(keys, weights, cells)
    only = np.zeros(1, dtype=np.intp)

    def count(span: slice) -> Array:
        *others, last = [(column.codes[span], column.size) for column in columns]
        keys, size = combine(others) if others else (np.zeros(len(last[0]), np.uint8), 1)
        x, y = CodeGroup([keys], size), CodeGroup([last[0]], last[1])
        return count_pairs(x, y, only, only, None if weights is None else weights[span], True)

    total, *others = run(
        count, spans(rows, max(_ROWS_A_TASK, 8 * cells)), n_jobs, _STEPS_A_ROW * rows
    )
    for table in others:
        total += table
    return total.ravel()
