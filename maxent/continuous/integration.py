"""Refines panels until they integrate a density and some functions of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from infotheory.internal import Array
from maxent.continuous.nodes import HUGE, TINY, Nodes
from maxent.continuous.panels import ORDER, Panels
from maxent.continuous.scanning import even_grid

# Gives the log of a density, which need not be normalised, and values[function, node].
Integrand = Callable[[Nodes], tuple[Array, Array]]

# A panel that holds a smaller share of every integral does not matter.
NEGLIGIBLE = 1e-15
# The two rules may disagree on a panel by this share of the whole integral.
_ACCURACY = 1e-13
# A log density is rounded to this share of its size, which counts only up to the next.
_LOG_ROUNDING = 1e-15
_LARGEST_ROUNDED_LOG = 1e4
# Logs are capped at this before exp, so that sums of the terms stay finite.
_LARGEST_TERM_LOG = 600
# A panel at an end runs off if it holds more than this share.
_MOST_AT_AN_END = 1e-12
# A local maximum is sharp if ln p drops by this much to a node beside it. Its top is taken to be at
# most twice that drop higher, and is passed over if the log of its mass would still be this faint.
_SHARP_DROP = 8
_FAINT_PEAK = -80
# These bound the work of refining.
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

    `log_total` is the log of the whole mass. `means` and `sizes` are the means of each function and
    of its absolute value. `error` is how far the two rules disagree in all, as a share of the
    absolute integrals. The rest are by panel:

    weight      Its share of the mass or of any function's absolute integral, whichever is larger.
    is_inexact  The two rules disagree on it, or a peak may hide in it.
    runs_off    It still matters where the arms or the floats end: an integral diverges or is lost.
    """

    log_total: float
    means: Array
    sizes: Array
    weight: Array
    is_inexact: Array
    runs_off: Array
    error: float


def survey(panels: Panels, integrand: Integrand, noise: float = 0.0) -> Survey:
    """Totals are over the active panels. `noise` is the rounding in the log density."""
    finer = panels.split_all()
    parent = np.repeat(np.arange(len(panels)), np.where(panels.is_listed, 1, 2))
    first_child = np.flatnonzero(np.diff(parent, prepend=-1))
    fine_nodes, fine_weights = finer.rule()
    coarse_nodes, coarse_weights = panels.rule()
    # One call evaluates both rules, so these arrays have the finer panels and then the given ones.
    fine, coarse = slice(None, len(finer)), slice(len(finer), None)
    with np.errstate(all="ignore"):
        logs, values = integrand(fine_nodes.followed_by(coarse_nodes))
        # values[function, panel, node]. The first function is 1, whose integral is the mass.
        values = np.vstack([np.ones(logs.size), values]).reshape(len(values) + 1, -1, ORDER)
        logs = logs.reshape(-1, ORDER)
        log_masses = logs + np.vstack([fine_weights, coarse_weights])
        log_masses[log_masses == np.inf] = np.nan
        is_lost = np.isnan(log_masses) | (~np.isfinite(values).all(axis=0) & (log_masses > -np.inf))
        log_masses[np.isnan(log_masses)] = -np.inf
        values[~np.isfinite(values)] = 0

        top = log_masses[fine][finer.is_active].max(initial=-HUGE)
        # In logs, because a huge value can make up for a mass that underflows.
        log_terms = np.log(np.abs(values)) + np.minimum(log_masses - top, _LARGEST_TERM_LOG)
        terms = np.exp(np.minimum(log_terms, _LARGEST_TERM_LOG))
        signed = (np.sign(values) * terms).sum(axis=2)
        integrals = np.add.reduceat(signed[:, fine], first_child, axis=1)
        absolute = np.add.reduceat(terms.sum(axis=2)[:, fine], first_child, axis=1)
        scale = absolute[:, panels.is_active].sum(axis=1, keepdims=True) + TINY
        error = (np.abs(integrals - signed[:, coarse]) / scale).max(axis=0)
        weight = (absolute / scale).max(axis=0)

        is_inexact = error > _ACCURACY + (noise + _rounding(panels, logs[coarse])) * weight
        peaks = _hidden_peaks(logs[fine].ravel(), log_masses[fine].ravel() - top)
        is_inexact[parent[peaks // ORDER]] = True

        # Where floats overflow, the panels beside have to speak.
        has_lost = np.logical_or.reduceat(is_lost[fine].any(axis=1), first_child)
        is_beside_lost = np.convolve(has_lost, np.ones(3), "full")[1:-1] > 0
        totals = integrals[:, panels.is_active].sum(axis=1)
        return Survey(
            log_total=float(top + np.log(totals[0])),
            means=totals[1:] / totals[0],
            sizes=scale[1:, 0] / totals[0],
            weight=weight,
            is_inexact=is_inexact & ~panels.is_listed,
            runs_off=(panels.is_open | is_beside_lost) & (weight > _MOST_AT_AN_END),
            error=float(error[panels.is_active].sum()),
        )


def _rounding(panels: Panels, logs: Array) -> Array:
    """The rounding in each panel's log masses, from its log densities."""
    sizes = np.minimum(np.abs(np.nan_to_num(logs)).max(axis=1), _LARGEST_ROUNDED_LOG)
    # Beyond the floats, the log density and the log weight are both huge, and cancel.
    log_weights = np.where(panels.is_listed, 0, np.abs(panels.high))
    rounding: Array = _LOG_ROUNDING * np.maximum(sizes, log_weights)
    return rounding


def _hidden_peaks(logs: Array, log_masses: Array) -> Array:
    """The nodes at and beside a local maximum so sharp that its top may be far above them all."""
    before, middle, after = logs[:-2], logs[1:-1], logs[2:]
    drop = middle - np.minimum(before, after)
    is_sharp = (middle > before) & (middle > after) & (drop > _SHARP_DROP) & (drop < np.inf)
    peaks = np.flatnonzero(is_sharp & (log_masses[1:-1] + 2 * drop > _FAINT_PEAK)) + 1
    return np.concatenate([peaks - 1, peaks, peaks + 1])


def refine(
    panels: Panels, integrand: Integrand, noise: float, rounds: int = _MOST_ROUNDS, edges: int = 0
) -> tuple[Panels, Survey]:
    """Split inexact panels. Inactive ones stay so. Each of the `edges` allows two more panels."""
    most_panels = _MOST_PANELS + _PANELS_PER_CUT * len(panels.anchors) + 2 * edges
    surveyed = survey(panels, integrand, noise)
    for _ in range(rounds):
        # An inactive panel that plainly matters needs no closer look until it is active.
        wanted = surveyed.is_inexact & (panels.is_active | (surveyed.weight <= NEGLIGIBLE))
        is_wide = panels.high - panels.low > _NARROWEST_END * np.maximum(np.abs(panels.low), 1)
        wanted |= surveyed.runs_off & panels.is_active & is_wide & ~panels.is_listed
        if not wanted.any() or np.count_nonzero(~panels.is_listed) > most_panels:
            break
        panels = panels.split(wanted)
        surveyed = survey(panels, integrand, noise)
    return panels, surveyed


def grid_over_mass(panels: Panels, surveyed: Survey, cells: int) -> Array:
    """Sorted points that part the mass into about so many equal cells, and its range too."""
    matters = surveyed.weight > NEGLIGIBLE / 10
    counts = np.ceil(cells * surveyed.weight[matters]).astype(np.intp) + _FEWEST_CELLS
    starts, ends = panels.take(matters).split(~panels.is_listed[matters], counts).spans()
    return np.union1d(starts, even_grid(starts[0], ends[-1], cells))
