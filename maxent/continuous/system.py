"""The constraints on one variable as rows g(x), and where on the line to expect the mass."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from infotheory import InputError
from infotheory.internal import Array
from maxent.continuous import breaks, functions, polynomials, roots
from maxent.continuous.functions import Evaluator, Nodes
from maxent.continuous.interval_arithmetic import Bounds, can_enclose, enclose
from maxent.continuous.panels import LISTED
from maxent.continuous.pieces import Flattened, is_in_pieces, pieces_of
from maxent.continuous.polynomials import Polynomial
from maxent.continuous.scanning import even_grid
from maxent.distributions.features import ROUNDING
from maxent.distributions.priors import is_continuous, is_scipy_like, log_density
from maxent.distributions.rows import Rows
from maxent.distributions.states import terms_of
from maxent.language.constraints import Constraint, Expectation
from maxent.language.expressions import Expression, walk
from maxent.language.variables import Integers, LineVariable

# Before there is a fit, breaks that need a closer look are sought this many scales from the centre,
# which holds all of an exponential tail, and in this many cells.
_FIRST_WINDOW = 40
SCANNED_CELLS = 1024
# Marks that agree to this many digits are one mark, and say nothing of the scale.
_SAME_MARK = 1e-14
# A target that was itself a long sum can be off by this share of the terms in it.
_FAINT = 1e-12


@dataclass
class Row:
    """g = (f - target)·1_given, or else `polynomial` or `flat`: a `mix` of the stated rows."""

    expectation: Expectation
    target: float
    side: float
    noise: float
    polynomial: Polynomial | None
    mix: dict[int, Fraction]
    flat: Flattened | None = None

    @property
    def expressions(self) -> list[Expression]:
        expression, given = self.expectation.expression, self.expectation.given
        return [expression] if given is None else [expression, given]

    @property
    def is_of_events(self) -> bool:
        return all(map(functions.is_event, self.expressions))


class System:
    """If it `is_lenient`, the targets of rows in pieces that are all but 0 are taken for 0."""

    def __init__(
        self,
        constraints: Sequence[Constraint],
        variable: LineVariable,
        prior: Any,
        is_lenient: bool = False,
    ) -> None:
        self.variable, self.prior, self.whole = variable, prior, isinstance(variable, Integers)
        self.low, self.high = _within_prior(variable, prior)
        self.evaluate = Evaluator(self.whole)
        self.stated = Rows.of((c.low, c.high, c.sd) for c in constraints)
        rows = []
        for number, (owner, target, side, noise) in enumerate(zip(*self.stated, strict=True)):
            expectation = constraints[owner].expectation
            is_plain = expectation.given is None and not expectation.of_event
            f = polynomials.as_polynomial(expectation.expression) if is_plain else None
            g = None if f is None else polynomials.add(f, polynomials.constant(-target))
            rows.append(Row(expectation, target, side, noise, g, {number: Fraction(1)}))
        pivots = _eliminate(rows)
        mean, variance = _mean_and_variance(pivots)
        self.rows = _about_mean(rows, pivots, mean)
        self.probes = breaks.probes_between(self.low, self.high, [] if mean is None else [mean])
        expressions = [
            expression for row in rows if row.polynomial is None for expression in row.expressions
        ]
        self.is_rough = prior is not None or any(map(functions.is_rough, expressions))
        self._find_breaks(expressions, mean, variance)
        self.has_faint_targets = _flatten(self.rows, pivots, self.centre, self.whole, is_lenient)

    def _find_breaks(
        self, expressions: list[Expression], mean: float | None, variance: float | None
    ) -> None:
        """Set `breaks`, `edges` and `unresolved`, and what is known of each row because of them."""
        found = breaks.inspect(expressions, self.low, self.high, self.whole)
        self.breaks, marks = found.cuts, self._marks(mean, variance)
        self._locate(marks, mean, variance)
        breaks.add_narrow_features(found, expressions, self.low, self.high, [self.centre])
        self.breaks, self.edges, self.unresolved = found.cuts, found.edges, found.unresolved
        if self.unresolved:
            reach = _FIRST_WINDOW * self.scale
            low, high = max(self.low, self.centre - reach), min(self.high, self.centre + reach)
            grid = even_grid(low, high, SCANNED_CELLS)
            closer = breaks.look_closer(self.unresolved, grid, self.probes)
            self.breaks = sorted({*self.breaks, *closer.cuts})
            self.edges = [*self.edges, *closer.edges]
        self._locate(marks, mean, variance)
        # Whether nodes at every scale from the cuts see all that a row does.
        self.is_inspected = np.array(
            [all(map(self._is_seen, r.expressions)) for r in self.rows], bool
        )
        # Whether a row neither oscillates nor steps without end.
        self.is_steady = np.array(
            [not any(map(functions.is_rough, row.expressions)) for row in self.rows], bool
        )
        self.is_bounded_wave = np.zeros(len(self.rows), dtype=bool)
        for number in np.flatnonzero(~self.is_steady):
            self.is_bounded_wave[number] = self._is_bounded(self.rows[number])

    def _is_bounded(self, row: Row) -> bool:
        if not all(map(can_enclose, row.expressions)):
            return False
        support = Bounds(np.array([self.low]), np.array([self.high]))
        return row.is_of_events or bool(
            np.isfinite(enclose(row.expressions[0], support).value).all()
        )

    def _is_seen(self, expression: Expression) -> bool:
        if not can_enclose(expression):
            return False
        if self.whole and functions.is_rough(expression):
            return (functions.period_of(expression) or math.inf) <= LISTED / 2
        is_unresolved = any(part is other for part in walk(expression) for other in self.unresolved)
        if functions.is_rough(expression) or is_unresolved:
            return functions.is_event(expression) and not is_unresolved and not self.edges
        return True

    def _marks(self, mean: float | None, variance: float | None) -> list[float]:
        """A function's mean lies among its values, so there is mass near where it is on target."""
        marks = [] if mean is None else [mean]
        if variance is None or mean is None:
            for row in self.rows:
                if row.polynomial is not None:
                    marks += polynomials.approximate_roots(row.polynomial)
        for row in self.rows:
            expression = row.expectation.expression
            if (
                row.polynomial is None
                and not functions.is_event(expression)
                and not (self.whole and functions.is_rough(expression))
            ):
                marks += roots.sampled_roots(expression - row.target, self.probes)
        if self.prior is not None:
            quantile = getattr(self.prior, "ppf", None) or self.prior.icdf
            marks += np.ravel(quantile(np.array([0.16, 0.5, 0.84]))).tolist()
        return [x for x in marks if self.low <= x <= self.high]

    def _locate(self, marks: list[float], mean: float | None, variance: float | None) -> None:
        """Set `centre` and `scale`, and the `marks` that the first quadrature must reach."""
        ends = [end for end in (self.low, self.high) if math.isfinite(end)]
        guides = marks or self.breaks or ends or [0.0]
        self.centre = mean if mean in marks and mean is not None else float(np.median(guides))
        self.marks = marks + self.breaks
        spread = max(abs(x - self.centre) for x in guides)
        scales = [
            math.sqrt(variance) if variance is not None and variance > 0 else 0,
            spread if spread > _SAME_MARK * abs(self.centre) else 0,
            min((abs(x - self.centre) for x in ends + self.breaks if x != self.centre), default=0),
            abs(self.centre),
            1.0,
        ]
        self.scale = max(next(filter(None, scales)), 1.0 if self.whole else 0.0)

    def values(self, nodes: Nodes, chosen: Sequence[int] | Array | None = None) -> Array:
        """g[row, node], of all rows or those chosen. Far out, it may overflow or be NaN."""
        rows = self.rows if chosen is None else [self.rows[row] for row in chosen]
        values = np.empty((len(rows), len(nodes.offset)))
        with np.errstate(all="ignore"):
            for out, row in zip(values, rows, strict=True):
                if row.polynomial is not None:
                    out[:] = self.evaluate.polynomial(row.polynomial, nodes)
                    continue
                f, given = self.terms(row.expectation, nodes)
                if row.flat is not None:
                    out[:] = row.flat.values(f, self.evaluate, nodes)
                    continue
                out[:] = f - row.target if given is None else np.where(given, f - row.target, 0)
                is_deep = nodes.log_distance is not None
                if is_deep and f.dtype != bool and not can_enclose(row.expectation.expression):
                    out[nodes.is_beyond_floats] = np.nan
        return values

    def terms(self, expectation: Expectation, nodes: Nodes) -> tuple[Array, Array | None]:
        return terms_of(expectation, lambda expression: self.evaluate(expression, nodes), {})

    def log_prior(self, nodes: Nodes) -> Array:
        if self.prior is None:
            return np.zeros(len(nodes.offset))
        logs = log_density(self.prior, np.rint(nodes.x) if self.whole else nodes.x)
        # A node that rounds onto a singular end has no finite density to give.
        return np.where(nodes.is_beyond_floats, np.nan, np.where(logs < np.inf, logs, -np.inf))

    @property
    def offsets(self) -> Array:
        return np.array([abs(row.target) * (row.polynomial is None) for row in self.rows])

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
        is_empty = [row.polynomial == () for row in self.rows]
        return np.where(is_empty, 0, np.where(sizes > 0, sizes, scale))

    def stated_multipliers(self, multipliers: Array) -> Array:
        stated = np.zeros(len(self.stated.targets))
        for row, multiplier in zip(self.rows, multipliers.tolist(), strict=True):
            for number, factor in row.mix.items():
                stated[number] += multiplier * float(factor) if multiplier and factor else 0
        return stated


