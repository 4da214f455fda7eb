"""Compiled coordinate descent on a quadratic with an L1 penalty.

Indices are made unsigned, which spares Numba's test for a negative one.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from infotheory.internal import Array, compiler

# Centring may cancel every digit, so a column keeps at least this share of its curvature.
_LEAST_CENTRED = 1e-12


@compiler.kernel
def lasso_sweep(hessian: Array, slopes: Array, x: Array, l1: Array) -> float:
    """Move each x to the least of a quadratic plus Σ l1·|x|, and keep its slopes in step.

    It gives about twice what that gained.
    """
    gain = 0.0
    for j in range(len(x)):
        step = _lasso_step(x[j], slopes[j], hessian[j, j], l1[j])
        if step != 0:
            x[j] += step
            gain += hessian[j, j] * step * step
            for k in range(len(x)):
                slopes[k] += step * hessian[j, k]
    return gain


class ColumnModel(NamedTuple):
    """Newton's model for two classes at x, over the columns of a CSC matrix, and a step so far.

    The intercept comes last, and is always at its best, so each column acts as if centred.
    `pulls` is each row's variance times what the step, without the intercept, adds to its score.
    """

    starts: Array
    rows: Array
    values: Array
    variances: Array
    total_variance: float
    x: Array
    gradient: Array
    l1: Array
    l2: Array
    sums: Array
    curvatures: Array
    step: Array
    pulls: Array


@compiler.vectorised_kernel
def column_curvatures(model: ColumnModel, columns: Array) -> None:
    """Fill in Σ variance·value, and the curvature of the centred column."""
    for j in columns:
        total = squares = 0.0
        for at in range(np.uint64(model.starts[j]), np.uint64(model.starts[j + 1])):
            weighted = model.variances[np.uint64(model.rows[at])] * model.values[at]
            total += weighted
            squares += weighted * model.values[at]
        centred = max(squares - total * total / model.total_variance, _LEAST_CENTRED * squares)
        model.sums[j] = total
        model.curvatures[j] = centred + model.l2[j]


@compiler.vectorised_kernel
def column_sweep(model: ColumnModel, columns: Array) -> float:
    """As `lasso_sweep`, for these columns."""
    gain = 0.0
    step = model.step
    for j in columns:
        first, end = np.uint64(model.starts[j]), np.uint64(model.starts[j + 1])
        slope = model.gradient[j] + model.l2[j] * step[j] + model.sums[j] * step[-1]
        for at in range(first, end):
            slope += model.values[at] * model.pulls[np.uint64(model.rows[at])]
        weight = model.x[j] + step[j]
        move = _lasso_step(weight, slope, model.curvatures[j], model.l1[j])
        if move != 0:
            step[j] = -model.x[j] if move == -weight else step[j] + move
            step[-1] -= move * model.sums[j] / model.total_variance
            gain += model.curvatures[j] * move * move
            for at in range(first, end):
                row = np.uint64(model.rows[at])
                model.pulls[row] += move * model.values[at] * model.variances[row]
    return gain


@compiler.kernel
def _lasso_step(x: float, slope: float, curvature: float, l1: float) -> float:
    """The d with the least slope·d + ½·curvature·d² + l1·|x + d|."""
    pull = curvature * x - slope
    if abs(pull) <= l1:
        return -x
    return -(slope + math.copysign(l1, pull)) / curvature if curvature > 0 else 0.0
