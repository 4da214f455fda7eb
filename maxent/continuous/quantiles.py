"""The distribution function and its inverse, from a polynomial in each of many small cells."""

from __future__ import annotations

import numpy as np

from infotheory.internal import Array, ranges, spans
from maxent.continuous.density import Density
from maxent.continuous.nodes import TINY
from maxent.continuous.panels import ORDER, Panels

# In each cell, the density is interpolated at the Chebyshev points for this degree.
_DEGREE = 7
_POINTS = (1 - np.cos(np.pi * (np.arange(_DEGREE + 1) + 0.5) / (_DEGREE + 1))) / 2
_TO_COEFFICIENTS = np.linalg.inv(np.vander(_POINTS, increasing=True))
# Integration raises the terms to these powers, and divides by them.
_POWERS = np.arange(1, _DEGREE + 2)[:, None]
_CELLS_PER_PANEL = 16
# A panel with a smaller share of the mass gets no cells.
_LEAST_SHARE = 1e-200
# A tail should be accurate relative to its own size. So a panel is halved, up to so many times, if
# the log mass of its nodes varies by more than _STEEP and is not all below _FAINT_LOG.
_MOST_HALVINGS = 12
_STEEP = 10
_FAINT_LOG = -100
# About where exp underflows. It stands in for the log of 0.
_LEAST_LOG = -700
# A quantile starts from linear interpolation within its cell, which is already close.
_NEWTON_STEPS = 4
# So many quantiles at a time keep the work in the processor's cache.
_CACHED_POINTS = 1 << 14


class Cells:
    """In a cell, u runs from 0 to 1 as x grows, and the density in u is a polynomial.

    The position along the cell's arm is `start` + u·`width`, and `coefficients` are those of the
    polynomial's integral. `below` and `above` are the masses on each side of each cell's lower end.
    Pickled fits hold these attributes.
    """

    def __init__(self, density: Density) -> None:
        cells = _one_for_each_integer(_gentle_panels(density).split_all(_CELLS_PER_PANEL))
        self.direction = cells.direction[cells.arm]
        self.is_listed = cells.is_listed
        self.anchor = cells.origins
        self.start = np.where(self.direction > 0, cells.low, cells.high)
        self.width = (cells.high - cells.low) * self.direction
        self.lows, self.highs = cells.spans()

        # An integer's cell has a flat density, which is read at its middle.
        u = np.where(self.is_listed[:, None], 0.5, _POINTS)
        positions = self.start[:, None] + self.width[:, None] * u
        logs, _ = density.logs(cells.nodes_at(positions))
        logs = np.where(np.isnan(logs), -np.inf, logs).reshape(positions.shape)
        logs += np.where(self.is_listed[:, None], 0, positions)  # dx = exp(t)·dt
        self.coefficients = _TO_COEFFICIENTS @ (np.exp(logs).T * np.abs(self.width)) / _POWERS

        masses = np.maximum(self.coefficients.sum(axis=0), 0)
        self.coefficients /= masses.sum()
        self.masses = masses / masses.sum()
        self.below = np.append(0, np.cumsum(self.masses))
        self.above = np.append(np.cumsum(self.masses[::-1])[::-1], 0)

    def tail(self, x: Array, upper: bool) -> Array:
        """The mass above each x if `upper`, and else that below."""
        cell = np.maximum(np.searchsorted(self.lows, x, side="right") - 1, 0)
        with np.errstate(all="ignore"):
            distance = np.maximum((x - self.anchor[cell]) * self.direction[cell], 0)
            position = np.where(self.is_listed[cell], distance, np.log(distance))
        u = np.clip((position - self.start[cell]) / self.width[cell], 0, 1)
        inside = np.clip(_integral(self.coefficients[:, cell], u)[0], 0, self.masses[cell])
        inside = np.where(u == 1, self.masses[cell], inside)
        if upper:
            tail = self.above[cell + 1] + (self.masses[cell] - inside)
            before_all, past_all = 1.0, 0.0
        else:
            tail = self.below[cell] + inside
            before_all, past_all = 0.0, 1.0
        tail = np.where(x <= self.lows[0], before_all, tail)
        return np.where(x >= self.highs[-1], past_all, np.minimum(tail, 1))

    def quantiles(self, shares: Array) -> Array:
        x = np.empty(len(shares))
        for span in spans(len(shares), _CACHED_POINTS):
            cell = np.clip(np.searchsorted(self.below, shares[span]) - 1, 0, len(self.masses) - 1)
            wanted = shares[span] - self.below[cell]
            coefficients = self.coefficients[:, cell]
            u = np.clip(wanted / (self.masses[cell] + TINY), 0, 1)
            for _ in range(_NEWTON_STEPS):
                mass, slope = _integral(coefficients, u)
                u = np.clip(u - (mass - wanted) / np.maximum(slope, TINY), 0, 1)
            position = self.start[cell] + u * self.width[cell]
            with np.errstate(over="ignore"):
                distance = np.where(self.is_listed[cell], position, np.exp(position))
            x[span] = self.anchor[cell] + self.direction[cell] * distance
        return x


def _gentle_panels(density: Density) -> Panels:
    """Those that hold mass, halved where the density is steep."""
    panels, surveyed = density.masses()
    panels = panels.take(surveyed.weight > _LEAST_SHARE)
    for _ in range(_MOST_HALVINGS):
        nodes, log_weights = panels.rule()
        logs = np.maximum(density.logs(nodes)[0].reshape(-1, ORDER) + log_weights, _LEAST_LOG)
        is_steep = (np.ptp(logs, axis=1) > _STEEP) & (logs.max(axis=1) > _FAINT_LOG)
        is_steep &= ~panels.is_listed
        if not is_steep.any():
            break
        panels = panels.split(is_steep)
    return panels


def _one_for_each_integer(panels: Panels) -> Panels:
    """The same panels, but with the listed ones split into single integers."""
    counts = np.where(panels.is_listed, panels.high - panels.low, 1).astype(np.intp)
    parent = np.repeat(np.arange(len(panels)), counts)
    cells = panels.take(parent)
    step = ranges(np.zeros_like(counts), counts)
    step = np.where(cells.direction[cells.arm] > 0, step, counts[parent] - 1 - step)
    cells.low = cells.low + step
    cells.high = np.where(cells.is_listed, cells.low + 1, cells.high)
    return cells


def _integral(coefficients: Array, u: Array) -> tuple[Array, Array]:
    """Σ c_k·u^(k+1), and its slope, by Horner's rule."""
    value, slope = coefficients[-1] * u, coefficients[-1].copy()
    for coefficient in coefficients[-2::-1]:
        value += coefficient
        slope *= u
        slope += value
        value *= u
    return value, slope
