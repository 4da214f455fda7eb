"""Puts continuous columns on a common scale without ties, for the neighbour estimators.

Information is the same after any increasing map of a column, so each is replaced by its normal
scores. Units, skew and outliers then change nothing. Tied values are spread over their ranks by a
fixed sequence, which adds only independent noise and so leaves information as it was.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from infotheory.counting.joint import combine
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array

# Integer scores count in these parts of a standard deviation, and none is as far as 8 from 0.
# On a line, neighbours are a few ranks apart, and only fine steps keep their distances unequal.
_FINE_STEPS, _COARSE_STEPS = 2.0**48, 2.0**27
# As a share of all ranks: about 80 coarse steps.
_JITTER = 2.0**-22


def scramble(keys: Array, salt: int = 0) -> Array:
    """A fixed, random-looking 64-bit number for each key (the SplitMix64 finaliser)."""
    mixed = (keys.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed += np.uint64(salt % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    result: Array = mixed ^ (mixed >> np.uint64(31))
    return result


def uniforms(count: int, salt: int = 0) -> Array:
    """A fixed sequence in [0, 1), the same in every version of NumPy."""
    return (scramble(np.arange(count), salt) >> np.uint64(11)) / 2.0**53


def dense_ranks(values: Array) -> Array:
    """0 for the least value, 1 for the next, and so on."""
    order = interrupts.argsort(values)
    ordered = values[order]
    ranks = np.zeros(len(values), dtype=np.int64)
    ranks[order[1:]] = np.cumsum(ordered[1:] != ordered[:-1])
    return ranks


def normal_scores(shares: Array) -> Array:
    from scipy.special import ndtri

    scores: Array = ndtri(shares)
    return scores


def spread_scores(ranks: Sequence[Array], labels: Sequence[Array], evenly: bool) -> list[Array]:
    """Integer normal scores for each column of dense ranks, all different within a column.

    Unless `evenly`, they are as irregular as a random sample. Ratios of distances need that.
    """
    rows = len(ranks[0])
    ranks = list(ranks)
    if tied := [column for column, own in enumerate(ranks) if own.max() < rows - 1]:
        order, salts = canonical_order(ranks, labels)
        for column in tied:
            keys = ranks[column][order] << 36 | (uniforms(rows, salts[column]) * 2**36).astype(int)
            ranks[column] = np.empty(rows, dtype=np.int64)
            ranks[column][order[interrupts.argsort(keys)]] = np.arange(rows)
    steps, dtype = (_FINE_STEPS, np.int64) if len(ranks) == 1 else (_COARSE_STEPS, np.int32)
    if evenly:
        # Among many rows the scores are nearly evenly spaced, so the neighbours before and after a
        # point would tie, which biases the counts. Reversing a column only mirrors this jitter.
        jitter = uniforms(rows, rows) * min(_JITTER * rows, 0.25)
        shares = (np.arange(rows) + 0.5 + (jitter - jitter[::-1])) / rows
    else:
        arrivals = np.cumsum(-np.log1p(-uniforms(rows + 1, rows)))
        shares = arrivals[:-1] / arrivals[-1]
    scores: Array = np.rint(normal_scores(shares) * steps).astype(dtype)
    if not evenly:
        scores += np.arange(rows, dtype=dtype)  # Rounding must not make new ties.
    return [scores[column] for column in ranks]


def canonical_order(ranks: Sequence[Array], labels: Sequence[Array]) -> tuple[Array, list[int]]:
    """The rows in sorted order, and a different salt for each column of ranks.

    Both come from the values alone. So the order of the rows or of the columns, and the names of
    the labels, do not decide which row gets which number of the fixed sequence.
    """
    fingerprints = np.sum([scramble(own) for own in ranks], axis=0)
    columns = list(ranks)
    for codes in labels:
        totals = np.zeros(int(codes.max()) + 1, dtype=np.uint64)
        np.add.at(totals, codes, fingerprints)
        by_total = interrupts.argsort(interrupts.argsort(totals, kind="stable"))
        columns.append(by_total[codes])
    fingerprints = np.sum([scramble(own) for own in columns], axis=0)
    signatures = [int(scramble(fingerprints + scramble(own, 1)).sum()) for own in columns]
    sequence = sorted(range(len(columns)), key=signatures.__getitem__)
    keys, size = np.zeros(len(fingerprints), dtype=np.int64), 1
    for column in sequence:
        bound = int(columns[column].max()) + 1
        if size * bound >= 1 << 62:
            keys, size = dense_ranks(keys), len(keys)
        keys, size = combine([(keys, size), (columns[column], bound)])
    return interrupts.argsort(keys), [signatures[c] + sequence.index(c) for c in range(len(ranks))]
