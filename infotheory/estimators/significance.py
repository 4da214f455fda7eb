"""P-values for independence that stay calibrated on sparse tables."""

from __future__ import annotations

import numpy as np

from infotheory.columns.column import Array
from infotheory.counting.joint import combine, examples_of, renumber
from infotheory.counting.threads import spans
from infotheory.estimators.hypergeometric import fisher_pvalues

# A 2×2 table with a smaller expected count than this gets the exact test.
EXACT_BELOW = 10


def chi_square_pvalues(statistic: Array, dof: Array) -> Array:
    from scipy.special import chdtrc

    return np.where(dof > 0, chdtrc(np.where(dof > 0, dof, 1), np.maximum(statistic, 0)), 1.0)


def matched_pvalues(g: Array, mean: Array, variance: Array, dof: Array) -> Array:
    """P(G ≥ g) from a χ² distribution, shifted to have G's mean and variance under shuffling.

    A shift, unlike a scale, keeps the tail exp(-G/2) that likelihood ratios have. A sparse table's
    G takes few values, so it gets up to one more degree of freedom than its variance asks for.
    """
    matched = variance / 2
    matched = np.maximum(matched, np.minimum(matched + 1, dof))
    varies = variance > 1e-9 * (1 + mean)
    return np.where(varies, chi_square_pvalues(g - mean + matched, matched), 1.0)


def is_for_exact_test(tables: Array) -> Array:
    """Which of `tables[2, 2, table]` are too thin for any approximation."""
    rows, columns = tables.sum(axis=1), tables.sum(axis=0)
    least = rows.min(axis=0) * columns.min(axis=0)
    thin: Array = (least > 0) & (least < EXACT_BELOW * rows.sum(axis=0))
    return thin


def exact_pvalues(tables: Array) -> Array:
    """Fisher's two-sided test of each of `tables[2, 2, table]`."""
    tables = np.rint(tables)
    rows, columns = tables.sum(axis=1), tables.sum(axis=0)
    rarest = tables[rows.argmin(axis=0), columns.argmin(axis=0), np.arange(tables.shape[2])]
    urns = rarest, rows.min(axis=0), columns.min(axis=0), rows.sum(axis=0)
    kind, kinds = renumber(combine([renumber(values) for values in urns])[0])
    examples, pvalues = examples_of(kind, kinds), np.empty(kinds)
    for span in spans(kinds, 1024):
        pvalues[span] = fisher_pvalues(*(values[examples[span]] for values in urns))
    result: Array = pvalues[kind]
    return result
