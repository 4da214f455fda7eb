"""The columns and weights of one call, from what the user passed to what can be counted."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from infotheory.columns.ambiguity import check_not_a_distribution
from infotheory.columns.binning import cut
from infotheory.columns.column import Column, Labels, any_or_none
from infotheory.columns.containers import ColumnReader, check_unique, is_frame
from infotheory.columns.reading import Rules, complete_rows, describe_spread
from infotheory.columns.weights import Weights
from infotheory.errors import InputError
from infotheory.runtime.arrays import Array

Axes: TypeAlias = tuple[int, ...]

MOST_REPEATED_ROWS = 50_000_000


def all_axes(groups: Iterable[Axes]) -> Axes:
    """Those of several variables, in order."""
    return tuple(chain.from_iterable(groups))


@dataclass(slots=True)
class Sample:
    """Columns of equal length, and their rows' weights, all of which are positive."""

    columns: list[Column]
    weights: Weights | None = None

    @classmethod
    def gather(
        cls, variables: Mapping[str, Any], data: Any, weights: Any, check_ambiguity: bool = True
    ) -> tuple[Sample, list[Axes]]:
        """The variables' columns, and which of them belong to each variable."""
        rows = ColumnReader(data)
        columns: list[Column] = []
        groups = []
        for argument, variable in variables.items():
            found = rows.columns(variable, argument)
            if check_ambiguity and not rows.is_names(variable):
                check_not_a_distribution(variable, found, argument)
            groups.append(tuple(range(len(columns), len(columns) + len(found))))
            columns += found
        if weights is None:
            return cls(columns), groups
        read = Weights.read(rows.column(weights, "weights"))
        return cls(columns, read).take(None if read.values.all() else read.values > 0), groups

    @classmethod
    def of_table(cls, df: Any, columns: Any, weights: Any) -> Sample:
        """Some columns of a table, by default all but the one that `weights` names."""
        if columns is not None and not is_frame(df):
            raise InputError(f"columns needs a DataFrame, not a {type(df).__name__}.")
        if columns is not None:
            sample = cls.gather({"columns": columns}, df, weights)[0]
        else:
            sample = cls.gather({"df": df}, df if is_frame(df) else None, weights, False)[0]
        check_unique(sample.names, "df")
        if columns is None and is_frame(df) and isinstance(weights, str | int | tuple):
            sample.columns = [column for column in sample.columns if column.name != weights]
        if not sample.columns:
            raise InputError("df has no columns besides the weights.")
        return sample

    @property
    def names(self) -> list[Hashable]:
        return [column.name for column in self.columns]

    @property
    def size(self) -> float:
        return len(self.columns[0]) if self.weights is None else self.weights.size

    def take(self, rows: Array | None) -> Sample:
        if rows is None:
            return self
        weights = None if self.weights is None else self.weights.take(rows)
        return Sample([column.take(rows) for column in self.columns], weights)

    def having(self, columns: Sequence[Column]) -> Sample | None:
        """The rows in which these columns have a value, or None if there is no such row."""
        masks = [gaps for column in columns if (gaps := any_or_none(column.gaps)) is not None]
        if not masks:
            return self
        kept = ~np.logical_or.reduce(masks)
        return self.take(kept) if kept.any() else None

    def repeated(self, purpose: str) -> Sample:
        """With each row as many times as its weight says."""
        if self.weights is None:
            return self
        if not self.weights.whole:
            raise InputError(
                f"{purpose} cannot honour survey weights. Pass whole weights, or bins= and an "
                "estimator that counts."
            )
        if self.size > MOST_REPEATED_ROWS:
            raise InputError(
                f"{purpose} would repeat the rows {self.size:,.0f} times in all, past the limit of "
                f"{MOST_REPEATED_ROWS:,}. Pass smaller weights, or use a method that counts."
            )
        rows = np.repeat(np.arange(len(self.weights.values)), self.weights.values.astype(np.intp))
        return Sample(self.columns).take(rows)

    def read(self, rules: Rules) -> Sample:
        """Each column as labels or a quantity, without the rows that `missing=` leaves out."""
        sample = self.take(complete_rows(self.columns)) if rules.missing == "drop" else self
        read = Sample(rules.read(sample.columns, sample.weights), sample.weights)
        return read.without_dropped(rules)

    def without_dropped(self, rules: Rules) -> Sample:
        """The rows that `missing=` keeps, of columns that have been read."""
        return self.take(complete_rows([c for c in self.columns if rules.drops_gaps_of(c)]))

    def with_bins(self, rules: Rules) -> Sample:
        """With the quantities that have `bins=` cut, and the others left as they are."""
        columns = [c if rules.bins_for(c) is None else self.labels(c, rules) for c in self.columns]
        return Sample(columns, self.weights)

    def labels(self, column: Column, rules: Rules, default_bins: int | None = None) -> Labels:
        """A column that `read` gave, cut if it is a quantity."""
        if isinstance(column, Labels):
            return column
        if (bins := rules.bins_for(column)) is None and (bins := default_bins) is None:
            raise InputError(
                f"{column.name!r} is continuous ({describe_spread(column)}), so the answer depends "
                "on how it is cut. Pass bins=10, use differential_entropy or "
                'estimator="knn" where a measure has it, or pass discrete=True to count each value.'
            )
        return cut(column, bins, self.weights)
