"""What the rules need to know of a column or a block. In memory, it is found out when asked for."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd

from infotheory.columns.blocks import Block
from infotheory.columns.column import Column, Labels, Numbers
from infotheory.columns.encoding import to_labels
from infotheory.columns.weights import Weights, is_whole
from infotheory.reading.binning import Histogram, histogram_of
from infotheory.reading.spelling import Spelling, might_spell, spellings_of
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import is_large, spans

# An array with an entry for each column of a block, or one number or bool for them all.
ByColumn: TypeAlias = Any

# A first look at this many values usually shows that floats have fractions.
_FIRST_LOOK = 64
# To see that a column has over k values, a look at this many times k rows is usually enough.
_LOOKS_A_VALUE = 4
# NumPy widens this many codes without leaving the cache.
_CACHED_ROWS = 1 << 16
# Shorter columns are all Python's overhead, which threads would only make worse.
LONG_ROWS = 1 << 15
# To find its extremes and its code, or its bin.
STEPS_A_NUMBER = 4


class ValueSummary(Protocol):
    """`n` is the sample size of the rows that have a value, and `n_of_all` that of all `rows`."""

    @property
    def names(self) -> Sequence[Hashable]: ...
    @property
    def holds_numbers(self) -> bool: ...
    @property
    def rows(self) -> int: ...
    @property
    def gaps(self) -> ByColumn: ...
    @property
    def n(self) -> ByColumn: ...
    @property
    def n_of_all(self) -> float: ...
    @property
    def is_whole(self) -> ByColumn: ...
    @property
    def distinct(self) -> ByColumn: ...

    def has_at_most(self, most: ByColumn) -> ByColumn:
        """`distinct <= most`, which is often quicker to see than `distinct` is."""

    def histogram(self) -> Histogram:
        """Of numbers."""

    def spelt(self) -> list[tuple[Spelling, Histogram]]:
        """Of labels: each way in which all of them spell a quantity, and that one's histogram."""


class ColumnSummary:
    def __init__(self, column: Column, weights: Weights | None) -> None:
        self._column = column
        self._weights = weights
        self.names = [column.name]
        self.rows = len(column)
        self.holds_numbers = isinstance(column, Numbers)

    @cached_property
    def gaps(self) -> int:
        return 0 if (gaps := self._column.gaps) is None else int(np.count_nonzero(gaps))

    @property
    def n_of_all(self) -> float:
        return self.rows if self._weights is None else self._weights.size

    @property
    def n(self) -> float:
        if self._weights is None:
            return self.rows - self.gaps
        gaps = self._column.gaps
        return self._weights.size if gaps is None else self._weights.take(~gaps).size

    @property
    def is_whole(self) -> bool:
        column = self._numbers
        if column.values.dtype.kind != "f":
            return True
        first = column.take(np.arange(min(self.rows, _FIRST_LOOK)))
        return is_whole(first.observed()) and is_whole(column.observed())

    @cached_property
    def distinct(self) -> int:
        return int(np.count_nonzero(self._mass_by_code[: len(to_labels(self._column).levels)]))

    def has_at_most(self, most: float) -> bool:
        column = self._column
        values = column.values if isinstance(column, Numbers) else column.codes
        if isinstance(column, Labels) and len(column.levels) <= most:
            return True
        stride = len(column) // int(_LOOKS_A_VALUE * (most + _FIRST_LOOK))
        # One of the values may stand for the gaps.
        if stride > 1 and len(pd.unique(values[::stride])) > most + 1:
            return False
        if isinstance(column, Labels):
            return self.distinct <= most
        if len(to_labels(column).levels) > most:
            column.labels = to_labels(column).compact()
        return len(to_labels(column).levels) <= most

    def histogram(self) -> Histogram:
        return histogram_of(self._numbers, self._weights)

    def spelt(self) -> list[tuple[Spelling, Histogram]]:
        labels = to_labels(self._column)
        if not might_spell(labels):
            return []
        return spelt_histograms(labels.each_code(), self._mass_by_code)

    @cached_property
    def _mass_by_code(self) -> Array:
        labels = to_labels(self._column)
        return totals_by_code(labels, None if self._weights is None else self._weights.values)

    @property
    def _numbers(self) -> Numbers:
        assert isinstance(self._column, Numbers)
        return self._column


