"""`reweight`: reads a table and its targets, and gives each row its weight."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from infotheory import InputError
from infotheory.internal import (
    Column,
    ColumnReader,
    Weights,
    aliases,
    as_frame,
    is_frame,
    refuse_dask,
)
from maxent.distributions.reweighting import Reweighting
from maxent.weighting.calibration import Calibration
from maxent.weighting.margins import MarginLike, common_total, read_margin
from maxent.weighting.means import MeanLike, read_mean


def reweight(
    df: aliases.Frame,
    means: Mapping[Any, MeanLike] | pd.Series | None = None,
    margins: Mapping[Any, MarginLike] | None = None,
    weights: aliases.ColumnLike | None = None,
    bounds: tuple[float, float] | None = None,
) -> Reweighting:
    """The row weights closest to `weights`, in KL divergence, that match some means and margins.

    They have the form w ∝ base·exp(λ·f), where f holds a row's values of the columns in `means` and
    the indicators of its labels in `margins`. This is raking, and entropy balancing.

    Parameters
    ----------
    df : DataFrame
        A pandas or Polars table. The columns in use may have no missing values.
    means : dict, optional
        For a column, the target of its weighted mean, or a (low, high) pair in which None is no
        limit.
    margins : dict, optional
        For a column, or a tuple of them, the shares or totals of all its labels, as a dict, a
        Series, a crosstab, `Counts` or `Pmf`. Shares within 1% of summing to 1 are taken as
        rounded.
    weights : vector or column name, optional
        The base weights, by default equal. A row whose base weight is 0 keeps it.
    bounds : (float, float), optional
        Limits on each weight's ratio to its base, when both are scaled to the same sum. The first
        is below 1, and the second above.

    Returns
    -------
    Reweighting
        The `weights`, their `effective_size`, and a `summary()` of the targets.

    Raises
    ------
    InfeasibleError
        If no weights meet the targets. It names some that conflict.

    References
    ----------
    Deming and Stephan (1940) for raking, Hainmueller (2012) for entropy balancing, and Deville and
    Särndal (1992) for the bounds.

    Examples
    --------
    >>> df = pd.DataFrame({"sex": ["F", "M", "M", "M"], "age": [30, 20, 40, 60]})
    >>> reweight(df, margins={"sex": {"F": 0.5, "M": 0.5}}).weights.round(3).tolist()
    [2.0, 0.667, 0.667, 0.667]
    """
    df = as_frame(df)
    row_count = _count_rows(df)
    table = ColumnReader(df)
    if weights is None:
        base_weights = np.broadcast_to(1.0, row_count)
    else:
        base_weights = Weights.read(table.column(weights, "weights")).values
    used_rows = None  # All of them.
    if not base_weights.all():
        used_rows = np.flatnonzero(base_weights)
        base_weights = base_weights[used_rows]

    def read_columns(names: object, argument: str) -> list[Column]:
        columns = table.columns(names, argument)
        if used_rows is not None:
            columns = [column.take(used_rows) for column in columns]
        for column in columns:
            _check_complete(column, argument)
        return columns

    mean_targets = [
        read_mean(read_columns([name], "means")[0], target)
        for name, target in _by_column(means, "means")
    ]
    margin_targets = [
        read_margin(name, read_columns(name, "margins"), stated)
        for name, stated in _by_column(margins, "margins")
    ]
    total = common_total(margin_targets) or row_count
    calibration = Calibration(mean_targets, margin_targets, base_weights, _read_bounds(bounds))
    shares, summary = calibration.solve()

    effective_size = Weights(shares, are_counts=False).size
    new_weights = np.multiply(shares, total, out=shares)
    if used_rows is not None:
        of_used_rows = new_weights
        new_weights = np.zeros(row_count)
        new_weights[used_rows] = of_used_rows
    series = pd.Series(new_weights, getattr(df, "index", None), name="weight", copy=False)
    return Reweighting(series, effective_size, summary)


def _count_rows(df: Any) -> int:
    """It raises unless this is a table in memory."""
    refuse_dask(df, "df")
    if not is_frame(df):
        raise InputError(f"df must be a pandas, Polars or Arrow table, not a {type(df).__name__}.")
    return len(df)


def _check_complete(column: Column, argument: str) -> None:
    if column.gaps is not None and column.gaps.any():
        raise InputError(
            f"{argument}: {column.name!r} is missing in {column.gaps.sum():,} rows. Drop those "
            "rows, or fill them in."
        )


def _by_column(targets: object, argument: str) -> Iterable[tuple[Hashable, Any]]:
    if targets is None:
        return []
    if not isinstance(targets, Mapping | pd.Series):
        raise InputError(f"{argument} must be a dict by column, not a {type(targets).__name__}.")
    return list(targets.items())


def _read_bounds(bounds: tuple[float, float] | None) -> tuple[float, float] | None:
    if bounds is None:
        return None
    try:
        are_valid = np.shape(bounds) == (2,) and 0 <= bounds[0] < 1 < bounds[1]
    except (TypeError, ValueError):  # They are not both numbers.
        are_valid = False
    if not are_valid:
        raise InputError(f"bounds must be (low, high), with 0 ≤ low < 1 < high, not {bounds!r}.")
    return float(bounds[0]), float(bounds[1])
