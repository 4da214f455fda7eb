"""The constraints on one variable as rows g(x), and where on the line to expect the mass.

Pickled fits hold a `System` and its rows, so their attributes keep their names. Those from 0.2.0
lack what only a fit needs, such as `is_inspected`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from infotheory import InputError
from infotheory.internal import Array, is_continuous_law
from maxent.continuous import breaks, elimination, polynomials, roots
from maxent.continuous.functions import Evaluator
from maxent.continuous.interval_arithmetic import Bounds, can_enclose, enclose
from maxent.continuous.nodes import Nodes
from maxent.continuous.panels import LISTED
from maxent.continuous.pieces import Flattened
from maxent.continuous.polynomials import Polynomial
from maxent.continuous.roughness import is_rough, period_of
from maxent.continuous.scanning import even_grid
from maxent.distributions.priors import is_scipy_like, log_density
from maxent.distributions.rows import Rows
from maxent.distributions.states import terms_of
from maxent.language.constraints import Constraint, Expectation
from maxent.language.expressions import Expression, is_event, walk
from maxent.language.variables import Integers, LineVariable

# Before there is a fit, breaks that need a closer look are sought this many scales from the centre,
# which holds all of an exponential tail, and in this many cells.
_FIRST_WINDOW = 40
SCANNED_CELLS = 1024
# Marks that agree to this many digits are one mark, and say nothing of the scale.
_SAME_MARK = 1e-14
# The prior's marks are its median and, were it normal, one standard deviation to each side.
_PRIOR_QUANTILES = (0.16, 0.5, 0.84)


@dataclass
class Row:
    """g = (f - target)·1_given, or else `polynomial` or `flat`.

    `side` is 0 for an equality, 1 for ≥ and -1 for ≤. `noise` is the sd of a noisy target. `mix`
    has the factor of each stated row in it, since elimination subtracts rows from one another.
    """

    expectation: Expectation
    target: float
    side: float
    noise: float
    polynomial: Polynomial | None
    mix: dict[int, Fraction]
    flat: Flattened | None = None

    @property
    def expressions(self) -> list[Expression]:
        return self.expectation.expressions

    @property
    def is_of_events(self) -> bool:
        return all(map(is_event, self.expressions))

    @property
    def is_plain_mean(self) -> bool:
        """Whether it is neither conditional nor a probability."""
        return self.expectation.given is None and not self.expectation.of_event

    @property
    def is_equality(self) -> bool:
        return not self.side and not self.noise


class System:
    """The rows, and a first guess at where the mass lies: about `centre`, with a width of `scale`.

    `whole` says that the variable takes integers. If the system `is_lenient`, the targets of rows
    in pieces that are all but 0 are taken for 0. These flags are by row:

    is_inspected     Nodes at every scale from the cuts see all that the row does.
    is_steady        It neither oscillates nor steps without end, and is not from `.apply`.
    is_bounded_wave  It is not steady, but is proved to stay within bounds.
    """

    def __init__(
        self,
        constraints: Sequence[Constraint],
        variable: LineVariable,
        prior: Any,
        is_lenient: bool = False,
    ) -> None:
        self.variable = variable
        self.prior = prior
        self.whole = isinstance(variable, Integers)
        self.low, self.high = _within_prior(variable, prior)
        self.evaluate = Evaluator(self.whole)
        self.stated = Rows.of((c.low, c.high, c.sd) for c in constraints)

        rows = _stated_rows(constraints, self.stated)
        pivots = elimination.eliminate(rows)
        mean, variance = elimination.mean_and_variance(pivots)
        self.rows = elimination.about_mean(rows, pivots, mean)

        self.probes = breaks.probes_between(self.low, self.high, [] if mean is None else [mean])
        expressions = [
            expression for row in rows if row.polynomial is None for expression in row.expressions
        ]
        self.is_rough = prior is not None or any(map(is_rough, expressions))
        self._find_breaks(expressions, mean, variance)
        self._classify_rows()
        self.has_faint_targets = elimination.flatten(
            self.rows, pivots, self.centre, self.whole, is_lenient
        )

    def _find_breaks(
        self, expressions: list[Expression], mean: float | None, variance: float | None
    ) -> None:
        """Set `breaks`, `edges` and `unresolved`, and locate the mass.

        Each needs the other, so the mass is located from the plain breaks, and then from them all.
        """
        known = breaks.find_breaks(expressions, self.low, self.high, self.whole)
        self.breaks = known.cuts
        marks = self._marks(mean, variance)
        self._locate(marks, mean, variance)
        breaks.add_narrow_features(known, expressions, self.low, self.high, [self.centre])
        self.breaks, self.edges, self.unresolved = known.cuts, known.edges, known.unresolved
        if self.unresolved:
            reach = _FIRST_WINDOW * self.scale
            low, high = max(self.low, self.centre - reach), min(self.high, self.centre + reach)
            grid = even_grid(low, high, SCANNED_CELLS)
            closer = breaks.look_closer(self.unresolved, grid, self.probes)
            self.breaks = sorted({*self.breaks, *closer.cuts})
            self.edges = [*self.edges, *closer.edges]
        self._locate(marks, mean, variance)

    def _classify_rows(self) -> None:
        self.is_inspected = np.zeros(len(self.rows), dtype=bool)
        self.is_steady = np.zeros(len(self.rows), dtype=bool)
        self.is_bounded_wave = np.zeros(len(self.rows), dtype=bool)
        for number, row in enumerate(self.rows):
            self.is_inspected[number] = all(map(self._is_seen, row.expressions))
            if any(map(is_rough, row.expressions)):
                self.is_bounded_wave[number] = self._is_bounded(row)
            else:
                self.is_steady[number] = True

    def _is_bounded(self, row: Row) -> bool:
        if not all(map(can_enclose, row.expressions)):
            return False
        if row.is_of_events:
            return True
        support = Bounds(np.array([self.low]), np.array([self.high]))
        return bool(np.isfinite(enclose(row.expectation.expression, support).value).all())

    def _is_seen(self, expression: Expression) -> bool:
        """Whether nodes at every scale from the cuts see all that it does."""
        if not can_enclose(expression):
            return False
        if self.whole and is_rough(expression):
            period = period_of(expression)
            return period is not None and period <= LISTED / 2
        if any(part is other for part in walk(expression) for other in self.unresolved):
            return False
        if is_rough(expression):  # An event is constant between its breaks, if each is a cut.
            return is_event(expression) and not self.edges
        return True

    def _marks(self, mean: float | None, variance: float | None) -> list[float]:
        """A function's mean lies among its values, so there is mass near where it is on target."""
        marks = [] if mean is None else [mean]
        if variance is None:
            for row in self.rows:
                if row.polynomial is not None:
                    marks += polynomials.approximate_roots(row.polynomial)
        for row in self.rows:
            expression = row.expectation.expression
            if row.polynomial is not None or is_event(expression):
                continue
            if not (self.whole and is_rough(expression)):
                marks += roots.sampled_roots(expression - row.target, self.probes)
        if self.prior is not None:
            quantile = getattr(self.prior, "ppf", None) or self.prior.icdf
            marks += np.ravel(quantile(np.array(_PRIOR_QUANTILES))).tolist()
        return [x for x in marks if self.low <= x <= self.high]

    def _locate(self, marks: list[float], mean: float | None, variance: float | None) -> None:
        """Set `centre` and `scale`, and the `marks` that the first quadrature must reach."""
        ends = [end for end in (self.low, self.high) if math.isfinite(end)]
        guides = marks or self.breaks or ends or [0.0]
        self.centre = mean if mean is not None and mean in marks else float(np.median(guides))
        self.marks = marks + self.breaks
        spread = max(abs(x - self.centre) for x in guides)
        to_cuts = [abs(x - self.centre) for x in ends + self.breaks if x != self.centre]
        if variance is not None and variance > 0:
            scale = math.sqrt(variance)
        elif spread > _SAME_MARK * abs(self.centre):
            scale = spread
        elif to_cuts:
            scale = min(to_cuts)
        else:
            scale = abs(self.centre) or 1.0
        self.scale = max(scale, 1.0) if self.whole else scale

    def values(self, nodes: Nodes, chosen: Sequence[int] | Array | None = None) -> Array:
        """g[row, node], of all rows or those chosen. Far out, it may overflow or be NaN."""
        rows = self.rows if chosen is None else [self.rows[row] for row in chosen]
        values = np.empty((len(rows), len(nodes.offset)))
        with np.errstate(all="ignore"):
            for g, row in zip(values, rows, strict=True):
                if row.polynomial is not None:
                    g[:] = self.evaluate.polynomial(row.polynomial, nodes)
                    continue
                f, given = self.terms(row.expectation, nodes)
                if row.flat is not None:
                    g[:] = row.flat.values(f, self.evaluate, nodes)
                    continue
                g[:] = f - row.target if given is None else np.where(given, f - row.target, 0)
                is_deep = nodes.log_distance is not None
                if is_deep and f.dtype != bool and not can_enclose(row.expectation.expression):
                    g[nodes.is_beyond_floats] = np.nan
        return values

    def terms(self, expectation: Expectation, nodes: Nodes) -> tuple[Array, Array | None]:
        """An expectation's function at some nodes, and where its condition holds."""
        return terms_of(expectation, lambda expression: self.evaluate(expression, nodes), {})

    def log_prior(self, nodes: Nodes) -> Array:
        if self.prior is None:
            return np.zeros(len(nodes.offset))
        logs = log_density(self.prior, np.rint(nodes.x) if self.whole else nodes.x)
        # A node that rounds onto a singular end has no finite density to give.
        return np.where(nodes.is_beyond_floats, np.nan, np.where(logs < np.inf, logs, -np.inf))

    @property
    def is_summed(self) -> bool:
        """Whether every integer with mass must be listed, since none can be interpolated."""
        return self.whole and self.is_rough

    @property
    def offsets(self) -> Array:
        """The size of the target that each row subtracts in floats. A polynomial is exact."""
        return np.array([abs(row.target) if row.polynomial is None else 0.0 for row in self.rows])

    def target_sizes(self, scale: Array) -> Array:
        """What each row's rounding is relative to: its target or, if that is 0, its `scale`."""
        at_centre = Nodes(np.array([self.centre]), np.zeros(1, dtype=np.intp), np.zeros(1))
        sizes = self.offsets
        for number, row in enumerate(self.rows):
            if row.flat is not None:
                sizes[number] = row.flat.size
            elif row.polynomial is not None:
                constant = abs(self.evaluate.polynomial(row.polynomial, at_centre)[0])
                sizes[number] = constant or min(abs(self.centre), scale[number])
        is_redundant = [row.polynomial == () for row in self.rows]
        return np.where(is_redundant, 0, np.where(sizes > 0, sizes, scale))

    def stated_multipliers(self, multipliers: Array) -> Array:
        """The multipliers of the rows as they were before elimination."""
        stated = np.zeros(len(self.stated.targets))
        for row, multiplier in zip(self.rows, multipliers.tolist(), strict=True):
            for number, factor in row.mix.items():
                if multiplier and factor:
                    stated[number] += multiplier * float(factor)
        return stated


