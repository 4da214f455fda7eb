"""A first look at a design's columns: which lie far from 0, and whether floats can hold them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from infotheory import InputError
from infotheory.internal import Array, Parts
from maxent.designs.design import Design
from maxent.designs.encoders import Encoder

# Its square, and that of its inverse, leave room for sums and weights within the range of floats.
_LARGEST_VALUE = 1e140
# One row in this many lies below `low`, and as many above `high`.
_TAIL = 20


class Outline(NamedTuple):
    """From a sample of the rows: about the 5%, 50% and 95% points of each column, and its size.

    A column `is_quantity` if it is neither sparse nor only 0 and 1.
    """

    low: Array
    median: Array
    high: Array
    largest: Array
    is_quantity: Array

    @classmethod
    def of(cls, designs: Parts[Design]) -> Outline:
        outline = designs.reduce(cls._of_part, cls._merged)
        if outline is None:
            raise InputError("X is empty. Pass at least one row.")
        return outline

    @property
    def origins(self) -> Array:
        """A value to take off each column: its median if that is far from 0, and otherwise 0."""
        return np.where(np.abs(self.median) > self.high - self.low, self.median, 0)

    @classmethod
    def _of_part(cls, design: Design) -> Outline:
        sample = design.sample()
        columns = sample.full_columns()
        values = sample.dense
        split = sample.dense_width
        if len(columns) > split:
            values = np.hstack([values, sample.sparse[:, columns[split:] - split].toarray()])
        tail = sample.rows // _TAIL
        quantiles = np.zeros((3, design.width - 1))
        quantiles[:, columns] = np.sort(values, axis=0)[[tail, sample.rows // 2, -1 - tail]]
        low, median, high = quantiles
        is_quantity = np.zeros(design.width - 1, dtype=bool)
        is_quantity[columns] = ((values != 0) & (values != 1)).any(axis=0)
        return cls(low, median, high, sample.largest(), is_quantity)

    def _merged(self, other: Outline) -> Outline:
        """Any value among the rows serves as an origin, so the first median is kept."""
        return Outline(
            np.minimum(self.low, other.low),
            self.median,
            np.maximum(self.high, other.high),
            np.maximum(self.largest, other.largest),
            self.is_quantity | other.is_quantity,
        )


def check_sizes(
    designs: Parts[Design], outline: Outline, encoder: Encoder, has_penalty: bool
) -> None:
    """A Hessian holds the squares of the columns. Under a penalty, a tiny one does not matter."""

    def are_extreme(largest: Array) -> Array:
        is_extreme: Array = largest > _LARGEST_VALUE
        if not has_penalty:
            is_extreme |= (largest > 0) & (largest < 1 / _LARGEST_VALUE)
        return is_extreme

    if not are_extreme(outline.largest).any():
        return
    # The outline saw only a sample, so all the rows decide.
    largest = designs.reduce(Design.largest, lambda first, second: np.maximum(first, second))
    assert largest is not None
    extreme = np.flatnonzero(are_extreme(largest))
    if len(extreme):
        column = extreme[0]
        raise InputError(
            f"{encoder.names[encoder.order[column]]!r} reaches {largest[column]:.3g} in size, and "
            "floats cannot hold sums of its squares. Rescale it, or take its logarithm."
        )
