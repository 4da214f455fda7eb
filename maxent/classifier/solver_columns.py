"""The columns that the classifier's solvers work in, and the way back to X's."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from infotheory.internal import Array, Parts
from maxent.designs.conditioning import ColumnBasis, find_basis
from maxent.designs.observations import Observations
from maxent.designs.outline import Outline

# Past this many quantities, looking for those that nearly repeat others costs more than the fit.
_MOST_MIXED_COLUMNS = 500


class SolverColumns(NamedTuple):
    """How they were made from X's: less `origins`, then in `basis`."""

    origins: Array
    basis: ColumnBasis

    @classmethod
    def unchanged(cls, width: int) -> SolverColumns:
        return cls(np.zeros(width - 1), ColumnBasis.plain(width))

    def to_weights(self, x: Array) -> Array:
        """weights[column, output] of X's own columns, and last the intercept's."""
        weights = self.basis.expand(x.reshape(len(self.basis.kept), -1))
        weights[-1] -= self.origins @ weights[:-1]
        return weights


def conditioned(
    parts: Parts[Observations], outline: Outline, l2: float, mixes_columns: bool
) -> tuple[Parts[Observations], SolverColumns]:
    """The rows in columns that lose no digits. `l2` is the penalty for rows of weight 1."""
    origins = outline.origins
    width = len(origins) + 1
    parts = parts.map(lambda rows: rows.less(origins))
    basis = ColumnBasis.plain(width)
    quantities = np.flatnonzero(outline.is_quantity)
    if mixes_columns and 1 < len(quantities) <= _MOST_MIXED_COLUMNS:
        designs = parts.map(lambda rows: rows.design.select(quantities))
        basis_of_quantities = find_basis(designs, origins[quantities], l2)
        basis = basis_of_quantities.within(np.append(quantities, width - 1), width)
        parts = parts.map(lambda rows: replace(rows, design=basis.apply(rows.design)))
    return parts, SolverColumns(origins, basis)
