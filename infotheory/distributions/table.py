"""The joint table that every discrete measure is computed from."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from infotheory.columns.column import Array, Labels
from infotheory.columns.encoding import concatenate_labels
from infotheory.columns.sample import Axes
from infotheory.columns.weights import Weights
from infotheory.counting.joint import joint_codes, tabulate
from infotheory.errors import InputError
from infotheory.estimators import plugin
from infotheory.estimators.chance import Margins, expected_information


@dataclass(slots=True)
class Table:
    """The cells that occur: their label on each axis, and their counts.

    `n` is the sample size, or None if there is none, as for probabilities.
    """

    axes: list[Labels]
    counts: Array
    n: float | None

    @classmethod
    def from_rows(
        cls, columns: Sequence[Labels], weights: Weights | None, n_jobs: int | None = None
    ) -> Table:
        if weights is None:
            return cls(*tabulate(columns, None, n_jobs), len(columns[0]))
        return cls(*tabulate(columns, weights.values, n_jobs), weights.size)

    @property
    def names(self) -> list[Hashable]:
        return [axis.name for axis in self.axes]

    def require_n(self, purpose: str) -> float:
        if self.n is None:
            raise InputError(
                f"{purpose} needs a sample size, which probabilities and fractional counts do not "
                'have. Pass whole counts or the observations, or use estimator="plugin".'
            )
        return self.n

    def margin(self, axes: Axes) -> Array:
        """The counts of the combinations of some axes, in no set order, perhaps with zeros."""
        if len(axes) == 1:
            return np.bincount(self.axes[axes[0]].codes, self.counts)
        if len(set(axes)) == len(self.axes):
            return self.counts
        return np.bincount(self._codes(axes), self.counts)

    def entropy(self, y: Axes, given: Axes = ()) -> float:
        """H(Y|X) = H(X,Y) - H(X)."""
        return float(plugin.difference(self._entropy(y + given), self._entropy(given)))

    def information(self, x: Axes, y: Axes, given: Axes = ()) -> float:
        """I(X;Y|Z)."""
        parts = (x + given, y + given, x + y + given, given)
        return float(plugin.information(*map(self._entropy, parts)))

    def chance(self, x: Axes, y: Axes, given: Axes = ()) -> float:
        """E[I(X;Y|Z)] when X is shuffled among the rows that share a value of Z."""
        n = self.require_n('estimator="adjusted"')
        stratum = self._codes(given)
        shares = np.bincount(stratum, self.counts) / self.counts.sum()
        margins = self.margins_within(x, given, stratum), self.margins_within(y, given, stratum)
        return float(shares @ expected_information(*margins, shares * n))

    def margins_within(self, axes: Axes, given: Axes, stratum: Array) -> Margins:
        """The counts of some axes in each stratum, given each cell's stratum."""
        level = self._codes(axes + given)
        counts = np.bincount(level, self.counts)
        table = np.zeros(len(counts), dtype=np.intp)
        table[level] = stratum
        return Margins(counts, table)

    def _entropy(self, axes: Axes) -> float:
        return float(plugin.entropy(self.margin(axes))) if axes else 0.0

    def _codes(self, axes: Axes) -> Array:
        if not axes:
            return np.zeros(len(self.counts), dtype=np.intp)
        return joint_codes([self.axes[axis] for axis in axes])[0]

    def select(self, axes: Axes) -> Table:
        """The table of some axes, summed over the others."""
        return Table(*tabulate([self.axes[axis] for axis in axes], self.counts), self.n)

    def take(self, cells: Array | None) -> Table:
        """Only some of the cells."""
        if cells is None:
            return self
        counts = self.counts[cells]
        n = None if self.n is None else self.n * float(counts.sum() / self.counts.sum())
        return Table([axis.take(cells) for axis in self.axes], counts, n)

    def tidy(self) -> Table:
        """With only the labels that occur, sorted."""
        return replace(self, axes=[axis.compact().sorted() for axis in self.axes])

    def labelled(self, axes: Axes) -> tuple[Array, pd.Index]:
        """An index of some axes' combinations, and each cell's place in it.

        It has every label of a single axis, and the combinations that occur of several.
        """
        chosen = [self.axes[axis] for axis in axes]
        if len(chosen) == 1:
            return chosen[0].codes, chosen[0].index()
        _, example, place = np.unique(
            np.column_stack([axis.codes for axis in chosen]),
            axis=0,
            return_index=True,
            return_inverse=True,
        )
        codes = [axis.codes[example].astype(np.int64) for axis in chosen]
        for axis, axis_codes in zip(chosen, codes, strict=True):
            axis_codes[axis_codes == len(axis.levels)] = -1
        levels = [axis.level_index() for axis in chosen]
        return place.ravel(), pd.MultiIndex(levels, codes, names=[axis.name for axis in chosen])

    def series(self, axes: Axes) -> pd.Series:
        """The counts of some axes, by label."""
        place, index = self.labelled(axes)
        return pd.Series(np.bincount(place, self.counts, len(index)), index)

    def stacked(self, other: Table) -> list[Labels]:
        """The cells of this table and then of another, on axes that have the labels of both."""
        order = match_names(self.names, other.names)
        return [
            concatenate_labels(ours, other.axes[theirs])
            for ours, theirs in zip(self.axes, order, strict=True)
        ]


def match_names(ours: Sequence[Hashable], theirs: Sequence[Hashable]) -> list[int]:
    """Pair two lists of variables: by name if they have the same names, and else by position."""
    if len(ours) != len(theirs):
        raise InputError(
            f"One side has {len(ours)} variables and the other {len(theirs)}. They must be over "
            "the same variables."
        )
    if set(ours) == set(theirs) and len(set(ours)) == len(ours):
        return [theirs.index(name) for name in ours]
    for name in set(ours) & set(theirs):
        if ours.index(name) != theirs.index(name):
            raise InputError(
                f"The variables {list(ours)} and {list(theirs)} match neither by name nor by "
                "position. Give both sides the same names."
            )
    return list(range(len(ours)))
