"""The joint table that every discrete measure is computed from."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from infotheory.columns.column import Labels
from infotheory.columns.encoding import concatenate_labels
from infotheory.columns.sample import Axes, no_rows_left
from infotheory.columns.weights import Weights, kish_size
from infotheory.counting.joint import examples_of, joint_codes, renumber, tabulate
from infotheory.errors import InputError
from infotheory.estimators import plugin
from infotheory.estimators.two_way import TwoWay
from infotheory.reading.gaps import can_share_gaps
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array

# Keeps a cell whose square underflows in step with its count.
_TINY = np.finfo(np.float64).tiny
# Above this many nats, a difference of entropies has twelve good digits.
_FAINT = 1e-3


@dataclass(slots=True)
class Table:
    """The cells that occur: their label on each axis, and their counts.

    `counted` says that there is a sample size, which probabilities lack. `squares` is each cell's
    Σw² if its rows had survey weights. Unlike Kish's n, that adds.
    """

    axes: list[Labels]
    counts: Array
    counted: bool = True
    squares: Array | None = None

    @classmethod
    def from_cells(
        cls,
        axes: Sequence[Labels],
        counts: Array | None,
        counted: bool = True,
        squares: Array | None = None,
        n_jobs: int | None = None,
        tables: int = 1,
    ) -> Table:
        """From cells that may repeat. Without `counts`, each occurs once."""
        merged = None if squares is None else tabulate(axes, squares + _TINY, n_jobs, tables)[1]
        return Table(*tabulate(axes, counts, n_jobs, tables), counted, merged)

    @classmethod
    def from_rows(
        cls,
        columns: Sequence[Labels],
        weights: Weights | None,
        n_jobs: int | None = None,
        tables: int = 1,
    ) -> Table:
        if weights is None:
            return cls.from_cells(columns, None, True, None, n_jobs, tables)
        squares = None if weights.are_counts else np.square(weights.values)
        return cls.from_cells(columns, weights.values, True, squares, n_jobs, tables)

    @property
    def names(self) -> list[Hashable]:
        return [axis.name for axis in self.axes]

    @property
    def has_cells(self) -> bool:
        return len(self.counts) > 0

    @property
    def n(self) -> float | None:
        return self.require_n("") if self.counted else None

    def require_n(self, purpose: str) -> float:
        """The total, or Kish's effective size."""
        if not self.counted:
            raise InputError(
                f"{purpose} needs a sample size, which probabilities and fractional counts do not "
                "have. Pass whole counts, or the observations with their weights."
            )
        if self.squares is None:
            return float(self.counts.sum())
        return kish_size(self.counts, self.squares)

    def margin(self, axes: Axes) -> Array:
        """The counts of the combinations of some axes, in no set order, perhaps with zeros."""
        if len(axes) == 1:
            return np.bincount(self.axes[axes[0]].codes, self.counts)
        if len(set(axes)) == len(self.axes):
            return self.counts
        return np.bincount(self.codes(axes), self.counts)

    def entropy(self, y: Axes, given: Axes = ()) -> float:
        """H(Y|X) = H(X,Y) - H(X)."""
        return float(plugin.difference(self._entropy(y + given), self._entropy(given)))

    def information(self, x: Axes, y: Axes, given: Axes = ()) -> float:
        """I(X;Y|Z)."""
        parts = (x + given, y + given, x + y + given, given)
        mutual = float(plugin.information(*map(self._entropy, parts)))
        if mutual < _FAINT and (total := float(self.counts.sum())) > plugin.LARGE_N:
            return float(Table(self.axes, self.counts).two_way(x, y, given).g.sum()) / (2 * total)
        return mutual

    def chance(self, x: Axes, y: Axes, given: Axes = ()) -> float:
        """E[I(X;Y|Z)] when X is shuffled among the rows that share a value of Z."""
        n = self.require_n('estimator="adjusted"')
        return float(self.two_way(x, y, given).mean_g.sum()) / (2 * n)

    def two_way(self, x: Axes, y: Axes, given: Axes, clusters: Axes = ()) -> TwoWay:
        """The table of X against Y for each value of Z, perhaps with each cluster's part of it."""
        axes = x + y + given
        if clusters:
            return self._two_way_by_cluster(x, y, given, clusters)
        scale = self.require_n("A test") / float(self.counts.sum())
        if len(set(axes)) < len(self.axes):
            ends = np.cumsum([0, len(x), len(y), len(given)])
            return self.select(axes).two_way(*(tuple(range(*ends[k : k + 2])) for k in range(3)))
        row, column, stratum = (self.codes(part) for part in (x + given, y + given, given))
        return TwoWay(row, column, stratum, self.counts, scale, self.squares)

    def _two_way_by_cluster(self, x: Axes, y: Axes, given: Axes, clusters: Axes) -> TwoWay:
        from scipy import sparse

        cell, cells = renumber(self.codes(x + y + given))
        some = self.take(examples_of(cell, cells))
        parts = x + given, y + given, given
        row, column, stratum = (renumber(some.codes(part))[0] for part in parts)
        return TwoWay(
            row,
            column,
            stratum,
            counts=np.bincount(cell, self.counts),
            scale=self.require_n("A test") / float(self.counts.sum()),
            squares=None if self.squares is None else np.bincount(cell, self.squares),
            by_cluster=sparse.csr_array((self.counts * 1.0, (self.codes(clusters), cell))),
        )

    def can_share_gaps(self, axis: int) -> bool:
        if not (labels := self.axes[axis]).has_gaps:
            return False
        occurs = np.bincount(labels.codes, minlength=labels.size) > 0
        return bool(can_share_gaps(occurs[-1], occurs[:-1].sum()))

    def with_gap_flags(self, axes: Axes) -> Table:
        """With an axis more for each of these, which says whether it is missing."""
        is_gap = (self.axes[axis].codes == len(self.axes[axis].levels) for axis in axes)
        flags = [Labels(None, flag.view(np.uint8), range(2)) for flag in is_gap]
        return Table([*self.axes, *flags], self.counts, self.counted, self.squares)

    def totals(self, axes: Axes) -> Array:
        """For each cell, the count of its combination of some axes."""
        level = self.codes(axes)
        totals: Array = np.bincount(level, self.counts)[level]
        return totals

    def _entropy(self, axes: Axes) -> float:
        return float(plugin.entropy(self.margin(axes))) if axes else 0.0

    def codes(self, axes: Axes) -> Array:
        """A code for each cell's combination of some axes."""
        if not axes:
            return np.zeros(len(self.counts), dtype=np.intp)
        return joint_codes([self.axes[axis] for axis in axes])[0]

    def select(self, axes: Axes) -> Table:
        """The table of some axes, summed over the others."""
        chosen = [self.axes[axis] for axis in axes]
        return Table.from_cells(chosen, self.counts, self.counted, self.squares)

    def take(self, cells: Array | None) -> Table:
        """Only some of the cells."""
        if cells is None:
            return self
        axes = [axis.take(cells) for axis in self.axes]
        squares = None if self.squares is None else self.squares[cells]
        return Table(axes, self.counts[cells], self.counted, squares)

    def having(self, axes: Sequence[int]) -> Table:
        """Without the cells in which one of these axes is missing."""
        masks = [gaps for axis in axes if (gaps := self.axes[axis].gaps) is not None]
        is_gap = np.logical_or.reduce(masks)
        return self.take(~is_gap) if is_gap.any() else self

    def complete(self, axes: Axes) -> Table:
        """The same without their code for a gap. Some cell must be left."""
        kept = self.having(axes)
        if not kept.has_cells:
            raise no_rows_left([self.axes[axis].name for axis in axes])
        labels = list(kept.axes)
        for axis in axes:
            labels[axis] = replace(labels[axis], has_gaps=False)
        return replace(kept, axes=labels)

    def plus(self, other: Table) -> Table:
        """The sum of two tables, by label."""
        counts = np.concatenate([self.counts, other.counts], dtype=np.float64)
        squares = None
        if self.squares is not None or other.squares is not None:
            parts = [t.counts if t.squares is None else t.squares for t in (self, other)]
            squares = np.concatenate(parts)
        return Table.from_cells(
            self.stacked(other), counts, self.counted and other.counted, squares
        )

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
        _, example, place = interrupts.unique(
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
        return list(map(concatenate_labels, self.axes, other.axes_for(self.names)))

    def axes_for(self, names: Sequence[Hashable]) -> list[Labels]:
        """Its axes, matched to some variables by name or else by position."""
        return [self.axes[place] for place in match_names(names, self.names)]


def _first_places(names: Sequence[Hashable]) -> dict[Hashable, int]:
    return {names[place]: place for place in reversed(range(len(names)))}


def match_names(ours: Sequence[Hashable], theirs: Sequence[Hashable]) -> list[int]:
    """Pair two lists of variables: by name if they have the same names, and else by position."""
    if len(ours) != len(theirs):
        raise InputError(
            f"One side has {len(ours)} variables and the other {len(theirs)}. They must be over "
            "the same variables."
        )
    if list(ours) == list(theirs):
        return list(range(len(ours)))
    our_places, their_places = _first_places(ours), _first_places(theirs)
    if our_places.keys() == their_places.keys() and len(our_places) == len(ours):
        return [their_places[name] for name in ours]
    for name, place in our_places.items():
        if their_places.get(name, place) != place:
            raise InputError(
                f"The variables {list(ours)} and {list(theirs)} match neither by name nor by "
                "position. Give both sides the same names."
            )
    return list(range(len(ours)))
