"""Restates a design in columns that lose no digits, because none nearly repeats the others.

The model is the same in either set of columns, so only the solvers see the new ones.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dtrtri

from infotheory import InputError
from infotheory.internal import Array, OnePart, Parts
from maxent.designs.design import Design
from maxent.solvers.linear import scaled_cholesky

# With this many rows for each column, a sample usually shows that the columns are well apart.
_SAMPLE_ROWS_A_COLUMN = 50
# A sample is tried only if the table is this many times as long.
_LEAST_STRIDE = 4
# A Hessian keeps half its digits if no column has less than this share of its square to itself.
_WELL_APART = 1e-8
# A column with less than this share of its length to itself repeats the others, as in R's glm.
_COLLINEAR = 1e-11
# A column that is made with this many times its own length of another leans on that one.
_LEANING = 100
# It lets the Cholesky factor of a singular matrix exist. Each round then gains six digits.
_SHIFT = 1e-13
_MOST_ROUNDS = 4
# The error of a value, as a share of it: a few roundings in float64, or one in float32.
_DOUBLE_NOISE = 4 * float(np.finfo(np.float64).eps)
_SINGLE_NOISE = float(np.finfo(np.float32).eps)


@dataclass
class ColumnBasis:
    """The `kept` columns of a design, of which `mixed` are replaced by X·`combinations`."""

    width: int
    kept: Array
    mixed: Array
    combinations: Array

    @classmethod
    def plain(cls, width: int) -> ColumnBasis:
        return cls(width, np.arange(width), np.arange(0), np.zeros((width, 0)))

    def within(self, columns: Array, width: int) -> ColumnBasis:
        """For a design of which these were some columns. It keeps the others as they are."""
        combinations = np.zeros((width, len(self.mixed)))
        combinations[columns] = self.combinations
        kept = np.delete(np.arange(width), np.delete(columns, self.kept))
        return ColumnBasis(width, kept, columns[self.mixed], combinations)

    def apply(self, design: Design) -> Design:
        if len(self.mixed):
            design = design.replaced(self.mixed, design.dot(self.combinations))
        return design.select(self.kept)

    def expand(self, weights: Array) -> Array:
        """From weights[new column, ...] to those of the design's own columns."""
        expanded = np.zeros((self.width, *weights.shape[1:]))
        expanded[self.kept] = weights
        if len(self.mixed):
            amounts = expanded[self.mixed]
            expanded[self.mixed] = 0
            expanded += self.combinations @ amounts
        return expanded

    def restate(self, row: Array) -> Array:
        """A row of the design, in the new columns."""
        restated = row.copy()
        restated[self.mixed] = row @ self.combinations
        kept: Array = restated[self.kept]
        return kept

    @cached_property
    def penalty(self) -> sparse.csr_array:
        """The sparse P for which x'Px is Σ w² of the expanded weights, without the intercept."""
        places = np.arange(self.width)
        places[self.mixed] = self.width + np.arange(len(self.mixed))
        both = sparse.hstack([sparse.eye(self.width), sparse.csr_array(self.combinations)], "csc")
        expansion = sparse.csc_array(both)[:-1, places[self.kept]]
        return sparse.csr_array(expansion.T @ expansion)


def find_basis(designs: Parts[Design], origins: Array, ridge: float) -> ColumnBasis:
    """A QR of the scaled columns, for those that nearly repeat the intercept and earlier ones.

    Such a column is replaced by what it adds to them, or left out if that is only rounding. The
    factor comes from Gram matrices, which add over partitions, and is refined on the new columns
    until it is as exact as Householder's (shifted Cholesky QR; Fukaya and others, 2020).

    `origins` were taken off the columns. A `ridge` on their weights makes none of them redundant.
    """
    basis = ColumnBasis.plain(len(origins) + 1)
    if _is_apart_in_sample(designs, basis, ridge):
        return basis
    original = _gram(designs, basis, ridge)
    gram = original
    noise = None
    rounds = 0
    while rounds < _MOST_ROUNDS:
        columns, combinations = _close_columns(gram, np.isin(basis.kept, basis.mixed))
        is_redundant = (np.diag(gram) == 0) & (ridge == 0)
        if not is_redundant.any():
            if not len(columns):
                break
            basis = _refined(basis, columns, combinations)
            gram = _gram(designs, basis, ridge)
            rounds += 1
            if not ridge:
                if noise is None:
                    noise = _noise(designs, origins, original)
                is_redundant = _is_redundant(basis, gram, original, noise)
        if is_redundant.any():  # Later columns may lean on these, so start again without them.
            basis = replace(ColumnBasis.plain(basis.width), kept=basis.kept[~is_redundant])
            gram = original[np.ix_(basis.kept, basis.kept)]
            rounds = 0
    return basis


