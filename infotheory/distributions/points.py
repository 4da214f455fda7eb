"""Observations with continuous columns, as the measures see them."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from infotheory.columns.column import Array, Labels, Numbers
from infotheory.columns.sample import Axes, Sample
from infotheory.counting.joint import joint_codes
from infotheory.counting.neighbors import Space
from infotheory.distributions.table import Table
from infotheory.errors import InputError, listing
from infotheory.estimators import neighbors
from infotheory.estimators.ranks import dense_ranks, spread_scores

# Columns with this many values cannot be in the same order by chance.
_ORDER_IS_PROOF = 20
_FIRST_LOOK = 256


class Points:
    """Rows of labels and numbers. With `missing="level"`, a column of numbers may have gaps."""

    def __init__(self, sample: Sample, k: int, n_jobs: int | None) -> None:
        self.columns = sample.repeated('estimator="knn"').columns
        self.names = [column.name for column in self.columns]
        self.rows, self.k, self.n_jobs = len(self.columns[0]), k, n_jobs
        self.numbers = {a: c for a, c in enumerate(self.columns) if isinstance(c, Numbers)}
        self.labels = {a: c for a, c in enumerate(self.columns) if isinstance(c, Labels)}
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
        if not self.numbers.keys() & y:
            return max(self._table(y).entropy(tuple(range(len(y)))) - shared, 0.0)
        if mixed := self.labels.keys() & y:
            raise InputError(
                f"{listing(self.names[axis] for axis in sorted(mixed))} holds labels or a level "
                "for missing, which have no differential entropy. Pass bins= to count instead."
            )
        # Each column in its own units, less what it shares with those before it.
        own = sum(neighbors.entropy(self.numbers[axis].floats(), self.k) for axis in y)
        chain = sum(self.information(y[i : i + 1], y[:i], floor=False) for i in range(1, len(y)))
        return own - chain - shared

    def information(self, x: Axes, y: Axes, given: Axes = (), floor: bool = True) -> float:
        """I(X;Y|Z). Without `floor`, noise can take it below 0."""
        given = self._without_copies(given, ())
        x, y = self._without_copies(x, given), self._without_copies(y, given)
        if not x or not y:
            return 0.0
        if not self.numbers.keys() & (x + y + given):
            table, split = self._table(x + y + given), len(x) + len(y)
            axes = tuple(range(len(table.axes)))
            return table.information(axes[: len(x)], axes[len(x) : split], axes[split:])
        if self._determine_each_other(x, y, given):
            return math.inf
        spaces = self.spaces(x + y + given, x + given, y + given, given)
        value = neighbors.information(spaces[0], spaces[1], spaces[2], spaces[3], self.k)
        return max(value, 0.0) if floor else value

    def kl_divergence(self) -> float:
        """Between the rows whose last column has the code 0, and those in which it has 1."""
        *others, last = range(len(self.columns))
        axes = self._without_copies(tuple(others), ())
        if not self.numbers.keys() & axes:
            raise InputError("p and q are constant. Pass discrete=True to count their values.")
        _, space = self.spaces((*axes, last), axes, evenly=False)
        p, q = (space.take(np.flatnonzero(self.labels[last].codes == side)) for side in (0, 1))
        if min(p.rows - 1, q.rows) < self.k:
            raise InputError(f"neighbors={self.k} needs more than {self.k} rows in p and in q.")
        return neighbors.kl_divergence(p, q, self.k)

    def spaces(self, joint: Axes, *parts: Axes, evenly: bool = True) -> list[Space]:
        """The points on some axes, and the same points on parts of those."""
        continuous = [axis for axis in joint if axis in self.numbers]
        labels = [self.labels[axis].codes for axis in joint if axis in self.labels]
        spread = spread_scores([self.ranks[axis] for axis in continuous], labels, evenly)
        scores = dict(zip(continuous, spread, strict=True))

        def space(axes: Axes) -> Space:
            matched = [self.labels[axis] for axis in axes if axis in self.labels]
            groups = joint_codes(matched)[0] if matched else None
            return Space([scores[a] for a in axes if a in scores], groups, self.rows, self.n_jobs)

        return [space(axes) for axes in (joint, *parts)]

    def _table(self, axes: Axes) -> Table:
        return Table.from_rows([self.labels[axis] for axis in axes], None, self.n_jobs)

    def _without_copies(self, axes: Axes, known: Axes) -> Axes:
        """Without constants, and columns that only repeat another. They would add noise."""
        kept: Axes = ()
        for axis in axes:
            is_plain = axis not in self.labels
            if is_plain and not self.ranks[axis].any():
                continue
            if not any(self._same_order(axis, other) for other in known + kept):
                kept += (axis,)
        return kept

    def _same_order(self, first: int, second: int) -> bool:
        """Whether two continuous columns are the same, or plainly monotone in each other."""
        if not {first, second} <= self.numbers.keys():
            return False
        one, other = self.ranks[first], self.ranks[second]
        most = one.max()
        if not (np.array_equal(one, other) or (one + other == most).all()):
            return False
        return bool(most >= _ORDER_IS_PROOF) or self._rank([first, second]) == 1

    def _determine_each_other(self, x: Axes, y: Axes, given: Axes) -> bool:
        """Whether a monotone or linear relation holds exactly, which is infinite information."""
        if any(self._same_order(one, other) for one in x for other in y):
            return True
        xs, ys, zs = ([a for a in axes if a not in self.labels] for axes in (x, y, given))
        if not xs or not ys or self.rows <= len(xs + ys + zs) + 1:
            return False
        if self._rank(xs + ys + zs, _FIRST_LOOK) == len(xs + ys + zs):
            return False
        apart = self._rank(xs + zs) + self._rank(ys + zs) - self._rank(zs)
        return self._rank(xs + ys + zs) < apart

    def _rank(self, axes: list[int], rows: int | None = None) -> int:
        """How many of the columns are linearly independent, beyond the rounding of their values."""
        if not axes:
            return 0
        values = np.column_stack([self.numbers[axis].floats(rows) for axis in axes])
        values /= np.abs(values).max(axis=0) + np.finfo(np.float64).tiny
        values -= values[0].copy()
        return int(np.linalg.matrix_rank(values, tol=2e-15 * math.sqrt(values.size)))
