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
_FINE_STEPS = 2.0**48
_COARSE_STEPS = 2.0**27
# As a share of all ranks: about 80 coarse steps.
_JITTER = 2.0**-22
# In ranks. Less than half of one keeps the order.
_MOST_JITTER = 0.25
# All columns have the same scores, so among more than this many the largest gaps often tie, which
# gives unrelated columns 0.3 nats on 20 rows. Stretching each by up to this share parts them.
_FEW_COLUMNS = 4
_MOST_STRETCH = 1e-4
# A sort key has a dense rank above this many random bits, which break its ties.
_TIE_BITS = 36
# Keys of rows stay below this, well within 64-bit integers.
_MOST_KEYS = 1 << 62


def scramble(keys: Array, salt: int = 0) -> Array:
    """A fixed, random-looking 64-bit number for each key (the SplitMix64 finaliser)."""
    mixed = (keys.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed += np.uint64(salt % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    hashes: Array = mixed ^ (mixed >> np.uint64(31))
    return hashes


def uniforms(count: int, salt: int = 0) -> Array:
    """A fixed sequence in [0, 1), the same in every version of NumPy."""
    # The top 53 bits, which are all that a float holds.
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
    untied = without_ties(ranks, labels)
    steps, dtype = (_FINE_STEPS, np.int64) if len(ranks) == 1 else (_COARSE_STEPS, np.int32)
    shares = _even_shares(rows) if evenly else _random_shares(rows)
    scores: Array = np.rint(normal_scores(shares) * steps).astype(dtype)
    if not evenly:
        scores += np.arange(rows, dtype=dtype)  # Rounding must not make new ties.
    if len(ranks) <= _FEW_COLUMNS:
        return [scores[column] for column in untied]
    stretches = 1 + _MOST_STRETCH * (np.array(_hash_columns(untied), dtype=np.float64) / 2**64)
    return [
        np.rint(scores[column] * stretch).astype(dtype)
        for column, stretch in zip(untied, stretches, strict=True)
    ]


def without_ties(ranks: Sequence[Array], labels: Sequence[Array]) -> list[Array]:
    """Each column of dense ranks as a permutation of the rows."""
    rows = len(ranks[0])
    untied = list(ranks)
    tied_axes = [axis for axis, column in enumerate(ranks) if column.max() < rows - 1]
    if not tied_axes:
        return untied
    order, salts = canonical_order(ranks, labels)
    for axis in tied_axes:
        tie_breakers = (uniforms(rows, salts[axis]) * 2**_TIE_BITS).astype(int)
        keys = (ranks[axis][order] << _TIE_BITS) | tie_breakers
        untied[axis] = np.empty(rows, dtype=np.int64)
        untied[axis][order[interrupts.argsort(keys)]] = np.arange(rows)
    return untied


def _even_shares(rows: int) -> Array:
    """The middle of each rank, with a little jitter.

    Among many rows the scores are nearly evenly spaced, so the neighbours before and after a point
    would tie, which biases the counts. Reversing a column only mirrors this jitter.
    """
    jitter = uniforms(rows, salt=rows) * min(_JITTER * rows, _MOST_JITTER)
    shares: Array = (np.arange(rows) + 0.5 + (jitter - jitter[::-1])) / rows
    return shares


def _random_shares(rows: int) -> Array:
    """A sorted uniform sample, from the arrival times of a Poisson process."""
    arrivals = np.cumsum(-np.log1p(-uniforms(rows + 1, salt=rows)))
    shares: Array = arrivals[:-1] / arrivals[-1]
    return shares


def canonical_order(ranks: Sequence[Array], labels: Sequence[Array]) -> tuple[Array, list[int]]:
    """The rows in sorted order, and a different salt for each column of ranks.

    Both come from the values alone. So the order of the rows or of the columns, and the names of
    the labels, do not decide which row gets which number of the fixed sequence.
    """
    # Labels are ranked by a hash of the rows that have them, and not by their codes.
    row_hashes = _hash_rows(ranks)
    columns = list(ranks)
    for codes in labels:
        label_hashes = np.zeros(int(codes.max()) + 1, dtype=np.uint64)
        np.add.at(label_hashes, codes, row_hashes)
        label_ranks = interrupts.argsort(interrupts.argsort(label_hashes, kind="stable"))
        columns.append(label_ranks[codes])

    # Likewise the columns are put in order of a hash of their values.
    column_hashes = _hash_columns(columns)
    column_order = sorted(range(len(columns)), key=column_hashes.__getitem__)

    keys = np.zeros(len(row_hashes), dtype=np.int64)
    size = 1
    for axis in column_order:
        bound = int(columns[axis].max()) + 1
        if size * bound >= _MOST_KEYS:
            keys = dense_ranks(keys)
            size = len(keys)
        keys, size = combine([(keys, size), (columns[axis], bound)])
    # Equal columns have equal hashes, but not equal places.
    salts = [column_hashes[axis] + column_order.index(axis) for axis in range(len(ranks))]
    return interrupts.argsort(keys), salts


def _hash_columns(columns: Sequence[Array]) -> list[int]:
    """Each is the same in any order of the rows and of the other columns."""
    row_hashes = _hash_rows(columns)
    return [int(scramble(row_hashes + scramble(column, 1)).sum()) for column in columns]


def _hash_rows(columns: Sequence[Array]) -> Array:
    """A sum, so it is the same in any order of the columns."""
    hashes: Array = np.sum([scramble(column) for column in columns], axis=0)
    return hashes