def _is_apart_in_sample(designs: Parts[Design], basis: ColumnBasis, ridge: float) -> bool:
    """Of partitions, a sample would cost as much to read as all the rows."""
    if not isinstance(designs, OnePart) or designs.part is None:
        return False
    stride = designs.part.rows // (_SAMPLE_ROWS_A_COLUMN * basis.width)
    if stride < _LEAST_STRIDE:
        return False
    gram = _gram(OnePart(designs.part.take(slice(None, None, stride))), basis, ridge / stride)
    if not np.diag(gram).all():
        return False
    close_columns, _ = _close_columns(gram, is_mixed=np.zeros(len(gram), bool))
    return not len(close_columns)


def _gram(designs: Parts[Design], basis: ColumnBasis, ridge: float) -> Array:
    gram: Array = designs.sum(
        lambda design: basis.apply(design).gram(np.broadcast_to(1.0, design.rows))
    )
    if not np.isfinite(gram).all():
        raise InputError("X has values so large that their squares overflow. Rescale its columns.")
    if ridge and len(basis.mixed):
        gram += ridge * basis.penalty.toarray()
    elif ridge:
        gram[np.diag_indices(len(gram) - 1)] += ridge
    return gram


def _close_columns(gram: Array, is_mixed: Array) -> tuple[Array, Array]:
    """The columns that are too close to earlier ones, and the combinations that take those off."""
    order = np.roll(np.arange(len(gram)), 1)  # The intercept comes first.
    upper, scale = scaled_cholesky(gram[np.ix_(order, order)], _SHIFT)
    inverse = dtrtri(upper, overwrite_c=True)[0]
    is_close = np.einsum("ij,ij->j", inverse, inverse) > 1 / _WELL_APART
    # A mixed column is finished only once half its square is orthogonal to the earlier ones.
    is_unfinished = is_mixed[order] & (np.diag(inverse) ** 2 > 2)
    close = np.flatnonzero(is_close | is_unfinished)
    combinations = np.empty((len(gram), len(close)))
    combinations[order] = (
        inverse[:, close] * scale[:, None] / (inverse[close, close] * scale[close])
    )
    return order[close], combinations


def _refined(basis: ColumnBasis, columns: Array, combinations: Array) -> ColumnBasis:
    """With some of its columns replaced by combinations of its columns."""
    is_unchanged = ~np.isin(basis.mixed, basis.kept[columns])
    return replace(
        basis,
        mixed=np.append(basis.mixed[is_unchanged], basis.kept[columns]),
        combinations=np.hstack([basis.combinations[:, is_unchanged], basis.expand(combinations)]),
    )


def _noise(designs: Parts[Design], origins: Array, gram: Array) -> Array:
    """The length of each column's rounding errors, which is larger if it was once float32."""

    def evidence(design: Design) -> Array:
        """Of each dense column, how many of some values need float64, and have a fraction."""
        values = design.sample().dense
        values = values + origins[: values.shape[1]]
        with np.errstate(over="ignore"):
            needs_double = values != values.astype(np.float32)
        counts: Array = np.sum([needs_double, values != np.rint(values)], axis=1)
        return counts

    needs_double, has_fractions = designs.sum(evidence) > 0
    shares = np.full(len(gram), _DOUBLE_NOISE)
    shares[np.flatnonzero(has_fractions & ~needs_double)] = _SINGLE_NOISE
    # The values were rounded before their origins were taken off.
    lengths = np.sqrt(np.diag(gram)) + np.append(np.abs(origins), 0) * np.sqrt(gram[-1, -1])
    noise: Array = shares * lengths
    return noise


def _is_redundant(basis: ColumnBasis, gram: Array, original: Array, noise: Array) -> Array:
    """Which of the basis's columns have nothing left of their own."""
    lengths = np.sqrt(np.diag(original))
    allowed = np.zeros(basis.width)
    amounts = np.abs(basis.combinations)
    allowed[basis.mixed] = np.maximum(_COLLINEAR * lengths[basis.mixed], noise @ amounts)
    is_redundant = np.zeros(basis.width, dtype=bool)
    is_redundant[basis.kept] = np.sqrt(np.diag(gram)) <= allowed[basis.kept]
    # A column that leans on the rounding errors of a redundant one is judged again without it.
    leans = (amounts * lengths[:, None])[is_redundant] > _LEANING * lengths[basis.mixed]
    is_redundant[basis.mixed[leans.any(axis=0)]] = False
    among_kept: Array = is_redundant[basis.kept]
    return among_kept
