"""Finds independent combinations of the constraints, whatever their units and redundancies."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from infotheory.columns.column import Array
from maxent.distributions.features import EPSILON, ROUNDING, Features

# Redundant targets may disagree by this many standard deviations, as typed decimals do.
_DISAGREEMENT = 2e-10


class Basis(NamedTuple):
    """`whitening.T @ g` has unit covariance over the states, and `mean` is the mean of g.

    The combinations it leaves out are constant. `consistent` says that those constants are 0.
    """

    whitening: Array
    mean: Array
    consistent: bool


def find_basis(features: Features) -> Basis:
    mean, factor = _mean_and_factor(features, np.eye(len(features)))
    spread = np.linalg.norm(factor, axis=0)
    size = spread + np.abs(mean) + features.offsets
    size[size == 0] = 1
    _, deviations, rotation = np.linalg.svd(factor / size)
    directions = rotation.T / size[:, None]
    centres = directions.T @ mean
    if deviations.min(initial=1) < 1e-9:
        # Long sums blur small deviations. Once the directions are apart, a second pass is sharp.
        centres, factor = _mean_and_factor(features, directions)
        _, deviations, rotation = np.linalg.svd(factor)
        directions, centres = directions @ rotation.T, rotation @ centres
    varies = deviations > 4 * EPSILON * math.sqrt(len(features))
    allowed = (ROUNDING * size + _DISAGREEMENT * spread) @ np.abs(directions)
    consistent = bool((np.abs(centres) <= allowed)[~varies].all())
    return Basis(directions[:, varies] / deviations[varies], mean, consistent)


def _mean_and_factor(features: Features, directions: Array) -> tuple[Array, Array]:
    """The mean of `directions.T @ g`, and a square R such that R'R is its covariance.

    QR keeps the digits that forming the covariance would lose, as with powers of years.
    """
    width = directions.shape[1] + 1
    factor, total = np.zeros((width, width)), np.zeros(width - 1)
    for _, block in features.blocks():
        stacked = np.ones((width, width + block.shape[1]))
        stacked[:, :width] = factor.T
        stacked[1:, width:] = directions.T @ block
        total += stacked[1:, width:].sum(axis=1)
        factor = np.asarray(np.linalg.qr(stacked.T, mode="r"))
    return total / features.states, factor[1:, 1:] / math.sqrt(features.states)
