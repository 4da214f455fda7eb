"""The distribution function and its inverse, from a polynomial in each of many small cells."""

from __future__ import annotations

import numpy as np

from infotheory.internal import Array, ranges, spans
from maxent.continuous.density import Density
from maxent.continuous.panels import ORDER

_DEGREE = 7
_POINTS = (1 - np.cos(np.pi * (np.arange(_DEGREE + 1) + 0.5) / (_DEGREE + 1))) / 2
_TO_COEFFICIENTS = np.linalg.inv(np.vander(_POINTS, increasing=True))
_POWERS = np.arange(1, _DEGREE + 2)[:, None]
_CACHED_POINTS = 1 << 14


class Cells:
    """In a cell, u runs from 0 to 1 as x grows, and the density in u is a polynomial."""

    def __init__(self, density: Density) -> None:
        panels, found = density.masses()
        panels = panels.take(found.weight > 1e-200)
        for _ in range(12):  # Tails are steep, and should be accurate relative to their own size.
            nodes, log_weights = panels.rule()
            logs = np.maximum(density.logs(nodes)[0].reshape(-1, ORDER) + log_weights, -700)
            is_steep = (np.ptp(logs, axis=1) > 10) & (logs.max(axis=1) > -100) & ~panels.is_listed
            if not is_steep.any():
                break
            panels = panels.split(is_steep)
        cells = panels.split(np.ones(len(panels), dtype=bool), 16)
        # A listed integer is a cell too, in which the density is flat.
        widths = np.where(cells.is_listed, cells.high - cells.low, 1).astype(np.intp)
        parent = np.repeat(np.arange(len(cells)), widths)
        step, cells = ranges(np.zeros_like(widths), widths), cells.take(parent)
        self.direction = cells.direction[cells.arm]
        step = np.where(self.direction > 0, step, widths[parent] - 1 - step)
        cells.low = cells.low + step
        cells.high = np.where(cells.is_listed, cells.low + 1, cells.high)
        self.is_listed, self.anchor = cells.is_listed, cells.anchors[cells.anchor[cells.arm]]
        self.start = np.where(self.direction > 0, cells.low, cells.high)
        self.width = (cells.high - cells.low) * self.direction
        self.lows, self.highs = cells.spans()
        within = np.where(self.is_listed[:, None], 0.5, _POINTS)
        positions = self.start[:, None] + self.width[:, None] * within
        logs = np.fmax(density.logs(cells.nodes_at(positions))[0], -np.inf).reshape(positions.shape)
        logs += np.where(self.is_listed[:, None], 0, positions)
        self.coefficients = _TO_COEFFICIENTS @ (np.exp(logs).T * np.abs(self.width)) / _POWERS
        masses = np.maximum(self.coefficients.sum(axis=0), 0)
        self.coefficients /= masses.sum()
        self.masses = masses / masses.sum()
        self.below = np.append(0, np.cumsum(self.masses))
        self.above = np.append(np.cumsum(self.masses[::-1])[::-1], 0)

    def tail(self, x: Array, upper: bool) -> Array:
        cell = np.maximum(np.searchsorted(self.lows, x, side="right") - 1, 0)
        with np.errstate(all="ignore"):
            distance = np.maximum((x - self.anchor[cell]) * self.direction[cell], 0)
            position = np.where(self.is_listed[cell], distance, np.log(distance))
        u = np.clip((position - self.start[cell]) / self.width[cell], 0, 1)
        inside = np.clip(_integral(self.coefficients[:, cell], u)[0], 0, self.masses[cell])
        inside = np.where(u == 1, self.masses[cell], inside)
        tail = self.below[cell] + inside
        if upper:
            tail = self.above[cell + 1] + (self.masses[cell] - inside)
        tail = np.where(x <= self.lows[0], float(upper), tail)
        return np.where(x >= self.highs[-1], float(not upper), np.minimum(tail, 1))

    def quantiles(self, shares: Array) -> Array:
        result = np.empty(len(shares))
        for span in spans(len(shares), _CACHED_POINTS):
            cell = np.clip(np.searchsorted(self.below, shares[span]) - 1, 0, len(self.masses) - 1)
            wanted, coefficients = shares[span] - self.below[cell], self.coefficients[:, cell]
            u = np.clip(wanted / (self.masses[cell] + 1e-300), 0, 1)
            for _ in range(4):
                mass, slope = _integral(coefficients, u)
                u = np.clip(u - (mass - wanted) / np.maximum(slope, 1e-300), 0, 1)
            position = self.start[cell] + u * self.width[cell]
            with np.errstate(over="ignore"):
                distance = np.where(self.is_listed[cell], position, np.exp(position))
            result[span] = self.anchor[cell] + self.direction[cell] * distance
        return result


def _integral(coefficients: Array, u: Array) -> tuple[Array, Array]:
    """Σ c_k·u^(k+1), and its slope."""
    value, slope = coefficients[-1] * u, coefficients[-1].copy()
    for coefficient in coefficients[-2::-1]:
        value += coefficient
        slope *= u
        slope += value
        value *= u
    return value, slope
