"""Expectations and probabilities, and the constraints that fix them."""

from __future__ import annotations

import math
import numbers
from dataclasses import dataclass
from decimal import Decimal
from typing import NoReturn

from infotheory import InputError
from maxent.language.expressions import Expression, Names, is_built_in, variables_of, walk
from maxent.language.variables import Variable


@dataclass(frozen=True, eq=False, repr=False)
class Expectation:
    """What `E`, `P` and `Var` give: E[expression | given], which a comparison makes a constraint.

    With `of_event` it is a probability. With `variance_of` it is the variance of that expression,
    and `fit` sets `expression` to the squared distance from the mean.
    """

    expression: Expression
    given: Expression | None
    of_event: bool
    variance_of: Expression | None = None

    __array_ufunc__ = None  # So that a NumPy number on the left defers to this class.

    def __post_init__(self) -> None:
        _check_expression("event" if self.of_event else "expr", self.expression)
        if self.given is not None:
            _check_expression("given", self.given)

    @property
    def expressions(self) -> list[Expression]:
        """The expression, and then the condition if there is one."""
        return [self.expression] if self.given is None else [self.expression, self.given]

    @property
    def variables(self) -> list[Variable]:
        """The variables in it, in order of appearance."""
        return variables_of(self.expressions)

    def describe(self, names: Names) -> str:
        """Write it as text.

        Parameters
        ----------
        names : mapping of str to str
            What to call the variables that have no name, by their keys.

        Returns
        -------
        str
        """
        if self.variance_of is not None:
            return f"Var[{self.variance_of.describe(names)}]"
        if self.given is None:
            inside = self.expression.describe(names)
        else:
            inside = f"{self.expression.describe(names)} given {self.given.describe(names)}"
        return f"P({inside})" if self.of_event else f"E[{inside}]"

    def __repr__(self) -> str:
        return self.describe({})

    def __eq__(self, target: float) -> Constraint:  # type: ignore[override]
        target = self._number(target)
        return Constraint(self, target, target)

    def __le__(self, high: float) -> Constraint:
        return Constraint(self, -math.inf, self._number(high))

    def __ge__(self, low: float) -> Constraint:
        return Constraint(self, self._number(low), math.inf)

    def __lt__(self, bound: float) -> NoReturn:
        raise InputError(f"A strict bound on {self!r} may have no best answer. Use <= or >=.")

    __gt__ = __lt__

    def between(self, low: float, high: float) -> Constraint:
        """Constrain it to a range.

        Parameters
        ----------
        low, high : float
            The ends, both included. One of them may be infinite.

        Returns
        -------
        Constraint

        Examples
        --------
        >>> from maxent import Real
        >>> E(Real()).between(1, 2)
        E[x] in [1, 2]
        """
        least, most = (
            end if end in (-math.inf, math.inf) else self._number(end) for end in (low, high)
        )
        if least > most or (math.isinf(least) and math.isinf(most)):
            raise InputError(f"{self!r}.between needs low ≤ high, not {low!r} and {high!r}.")
        return Constraint(self, least, most)

    def near(self, value: float, sd: float) -> Constraint:
        """Give it a noisy target, which takes (achieved - value)² / (2·sd²) off the entropy.

        Parameters
        ----------
        value : float
            What was measured.
        sd : float
            The standard deviation of its error. The smaller it is, the nearer the fit comes.

        Returns
        -------
        Constraint

        Examples
        --------
        >>> from maxent import Real
        >>> E(Real()).near(3, sd=0.1)
        E[x] near 3
        """
        if self.given is not None:
            raise InputError("near does not take given=, which would not be convex. Use between.")
        if not self._number(sd) > 0:
            raise InputError(f"sd must be above 0, not {sd!r}. For an exact target, use ==.")
        value = self._number(value)
        return Constraint(self, value, value, float(sd))

    def _number(self, target: object) -> float:
        if not isinstance(target, numbers.Real | Decimal) or not math.isfinite(target):
            raise InputError(
                f"The target of {self!r} must be a finite number, not {target!r}. To compare two "
                "expectations, write E(f - g) == 0."
            )
        return float(target)


