"""Reads the margins that `reweight` is to match."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from infotheory import Counts, InputError, Pmf
from infotheory.internal import (
    Array,
    Column,
    Labels,
    concatenate_labels,
    listing,
    number_combinations,
    to_amounts,
    to_column,
    to_labels,
)

# Shares or totals by label. For two columns, it may be a crosstab.
MarginLike: TypeAlias = Mapping[Any, float] | pd.Series | pd.DataFrame | Counts | Pmf

# Amounts whose sum is within 1% of 1 are rounded shares. The rest lets a sum of 0.99 in.
_ROUNDED_SHARES = 0.01 + 1e-12
# Totals this close, relative to their size, are the same.
_SAME_TOTAL = 1e-9
# One more than `listing` shows, so that it says when there are more.
_UNLISTED_EXAMPLES = 13


class Margin(NamedTuple):
    """Each row's place among `labels`, and their shares. `total` is None if shares were given."""

    name: Hashable
    codes: Array
    labels: list[Hashable]
    shares: Array
    total: float | None

    def describe(self) -> str:
        return f"the margin of {self.name!r}"


def read_margin(name: Hashable, columns: list[Column], stated: MarginLike) -> Margin:
    targets = _as_series(name, stated, [column.name for column in columns])
    subject = f"The margin of {name!r}"
    amounts = to_amounts(targets, f"{subject}'s targets")
    codes = _match_labels(subject, columns, targets.index, amounts)
    total = float(amounts.sum())
    are_shares = abs(total - 1) <= _ROUNDED_SHARES
    if not are_shares and amounts.max() < 1:
        raise InputError(f"{subject} has shares that sum to {total:.6g}, not 1.")
    labels = targets.index.tolist()
    return Margin(name, codes, labels, amounts / total, None if are_shares else total)


def common_total(margins: Sequence[Margin]) -> float | None:
    """What the margins that were given as totals sum to, if any were."""
    totals = {margin.name: margin.total for margin in margins if margin.total is not None}
    if not totals:
        return None
    if not math.isclose(min(totals.values()), max(totals.values()), rel_tol=_SAME_TOTAL):
        shown = ", ".join(f"{name!r} sums to {total:,.10g}" for name, total in totals.items())
        raise InputError(f"The margins' totals disagree: {shown}. Make them equal, or pass shares.")
    return max(totals.values())


def _as_series(name: Hashable, stated: object, column_names: list[Hashable]) -> pd.Series:
    """With a level of its index for each column, in the columns' order."""
    is_joint = len(column_names) > 1
    if isinstance(stated, Counts | Pmf):
        stated = stated.to_pandas()
    if isinstance(stated, pd.DataFrame):
        stated = stated.stack(future_stack=True)
    if isinstance(stated, Mapping) and stated:
        index = pd.Index(list(stated), dtype=object, tupleize_cols=is_joint)
        stated = pd.Series(np.fromiter(stated.values(), dtype=object), index)
    if (
        not isinstance(stated, pd.Series)
        or stated.index.nlevels != len(column_names)
        or stated.empty
    ):
        keys = f"tuples of {len(column_names)} labels" if is_joint else "labels"
        raise InputError(f"The margin of {name!r} must map {keys} to shares or totals.")
    if is_joint and set(stated.index.names) == set(column_names):
        return stated.reorder_levels(column_names)
    return stated


def _match_labels(subject: str, columns: list[Column], stated: pd.Index, amounts: Array) -> Array:
    """Each row's place among the stated labels. It raises unless the two sets of labels agree."""
    # The stated labels go ahead of the rows', so they get the codes 0, 1, ....
    axes = [
        concatenate_labels(
            to_labels(to_column(stated.get_level_values(level), None)), to_labels(column)
        )
        for level, column in enumerate(columns)
    ]
    codes, _ = number_combinations([(axis.codes, axis.size) for axis in axes])
    stated_codes, row_codes = codes[: len(stated)], codes[len(stated) :]
    if stated_codes[-1] != len(stated) - 1:
        raise InputError(f"{subject} lists a label twice.")

    counts = np.bincount(row_codes, minlength=len(stated))
    faults = []
    unlisted_codes = range(len(stated), len(counts))[:_UNLISTED_EXAMPLES]
    if unlisted_codes:
        unlisted = listing(_label_at(axes, int(np.argmax(codes == c))) for c in unlisted_codes)
        faults.append(
            f"leaves out {unlisted}, which rows have. List every label, with 0 to drop one"
        )
    is_absent = (counts[: len(stated)] == 0) & (amounts > 0)
    if is_absent.any():
        absent = listing(stated[is_absent].tolist())
        faults.append(f"has a target for {absent}, which no row has. Merge it with another label")
    if faults:
        raise InputError(f"{subject} {'. It also '.join(faults)}.")
    return row_codes


def _label_at(axes: Sequence[Labels], position: int) -> Hashable:
    parts = tuple(axis.index()[axis.codes[position : position + 1]].tolist()[0] for axis in axes)
    return parts if len(parts) > 1 else parts[0]