def _within_prior(variable: LineVariable, prior: Any) -> tuple[float, float]:
    if prior is None:
        return variable.low, variable.high
    if not is_scipy_like(prior) or not hasattr(prior, "support"):
        raise InputError(f"prior must be a SciPy distribution here, not a {type(prior).__name__}.")
    if not isinstance(variable, Integers) and not is_continuous(prior):
        raise InputError("prior is discrete, but the variable is Real. Use Integers or Finite.")
    ends = prior.support()
    low, high = max(variable.low, float(ends[0])), min(variable.high, float(ends[1]))
    if not low < high:
        raise InputError("prior has no mass on the variable's support.")
    if isinstance(variable, Integers):
        return float(np.ceil(low)), float(np.floor(high))
    return low, high


def _subtract(row: Row, pivot: Row, factor: Fraction) -> None:
    assert row.polynomial is not None
    assert pivot.polynomial is not None
    row.polynomial = polynomials.add(row.polynomial, pivot.polynomial, -factor)
    row.mix = row.mix | {k: row.mix.get(k, 0) - factor * share for k, share in pivot.mix.items()}


def _size(row: Row, rows: list[Row]) -> float:
    """Of the stated targets that are summed in a row."""
    return sum(abs(float(factor) * rows[k].target) for k, factor in row.mix.items())


