"""HC3 errors: how far each term would move, in one step, if each row in turn were left out.

A row x with the leverage h and the score s moves the coefficients by C·x·s / (1 - h), for the
covariance C (MacKinnon and White, 1985). In a long table most rows are light, and two quicker ways
serve for those.
"""

from __future__ import annotations

import numpy as np

from infotheory.internal import Array
from maxent.designs.design import DENSE_SHARE
from maxent.glm.jackknife import Jackknife, Units, is_exact, runs_of
from maxent.glm.likelihood import FittedRows, Likelihood
from maxent.glm.terms import Terms
from maxent.glm.weight_types import WeightType

# Rows with less leverage than this leave a term 500 degrees of freedom, by the design. So do rows
# that hold less than twice this share of its typical variance, by their moves.
_LIGHT_ROW = 2e-3
# Fewer products than this take a few milliseconds in any precision.
_LEAST_SINGLE_WORK = 1 << 27
# Within these, a product of two variances is in float32's range, and leverages keep a few digits.
_SINGLE_RANGE = 1e17
_SINGLE_CONDITION = 1e5


def leave_out_rows(
    likelihood: Likelihood, x: Array, terms: Terms, weight_type: WeightType
) -> Jackknife:
    """It takes one pass."""
    # The leverages add up to the number of terms.
    is_long = terms.count < _LIGHT_ROW * likelihood.totals.rows
    in_single = is_long and _suits_single_precision(terms, likelihood.totals.rows)

    def of_block(fitted: FittedRows) -> Jackknife:
        rows = Units.of(fitted, weight_type)
        design = rows.design
        if is_long and design.size < DENSE_SHARE * design.rows * design.width:
            total, is_light = _light_sparse_rows(terms, rows)
        elif in_single:
            total, is_light = _light_dense_rows(terms, rows)
        else:
            return leave_out_each(terms, rows)
        return total + leave_out_each(terms, rows.take(np.flatnonzero(~is_light)))

    total: Jackknife = likelihood.sum_at(x, of_block)
    return total


def leave_out_each(terms: Terms, rows: Units) -> Jackknife:
    """The plain way, which suits any rows."""
    runs = runs_of(rows.design.rows, terms)
    return sum((_one_by_one(terms, rows.take(run)) for run in runs), Jackknife())


def _are_light(terms: Terms, rows: Units, forms: Array) -> Array:
    """`forms` are x'Cx."""
    sizes = np.maximum(rows.information, np.square(rows.scores) / (2 * terms.noise))
    are_light: Array = np.abs(forms) * sizes < _LIGHT_ROW
    return are_light


def _squared_scores(rows: Units, leverages: Array) -> Array:
    """Of one copy, at the fit that leaves it out."""
    return np.where(is_exact(leverages), 0, np.square(rows.scores / (1 - leverages)))


def _one_by_one(terms: Terms, rows: Units) -> Jackknife:
    directions = rows.design.dot(terms.covariance)
    forms = rows.design.row_dots(directions)
    leverages = rows.information * forms
    is_light = _are_light(terms, rows, forms)
    squares = np.square(terms.restate(directions), out=directions)
    squared_scores = _squared_scores(rows, leverages)
    total = Jackknife.of_light(leverages * is_light, rows.emphasis, rows.copies)
    total.squared_moves = (rows.copies * squared_scores) @ squares

    others = np.flatnonzero(~is_light)
    squares = squares[others] / terms.variances
    rows = rows.take(others)
    moves = squares * (squared_scores[others, None] / terms.noise)
    total.fourth_powers = rows.copies @ np.square(moves, out=moves)

    shares = np.multiply(squares, rows.information[:, None], out=squares)
    exact = is_exact(leverages[others])
    total.light_leverage += exact.sum()
    total.light_emphasis += exact @ rows.emphasis
    total.exact_shares = shares[exact].sum(axis=0)
    total.weighted_exact_shares = rows.mass[exact] @ shares[exact]
    heavy = rows.copies * ~exact
    total.heavy_shares = heavy @ shares
    total.heavy_parts = (heavy * rows.emphasis) @ shares
    total.squared_heavy_parts = (heavy * rows.emphasis**2) @ np.square(shares, out=shares)
    return total


def _light_sparse_rows(terms: Terms, rows: Units) -> tuple[Jackknife, Array]:
    """Their sums, and which they are. Their moves would be far larger than a sparse design."""
    forms = rows.design.quadratic_forms(terms.covariance)
    is_light = _are_light(terms, rows, forms)
    leverages = rows.information * forms * is_light
    total = Jackknife.of_light(leverages, rows.emphasis, rows.copies)
    if is_light.any():
        total.meat = rows.design.gram(rows.copies * is_light * _squared_scores(rows, leverages))
    return total, is_light


def _light_dense_rows(terms: Terms, rows: Units) -> tuple[Jackknife, Array]:
    """Likewise, in float32. That takes half the time, and a sum of their squares keeps 6 digits."""
    width = terms.count
    matrix = np.hstack([terms.covariance, terms.covariance @ terms.combinations]).astype(np.float32)
    forms = np.empty(rows.design.rows)
    is_light = np.empty(len(forms), bool)
    sums = np.zeros(matrix.shape[1])
    for run in runs_of(len(forms), terms):
        some = rows.take(run)
        values = some.design.to_dense(np.float32)
        directions = values @ matrix
        forms[run] = np.einsum("ij,ij->i", values, directions[:, :width])
        is_light[run] = _are_light(terms, some, forms[run])
        weights = (
            some.copies / terms.noise * np.square(some.scores / (1 - some.information * forms[run]))
        )
        others = np.flatnonzero(~is_light[run])  # They may have overflowed.
        directions[others] = weights[others] = forms[run][others] = 0
        sums += weights.astype(np.float32) @ np.square(directions, out=directions)
        del values, directions  # Or two runs would be in memory at once.
    total = Jackknife.of_light(rows.information * forms, rows.emphasis, rows.copies)
    sums[terms.changed] = sums[width:]
    total.squared_moves = terms.noise * sums[:width]
    return total, is_light


def _suits_single_precision(terms: Terms, rows: int) -> bool:
    """Whether there is time to save, and float32 can hold the covariance."""
    if rows * terms.count**2 < _LEAST_SINGLE_WORK:
        return False
    variances = np.append(terms.variances, np.diag(terms.covariance))
    if not 1 / _SINGLE_RANGE < variances.min() <= variances.max() < _SINGLE_RANGE:
        return False
    sizes = np.sqrt(np.diag(terms.covariance))
    return bool(np.linalg.cond(terms.covariance / sizes / sizes[:, None]) < _SINGLE_CONDITION)
