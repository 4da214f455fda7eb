"""The Jensen-Shannon divergence that chance alone gives two samples of one distribution.

It is a sum over labels. When the pooled rows are dealt to the two sides at random, each label's
count on one side is hypergeometric. Against exact probabilities, it is binomial.
"""

from __future__ import annotations

import math

import numpy as np

from infotheory.estimators.count_errors import Shares
from infotheory.estimators.hypergeometric import likely_counts
from infotheory.runtime.arrays import Array

# From this mean count on, the first term of the series is within 1% of the sum.
_SERIES_MEAN = 100
# Exact probabilities are an urn with this many times the sample's rows, which no draw depletes.
_ENDLESS = 1e12
# Under survey weights, a label needs a Kish size of this much to show what its own rows weigh.
_FEW_ROWS = 10


def expected_jensen_shannon(p: Shares, q: Shares) -> float:
    """At least one side must be a sample."""
    if q.n < p.n:
        p, q = q, p
    occurs = (q.values if q.is_exact else p.values + q.values) > 0
    p_size = _sizes(p)[occurs]
    if q.is_exact:
        share = q.values[occurs]
        total = p_size * _ENDLESS
        return float(share @ _per_share(share * total, p_size, total))
    q_size = _sizes(q)[occurs]
    total = p_size + q_size
    share = (p.values[occurs] * p_size + q.values[occurs] * q_size) / total
    rows = sum(np.where(side.values > 0, side.rows, 0)[occurs] for side in (p, q))
    marked = np.clip(np.rint(rows), 1, total)
    return float(share @ _per_share(marked, p_size, total))


def _sizes(side: Shares) -> Array:
    """For each label, how many rows the side would have if all weighed as that label's do.

    Labels with few rows are taken together.
    """
    rows = np.where(side.values > 0, side.rows, 0)
    has_few = rows < _FEW_ROWS
    few_share = side.values[has_few].sum()
    sizes = np.full(len(rows), rows[has_few].sum() / few_share if few_share else side.n)
    sizes[~has_few] = 1 / side.row_shares[~has_few]
    whole: Array = np.rint(sizes)
    return whole


def _per_share(marked: Array, drawn: Array, total: Array) -> Array:
    """A label's expected term over its share, if it has `marked` of the rows and p has `drawn`."""
    from scipy.special import entr

    others = total - drawn
    share = marked / total
    # The variance of p - q, over 8 times the square of the share.
    terms: Array = (1 - share) / share * (1 / drawn + 1 / others) * total / (total - 1) / 8
    small = np.flatnonzero(share * np.minimum(drawn, others) < _SERIES_MEAN)
    for part, counts, chances in likely_counts(marked[small], drawn[small], total[small]):
        cells = small[part]
        p = counts / drawn[cells]
        q = np.maximum(marked[cells] - counts, 0) / others[cells]
        divergences = (entr(p + q) - entr(p) - entr(q) + (p + q) * math.log(2)) / 2
        terms[cells] = np.einsum("ij,ij->j", chances, divergences) / share[cells]
    return terms