def _eliminate(rows: list[Row]) -> dict[int, Row]:
    """Give the polynomial equalities different degrees. A redundant one becomes constant."""
    pivots: dict[int, Row] = {}
    for row in rows:
        if row.side or row.noise or row.polynomial is None:
            continue
        while (degree := len(row.polynomial) - 1) in pivots:
            pivot = pivots[degree].polynomial or ()
            _subtract(row, pivots[degree], row.polynomial[-1] / pivot[-1])
        if degree > 0:
            pivots[degree] = row
        elif row.polynomial and abs(row.polynomial[0]) <= ROUNDING * _size(row, rows):
            row.polynomial = ()
    return pivots


def _mean_and_variance(pivots: dict[int, Row]) -> tuple[float | None, float | None]:
    first, second = (pivots[k].polynomial if k in pivots else None for k in (1, 2))
    if first is None:
        return None, None
    mean = -first[0] / first[1]
    variance = (
        None if second is None else float(-(second[0] + second[1] * mean) / second[2] - mean**2)
    )
    return float(mean), variance


def _about_mean(rows: list[Row], pivots: dict[int, Row], mean: float | None) -> list[Row]:
    """Turn raw moments into central ones, exactly, so that rows are far from repeating others."""
    origin = mean or 0.0
    shifted = [
        replace(row, polynomial=row.polynomial and polynomials.about(row.polynomial, origin))
        for row in rows
    ]
    by_degree = {
        len(moved.polynomial or ()) - 1: moved
        for moved, row in zip(shifted, rows, strict=True)
        if any(row is p for p in pivots.values())
    }
    for row in sorted(shifted, key=lambda row: len(row.polynomial or ())):
        for degree in sorted(by_degree, reverse=True):
            pivot = by_degree[degree]
            terms = row.polynomial or ()
            if row is not pivot and degree < len(terms) and terms[degree]:
                assert pivot.polynomial is not None
                _subtract(row, pivot, terms[degree] / pivot.polynomial[degree])
    return [
        replace(row, polynomial=row.polynomial and polynomials.about(row.polynomial, -origin))
        for row in shifted
    ]