class BlockSummary:
    def __init__(self, block: Block, weights: Weights | None) -> None:
        self._block = block
        self._weights = weights
        self.names = block.names.tolist()  # An index would show NumPy's integers in a message.
        self.rows = block.rows
        self.holds_numbers = block.holds_numbers
        self.n_of_all = self.rows if weights is None else weights.size
        self._histogram: Histogram | None = None

    @property
    def gaps(self) -> ByColumn:
        block = self._block
        return block.totals(None)[np.arange(len(block.levels)), block.levels].astype(np.int64)

    @property
    def n(self) -> ByColumn:
        if not self._block.has_gaps.any():
            return self.n_of_all
        totals = self.histogram().mass.sum(axis=1)
        if self._weights is None or self._weights.are_counts:
            return totals
        squared_weights = Weights(np.square(self._weights.values), are_counts=False)
        squares = histogram_of(self._block, squared_weights).mass.sum(axis=1)
        return totals**2 / np.where(squares > 0, squares, 1)

    @property
    def is_whole(self) -> ByColumn:
        values = self._block.values
        if is_whole(values):
            return True
        return ((np.rint(values) == values) | (self.histogram().mass == 0)).all(axis=1)

    @cached_property
    def distinct(self) -> ByColumn:
        return np.count_nonzero(self.histogram().mass, axis=1)

    def has_at_most(self, most: ByColumn) -> ByColumn:
        is_sure: Array = self._block.levels <= most
        return is_sure if is_sure.all() else self.distinct <= most

    def histogram(self) -> Histogram:
        histogram = self._histogram or histogram_of(self._block, self._weights)
        if histogram.mass.nbytes <= self._block.codes.nbytes:  # A larger one is not worth keeping.
            self._histogram = histogram
        return histogram

    def spelt(self) -> list[tuple[Spelling, Histogram]]:
        return []


def work_of_reading(summaries: Sequence[ValueSummary]) -> float:
    """About how many steps it takes to look at their numbers, as far as threads would help."""
    values = (summary.rows * len(summary.names) for summary in summaries if summary.holds_numbers)
    return STEPS_A_NUMBER * sum(count for count in values if count > LONG_ROWS)


def totals_by_code(labels: Labels, amounts: Array | None) -> Array:
    """Of an amount for each row, or else of the rows. Spans keep NumPy's copy in the cache."""
    totals = np.zeros(labels.size)
    if amounts is None and is_large(STEPS_A_NUMBER * len(labels)):
        from infotheory.columns.string_kernels import count_each

        count_each(labels.codes, counts := np.zeros(labels.size, np.int64))
        return totals + counts
    for span in spans(len(labels), max(_CACHED_ROWS, 8 * labels.size)):
        totals += np.bincount(
            labels.codes[span], None if amounts is None else amounts[span], labels.size
        )
    return totals


def spelt_histograms(labels: Labels, mass: Array) -> list[tuple[Spelling, Histogram]]:
    """From rows that each have a different label, and the mass of each."""
    occurring = labels.take(mass > 0)
    weights = Weights(mass[mass > 0], are_counts=False)
    return [
        (spelling, histogram_of(numbers, weights)) for spelling, numbers in spellings_of(occurring)
    ]


def describe(summary: ValueSummary, member: int = 0) -> str:
    """How many values a column has, for a message."""
    distinct, gaps = (np.atleast_1d(count)[member] for count in (summary.distinct, summary.gaps))
    return f"{distinct:,} values in {summary.rows - gaps:,} rows"
