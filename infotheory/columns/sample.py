"""The columns and weights of one call, in memory."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeAlias, TypeVar

import numpy as np

from infotheory.columns.ambiguity import check_not_a_distribution
from infotheory.columns.blocks import Block
from infotheory.columns.column import Column, Labels, any_or_none
from infotheory.columns.containers import ColumnReader, as_frame, is_deferred
from infotheory.columns.weights import Weights, ambiguous_weights
from infotheory.errors import InputError, listing
from infotheory.runtime.arrays import Array

Axes: TypeAlias = tuple[int, ...]
Result = TypeVar("Result")

# A neighbour estimate of this many takes about a minute and 5 GB.
MOST_REPEATED_ROWS = 50_000_000


def all_axes(groups: Iterable[Axes]) -> Axes:
    """Those of several variables, in order."""
    return tuple(chain.from_iterable(groups))


@dataclass(slots=True)
class Sample:
    """Columns of equal length, and their rows' weights, all of which are positive.

    A wide table has `blocks` too, whose positions follow those of the columns. The methods that
    `Partitioned` also has make a sample one part.
    """

    columns: list[Column]
    weights: Weights | None = None
    blocks: Sequence[Block] = ()

    @classmethod
    def gather(
        cls,
        variables: Mapping[str, Any],
        data: Any,
        weights: Any,
        weight_type: str | None,
        check_ambiguity: bool = False,
        n_jobs: int | None = None,
    ) -> tuple[Sample, list[Axes]]:
        """The variables' columns, and which of them belong to each variable."""
        if is_deferred(data):
            data = as_frame(
                data, variables if weights is None else {**variables, "weights": weights}
            )
        reader = ColumnReader(data, n_jobs)
        columns: list[Column] = []
        groups = []
        for argument, variable in variables.items():
            found = reader.columns(variable, argument)
            if check_ambiguity and not reader.is_names(variable):
                check_not_a_distribution(variable, found, argument)
            groups.append(tuple(range(len(columns), len(columns) + len(found))))
            columns += found
        sample = cls(columns)
        if weights is not None:
            sample = sample.weighted(reader.column(weights, "weights"), weight_type)
        return sample, groups

    def weighted(self, column: Column, weight_type: str | None) -> Sample:
        """Without the rows of weight 0."""
        weights = Weights.read(column, weight_type)
        sample = Sample(self.columns, weights, self.blocks)
        return sample if weights.values.all() else sample.take(weights.values > 0)

    @property
    def names(self) -> list[Hashable]:
        in_blocks = chain.from_iterable(block.names for block in self.blocks)
        return [column.name for column in self.columns] + list(in_blocks)

    @property
    def width(self) -> int:
        """How many columns and blocks there are."""
        return len(self.columns) + len(self.blocks)

    @property
    def rows(self) -> int:
        return len(self.columns[0]) if self.columns else self.blocks[0].rows

    @property
    def size(self) -> float:
        return self.rows if self.weights is None else self.weights.size

    @property
    def has_ambiguous_weights(self) -> bool:
        return self.weights is not None and self.weights.are_ambiguous

    def take(self, rows: Array) -> Sample:
        weights = None if self.weights is None else self.weights.take(rows)
        columns = [column.take(rows) for column in self.columns]
        return Sample(columns, weights, [block.take(rows) for block in self.blocks])

    def select(self, positions: Sequence[int]) -> Sample:
        return Sample([self.columns[position] for position in positions], self.weights)

    def converted(self, position: int, to_labels: Callable[[Column], Labels]) -> Sample:
        """With one column as labels."""
        columns = list(self.columns)
        columns[position] = to_labels(columns[position])
        return Sample(columns, self.weights, self.blocks)

    def having(self, columns: Sequence[Column | Block]) -> Sample | None:
        """The rows in which these columns have a value, or None if there is no such row."""
        masks = [gaps for column in columns if (gaps := any_or_none(column.gaps)) is not None]
        if not masks:
            return self
        is_complete = ~np.logical_or.reduce(masks)
        return self.take(is_complete) if is_complete.any() else None

    def complete(self, positions: Sequence[int]) -> Sample:
        """The same, for the columns and blocks at these positions. Some row must be left."""
        every: list[Column | Block] = [*self.columns, *self.blocks]
        if (sample := self.having([every[position] for position in positions])) is None:
            is_of_all = len(positions) == self.width
            raise no_rows_left(self.names if is_of_all else self.select(positions).names)
        return sample

    def for_last_pass(self) -> Sample:
        return self

    def reduce(self, function: Callable[[Sample], Result], merge: object) -> Result:
        return function(self)

    def repeated(self, purpose: str) -> Sample:
        """With each row as many times as its weight says."""
        if self.weights is None:
            return self
        if self.weights.are_ambiguous:
            raise ambiguous_weights(purpose)
        if not self.weights.are_rows:
            raise InputError(
                f"{purpose} repeats the rows, so it cannot honour survey weights or fractions. "
                "Pass bins= and an estimator that counts."
            )
        if self.size > MOST_REPEATED_ROWS:
            raise InputError(
                f"{purpose} would repeat the rows {self.size:,.0f} times in all, past the limit of "
                f"{MOST_REPEATED_ROWS:,}. Pass smaller weights, or use a method that counts."
            )
        rows = np.repeat(np.arange(self.rows), self.weights.values.astype(np.intp))
        return Sample(self.columns).take(rows)


def no_rows_left(names: Sequence[Hashable]) -> InputError:
    cause = f"No rows are left, because one of {listing(names)} is missing in every row."
    if len(names) == 1:
        cause = f"The column {names[0]} has no rows left, because it is missing in every row."
    return InputError(f'{cause} Pass missing="level" to count missing as a value.')
