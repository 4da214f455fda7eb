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
        values = {}
        for variable in expression.variables:
            axis = self.axis_of(variable)
            along_axis = [1] * len(self.shape)
            along_axis[axis] = -1
            values[variable.key] = self.variables[axis].values.reshape(along_axis)
        return np.broadcast_to(expression.evaluate(values), self.shape).reshape(-1)

    def axis_of(self, variable: object) -> int:
        for axis, fitted in enumerate(self.variables):
            if fitted.key == getattr(variable, "key", None):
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
    read = _as_event if expectation.of_event else _as_numbers
    values = read(evaluate(expectation.expression), expectation.expression, names)
    if expectation.given is None:
        return values, None
    return values, _as_event(evaluate(expectation.given), expectation.given, names)


def mean_under(values: Array, log_weights: Array) -> float:
    """A weighted mean, even where every weight would underflow."""
    return float(np.average(values, weights=np.exp(log_weights - log_weights.max())))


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
