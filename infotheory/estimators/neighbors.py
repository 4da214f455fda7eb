"""Information, entropy and divergence from distances to nearest neighbours."""

from __future__ import annotations

import math

import numpy as np

from infotheory.columns.column import Array
from infotheory.counting.neighbors import Space
from infotheory.estimators.ranks import scramble, uniforms

# A value this many times as frequent as those beside it is a point mass, and not rounding.
_POINT_MASS = 20


def information(joint: Space, x_z: Space, y_z: Space, z: Space, k: int) -> float:
    """I(X;Y|Z) = mean of ψ(k) + ψ(n_z) - ψ(n_xz) - ψ(n_yz). It can come out below 0.

    Each n counts the points closer than the k-th neighbour in the joint space (Kraskov, Stögbauer
    and Grassberger, 2004; Frenzel and Pompe, 2007). Labels must match exactly (Ross, 2014), so k is
    smaller in a small group, and a row alone in its group adds nothing.
    """
    ks = np.minimum(joint.group_sizes() - 1, k)
    radii = joint.kth_distances(ks)
    usable = slice(None) if ks.all() else ks > 0
    in_z, in_xz, in_yz = (_sum_digamma(s.count_closer(radii)[usable]) for s in (z, x_z, y_z))
    return (_sum_digamma(ks[usable]) + in_z - (in_xz + in_yz)) / joint.rows


def _sum_digamma(counts: Array) -> float:
    """Summed by value, so the rounding does not depend on the order of the rows."""
    from scipy.special import digamma

    repeats = np.bincount(counts)
    values = np.flatnonzero(repeats)
    return float(np.sum(repeats[values] * digamma(values)))


def entropy(values: Array, k: int) -> float:
    """h = ψ(n) - ψ(k) + mean ln(2·distance to the k-th neighbour), for one column.

    This is Kozachenko and Leonenko's (1987). Tied values are spread over their gap. A point mass
    has no density, and gives -inf.
    """
    from scipy.special import digamma

    distinct, counts = np.unique(values, return_counts=True)
    beside = np.maximum(np.append(counts[1:], 0), np.append(0, counts[:-1]))
    if len(distinct) == 1 or (counts > _POINT_MASS * np.maximum(beside, 10 * (beside > 2))).any():
        return -math.inf
    gaps = np.diff(distinct)
    widths = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps)) * (counts > 1)
    salt = int(scramble(np.cumsum(counts)).sum())
    offsets = np.repeat(widths, counts) * (uniforms(len(values), salt) - 0.5)
    # Kept apart from the offsets, large values do not round them away.
    centres = np.repeat(distinct, counts)
    offsets = offsets[np.lexsort((offsets, centres))] if widths.any() else offsets
    to_next = np.full((k + 1, len(values) + k), np.inf)
    to_next[0] = 0
    for step in range(1, k + 1):
        apart = (centres[step:] - centres[:-step]) + (offsets[step:] - offsets[:-step])
        to_next[step, k : k + len(apart)] = apart
    # The k nearest are some j points before and k - j after, for the best j.
    windows = (
        np.maximum(to_next[j, k - j : k - j + len(values)], to_next[k - j, k:])
        for j in range(k + 1)
    )
    distances = np.minimum.reduce(list(windows))
    return float(digamma(len(values)) - digamma(k) + np.log(2 * distances).mean())


def kl_divergence(p: Space, q: Space, k: int) -> float:
    """KL(p‖q) = d·mean ln(ν/ρ) + ln(m / (n - 1)) (Wang, Kulkarni and Verdú, 2009).

    ρ and ν are the distances from a point of p to its k-th neighbour in p and in q.
    """
    in_p, in_q = p.group_sizes(), np.full(p.rows, q.rows)
    if p.groups is not None and q.groups is not None:
        in_q = np.bincount(q.groups, minlength=int(p.groups.max()) + 1)[p.groups]
    if not in_q.all():
        return math.inf
    ks = np.minimum(np.minimum(in_p - 1, in_q), k)
    usable = np.flatnonzero(ks)
    # A row alone in its group says only how often its label occurs on each side.
    terms = -np.log(in_q.astype(np.float64))
    if len(usable):
        ratios = q.distances_from(p.take(usable), ks[usable]) / p.kth_distances(ks)[usable]
        terms[usable] = len(p.coordinates) * np.log(ratios)
    return max(math.fsum(terms) / p.rows + math.log(q.rows / (p.rows - 1)), 0.0)
