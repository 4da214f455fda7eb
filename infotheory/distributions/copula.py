"""The copula's estimate for any mix of labels and quantities, by the chain rule."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from infotheory.columns.column import Labels
from infotheory.columns.sample import Axes
from infotheory.counting.joint import joint_codes
from infotheory.distributions.table import Table
from infotheory.estimators import copula
from infotheory.estimators.ranks import without_ties
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array

# A cautious estimate ignores a term within this many deviations of 0, where chance may put it.
_CLEAR_DEVIATIONS = 4
# It also ignores a variable with more labels, whose discriminant costs more than neighbours do.
_MOST_LABELS = 2000


@dataclass
class _Side:
    """The columns of one variable: its labels, and the ranks of its quantities."""

    labels: list[Labels]
    ranks: list[Array]


@dataclass
class Copula:
    """Columns by axis. One with a level for missing has both ranks and labels.

    If it `is_cautious`, it counts only what is clearly there, and so errs on the low side.
    """

    ranks: Mapping[int, Array]
    labels: Mapping[int, Labels]
    rows: int
    is_cautious: bool = False

    def information(self, x_axes: Axes, y_axes: Axes, given: Axes) -> float:
        """I(X;Y|Z), in four terms: each side's labels or quantities against the other's."""
        x, y, z = self._sides(x_axes, y_axes, given)
        return (
            self._between_labels(x.labels, y.labels, z)
            + self._of_labels(x.labels, y.ranks, z.ranks, y.labels + z.labels)
            + self._of_labels(y.labels, x.ranks, z.ranks, x.labels + z.labels)
            + self._between_quantities(x.ranks, y.ranks, z.ranks, x.labels + y.labels + z.labels)
        )

    def _sides(self, x: Axes, y: Axes, given: Axes) -> list[_Side]:
        """Ties are spread by noise, which adds no information. But it would blur a condition."""
        ranks = {axis: self.ranks[axis] for axis in x + y + given if axis in self.ranks}
        codes = [self.labels[axis].codes for axis in x + y + given if axis in self.labels]
        untied = dict(zip(ranks, without_ties(list(ranks.values()), codes), strict=True))
        return [
            _Side(
                [self.labels[axis] for axis in axes if axis in self.labels],
                [its_ranks[axis] for axis in axes if axis in ranks],
            )
            for axes, its_ranks in ((x, untied), (y, untied), (given, ranks))
        ]

    def _between_labels(self, x: list[Labels], y: list[Labels], z: _Side) -> float:
        if not x or not y:
            return 0.0
        table = Table.from_rows(x + y + z.labels, None)
        axes = tuple(range(len(table.axes)))
        groups = axes[: len(x)], axes[len(x) : len(x + y)], axes[len(x + y) :]
        both, of_x, of_y = (self._of_labels(some, z.ranks, [], z.labels) for some in (x + y, x, y))
        return table.information(*groups) - table.chance(*groups) + both - (of_x + of_y)

    def _of_labels(
        self, labels: list[Labels], ranks: list[Array], given: list[Array], strata: list[Labels]
    ) -> float:
        """I(L;Y|Z) = I(L;Y,Z) - I(L;Z)."""
        if not labels or not ranks:
            return 0.0
        if given:
            with_y = self._of_labels(labels, ranks + given, [], strata)
            return with_y - self._of_labels(labels, given, [], strata)
        codes = joint_codes(labels)[0]
        if self.is_cautious and np.count_nonzero(np.bincount(codes)) > _MOST_LABELS:
            return 0.0

        def within(rows: Array) -> float:
            return self._counted(copula.information_with_labels(codes[rows], _scores(ranks, rows)))

        return self._mean(within, strata, len(ranks))

    def _between_quantities(
        self, x: list[Array], y: list[Array], given: list[Array], strata: list[Labels]
    ) -> float:
        if not x or not y:
            return 0.0

        def within(rows: Array) -> float:
            x_scores, y_scores, z_scores = (_scores(ranks, rows) for ranks in (x, y, given))
            mutual = self._counted(copula.information(x_scores, y_scores, z_scores))
            if self.is_cautious and mutual:
                return max(mutual - copula.overcount(x_scores, y_scores), 0.0)
            return mutual

        return self._mean(within, strata, len(x + y + given))

    def _counted(self, estimate: copula.Estimate) -> float:
        is_clear = estimate.value > _CLEAR_DEVIATIONS * estimate.noise
        return estimate.value if is_clear or not self.is_cautious else 0.0

    def _mean(self, within: Callable[[Array], float], strata: list[Labels], columns: int) -> float:
        """Over the rows of each combination of labels. One with too few rows adds nothing."""
        groups = self._groups(strata, copula.rows_needed(columns))
        return sum(len(rows) / self.rows * within(rows) for rows in groups)

    def _groups(self, strata: list[Labels], fewest: int) -> Iterator[Array]:
        codes = joint_codes(strata)[0] if strata else np.zeros(self.rows, dtype=np.uint8)
        order = interrupts.argsort(codes, kind="stable")
        sizes = np.bincount(codes)
        ends = np.cumsum(sizes)
        for group in np.flatnonzero(sizes >= fewest):
            yield order[ends[group] - sizes[group] : ends[group]]


def _scores(ranks: Sequence[Array], rows: Array) -> Array:
    """Among some rows alone, as [row, column]. A column that is constant there is left out."""
    varied = [copula.scores(some) for column in ranks if np.ptp(some := column[rows])]
    return np.array(varied).reshape(len(varied), len(rows)).T