def _stated_rows(constraints: Sequence[Constraint], stated: Rows) -> list[Row]:
    rows = []
    for number, (owner, target, side, noise) in enumerate(zip(*stated, strict=True)):
        expectation = constraints[owner].expectation
        row = Row(expectation, target, side, noise, polynomial=None, mix={number: Fraction(1)})
        f = polynomials.as_polynomial(expectation.expression) if row.is_plain_mean else None
        if f is not None:
            row.polynomial = polynomials.add(f, polynomials.constant(-target))
        rows.append(row)
    return rows


def _within_prior(variable: LineVariable, prior: Any) -> tuple[float, float]:
    """The ends of what the supports of the variable and the prior have in common."""
    if prior is None:
        return variable.low, variable.high
    if not is_scipy_like(prior) or not hasattr(prior, "support"):
        raise InputError(f"prior must be a SciPy distribution here, not a {type(prior).__name__}.")
    if not isinstance(variable, Integers) and not is_continuous_law(prior):
        raise InputError("prior is discrete, but the variable is Real. Use Integers or Finite.")
    ends = prior.support()
    low, high = max(variable.low, float(ends[0])), min(variable.high, float(ends[1]))
    if not low < high:
        raise InputError("prior has no mass on the variable's support.")
    if isinstance(variable, Integers):
        return float(np.ceil(low)), float(np.floor(high))
    return low, high
