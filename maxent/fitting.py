"""From constraints, moments or samples to a distribution."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from infotheory import InputError
from infotheory.internal import (
    Numbers,
    Sample,
    check_choice,
    check_count,
    complete_rows,
    interrupts,
    to_floats,
)
from maxent.continuous.outcomes import fit_line
from maxent.distributions.problem import FiniteProblem
from maxent.distributions.result import FiniteDistribution, Summary
from maxent.distributions.states import Grid
from maxent.language.constraints import Constraint, E, Expectation
from maxent.language.expressions import variables_of
from maxent.language.variables import Integers, LineVariable, Real, Variable

# More integers than this are summed by quadrature, unless they are part of a joint fit.
_LISTED_INTEGERS = 1_000_000


def fit(
    *constraints: Constraint | Iterable[Constraint],
    prior: Any = None,
    over: Any = None,
    solver: str = "auto",
) -> Any:
    """The distribution with the most entropy among those that meet the constraints (Jaynes, 1957).

    With `prior`, it is the one closest to that in KL divergence. It has the form
    p ∝ prior·exp(λ·f), and what the constraints rule out gets exactly 0. `prior` is an `it.Pmf`, an
    array, a SciPy distribution or an earlier fit. `over` adds variables that no constraint
    mentions. The solver is always Newton's method on the dual.

    It raises `InfeasibleError` if no distribution fits, `NoMaximumError` if none of those that fit
    has the most entropy, and `ConvergenceError` if it can neither solve nor prove either.

    >>> from maxent import E, Finite
    >>> x = Finite(range(1, 7))
    >>> fit(E(x) == 4.5).pmf([1, 6]).round(4)
    array([0.0544, 0.3475])
    """
    check_choice("solver", solver, ("auto", "newton"))
    stated = [item for group in constraints for item in _as_list(group)]
    for constraint in stated:
        if not isinstance(constraint, Constraint):
            raise InputError(
                f"{constraint!r} is not a constraint. Write one as E(x) == 4.5 or P(x > 3) == 0.5."
            )
    stated = [_with_mean(constraint, stated) for constraint in stated]
    variables = _variables(stated, [] if over is None else _as_list(over))
    (first, *others), is_labelled = variables, prior is not None and not hasattr(prior, "logpmf")
    if isinstance(first, LineVariable) and not others:
        is_listed = isinstance(first, Integers) and first.high - first.low < _LISTED_INTEGERS
        if not is_listed and not (is_labelled and first.is_finite):
            return fit_line(stated, first, prior)
    grid = Grid([variable.as_finite() for variable in variables])
    logs, achieved, multipliers = FiniteProblem(stated, grid, prior).solve()
    return FiniteDistribution(grid, logs, Summary(stated, grid.names, achieved, multipliers))


def from_moments(raw_moments: Iterable[float], support: Any = (-math.inf, math.inf)) -> Any:
    """The maximum-entropy distribution with E[x], E[x²], ... equal to `raw_moments`.

    `support` is a (low, high) pair for a real variable, or any variable.

    >>> print(f"{from_moments([0, 1]).pdf(0):.6f}")
    0.398942
    """
    x = _on(support)
    return fit(
        (E(x if k == 1 else x**k) == moment for k, moment in enumerate(raw_moments, 1)), over=x
    )


def from_samples(samples: Any, order: int = 4, support: Any = None, weights: Any = None) -> Any:
    """The maximum-entropy distribution with a sample's first `order` moments.

    `support` is as in `from_moments`, and by default the sample's range. Missing values are
    dropped. The constraints are on central moments, which keep their digits wherever the data lie.

    >>> round(from_samples([1, 2, 2, 3, 7], order=2).var(), 6)
    4.4
    """
    check_count("order", order)
    sample = Sample.gather({"samples": samples}, None, weights, check_ambiguity=False)[0]
    column, *others = (sample := sample.take(complete_rows(sample.columns))).columns
    if others or getattr(column, "time_type", None) is not None:
        raise InputError("samples must be one column of numbers.")
    if isinstance(column, Numbers):
        column.check_finite()
    values = to_floats(column, "samples")
    if support is None and values.min() == values.max():
        raise InputError("samples has one value only, so it has no range and no density.")
    name = None if column.name == "samples" else column.name
    x = _on((values.min(), values.max()) if support is None else support, name)
    mass = None if sample.weights is None else sample.weights.values
    mean = float(np.average(values, weights=mass))
    central = {
        k: np.average(interrupts.interruptible(np.power)(values - mean, k), weights=mass)
        for k in range(2, order + 1)
    }
    return fit(E(x) == mean, (E((x - mean) ** k) == moment for k, moment in central.items()))


def _on(support: Any, name: Any = None) -> Variable:
    if isinstance(support, Variable):
        return support
    if np.shape(support) != (2,):
        raise InputError(f"support must be (low, high) or a variable, not {support!r}.")
    return Real(support[0], support[1], name)


def _as_list(items: Any) -> list[Any]:
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def _with_mean(constraint: Constraint, stated: list[Constraint]) -> Constraint:
    """A variance is linear in the distribution only once the mean is fixed."""
    own = constraint.expectation
    if own.variance_of is None:
        return constraint
    for other in stated:
        theirs = other.expectation
        is_fixed_mean = other.low == other.high and not other.sd and theirs.variance_of is None
        if (
            is_fixed_mean
            and theirs.given is None
            and theirs.expression.form() == own.variance_of.form()
        ):
            squared = Expectation((own.variance_of - other.low) ** 2, None, False, own.variance_of)
            return replace(constraint, expectation=squared)
    raise InputError(f"{own!r} needs its mean fixed. Add E({own.variance_of!r}) == ... as well.")


def _variables(constraints: list[Constraint], over: list[Any]) -> list[Variable]:
    for variable in over:
        if not isinstance(variable, Variable):
            raise InputError(f"over must hold variables, not {variable!r}.")
    mentioned = [variable for c in constraints for variable in c.expectation.variables]
    variables = variables_of([*mentioned, *over])
    if not variables:
        raise InputError("fit needs a constraint, or a variable in over=.")
    names = [variable.name for variable in variables if variable.name is not None]
    if len(set(names)) < len(names):
        raise InputError(
            f"Two different variables are named {max(names, key=names.count)!r}. Create it once "
            "and use that object in every constraint, or give them different names."
        )
    return sorted(variables, key=lambda variable: variable.serial)
