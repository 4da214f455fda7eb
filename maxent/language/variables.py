"""Random variables, each with its support."""

from __future__ import annotations

import itertools
import math
import numbers
import uuid
from collections.abc import Hashable, Iterable, Mapping, Set

import numpy as np
import pandas as pd

from infotheory import InputError
from infotheory.internal import (
    Array,
    Labels,
    Numbers,
    interrupts,
    listing,
    named_index,
    spans,
    to_column,
    to_labels,
)
from maxent.language.expressions import Expression, Names, Values, find_floats

# A finite fit holds several floats for each state, so this bounds its memory.
MOST_STATES = 50_000_000

# Spelling numbers holds the GIL, so it is done in steps that Ctrl-C can end.
_SPELLED_AT_ONCE = 1 << 18
_SERIALS = itertools.count()


class Variable(Expression):
    """A random variable. Its `key` identifies it, also after pickling.

    `serial` counts up as variables are created, and sets their order in a joint fit.
    """

    def __init__(self, name: Hashable) -> None:
        self.name = name
        self.key = uuid.uuid4().hex
        self.serial = next(_SERIALS)

    @property
    def variables(self) -> list[Variable]:
        return [self]

    def evaluate(self, values: Values) -> Array:
        return values[self.key]

    def _form(self) -> object:
        return self.key

    def as_finite(self) -> Finite:
        """The same variable with its values listed. It raises if they are endless.

        Returns
        -------
        Finite
        """
        raise InputError(
            f"{self!r} is not finite, and in a joint fit every variable must be. Draw samples of "
            "the variables, and use reweight on those."
        )

    def describe(self, names: Names) -> str:
        return names.get(self.key, "x") if self.name is None else str(self.name)


class Finite(Variable):
    """A variable that takes one of some distinct numbers or labels.

    Parameters
    ----------
    values : iterable
        Its values, each once and none missing: numbers, text, dates or other hashable labels.
    name : hashable, optional
        What messages, summaries and plots call it.

    Examples
    --------
    >>> die = Finite(range(1, 7), name="die")
    >>> (die % 2 == 0) & (die > 2)
    ((die % 2) == 0) & (die > 2)
    """

    def __init__(self, values: Iterable[Hashable], name: Hashable = None) -> None:
        super().__init__(name)
        self.values = _read_support(values)
        self.values.flags.writeable = False

    def __len__(self) -> int:
        return len(self.values)

    def as_finite(self) -> Finite:
        return self

    def index(self) -> pd.Index:
        """Its values, under its name.

        Returns
        -------
        pandas.Index
        """
        return named_index(self.values, self.name)

    def locate(self, values: Hashable | Iterable[Hashable]) -> Array:
        """Find some values in the support.

        Parameters
        ----------
        values : value or array of values
            Floats match to rounding. Among labels, a tuple is one value.

        Returns
        -------
        ndarray of int
            The position of each, or -1 if the variable does not take it.
        """
        has_labels = self.values.dtype.kind == "O"
        if has_labels and isinstance(values, tuple):
            return self.locate([values]).reshape(())
        if has_labels and isinstance(values, list):
            asked = np.fromiter(values, dtype=object)
        else:
            asked = np.asarray(values)
        if self.values.dtype.kind == "f" and asked.dtype.kind in "iuf":
            return find_floats(asked, self.values)
        if self.values.dtype.kind == "i" and asked.dtype.kind in "if":
            order = interrupts.argsort(self.values)
            nearest = order[interrupts.searchsorted(self.values[order[:-1]], asked)]
            return np.where(self.values[nearest] == asked, nearest, -1)
        labels = pd.Index(asked.ravel(), tupleize_cols=False)
        support = self.index()
        # pandas does not match True with 1.
        if support.dtype == bool and labels.dtype != bool:
            support = support.astype(int)
        elif labels.dtype == bool and support.dtype != bool:
            labels = labels.astype(int)
        positions: Array = support.get_indexer(labels)
        return positions.reshape(asked.shape)

    def _check_comparable(self, value: object) -> None:
        # Any number may be asked about, but an unknown label is a misspelling.
        if self.values.dtype.kind != "O" and isinstance(value, numbers.Real):
            return
        if not isinstance(value, Hashable) or value not in self.index():
            raise InputError(
                f"{value!r} is not a value of {self!r}, which takes {listing(self.index())}."
            )


