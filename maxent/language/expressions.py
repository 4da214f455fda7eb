"""Functions of random variables, built with operators and NumPy ufuncs."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from infotheory import InputError
from infotheory.internal import Array, interrupts, listing

if TYPE_CHECKING:
    from maxent.language.variables import Variable

# Both are by the variable's key. The arrays broadcast against each other.
Values: TypeAlias = Mapping[str, Array]
Names: TypeAlias = Mapping[str, str]

COMPARISONS = {
    np.equal: "==",
    np.not_equal: "!=",
    np.less: "<",
    np.less_equal: "<=",
    np.greater: ">",
    np.greater_equal: ">=",
}
LOGIC = {np.bitwise_and: "&", np.bitwise_or: "|", np.bitwise_xor: "^", np.invert: "~"}
_ARITHMETIC = {
    np.add: "+",
    np.subtract: "-",
    np.multiply: "*",
    np.true_divide: "/",
    np.floor_divide: "//",
    np.remainder: "%",
    np.power: "**",
    np.negative: "-",
}
_SYMBOLS: dict[Any, str] = {**COMPARISONS, **LOGIC, **_ARITHMETIC}
_KEEP_INTEGERS = {*_ARITHMETIC, np.absolute, np.minimum, np.maximum} - {np.true_divide, np.power}
# Floats hold every whole number up to this.
EXACT_IN_FLOAT = 2**53
# Floats that differ by no more than this share of their size compare as equal.
_ROUNDING = 4 * np.finfo(np.float64).eps
_MOST_MEMBERS_SHOWN = 6


def _operator(ufunc: np.ufunc) -> Callable[..., Any]:
    def method(self: Expression, *others: object) -> Expression:
        return Operation(ufunc, (self, *others))

    return method


def _reflected(ufunc: np.ufunc) -> Callable[..., Any]:
    def method(self: Expression, other: object) -> Expression:
        return Operation(ufunc, (other, self))

    return method


class Expression:
    """A function of some variables. One that is true or false is an event.

    Operators, comparisons and NumPy ufuncs of expressions give new expressions.
    """

    operands: tuple[Expression, ...] = ()
    ufunc: np.ufunc | None = None

    def evaluate(self, values: Values) -> Array:
        """Compute it.

        Parameters
        ----------
        values : mapping of str to array
            The values of its variables, by their keys. They broadcast against each other.

        Returns
        -------
        ndarray
        """
        raise NotImplementedError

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
        raise NotImplementedError

    def _bracketed(self, names: Names) -> str:
        """The description, fit to stand beside an operator."""
        return self.describe(names)

    @property
    def variables(self) -> list[Variable]:
        """The variables in it, in order of appearance."""
        return variables_of(self.operands)

    def _form(self) -> object:
        """Something that is equal for two expressions that were built alike."""
        raise NotImplementedError

    def _check_comparable(self, value: object) -> None:
        """Raise if testing this for equality with `value` can only be a mistake."""

    def isin(self, values: Iterable[object]) -> Expression:
        """The event that this is one of some values.

        Parameters
        ----------
        values : iterable
            Numbers or labels. Floats match to rounding.

        Returns
        -------
        Expression

        Examples
        --------
        >>> from maxent import Finite
        >>> Finite(range(1, 7), name="die").isin([2, 3, 5])
        die in [2, 3, 5]
        """
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"isin takes a list of values, not {values!r}.")
        members = list(values)
        for member in members:
            self._check_comparable(member)
        return Membership(self, members)

    def apply(self, function: Callable[[Array], ArrayLike]) -> Expression:
        """A function of your own, applied to this.

        On `Real` and unbounded `Integers`, operators and NumPy ufuncs are better where they serve.
        Their jumps and tails can be inspected, while this function can only be sampled.

        Parameters
        ----------
        function : callable
            It gets a flat, read-only array of values, and returns one result for each.

        Returns
        -------
        Expression

        Examples
        --------
        >>> from maxent import Finite, fit
        >>> word = Finite(["a", "the", "which"])
        >>> round(fit(over=word).expect(word.apply(np.vectorize(len))), 6)
        3.0
        """
        if not callable(function):
            raise InputError(f"apply takes a function, not a {type(function).__name__}.")
        return Call(function, self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options or ufunc.nout != 1:
            return NotImplemented
        return Operation(ufunc, inputs)

    def __bool__(self) -> NoReturn:
        raise InputError(
            f"{self!r} is neither true nor false by itself. Combine events with &, | and ~, and "
            "bracket comparisons: (1 < x) & (x < 4), not 1 < x < 4."
        )

    def __repr__(self) -> str:
        return self.describe({})

    __hash__ = object.__hash__
    __eq__, __ne__ = _operator(np.equal), _operator(np.not_equal)
    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)
    __add__, __radd__ = _operator(np.add), _reflected(np.add)
    __sub__, __rsub__ = _operator(np.subtract), _reflected(np.subtract)
    __mul__, __rmul__ = _operator(np.multiply), _reflected(np.multiply)
    __truediv__, __rtruediv__ = _operator(np.true_divide), _reflected(np.true_divide)
    __floordiv__, __rfloordiv__ = _operator(np.floor_divide), _reflected(np.floor_divide)
    __mod__, __rmod__ = _operator(np.remainder), _reflected(np.remainder)
    __pow__, __rpow__ = _operator(np.power), _reflected(np.power)
    __and__, __rand__ = _operator(np.bitwise_and), _reflected(np.bitwise_and)
    __or__, __ror__ = _operator(np.bitwise_or), _reflected(np.bitwise_or)
    __xor__, __rxor__ = _operator(np.bitwise_xor), _reflected(np.bitwise_xor)
    __invert__ = _operator(np.invert)
    __neg__ = _operator(np.negative)
    __abs__ = _operator(np.absolute)


class Constant(Expression):
    """A single number or label."""

    def __init__(self, value: Any) -> None:
        if not isinstance(value, tuple) and np.ndim(value) != 0:
            raise InputError(
                "An expression can be combined with single values only. Use .isin(values) to test "
                "several, or .apply(function) to look up a value for each state."
            )
        self.value = value.item() if isinstance(value, np.number | np.str_) else value

    def evaluate(self, values: Values) -> Array:
        if isinstance(self.value, int | float | np.generic):
            return np.asarray(self.value)
        # np.asarray would unpack a label that is a tuple.
        return np.fromiter([self.value], dtype=object).reshape(())

    def _form(self) -> object:
        return ("constant", self.value)

    def describe(self, names: Names) -> str:
        return f"{self.value:.10g}" if isinstance(self.value, float) else repr(self.value)


class Operation(Expression):
    """A NumPy ufunc of expressions."""

    ufunc: np.ufunc

    def __init__(self, ufunc: np.ufunc, operands: Iterable[object]) -> None:
        self.ufunc = ufunc
        self.operands = tuple(
            operand if isinstance(operand, Expression) else Constant(operand)
            for operand in operands
        )
        if ufunc in (np.equal, np.not_equal):
            for one, other in (self.operands, self.operands[::-1]):
                if isinstance(other, Constant):
                    one._check_comparable(other.value)

    def evaluate(self, values: Values) -> Array:
        return self.apply_to([operand.evaluate(values) for operand in self.operands])

    def _form(self) -> object:
        return (self.ufunc, *(operand._form() for operand in self.operands))

    def apply_to(self, arrays: list[Array]) -> Array:
        """The result, from the operands' values."""
        try:
            with np.errstate(all="ignore"):  # What matters is reported with its constraint.
                return np.asarray(self._compute(arrays))
        except (TypeError, ValueError) as error:
            hint = " Bracket comparisons: (x > 1) & (x < 4)." if self.ufunc in LOGIC else ""
            raise InputError(f"{self!r} is not defined for these values ({error}).{hint}") from None

    def _compute(self, arrays: list[Array]) -> Any:
        if self.ufunc in COMPARISONS:
            return _compare(self.ufunc, *arrays)
        if self.ufunc in LOGIC:
            return self.ufunc(*arrays)
        if any(a.dtype.kind == "O" and isinstance(a.flat[0], str) for a in arrays):
            raise TypeError("they are text, not numbers")
        # In floats, integers cannot overflow and True + True is 2.
        floats = (array.astype(np.float64, copy=False) for array in arrays)
        in_floats = interrupts.interruptible(self.ufunc)(*floats)
        keeps_integers = self.ufunc in _KEEP_INTEGERS and all(a.dtype.kind in "biu" for a in arrays)
        if keeps_integers and np.abs(in_floats).max(initial=0) < EXACT_IN_FLOAT:
            return self.ufunc(*(array.astype(np.int64, copy=False) for array in arrays))
        return in_floats

    def describe(self, names: Names) -> str:
        symbol = _SYMBOLS.get(self.ufunc)
        if symbol is None:
            arguments = ", ".join(operand.describe(names) for operand in self.operands)
            return f"{self.ufunc.__name__}({arguments})"
        parts = [operand._bracketed(names) for operand in self.operands]
        if len(parts) == 1:
            return symbol + parts[0]
        left, right = parts
        if self.ufunc is np.power:
            return f"({left})**{right}" if left.startswith("-") else f"{left}**{right}"
        return f"{left} {symbol} {right}"

    def _bracketed(self, names: Names) -> str:
        is_tight = self.ufunc not in _SYMBOLS or self.ufunc is np.invert
        return self.describe(names) if is_tight else f"({self.describe(names)})"


