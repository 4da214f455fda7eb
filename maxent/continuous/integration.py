"""Refines panels until they integrate a density and some functions of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from infotheory.internal import Array
from maxent.continuous.functions import Nodes
from maxent.continuous.panels import ORDER, Panels
from maxent.continuous.scanning import even_grid

# Gives the log of a density, which need not be normalised, and values[function, node].
Integrand = Callable[[Nodes], tuple[Array, Array]]

NEGLIGIBLE = 1e-15
_ACCURACY = 1e-13
_MOST_ROUNDS = 60
_MOST_PANELS = 5000
# A cut starts with about 60 panels, and adds this many to those that are allowed.
_PANELS_PER_CUT = 100
# A panel that runs off is split down to this width in t, to see whether its far end matters too.
_NARROWEST_END = 0.01
# A grid has at least this many cells in each panel, however little it holds.
_FEWEST_CELLS = 4


@dataclass
class Survey:
    """What each panel holds, on a rule twice as fine as its own.

    `weight` is its share of the mass or of any function's absolute integral, whichever is larger.
    `is_rough` marks those that the two rules disagree on, or in which a peak may hide. `runs_off`
    marks those that still matter where the arms or the floats end, so that an integral diverges or
    is lost. `error` is how far the rules disagree in all, as a share of the absolute integrals.
    """

    log_total: float
    means: Array
    sizes: Array
    weight: Array
    is_rough: Array
    runs_off: Array
    error: float


def survey(panels: Panels, integrand: Integrand, noise: float = 0.0) -> Survey:
    """Totals are over the active panels. `noise` is the rounding in the log density."""
    finer = panels.split(np.ones(len(panels), dtype=bool))
    parent = np.repeat(np.arange(len(panels)), np.where(panels.is_listed, 1, 2))
    starts, fine = np.flatnonzero(np.diff(parent, prepend=-1)), slice(0, len(finer))
    (nodes, log_weights), (coarse_nodes, coarse_weights) = finer.rule(), panels.rule()
    with np.errstate(all="ignore"):
        logs, values = integrand(nodes.followed_by(coarse_nodes))
        values = np.vstack([np.ones(logs.size), values]).reshape(len(values) + 1, -1, ORDER)
        logs = logs.reshape(-1, ORDER)
        masses = logs + np.vstack([log_weights, coarse_weights])
        masses[masses == np.inf] = np.nan
        # Where floats overflow, the panels beside have to speak.
        is_lost = np.isnan(masses) | (~np.isfinite(values).all(axis=0) & (masses > -np.inf))
        masses[np.isnan(masses)] = -np.inf
        values[~np.isfinite(values)] = 0
        top = masses[fine][finer.is_active].max(initial=-1e300)
        # In logs, because a huge value can make up for a mass that underflows.
        sizes = np.exp(np.minimum(np.log(np.abs(values)) + np.minimum(masses - top, 600), 600))
        signed, absolute = (np.sign(values) * sizes).sum(axis=2), sizes.sum(axis=2)
        better, absolute = (
            np.add.reduceat(sums[:, fine], starts, 1) for sums in (signed, absolute)
        )
        scale = absolute[:, panels.is_active].sum(axis=1, keepdims=True) + 1e-300
        error = (np.abs(better - signed[:, len(finer) :]) / scale).max(axis=0)
        weight = (absolute / scale).max(axis=0)
        # Beyond the floats, the log density and the log weight are both huge, and cancel.
        log_sizes = np.minimum(np.abs(np.nan_to_num(logs[len(finer) :])).max(axis=1), 1e4)
        log_sizes = np.maximum(log_sizes, np.abs(panels.high) * ~panels.is_listed)
        is_rough = error > _ACCURACY + (noise + 1e-15 * log_sizes) * weight
        peaks = _hidden_peaks(logs[fine].ravel(), masses[fine].ravel() - top)
        is_rough[parent[peaks // ORDER]] = True
        lost = np.logical_or.reduceat(is_lost[fine].any(axis=1), starts)
        ends = panels.is_open | (np.convolve(lost, np.ones(3), "full")[1:-1] > 0)
        totals = better[:, panels.is_active].sum(axis=1)
        return Survey(
            float(top + np.log(totals[0])),
            totals[1:] / totals[0],
            scale[1:, 0] / totals[0],
            weight,
            is_rough & ~panels.is_listed,
            ends & (weight > 1e-12),
            float(error[panels.is_active].sum()),
        )


def _hidden_peaks(logs: Array, masses: Array) -> Array:
    """The nodes at and beside a local maximum so sharp that its top may be far above them all."""
    middle, lower = logs[1:-1], np.minimum(logs[:-2], logs[2:])
    drop = middle - lower
    is_peak = (middle > logs[:-2]) & (middle > logs[2:]) & (drop > 8) & (drop < np.inf)
    peaks = np.flatnonzero(is_peak & (masses[1:-1] + 2 * drop > -80)) + 1
    return np.concatenate([peaks - 1, peaks, peaks + 1])


def refine(
    panels: Panels, integrand: Integrand, noise: float, rounds: int = _MOST_ROUNDS, edges: int = 0
) -> tuple[Panels, Survey]:
    """Split rough panels for a fixed integrand. Those that are inactive stay so."""
    most_panels = _MOST_PANELS + _PANELS_PER_CUT * len(panels.anchors) + 2 * edges
    found = survey(panels, integrand, noise)
    for _ in range(rounds):
        # An inactive panel that plainly matters needs no closer look until it is active.
        wanted = found.is_rough & (panels.is_active | (found.weight <= NEGLIGIBLE))
        is_wide = panels.high - panels.low > _NARROWEST_END * np.maximum(np.abs(panels.low), 1)
        wanted |= found.runs_off & panels.is_active & is_wide & ~panels.is_listed
        if not wanted.any() or np.count_nonzero(~panels.is_listed) > most_panels:
            break
        panels = panels.split(wanted)
        found = survey(panels, integrand, noise)
    return panels, found


def grid_over_mass(panels: Panels, found: Survey, cells: int) -> Array:
    """Sorted points that part the mass into about so many equal cells, and its range too."""
    matters = found.weight > NEGLIGIBLE / 10
    counts = np.ceil(cells * found.weight[matters]).astype(np.intp) + _FEWEST_CELLS
    starts, ends = panels.take(matters).split(~panels.is_listed[matters], counts).spans()
    return np.union1d(starts, even_grid(starts[0], ends[-1], cells))
