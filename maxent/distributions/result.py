"""What every fitted distribution has, and the one over finite variables."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from infotheory import InputError, Pmf
from infotheory.internal import Array, as_html, interrupts, plugin, unit, unmasked
from maxent.distributions.states import Grid, mean_under
from maxent.language.constraints import Constraint, E, Expectation, P
from maxent.language.expressions import Expression, Names
from maxent.language.variables import Finite, Variable

# A NumPy number for one value, and an array of the same shape for an array of them.
NumberOrArray: TypeAlias = np.number[Any] | Array
Seed: TypeAlias = int | np.random.SeedSequence | np.random.Generator | np.random.RandomState

# A cumulative probability that falls short of q by this share, through rounding, has reached it.
_QUANTILE_SLACK = 1e-14
_MOST_NAMES_SHOWN = 6


def as_points(values: ArrayLike) -> Array:
    """The numbers at which a distribution is asked about, with NaN for those that are masked."""
    return np.asarray(unmasked(values), dtype=np.float64)


class Summary:
    """The constraints as text and numbers, which pickle whatever functions they were built from."""

    marked: tuple[Constraint, ...] = ()  # For pickles that lack it.

    def __init__(
        self,
        constraints: Sequence[Constraint],
        names: Names,
        achieved: Sequence[float] | Array,
        multipliers: Sequence[float] | Array,
    ) -> None:
        self.texts = [constraint.expectation.describe(names) for constraint in constraints]
        targets = [c.nearest(value) for c, value in zip(constraints, achieved, strict=True)]
        self.values = np.column_stack([targets, achieved, multipliers])
        self.marked = tuple(c for c in constraints if c.can_be_marked)

    def frame(self) -> pd.DataFrame:
        index = pd.Index(self.texts, name="constraint")
        return pd.DataFrame(self.values.copy(), index, ["target", "achieved", "multiplier"])


class Distribution:
    """The result of `fit`. It is immutable, pickles, and reads like a frozen SciPy distribution.

    Examples
    --------
    >>> from maxent import E, Finite, fit
    >>> x = Finite(range(1, 7))
    >>> die = fit(E(x) == 4.5)
    >>> round(die.prob(x > 4), 4), round(die.expect(x, given=x > 4), 4), int(die.ppf(0.5))
    (0.5873, 5.5917, 5)
    """

    __slots__ = ("_summary",)
    _summary: Summary

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The variables, in the order in which they were created."""
        raise NotImplementedError

    @property
    def multipliers(self) -> pd.Series:
        """λ by constraint, where p ∝ prior·exp(λ·f). On a boundary, some are infinite."""
        return self.summary()["multiplier"]

    @property
    def marked_constraints(self) -> tuple[Constraint, ...]:
        """Those that a plot marks: on the mean of a variable, or on the probability of an event."""
        return self._summary.marked

    def summary(self) -> pd.DataFrame:
        """How each constraint was met.

        Returns
        -------
        DataFrame
            The `target`, `achieved` value and `multiplier`, by constraint. The target of an
            inequality is the allowed value nearest to what was achieved.
        """
        return self._summary.frame()

    def entropy(self, base: float | None = None) -> float:
        """H = -E[log p(X)].

        Parameters
        ----------
        base : float, optional
            Of the logarithm. The default gives nats, and 2 gives bits.

        Returns
        -------
        float
            The entropy, which for a `Real` variable is the differential one.
        """
        return self._entropy() / unit(base)

    def expect(self, expr: Expression, given: Expression | None = None) -> float:
        """E[expr], or E[expr | given].

        Parameters
        ----------
        expr : Expression
            A function of the fitted variables, such as `x**2`.
        given : Expression, optional
            An event to condition on. Its probability must be above 0.

        Returns
        -------
        float
            The expectation.
        """
        return self._mean_of(E(expr, given))

    def prob(self, event: Expression, *, given: Expression | None = None) -> float:
        """P(event), or P(event | given).

        Parameters
        ----------
        event : Expression
            Such as `x > 3`. For two events together, pass `a & b`.
        given : Expression, optional
            An event to condition on. Its probability must be above 0.

        Returns
        -------
        float
            The probability.
        """
        return self._mean_of(P(event, given=given))

    def mean(self) -> float:
        """E[X], for a distribution of one variable.

        Returns
        -------
        float
            The mean.
        """
        return self.expect(self._only_variable("mean"))

    def var(self) -> float:
        """E[(X - E[X])²], for a distribution of one variable.

        Returns
        -------
        float
            The variance, which is infinite where the mean is not finite.
        """
        mean = self.mean()
        if not math.isfinite(mean):
            return math.inf
        return self.expect((self._only_variable("var") - mean) ** 2)

    def std(self) -> float:
        """The square root of `var`.

        Returns
        -------
        float
            The standard deviation.
        """
        return math.sqrt(self.var())

    def cdf(self, x: ArrayLike) -> NumberOrArray:
        """P(X ≤ x), for a distribution of one numeric variable.

        Parameters
        ----------
        x : float or array
            Any numbers, on the support or off it.

        Returns
        -------
        float or array
            The probabilities, in the shape of `x`. A missing value gives NaN.
        """
        return self._tail(as_points(x), upper=False)[()]

    def sf(self, x: ArrayLike) -> NumberOrArray:
        """P(X > x), summed from above so that it is accurate where it is small.

        Parameters
        ----------
        x : float or array
            Any numbers, on the support or off it.

        Returns
        -------
        float or array
            The probabilities, in the shape of `x`. A missing value gives NaN.
        """
        return self._tail(as_points(x), upper=True)[()]

    def ppf(self, q: ArrayLike) -> NumberOrArray:
        """The least x with P(X ≤ x) ≥ q.

        Parameters
        ----------
        q : float or array
            Probabilities, from 0 to 1.

        Returns
        -------
        number or array
            The quantiles, in the shape of `q`.
        """
        shares = as_points(q)
        if not ((shares >= 0) & (shares <= 1)).all():
            raise InputError("q must lie between 0 and 1.")
        return self._quantiles(shares.ravel()).reshape(shares.shape)[()]

    def rvs(
        self,
        size: int | tuple[int, ...] | None = None,
        random_state: Seed | None = None,
        *,
        rng: Seed | None = None,
    ) -> Hashable | Array | pd.DataFrame:
        """Random draws. As in SciPy, they differ each time unless a seed or generator is passed.

        Parameters
        ----------
        size : int or tuple of int, optional
            The shape of the draws. The default is a single one.
        random_state, rng : int, Generator or RandomState, optional
            SciPy's two names for the seed. If both are passed, `rng` is used.

        Returns
        -------
        value, array or DataFrame
            Several variables give a DataFrame, with a column for each and a row for each draw.
        """
        seed = random_state if rng is None else rng
        generator = seed if isinstance(seed, np.random.RandomState) else np.random.default_rng(seed)
        return self._draw(np.asarray(generator.random(size)))

    def marginal(self, variable: Variable) -> Distribution:
        """The distribution of one variable.

        Parameters
        ----------
        variable : Variable
            One of `variables`.

        Returns
        -------
        Distribution
            With the other variables summed out.
        """
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return as_html(self, self.summary())

    def _only_variable(self, method: str) -> Variable:
        if len(self.variables) > 1:
            raise InputError(f"{method} is for one variable. Use .marginal(variable).{method}.")
        return self.variables[0]

    def _draw(self, shares: Array) -> Any:
        """Turns uniform draws into this distribution's."""
        return self.ppf(shares)

    def _entropy(self) -> float:
        raise NotImplementedError

    def _mean_of(self, expectation: Expectation) -> float:
        raise NotImplementedError

    def _tail(self, x: Array, upper: bool) -> Array:
        """P(X > x) if `upper`, and otherwise P(X ≤ x)."""
        raise NotImplementedError

    def _quantiles(self, shares: Array) -> Array:
        raise NotImplementedError