@dataclass(frozen=True, eq=False, repr=False)
class Constraint:
    """An expectation and the range it must lie in. With `sd`, that is one noisy value."""

    expectation: Expectation
    low: float
    high: float
    sd: float = 0.0

    @property
    def can_be_marked(self) -> bool:
        """Whether it is on a plain mean or probability, and holds none of the user's functions."""
        expression = self.expectation.expression
        if self.expectation.given is not None:
            return False
        is_plain = self.expectation.of_event or isinstance(expression, Variable)
        return is_plain and all(map(is_built_in, walk(expression)))

    def nearest(self, value: float) -> float:
        """The allowed value that is nearest to this one."""
        return min(max(value, self.low), self.high)

    def describe(self, names: Names, digits: int = 15) -> str:
        quantity = self.expectation.describe(names)
        low, high = f"{self.low:.{digits}g}", f"{self.high:.{digits}g}"
        if self.low == self.high:
            return f"{quantity} near {low}" if self.sd else f"{quantity} == {low}"
        if math.isinf(self.low):
            return f"{quantity} <= {high}"
        if math.isinf(self.high):
            return f"{quantity} >= {low}"
        return f"{quantity} in [{low}, {high}]"

    def __repr__(self) -> str:
        return self.describe({})

    def __bool__(self) -> NoReturn:
        raise InputError(
            f"{self!r} is a constraint, not true or false. Pass each constraint to fit on its own, "
            "without `and`. For a range, use .between(low, high)."
        )


def _check_expression(argument: str, value: object) -> None:
    if not isinstance(value, Expression):
        raise InputError(
            f"{argument} must be built from a variable, such as x**2 or x > 3, not be a "
            f"{type(value).__name__}. For a function of your own, use x.apply(function)."
        )


def E(expr: Expression, given: Expression | None = None) -> Expectation:
    """The expectation of an expression, to be bound with `==`, `<=`, `>=`, `.between` or `.near`.

    With `given`, the constraint is E[(expr - target)·1_given] = 0.

    Parameters
    ----------
    expr : Expression
        A variable, or a function of some, such as `x**2` or `np.log(x)`.
    given : Expression, optional
        An event to condition on, such as `x > 1`.

    Returns
    -------
    Expectation

    Examples
    --------
    >>> from maxent import Finite
    >>> x = Finite(range(1, 7))
    >>> E(x**2, given=x > 1) == 20
    E[x**2 given x > 1] == 20
    """
    return Expectation(expr, given, of_event=False)


def P(event: Expression, *, given: Expression | None = None) -> Expectation:
    """The probability of an event, to be bound with `==`, `<=`, `>=`, `.between` or `.near`.

    For two events together, write P(a & b). For a conditional probability, write P(a, given=b).

    Parameters
    ----------
    event : Expression
        One that is true or false, such as `x > 3` or `x.isin([1, 2])`.
    given : Expression, optional
        An event to condition on.

    Returns
    -------
    Expectation

    Examples
    --------
    >>> from maxent import Finite
    >>> P(Finite(["a", "b", "c"]).isin(["a", "b"])) == 0.5
    P(x in ['a', 'b']) == 0.5
    """
    return Expectation(event, given, of_event=True)


def Var(expr: Expression) -> Expectation:
    """The variance of an expression, whose mean must be fixed by another constraint.

    With `E(expr) == m` beside it, it stands for E[(expr - m)²].

    Parameters
    ----------
    expr : Expression
        A variable, or a function of some.

    Returns
    -------
    Expectation

    Examples
    --------
    >>> from maxent import Real
    >>> Var(Real()) <= 4
    Var[x] <= 4
    """
    return Expectation(expr, None, of_event=False, variance_of=expr)
