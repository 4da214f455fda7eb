"""Finds independent combinations of the constraints, whatever their units and redundancies."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from infotheory.internal import Array, interrupts
from maxent.distributions.features import EPSILON, ROUNDING, Features

# Redundant targets may disagree by this many standard deviations, as typed decimals do.
_DISAGREEMENT = 2e-10
# An eigenvalue of the correlation matrix below this belongs to a constant combination.
_CONSTANT_VARIANCE = 1e-11
# An eigenvalue below this has lost half of its digits, so QR finds the combinations again.
_DOUBTFUL_VARIANCE = 1e-8
# Long sums blur small deviations until the directions are apart, so one pass of QR is too few.
_QR_PASSES = 2


class FeatureBasis(NamedTuple):
    """`whitening.T @ g` has unit covariance, and g has this `mean` and standard deviation.

    The combinations it leaves out are constant. `is_consistent` says that those constants are 0.
    """

    whitening: Array
    mean: Array
    spread: Array
    is_consistent: bool


def find_basis(features: Features, probabilities: Array | None = None) -> FeatureBasis:
    """Under some probabilities of the states, by default equal ones."""
    if probabilities is None:
        probabilities = np.full(features.state_count, 1 / features.state_count)
    mean = features.means(probabilities)
    covariance, variances = features.covariance(probabilities, mean)
    spread = np.sqrt(variances)
    magnitude = spread + np.abs(mean) + features.offsets
    magnitude[magnitude == 0] = 1
    # A row that varies only by rounding must not be blown up to unit variance.
    scale = np.where(spread > ROUNDING * magnitude, spread, magnitude)

    eigenvalues, eigenvectors = np.linalg.eigh(covariance / scale / scale[:, None])
    directions = eigenvectors / scale[:, None]
    deviations = np.sqrt(np.maximum(eigenvalues, 0))
    varies = eigenvalues > _CONSTANT_VARIANCE
    # Indicators are exact, and dependent only in plain ways, so they need no second look.
    if eigenvalues.min(initial=1) < _DOUBTFUL_VARIANCE and features.indicators is None:
        directions = np.diag(1 / magnitude)
        for _ in range(_QR_PASSES):
            factor = _covariance_factor(features, probabilities, mean, directions)
            _, deviations, rotation = np.linalg.svd(factor)
            directions = interrupts.matmul(directions, rotation.T)
        rounding_of_a_sum = 4 * EPSILON * math.sqrt(len(features))
        varies = deviations > rounding_of_a_sum

    allowed = (ROUNDING * magnitude + _DISAGREEMENT * spread) @ np.abs(directions)
    is_zero = np.abs(mean @ directions) <= allowed
    whitening = directions[:, varies] / deviations[varies]
    return FeatureBasis(whitening, mean, spread, is_consistent=bool(is_zero[~varies].all()))


def _covariance_factor(
    features: Features, probabilities: Array, mean: Array, directions: Array
) -> Array:
    """A square R such that R'R is the covariance of `directions.T @ g`.

    QR keeps the digits that forming the covariance loses, as with powers of years. A leading column
    of ones takes up what rounding left of the mean.
    """
    width = directions.shape[1] + 1
    factor = np.zeros((width, width))
    for span, block in features.blocks(mean):
        stacked = np.ones((width, width + block.shape[1]))
        stacked[:, :width] = factor.T
        stacked[1:, width:] = interrupts.matmul(directions.T, block)
        stacked[:, width:] *= np.sqrt(probabilities[span])
        factor = np.asarray(np.linalg.qr(stacked.T, mode="r"))
    return factor[1:, 1:]
