"""What a GLM's weights are, which decides how much a row counts as evidence."""

from __future__ import annotations

import math
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from infotheory.internal import Parts, is_whole
from maxent.designs.observations import Observations
from maxent.glm.responses import Response


class WeightType(Enum):
    # A row is that many observations. Rows without weights count once each.
    COUNTS = auto()
    # A row is one observation that stands for more, on any scale.
    SURVEY = auto()
    # A row is a mean of that many, a rate over that exposure, or a share of that many trials.
    PRECISION = auto()
    # Fractions of no stated type: survey weights or precisions. The sandwich holds for both.
    UNSTATED_FRACTIONS = auto()
    # Whole numbers of no stated type. They could be any of the three, and no error holds for all.
    UNSTATED_WHOLE = auto()

    @property
    def has_scale(self) -> bool:
        """Whether twice the weight is known to be twice the information."""
        return self in (WeightType.COUNTS, WeightType.PRECISION)


STATED_TYPES = {
    "counts": WeightType.COUNTS,
    "survey": WeightType.SURVEY,
    "precision": WeightType.PRECISION,
}


class _Evidence(NamedTuple):
    """`norm` is the root of the sum of the weights' squares, which themselves may overflow."""

    mass: float
    norm: float
    are_ones: bool
    are_whole: bool
    y_is_whole: bool

    @classmethod
    def of(cls, rows: Observations) -> _Evidence:
        y_is_whole = is_whole(rows.y)
        most = float(rows.mass.max())
        if most == rows.mass.min() == 1:
            return cls(len(rows.y), math.sqrt(len(rows.y)), True, True, y_is_whole)
        norm = most * math.sqrt(np.square(rows.mass / most).sum())
        return cls(float(rows.mass.sum()), norm, False, is_whole(rows.mass), y_is_whole)

    def merged(self, other: _Evidence) -> _Evidence:
        return _Evidence(
            self.mass + other.mass,
            math.hypot(self.norm, other.norm),
            self.are_ones and other.are_ones,
            self.are_whole and other.are_whole,
            self.y_is_whole and other.y_is_whole,
        )


class Weighting(NamedTuple):
    """The type of the weights, and whether they `are_trials` behind shares."""

    type: WeightType
    are_trials: bool
    y_is_whole: bool


def read_weighting(
    parts: Parts[Observations], response: Response, stated: str | None
) -> tuple[Parts[Observations], Weighting]:
    """The rows, with survey weights scaled to add up to Kish's effective size."""
    evidence = parts.reduce(_Evidence.of, _Evidence.merged)
    assert evidence is not None
    has_shares = response.takes_shares and not evidence.y_is_whole
    weight_type = _inferred(evidence, has_shares) if stated is None else STATED_TYPES[stated]
    if weight_type is not WeightType.SURVEY:
        return parts, Weighting(weight_type, has_shares, evidence.y_is_whole)
    factor = evidence.mass / evidence.norm / evidence.norm
    scaled = parts.map(lambda rows: replace(rows, mass=rows.mass * factor))
    return scaled, Weighting(weight_type, are_trials=False, y_is_whole=evidence.y_is_whole)


def _inferred(evidence: _Evidence, has_shares: bool) -> WeightType:
    if not evidence.are_whole:
        return WeightType.UNSTATED_FRACTIONS
    if has_shares:
        return WeightType.PRECISION
    return WeightType.COUNTS if evidence.are_ones else WeightType.UNSTATED_WHOLE
