"""`Counts` and `Pmf`: discrete distributions that users build and pass."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from infotheory.aliases import (
    ColumnLike,
    Tabulated,
    Variable,
    WeightType,
)
from infotheory.columns.cells import read_cells
from infotheory.columns.weights import is_whole
from infotheory.distributions.table import Table
from infotheory.distributions.tabulation import count_table, gathered
from infotheory.errors import InputError, listing
from infotheory.glossary import documented
from infotheory.reading.plan import Plan, Reading
from infotheory.reading.raw_tables import gather_columns
from infotheory.runtime.arrays import Array
from infotheory.runtime.display import as_html

# Loose enough for probabilities that were once float32.
_SUM_TOLERANCE = 1e-6


class Discrete:
    """What `Counts` and `Pmf` share. Its attributes are for the library's own use."""

    table: Table
    _row_axes: int | None = None
    has_ambiguous_weights = False

    def _read(self, table: Tabulated, names: Sequence[Hashable] | None, what: str) -> None:
        axes, values, self._row_axes = read_cells(table, names, what)
        self.table = Table.from_cells(axes, values, counted=False)

    @property
    def names(self) -> list[Hashable]:
        """The names of the variables."""
        return self.table.names

    def to_pandas(self) -> pd.Series | pd.DataFrame:
        """The table.

        Returns
        -------
        Series or DataFrame
            A DataFrame if it was built from a grid, and otherwise a Series by label.
        """
        axes = tuple(range(len(self.names)))
        split = self._row_axes
        if split is None:
            return self.table.series(axes)
        row, index = self.table.labelled(axes[:split])
        column, columns = self.table.labelled(axes[split:])
        grid = np.zeros((len(index), len(columns)))
        grid[row, column] = self.table.counts
        return pd.DataFrame(grid, index, columns)

    def __repr__(self) -> str:
        axes = [f"{axis.name} ({axis.size:,})" for axis in self.table.axes]
        shape = " × ".join(axes if len(axes) <= 6 else [*axes[:5], f"{len(axes) - 5:,} more"])
        size = "" if self.table.n is None else f", n = {self.table.n:,.10g}"
        return f"<{type(self).__name__} of {shape}{size}>"

    def _repr_html_(self) -> str:
        """The ten largest cells."""
        largest = self.table.take(np.argsort(-self.table.counts, kind="stable")[:10])
        labels = [axis.index()[axis.codes] for axis in largest.axes]
        are_integers = self.table.counted and _fit_integers(largest.counts)
        columns = [*labels, largest.counts.astype(np.int64) if are_integers else largest.counts]
        names = [*self.names, "count" if isinstance(self, Counts) else "probability"]
        return as_html(
            self, pd.DataFrame(dict(enumerate(columns))).set_axis(list(map(str, names)), axis=1)
        )


