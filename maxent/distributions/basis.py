"""Finds independent combinations of the constraints, whatever their units and redundancies."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from infotheory.internal import Array, matmul
from maxent.distributions.features import EPSILON, ROUNDING, Features

# Redundant targets may disagree by this many standard deviations, as typed decimals do.
_DISAGREEMENT = 2e-10


class Basis(NamedTuple):
    """`whitening.T @ g` has unit covariance, and g has this `mean` and `spread`.

    The combinations it leaves out are constant. `consistent` says that those constants are 0.
    """

    whitening: Array
    mean: Array
    spread: Array
    consistent: bool


def find_basis(features: Features, weights: Array | None = None) -> Basis:
    """Under some probabilities of the states, by default equal ones."""
    if weights is None:
        weights = np.full(features.states, 1 / features.states)
    mean = features.means(weights)
    covariance, squares = features.covariance(weights, mean, None)
    spread = np.sqrt(squares)
    size = spread + np.abs(mean) + features.offsets
    size[size == 0] = 1
    scale = np.where(spread > ROUNDING * size, spread, size)
    variances, axes = np.linalg.eigh(covariance / scale / scale[:, None])
    directions, deviations = axes / scale[:, None], np.sqrt(np.maximum(variances, 0))
    # Indicators are exact, and dependent only in plain ways.
    varies = variances > 1e-11
    if variances.min(initial=1) < 1e-8 and features.indicators is None:
        directions = np.diag(1 / size)
        for _ in range(2):  # Long sums blur small deviations, until the directions are apart.
            _, deviations, rotation = np.linalg.svd(_factor(features, weights, mean, directions))
            directions = matmul(directions, rotation.T)
        varies = deviations > 4 * EPSILON * math.sqrt(len(features))
    allowed = (ROUNDING * size + _DISAGREEMENT * spread) @ np.abs(directions)
    consistent = bool((np.abs(mean @ directions) <= allowed)[~varies].all())
    return Basis(directions[:, varies] / deviations[varies], mean, spread, consistent)


def _factor(features: Features, weights: Array, mean: Array, directions: Array) -> Array:
    """A square R such that R'R is the covariance of `directions.T @ g`.

    QR keeps the digits that forming the covariance loses, as with powers of years.
    """
    width = directions.shape[1] + 1
    factor = np.zeros((width, width))
    for span, block in features.blocks(mean):
        stacked = np.ones((width, width + block.shape[1]))
        stacked[:, :width] = factor.T
        stacked[1:, width:] = matmul(directions.T, block)
        stacked[:, width:] *= np.sqrt(weights[span])
        factor = np.asarray(np.linalg.qr(stacked.T, mode="r"))
    return factor[1:, 1:]
