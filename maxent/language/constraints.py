"""Expectations and probabilities, and the constraints that fix them."""

from __future__ import annotations

import math
import numbers
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NoReturn

from infotheory import InputError
from maxent.language.expressions import Expression, Names, is_built_in, variables_of, walk
from maxent.language.variables import Variable


@dataclass(frozen=True, eq=False, repr=False)
class Expectation:
    """E[expression | given]. With `of_event` it is a probability, or it may be a variance."""

    expression: Expression
    given: Expression | None
    of_event: bool
    variance_of: Expression | None = None

    __array_ufunc__ = None  # So that a NumPy number on the left defers to this class.

    def __post_init__(self) -> None:
        argument = "event" if self.of_event else "expr"
        parts = {argument: self.expression} | ({} if self.given is None else {"given": self.given})
        for name, part in parts.items():
            if not isinstance(part, Expression):
                raise InputError(
                    f"{name} must be built from a variable, such as x**2 or x > 3, not be a "
                    f"{type(part).__name__}. For a function of your own, use x.apply(function)."
                )

    @property
    def variables(self) -> list[Variable]:
        return variables_of([self.expression] + ([] if self.given is None else [self.given]))

    def describe(self, names: Names) -> str:
        if self.variance_of is not None:
            return f"Var[{self.variance_of.describe(names)}]"
        if self.given is None:
            inside = self.expression.describe(names)
        else:
            inside = f"{self.expression.describe(names)} given {self.given.describe(names)}"
        return f"P({inside})" if self.of_event else f"E[{inside}]"

    def __repr__(self) -> str:
        return self.describe({})

    def __eq__(self, target: Any) -> Constraint:  # type: ignore[override]
        return Constraint(self, self._number(target), float(target))

    def __le__(self, high: float) -> Constraint:
        return Constraint(self, -math.inf, self._number(high))

    def __ge__(self, low: float) -> Constraint:
        return Constraint(self, self._number(low), math.inf)

    def __lt__(self, bound: float) -> NoReturn:
        raise InputError(f"A strict bound on {self!r} may have no best answer. Use <= or >=.")

    __gt__ = __lt__

    def between(self, low: float, high: float) -> Constraint:
        """The constraint that this lies from `low` to `high`."""
        ends = [end if end in (-math.inf, math.inf) else self._number(end) for end in (low, high)]
        if not ends[0] <= ends[1] or not any(map(math.isfinite, ends)):
            raise InputError(f"{self!r}.between needs low ≤ high, not {low!r} and {high!r}.")
        return Constraint(self, *ends)

    def near(self, value: float, sd: float) -> Constraint:
        """A noisy target, which takes (achieved - value)² / (2·sd²) off the entropy."""
        if self.given is not None:
            raise InputError("near does not take given=, which would not be convex. Use between.")
        if not self._number(sd) > 0:
            raise InputError(f"sd must be above 0, not {sd!r}. For an exact target, use ==.")
        return Constraint(self, self._number(value), float(value), float(sd))

    def _number(self, target: Any) -> float:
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
        own = self.expectation
        is_plain = own.of_event or isinstance(own.expression, Variable)
        return is_plain and own.given is None and all(map(is_built_in, walk(own.expression)))

    def nearest(self, value: float) -> float:
        """The allowed value that is nearest to this one."""
        return min(max(value, self.low), self.high)

    def describe(self, names: Names, digits: int = 15) -> str:
        own = self.expectation.describe(names)
        low, high = f"{self.low:.{digits}g}", f"{self.high:.{digits}g}"
        if self.low == self.high:
            return f"{own} near {low}" if self.sd else f"{own} == {low}"
        if math.isinf(self.high - self.low):
            return f"{own} <= {high}" if math.isinf(self.low) else f"{own} >= {low}"
        return f"{own} in [{low}, {high}]"

    def __repr__(self) -> str:
        return self.describe({})

    def __bool__(self) -> NoReturn:
        raise InputError(
            f"{self!r} is a constraint, not true or false. Pass each constraint to fit on its own, "
            "without `and`. For a range, use .between(low, high)."
        )


def E(expr: Expression, given: Expression | None = None) -> Expectation:
    """The expectation of an expression, to be bound with `==`, `<=`, `>=`, `.between` or `.near`.

    With `given`, the constraint is E[(expr - target)·1_given] = 0.

    >>> from maxent import Finite
    >>> x = Finite(range(1, 7))
    >>> E(x**2, given=x > 1) == 20
    E[x**2 given x > 1] == 20
    """
    return Expectation(expr, given, of_event=False)


def P(event: Expression, *, given: Expression | None = None) -> Expectation:
    """The probability of an event, to be bound with `==`, `<=`, `>=`, `.between` or `.near`.

    For two events together, write P(a & b). For a conditional probability, write P(a, given=b).

    >>> from maxent import Finite
    >>> P(Finite(["a", "b", "c"]).isin(["a", "b"])) == 0.5
    P(x in ['a', 'b']) == 0.5
    """
    return Expectation(event, given, of_event=True)


def Var(expr: Expression) -> Expectation:
    """The variance of an expression, whose mean must be fixed by another constraint.

    >>> from maxent import Real
    >>> Var(Real()) <= 4
    Var[x] <= 4
    """
    return Expectation(expr, None, of_event=False, variance_of=expr)
