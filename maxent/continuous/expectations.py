"""Means under a fitted density: a number, an infinity that is proved, or an error."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from infotheory import InputError
from infotheory.internal import Array
from maxent.continuous import breaks
from maxent.continuous.density import Density, Support
from maxent.continuous.integration import Survey, grid_over_mass
from maxent.continuous.interval_arithmetic import can_enclose
from maxent.continuous.magnitudes import Magnitude
from maxent.continuous.nodes import HUGE, Nodes
from maxent.continuous.panels import DEEPEST_LOG, Panels
from maxent.continuous.roughness import is_rough
from maxent.errors import ConvergenceError
from maxent.language.constraints import Expectation
from maxent.language.expressions import Expression

# The coarser of two rules may be off by this share. The finer one is returned.
_LARGEST_ERROR = 1e-7
# An opaque function is sampled in this many cells of equal mass, and as many of equal width.
_SCANNED_CELLS = 4096
# A tail is read at these distances in t from the bulk.
_TAIL_STEPS = np.geomspace(2, DEEPEST_LOG / 2, 48)
# A fit's exponents are known to about this, so a tail that falls more slowly in t is level.
_LEVEL_SLOPE = 1e-9
# A tail is slowing if its slope drops by this share from one step to the next.
_SLOWING = 1e-3
# ln p is known to this share of itself. Where that is more than the next, ln f may cancel it.
_PRECISION = 1e-11
_LARGEST_DOUBT = 0.01
# Within this distance in t of the scale, a NaN is the function's own. Farther, it is an overflow.
_PLAIN_REACH = 10
# A prior that is 0 where f·x is above exp(this) may have underflowed at a point that matters.
_LARGE_LOG = 300.0
# Below this log density, a NaN from a function that cannot be inspected is taken for an overflow.
_FAINT = -200.0
# A point this far along an arm is no round number, where a formula such as sin(x)/x may fail.
_UNROUND_SHARE = math.sqrt(2) - 1
# The log of an integral that is 0 at every node lies below this.
_NOTHING = -HUGE / 10
_KEEP_DIGITS = (
    "Bound it, or write it without .apply and with functions that keep their digits, such as "
    "np.expm1 and np.log1p."
)


def mean_of(density: Density, expectation: Expectation) -> float:
    system = density.support.system
    expression, given = expectation.expression, expectation.given
    expressions = expectation.expressions
    known = breaks.find_breaks(expressions, system.low, system.high, system.whole)
    breaks.add_narrow_features(known, expressions, system.low, system.high, density.support.points)
    is_exact = system.evaluate.reaches_beyond_floats(expression)

    def function(nodes: Nodes) -> Magnitude:
        values = system.terms(expectation, nodes)[0]
        f = Magnitude.of(values)
        if expectation.of_event:
            return f
        is_extreme = nodes.is_beyond_floats | ~np.isfinite(values)
        if is_exact and is_extreme.any():
            extreme = system.evaluate.magnitude(expression, nodes.take(is_extreme))
            f.sign[is_extreme], f.log[is_extreme] = extreme
        elif values.dtype != bool:
            f.log[nodes.is_beyond_floats] = np.nan
        return f

    def condition(nodes: Nodes) -> Array:
        return system.evaluate(given, nodes).astype(bool) if given is not None else np.array(True)

    has_steady_tails = is_exact and not is_rough(expression)
    mean = _MeanIntegral(
        density, repr(expectation), expression, function, condition, has_steady_tails
    )
    support = replace(density.support.with_breaks(known), depth=DEEPEST_LOG)
    is_summed = system.whole and any(map(is_rough, expressions))
    if is_summed:
        panels, _ = density.masses(is_summed=True)
        support = replace(support, listed=panels.listed)
    if known.unresolved:
        support = mean.look_closer(support, known.unresolved)
    log_condition = 0.0
    if given is not None:
        _, mass = support.integrate(mean.mass, density.noise, is_summed)
        if mass.log_total < _NOTHING:
            raise InputError(f"{expectation!r} is undefined: its condition has probability 0.")
        mean.check(mass, is_summed)
        log_condition = mass.log_total
    value = mean.over(support, is_summed, log_condition)
    return min(value, 1.0) if expectation.of_event else value


def mean_of_row(density: Density, row: int) -> tuple[float, float]:
    """The means of g and of |g|."""
    system = density.support.system
    polynomial = system.rows[row].polynomial

    def function(nodes: Nodes) -> Magnitude:
        if polynomial is None:
            return Magnitude.of(system.values(nodes, [row])[0])
        return system.evaluate.polynomial_magnitude(polynomial, nodes)

    has_steady_tails = bool(system.is_inspected[row] & system.is_steady[row])
    expectation = system.rows[row].expectation
    mean = _MeanIntegral(
        density,
        name=repr(expectation),
        expression=expectation.expression,
        function=function,
        condition=lambda _: np.array(True),
        has_steady_tails=has_steady_tails,
    )
    value = mean.over(replace(density.support, depth=DEEPEST_LOG))
    return value, mean.size


@dataclass
class _MeanIntegral:
    """It integrates |f|·p as a density, with the sign of f as its function, so nothing overflows.

    Only a function that `has_steady_tails` is known to go on as it is last seen to. `over`
    gives the mean of f, and sets `size` to that of |f|.
    """

    density: Density
    name: str
    expression: Expression
    function: Callable[[Nodes], Magnitude]
    condition: Callable[[Nodes], Array]
    has_steady_tails: bool
    size: float = 0.0

    def mass(self, nodes: Nodes) -> tuple[Array, Array]:
        """The integrand for the probability of the condition."""
        logs, values = self.density.logs(nodes)
        return np.where(self.condition(nodes), logs, -np.inf), values[:0]

    def integrand(self, nodes: Nodes) -> tuple[Array, Array]:
        """ln |f|·p, which is NaN where it is lost, and the sign of f."""
        system = self.density.support.system
        with np.errstate(all="ignore"):
            log_density, _ = self.mass(nodes)
            sign, log_size = self.function(nodes)
            is_plain = np.abs(nodes.logs - math.log(system.scale)) < _PLAIN_REACH
            least = -np.inf if can_enclose(self.expression) else _FAINT - math.log(system.scale)
            if (np.isnan(log_size) & is_plain & (log_density > least)).any():
                raise InputError(f"{self.name} is undefined: it is NaN on part of the support.")
            is_zero = (log_density == -np.inf) | (log_size == -np.inf)
            logs = np.where(is_zero, -np.inf, log_density + log_size)
            doubt = _PRECISION * np.abs(log_density)
            is_lost = (doubt > _LARGEST_DOUBT) & (np.abs(logs) < doubt)
            if system.prior is not None:
                is_large = is_zero & (log_size + nodes.logs > _LARGE_LOG)
                is_lost[is_large] |= system.log_prior(nodes.take(is_large)) == -np.inf
        return np.where(is_lost, np.nan, logs), np.nan_to_num(sign)[None]

    def look_closer(self, support: Support, unresolved: list[Expression]) -> Support:
        """Cut at the breaks where the mass is, and then at any where only |f|·p is large."""
        system = support.system
        grid = grid_over_mass(*self.density.masses(), _SCANNED_CELLS)
        closer = support.with_breaks(breaks.look_closer(unresolved, grid, system.probes))
        for integrand in (self.mass, self.integrand):
            panels, surveyed = closer.coarse_survey(integrand)
            starts, ends = panels.spans()
            if surveyed.weight[(starts < grid[0]) | (ends > grid[-1])].sum() > _PRECISION:
                grid = np.union1d(grid, grid_over_mass(panels, surveyed, _SCANNED_CELLS))
                further = breaks.look_closer(unresolved, grid, system.probes)
                closer = support.with_breaks(further)
        return closer

    def over(self, support: Support, is_summed: bool = False, log_condition: float = 0.0) -> float:
        if signs := self._signs_of_infinities(support.panels()):
            self.size = math.inf
            return math.inf * signs.pop() if len(signs) == 1 else math.nan
        self._check_overflow(support)
        _, surveyed = support.integrate(self.integrand, self.density.noise, is_summed)
        if surveyed.log_total < _NOTHING:
            return 0.0
        self.check(surveyed, is_summed)
        log_size = surveyed.log_total - log_condition
        if log_size > math.log(np.finfo(np.float64).max):
            raise ConvergenceError(
                f"{self.name} is about exp({log_size:.6g}), which no float holds. Rescale it."
            )
        self.size = math.exp(log_size)
        return self.size * float(surveyed.means[0])

    def check(self, surveyed: Survey, is_summed: bool) -> None:
        """Raise unless the integral is complete and accurate."""
        if surveyed.runs_off.any():
            raise ConvergenceError(
                f"{self.name} still depends on the farthest points that can be evaluated, and "
                f"nothing proves that it is infinite. {_KEEP_DIGITS}"
            )
        if is_summed or self.density.support.system.is_summed:
            return
        if surveyed.error > _LARGEST_ERROR + self.density.noise:
            raise ConvergenceError(
                f"{self.name} could be integrated only to {surveyed.error:.2g} of its size, since "
                "it changes too quickly. Use a smoother function, or a narrower support."
            )

    def _signs_of_infinities(self, panels: Panels) -> set[float]:
        """Of a function that is infinite where there is mass, or whose integral diverges."""
        lengths = panels.arm_lengths(self.density.support.system.scale)
        logs, signs = self._evidence(self._along_arms(panels))
        infinities = set(signs[logs == np.inf].tolist())
        ends = panels.take(panels.is_open)
        if not self.has_steady_tails or len(ends) == 0:
            return infinities
        outward = np.where(ends.high > 0, 1, -1)[:, None]
        positions = np.log(lengths[ends.arm])[:, None] + outward * _TAIL_STEPS
        logs, signs = self._evidence(ends.nodes_at(positions))
        log_masses = logs.reshape(positions.shape) + positions
        for along, signs_along in zip(log_masses, signs.reshape(positions.shape), strict=True):
            last = _last_of_a_rise(along)
            if last is None:
                continue
            sign = float(signs_along[last])
            if sign != 0 and (signs_along[last - 2 : last] == sign).all():
                infinities.add(sign)
        return infinities

    def _along_arms(self, panels: Panels) -> Nodes:
        """One point on each."""
        system = self.density.support.system
        arms = np.unique(panels.arm)
        distances = 0.5 if system.whole else _UNROUND_SHARE * panels.arm_lengths(system.scale)
        return Nodes(panels.anchors, panels.anchor[arms], (panels.direction * distances)[arms])

    def _check_overflow(self, support: Support) -> None:
        """A stretch where f is infinite without a proof is left out, so it must hold no mass."""

        def infinities(nodes: Nodes) -> tuple[Array, Array]:
            return self.mass(nodes)[0], self.integrand(nodes)[0][None] == np.inf

        panels = support.panels()
        if not (self.integrand(self._along_arms(panels))[0] == np.inf).any():
            return
        _, surveyed = support.coarse_survey(infinities)
        share = surveyed.means[0]
        if share > _PRECISION:
            raise ConvergenceError(
                f"{self.name} is infinite in floats on {share:.2g} of the mass, which may be only "
                f"their rounding. {_KEEP_DIGITS}"
            )

    def _evidence(self, nodes: Nodes) -> tuple[Array, Array]:
        """ln |f|·p and the sign of f. Where rounding may have made f, the log is NaN."""
        logs, (signs,) = self.integrand(nodes)
        is_blurred = self.density.support.system.evaluate.is_blurred(self.expression, nodes)
        return np.where(is_blurred, np.nan, logs), signs


def _last_of_a_rise(log_masses: Array) -> int | None:
    """The last step of a tail that can be evaluated, if its log mass will never fall from there."""
    last = int(np.flatnonzero(np.isfinite(log_masses)).max(initial=0))
    is_deepest = last == len(log_masses) - 1
    if last < 2 or (not is_deepest and log_masses[last + 1] == -np.inf):
        return None
    steps = slice(last - 2, last + 1)
    if not np.isfinite(log_masses[steps]).all():
        return None
    earlier, later = np.diff(log_masses[steps]) / np.diff(_TAIL_STEPS[steps])
    is_slowing = later < earlier - _SLOWING * abs(earlier) - _LEVEL_SLOPE
    return last if later > -_LEVEL_SLOPE and (is_deepest or not is_slowing) else None
