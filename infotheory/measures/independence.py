"""Tests of independence, also conditional."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from infotheory.aliases import (
    BinsLike,
    ColumnLike,
    Data,
    DiscreteLike,
    Missing,
    Variable,
)
from infotheory.arguments import Request, spread_out, with_given
from infotheory.distributions.shared_gaps import WithoutSharedGaps
from infotheory.distributions.shuffled import ShuffledTable
from infotheory.distributions.table import Table
from infotheory.distributions.tabulation import gathered
from infotheory.errors import InputError, check_choice, check_count
from infotheory.estimators import significance
from infotheory.estimators.permutation import permutation_pvalue
from infotheory.estimators.two_way import TwoWay
from infotheory.glossary import documented
from infotheory.measures.strata import tables_to_test
from infotheory.partitions.sample import Observations
from infotheory.reading.options import Options


@dataclass(frozen=True)
class IndependenceResult:
    """What `independence_test` found.

    Parameters
    ----------
    statistic : float
        Pearson's χ² if `method` is "chi2", and otherwise G = 2n·I.
    dof : int
        Σ (r - 1)(c - 1) over the values of `given`, counting the labels that occur.
    pvalue : float
        The chance of so large a statistic under independence.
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
    method: Literal["auto", "chi2", "g", "permutation"] = "auto",
    *,
    data: Data | None = None,
    permutations: int = 9999,
    rng: np.random.Generator | int | None = None,
    weights: ColumnLike | None = None,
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
    method : {"auto", "chi2", "g", "permutation"}
        "auto" is fast and stays calibrated: it is Fisher's "exact" test for a thin 2×2 table, and
        otherwise "g_matched", which gives χ² the mean and variance that G has under shuffling.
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
    check_choice("method", method, ("auto", "chi2", "g", "permutation"))
    check_count("permutations", permutations)
    request = Request.of(Options(weights, missing, bins, discrete, n_jobs), task="test")
    variables, data = spread_out(("x", "y"), (x, y), data)
    found, (x_axes, y_axes, *_) = request.locate(with_given(variables, given), data)
    if isinstance(found, Observations) and method in ("auto", "permutation"):
        tables = tables_to_test(found, x_axes, y_axes, request)
    elif isinstance(source := request.source(found), Table | ShuffledTable):
        tables = [gathered(source)]
    else:
        raise InputError("A test needs a sample size, which a Gaussian lacks. Pass observations.")
    results = []
    for table in tables:
        strata = tuple(range(len(x_axes + y_axes), len(table.axes)))
        tested = WithoutSharedGaps.of(table, x_axes, y_axes, missing) or table
        results.append(_test(tested.two_way(x_axes, y_axes, strata), method, permutations, rng))
    best = min(results, key=lambda result: result.pvalue)
    return replace(best, pvalue=min(best.pvalue * len(results), 1.0))


def _test(tables: TwoWay, method: str, permutations: int, rng: Any) -> IndependenceResult:
    statistic = float((tables.chi_square if method == "chi2" else tables.g).sum())
    dof = int(tables.dof.sum())
    if method == "auto":
        pvalue, is_exact = tables.pooled_pvalue()
        method = "exact" if is_exact else "g_matched"
    elif method == "permutation":
        pvalue = permutation_pvalue(tables, permutations, rng)
    else:
        pvalue = float(significance.chi_square_pvalues(np.array(statistic), np.array(dof)))
    return IndependenceResult(statistic, dof, pvalue, method)
