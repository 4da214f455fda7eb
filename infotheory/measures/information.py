"""Mutual information, and the measures built from it."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from infotheory.aliases import (
    AlphabetSize,
    BinsLike,
    ColumnLike,
    Data,
    DiscreteLike,
    Missing,
    Normalization,
    Variable,
    WeightType,
)
from infotheory.arguments import (
    ANY_DATA,
    Request,
    Source,
    defined_for_labels,
    spread_out,
    unit,
    with_given,
)
from infotheory.columns.sample import Axes, all_axes
from infotheory.distributions.shared_gaps import WithoutSharedGaps
from infotheory.distributions.shuffled import ShuffledTable
from infotheory.distributions.table import Table
from infotheory.errors import InputError, check_choice
from infotheory.estimators import plugin
from infotheory.glossary import documented
from infotheory.measures.entropy import (
    continuous_request,
    continuous_source,
    labelled_table,
    numbered,
)
from infotheory.measures.misreadings import refuse_codes, refuse_shared_gaps
from infotheory.partitions.sample import Observations
from infotheory.reading.options import Options

INFORMATION_ESTIMATORS = (*ANY_DATA, "adjusted")

# The result then takes 1.6 GB.
_MOST_PMI_CELLS = 200_000_000


@documented
def mutual_information(
    x: Variable,
    y: Variable | None = None,
    given: Variable | None = None,
    normalize: Normalization | None = None,
    *,
    data: Data | None = None,
    base: float | None = None,
    estimator: str = "auto",
    weights: ColumnLike | None = None,
    weight_type: WeightType | None = None,
    missing: Missing = "auto",
    bins: BinsLike | None = None,
    discrete: DiscreteLike | None = None,
    n_jobs: int | None = None,
    neighbors: int = 3,
    alphabet_size: AlphabetSize | None = None,
) -> float:
    """I(X;Y) = H(X) + H(Y) - H(X,Y), or I(X;Y|Z) with `given`.

    Many distinct whole numbers are a quantity. It raises if they look more like codes, and if most
    of the answer would only be that `x` and `y` are missing in the same rows.

    Parameters
    ----------
    x, y : observations or column names
        A distribution of two variables may stand for both.
    given : observations or column names, optional
        What is known already.
    normalize : {"min", "max", "arithmetic", "geometric", "joint", "y"}, optional
        Divides by the least, the greatest or a mean of H(X) and H(Y), by H(X,Y), or by H(Y). With
        `given`, those are conditional too.
    estimator : str
        By default labels are counted ("plugin"), and once a column is continuous it is "knn"
        (Kraskov, Stögbauer and Grassberger, 2004). "copula" is the Gaussian formula on normal
        scores, which sees monotone dependence in many columns. With several columns on a side and
        no `given`, the default takes the larger of those two. "adjusted" subtracts the exact
        expectation under permutation (Vinh, Epps and Bailey, 2010), so unrelated columns score
        about 0 however many labels they have. It may also be "gaussian", or any of `entropy`'s.
    {shared}

    Returns
    -------
    float
        It is inf where continuous columns determine each other.

    Examples
    --------
    >>> mutual_information([0, 0, 1, 1], ["a", "a", "b", "b"], base=2)
    1.0
    """
    options = Options(
        weights, weight_type, missing, bins, discrete, n_jobs, neighbors, alphabet_size
    )
    check_choice("normalize", normalize, plugin.NORMALIZATIONS)
    nats = unit(base)
    request = information_request(options, estimator)
    request, found, axes = locate_information(x, y, given, data, request)
    source = request.source(found, partial(refuse_codes, *axes))
    if isinstance(source, Table | ShuffledTable):
        refuse_shared_gaps(source, *axes, missing)
    value = estimate_information(source, estimator, normalize, *axes)
    return value if normalize else value / nats


def information_request(options: Options, estimator: str) -> Request:
    return Request.of(options, estimator, INFORMATION_ESTIMATORS, "either")


def locate_information(
    x: Any, y: Any, given: Any, data: Any, request: Request
) -> tuple[Request, Observations | Source, tuple[Axes, Axes, Axes]]:
    """The request of `mutual_information`, what it is of, and the axes of X, Y and Z."""
    variables, data = spread_out(("x", "y"), (x, y), data)
    found, (x_axes, y_axes, *conditions) = request.locate(with_given(variables, given), data)
    if not conditions:
        return request, found, (x_axes, y_axes, ())
    return request.with_purpose(roles=conditions[0]), found, (x_axes, y_axes, conditions[0])


def estimate_information(
    source: Source | WithoutSharedGaps,
    estimator: str,
    normalize: str | None,
    x: Axes,
    y: Axes,
    given: Axes = (),
) -> float:
    """I(X;Y|Z) in nats, or as a share."""
    if normalize is None and estimator != "adjusted":
        return source.information(x, y, given)
    if not isinstance(source, Table | ShuffledTable | WithoutSharedGaps):
        raise defined_for_labels("normalize")
    mutual = source.information(x, y, given)
    chance = source.chance(x, y, given) if estimator == "adjusted" else 0.0
    if normalize is None:
        return float(plugin.adjusted(mutual, chance))
    h_x, h_y = source.entropy(x, given), source.entropy(y, given)
    return float(plugin.normalized(normalize, mutual, h_x, h_y, chance))


@documented
def information_correlation(
    x: Variable,
    y: Variable | None = None,
    *,
    data: Data | None = None,
    estimator: str = "auto",
    weights: ColumnLike | None = None,
    weight_type: WeightType | None = None,
    missing: Missing = "auto",
    n_jobs: int | None = None,
    neighbors: int = 3,
) -> float:
    """√(1 - exp(-2I)), for continuous variables (Linfoot, 1957).

    It equals |ρ| for a Gaussian, and also sees dependence that is not linear. Near independence it
    magnifies noise: 0.01 nats already gives 0.14.

    Parameters
    ----------
    x, y : observations or column names
        Numbers or times. A Gaussian of two variables may stand for both.
    estimator : {"auto", "knn", "copula", "gaussian"}
        As in `mutual_information`.
    {shared}

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 1001)
    >>> round(information_correlation(x, x**2), 2)
    1.0
    """
    request = continuous_request(
        Options(weights, weight_type, missing, n_jobs=n_jobs, neighbors=neighbors), estimator
    )
    variables, data = spread_out(("x", "y"), (x, y), data)
    source, (x_axes, y_axes) = continuous_source(
        variables, data, request, "information_correlation"
    )
    return as_correlation(source.information(x_axes, y_axes))


def as_correlation(nats: float) -> float:
    return math.sqrt(-math.expm1(-2 * nats)) + 0.0


@documented
def total_correlation(
    *xs: Variable,
    data: Data | None = None,
    base: float | None = None,
    estimator: str = "auto",
    weights: ColumnLike | None = None,
    weight_type: WeightType | None = None,
    missing: Missing = "auto",
    bins: BinsLike | None = None,
    discrete: DiscreteLike | None = None,
    n_jobs: int | None = None,
    neighbors: int = 3,
    alphabet_size: AlphabetSize | None = None,
) -> float:
    """Σ H(Xi) - H(X1, ..., Xk): how far the variables are from independent (Watanabe, 1960).

    Parameters
    ----------
    *xs : observations, column names or a distribution
        The variables. A single table or distribution stands for its columns.
    estimator : str
        As in `conditional_entropy`.
    {shared}

    Returns
    -------
    float

    Examples
    --------
    >>> total_correlation([0, 1], [0, 1], [0, 1], base=2)
    2.0
    """
    options = Options(
        weights, weight_type, missing, bins, discrete, n_jobs, neighbors, alphabet_size
    )
    source, groups = Request.of(options, estimator, ANY_DATA).resolve(numbered(xs), data)
    return math.fsum(source.information(*pair) for pair in halves(groups)) / unit(base)


def halves(groups: list[Axes]) -> list[tuple[Axes, Axes]]:
    """The pairs whose informations add up to the total correlation, with no large difference.

    They are the two halves of the variables, and the same within each half. A single variable
    stands for its columns.
    """

    def within(some: list[Axes]) -> list[tuple[Axes, Axes]]:
        if len(some) == 1:
            return []
        first, second = some[: len(some) // 2], some[len(some) // 2 :]
        return [(all_axes(second), all_axes(first)), *within(first), *within(second)]

    return within([(axis,) for axis in groups[0]] if len(groups) == 1 else groups)


@documented
def interaction_information(
    x: Variable,
    y: Variable | None = None,
    z: Variable | None = None,
    *,
    data: Data | None = None,
    base: float | None = None,
    estimator: str = "auto",
    weights: ColumnLike | None = None,
    weight_type: WeightType | None = None,
    missing: Missing = "auto",
    bins: BinsLike | None = None,
    discrete: DiscreteLike | None = None,
    n_jobs: int | None = None,
    neighbors: int = 3,
    alphabet_size: AlphabetSize | None = None,
) -> float:
    """I(X;Y|Z) - I(X;Y) (McGill, 1954).

    Parameters
    ----------
    x, y, z : observations or column names
        A distribution of three variables may stand for them all.
    estimator : str
        As in `mutual_information`. The default never takes the copula, for either term.
    {shared}

    Returns
    -------
    float
        Positive for synergy, as in XOR, and negative for redundancy.

    Examples
    --------
    >>> round(interaction_information([0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 1, 0], base=2), 9)
    1.0
    """
    options = Options(
        weights, weight_type, missing, bins, discrete, n_jobs, neighbors, alphabet_size
    )
    request = interaction_request(options, estimator)
    source, groups = request.resolve(*spread_out(("x", "y", "z"), (x, y, z), data))
    with_z = estimate_information(source, estimator, None, *groups)
    without_z = estimate_information(source, estimator, None, *groups[:2])
    if with_z == without_z == math.inf:
        raise InputError("x and y determine each other, so this is inf - inf. Pass bins= to count.")
    return (with_z - without_z) / unit(base)


def interaction_request(options: Options, estimator: str) -> Request:
    """Both terms need one estimator, or else what only the copula sees would count as redundant."""
    return replace(Request.of(options, estimator, INFORMATION_ESTIMATORS), tries_copula=False)


@documented
def pointwise_mutual_information(
    x: Variable,
    y: Variable | None = None,
    normalize: Literal["joint"] | None = None,
    *,
    data: Data | None = None,
    base: float | None = None,
    weights: ColumnLike | None = None,
    weight_type: WeightType | None = None,
    missing: Missing = "auto",
    bins: BinsLike | None = None,
    discrete: DiscreteLike | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """log(p(x,y) / (p(x) p(y))), for each pair of labels.

    Parameters
    ----------
    x, y : observations or column names
        A distribution of two variables may stand for both.
    normalize : "joint", optional
        Divides by -log p(x,y), which gives NPMI, from -1 to 1 (Bouma, 2009).
    {shared}

    Returns
    -------
    DataFrame
        A row for each label of `x`, and a column for each of `y`. A pair that never occurs has
        -inf, and a label that never occurs has NaN.

    Examples
    --------
    >>> pointwise_mutual_information(list("aabb"), list("uuuv"), base=2).round(3)
    y      u    v
    x
    a  0.415 -inf
    b -0.585  1.0
    """
    check_choice("normalize", normalize, (None, "joint"))
    request = Request.of(Options(weights, weight_type, missing, bins, discrete, n_jobs))
    nats = unit(base)
    found, (x_axes, y_axes) = request.locate(*spread_out(("x", "y"), (x, y), data))
    table = labelled_table(found, request, "pointwise_mutual_information")
    row, index = table.labelled(x_axes)
    column, columns = table.labelled(y_axes)
    if len(index) * len(columns) > _MOST_PMI_CELLS:
        raise InputError(
            f"The result would be {len(index):,} × {len(columns):,}, past the limit of "
            f"{_MOST_PMI_CELLS:,} cells. Keep fewer labels, such as the frequent ones."
        )
    x_counts = np.bincount(row, table.counts, len(index))
    y_counts = np.bincount(column, table.counts, len(columns))
    grid = np.full((len(index), len(columns)), -1.0 if normalize else -np.inf)
    grid[x_counts == 0] = grid[:, y_counts == 0] = np.nan
    pmi, npmi = plugin.pointwise_information(
        table.counts, x_counts[row], y_counts[column], table.counts.sum()
    )
    grid[row, column] = npmi if normalize else pmi / nats
    return pd.DataFrame(grid, index, columns, copy=False)