class Counts(Discrete):
    """How often each combination of labels occurred.

    It keeps every label, but stores only the cells that occur. `a + b` merges by label.

    Parameters
    ----------
    table : dict, Series, crosstab or array
        Such as the result of `value_counts()`, a Series with a MultiIndex, or an N-D array.
    names : list, optional
        Of the variables. The default is the table's axis names, or else 0, 1, ....

    Examples
    --------
    >>> both = Counts({"a": 3, "b": 1}) + Counts({"b": 1, "c": 2})
    >>> both.to_pandas().to_dict()
    {'a': 3, 'b': 2, 'c': 2}
    """

    # A sum holds tables that are yet to be merged, each under half the size of the one before.
    # Merging every chunk into the total would copy that total again and again.
    _terms: tuple[Table, ...] = ()

    def __init__(self, table: Tabulated, names: Sequence[Hashable] | None = None) -> None:
        self._read(table, names, "counts")
        self.table.counted = is_whole(self.table.counts)

    @cached_property
    def table(self) -> Table:  # type: ignore[override]
        """Of a sum. Threads that get here together each make the same one."""
        *others, total = self._terms
        for term in reversed(others):
            total = term.plus(total)
        total = replace(total, axes=[axis.sorted() for axis in total.axes])
        self._terms = (total,)
        return total

    @property
    def names(self) -> list[Hashable]:
        """The names of the variables."""
        return self._unmerged()[0].names

    def _unmerged(self) -> tuple[Table, ...]:
        return self._terms or (self.table,)

    def __getstate__(self) -> dict[str, Any]:
        state = {"table": self.table, **vars(self)}
        state.pop("_terms", None)
        return state

    @classmethod
    @documented
    def from_data(
        cls,
        df: Variable,
        columns: Variable | None = None,
        weights: ColumnLike | None = None,
        *,
        weight_type: WeightType | None = None,
    ) -> Counts:
        """Count the rows of a table.

        Every distinct value is a label, missing included, so the counts of chunks add up to the
        counts of the whole.

        Parameters
        ----------
        df : DataFrame, or any other observations
            The rows.
        columns : column names, optional
            The default is all but the one that `weights` names.
        {shared}

        Returns
        -------
        Counts

        Examples
        --------
        >>> Counts.from_data(pd.DataFrame({"x": ["a", "a", "b"], "y": [1, 1, 2]}))
        <Counts of x (2) × y (2), n = 3>
        """
        rows = gather_columns(df, columns, weights, weight_type)
        as_labels = Plan.of([Reading(position) for position in range(rows.width)])
        counts = cls.__new__(cls)
        counts.table = gathered(count_table(rows, as_labels)).tidy()
        counts.has_ambiguous_weights = rows.has_ambiguous_weights
        return counts

    @property
    def n(self) -> float | None:
        """The sample size: the total, or Kish's size for survey weights. None if unknown."""
        return self.table.n

    def to_pandas(self) -> pd.Series | pd.DataFrame:
        table = super().to_pandas()
        if isinstance(table, pd.Series):
            table.name = "count"
        return table.astype(np.int64) if _fit_integers(self.table.counts) else table

    def __add__(self, other: Counts) -> Counts:
        if not isinstance(other, Counts):
            return NotImplemented
        if _are_named(self) and _are_named(other) and set(self.names) != set(other.names):
            raise InputError(
                f"Counts of {listing(self.names)} cannot be added to counts of "
                f"{listing(other.names)}. Give the variables the same names."
            )
        terms = [*self._unmerged(), _with_names(other.table, self.names)]
        while len(terms) > 1 and _size(terms[-2]) <= 2 * _size(terms[-1]):
            last = terms.pop()
            terms[-1] = terms[-1].plus(last)
        total = type(self).__new__(type(self))
        total._terms = tuple(terms)
        total._row_axes = self._row_axes
        total.has_ambiguous_weights = self.has_ambiguous_weights or other.has_ambiguous_weights
        return total

    def __radd__(self, other: int) -> Counts:
        """Lets `sum` start from 0."""
        return self if isinstance(other, int) and other == 0 else NotImplemented


class Pmf(Discrete):
    """The probability of each combination of labels, in any form that `Counts` takes.

    It has no sample size, so estimators that need one refuse it.

    Parameters
    ----------
    table : dict, Series, crosstab or array
        It must sum to 1.
    names : list, optional
        Of the variables. The default is the table's axis names, or else 0, 1, ....

    Examples
    --------
    >>> Pmf({"heads": 0.5, "tails": 0.5}, names=["coin"])
    <Pmf of coin (2)>
    """

    def __init__(self, table: Tabulated, names: Sequence[Hashable] | None = None) -> None:
        self._read(table, names, "probabilities")
        total = float(self.table.counts.sum())
        if abs(total - 1) > _SUM_TOLERANCE:
            raise InputError(
                f"The probabilities sum to {total:.9g}, not 1. Divide them by their sum, or use "
                "Counts if they are counts."
            )


def _with_names(table: Table, names: list[Hashable]) -> Table:
    """With its axes matched to these names, so that terms can be merged in any grouping."""
    pairs = zip(table.axes_for(names), names, strict=True)
    return replace(table, axes=[replace(axis, name=name) for axis, name in pairs])


def _size(table: Table) -> int:
    """What merging it costs: its cells and its labels."""
    return len(table.counts) + sum(axis.size for axis in table.axes)


def _are_named(counts: Counts) -> bool:
    return counts.names != list(range(len(counts.names)))


def _fit_integers(values: Array) -> bool:
    return is_whole(values) and values.max() < 2.0**63
