"""`Gaussian`: a normal distribution, whose measures have closed forms."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from infotheory.aliases import (
    ColumnLike,
    Variable,
    WeightType,
)
from infotheory.columns.column import Column, Numbers
from infotheory.columns.containers import check_unique
from infotheory.columns.dtypes import as_floats, to_floats
from infotheory.columns.encoding import concatenate
from infotheory.columns.sample import Axes, Sample
from infotheory.columns.weights import size_from, size_sums
from infotheory.errors import InputError, listing
from infotheory.estimators import gaussian
from infotheory.glossary import documented
from infotheory.partitions.sample import Observations
from infotheory.reading.raw_tables import gather_columns
from infotheory.runtime.arrays import Array
from infotheory.runtime.display import as_html

# In a correlation matrix. It admits the rounding of one that was computed in float32.
_TOLERANCE = 1e-6
# Within this factor of 1, a variance shows that no product that matters left the range of floats.
_SAFE_VARIANCE = 1e200

Initialiser = TypeVar("Initialiser", bound=Callable[..., None])


def _refuses_two_bare_numbers(initialise: Initialiser) -> Initialiser:
    """Only a wrapper can see that arguments came without their names."""

    @functools.wraps(initialise)
    def checked(self: Any, *args: Any, **keywords: Any) -> None:
        is_number = (isinstance(a, numbers.Number) or getattr(a, "ndim", 1) == 0 for a in args)
        if len(args) == 2 and not keywords and all(is_number):
            raise TypeError(
                f"Gaussian({args[0]}, {args[1]}) could mean either order: this class takes the "
                "covariance first, and maxent.families.Gaussian takes the mean first. Name them, "
                "as in Gaussian(cov=..., mean=...)."
            )
        initialise(self, *args, **keywords)

    return cast(Initialiser, checked)


class Gaussian:
    """A normal distribution of one or several variables. The covariance may be singular.

    Two plain numbers must be named, as in `Gaussian(cov=4, mean=1)`.

    Parameters
    ----------
    cov : number, matrix or DataFrame
        The covariance.
    mean : number or vector, optional
        The default is 0.
    names : list, optional
        Of the variables. The default is the labels of a DataFrame `cov`, or else 0, 1, ....

    Examples
    --------
    >>> Gaussian([[1, 0.5], [0.5, 1]], names=["height", "weight"])
    <Gaussian of 'height', 'weight'>
    """

    @_refuses_two_bare_numbers
    def __init__(
        self, cov: ArrayLike, mean: ArrayLike | None = None, names: Sequence[Hashable] | None = None
    ) -> None:
        labels = None
        if isinstance(cov, pd.DataFrame):
            labels = list(cov.columns)
            cov = _in_order(cov, labels)
        self.cov = _read_covariance(cov)
        size = len(self.cov)
        self.names: list[Hashable] = list(labels or range(size)) if names is None else list(names)
        if len(self.names) != size:
            raise InputError(f"names has {len(self.names)} entries, but cov is {size} × {size}.")
        check_unique(self.names, "names")
        if isinstance(mean, pd.Series):
            mean = _in_order(mean, labels or self.names)
        self.mean = np.zeros(size) if mean is None else np.atleast_1d(as_floats(mean, "mean"))
        if self.mean.shape != (size,):
            raise InputError(f"mean has shape {self.mean.shape}, but cov is {size} × {size}.")
        self.cov.flags.writeable = self.mean.flags.writeable = False

    @classmethod
    @documented
    def from_data(
        cls,
        df: Variable,
        columns: Variable | None = None,
        weights: ColumnLike | None = None,
        *,
        weight_type: WeightType | None = None,
    ) -> Gaussian:
        """The mean and the unbiased covariance of the rows that have every value.

        Parameters
        ----------
        df : DataFrame, or any other observations
            The rows.
        columns : column names, optional
            The default is all but the one that `weights` names.
        {shared}

        Returns
        -------
        Gaussian

        Examples
        --------
        >>> Gaussian.from_data(pd.DataFrame({"x": [1.0, 2.0, 3.0]})).cov
        array([[1.]])
        """
        rows = gather_columns(df, columns, weights, weight_type)
        whole = Moments.of_parts(rows.complete(range(rows.width))).covariance()
        return cls(whole.cov, whole.mean, whole.names)

    def to_pandas(self) -> pd.DataFrame:
        """The covariance.

        Returns
        -------
        DataFrame
            With a row and a column for each variable.
        """
        return pd.DataFrame(self.cov.copy(), self.names, self.names)

    def __repr__(self) -> str:
        return f"<Gaussian of {listing(self.names, 6)}>"

    def _repr_html_(self) -> str:
        return as_html(
            self, pd.DataFrame({"mean": self.mean, "sd": np.sqrt(np.diag(self.cov))}, self.names)
        )


class Covariance:
    """Some variables of a normal distribution, as the measures see them.

    With `exponents`, `cov` has each variable in units of 2^exponent. So the measures work even on
    columns whose variances no float can hold.
    """

    def __init__(
        self,
        mean: Array,
        cov: Array,
        names: Sequence[Hashable],
        axes: Axes,
        exponents: Array | None = None,
    ) -> None:
        chosen = np.array(axes)
        self.mean = mean[chosen]
        self.names = [names[axis] for axis in axes]
        self._scaled, self._exponents = gaussian.standardised(cov[chosen[:, None], chosen])
        if exponents is not None:
            self._exponents += exponents[chosen]

    @property
    def cov(self) -> Array:
        """In the variables' own units."""
        with np.errstate(over="ignore", under="ignore"):
            cov = gaussian.rescaled(self._scaled, self._exponents)
        is_lost = np.ldexp(cov.diagonal(), -2 * self._exponents) != self._scaled.diagonal()
        if is_lost.any():
            names = listing(self.names[axis] for axis in np.flatnonzero(is_lost))
            raise InputError(
                f"The variance of {names} is too large or too small for a float, so the covariance "
                "cannot be represented. Change its units, to a spread between 1e-150 and 1e+150."
            )
        return cov

    def entropy(self, y: Axes, given: Axes = ()) -> float:
        units = math.log(2) * int(self._exponents[list(y)].sum())
        return gaussian.entropy(self._scaled, y, given) + units

    def information(self, x: Axes, y: Axes, given: Axes = ()) -> float:
        return gaussian.information(self._scaled, x, y, given)


