"""Reads the means that `reweight` is to match."""

from __future__ import annotations

import math
import numbers
from collections.abc import Hashable
from typing import NamedTuple, TypeAlias

from infotheory import InputError
from infotheory.internal import Array, Column, Numbers, to_floats

# A number, or a (low, high) pair in which None is no limit.
MeanLike: TypeAlias = float | tuple[float | None, float | None] | list[float | None]


class MeanTarget(NamedTuple):
    """A column, and the range in which its weighted mean must lie."""

    name: Hashable
    values: Array
    low: float
    high: float

    def describe(self) -> str:
        if self.low == self.high:
            return f"the mean of {self.name!r} == {self.low:.15g}"
        return f"the mean of {self.name!r} in [{self.low:g}, {self.high:g}]"

    def nearest(self, value: float) -> float:
        """The allowed mean that is nearest to this one."""
        return min(max(value, self.low), self.high)


def read_mean(column: Column, target: MeanLike) -> MeanTarget:
    ends = _as_range(target)
    if ends is None:
        raise InputError(
            f"means: the target of {column.name!r} must be a number or (low, high), not {target!r}."
        )
    if isinstance(column, Numbers):
        column.check_finite()
        if column.time_type is not None:
            raise InputError(f"means: {column.name!r} holds times. Convert it to numbers first.")
    return MeanTarget(column.name, to_floats(column, "Columns in means"), *ends)


def _as_range(target: object) -> tuple[float, float] | None:
    """None unless it is a range with at least one finite end."""
    ends = target if isinstance(target, tuple | list) else (target, target)
    if len(ends) != 2 or not all(end is None or isinstance(end, numbers.Real) for end in ends):
        return None
    low = -math.inf if ends[0] is None else float(ends[0])
    high = math.inf if ends[1] is None else float(ends[1])
    if low <= high and (math.isfinite(low) or math.isfinite(high)):
        return low, high
    return None
