"""Every feature against the target, one at a time."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np
import pandas as pd

from infotheory.arguments import Reading, Request, unit
from infotheory.errors import check_choice
from infotheory.estimators import plugin, significance
from infotheory.partitions.sample import has_dask
from infotheory.selection.in_memory import ProblemInMemory
from infotheory.selection.partitioned import PartitionedProblem
from infotheory.selection.problem import Problem


def rank_features(
    df: Any,
    target: Any,
    by: str = "adjusted_mi",
    *,
    base: float | None = None,
    **reading: Unpack[Reading],
) -> pd.DataFrame:
    """How much each column of a raw table tells about `target`, best first.

    `target` is a column name or a vector. Quantities, the target too, are cut into ∛n quantile bins
    (at least 2, at most 10). Missing is a level in every feature, and rows with no target are
    dropped. `by` is "adjusted_mi", "mi", or "chi2", which sorts by χ²'s own log p-value because the
    degrees of freedom differ. Ties go to the earlier column.

    `pvalue` is that of `independence_test`, and `qvalue` is Benjamini and Hochberg's (1995).
    `singleton_share` is the share of rows whose value occurs once: near 1, it marks an identifier.

    >>> df = pd.DataFrame({"id": list("abcdef"), "sky": list("sssrrr"), "walk": [1, 1, 1, 0, 0, 0]})
    >>> rank_features(df, "walk", base=2)[["mi", "adjusted_mi", "pvalue"]].round(2)
              mi  adjusted_mi  pvalue
    feature
    sky      1.0         0.83     0.1
    id       1.0         0.00     1.0
    """
    check_choice("by", by, ("adjusted_mi", "mi", "chi2"))
    nats = unit(base)
    problem = read_problem(df, target, Request.of(reading, "plugin", many_whole="quantity"))
    found, n = problem.statistics(), problem.n
    columns = {
        "mi": found["g"] / (2 * n * nats),
        "adjusted_mi": plugin.adjusted(found["g"], found["mean_g"]) / (2 * n * nats),
        "chi2": found["chi2"],
        "dof": found["dof"].astype(np.int64),
        "pvalue": found["pvalue"],
        "qvalue": significance.qvalues(found["pvalue"]),
        "levels": found["levels"].astype(np.int64),
        "missing_share": found["missing"] / n,
        "singleton_share": found["singletons"] / n,
        "treated_as": problem.treated_as,
    }
    score = significance.surprise(found["chi2"], found["dof"]) if by == "chi2" else columns[by]
    result = pd.DataFrame(columns, problem.index).iloc[plugin.best_first(np.asarray(score))]
    result.attrs["target_treated_as"] = problem.target_treated_as
    return result


def read_problem(df: Any, target: Any, request: Request) -> Problem[Any]:
    return (PartitionedProblem if has_dask(df, target) else ProblemInMemory)(df, target, request)
