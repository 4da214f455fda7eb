"""Forward selection: one loop under every method."""

from __future__ import annotations

import numbers
from collections.abc import Iterator
from itertools import islice
from typing import Any, Unpack

import numpy as np
import pandas as pd

from infotheory.arguments import Reading, Request, unit
from infotheory.errors import InputError, check_choice, check_count
from infotheory.estimators.plugin import LARGE_N
from infotheory.runtime.arrays import Array
from infotheory.runtime.progress import track
from infotheory.selection.methods import METHODS, TIE, Evidence, Mim
from infotheory.selection.problem import Problem
from infotheory.selection.ranking import read_problem

_USUAL_PICKS = 10


def select_features(
    df: Any,
    target: Any,
    k: int | None = None,
    method: str = "jmi",
    estimator: str = "adjusted",
    significance: float = 0.05,
    *,
    base: float | None = None,
    progress: bool = False,
    **reading: Unpack[Reading],
) -> pd.DataFrame:
    """Pick `k` columns of a raw table that together tell the most about `target`.

    The table is read as in `rank_features`. The result has each pick's `score` when it was picked.
    "mim" and "chi2" score each column alone. "mrmr", "jmi", "jmim", "cmim" and "cmi" allow for the
    picks so far (Brown, Pocock, Zhao and Luján, 2012).

    By default, scores are adjusted for chance. A column comes after the others if it does not beat
    chance at `significance` over the number of tests, or if an earlier pick determines it, and
    `k=None` stops there. With `estimator="plugin"`, the order is exactly the published one.

    >>> rng = np.random.default_rng(0)
    >>> df = pd.DataFrame(rng.integers(2, size=(500, 4)), columns=["a", "b", "c", "noise"])
    >>> sorted(select_features(df.assign(copy=df["a"]), df["a"] + df["b"] + df["c"]).index)
    ['a', 'b', 'c']
    """
    nats = 1.0 if method == "chi2" else unit(base)
    request = Request.of(reading, estimator, ("adjusted", "plugin"), many_whole="quantity")
    check_options(k, method, significance)
    problem = read_problem(df, target, request)
    positions, scores = select(problem, k, method, estimator, significance, progress)
    result = pd.DataFrame({"score": scores / nats}, problem.index[positions])
    result["treated_as"] = [problem.treated_as[position] for position in positions]
    result.attrs["target_treated_as"] = problem.target_treated_as
    return result


def check_options(k: Any, method: Any, significance: Any) -> None:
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
    count, kind = len(problem.index), METHODS[method]
    if k is not None and k > count:
        raise InputError(f"k={k} is more than the {count} feature(s) there are. Lower it.")
    evidence = Evidence(problem, adjusts=estimator == "adjusted", tests=k is None)
    problem.expect_passes(1 + kind.passes_a_pick * ((k or _USUAL_PICKS) - 1))
    in_order = islice(_picks(kind(evidence), significance, k is None), k)
    picks = list(track(in_order, progress, k, "picks"))
    return np.array([pick for pick, _ in picks], dtype=np.intp), np.array([s for _, s in picks])


def _picks(method: Mim, significance: float, stops: bool) -> Iterator[tuple[int, float]]:
    evidence = method.evidence
    free = np.ones(evidence.count, dtype=bool)
    # With a large n, far smaller scores matter, and they are computed to match.
    least_scale = min(LARGE_N / evidence.problem.n, 1)
    while free.any():
        fresh = free & ~evidence.repeats
        useful = fresh & (evidence.pvalues * evidence.tests <= significance)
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
