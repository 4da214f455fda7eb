"""Expectations and probabilities, and the constraints that fix them."""

from __future__ import annotations

import math
import numbers
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NoReturn

from infotheory.errors import InputError
from maxent.language.expressions import Expression, Names, variables_of
from maxent.language.variables import Variable


@dataclass(frozen=True, eq=False, repr=False)
class Expectation:
    """E[expression | given]. With `of_event`, it is a probability."""

    expression: Expression
    given: Expression | None
    of_event: bool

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
        if self.given is None:
            inside = self.expression.describe(names)
        else:
            inside = f"{self.expression.describe(names)} given {self.given.describe(names)}"
        return f"P({inside})" if self.of_event else f"E[{inside}]"

    def __repr__(self) -> str:
        return self.describe({})

    def __eq__(self, target: Any) -> Constraint:  # type: ignore[override]
        if not isinstance(target, numbers.Real | Decimal) or not math.isfinite(target):
            raise InputError(
                f"The target of {self!r} must be a finite number, not {target!r}. To equate two "
                "expectations, write E(f - g) == 0."
            )
        return Constraint(self, float(target))


@dataclass(frozen=True, eq=False, repr=False)
class Constraint:
    """An expectation and the value it must have."""

    expectation: Expectation
    target: float

    def describe(self, names: Names) -> str:
        return f"{self.expectation.describe(names)} == {self.target:.15g}"

    def __repr__(self) -> str:
        return self.describe({})

    def __bool__(self) -> NoReturn:
        raise InputError(
            f"{self!r} is a constraint, not true or false. Pass each constraint to fit on its own, "
            "without chaining them or joining them with `and`."
        )


def E(expr: Expression, given: Expression | None = None) -> Expectation:
    """The expectation of an expression, to be fixed with `==`.

    With `given`, the constraint is E[(expr - target)·1_given] = 0.

    >>> from maxent import Finite
    >>> x = Finite(range(1, 7))
    >>> E(x**2, given=x > 1) == 20
    E[x**2 given x > 1] == 20
    """
    return Expectation(expr, given, of_event=False)


def P(event: Expression, given: Expression | None = None) -> Expectation:
    """The probability of an event, to be fixed with `==`.

    >>> from maxent import Finite
    >>> P(Finite(["a", "b", "c"]).isin(["a", "b"])) == 0.5
    P(x in ['a', 'b']) == 0.5
    """
    return Expectation(event, given, of_event=True)
