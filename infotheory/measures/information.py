"""Mutual information, and the measures built from it."""

from __future__ import annotations

import math
from typing import Any, Unpack

import numpy as np
import pandas as pd

from infotheory.arguments import (
    ANY_DATA,
    Reading,
    Request,
    Source,
    as_table,
    spread_out,
    unit,
    with_given,
)
from infotheory.columns.sample import Axes, all_axes
from infotheory.errors import InputError, check_choice
from infotheory.estimators import plugin
from infotheory.measures.entropy import continuous_source, labelled_table, numbered

INFORMATION_ESTIMATORS = (*ANY_DATA, "adjusted")

_MOST_PMI_CELLS = 200_000_000


def mutual_information(
    x: Any,
    y: Any = None,
    given: Any = None,
    normalize: str | None = None,
    *,
    data: Any = None,
    base: float | None = None,
    estimator: str = "auto",
    **reading: Unpack[Reading],
) -> float:
    """I(X;Y) = H(X) + H(Y) - H(X,Y), or I(X;Y|Z) with `given`.

    A distribution of two variables may stand for both `x` and `y`. By default, labels are counted
    ("plugin"), and once a column is continuous the estimator is "knn" (Kraskov, Stögbauer and
    Grassberger, 2004), which gives inf where columns determine each other.

    `estimator="adjusted"` subtracts the exact expectation under permutation (Vinh, Epps and
    Bailey, 2010), so unrelated columns score about 0 however many labels they have.

    `normalize` divides by the "min", "max", "arithmetic" mean or "geometric" mean of H(X) and
    H(Y), by the "joint" entropy, or by H(Y) for "y". With `given`, those are conditional too.

    >>> mutual_information([0, 0, 1, 1], ["a", "a", "b", "b"], base=2)
    1.0
    """
    request = Request.of(reading, estimator, INFORMATION_ESTIMATORS)
    check_choice("normalize", normalize, plugin.NORMALIZATIONS)
    nats = unit(base)
    variables, data = spread_out(("x", "y"), (x, y), data)
    source, groups = request.resolve(with_given(variables, given), data)
    value = estimate_information(source, estimator, normalize, *groups)
    return value if normalize else value / nats


def estimate_information(
    source: Source, estimator: str, normalize: str | None, x: Axes, y: Axes, given: Axes = ()
) -> float:
    """I(X;Y|Z) in nats, or as a share."""
    if normalize is None and estimator != "adjusted":
        return source.information(x, y, given)
    table = as_table(source, "normalize")
    mutual = table.information(x, y, given)
    chance = table.chance(x, y, given) if estimator == "adjusted" else 0.0
    if normalize is None:
        return float(plugin.adjusted(mutual, chance))
    h_x, h_y = table.entropy(x, given), table.entropy(y, given)
    return float(plugin.normalized(normalize, mutual, h_x, h_y, chance))


def information_correlation(
    x: Any, y: Any = None, *, data: Any = None, estimator: str = "auto", **reading: Unpack[Reading]
) -> float:
    """√(1 - exp(-2I)), for continuous variables (Linfoot, 1957).

    It equals |ρ| for a Gaussian, and also sees dependence that is not linear. Near independence it
    magnifies noise: 0.01 nats already gives 0.14.

    >>> x = np.linspace(-1, 1, 1001)
    >>> round(information_correlation(x, x**2), 2)
    1.0
    """
    variables, data = spread_out(("x", "y"), (x, y), data)
    measure = "information_correlation"
    source, (x_axes, y_axes) = continuous_source(variables, data, reading, estimator, measure)
    return math.sqrt(-math.expm1(-2 * source.information(x_axes, y_axes))) + 0.0


def total_correlation(
    *xs: Any,
    data: Any = None,
    base: float | None = None,
    estimator: str = "auto",
    **reading: Unpack[Reading],
) -> float:
    """Σ H(Xi) - H(X1, ..., Xk): how far the variables are from independent (Watanabe, 1960).

    A single table or distribution stands for its columns.

    >>> total_correlation([0, 1], [0, 1], [0, 1], base=2)
    2.0
    """
    source, groups = Request.of(reading, estimator, ANY_DATA).resolve(numbered(xs), data)
    if len(groups) == 1:
        groups = [(axis,) for axis in groups[0]]
    return _shared_by_halves(source, groups) / unit(base)


def _shared_by_halves(source: Source, groups: list[Axes]) -> float:
    """What the two halves share, and what is shared within each. No term is a large difference."""
    if len(groups) == 1:
        return 0.0
    first, second = groups[: len(groups) // 2], groups[len(groups) // 2 :]
    between = source.information(all_axes(second), all_axes(first))
    return between + _shared_by_halves(source, first) + _shared_by_halves(source, second)


def interaction_information(
    x: Any,
    y: Any = None,
    z: Any = None,
    *,
    data: Any = None,
    base: float | None = None,
    estimator: str = "auto",
    **reading: Unpack[Reading],
) -> float:
    """I(X;Y|Z) - I(X;Y): positive for synergy, as in XOR, and negative for redundancy.

    >>> round(interaction_information([0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 1, 0], base=2), 9)
    1.0
    """
    request = Request.of(reading, estimator, INFORMATION_ESTIMATORS)
    source, groups = request.resolve(*spread_out(("x", "y", "z"), (x, y, z), data))
    with_z = estimate_information(source, estimator, None, *groups)
    without_z = estimate_information(source, estimator, None, *groups[:2])
    if with_z == without_z == math.inf:
        raise InputError("x and y determine each other, so this is inf - inf. Pass bins= to count.")
    return (with_z - without_z) / unit(base)


def pointwise_mutual_information(
    x: Any,
    y: Any = None,
    normalize: str | None = None,
    *,
    data: Any = None,
    base: float | None = None,
    **reading: Unpack[Reading],
) -> pd.DataFrame:
    """log(p(x,y) / (p(x) p(y))), with a row for each label of `x` and a column for each of `y`.

    A pair that never occurs has -inf, and a label that never occurs has NaN.
    `normalize="joint"` divides by -log p(x,y), which gives NPMI, from -1 to 1 (Bouma, 2009).

    >>> pointwise_mutual_information(list("aabb"), list("uuuv"), base=2).round(3)
    y      u    v
    x
    a  0.415 -inf
    b -0.585  1.0
    """
    check_choice("normalize", normalize, (None, "joint"))
    request, nats = Request.of(reading), unit(base)
    found, (x_axes, y_axes) = request.locate(*spread_out(("x", "y"), (x, y), data))
    table = labelled_table(found, request, "pointwise_mutual_information")
    (row, index), (column, columns) = table.labelled(x_axes), table.labelled(y_axes)
    if len(index) * len(columns) > _MOST_PMI_CELLS:
        raise InputError(
            f"The result would be {len(index):,} × {len(columns):,}, past the limit of "
            f"{_MOST_PMI_CELLS:,} cells. Keep fewer labels, such as the frequent ones."
        )
    x_counts = np.bincount(row, table.counts, len(index))
    y_counts = np.bincount(column, table.counts, len(columns))
    cells = table.counts, x_counts[row], y_counts[column], table.counts.sum()
    grid = np.full((len(index), len(columns)), -1.0 if normalize else -np.inf)
    grid[x_counts == 0] = grid[:, y_counts == 0] = np.nan
    pmi, npmi = plugin.pointwise_information(*cells)
    grid[row, column] = npmi if normalize else pmi / nats
    return pd.DataFrame(grid, index, columns, copy=False)
