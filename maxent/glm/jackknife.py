"""The sums of a jackknife, which leaves out each unit in turn: a row, or a cluster.

A term's variance is the sum of the squares of its moves. That is noisy if it mostly comes from a
few units, so a test has few degrees of freedom, after Satterthwaite (1946):

- Each unit has a share of the term's variance under the model, and its part e is that share times
  its emphasis. (Σe)² / Σe² units matter, and one is spent on the mean.
- There are fewer if the moves have longer tails than normal ones, as rare events give them.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from infotheory.internal import Array, spans
from maxent.designs.design import Design
from maxent.glm.likelihood import FittedRows
from maxent.glm.terms import Terms
from maxent.glm.weight_types import WeightType

# An array with a value for each term, or 0 if nothing has been added to it.
_Sum: TypeAlias = Array | float

# A leverage this near 1 is 1, with the rounding that the solver's columns allow.
EXACT_FIT = 1e-6
# E[z⁴] of a standard normal z.
_NORMAL_KURTOSIS = 3
# The moves of a run of units stay in the cache, but the run is long enough for BLAS to gain.
_VALUES_AT_ONCE = 3 << 16
_LEAST_UNITS_AT_ONCE = 128


@dataclass
class Jackknife:
    """Sums over units. A light unit has so little leverage that a bound serves for its share."""

    squared_moves: _Sum = 0.0
    # Of the squared moves over `Terms.typical_variances`, squared again. Light rows are left out.
    fourth_powers: _Sum = 0.0
    # Of the rows whose moves were not worked out one by one: the covariance of their scores.
    meat: _Sum = 0.0
    heavy_shares: _Sum = 0.0
    heavy_parts: _Sum = 0.0
    squared_heavy_parts: _Sum = 0.0
    # Of the rows that are fitted exactly, and so have no residual. Then times their weights.
    exact_shares: _Sum = 0.0
    weighted_exact_shares: _Sum = 0.0
    # Of whatever only one cluster says anything about.
    lone_shares: _Sum = 0.0
    # Of the light units: their leverage, that times their emphasis, and the most that one has.
    light_leverage: float = 0.0
    light_emphasis: float = 0.0
    largest_light_part: float = 0.0

    @classmethod
    def of_light(cls, leverages: Array, emphasis: Array, copies: Array | float = 1) -> Jackknife:
        """No share is larger than its unit's leverage."""
        bounds = leverages * emphasis
        return cls(
            light_leverage=(copies * leverages).sum(),
            light_emphasis=(copies * bounds).sum(),
            largest_light_part=bounds.max(initial=0),
        )

    @classmethod
    def of_moves(cls, moves: Array, terms: Terms) -> Jackknife:
        """From a row for each unit, in the solver's columns."""
        squares = np.square(terms.restate(moves))
        fourth_powers = np.square(squares / terms.typical_variances)
        return cls(squares.sum(axis=0), fourth_powers.sum(axis=0))

    def __add__(self, other: Jackknife) -> Jackknife:
        total = Jackknife(**{name: ours + vars(other)[name] for name, ours in vars(self).items()})
        total.largest_light_part = max(self.largest_light_part, other.largest_light_part)
        return total

    def variances(self, terms: Terms) -> Array:
        """Without the rows that are fitted exactly."""
        variances = np.zeros(terms.count) + self.squared_moves
        if isinstance(self.meat, np.ndarray):
            variances += terms.sandwich(self.meat)
        return variances

    def degrees_of_freedom(self, terms: Terms, variances: Array) -> Array:
        """Rows that are fitted exactly borrow from all the others, and so count as light."""
        emphasis = self.light_emphasis / self.light_leverage if self.light_leverage else 0
        light_parts = np.maximum(1 - self.heavy_shares, 0) * emphasis
        squares = self.squared_heavy_parts + light_parts * self.largest_light_part
        with np.errstate(all="ignore"):
            by_design = squares / (self.heavy_parts + light_parts) ** 2
            by_moves = self.fourth_powers / (variances / terms.typical_variances) ** 2
            # Satterthwaite would add half of this. But with a few rare events the sum is also too
            # small, and in simulations it takes the whole to hold the level.
            excess = np.fmax(by_moves - _NORMAL_KURTOSIS * by_design, 0)
            inverse = np.where(by_design >= 1, 1, by_design / (1 - by_design) + excess)
            degrees: Array = np.maximum(1 / inverse, 1)
        return degrees


@dataclass
class Units:
    """Rows that each stand for some `copies`. The rest is of one copy, and includes its `mass`."""

    design: Design
    copies: Array
    mass: Array
    emphasis: Array
    information: Array
    scores: Array

    @classmethod
    def of(cls, rows: FittedRows, weight_type: WeightType) -> Units:
        ones = np.ones(len(rows.y))
        copies = np.maximum(rows.mass, 1) if weight_type is WeightType.COUNTS else ones
        mass = rows.mass / copies
        # A survey weight adds to a row's part once more than a precision does. But the jackknife
        # overstates a heavy row too, and in simulations the root holds the level with more power.
        emphasis = ones if weight_type.has_scale else np.sqrt(mass)
        return cls(rows.design, copies, mass, emphasis, mass * rows.curvatures, mass * rows.scores)

    def take(self, rows: Array | slice) -> Units:
        columns = (self.copies, self.mass, self.emphasis, self.information, self.scores)
        return Units(self.design.take(rows), *(column[rows] for column in columns))


def is_exact(leverages: Array) -> Array:
    return leverages >= 1 - EXACT_FIT


def runs_of(units: int, terms: Terms) -> list[slice]:
    return spans(units, max(_VALUES_AT_ONCE // terms.count, _LEAST_UNITS_AT_ONCE))