class Call(Expression):
    """A function of the values of an expression."""

    def __init__(self, function: Callable[[Array], ArrayLike], operand: Expression) -> None:
        self.function = function
        self.operands = (operand,)

    def evaluate(self, values: Values) -> Array:
        return self.apply_to([self.operands[0].evaluate(values)])

    def _form(self) -> object:
        return (self.function, self.operands[0]._form())

    def apply_to(self, arrays: list[Array]) -> Array:
        (array,) = arrays
        if array.size == 0:  # np.vectorize, for one, refuses an empty array.
            return np.zeros(array.shape, dtype=bool)
        flat = array.ravel()
        flat.flags.writeable = False
        try:
            with np.errstate(all="ignore"):
                returned = self.function(flat)
        except (TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f"{self!r} failed ({error}). The function gets an array of values; wrap one that "
                "takes a single value in np.vectorize."
            ) from error
        values = np.asarray(returned)
        if values.shape != flat.shape:
            raise InputError(
                f"{self!r} must give one value for each of the {len(flat):,} it gets, not an array "
                f"of shape {values.shape}. Wrap a function of a single value in np.vectorize."
            )
        return values.reshape(array.shape)

    def describe(self, names: Names) -> str:
        name = getattr(self.function, "__name__", "f").replace("<lambda>", "f")
        return f"{name}({self.operands[0].describe(names)})"


