"""What a missing value means.

A gap is a value: a column that is missing for one kind of row depends on that kind. But two columns
that are merely missing together say nothing about each other's values.
"""

from __future__ import annotations

from typing import Literal, TypeAlias

import numpy as np

from infotheory.columns.column import Column, Labels
from infotheory.columns.encoding import to_labels
from infotheory.errors import InputError
from infotheory.reading.summaries import ByColumn, ValueSummary

Task: TypeAlias = Literal["measure", "divergence", "test", "matrix", "ranking"]
Kind: TypeAlias = Literal["labels", "binned", "continuous"]


def drops_gaps(missing: str, task: Task, kind: Kind, has_role: bool) -> bool:
    """Whether the rows that lack a column are left out. If not, a gap is one more level.

    A column `has_role` if it is the target of a ranking, or a condition.
    """
    if missing != "auto":
        return missing == "drop"
    if task == "ranking":
        return has_role
    if task == "measure":
        return kind != "labels"
    if task == "test":  # Rows that lack a continuous condition cannot be matched on it.
        return has_role and kind == "continuous"
    return kind == "continuous"


def minds_shared_gaps(missing: str) -> bool:
    """Whether I(X is missing; Y is missing) is no part of what X and Y tell about each other."""
    return missing == "auto"


def can_share_gaps(has_gaps: ByColumn, values: ByColumn) -> ByColumn:
    """A column with only one value is a checkbox, and a gap is its other answer."""
    return has_gaps & (values > 1)


def refuse_gaps(summary: ValueSummary) -> None:
    """For `missing="raise"`."""
    gaps = np.atleast_1d(summary.gaps)
    if gaps.any():
        member = int(np.flatnonzero(gaps)[0])
        raise InputError(
            f"{summary.names[member]!r} is missing in {gaps[member]:,} of {summary.rows:,} rows. "
            'Pass missing="level" to count that as a value, or missing="drop".'
        )


def as_clusters(column: Column, missing: str) -> Labels:
    """Every value names a cluster. Rows without one could be one cluster, or many."""
    if missing == "auto" and column.gaps is not None and column.gaps.any():
        raise InputError(
            f'clusters: {column.name!r} has missing values. Fill them in, or pass missing="drop" '
            'to leave those rows out or missing="level" to make them one cluster.'
        )
    return to_labels(column)
