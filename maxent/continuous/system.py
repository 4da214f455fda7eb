"""The constraints on one variable as rows g(x), and where on the line to expect the mass."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from infotheory.columns.column import Array
from infotheory.errors import InputError
from maxent.continuous import functions, polynomials
from maxent.continuous.functions import Evaluator, Nodes
from maxent.continuous.polynomials import Polynomial
from maxent.distributions.features import EPSILON
from maxent.distributions.priors import is_continuous, is_scipy_like, log_density
from maxent.distributions.rows import Rows
from maxent.distributions.states import terms_of
from maxent.language.constraints import Constraint, Expectation
from maxent.language.expressions import Expression
from maxent.language.variables import Integers, Interval


@dataclass
class Row:
    """g = (f - target)·1_given, or else `polynomial`, which is the sum of stated rows in `mix`."""

    expectation: Expectation
    target: float
    side: float
    noise: float
    polynomial: Polynomial | None
    mix: dict[int, Fraction]

    @property
    def expressions(self) -> list[Expression]:
        own = self.expectation
        return [own.expression] if own.given is None else [own.expression, own.given]

    @property
    def is_of_events(self) -> bool:
        return all(map(functions.is_event, self.expressions))


class System:
    def __init__(self, constraints: Sequence[Constraint], variable: Interval, prior: Any) -> None:
        self.variable, self.prior, self.whole = variable, prior, isinstance(variable, Integers)
        self.low, self.high = _within_prior(variable, prior)
        self.evaluate = Evaluator(self.whole)
        self.stated = Rows.of((c.low, c.high, c.sd) for c in constraints)
        rows = []
        for number, (owner, target, side, noise) in enumerate(zip(*self.stated, strict=True)):
            own = constraints[owner].expectation
            is_plain = own.given is None and not own.of_event
            whole = polynomials.as_polynomial(own.expression) if is_plain else None
            g = None if whole is None else polynomials.add(whole, polynomials.constant(-target))
            rows.append(Row(own, target, side, noise, g, {number: Fraction(1)}))
        pivots = _eliminate(rows)
        mean, variance = _mean_and_variance(pivots)
        self.rows = _about_mean(rows, pivots, mean)
        self.probes = functions.probes_between(self.low, self.high, [] if mean is None else [mean])
        expressions = [
            expression for row in rows if row.polynomial is None for expression in row.expressions
        ]
        self.is_rough = prior is not None or any(map(functions.is_rough, expressions))
        self.breaks = self.breaks_of(expressions)
        self._locate(mean, variance)

    def breaks_of(self, expressions: Sequence[Expression]) -> list[float]:
        probes = (
            np.unique(np.rint(np.clip(self.probes, -1e15, 1e15))) if self.whole else self.probes
        )
        found = (
            x
            for own in expressions
            if not (self.whole and functions.is_rough(own))
            for x in functions.breaks(own, probes)
        )
        return sorted({x for x in found if self.low <= x <= self.high})

    def _locate(self, mean: float | None, variance: float | None) -> None:
        """Set `centre` and `scale`, and the `marks` that the first quadrature must reach.

        A function's mean lies among its values, so there is mass near where it equals its target.
        """
        marks = [] if mean is None else [mean]
        if variance is None or mean is None:
            for row in self.rows:
                if row.polynomial is not None:
                    marks += polynomials.real_roots(row.polynomial)
        for row in self.rows:
            expression = row.expectation.expression
            if (
                row.polynomial is None
                and not functions.is_event(expression)
                and not (self.whole and functions.is_rough(expression))
            ):
                marks += functions.roots(expression - row.target, self.probes)
        if self.prior is not None:
            quantile = getattr(self.prior, "ppf", None) or self.prior.icdf
            marks += np.ravel(quantile(np.array([0.16, 0.5, 0.84]))).tolist()
        marks = [x for x in marks if self.low <= x <= self.high]
        ends = [end for end in (self.low, self.high) if math.isfinite(end)]
        guides = marks or self.breaks or ends or [0.0]
        self.centre = mean if mean in marks and mean is not None else float(np.median(guides))
        self.marks = marks + self.breaks
        scales = [
            math.sqrt(variance) if variance is not None and variance > 0 else 0,
            max(abs(x - self.centre) for x in guides),
            min((abs(x - self.centre) for x in ends + self.breaks if x != self.centre), default=0),
            abs(self.centre),
            1.0,
        ]
        self.scale = max(next(filter(None, scales)), 1.0 if self.whole else 0.0)

    def values(self, nodes: Nodes) -> Array:
        """g[row, node]. Far out, it may overflow."""
        values = np.empty((len(self.rows), len(nodes.offset)))
        with np.errstate(all="ignore"):
            for out, row in zip(values, self.rows, strict=True):
                if row.polynomial is not None:
                    out[:] = self.evaluate.polynomial(row.polynomial, nodes)
                    continue
                f, given = self.terms(row.expectation, nodes)
                out[:] = f - row.target if given is None else np.where(given, f - row.target, 0)
        return values

    def terms(self, expectation: Expectation, nodes: Nodes) -> tuple[Array, Array | None]:
        return terms_of(expectation, lambda expression: self.evaluate(expression, nodes), {})

    def log_prior(self, nodes: Nodes) -> Array:
        if self.prior is None:
            return np.zeros(len(nodes.offset))
        logs = log_density(self.prior, np.rint(nodes.x) if self.whole else nodes.x)
        # A node that rounds onto a singular end has no finite density to give.
        return np.where(logs < np.inf, logs, -np.inf)

    @property
    def offsets(self) -> Array:
        return np.array([abs(row.target) * (row.polynomial is None) for row in self.rows])

    def stated_multipliers(self, multipliers: Array) -> Array:
        stated = np.zeros(len(self.stated.targets))
        for row, multiplier in zip(self.rows, multipliers.tolist(), strict=True):
            for number, factor in row.mix.items():
                stated[number] += multiplier * float(factor) if multiplier and factor else 0
        return stated


def _within_prior(variable: Interval, prior: Any) -> tuple[float, float]:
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
    row.mix = row.mix | {k: row.mix.get(k, 0) - factor * own for k, own in pivot.mix.items()}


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
        elif row.polynomial:
            rounding = (
                64 * EPSILON * sum(abs(float(f) * rows[k].target) for k, f in row.mix.items())
            )
            row.polynomial = () if abs(row.polynomial[0]) <= rounding else row.polynomial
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
            own = row.polynomial or ()
            if row is not pivot and degree < len(own) and own[degree]:
                assert pivot.polynomial is not None
                _subtract(row, pivot, own[degree] / pivot.polynomial[degree])
    return [
        replace(row, polynomial=row.polynomial and polynomials.about(row.polynomial, -origin))
        for row in shifted
    ]
