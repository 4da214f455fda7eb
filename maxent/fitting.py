"""From constraints, moments or samples to a distribution."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias, overload

import numpy as np

from infotheory import InputError
from infotheory.internal import (
    Array,
    ColumnReader,
    Numbers,
    Weights,
    aliases,
    check_count,
    interrupts,
    to_floats,
)
from maxent.continuous.outcomes import fit_line
from maxent.continuous.result import IntegerDistribution, RealDistribution
from maxent.distributions.finite_problem import FiniteProblem
from maxent.distributions.result import FiniteDistribution, Summary
from maxent.distributions.states import Grid
from maxent.language.constraints import Constraint, E, Expectation
from maxent.language.expressions import are_alike, variables_of
from maxent.language.variables import Integers, LineVariable, Real, Variable

Fitted: TypeAlias = FiniteDistribution | RealDistribution | IntegerDistribution
Prior: TypeAlias = aliases.Stated | aliases.LawLike | aliases.Tabulated
# A real variable, or its (low, high).
RealSupport: TypeAlias = Real | Sequence[float] | Array

# More integers than this are summed by quadrature, unless they are part of a joint fit.
_LISTED_INTEGERS = 1_000_000


def fit(
    *constraints: Constraint | Iterable[Constraint],
    prior: Prior | None = None,
    over: Variable | Iterable[Variable] | None = None,
) -> Fitted:
    """The distribution with the most entropy among those that meet the constraints.

    It has the form p ∝ prior·exp(λ·f), where f holds the constrained functions. The multipliers λ
    are found by Newton's method on the dual. What the constraints rule out gets exactly 0.

    Parameters
    ----------
    *constraints : Constraint or iterable of Constraint
        What is known, written with `E`, `P` and `Var`.
    prior : Pmf, Counts, dict, array, SciPy distribution or an earlier fit, optional
        The fit is then the distribution closest to this one in KL divergence. On `Real` and
        unbounded `Integers`, it must be one of the last two kinds.
    over : variable or iterable of variables, optional
        Variables to add that no constraint mentions.

    Returns
    -------
    FiniteDistribution, RealDistribution or IntegerDistribution
        The second is for a `Real` variable, and the third for `Integers` that are unbounded or,
        fitted alone, number more than a million.

    Raises
    ------
    InfeasibleError
        If no distribution meets the constraints.
    NoMaximumError
        If none of those that do has the most entropy.
    ConvergenceError
        If it can neither solve the problem nor prove one of those.

    References
    ----------
    Jaynes (1957).

    Examples
    --------
    >>> from maxent import E, Finite
    >>> x = Finite(range(1, 7))
    >>> fit(E(x) == 4.5).pmf([1, 6]).round(4)
    array([0.0544, 0.3475])
    """
    stated = [item for group in constraints for item in _as_list(group)]
    for constraint in stated:
        if not isinstance(constraint, Constraint):
            raise InputError(
                f"{constraint!r} is not a constraint. Write one as E(x) == 4.5 or P(x > 3) == 0.5."
            )
    stated = [_with_mean(constraint, stated) for constraint in stated]
    variables = _variables(stated, [] if over is None else _as_list(over))
    first = variables[0]
    if len(variables) == 1 and isinstance(first, LineVariable) and not _is_listed(first, prior):
        return fit_line(stated, first, prior)
    grid = Grid([variable.as_finite() for variable in variables])
    logs, achieved, multipliers = FiniteProblem(stated, grid, prior).solve()
    return FiniteDistribution(grid, logs, Summary(stated, grid.names, achieved, multipliers))


@overload
def from_moments(raw_moments: Iterable[float], support: RealSupport = ...) -> RealDistribution: ...
@overload
def from_moments(raw_moments: Iterable[float], support: Variable) -> Fitted: ...
def from_moments(
    raw_moments: Iterable[float], support: RealSupport | Variable = (-math.inf, math.inf)
) -> Fitted:
    """The maximum-entropy distribution with some raw moments: p(x) ∝ exp(λ₁x + λ₂x² + ...).

    Parameters
    ----------
    raw_moments : iterable of float
        E[x], E[x²] and so on.
    support : (low, high) or variable, optional
        The ends of a real variable, or any variable. The default is the whole real line.

    Returns
    -------
    RealDistribution, FiniteDistribution or IntegerDistribution
        What `fit` gives for that variable. It raises the same errors.

    Examples
    --------
    >>> print(f"{from_moments([0, 1]).pdf(0):.6f}")
    0.398942
    """
    x = _variable_on(support)
    constraints = [E(x if k == 1 else x**k) == moment for k, moment in enumerate(raw_moments, 1)]
    return fit(constraints, over=x)


@overload
def from_samples(
    samples: aliases.Vector,
    order: int = ...,
    support: RealSupport | None = ...,
    weights: aliases.Vector | None = ...,
) -> RealDistribution: ...
@overload
def from_samples(
    samples: aliases.Vector,
    order: int = ...,
    support: Variable = ...,
    weights: aliases.Vector | None = ...,
) -> Fitted: ...
def from_samples(
    samples: aliases.Vector,
    order: int = 4,
    support: RealSupport | Variable | None = None,
    weights: aliases.Vector | None = None,
) -> Fitted:
    """The maximum-entropy distribution with a sample's first moments.

    The constraints are on central moments, which keep their digits wherever the data lie.

    Parameters
    ----------
    samples : vector
        One column of numbers. Missing values are dropped.
    order : int, default 4
        How many moments to match.
    support : (low, high) or variable, optional
        The ends of a real variable, or any variable. The default is the sample's range.
    weights : vector, optional
        How much each sample counts in the moments. Their scale does not matter.

    Returns
    -------
    RealDistribution, FiniteDistribution or IntegerDistribution
        What `fit` gives for that variable. It raises the same errors.

    Examples
    --------
    >>> round(from_samples([1, 2, 2, 3, 7], order=2).var(), 6)
    4.4
    """
    check_count("order", order)
    reader = ColumnReader()
    column, *others = reader.columns(samples, "samples")
    if others or getattr(column, "time_type", None) is not None:
        raise InputError("samples must be one column of numbers.")
    values = to_floats(column, "samples")
    row_weights = np.ones(len(values))
    if weights is not None:
        row_weights = Weights.read(reader.column(weights, "weights")).values
    is_kept = ~np.isnan(values) & (row_weights > 0)
    if not is_kept.any():
        raise InputError("samples has only missing values. Pass at least one number.")
    values, row_weights = values[is_kept], row_weights[is_kept]
    Numbers(column.name, values).check_finite()
    if support is None:
        if values.min() == values.max():
            raise InputError("samples has one value only, so it has no range and no density.")
        support = (values.min(), values.max())
    x = _variable_on(support, None if column.name == "samples" else column.name)
    mean = float(np.average(values, weights=row_weights))
    constraints = [E(x) == mean]
    for k in range(2, order + 1):
        powers = interrupts.interruptible(np.power)(values - mean, k)
        constraints.append(E((x - mean) ** k) == np.average(powers, weights=row_weights))
    return fit(constraints)


def _variable_on(support: RealSupport | Variable, name: Hashable = None) -> Variable:
    if isinstance(support, Variable):
        return support
    if np.shape(support) != (2,):
        raise InputError(f"support must be (low, high) or a variable, not {support!r}.")
    return Real(support[0], support[1], name)


def _is_listed(variable: LineVariable, prior: Prior | None) -> bool:
    """Whether a variable that is fitted alone is treated as `Finite`."""
    if not isinstance(variable, Integers) or not variable.is_finite:
        return False
    prior_needs_a_list = prior is not None and not hasattr(prior, "logpmf")
    return prior_needs_a_list or variable.high - variable.low < _LISTED_INTEGERS


def _as_list(items: object) -> list[Any]:
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def _with_mean(constraint: Constraint, stated: list[Constraint]) -> Constraint:
    """Write Var[f] as E[(f - mean)²], since it is linear in p only once the mean is fixed."""
    expression = constraint.expectation.variance_of
    if expression is None:
        return constraint
    for other in stated:
        if _fixes_a_mean(other) and are_alike(other.expectation.expression, expression):
            squared = (expression - other.low) ** 2
            variance = Expectation(squared, given=None, of_event=False, variance_of=expression)
            return replace(constraint, expectation=variance)
    raise InputError(
        f"{constraint.expectation!r} needs its mean fixed. Add E({expression!r}) == ... as well."
    )


def _fixes_a_mean(constraint: Constraint) -> bool:
    expectation = constraint.expectation
    is_exact = constraint.low == constraint.high and not constraint.sd
    return is_exact and expectation.variance_of is None and expectation.given is None


def _variables(constraints: list[Constraint], over: list[Any]) -> list[Variable]:
    """All of them, in the order in which they were created."""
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
