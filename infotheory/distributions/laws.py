"""Distributions from other libraries, which are known by their methods alone.

A law has `entropy`, and `logpmf` or `logpdf`. If it is of one number it has `ppf` or `icdf` too.
What has `to_pmf` or `to_scipy` stands for what that gives.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from infotheory.columns.column import Labels, Numbers
from infotheory.columns.encoding import to_labels
from infotheory.columns.sample import Axes
from infotheory.distributions.discrete import Counts
from infotheory.distributions.gaussian import Gaussian
from infotheory.distributions.table import Table
from infotheory.errors import InputError
from infotheory.runtime.arrays import Array

# Quantiles are asked for up to this close to 0 and 1, which is about as close as floats get to 1.
_TAIL = 1e-15
# Listing this many values of a discrete law takes a few seconds.
_MOST_LISTED = 10_000_000
# Means are sums over evenly spaced log-odds of the quantiles. A kink leaves an error of about 1e-7.
_STEP = 1 / 256
# A mean is refused if the tails beyond this share, or points where floats fail, add more than this.
_FAR_TAIL = 1e-13
_NEGLIGIBLE = 1e-5


def as_distribution(value: Any) -> Any:
    """Anything else is returned as it is."""
    kind = type(value)  # A Series has an attribute for each label, but its class does not.
    if kind is Counter:
        return Counts(value)
    if not hasattr(kind, "entropy"):
        return value
    if hasattr(kind, "to_pmf"):
        return value.to_pmf()
    frozen = value.to_scipy() if hasattr(kind, "to_scipy") else value
    if not (hasattr(frozen, "logpdf") or hasattr(frozen, "logpmf")):
        return value
    if type(frozen).__name__ == "multivariate_normal_frozen":
        return Gaussian(cov=frozen.cov, mean=frozen.mean)
    return Law(value, frozen)


def is_continuous_law(frozen: object) -> bool:
    """SciPy's classes may have both `logpdf` and `logpmf`, so it is their family that tells."""
    ancestors = type(getattr(frozen, "dist", frozen)).__mro__
    is_discrete = any("discrete" in ancestor.__name__.lower() for ancestor in ancestors)
    return hasattr(frozen, "logpdf") and not is_discrete


class Law:
    """`frozen` has the methods, and `stated` is what the caller passed."""

    def __init__(self, stated: Any, frozen: Any) -> None:
        self.stated = stated
        self._frozen = frozen
        self._quantiles = getattr(frozen, "ppf", None) or getattr(frozen, "icdf", None)
        # Of several variables, only the entropy of them all is known.
        self.names: list[Hashable] = [0] if self._quantiles else [0, 1]
        self.is_discrete = not is_continuous_law(frozen)
        try:
            entropy = np.asarray(stated.entropy(), dtype=np.float64)
        except TypeError:
            raise InputError(
                "A SciPy distribution needs its parameters, as in poisson(3)."
            ) from None
        if entropy.size > 1 or np.isnan(entropy):
            raise InputError("A SciPy distribution must have one valid value for each parameter.")
        self._entropy = float(entropy.item())

    def entropy(self, y: Axes, given: Axes = ()) -> float:
        if given or len(set(y)) < len(self.names):
            raise self._unknown()
        return self._entropy

    def information(self, x: Axes, y: Axes, given: Axes = ()) -> float:
        raise self._unknown()

    def has_formula_for(self, other: Law) -> bool:
        """Whether they are of one family, which knows their divergence."""
        return type(self.stated) is type(other.stated) and hasattr(self.stated, "kl_divergence")

    def log_density(self, values: Array) -> Array:
        """For a discrete law, the log of the probability."""
        if self._quantiles is None:
            raise self._unknown()
        with np.errstate(all="ignore"):
            density = self._frozen.logpmf if self.is_discrete else self._frozen.logpdf
            return np.asarray(density(values), dtype=np.float64)

    def support(self) -> Array:
        return self._at(np.array([0.0, 1.0]))

    def table(self) -> Table:
        """Of a discrete law, without its far tails."""
        values = getattr(getattr(self._frozen, "dist", self._frozen), "xk", None)
        low, high = self._at(np.array([_TAIL, 1 - _TAIL]))
        if values is not None:  # SciPy lists those of `rv_discrete(values=...)`.
            values = values + (low - values[0])
        elif high - low < _MOST_LISTED:
            values = np.arange(low, high + 1)
        else:
            raise InputError(f"This distribution has over {_MOST_LISTED:,} values. Pass a sample.")
        probabilities = np.exp(self.log_density(values))
        labels: Labels = to_labels(Numbers(0, values[probabilities > 0]))
        return Table([labels], probabilities[probabilities > 0], counted=False)

    def mean_of(self, function: Callable[[Array], Array]) -> float:
        """Of a continuous law."""
        reach = -math.log(_TAIL)
        shares = 1 / (1 + np.exp(np.arange(-reach, reach, _STEP)))
        mass = _STEP * shares * (1 - shares)
        with np.errstate(all="ignore"):
            values = function(self._at(shares))
        is_finite = np.isfinite(values)
        if mass[values == math.inf].sum() > _NEGLIGIBLE:
            return math.inf
        terms = mass * np.where(is_finite, values, 0)
        doubt = (
            mass[~is_finite].sum() + np.abs(terms[np.minimum(shares, 1 - shares) < _FAR_TAIL]).sum()
        )
        if doubt > _NEGLIGIBLE * max(abs(terms.sum()), 1):
            raise InputError(
                "The divergence depends on tails that floats cannot reach, and may be infinite."
            )
        return float(terms.sum())

    def _at(self, shares: Array) -> Array:
        if self._quantiles is None:
            raise self._unknown()
        return np.asarray(self._quantiles(shares), dtype=np.float64)

    def _unknown(self) -> InputError:
        return InputError(
            f"This measure of a {type(self.stated).__name__} has no formula here. Pass a sample "
            "from it, an it.Pmf or an it.Gaussian."
        )