class LineVariable(Variable):
    """A variable that takes the numbers between two ends, which may be infinite."""

    is_finite = False

    def __init__(
        self, low: float = -math.inf, high: float = math.inf, name: Hashable = None
    ) -> None:
        super().__init__(name)
        if not all(isinstance(end, numbers.Real) for end in (low, high)):
            raise InputError(f"low and high must be numbers, not {low!r} and {high!r}.")
        self.low, self.high = float(low), float(high)

    def _check_not_empty(self, has_values: bool) -> None:
        if not has_values:
            kind = type(self).__name__
            raise InputError(f"{kind}({self.low:g}, {self.high:g}) is empty. Put low below high.")


class Real(LineVariable):
    """A real variable between `low` and `high`. Its distributions have a density.

    Parameters
    ----------
    low, high : float, optional
        The ends of its support. Either may be infinite, and by default both are.
    name : hashable, optional
        What messages, summaries and plots call it.

    Examples
    --------
    >>> np.log(Real(0, np.inf, name="t"))
    log(t)
    """

    def __init__(
        self, low: float = -math.inf, high: float = math.inf, name: Hashable = None
    ) -> None:
        super().__init__(low, high, name)
        self._check_not_empty(self.low < self.high)


class Integers(LineVariable):
    """A variable that takes the whole numbers from `low` to `high`, both included.

    Parameters
    ----------
    low, high : float, optional
        The ends of its support. Either may be infinite, and by default both are.
    name : hashable, optional
        What messages, summaries and plots call it.

    Examples
    --------
    >>> Integers(0, np.inf, name="count") >= 3
    count >= 3
    """

    def __init__(
        self, low: float = -math.inf, high: float = math.inf, name: Hashable = None
    ) -> None:
        super().__init__(low, high, name)
        self.low, self.high = float(np.ceil(self.low)), float(np.floor(self.high))
        self._check_not_empty(self.high - self.low >= 0)  # Two equal infinities give NaN.
        self.is_finite = math.isfinite(self.high - self.low)

    def as_finite(self) -> Finite:
        if not self.is_finite:
            return super().as_finite()
        listed = Finite(range(int(self.low), int(self.high) + 1), self.name)
        listed.key, listed.serial = self.key, self.serial
        return listed


def names_for(variables: list[Variable]) -> Names:
    """What to call those without a name, if there are several."""
    unnamed = [variable for variable in variables if variable.name is None]
    return {v.key: f"x{i}" for i, v in enumerate(unnamed, 1)} if len(unnamed) > 1 else {}


def check_states(states: int) -> None:
    if states > MOST_STATES:
        raise InputError(
            f"The support has {states:,} states, past the limit of {MOST_STATES:,}. Draw "
            "samples of the variables, and use reweight on those."
        )


def _read_support(values: Iterable[Hashable]) -> Array:
    if isinstance(values, range):
        check_states(len(values))
        values = np.arange(values.start, values.stop, values.step)
    elif isinstance(values, set | frozenset):  # Their order changes from one run to the next.
        values = sorted(values, key=repr)
    elif isinstance(values, Set | Mapping):
        values = list(values)
    is_flat = getattr(values, "ndim", 1) == 1 or isinstance(values, pd.Index)
    if isinstance(values, str) or not isinstance(values, Iterable) or not is_flat:
        raise InputError(f"values must be a flat list of the values to take, not {values!r}.")
    column = to_column(values, "values")
    if len(column) == 0:
        raise InputError("values is empty. A variable needs at least one value.")
    if column.gaps is not None:
        raise InputError("values has a missing value. Drop it, or give it a label of its own.")
    if isinstance(column, Numbers) and column.time_type is None:
        support = _widened(column.values)
        if _is_increasing(support) or _is_increasing(support[interrupts.argsort(support)]):
            return support
    labels = to_labels(column).compact()
    if labels.size < len(labels):
        repeated = labels.index()[np.bincount(labels.codes) > 1]
        raise InputError(f"values repeats {listing(repeated)}. List each once, as np.unique does.")
    return _as_array(labels)


def _is_increasing(values: Array) -> bool:
    return bool((values[1:] > values[:-1]).all())


def _widened(values: Array) -> Array:
    """A copy in which a user's function will not overflow. A float32 0.1 becomes 0.1."""
    if values.dtype == np.float32:
        parts = spans(len(values), _SPELLED_AT_ONCE)
        return np.concatenate([values[part].astype(str).astype(np.float64) for part in parts])
    if values.dtype.kind != "f" and values.max() < 2**63:
        return values.astype(np.int64)
    return values.copy()


def _as_array(labels: Labels) -> Array:
    index = labels.index()[labels.codes]
    array: Array = index.to_numpy(dtype=bool if index.inferred_type == "boolean" else object)
    return array.copy()
