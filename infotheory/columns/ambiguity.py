"""Catches distributions passed where observations belong."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from infotheory.columns.column import Column, Numbers
from infotheory.columns.dtypes import is_polars
from infotheory.errors import InputError

# Wide enough for probabilities typed with two decimals, such as three times 0.33.
_ROUNDED_SUM = 0.0101
# So few values usually show that they sum to over 1.
_FIRST_LOOK = 64
# From one value to the next, a curve's slope changes by under this share of its size. That of a
# sorted sample changes by all of it, that of a random walk by 1.4 times, and of a sample by 1.7.
_SMOOTH = 0.7
# Fewer values show no shape. Densities on one grid have sums within this share of each other.
_FEWEST_POINTS = 8
_SAME_AREA = 0.05


def check_not_a_distribution(variable: Any, columns: Sequence[Column], argument: str) -> None:
    """Raise if a variable could as well be a table of counts or probabilities."""
    if is_value_counts(variable):
        table = "Pmf" if _counts_name(variable) == "proportion" else "Counts"
        raise InputError(
            f"{argument} looks like the result of value_counts(). If it is, pass "
            f"it.{table}({argument}). If its values are observations, pass {argument}.to_numpy()."
        )
    if _are_fractions_of_one(columns):
        raise InputError(
            f"{argument} holds fractions that sum to 1. If they are probabilities, pass "
            f"it.Pmf({argument}). If they are observations, pass discrete=True to count each "
            "value, or discrete=False if they are continuous."
        )


def check_not_curves(p: Column, q: Column) -> None:
    """Raise if two continuous columns could as well be two densities on one grid."""
    if not (isinstance(p, Numbers) and isinstance(q, Numbers)) or p.time_type or q.time_type:
        return
    if not _FEWEST_POINTS <= len(p) == len(q) or min(p.values.min(), q.values.min()) < 0:
        return
    curves = np.array([p.values, q.values], dtype=np.float64)
    with np.errstate(all="ignore"):
        slopes = np.diff(curves)
        is_smooth = (
            np.abs(np.diff(slopes)).sum(axis=1) <= _SMOOTH * np.abs(slopes).sum(axis=1)
        ).all()
        areas = curves.sum(axis=1)
    rises, falls = (slopes > 0).any(axis=1), (slopes < 0).any(axis=1)
    if is_smooth:  # Sorted samples and grids are smooth too, but they only rise or only fall.
        has_peak = (rises & falls).any()
        are_curves = has_peak or (falls.any() and math.isclose(*areas, rel_tol=_SAME_AREA))
    else:  # Two histograms have the same total, which different samples never have.
        are_curves = math.isclose(*areas, rel_tol=1e-12) and not np.array_equal(*np.sort(curves))
    if are_curves:
        raise InputError(
            "p and q look like the heights of two curves, not like observations. If they are, pass "
            "it.Pmf(p / p.sum()) and it.Pmf(q / q.sum()). If they are samples, pass discrete=False."
        )


def is_value_counts(variable: Any) -> bool:
    if _counts_name(variable) not in ("count", "proportion"):
        return False
    if not isinstance(variable, pd.Series):
        return not variable.drop(variable.columns[-1]).is_duplicated().any()
    # A column that is merely called "count" has unnamed row numbers and no particular order.
    index = variable.index
    by_label = index.name is not None or index.dtype.kind not in "iu"
    is_numeric = variable.dtype.kind in "iuf"
    return bool(is_numeric and index.is_unique and (by_label or variable.is_monotonic_decreasing))


def _counts_name(variable: Any) -> Any:
    if isinstance(variable, pd.Series):
        return variable.name if isinstance(variable.name, str) else None
    if is_polars(variable, "DataFrame") and variable.width > 1:
        name = variable.columns[-1]
        dtype = str(variable.dtypes[-1])
        return name if dtype == ("UInt32" if name == "count" else "Float64") else None
    return None


def _are_fractions_of_one(columns: Sequence[Column]) -> bool:
    total, has_fraction = 0.0, False
    for column in columns:
        if not isinstance(column, Numbers) or column.gaps is not None:
            return False
        if len(columns) == 1 and column.values.dtype.kind != "f":
            return False
        for values in (column.values[:_FIRST_LOOK], column.values):
            if values.min() < 0 or values.max() > 1 or values.sum() > 1 + _ROUNDED_SUM:
                return False
        total += float(column.values.sum())
        has_fraction |= bool(np.any(column.values % 1))
    return has_fraction and abs(total - 1) <= _ROUNDED_SUM
