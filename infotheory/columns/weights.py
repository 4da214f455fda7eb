"""Row weights, and the sample size they stand for."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from infotheory.columns.column import Column, Numbers
from infotheory.columns.dtypes import to_column, to_floats
from infotheory.errors import InputError
from infotheory.runtime.arrays import Array

# Checking this many at a time stays in the cache, and stops soon after the first fraction.
_BLOCK = 1 << 16
# The squares of weights that are all below this are close to underflow.
_LEAST_SCALE = 1e-100


@dataclass(slots=True, frozen=True)
class Weights:
    """One weight a row. Whole weights are repeat counts; any others are survey weights."""

    values: Array
    whole: bool

    @classmethod
    def read(cls, column: Column) -> Weights:
        values = read_amounts(column)
        return cls.of(values, float(values.max()), is_whole(values))

    @classmethod
    def of(cls, values: Array, most: float, whole: bool) -> Weights:
        """Some of a column of weights. `most` and `whole` describe all of it."""
        _check_some(most, "weights")
        if most < _LEAST_SCALE:
            return cls(values / most, whole=False)
        return cls(values, whole)

    def take(self, rows: Array) -> Weights:
        return Weights(self.values[rows], self.whole)

    @property
    def amounts(self) -> list[Array | None]:
        """What to sum over a cell's rows: the weights and, for survey weights, their squares."""
        return [self.values] if self.whole else [self.values, np.square(self.values)]

    @property
    def size(self) -> float:
        """n: the sum of repeat counts, or Kish's (Σw)² / Σw² for survey weights."""
        if self.whole or len(self.values) == 0:
            return float(self.values.sum())
        return kish_size(self.values, np.square(self.values))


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
    return np.array([total, total if weights.whole else np.square(weights.values).sum()])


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