class Membership(Call):
    """The event that an expression is one of `members`."""

    def __init__(self, operand: Expression, members: list[Any]) -> None:
        super().__init__(partial(_is_among, members=members), operand)
        self.members = members

    def _form(self) -> object:
        return ("in", self.members, self.operands[0]._form())

    def describe(self, names: Names) -> str:
        members = listing(self.members, _MOST_MEMBERS_SHOWN)
        return f"{self.operands[0]._bracketed(names)} in [{members}]"

    def _bracketed(self, names: Names) -> str:
        return f"({self.describe(names)})"


def walk(expression: Expression) -> Iterator[Expression]:
    """Every step of an expression, each before those that it is built from."""
    yield expression
    for operand in expression.operands:
        yield from walk(operand)


def are_alike(first: Expression, second: Expression) -> bool:
    """Whether they were built in the same way. `==` would give an event."""
    return first._form() == second._form()


def is_event(expression: Expression) -> bool:
    """Whether its last step can only give true or false."""
    ufunc = expression.ufunc
    return isinstance(expression, Membership) or ufunc in COMPARISONS or ufunc in LOGIC


def evaluate_at(expression: Expression, x: Array) -> Array:
    """For an expression of one variable."""
    return expression.evaluate({variable.key: x for variable in expression.variables})


def is_built_in(part: Expression) -> bool:
    """Whether this step of an expression is the library's or NumPy's own, and so pickles."""
    if isinstance(part, Operation):
        return getattr(np, part.ufunc.__name__, None) is part.ufunc
    return type(part) is not Call


def variables_of(expressions: Iterable[Expression]) -> list[Variable]:
    """The variables in some expressions, in order of appearance."""
    return list({v.key: v for expression in expressions for v in expression.variables}.values())


def _compare(ufunc: np.ufunc, left: Array, right: Array) -> Array:
    """Floats that differ only by rounding are equal, so 0.3 is found in np.arange(0, 1, 0.1)."""
    kinds = left.dtype.kind + right.dtype.kind
    if "f" in kinds and set(kinds) <= set("biuf"):
        rounding = _ROUNDING * np.minimum(np.abs(left), np.abs(right))
        left = np.where(np.abs(left - right.astype(np.float64)) <= rounding, right, left)
    elif "O" in kinds:
        left, right = left.astype(object), right.astype(object)
    holds: Array = ufunc(left, right)
    return holds


def find_floats(asked: Array, among: Array) -> Array:
    """The position of the value that each of `asked` equals to rounding, or -1."""
    order = interrupts.argsort(among)
    ordered = among[order]
    midpoints = ordered[1:] / 2 + ordered[:-1] / 2
    nearest = order[interrupts.searchsorted(midpoints, asked)]
    with np.errstate(invalid="ignore"):
        return np.where(_compare(np.equal, asked, among[nearest]), nearest, -1)


def _is_among(array: Array, members: list[Any]) -> Array:
    if array.dtype.kind == "f" and members and all(isinstance(m, numbers.Real) for m in members):
        return find_floats(array, np.array(members, dtype=np.float64)) >= 0
    is_member: Array = pd.Index(array, tupleize_cols=False).isin(members)
    return is_member
