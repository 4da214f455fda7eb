"""Forward selection: one loop under every method."""

from __future__ import annotations

import numbers
from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal

import numpy as np
import pandas as pd

from infotheory.aliases import (
    BinsLike,
    ColumnLike,
    DiscreteLike,
    Missing,
    TableLike,
    WeightType,
)
from infotheory.arguments import unit
from infotheory.errors import InputError, check_choice, check_count
from infotheory.estimators.plugin import LARGE_N
from infotheory.glossary import documented
from infotheory.reading.options import Options
from infotheory.runtime.arrays import Array
from infotheory.runtime.progress import track
from infotheory.selection.methods import METHODS, TIE, Evidence, Mim
from infotheory.selection.problem import Problem
from infotheory.selection.ranking import read_problem

# With no `k`, it prepares for about this many picks.
_USUAL_PICKS = 10


@documented
def select_features(
    df: TableLike,
    target: ColumnLike,
    k: int | None = None,
    method: str = "jmi",
    estimator: Literal["adjusted", "plugin"] = "adjusted",
    significance: float = 0.05,
    *,
    base: float | None = None,
    progress: bool = False,
    weights: ColumnLike | None = None,
    weight_type: WeightType | None = None,
    missing: Missing = "auto",
    bins: BinsLike | None = None,
    discrete: DiscreteLike | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Pick `k` columns of a raw table that together tell the most about `target`.

    The table is read as in `rank_features`. A column comes after the others if it tells no more
    than a shuffled copy of it would, or if an earlier pick determines it.

    Parameters
    ----------
    df : DataFrame, array or sparse matrix
        The features, and perhaps the target and the weights.
    target : column name or vector
        Labels or a quantity.
    k : int, optional
        How many to pick. By default it stops before the first column that adds nothing.
    method : {"jmi", "mrmr", "jmim", "cmim", "cmi", "mim", "chi2"}
        The last two score each column alone, and the others allow for the picks so far (Brown,
        Pocock, Zhao and Luján, 2012).
    estimator : {"adjusted", "plugin"}
        By default, scores are adjusted for chance. With "plugin" the order is exactly the published
        one, and no second reading of a column is tried.
    significance : float, default 0.05
        About how often pure noise may pick a column. The bar rises with the number of tests.
    {shared}

    Returns
    -------
    DataFrame
        A row for each pick, in order, with its `score` when it was picked and its `treated_as`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> df = pd.DataFrame(rng.integers(2, size=(500, 4)), columns=["a", "b", "c", "noise"])
    >>> sorted(select_features(df.assign(copy=df["a"]), df["a"] + df["b"] + df["c"]).index)
    ['a', 'b', 'c']
    """
    nats = 1.0 if method == "chi2" else unit(base)
    check_options(k, method, estimator, significance)
    options = Options(weights, weight_type, missing, bins, discrete, n_jobs)
    allows_for_chance = estimator == "adjusted" or k is None or method == "chi2"
    size_is_for = "What chance alone gives" if allows_for_chance else ""
    problem = read_problem(df, target, options, estimator, size_is_for)
    positions, scores = select(problem, k, method, estimator, significance, progress)
    columns = {"score": scores / nats, "treated_as": problem.treated_as[positions]}
    result = pd.DataFrame(columns, problem.index[positions], copy=False)
    result.attrs["target_treated_as"] = problem.target_treated_as
    return result


def check_options(k: object, method: object, estimator: object, significance: object) -> None:
    check_choice("estimator", estimator, ("adjusted", "plugin"))
    check_choice("method", method, METHODS)
    if k is not None:
        check_count("k", k)
    if not isinstance(significance, numbers.Real) or not 0 < float(significance) <= 1:
        raise InputError(f"significance must lie between 0 and 1, not {significance!r}.")


def select(
    problem: Problem[Any],
    k: int | None,
    method: str,
    estimator: str,
    significance: float,
    progress: bool,
) -> tuple[Array, Array]:
    """The positions of the picks, and their scores."""
    count = len(problem.index)
    criterion = METHODS[method]
    if k is not None and k > count:
        raise InputError(f"k={k} is more than the {count} feature(s) there are. Lower it.")
    problem.expect_passes(1 + criterion.passes_a_pick * ((k or _USUAL_PICKS) - 1))
    evidence = Evidence(problem, estimator == "adjusted", k is None, significance)
    in_order = islice(_picks(criterion(evidence), k is None), k)
    picks = list(track(in_order, progress, k, "picks"))
    positions = np.array([position for position, _ in picks], dtype=np.intp)
    return positions, np.array([score for _, score in picks])


def _picks(method: Mim, stops: bool) -> Iterator[tuple[int, float]]:
    evidence = method.evidence
    free = np.ones(evidence.count, dtype=bool)
    # With a large n, far smaller scores matter, and they are computed to match.
    least_scale = min(LARGE_N / evidence.problem.n, 1)
    while free.any():
        fresh = free & ~evidence.repeats
        useful = fresh & evidence.beats_chance
        tiers = (useful, fresh, free) if evidence.adjusts else (free,)
        eligible = next(tier for tier in tiers if tier.any())
        if stops and not useful.any():
            return
        if method.refine(eligible):
            continue
        scores = np.where(eligible, method.scores, -np.inf)
        pick = int(np.argmax(scores >= scores.max() - TIE * max(scores.max(), least_scale)))
        if stops and not useful[pick]:
            return
        yield pick, float(scores[pick])
        free[pick] = False
        method.add(pick)
