"""Refines panels until they integrate a density and some functions of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from infotheory.columns.column import Array
from maxent.continuous.functions import Nodes
from maxent.continuous.panels import LARGEST_LOG, ORDER, Panels

# Gives the log of a density, which need not be normalised, and values[function, node].
Integrand = Callable[[Nodes], tuple[Array, Array]]

NEGLIGIBLE = 1e-15
_ACCURACY = 1e-13
_MOST_ROUNDS = 60
_MOST_PANELS = 5000


@dataclass
class Survey:
    """What each panel holds, on a rule twice as fine as its own.

    `weight` is its share of the mass or of any function's absolute integral, whichever is larger.
    `is_rough` marks those that the two rules disagree on, or in which a peak may hide. `runs_off`
    marks those that still matter where the floats end, so that an integral diverges or is lost.
    """

    log_total: float
    means: Array
    sizes: Array
    weight: Array
    is_rough: Array
    runs_off: Array


def survey(panels: Panels, integrand: Integrand) -> Survey:
    """Totals are over the active panels."""
    finer = panels.split(np.ones(len(panels), dtype=bool))
    parent = np.repeat(np.arange(len(panels)), np.where(panels.is_listed, 1, 2))
    starts, fine = np.flatnonzero(np.diff(parent, prepend=-1)), slice(0, len(finer))
    (nodes, log_weights), (own_nodes, own_weights) = finer.rule(), panels.rule()
    anchor, offset = (np.append(a, b) for a, b in zip(nodes[1:], own_nodes[1:], strict=True))
    with np.errstate(all="ignore"):
        logs, values = integrand(Nodes(nodes.anchors, anchor, offset))
        values = np.vstack([np.ones(logs.size), values]).reshape(len(values) + 1, -1, ORDER)
        logs = logs.reshape(-1, ORDER)
        masses = logs + np.vstack([log_weights, own_weights])
        # Where floats overflow, the panels beside have to speak.
        is_lost = np.isnan(masses) | (~np.isfinite(values).all(axis=0) & (masses > -np.inf))
        masses[np.isnan(masses)] = -np.inf
        values[~np.isfinite(values)] = 0
        top = masses[fine][finer.is_active].max(initial=-1e300)
        # In logs, because a huge value can make up for a mass that underflows.
        sizes = np.exp(np.minimum(np.log(np.abs(values)) + np.minimum(masses - top, 600), 600))
        signed, absolute = (np.sign(values) * sizes).sum(axis=2), sizes.sum(axis=2)
        better, absolute = (np.add.reduceat(own[:, fine], starts, 1) for own in (signed, absolute))
        scale = absolute[:, panels.is_active].sum(axis=1, keepdims=True) + 1e-300
        error = (np.abs(better - signed[:, len(finer) :]) / scale).max(axis=0)
        weight = (absolute / scale).max(axis=0)
        noise = 1e-15 * np.minimum(np.abs(np.nan_to_num(logs[len(finer) :])).max(axis=1), 1e4)
        is_rough = error > _ACCURACY + noise * weight
        peaks = _hidden_peaks(logs[fine].ravel(), masses[fine].ravel() - top)
        is_rough[parent[peaks // ORDER]] = True
        lost = np.logical_or.reduceat(is_lost[fine].any(axis=1), starts)
        ends = ~panels.is_listed & (np.maximum(panels.high, -panels.low) >= LARGEST_LOG)
        ends |= np.convolve(lost, np.ones(3), "full")[1:-1] > 0
        totals = better[:, panels.is_active].sum(axis=1)
        return Survey(
            float(top + np.log(totals[0])),
            totals[1:] / totals[0],
            scale[1:, 0] / totals[0],
            weight,
            is_rough & ~panels.is_listed,
            ends & (weight > 1e-12),
        )


def _hidden_peaks(logs: Array, masses: Array) -> Array:
    """The nodes at and beside a local maximum so sharp that its top may be far above them all."""
    middle, lower = logs[1:-1], np.minimum(logs[:-2], logs[2:])
    drop = middle - lower
    is_peak = (middle > logs[:-2]) & (middle > logs[2:]) & (drop > 8) & (drop < np.inf)
    peaks = np.flatnonzero(is_peak & (masses[1:-1] + 2 * drop > -80)) + 1
    return np.concatenate([peaks - 1, peaks, peaks + 1])


def refine(
    panels: Panels, integrand: Integrand, rounds: int = _MOST_ROUNDS
) -> tuple[Panels, Survey]:
    """Split rough panels for a fixed integrand. Those that are inactive stay so."""
    found = survey(panels, integrand)
    for _ in range(rounds):
        # An inactive panel that plainly matters needs no closer look until it is active.
        wanted = found.is_rough & (panels.is_active | (found.weight <= NEGLIGIBLE))
        if not wanted.any() or np.count_nonzero(~panels.is_listed) > _MOST_PANELS:
            break
        panels = panels.split(wanted)
        found = survey(panels, integrand)
    return panels, found
