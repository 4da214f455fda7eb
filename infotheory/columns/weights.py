"""Row weights, and the sample size they stand for."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from infotheory.columns.column import Column, Numbers
from infotheory.columns.dtypes import to_column, to_floats
from infotheory.errors import InputError, check_choice
from infotheory.runtime.arrays import Array

# Checking this many at a time stays in the cache, and stops soon after the first fraction.
_BLOCK = 1 << 16
# The squares of weights that are all below this are close to underflow.
_LEAST_SCALE = 1e-100


@dataclass(slots=True, frozen=True)
class Weights:
    """One weight a row. Either they `are_counts` of observations, or they are survey weights.

    Whole counts `are_rows` that repeat. Those of no stated type `are_ambiguous`, and are read as
    counts wherever that gives the same result.
    """

    values: Array
    are_counts: bool
    are_rows: bool = False
    are_ambiguous: bool = False

    @classmethod
    def read(cls, column: Column, weight_type: str | None = None) -> Weights:
        values = read_amounts(column)
        return WeightScale.of(values, weight_type).weights(values)

    def take(self, rows: Array) -> Weights:
        return replace(self, values=self.values[rows])

    @property
    def amounts(self) -> list[Array | None]:
        """What to sum over a cell's rows: the weights and, for survey weights, their squares."""
        return [self.values] if self.are_counts else [self.values, np.square(self.values)]

    @property
    def size(self) -> float:
        """n: the sum of counts, or Kish's (Σw)² / Σw² for survey weights."""
        if self.are_counts or len(self.values) == 0:
            return float(self.values.sum())
        return kish_size(self.values, np.square(self.values))


class WeightScale(NamedTuple):
    """What a part of a column of weights must know of all of it, and of its stated type."""

    most: float
    are_whole: bool
    weight_type: str | None

    @classmethod
    def of(cls, values: Array, weight_type: str | None) -> WeightScale:
        check_weight_type(weight_type)
        return cls(float(values.max()), is_whole(values), weight_type)

    def plus(self, other: WeightScale) -> WeightScale:
        most = max(self.most, other.most)
        return WeightScale(most, self.are_whole and other.are_whole, self.weight_type)

    @property
    def are_ambiguous(self) -> bool:
        """Census weights are whole too."""
        return self.weight_type is None and self.are_whole and self.most > 1

    def weights(self, values: Array) -> Weights:
        """From any part of the column."""
        _check_some(self.most, "weights")
        if self.most < _LEAST_SCALE:
            return Weights(values / self.most, are_counts=False)
        are_ones = self.are_whole and self.most == 1
        are_counts = self.weight_type == "counts" or are_ones or self.are_ambiguous
        return Weights(values, are_counts, are_counts and self.are_whole, self.are_ambiguous)


def check_weight_type(weight_type: object) -> None:
    check_choice("weight_type", weight_type, (None, "counts", "survey"))


def ambiguous_weights(purpose: str, where: str = "") -> InputError:
    return InputError(
        f"{purpose} depends on the sample size, and whole weights can mean two things. Pass "
        f'weight_type="counts"{where} if a row stands for that many observations, or '
        'weight_type="survey" if it is one observation that stands for more of a population.'
    )


def read_amounts(column: Column) -> Array:
    """A column of weights as floats. They may all be zero."""
    if isinstance(column, Numbers) and column.time_type is not None:
        raise InputError(f"weights must be numbers, but {column.name!r} holds times.")
    values = to_floats(column, "weights")
    _check_each(values, "weights")
    return values


def size_sums(rows: int, weights: Weights | None) -> Array:
    """Two sums that add over any split of the rows, and from which `size_from` gives their n."""
    if weights is None:
        return np.full(2, float(rows))
    total = weights.values.sum()
    return np.array([total, total if weights.are_counts else np.square(weights.values).sum()])


def size_from(sums: Array) -> float:
    return float(sums[0] * (sums[0] / sums[1])) if sums[1] else 0.0


def kish_size(totals: Array, squares: Array) -> float:
    return float(totals.sum() ** 2 / squares.sum())


def is_whole(values: Array) -> bool:
    if values.dtype.kind != "f":
        return True
    blocks = (values[start : start + _BLOCK] for start in range(0, len(values), _BLOCK))
    return all((np.rint(block) == block).all() for block in blocks)


def to_amounts(vector: object, what: str) -> Array:
    """As floats, which must be finite, not negative, and not all zero."""
    values = to_floats(to_column(vector, what), what)
    _check_each(values, what)
    _check_some(float(values.max(initial=0)), what)
    return values


def _check_some(most: float, what: str) -> None:
    if not most:
        raise InputError(f"{what} are all zero, so there is nothing to count.")


def _check_each(values: Array, what: str) -> None:
    for fault, found in (
        ("missing (NaN)", np.isnan(values)),
        ("infinite", np.isinf(values)),
        ("negative", values < 0),
    ):
        if found.any():
            raise InputError(
                f"{what} must be finite and not negative, but {found.sum():,} of {values.size:,} "
                f"are {fault}. Drop those or replace them with 0."
            )