@dataclass
class Moments:
    """Of rows without gaps: `mean` from the `first` row, and the mean scatter about that.

    Unlike sums of powers, these merge without losing digits. Both have each column in units of
    2^exponent.
    """

    first: list[Numbers]
    size: Array
    mean: Array
    scatter: Array
    exponents: Array

    @classmethod
    def of(cls, sample: Sample) -> Moments:
        columns = [_as_numbers(column) for column in sample.columns]
        weights = None if sample.weights is None else sample.weights.values
        exponents = np.zeros(len(columns), dtype=np.int32)
        with np.errstate(over="ignore", invalid="ignore"):
            mean, scatter = _scatter(np.stack([column.floats() for column in columns]), weights)
        variances = scatter.diagonal().tolist()
        if not all(1 / _SAFE_VARIANCE < variance < _SAFE_VARIANCE for variance in variances):
            values = np.stack([column.floats() for column in columns])
            # A column of zeros gets the least unit, so that any other partition's prevails.
            exponents = np.frexp(np.abs(values).max(axis=1, initial=math.ulp(0)))[1]
            mean, scatter = _scatter(np.ldexp(values, -exponents[:, None]), weights)
        first = [column.take(np.zeros(1, dtype=np.intp)) for column in columns]
        return cls(first, size_sums(len(columns[0]), sample.weights), mean, scatter, exponents)

    @classmethod
    def of_parts(cls, sample: Observations) -> Moments:
        return sample.for_last_pass().reduce(cls.of, cls.plus)

    def plus(self, other: Moments) -> Moments:
        exponents = np.maximum(self.exponents, other.exponents)
        our_mean, our_scatter = self._in_units(exponents)
        their_mean, their_scatter = other._in_units(exponents)
        pairs = zip(self.first, other.first, strict=True)
        firsts = np.array([_as_numbers(concatenate(*pair)).floats() for pair in pairs])
        our_first, their_first = np.ldexp(firsts.T, -exponents)
        shift = their_first - our_first + their_mean - our_mean
        ours, theirs = np.array([self.size[0], other.size[0]]) / (self.size[0] + other.size[0])
        between = ours * theirs * np.outer(shift, shift)
        scatter = ours * our_scatter + theirs * their_scatter + between
        mean = our_mean + theirs * shift
        return Moments(self.first, self.size + other.size, mean, scatter, exponents)

    def _in_units(self, exponents: Array) -> tuple[Array, Array]:
        change = self.exponents - exponents
        return np.ldexp(self.mean, change), gaussian.rescaled(self.scatter, change)

    def covariance(self) -> Covariance:
        """The mean and the unbiased covariance."""
        n = size_from(self.size)
        if n < 1 + 1e-9:
            raise InputError("A covariance needs at least two rows that have every value.")
        first = np.ldexp([column.floats()[0] for column in self.first], -self.exponents)
        mean = np.ldexp(first + self.mean, self.exponents)
        names = [column.name for column in self.first]
        cov = self.scatter * (n / (n - 1))
        return Covariance(mean, cov, names, tuple(range(len(names))), self.exponents)


