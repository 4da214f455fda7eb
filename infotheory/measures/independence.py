"""Tests of independence, also conditional."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from infotheory.aliases import (
    BinsLike,
    ColumnLike,
    Data,
    DiscreteLike,
    Missing,
    Variable,
    WeightType,
)
from infotheory.arguments import Request, spread_out, with_given
from infotheory.distributions.shuffled import ShuffledTable
from infotheory.distributions.table import Table
from infotheory.distributions.tabulation import gathered
from infotheory.errors import InputError, check_choice, check_count
from infotheory.estimators import g_test
from infotheory.estimators.permutation import fisher_pvalue, permutation_pvalue
from infotheory.estimators.two_way import TwoWay
from infotheory.glossary import documented
from infotheory.measures.many_columns import coarsened, has_many_cells, pooled_with_simpler_views
from infotheory.measures.trials import Roles, Trial, trials_of
from infotheory.partitions.sample import Observations
from infotheory.reading.gaps import as_clusters
from infotheory.reading.options import Options
from infotheory.reading.rules import NEARLY_ALL


@dataclass(frozen=True)
class IndependenceResult:
    """What `independence_test` or `goodness_of_fit` found.

    Parameters
    ----------
    statistic : float
        Pearson's χ² if `method` is "chi2", and otherwise G = 2n·I. Neither is corrected for the
        design effects of survey weights or clusters, as the p-value is.
    dof : int
        Σ (r - 1)(c - 1) over the values of `given`, counting the labels that occur. For a fit, the
        number of possible labels less 1.
    pvalue : float
        The chance of so large a statistic if the hypothesis holds.
    method : str
        The one that gave the p-value.
    """

    statistic: float
    dof: int
    pvalue: float
    method: str

    def __repr__(self) -> str:
        numbers = f"statistic={self.statistic:.6g}, dof={self.dof}, pvalue={self.pvalue:.3g}"
        return f"IndependenceResult({numbers}, method={self.method!r})"


@documented
def independence_test(
    x: Variable,
    y: Variable | None = None,
    given: Variable | None = None,
    method: Literal["auto", "chi2", "g", "exact", "permutation"] = "auto",
    *,
    data: Data | None = None,
    permutations: int = 9999,
    rng: np.random.Generator | int | None = None,
    weights: ColumnLike | None = None,
    weight_type: WeightType | None = None,
    clusters: ColumnLike | None = None,
    missing: Missing = "auto",
    bins: BinsLike | None = None,
    discrete: DiscreteLike | None = None,
    n_jobs: int | None = None,
) -> IndependenceResult:
    """Test whether `x` and `y` are independent, or independent given `given`.

    Missing is a level, but being missing in the same rows is no dependence. "auto" and
    "permutation" cut continuous columns for you. They try many whole numbers both as codes and as a
    quantity, and multiply the least p-value by the number of tries.

    Parameters
    ----------
    x, y : observations or column names
        A `Counts` of two variables may stand for both.
    given : observations or column names, optional
        The conditions.
    method : {"auto", "chi2", "g", "exact", "permutation"}
        "auto" is fast and stays calibrated. It is Fisher's "exact" test for a thin 2×2 table, and
        otherwise "g_matched", which gives χ² the mean and variance that G has under shuffling. With
        many columns on a side it is "combined": that, pairs of single columns, and a linear trend.
        "chi2" (without Yates's correction) and "g" compare their statistic with χ², which fails on
        sparse tables. "permutation" shuffles `x` within the values of `given`.
    permutations : int, default 9999
        How many shuffles.
    rng : int or Generator, optional
        For the shuffles. The default is a fixed seed.
    {shared}

    Returns
    -------
    IndependenceResult

    Examples
    --------
    >>> independence_test([1] * 16 + [0] * 4, [1] * 10 + [0] * 10, method="chi2")
    IndependenceResult(statistic=5, dof=1, pvalue=0.0253, method='chi2')
    """
    check_choice("method", method, ("auto", "chi2", "g", "exact", "permutation"))
    check_count("permutations", permutations)
    options = Options(weights, weight_type, missing, bins, discrete, n_jobs)
    request = Request.of(options, task="test")
    variables, data = spread_out(("x", "y"), (x, y), data)
    variables = with_given(variables, given)
    if clusters is not None:
        if method != "auto":
            raise InputError(f'method="{method}" takes the rows to be independent. Use "auto".')
        variables["clusters"] = clusters
    found, groups = request.locate(variables, data)
    roles = Roles(**dict(zip(variables, groups, strict=True)))
    if len(roles.clusters) > 1:
        raise InputError(f"clusters must be one column, not {len(roles.clusters)}.")
    if roles.clusters and isinstance(found, Observations):
        found = found.converted(roles.clusters[0], partial(as_clusters, missing=missing))

    if isinstance(found, Observations) and method in ("auto", "permutation"):
        trials = trials_of(found, roles, request)
    elif isinstance(source := request.source(found), Table | ShuffledTable):
        trials = [Trial(gathered(source), roles)]
    else:
        raise InputError("A test needs a sample size, which a Gaussian lacks. Pass observations.")
    results = [_test(trial, missing, method, permutations, rng) for trial in trials]
    best = min(results, key=lambda result: result.pvalue)
    return replace(best, pvalue=min(best.pvalue * len(results), 1.0))


def _test(
    trial: Trial, missing: str, method: str, permutations: int, rng: Any
) -> IndependenceResult:
    joint = coarsened(trial)
    tables = joint.two_way(missing)
    statistic = float((tables.chi_square if method == "chi2" else tables.g).sum())
    if method == "auto":
        _, pvalue, is_exact = g_test.pooled_verdict(tables)
        method = "exact" if is_exact else "g_matched"
        if has_many_cells(trial):
            pvalue = pooled_with_simpler_views(pvalue, trial, missing)
            method = "combined"
    elif has_many_cells(joint) and _has_no_repeats(tables):
        raise InputError(
            "Nearly every row has its own combination of the columns of x or y, so "
            f'method="{method}" could find nothing. Use "auto", which also tests them in pairs.'
        )
    elif method == "permutation":
        pvalue = permutation_pvalue(tables, permutations, rng)
    elif method == "exact":
        pvalue = fisher_pvalue(tables)
    else:
        pvalue = g_test.asymptotic_pvalue(tables, method)
    return IndependenceResult(statistic, int(tables.dof.sum()), pvalue, method)


def _has_no_repeats(tables: TwoWay) -> bool:
    levels = max(int(side.sum()) for side in tables.shape)
    return levels > NEARLY_ALL * float(tables.sizes.sum())
