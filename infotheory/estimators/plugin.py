"""The plug-in formulas, for one table or a batch. A batch runs along the last axis."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from infotheory.runtime.arrays import Array

NORMALIZATIONS = (None, "min", "max", "arithmetic", "geometric", "joint", "y")

# Differences of entropies are off by about 1e-16, and G by n times that. Past this n, the error
# would reach G's eighth digit, so statistics are summed from terms that do not cancel.
LARGE_N = 1 << 24

# Counts that match their expected values to 13 digits differ from them only by rounding.
_NO_INFORMATION = 1e-26
_TINY = np.finfo(np.float64).tiny
# The relative error of an entropy, or of a sum of two.
_ROUNDING = 8 * float(np.finfo(np.float64).eps)
# Relative to it, an information this close to its expectation is the same but for rounding.
_SAME_AS_CHANCE = 1e-11
# The same for a bound, which then leaves no room above chance.
_NO_ROOM = 1e-9


def entropy(counts: Array) -> Any:
    """H = -Σ p ln p, over the first axis. It is 0 where there are no counts."""
    return 0.0 - _p_log_p(counts / (counts.sum(axis=0) + _TINY)).sum(axis=0)


def entropy_with_total(counts: Array, total: float) -> Array:
    """The same for a batch in which all have this total. Small counts look their terms up."""
    if counts.dtype.kind == "f" or total > counts.size:
        terms = _p_log_p(counts / total)
    else:
        terms = _p_log_p(np.arange(total + 1) / total).take(counts)
    entropies: Array = 0.0 - terms.sum(axis=0)
    return entropies


def _p_log_p(shares: Array) -> Array:
    terms = shares + _TINY
    np.log(terms, out=terms)
    terms *= shares
    return terms


def entropies(tables: Array, total: float | None = None) -> tuple[Array, Array, Array]:
    """H(X), H(Y) and H(X,Y) of each of `tables[x, y, pair]`. They may all have one `total`."""
    joint = tables.reshape(tables.shape[0] * tables.shape[1], tables.shape[2])
    h_x, h_y, h_xy = (
        entropy(counts) if total is None else entropy_with_total(counts, total)
        for counts in (tables.sum(axis=1), tables.sum(axis=0), joint)
    )
    return h_x, h_y, h_xy


def difference(larger: Any, smaller: Any) -> Any:
    """A difference of entropies that cannot be negative. Within rounding, it is exactly 0."""
    excess = larger - smaller
    return excess * (excess > _ROUNDING * larger) + 0.0


def information(h_x: Any, h_y: Any, h_xy: Any, h_given: Any = 0.0) -> Any:
    """I(X;Y|Z) = H(X,Z) + H(Y,Z) - H(X,Y,Z) - H(Z)."""
    return difference(h_x + h_y, h_xy + h_given)


def adjusted(mutual: Any, chance: Any) -> Any:
    """I - E[I]. Where every shuffle gives the same I, as for an identifier, it is exactly 0."""
    excess = mutual - chance
    return excess * (abs(excess) > _SAME_AS_CHANCE * chance) + 0.0


def normalized(kind: str, mutual: Any, h_x: Any, h_y: Any, chance: Any = 0.0) -> Any:
    """(I - chance) / (bound - chance), where `kind` names the bound on I. 0/0 is 0."""
    bounds: dict[str, Callable[[Any, Any], Any]] = {
        "min": np.minimum,
        "max": np.maximum,
        "arithmetic": lambda x, y: (x + y) / 2,
        "geometric": lambda x, y: np.sqrt(x * y),
        "joint": lambda x, y: x + y - mutual,
        "y": lambda x, y: y,
    }
    bound = bounds[kind](h_x, h_y)
    room = bound - chance
    has_room = room > _NO_ROOM * bound
    share = adjusted(mutual, chance) / np.where(has_room, room, np.inf)
    return np.minimum(share, 1) + 0.0


def pointwise_information(
    joint: Array, x_counts: Array, y_counts: Array, n: float
) -> tuple[Array, Array]:
    """PMI = ln(p(x,y) / (p(x) p(y))) of cells that occur, and NPMI = PMI / -ln p(x,y)."""
    pmi = np.log((joint / x_counts) / (y_counts / n))
    surprise = np.log(n / joint)
    return pmi, np.minimum(pmi / np.where(surprise > 0, surprise, np.inf), 1)


def comparable(scores: Array) -> Array:
    """Rounded to ten digits. Tables that mirror each other tie, but round differently."""
    mantissa, exponent = np.frexp(scores)
    rounded: Array = np.ldexp(np.round(mantissa, 10), exponent)
    return rounded


def best_first(scores: Array) -> Array:
    """Positions by falling score, with ties in their order."""
    # Two vectorised sorts take half the time of a stable one.
    _, ranks = np.unique(-comparable(scores), return_inverse=True)
    return np.sort(ranks * len(scores) + np.arange(len(scores))) % max(len(scores), 1)


def pearson_terms(observed: Array, expected: Array) -> Array:
    """(O - E)² / E. Over all the cells, empty ones too, they sum to Pearson's χ²."""
    excess = observed - expected
    terms: Array = excess * (excess / np.where(expected > 0, expected, np.inf))
    return terms


def deviance_terms(observed: Array, expected: Array) -> Array:
    """O ln(O/E) - (O - E). Over all the cells they sum to n·I, and none is negative."""
    excess = observed - expected
    ratio = excess / np.where(expected > 0, expected, np.inf)
    terms: Array = observed * np.log1p(np.maximum(ratio, _ROUNDING - 1)) - excess
    return terms


def information_from(deviance: Any, n: Any) -> Any:
    """I, from the sum of `deviance_terms`. Within rounding, it is exactly 0."""
    mutual = deviance / (n + _TINY)
    return mutual * (mutual > _NO_INFORMATION) + 0.0


def information_of_tables(tables: Array) -> Array:
    """I(X;Y) of each of `tables[x, y, pair]`, or I(X;Y|Z) of `tables[x, y, z, pair]`.

    Unlike a difference of entropies, it keeps its digits however near 0 it is.
    """
    cells = tuple(range(tables.ndim - 1))
    deviance = deviance_terms(tables, _expected(tables)).sum(axis=cells)
    mutual: Array = information_from(deviance, tables.sum(axis=cells))
    return mutual


def chi_square(tables: Array) -> Array:
    """Pearson's χ² of each of `tables[x, y, pair]`."""
    statistic: Array = pearson_terms(tables, _expected(tables)).sum(axis=(0, 1))
    return statistic


def chi_square_with_margins(tables: Array, rows: Array, columns: Array) -> Array:
    """The same as n (Σ O² / (row · column) - 1), if all have the same `columns`[y]."""
    if (n := columns.sum()) > LARGE_N:
        return chi_square(tables)
    by_row = np.einsum("ijk,ijk,j->ik", tables, tables, 1 / np.where(columns > 0, columns, np.inf))
    statistic: Array = n * difference((by_row / (rows + _TINY)).sum(axis=0), 1)
    return statistic


def _expected(tables: Array) -> Array:
    rows, columns = tables.sum(axis=1, dtype=np.float64), tables.sum(axis=0, dtype=np.float64)
    expected: Array = rows[:, None] * columns[None] / (rows.sum(axis=0) + _TINY)
    return expected


def coarse_and_fine(counts: Any, total: Any) -> Array:
    """Counts in two parts. The coarse ones add without rounding, and the fine ones are tiny.

    So, part by part, the sum of all less the sum of some gives the rest, even if that is 1 in 1e18.
    """
    coarse = (counts + 2 * total) - 2 * total
    return np.array([coarse, counts - coarse])
