"""Observations with continuous columns, as the measures see them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from infotheory.columns.column import Labels, Numbers
from infotheory.columns.sample import Axes, Sample
from infotheory.counting.joint import joint_codes
from infotheory.counting.neighbor_search import Space
from infotheory.distributions.copula import Copula
from infotheory.distributions.table import Table
from infotheory.errors import InputError, listing
from infotheory.estimators import neighbors, spacings
from infotheory.estimators.copula import rows_needed
from infotheory.estimators.ranks import dense_ranks, spread_scores
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array

# Columns with this many values cannot be in the same order by chance.
_ORDER_IS_PROOF = 20
# This many rows show that most columns are unrelated, which spares a look at the rest.
_FIRST_LOOK = 256
# The rounding that a value of at most 1 may have gathered: about ten times a float's precision.
_ROUNDING = 2e-15


class Points:
    """Rows of labels and numbers. With `missing="level"`, a column of numbers may have gaps.

    Such a column is in `numbers`, and also in `labels`, by whether it is missing. The
    `estimator` is "knn", "copula" or "auto".
    """

    def __init__(self, sample: Sample, k: int, n_jobs: int | None, estimator: str) -> None:
        self.estimator = estimator
        named = "knn" if estimator == "auto" else estimator
        self.columns = sample.repeated(f'estimator="{named}"').columns
        self.names = [column.name for column in self.columns]
        self.rows = len(self.columns[0])
        self.k = k
        self.n_jobs = n_jobs
        by_axis = list(enumerate(self.columns))
        self.numbers = {axis: column for axis, column in by_axis if isinstance(column, Numbers)}
        self.labels = {axis: column for axis, column in by_axis if isinstance(column, Labels)}
        if self.rows <= k:
            raise InputError(
                f"neighbors={k} needs more than {k} rows, and there are {self.rows} with every "
                "value. Pass more rows or fewer neighbors, or discrete=True to count each value."
            )
        for axis, column in self.numbers.items():
            column.check_finite()
            if column.gaps is not None:
                self.labels[axis] = Labels(column.name, column.gaps.view(np.uint8), range(2))

    @cached_property
    def ranks(self) -> dict[int, Array]:
        return {axis: dense_ranks(column.filled()) for axis, column in self.numbers.items()}

    def entropy(self, y: Axes, given: Axes = ()) -> float:
        """H(Y|X) = H(Y) - I(X;Y), or the same with differential entropy for a continuous Y."""
        shared = self.information(y, given) if given else 0.0
        if not self._has_numbers(y):
            return max(self._table(y).entropy(tuple(range(len(y)))) - shared, 0.0)
        if mixed := self.labels.keys() & y:
            raise InputError(
                f"{listing(self.names[axis] for axis in sorted(mixed))} holds labels or a level "
                "for missing, which have no differential entropy. Pass bins= to count instead."
            )
        # Each column in its own units, less what it shares with the others.
        apart = sum(spacings.entropy(self.numbers[axis].floats(), self.k) for axis in y)
        return apart - max(self._redundancy(y), 0.0) - shared

    def _redundancy(self, axes: Axes) -> float:
        """The total correlation: that within each half of the columns, and that between them."""
        if len(axes) < 2:
            return 0.0
        first, second = axes[: len(axes) // 2], axes[len(axes) // 2 :]
        between = self.information(first, second, floor=False)
        return self._redundancy(first) + self._redundancy(second) + between

    def information(self, x: Axes, y: Axes, given: Axes = (), floor: bool = True) -> float:
        """I(X;Y|Z). Without `floor`, noise can take it below 0."""
        given = self._without_copies(given, ())
        x = self._without_copies(x, given)
        y = self._without_copies(y, given)
        if not x or not y:
            return 0.0
        if not self._has_numbers(x + y + given):
            return self._information_of_labels(x, y, given)
        if self._determine_each_other(x, y, given):
            return math.inf
        if self.estimator == "copula":
            mutual = self._by_copula(x, y, given)
        else:
            joint, x_z, y_z, z = self.spaces(given + x + y, given + x, given + y, given)
            mutual = neighbors.information(joint, x_z, y_z, z, self.k)
        # In many dimensions neighbours see only a part. The copula would take a condition's effect
        # for information, unless that effect is linear in the scores.
        if self.estimator == "auto" and len(x + y) > 2 and not given:
            copula = Copula(self.ranks, self.labels, self.rows, is_cautious=True)
            if (assured := copula.information(x, y, ())) > 0:
                mutual = max(mutual, assured)
        return max(mutual, 0.0) if floor else mutual

    def _by_copula(self, x: Axes, y: Axes, given: Axes) -> float:
        columns = len(x + y + given)
        if self.rows < rows_needed(columns):
            raise InputError(
                f'estimator="copula" needs {rows_needed(columns)} rows for {columns} columns, and '
                f"there are {self.rows} with every value. Pass more rows or fewer columns."
            )
        return Copula(self.ranks, self.labels, self.rows).information(x, y, given)

    def _information_of_labels(self, x: Axes, y: Axes, given: Axes) -> float:
        table = self._table(x + y + given)
        axes = tuple(range(len(table.axes)))
        y_start = len(x)
        y_end = len(x) + len(y)
        return table.information(axes[:y_start], axes[y_start:y_end], axes[y_end:])

    def kl_divergence(self, is_raw: bool = False) -> float:
        """Between the rows whose last column has the code 0, and those in which it has 1.

        If it `is_raw`, noise can take it below 0, and too little overlap is not refused.
        """
        *others, last = range(len(self.columns))
        axes = self._without_copies(tuple(others), ())
        if not self._has_numbers(axes):
            raise InputError("p and q are constant. Pass discrete=True to count their values.")
        # The side helps to break ties, but is no part of the space.
        _, space = self.spaces((*axes, last), axes, evenly=False)
        sides = [np.flatnonzero(self.labels[last].codes == side) for side in (0, 1)]
        p, q = map(space.take, sides)
        if min(p.rows - 1, q.rows) < self.k:
            raise InputError(f"neighbors={self.k} needs more than {self.k} rows in p and in q.")
        estimate_at = partial(neighbors.kl_divergence, p, q, checks_overlap=not is_raw)
        numbers = [self.numbers[axis] for axis in axes if axis in self.numbers]
        if len(numbers) == 1 and any(_is_even(numbers[0].take(rows)) for rows in sides):
            divergence = spacings.for_even_values(estimate_at, min(p.rows, q.rows))
        else:
            divergence = estimate_at(self.k)
        return divergence if is_raw else max(divergence, 0.0)

    def spaces(self, joint: Axes, *parts: Axes, evenly: bool = True) -> list[Space]:
        """The points on some axes, and the same points on parts of those."""
        continuous = [axis for axis in joint if axis in self.numbers]
        labels = [self.labels[axis].codes for axis in joint if axis in self.labels]
        spread = spread_scores([self.ranks[axis] for axis in continuous], labels, evenly)
        scores = dict(zip(continuous, spread, strict=True))

        def space(axes: Axes) -> Space:
            matched = [self.labels[axis] for axis in axes if axis in self.labels]
            groups = joint_codes(matched)[0] if matched else None
            coordinates = [scores[axis] for axis in axes if axis in scores]
            return Space(coordinates, groups, self.rows, self.n_jobs)

        return [space(axes) for axes in (joint, *parts)]

    def _has_numbers(self, axes: Axes) -> bool:
        return any(axis in self.numbers for axis in axes)

    def _table(self, axes: Axes) -> Table:
        return Table.from_rows([self.labels[axis] for axis in axes], None, self.n_jobs)

    def _without_copies(self, axes: Axes, known: Axes) -> Axes:
        """Without constants, and columns that only repeat another. They would add noise."""
        kept: list[int] = []
        for axis, earlier in self._lookalikes(axes, known):
            is_constant = axis not in self.labels and not self.ranks[axis].any()
            if not is_constant and not any(self._same_order(axis, other) for other in earlier):
                kept.append(axis)
        return tuple(kept)

    def _lookalikes(self, axes: Axes, known: Axes) -> Iterator[tuple[int, list[int]]]:
        """Each axis, and those before it or `known` that may be in the same or reverse order."""
        by_steps: dict[bytes, list[int]] = {}
        for position, axis in enumerate(known + axes):
            alike = []
            if axis in self.numbers:
                # The sizes of the steps between ranks are the same in either order.
                steps = np.abs(np.diff(self.ranks[axis][:_FIRST_LOOK]))
                alike = by_steps.setdefault(steps.tobytes(), [])
            if position >= len(known):
                yield axis, list(alike)
            alike.append(axis)

    def _same_order(self, first: int, second: int) -> bool:
        """Whether two continuous columns are the same, or plainly monotone in each other."""
        one, other = self.ranks[first], self.ranks[second]
        most = one.max()
        if not (np.array_equal(one, other) or (one + other == most).all()):
            return False
        return bool(most >= _ORDER_IS_PROOF) or self._matrix_rank([first, second]) == 1

    def _determine_each_other(self, x: Axes, y: Axes, given: Axes) -> bool:
        """Whether a monotone or linear relation holds exactly, which is infinite information."""
        for axis, earlier in self._lookalikes(y, x):
            if any(self._same_order(axis, other) for other in earlier):
                return True
        xs, ys, zs = ([axis for axis in axes if axis not in self.labels] for axes in (x, y, given))
        joint = xs + ys + zs
        if not xs or not ys or self.rows <= len(joint) + 1:  # So few rows always fit a plane.
            return False
        if self._matrix_rank(joint, _FIRST_LOOK) == len(joint):
            return False
        # The rank that they would have, if no linear relation joined X to Y beyond Z.
        unrelated = self._matrix_rank(xs + zs) + self._matrix_rank(ys + zs) - self._matrix_rank(zs)
        return self._matrix_rank(joint) < unrelated

    def _matrix_rank(self, axes: list[int], rows: int | None = None) -> int:
        """How many of the columns are linearly independent, beyond the rounding of their values."""
        if not axes:
            return 0
        values = np.column_stack([self.numbers[axis].floats(rows) for axis in axes])
        np.nan_to_num(values, copy=False)  # Gaps, where they are a level.
        values /= np.abs(values).max(axis=0) + np.finfo(np.float64).tiny
        values -= values[0].copy()  # A relation may have an intercept.
        return int(np.linalg.matrix_rank(values, tol=_ROUNDING * math.sqrt(values.size)))


def _is_even(column: Numbers) -> bool:
    present = column if column.gaps is None else column.take(~column.gaps)
    values = present.floats() if len(present) else np.zeros(0)
    return spacings.is_more_even_than_chance(*interrupts.unique(values, return_counts=True))
