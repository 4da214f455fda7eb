"""Catches distributions passed where observations belong."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from infotheory.columns.column import Column, Numbers
from infotheory.columns.dtypes import is_polars
from infotheory.errors import InputError

# Wide enough for probabilities typed with two decimals, such as three times 0.33.
_ROUNDED_SUM = 0.0101
_FIRST_LOOK = 64


def check_not_a_distribution(variable: Any, columns: list[Column], argument: str) -> None:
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
        name, dtype = variable.columns[-1], str(variable.dtypes[-1])
        return name if dtype == ("UInt32" if name == "count" else "Float64") else None
    return None


def _are_fractions_of_one(columns: list[Column]) -> bool:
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
