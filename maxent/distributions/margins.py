"""Reads the margins that `reweight` is to match."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from infotheory import InputError
from infotheory.internal import (
    Array,
    Column,
    Discrete,
    Labels,
    check_amounts,
    combine,
    concatenate_labels,
    listing,
    renumber,
    to_column,
    to_floats,
    to_labels,
)

_ROUNDED_SHARES = 0.01 + 1e-12


class Margin(NamedTuple):
    """Each row's place among `labels`, and their shares. `total` is None if shares were given."""

    name: Any
    codes: Array
    labels: list[Any]
    shares: Array
    total: float | None

    def describe(self) -> str:
        return f"the margin of {self.name!r}"


def read_margin(name: Any, columns: list[Column], stated: Any) -> Margin:
    stated = _as_series(name, stated, [column.name for column in columns])
    what = f"The margin of {name!r}"
    amounts = to_floats(to_column(stated, name), f"{what}'s targets")
    check_amounts(amounts, f"{what}'s targets")
    axes = [
        concatenate_labels(
            to_labels(to_column(stated.index.get_level_values(i), None)), to_labels(column)
        )
        for i, column in enumerate(columns)
    ]
    # The stated labels come first, so they get the codes 0, 1, ....
    codes, _ = renumber(combine([(axis.codes, axis.size) for axis in axes])[0])
    own, codes, labels = codes[: len(stated)], codes[len(stated) :], stated.index.tolist()
    if own[-1] != len(stated) - 1:
        raise InputError(f"{what} lists a label twice.")
    counts = np.bincount(codes, minlength=len(stated))
    faults = []
    if len(counts) > len(stated):
        rows = [
            int(np.argmax(codes == code))
            for code in range(len(stated), min(len(counts), len(stated) + 13))
        ]
        unlisted = listing(_label_at(axes, len(stated) + row) for row in rows)
        faults.append(
            f"leaves out {unlisted}, which rows have. List every label, with 0 to drop one"
        )
    if len(empty := np.flatnonzero((counts[: len(stated)] == 0) & (amounts > 0))):
        absent = listing(labels[code] for code in empty)
        faults.append(f"has a target for {absent}, which no row has. Merge it with another label")
    if faults:
        raise InputError(f"{what} {'. It also '.join(faults)}.")
    total = float(amounts.sum())
    is_shares = abs(total - 1) <= _ROUNDED_SHARES
    if not is_shares and amounts.max() < 1:
        raise InputError(f"{what} has shares that sum to {total:.6g}, not 1.")
    return Margin(name, codes, labels, amounts / total, None if is_shares else total)


def _as_series(name: Any, stated: Any, names: list[Any]) -> pd.Series:
    if isinstance(stated, Discrete):
        stated = stated.to_pandas()
    if isinstance(stated, pd.DataFrame):
        stated = stated.stack(future_stack=True)
    if isinstance(stated, Mapping) and stated:
        index = pd.Index(list(stated), dtype=object, tupleize_cols=len(names) > 1)
        stated = pd.Series(np.fromiter(stated.values(), dtype=object), index)
    if not isinstance(stated, pd.Series) or stated.index.nlevels != len(names) or stated.empty:
        keys = "labels" if len(names) == 1 else f"tuples of {len(names)} labels"
        raise InputError(f"The margin of {name!r} must map {keys} to shares or totals.")
    is_reordered = len(names) > 1 and set(stated.index.names) == set(names)
    return stated.reorder_levels(names) if is_reordered else stated


def _label_at(axes: Sequence[Labels], row: int) -> Any:
    parts = tuple(axis.index()[axis.codes[row : row + 1]].tolist()[0] for axis in axes)
    return parts if len(parts) > 1 else parts[0]


def common_total(margins: Sequence[Margin]) -> float | None:
    totals = {margin.name: margin.total for margin in margins if margin.total is not None}
    if not totals:
        return None
    if not math.isclose(min(totals.values()), max(totals.values()), rel_tol=1e-9):
        shown = ", ".join(f"{name!r} sums to {total:,.10g}" for name, total in totals.items())
        raise InputError(f"The margins' totals disagree: {shown}. Make them equal, or pass shares.")
    return max(totals.values())