def _scatter(values: Array, weights: Array | None) -> tuple[Array, Array]:
    """The mean from the first row, and the mean scatter. It overwrites `values[column, row]`."""
    # Starting from a value of its own leaves a constant column with a variance of exactly 0.
    values -= values[:, :1].copy()
    mean = np.average(values, axis=1, weights=weights)
    values -= mean[:, None]
    values *= np.sqrt(1 / values.shape[1] if weights is None else weights / weights.sum())
    return mean, values @ values.T


def _as_numbers(column: Column) -> Numbers:
    if not isinstance(column, Numbers):
        return Numbers(column.name, to_floats(column, "A Gaussian's data"))
    column.check_finite()
    return column


def _in_order(labelled: Any, names: list[Hashable]) -> Any:
    same_labels = labelled.index.is_unique and set(labelled.index) == set(names)
    return labelled.loc[names] if same_labels else labelled


def _read_covariance(values: Any) -> Array:
    cov = np.atleast_2d(as_floats(values, "cov"))
    if cov.ndim != 2 or cov.shape[0] != cov.shape[1] or cov.size == 0:
        raise InputError(
            f"cov must be a square matrix, not of shape {np.shape(values)}. For variances, pass "
            "np.diag(...); for observations, use Gaussian.from_data."
        )
    variances = np.diag(cov)
    if (variances < 0).any():
        raise InputError("cov is not a covariance: a variance on its diagonal is negative.")
    scale = np.sqrt(np.where(variances > 0, variances, 1))
    correlation = cov / scale / scale[:, None]
    if not np.allclose(correlation, correlation.T, rtol=0, atol=_TOLERANCE):
        raise InputError("cov is not a covariance: it is not symmetric.")
    if cov[variances == 0].any() or np.linalg.eigvalsh(correlation)[0] < -_TOLERANCE:
        raise InputError(
            "cov is not a covariance: it is not positive semi-definite, so some combination of the "
            "variables would have a negative variance."
        )
    halves = cov / 2  # Their sum cannot overflow.
    symmetric: Array = np.where(cov == cov.T, cov, halves + halves.T)
    return symmetric
