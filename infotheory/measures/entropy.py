"""Entropy: alone, joint and conditional, and the surprise of each label."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from infotheory.aliases import (
    AlphabetSize,
    BinsLike,
    ColumnLike,
    Data,
    DiscreteLike,
    Missing,
    Variable,
    WeightType,
)
from infotheory.arguments import (
    ANY_DATA,
    CONTINUOUS,
    COUNTING,
    Distribution,
    Request,
    Source,
    as_table,
    spread_out,
    unit,
    with_given,
)
from infotheory.columns.column import Labels
from infotheory.columns.containers import is_several
from infotheory.columns.sample import Axes, Sample, all_axes
from infotheory.distributions.laws import Law, as_distribution
from infotheory.distributions.table import Table
from infotheory.errors import InputError, listing
from infotheory.glossary import documented
from infotheory.measures.by_column import entropy_by_column, entropy_of_wide_table, is_wide
from infotheory.partitions.sample import Observations, Partitioned
from infotheory.reading.options import Options


@documented
def entropy(
    x: Variable,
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
    alphabet_size: AlphabetSize | None = None,
) -> float | pd.Series:
    """H(X) = -Σ p(x) log p(x) (Shannon, 1948).

    Parameters
    ----------
    x : observations, column names or a distribution
        Several columns get an entropy each, and `joint_entropy` takes them together. A continuous
        distribution gets its differential entropy.
    estimator : {"auto", "plugin", "miller_madow", "chao_shen", "shrinkage", "nsb"}
        The default is "plugin", which is biased low. The others are for small samples.
    {shared}

    Returns
    -------
    float or Series
        A Series by column for several columns. A continuous one gets NaN there unless it has
        `bins`, and `attrs["treated_as"]` says how each was read.

    Examples
    --------
    >>> entropy(["a", "a", "b", "c"], base=2)
    1.5
    """
    options = Options(
        weights, weight_type, missing, bins, discrete, n_jobs, alphabet_size=alphabet_size
    )
    request = Request.of(options, estimator, COUNTING, "labels")
    nats = unit(base)
    if data is None and is_wide(x):
        return entropy_of_wide_table(x, request, nats)
    x = as_distribution(x)
    found, (axes,) = request.locate({"x": x}, data)
    if isinstance(x, Distribution) or not (len(axes) > 1 or is_several(x, data is not None)):
        return request.source(found).entropy(axes) / nats
    return entropy_by_column(found, request, nats)


@documented
def joint_entropy(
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
    alphabet_size: AlphabetSize | None = None,
) -> float:
    """H(X1, ..., Xk): the entropy of the variables' combinations.

    Parameters
    ----------
    *xs : observations, column names or a distribution
        The variables.
    estimator : str
        As in `entropy`.
    {shared}

    Returns
    -------
    float

    Examples
    --------
    >>> joint_entropy([0, 0, 1, 1], [0, 1, 0, 1], base=2)
    2.0
    """
    options = Options(
        weights, weight_type, missing, bins, discrete, n_jobs, alphabet_size=alphabet_size
    )
    request = Request.of(options, estimator, COUNTING, "labels")
    source, groups = request.resolve(numbered(xs), data)
    return source.entropy(all_axes(groups)) / unit(base)


@documented
def conditional_entropy(
    y: Variable,
    given: Variable | None = None,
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
    """H(Y|X) = H(X,Y) - H(X): what is left to know about `y` once `given` is known.

    Parameters
    ----------
    y : observations, column names or a distribution
        A distribution of two variables may stand for both, and its first is then `y`.
    given : observations or column names
        What is known.
    estimator : str
        Any of `entropy`'s, "knn", "copula" or "gaussian". The default is "plugin" for labels. Once
        a column is continuous, it is H(Y) less the default `mutual_information`.
    {shared}

    Returns
    -------
    float
        For a continuous `y`, the conditional differential entropy.

    Examples
    --------
    >>> conditional_entropy([0, 1, 2, 3], given=["a", "a", "b", "b"], base=2)
    1.0
    """
    options = Options(
        weights, weight_type, missing, bins, discrete, n_jobs, neighbors, alphabet_size
    )
    variables, data = spread_out(("y", "given"), (y, given), data)
    variables = with_given({"y": variables["y"]}, variables["given"])
    source, groups = Request.of(options, estimator, ANY_DATA).resolve(variables, data)
    return source.entropy(*groups) / unit(base)


@documented
def differential_entropy(
    x: Variable,
    *,
    data: Data | None = None,
    base: float | None = None,
    estimator: str = "auto",
    weights: ColumnLike | None = None,
    weight_type: WeightType | None = None,
    missing: Missing = "auto",
    n_jobs: int | None = None,
    neighbors: int = 3,
) -> float:
    """h(X) = -∫ f log f, of one or several continuous columns together.

    It depends on the units: scaling by a adds log|a|. Times are taken in seconds.

    Parameters
    ----------
    x : observations, column names or a distribution
        Numbers or times.
    estimator : {"auto", "knn", "copula", "gaussian"}
        The first three take the estimator of Kozachenko and Leonenko (1987) for each column, less
        the information that the columns share, as in `mutual_information`. "gaussian" is an upper
        bound, reached by a normal distribution.
    {shared}

    Returns
    -------
    float
        It is -inf if there is no density, as for a point mass or columns that determine each other.

    Examples
    --------
    >>> sample = np.random.default_rng(0).uniform(0, 4, size=10_000)
    >>> round(differential_entropy(sample, base=2), 1)
    2.0
    """
    request = continuous_request(
        Options(weights, weight_type, missing, n_jobs=n_jobs, neighbors=neighbors), estimator
    )
    source, (axes,) = continuous_source({"x": x}, data, request, "differential_entropy")
    return source.entropy(axes) / unit(base)


def continuous_request(options: Options, estimator: str) -> Request:
    """For a measure that reads every number as a quantity."""
    request = Request.of(options, estimator, CONTINUOUS)
    return request.with_purpose(all_numbers=True)


def continuous_source(
    variables: dict[str, Any], data: Any, request: Request, measure: str
) -> tuple[Source, list[Axes]]:
    found, groups = request.locate(variables, data)
    check_continuous(found, measure)
    return request.source(found), groups


def check_continuous(found: Observations | Source, measure: str) -> None:
    if labels := _names_of_labels(found):
        raise InputError(
            f"{measure} is for continuous columns, but {listing(labels)} holds labels. Use entropy "
            "or mutual_information, or convert it to numbers."
        )


def _names_of_labels(found: Observations | Source) -> list[Any]:
    if isinstance(found, Sample):
        return [column.name for column in found.columns if isinstance(column, Labels)]
    if isinstance(found, Partitioned):
        return [field.name for field in found.fields if field.holds_labels]
    is_discrete = isinstance(found, Table) or (isinstance(found, Law) and found.is_discrete)
    return list(found.names) if is_discrete else []


@documented
def self_information(
    x: Variable,
    *,
    data: Data | None = None,
    base: float | None = None,
    weights: ColumnLike | None = None,
    weight_type: WeightType | None = None,
    missing: Missing = "auto",
    bins: BinsLike | None = None,
    discrete: DiscreteLike | None = None,
    n_jobs: int | None = None,
) -> pd.Series:
    """-log p(x): the surprise of each label.

    Parameters
    ----------
    x : observations, column names or a distribution
        One variable, which may have several columns.
    {shared}

    Returns
    -------
    Series
        By label. It is inf for a label that a `Counts` or `Pmf` gives no weight.

    Examples
    --------
    >>> self_information(["a", "a", "b", "c"], base=2).to_dict()
    {'a': 1.0, 'b': 2.0, 'c': 2.0}
    """
    options = Options(weights, weight_type, missing, bins, discrete, n_jobs)
    counts = counts_by_label(x, data, options, "self_information")
    with np.errstate(divide="ignore"):
        return (np.log(counts.sum() / counts) / unit(base)).rename("self_information")


def counts_by_label(x: Variable, data: Data | None, options: Options, measure: str) -> pd.Series:
    """The count or probability of each label of one variable."""
    request = Request.of(options, many_whole="labels")
    found, (axes,) = request.locate({"x": x}, data)
    return labelled_table(found, request, measure).series(axes)


def labelled_table(found: Observations | Source, request: Request, measure: str) -> Table:
    """A table to report by label: a distribution's own labels, or those observed, sorted."""
    table = as_table(request.source(found), measure)
    return table.tidy() if isinstance(found, Sample) or request.options.missing == "drop" else table


def numbered(xs: tuple[Variable, ...]) -> dict[str, Variable]:
    if not xs:
        raise InputError("xs is empty. Pass at least one variable.")
    return {f"xs[{position}]": x for position, x in enumerate(xs)}
