"""P-values for independence that stay calibrated on sparse tables."""

from __future__ import annotations

import numpy as np

from infotheory.counting.joint import combine, examples_of, renumber
from infotheory.estimators.hypergeometric import fisher_pvalues
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import spans

# A 2×2 table with a smaller expected count than this gets the exact test.
EXACT_BELOW = 10


def chi_square_pvalues(statistic: Array, dof: Array) -> Array:
    from scipy.special import chdtrc

    return np.where(dof > 0, chdtrc(np.where(dof > 0, dof, 1), np.maximum(statistic, 0)), 1.0)


def surprise(statistic: Array, dof: Array) -> Array:
    """-ln of `chi_square_pvalues`, which stays finite where they underflow."""
    from scipy.special import gammaln

    pvalues = chi_square_pvalues(statistic, dof)
    result: Array = 0.0 - np.log(np.maximum(pvalues, 1e-300))
    far = pvalues < 1e-300
    a, x = dof[far] / 2, statistic[far] / 2
    # The first two terms of the continued fraction for the incomplete gamma function.
    result[far] = x + gammaln(a) - a * np.log(x) + np.log(x - a + 1 + (a - 1) / (x - a + 3))
    return result


def qvalues(pvalues: Array) -> Array:
    """The least false discovery rate at which each would be rejected."""
    order = np.argsort(-pvalues)
    result = np.empty(len(order))
    result[order] = np.minimum.accumulate(
        pvalues[order] * len(order) / np.arange(len(order), 0, -1)
    )
    return result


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
