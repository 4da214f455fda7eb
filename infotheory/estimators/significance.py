"""P-values for independence that stay calibrated on sparse tables."""

from __future__ import annotations

import numpy as np

from infotheory.counting.joint import examples_of, number_combinations, renumber
from infotheory.estimators.hypergeometric import fisher_pvalues
from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import spans

# A 2×2 table with a smaller expected count than this gets the exact test.
EXACT_BELOW = 10

# Below this, a p-value is about to underflow.
_LEAST_PVALUE = 1e-300
# Relative to G's mean, a variance this small is rounding: every shuffle gives the same G.
_NO_VARIANCE = 1e-9
# Up to this far past its mean, a χ² with this many degrees of freedom has a p-value above 0.001.
_BULK_EXCESS = 3
_LEAST_BULK_DOF = 0.1
# Each takes a few hundred floats, which together stay in the cache.
_TABLES_AT_ONCE = 1024


def chi_square_pvalues(statistic: Array, dof: Array) -> Array:
    """P(χ² ≥ statistic), or 1 with no degree of freedom."""
    from scipy.special import chdtr, chdtrc

    statistic, dof = np.broadcast_arrays(np.maximum(statistic, 0), dof)
    pvalues = np.ones(statistic.shape)
    is_tail = (statistic > dof + _BULK_EXCESS) | (dof < _LEAST_BULK_DOF)
    # Where 1 - P(χ² < statistic) loses no digits, SciPy finds it up to five times as fast.
    bulk, tail = (dof > 0) & ~is_tail, (dof > 0) & is_tail
    pvalues[bulk] = 1 - chdtr(dof[bulk], statistic[bulk])
    pvalues[tail] = chdtrc(dof[tail], statistic[tail])
    return pvalues


def surprise(statistic: Array, dof: Array) -> Array:
    """-ln of `chi_square_pvalues`, which stays finite where they underflow."""
    from scipy.special import gammaln

    pvalues = chi_square_pvalues(statistic, dof)
    surprises: Array = 0.0 - np.log(np.maximum(pvalues, _LEAST_PVALUE))  # Never -0.0.
    far = pvalues < _LEAST_PVALUE
    a, x = dof[far] / 2, statistic[far] / 2
    # The first two terms of the continued fraction for the incomplete gamma function.
    surprises[far] = x + gammaln(a) - a * np.log(x) + np.log(x - a + 1 + (a - 1) / (x - a + 3))
    return surprises


def qvalues(pvalues: Array) -> Array:
    """The least false discovery rate at which Benjamini and Hochberg's rule rejects each."""
    largest_first = np.argsort(-pvalues)
    ranks = np.arange(len(pvalues), 0, -1)
    rates = np.empty(len(pvalues))
    rates[largest_first] = np.minimum.accumulate(pvalues[largest_first] * len(pvalues) / ranks)
    return rates


def matched_pvalues(g: Array, mean: Array, variance: Array, dof: Array) -> Array:
    """P(G ≥ g) from a χ² distribution, shifted to have G's mean and variance under shuffling.

    A shift, unlike a scale, keeps the tail exp(-G/2) that likelihood ratios have. A sparse table's
    G takes few values, so it gets up to one more degree of freedom than its variance asks for.
    """
    from_variance = variance / 2
    matched_dof = np.maximum(from_variance, np.minimum(from_variance + 1, dof))
    varies = variance > _NO_VARIANCE * (1 + mean)
    return np.where(varies, chi_square_pvalues(g - mean + matched_dof, matched_dof), 1.0)


def is_for_exact_test(tables: Array) -> Array:
    """Which of `tables[2, 2, table]` are too thin for any approximation."""
    rows, columns = tables.sum(axis=1), tables.sum(axis=0)
    # The least expected count, times n.
    least = rows.min(axis=0) * columns.min(axis=0)
    thin: Array = (least > 0) & (least < EXACT_BELOW * rows.sum(axis=0))
    return thin


def exact_pvalues(tables: Array) -> Array:
    """Fisher's two-sided test of each of `tables[2, 2, table]`."""
    tables = np.rint(tables)
    rows, columns = tables.sum(axis=1), tables.sum(axis=0)
    rarest = tables[rows.argmin(axis=0), columns.argmin(axis=0), np.arange(tables.shape[2])]
    urns = rarest, rows.min(axis=0), columns.min(axis=0), rows.sum(axis=0)
    # Many tables are the same, and each distinct one is tested once.
    codes, distinct = number_combinations([renumber(values) for values in urns])
    examples = examples_of(codes, distinct)
    pvalues: Array = np.empty(distinct)
    for span in spans(distinct, _TABLES_AT_ONCE):
        pvalues[span] = fisher_pvalues(*(values[examples[span]] for values in urns))
    return pvalues.take(codes)
