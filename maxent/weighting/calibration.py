"""Calibration of weights: maximum entropy with the rows of a table for its states."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from infotheory import InputError
from infotheory.internal import Array, examples_of, number_combinations
from maxent.distributions.diagnosis import explain, show_range
from maxent.distributions.features import Features
from maxent.distributions.inequalities import ActiveSet
from maxent.distributions.rows import Rows
from maxent.distributions.solve import Solution, add_bounds, solve
from maxent.weighting.margins import Margin
from maxent.weighting.means import MeanTarget

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Newton's method holds a dense matrix with this many rows and columns, which takes 800 MB.
MOST_TARGETS = 10_000


class Calibration:
    """The problem of moving some base weights as little as will meet the targets.

    There is a target for each mean, and for each label of each margin. An error names conflicting
    requirements instead, which are numbered: the means, then each whole margin, then the bounds.
    """

    def __init__(
        self,
        means: list[MeanTarget],
        margins: list[Margin],
        base_weights: Array,
        bounds: tuple[float, float] | None,
    ) -> None:
        self.means = means
        self.margins = margins
        self.bounds = bounds

        ranges = [(mean.low, mean.high, 0.0) for mean in means]
        ranges += [(share, share, 0.0) for margin in margins for share in margin.shares]
        if len(ranges) > MOST_TARGETS:
            raise InputError(f"There are more than {MOST_TARGETS:,} targets. Merge rare labels.")
        self.rows = Rows.of(ranges)
        label_counts = [len(margin.shares) for margin in margins]
        self._bounds_requirement = len(means) + len(margins)
        requirement_of_target = np.repeat(
            np.arange(self._bounds_requirement), [1] * len(means) + label_counts
        )
        self._requirement_of_row = requirement_of_target[self.rows.owners]

        is_flat = base_weights.min() == base_weights.max()
        if is_flat:
            self._base_shares = np.broadcast_to(1 / len(base_weights), len(base_weights))
        else:
            self._base_shares = base_weights / base_weights.sum()
        codes = [margin.codes for margin in margins]
        self._prior = self._base_shares
        self._cells = None
        if margins and not means:
            # The table's rows that agree in every margin are one state, their cell.
            self._cells, cell_count = number_combinations(
                list(zip(codes, label_counts, strict=True))
            )
            examples = examples_of(self._cells, cell_count)
            codes = [margin_codes[examples] for margin_codes in codes]
            self._prior = np.bincount(self._cells, self._base_shares)

        needs_prior = not is_flat or bounds is not None or self._cells is not None
        self.features = Features(
            columns=[means[owner].values for owner in self.rows.owners if owner < len(means)],
            shifts=self.rows.targets,
            offsets=np.abs(self.rows.targets),
            state_count=len(self._prior),
            log_prior=np.log(self._prior) if needs_prior else None,
            indicators=_indicators(codes, label_counts) if margins else None,
        )

    def solve(self) -> tuple[Array, pd.DataFrame]:
        """Each row's share of the weight, and the table for `Reweighting.summary`."""
        solution = self._solve(list(range(self._bounds_requirement + 1)))
        if solution is None:
            texts = [mean.describe() for mean in self.means]
            texts += [margin.describe() for margin in self.margins]
            if self.bounds is not None:
                texts.append(f"bounds={self.bounds}")
            raise explain(texts, lambda chosen: self._solve(chosen) is not None, self._reason)
        logs = solution.everywhere(self.features.state_count)
        shares = np.exp(logs, out=logs)
        summary = self._summary(shares, solution.multipliers)
        if self._cells is not None:
            shares = self._base_shares * (shares / self._prior)[self._cells]
        return shares, summary

    def _solve(self, requirements: list[int]) -> Solution | None:
        rows = np.flatnonzero(np.isin(self._requirement_of_row, requirements))
        bounds = self.bounds if self._bounds_requirement in requirements else None

        def solver(features: Features, _: Array) -> Solution | None:
            free = solve(features)
            if free is None or bounds is None:
                return free
            return add_bounds(features, bounds, free)

        features = self.features.select(rows)
        return ActiveSet(features, self.rows.sides[rows], self.rows.noise[rows], solver).solve()

    def _summary(self, shares: Array, multipliers: Array) -> pd.DataFrame:
        names = [f"mean of {mean.name}" for mean in self.means]
        names += [f"{margin.name} = {label}" for margin in self.margins for label in margin.labels]
        # A range has two rows, and either one gives its mean.
        _, first_rows = np.unique(self.rows.owners, return_index=True)

        def means_under(probabilities: Array) -> Array:
            means: Array = self.features.means(probabilities) + self.rows.targets
            return means[first_rows]

        achieved = means_under(shares)
        targets = self.rows.targets[first_rows]
        for position, mean in enumerate(self.means):
            targets[position] = mean.nearest(achieved[position])
        columns = {
            "target": targets,
            "before": means_under(np.ascontiguousarray(self._prior)),
            "achieved": achieved,
            "multiplier": self.rows.by_constraint(multipliers, len(names)),
        }
        return pd.DataFrame(columns, pd.Index(names, name="constraint"))

    def _reason(self, conflict: list[int]) -> str:
        if len(conflict) == 1 and conflict[0] < len(self.means):
            mean = self.means[conflict[0]]
            least, most = float(mean.values.min()), float(mean.values.max())
            return f"{mean.name!r} lies in {show_range(least, most, mean.nearest(least))}"
        if self._bounds_requirement in conflict:
            return "no weights within those bounds reach the targets. Widen the bounds"
        return "no weighting of these rows reaches them all. Merge labels, or drop a target"


def _indicators(codes: list[Array], label_counts: list[int]) -> csr_array:
    """A column for each label of each margin, with a 1 in the states that have that label."""
    from scipy import sparse

    first_columns = np.cumsum([0, *label_counts[:-1]], dtype=np.int32)
    columns = np.column_stack(codes).astype(np.int32) + first_columns
    row_starts = np.arange(0, columns.size + 1, len(codes))
    shape = len(columns), sum(label_counts)
    return sparse.csr_array((np.ones(columns.size), columns.ravel(), row_starts), shape)