def _flatten(
    rows: list[Row], pivots: dict[int, Row], centre: float, whole: bool, is_lenient: bool
) -> bool:
    """Make each row in pieces constant at the centre, if the polynomial equalities can do so.

    True if that leaves a faint level: one that is above rounding, and yet all but 0.
    """
    by_shape: dict[Any, tuple[Row, float, float]] = {}
    has_faint_levels = False
    for row in rows if pivots else []:
        expression = row.expectation.expression
        is_plain = row.expectation.given is None and not row.expectation.of_event
        if row.polynomial is not None or not is_plain or not is_in_pieces(expression):
            continue
        knots = breaks.inspect([expression], -math.inf, math.inf, whole).cuts
        if (pieces := pieces_of(expression, knots)) is None:
            continue
        place = bisect_right(knots, centre)
        rest = replace(row, polynomial=polynomials.add(pieces[place], (Fraction(-row.target),)))
        while (degree := len(terms := rest.polynomial or ()) - 1) in pivots:
            _subtract(rest, pivots[degree], terms[-1] / (pivots[degree].polynomial or ())[-1])
        if degree > 0:
            continue
        level, size = float(sum(terms)), _size(rest, rows)
        level = level if abs(level) > ROUNDING * size else 0.0
        largest_piece = max(
            abs(polynomials.rounded(polynomials.about(p, centre))[0]) for p in pieces
        )
        is_faint = 0 < abs(level) <= _FAINT * (size + largest_piece)
        has_faint_levels |= is_faint
        if is_faint and is_lenient:
            level, size = 0.0, size + largest_piece
        if len(rest.mix) > 1 or level == 0 != row.target:
            low, high = [-math.inf, *knots, math.inf][place : place + 2]
            row.flat, row.mix = Flattened(low, high, pieces[place], level, size), rest.mix
        # A call and a put at one strike now differ only by rounding. The more exact one stays.
        if not (row.side or row.noise or whole):
            shape = tuple(knots), tuple(polynomials.add(p, pieces[place], -1) for p in pieces)
            twin, twin_level, twin_size = by_shape.setdefault(shape, (row, level, size))
            if twin is not row and abs(level - twin_level) <= 2 * ROUNDING * (size + twin_size):
                if size < twin_size:
                    by_shape[shape], row = (row, level, size), twin
                row.polynomial, row.flat = (), None
    return has_faint_levels
