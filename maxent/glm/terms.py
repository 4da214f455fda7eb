"""From the solver's columns to the terms of a summary, which are the caller's columns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from infotheory.internal import Array
from maxent.designs.conditioning import ColumnBasis
from maxent.designs.design import DENSE_SHARE


@dataclass
class Terms:
    """The coefficients of the columns that were kept, and last the intercept.

    `covariance` is the inverse of the information, in the solver's columns. A term is the solver's
    coefficient in the same place, unless it is among the `changed`, which are `combinations`.
    `noise` is a rough dispersion, which says what size of score is ordinary.
    """

    covariance: Array
    noise: float
    changed: Array
    combinations: Array

    @classmethod
    def of(cls, covariance: Array, noise: float, basis: ColumnBasis, origins: Array) -> Terms:
        """`origins` were taken off the columns before the basis was made."""
        has_part_in_mixed = basis.combinations[basis.kept[:-1]].any(axis=1)
        changed = np.flatnonzero(np.append(has_part_in_mixed, True))
        # A coefficient is η at a row that has only its 1. The intercept is η at a row of zeros.
        rows = np.zeros((len(changed), basis.width))
        rows[np.arange(len(changed)), basis.kept[changed]] = 1
        rows[-1, :-1] = -origins
        return cls(
            covariance, noise, changed, np.column_stack([basis.restate(row) for row in rows])
        )

    @property
    def count(self) -> int:
        return len(self.covariance)

    def restate(self, moves: Array) -> Array:
        """Rows of changes to the solver's coefficients become those to the terms, in place."""
        moves[:, self.changed] = moves @ self.combinations
        return moves

    @cached_property
    def variances(self) -> Array:
        """The model's, at a dispersion of 1."""
        variances: Array = np.abs(np.diag(self.covariance))
        combined = self.covariance @ self.combinations
        variances[self.changed] = np.abs(np.einsum("ij,ij->j", self.combinations, combined))
        return variances

    @property
    def typical_variances(self) -> Array:
        return self.noise * self.variances

    def sandwich(self, meat: Array) -> Array:
        """The variances, if the score has the covariance `meat`."""
        bread = self.restate(self.covariance.copy())
        is_sparse = np.count_nonzero(meat) < DENSE_SHARE * meat.size
        filled = (sparse.csr_array(meat) if is_sparse else meat) @ bread
        variances: Array = np.abs(np.einsum("ij,ij->j", bread, filled))
        return variances