class FiniteDistribution(Distribution):
    """The fit to one or several variables whose values can be listed."""

    __slots__ = ("_grid", "_log_probabilities")

    def __init__(self, grid: Grid, log_probabilities: Array, summary: Summary) -> None:
        self._grid = grid
        self._log_probabilities = log_probabilities
        self._summary = summary

    @property
    def variables(self) -> tuple[Finite, ...]:
        return tuple(self._grid.variables)

    def pmf(self, *values: Hashable | Iterable[Hashable]) -> NumberOrArray:
        """The probability of a state, or of each of an array of them.

        Parameters
        ----------
        *values : value or array
            One argument for each of `variables`, in that order. Arrays are broadcast together.

        Returns
        -------
        float or array
            The probabilities. Off the support, as for a missing value, they are 0.
        """
        probabilities: NumberOrArray = np.exp(self.logpmf(*values))
        return probabilities

    def logpmf(self, *values: Hashable | Iterable[Hashable]) -> NumberOrArray:
        """The log of `pmf`. It stays finite where a possible state's probability underflows.

        Parameters
        ----------
        *values : value or array
            One argument for each of `variables`, in that order. Arrays are broadcast together.

        Returns
        -------
        float or array
            The natural logs. Off the support they are -inf.
        """
        if len(values) != len(self.variables):
            raise InputError(f"Pass a value for each of {self.variables}, or take a .marginal.")
        positions = np.broadcast_arrays(*map(Finite.locate, self.variables, values))
        logs = self._log_probabilities.reshape(self._grid.shape)[tuple(positions)]
        is_on_support = np.min(positions, axis=0) >= 0
        for asked in values:
            if isinstance(asked, np.ma.MaskedArray):
                is_on_support = is_on_support & ~np.ma.getmaskarray(asked)
        return np.where(is_on_support, logs, -np.inf)[()]

    def marginal(self, variable: Variable) -> FiniteDistribution:
        """The distribution of one variable.

        Parameters
        ----------
        variable : Variable
            One of `variables`.

        Returns
        -------
        FiniteDistribution
            With the other variables summed out. It has no constraints of its own to summarise.
        """
        from scipy.special import logsumexp

        axis = self._grid.axis_of(variable)
        logs = np.moveaxis(self._log_probabilities.reshape(self._grid.shape), axis, 0)
        with np.errstate(divide="ignore"):
            summed = logsumexp(logs.reshape(len(logs), -1), axis=1)
        return FiniteDistribution(Grid([self.variables[axis]]), summed, Summary([], {}, [], []))

    def to_pmf(self) -> Pmf:
        """The same distribution, for the measures of `infotheory`.

        Returns
        -------
        infotheory.Pmf
            Its variables have these ones' names, or else 0, 1, ....
        """
        indexes = [variable.index() for variable in self.variables]
        index = indexes[0] if len(indexes) == 1 else pd.MultiIndex.from_product(indexes)
        return Pmf(pd.Series(np.exp(self._log_probabilities), index))

    def __repr__(self) -> str:
        names = [variable.describe(self._grid.names) for variable in self.variables]
        if len(names) > _MOST_NAMES_SHOWN:
            shown = names[: _MOST_NAMES_SHOWN - 1]
            names = [*shown, f"{len(names) - len(shown)} more"]
        over = " × ".join(names)
        return f"<Distribution of {over}: {self._grid.size:,} states, entropy {self.entropy():.6g}>"

    def _entropy(self) -> float:
        return float(plugin.entropy(np.exp(self._log_probabilities)))

    def _mean_of(self, expectation: Expectation) -> float:
        values, given = self._grid.terms(expectation)
        is_counted = self._log_probabilities > -np.inf
        if given is not None:
            is_counted &= given
        if not is_counted.any():
            raise InputError(f"{expectation!r} is undefined: its condition has probability 0.")
        return mean_under(values[is_counted], self._log_probabilities[is_counted])

    def _in_order(self, method: str) -> tuple[Array, Array]:
        """The possible values in increasing order, and their probabilities."""
        variable = self._only_variable(method)
        values = self.variables[0].values
        if values.dtype.kind == "O":
            raise InputError(f"{method} needs numbers, and {variable!r} takes labels.")
        is_possible = self._log_probabilities > -np.inf
        order = interrupts.argsort(values[is_possible])
        return values[is_possible][order], np.exp(self._log_probabilities[is_possible][order])

    def _tail(self, x: Array, upper: bool) -> Array:
        values, probabilities = self._in_order("sf" if upper else "cdf")
        # tails[k] is the answer for an x that k of the values are at or below.
        if upper:
            tails = np.append(_cumulative(probabilities[::-1])[::-1], 0)
        else:
            tails = np.append(0, _cumulative(probabilities))
        at_or_below = interrupts.searchsorted(values, x, side="right")
        return np.where(np.isnan(x), np.nan, tails[at_or_below])

    def _quantiles(self, shares: Array) -> Array:
        values, probabilities = self._in_order("ppf")
        cumulative = _cumulative(probabilities)
        positions = interrupts.searchsorted(cumulative, shares * (1 - _QUANTILE_SLACK))
        # The sums may round to 1 before the last value.
        quantiles: Array = values[np.where(shares == 1, len(values) - 1, positions)]
        return quantiles

    def _draw(self, shares: Array) -> Any:
        cumulative = _cumulative(np.exp(self._log_probabilities))
        states = interrupts.searchsorted(cumulative, shares, side="right")
        if len(self.variables) == 1:
            return self.variables[0].values[states]
        positions_by_variable = np.unravel_index(np.ravel(states), self._grid.shape)
        columns = {
            variable.describe(self._grid.names): variable.values[positions]
            for variable, positions in zip(self.variables, positions_by_variable, strict=True)
        }
        return pd.DataFrame(columns)


def _cumulative(probabilities: Array) -> Array:
    """Running sums that end at exactly 1."""
    sums = np.cumsum(probabilities)
    shares: Array = sums / sums[-1]
    return shares
