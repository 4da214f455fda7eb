"""Information and divergence from distances to nearest neighbours."""

from __future__ import annotations

import math

import numpy as np

from infotheory.counting.neighbor_search import Space
from infotheory.errors import InputError
from infotheory.estimators.ranks import scramble
from infotheory.runtime.arrays import Array

# A region without a row of q is a gap if it holds this part of the share that gaps may hold.
_GAP_PART = 0.25
# This many rows of p show its share in gaps to within a fifth of the least that is allowed.
_GAP_PROBES = 1000
# Gaps may hold 10/√n of p, between these two shares. They may always hold 4/√n, since a small
# sample cannot tell that from chance.
_ALLOWED_TIMES_ROOT_N = 10
_LEAST_ALLOWED = 0.05
_MOST_ALLOWED = 0.6
_CHANCE_TIMES_ROOT_N = 4


def information(joint: Space, x_z: Space, y_z: Space, z: Space, k: int) -> float:
    """I(X;Y|Z) = mean of ψ(k) + ψ(n_z) - ψ(n_xz) - ψ(n_yz). It can come out below 0.

    Each n counts the points closer than the k-th neighbour in the joint space (Kraskov, Stögbauer
    and Grassberger, 2004; Frenzel and Pompe, 2007). Labels must match exactly (Ross, 2014), so k is
    smaller in a small group, and a row alone in its group adds nothing. The joint space has z's
    coordinates, then x's, then y's.
    """
    ks = np.minimum(joint.group_sizes() - 1, k).astype(np.int32)
    usable = slice(None) if ks.all() else ks > 0
    counts = joint.neighbor_counts(ks, z, x_z, y_z)
    in_z, in_xz, in_yz = (_sum_digamma(count[usable]) for count in counts)
    return (_sum_digamma(ks[usable]) + in_z - (in_xz + in_yz)) / joint.rows


def _sum_digamma(counts: Array) -> float:
    """Summed by value, so the rounding does not depend on the order of the rows."""
    from scipy.special import digamma

    repeats = np.bincount(counts)
    values = np.flatnonzero(repeats)
    return float(np.sum(repeats[values] * digamma(values)))


def kl_divergence(p: Space, q: Space, k: int, checks_overlap: bool) -> float:
    """KL(p‖q) = d·mean ln(ν/ρ) + ln(m / (n - 1)) (Wang, Kulkarni and Verdú, 2009).

    ρ and ν are the distances from a point of p to its k-th neighbour in p and in q. It can come
    out below 0.
    """
    # For each point of p, how many rows on each side have its labels.
    in_p = p.group_sizes()
    in_q = np.full(p.rows, q.rows)
    if p.groups is not None and q.groups is not None:
        in_q = np.bincount(q.groups, minlength=int(p.groups.max()) + 1)[p.groups]
    if not in_q.all():
        return math.inf
    if checks_overlap:
        _check_overlap(p, q)
    ks = np.minimum(np.minimum(in_p - 1, in_q), k).astype(np.int32)
    # A row alone in its group says only how often its label occurs on each side.
    terms = -np.log(in_q.astype(np.float64))
    to_q = q.distances_from(p, np.maximum(ks, 1))
    to_p = p.kth_distances(ks)
    terms[ks > 0] = len(p.coordinates) * np.log(to_q[ks > 0] / to_p[ks > 0])
    return math.fsum(terms) / p.rows + math.log(q.rows / (p.rows - 1))


def _check_overlap(p: Space, q: Space) -> None:
    """Where q has no rows, its density may be small or 0, and the estimate stops near ln n."""
    count = min(_GAP_PROBES, p.rows)
    # The probes are picked by their values, so the order of the rows does not matter.
    hashes = sum(scramble(axis) for axis in p.coordinates)
    probes = p.take(np.argpartition(hashes, count - 1)[:count])
    radii = q.distances_from(probes, np.ones(count, dtype=np.int32))
    # The share of p that is closer to each probe than any row of q is.
    around = p.count_closer(radii, probes) / p.rows
    allowed = _allowed_gaps(min(p.rows, q.rows))
    share = max(around.max(), np.mean(around >= _GAP_PART * allowed))
    if share >= allowed:
        raise InputError(
            f"About {share:.0%} of p lies where q has no rows, so neighbours cannot tell how "
            'large the divergence is. Pass estimator="gaussian" if both are about normal, or use '
            "jensen_shannon_divergence with bins=, which stays finite."
        )


def _allowed_gaps(rows: int) -> float:
    """The share of p that may lie in gaps of q. It falls as the estimate's own noise does.

    Normals two deviations apart stay within it at any size, and chance alone does not reach it.
    """
    root_n = math.sqrt(rows)
    allowed = min(max(_ALLOWED_TIMES_ROOT_N / root_n, _LEAST_ALLOWED), _MOST_ALLOWED)
    by_chance = min(_CHANCE_TIMES_ROOT_N / root_n, 1)
    return max(allowed, by_chance)
