"""Every feature against the target, one at a time."""

from __future__ import annotations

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
from infotheory.columns.sample import Sample
from infotheory.columns.weights import ambiguous_weights
from infotheory.errors import InputError, check_choice
from infotheory.estimators import plugin, significance
from infotheory.glossary import documented
from infotheory.reading.options import Options
from infotheory.reading.purposes import Purpose
from infotheory.reading.raw_tables import gather_table
from infotheory.selection.in_memory import ProblemInMemory
from infotheory.selection.in_partitions import ProblemInPartitions
from infotheory.selection.problem import Problem


@documented
def rank_features(
    df: TableLike,
    target: ColumnLike,
    by: Literal["adjusted_mi", "mi", "chi2"] = "adjusted_mi",
    *,
    base: float | None = None,
    weights: ColumnLike | None = None,
    weight_type: WeightType | None = None,
    clusters: ColumnLike | None = None,
    missing: Missing = "auto",
    bins: BinsLike | None = None,
    discrete: DiscreteLike | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """How much each column of a raw table tells about `target`, best first.

    Quantities, the target too, are cut into ∛n quantile bins (at least 2, at most 10). Many whole
    numbers are tried as codes too, and text as the numbers or dates that it spells. The reading
    that beats chance by more is kept. Missing is a level in every feature, and rows with no target
    are dropped.

    Parameters
    ----------
    df : DataFrame, array or sparse matrix
        The features, and perhaps the target, the weights and the clusters.
    target : column name or vector
        Labels or a quantity.
    by : {"adjusted_mi", "mi", "chi2"}
        What to sort by. "chi2" goes by χ²'s own log p-value, because the degrees of freedom differ.
        Ties go to the earlier column.
    {shared}

    Returns
    -------
    DataFrame
        A row for each feature. `adjusted_mi` is `mi` less what chance alone gives. `pvalue` is that
        of `independence_test`, and `qvalue` is Benjamini and Hochberg's (1995). `singleton_share`
        is the share of rows whose value occurs once. `treated_as` says how the feature was read,
        and `attrs["target_treated_as"]` how the target was.

    Examples
    --------
    >>> df = pd.DataFrame({"id": list("abcdef"), "sky": list("sssrrr"), "walk": [1, 1, 1, 0, 0, 0]})
    >>> rank_features(df, "walk", base=2)[["mi", "adjusted_mi", "pvalue"]].round(2)
              mi  adjusted_mi  pvalue
    feature
    sky      1.0         0.83     0.1
    id       1.0         0.00     1.0
    """
    check_choice("by", by, ("adjusted_mi", "mi", "chi2"))
    nats = unit(base)
    options = Options(weights, weight_type, missing, bins, discrete, n_jobs)
    problem = read_problem(df, target, options, "adjusted", "A p-value", clusters=clusters)
    statistics, n = problem.statistics(), problem.n
    columns = {
        "mi": statistics.g / (2 * n * nats),
        "adjusted_mi": plugin.adjusted(statistics.g, statistics.mean_g) / (2 * n * nats),
        "chi2": statistics.chi2,
        "dof": statistics.dof.astype(np.int64),
        "pvalue": statistics.pvalue,
        "qvalue": significance.qvalues(statistics.pvalue),
        "levels": statistics.levels.astype(np.int64),
        "missing_share": statistics.missing / n,
        "singleton_share": statistics.singletons / n,
        "treated_as": problem.treated_as,
    }
    score = significance.surprise(statistics.chi2, statistics.dof) if by == "chi2" else columns[by]
    order = plugin.best_first(score)
    result = pd.DataFrame(
        {name: values[order] for name, values in columns.items()}, problem.index[order], copy=False
    )
    result.attrs["target_treated_as"] = problem.target_treated_as
    return result


def read_problem(
    df: object,
    target: object,
    options: Options,
    estimator: str,
    size_is_for: str,
    *,
    clusters: object = None,
    keeps_copies: bool = False,
) -> Problem[Any]:
    """If the result depends on the sample size, `size_is_for` says what does."""
    if target is None:
        raise InputError("target is missing. Pass a column name, or a vector with a value a row.")
    table = gather_table(df, options, target, clusters=clusters, keeps_copies=keeps_copies)
    assert table.target is not None
    if size_is_for and table.rows.has_ambiguous_weights:
        raise ambiguous_weights(size_is_for)
    purpose = Purpose.of_raw_table("ranking", estimator == "adjusted", (table.target,))
    problem = ProblemInMemory if isinstance(table.rows, Sample) else ProblemInPartitions
    return problem(table, options, purpose)
