"""Finds the spikes and jumps of a prior, by checking its density against its `cdf`."""

from __future__ import annotations

import numpy as np

from infotheory.internal import Array
from maxent.continuous.density import Density, Support
from maxent.continuous.panels import Panels
from maxent.errors import ConvergenceError

# The mass that a rule may miss in all before it is searched for, and then in any one panel.
_UNSEEN = 1e-10
_UNSEEN_IN_A_PANEL = 1e-13
# If the search fails, as when the cdf is itself a rough integral, this much may stay unexplained.
_UNEXPLAINED = 1e-7
_PARTS = 4
# Enough quarterings to get from a panel down to a float.
_MOST_ROUNDS = 30
# With more panels than this off at once, the search is given up.
_MOST_OPEN_PANELS = 2000


def edges_for_prior(support: Support) -> list[float]:
    """Where panels must end for quadrature to see all of the prior's mass."""
    system = support.system
    if system.prior is None or system.whole or not hasattr(system.prior, "cdf"):
        return []
    panels = support.panels()
    total = float(np.diff(system.prior.cdf(np.array([system.low, system.high])))[0])
    if abs(_masses(support, panels).sum() - total) <= _UNSEEN:
        return []
    edges = [np.zeros(0)]
    for _ in range(_MOST_ROUNDS):
        starts, ends = panels.spans()
        with np.errstate(all="ignore"):
            exact = system.prior.cdf(ends) - system.prior.cdf(starts)
            masses = _masses(support, panels)
            # The ends of a panel are rounded to floats.
            rounding = 4 * masses * np.spacing(np.abs(ends)) / (ends - starts)
        is_off = np.abs(masses - exact) > _UNSEEN_IN_A_PANEL + rounding
        if not is_off.any():
            return list(np.unique(np.concatenate(edges)).tolist())
        if np.count_nonzero(is_off) > _MOST_OPEN_PANELS:
            break
        panels = panels.take(is_off).split_all(_PARTS)
        edges.append(panels.spans()[0])
    _, surveyed = Density(support, multipliers=np.zeros(len(system.rows))).masses()
    integral = np.exp(surveyed.log_total)
    if not abs(integral - total) <= _UNEXPLAINED:
        raise ConvergenceError(
            f"The prior's density integrates to {integral:.9g} where its cdf gives {total:.9g}, "
            "so some of its mass cannot be found. Use a smoother prior."
        )
    return []


def _masses(support: Support, panels: Panels) -> Array:
    """The prior's mass in each panel, by quadrature."""
    nodes, log_weights = panels.rule()
    logs = support.system.log_prior(nodes).reshape(log_weights.shape)
    masses: Array = np.exp(logs + log_weights).sum(axis=1)
    return masses
