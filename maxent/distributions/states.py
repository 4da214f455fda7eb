"""The joint states of some finite variables, and expressions evaluated on them."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Sequence

import numpy as np

from infotheory import InputError
from infotheory.internal import Array
from maxent.language.constraints import Expectation
from maxent.language.expressions import Expression, Names
from maxent.language.variables import Finite, check_states, names_for


class Grid:
    """Every combination of the variables' values, with the last variable changing fastest."""

    def __init__(self, variables: Sequence[Finite]) -> None:
        self.variables = list(variables)
        self.shape = tuple(len(variable) for variable in variables)
        self.size = math.prod(self.shape)
        check_states(self.size)
        self.names = names_for(list(variables))

    def evaluate(self, expression: Expression) -> Array:
        """The expression in each state."""
        axes = range(len(self.shape))
        for variable in expression.variables:
            self.axis_of(variable)
        values = {
            variable.key: variable.values.reshape([-1 if a == axis else 1 for a in axes])
            for axis, variable in enumerate(self.variables)
        }
        return np.broadcast_to(expression.evaluate(values), self.shape).reshape(-1)

    def axis_of(self, variable: object) -> int:
        for axis, own in enumerate(self.variables):
            if own.key == getattr(variable, "key", None):
                return axis
        raise InputError(
            f"{variable!r} is not one of the fitted variables. Use the same variable objects as in "
            "the fit, or add it there with over=."
        )

    def describe_state(self, state: int) -> str:
        positions = np.unravel_index(state, self.shape)
        return ", ".join(
            f"{variable.describe(self.names)} = {variable.values.item(position)!r}"
            for variable, position in zip(self.variables, positions, strict=True)
        )

    def terms(self, expectation: Expectation) -> tuple[Array, Array | None]:
        return terms_of(expectation, self.evaluate, self.names)


def terms_of(
    expectation: Expectation, evaluate: Callable[[Expression], Array], names: Names
) -> tuple[Array, Array | None]:
    """An expectation's function in each state, and where its condition holds."""
    expression, given = expectation.expression, expectation.given
    read = _as_event if expectation.of_event else _as_numbers
    values = read(evaluate(expression), expression, names)
    return values, None if given is None else _as_event(evaluate(given), given, names)


def _as_event(values: Array, expression: Expression, names: Names) -> Array:
    if values.dtype != bool and not ((values == 0) | (values == 1)).all():
        raise InputError(
            f"{expression.describe(names)} is not an event: it is not just true or false. Compare "
            "it with something, as in x == 3."
        )
    return values.astype(bool, copy=False)


def _as_numbers(values: Array, expression: Expression, names: Names) -> Array:
    if values.dtype.kind == "O" and all(isinstance(v, numbers.Real) for v in values):
        return values.astype(np.float64)
    if values.dtype.kind not in "biuf":
        raise InputError(
            f"{expression.describe(names)} is not a number, so it has no expectation. Use P of an "
            "event, or map its values to numbers with .apply."
        )
    return values
