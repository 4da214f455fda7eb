"""`GLM`."""

from __future__ import annotations

import math
import warnings
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from infotheory import InputError
from infotheory.internal import (
    Array,
    blas_threads,
    check_choice,
    check_count,
    is_whole,
    listing,
    thread_count,
    to_floats,
)
from maxent.designs.conditioning import ColumnBasis
from maxent.designs.observations import read_designs, read_observations, read_offset
from maxent.designs.outline import Outline, check_sizes
from maxent.designs.targets import read_target
from maxent.errors import CollinearityWarning, SeparationWarning
from maxent.glm.likelihood import Fitted, Likelihood
from maxent.glm.links import LINKS, RESPONSES
from maxent.glm.maximum_likelihood import Fit, maximise
from maxent.solvers.minimize import Reason

MOST_COLUMNS = 10_000
# From this many columns on, factoring the Hessian gains from BLAS's threads.
_WIDE = 300


class GLM(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A generalised linear model (Nelder and Wedderburn, 1972). `predict` gives the mean.

    The families and their links, default first, are "gaussian" (identity, log), "binomial" (logit,
    probit), "poisson" (log, identity) and "gamma" (log, inverse). `alpha` is a ridge penalty, as in
    `PoissonRegressor`, and `robust=True` gives sandwich (HC0) standard errors.

    Whole weights are repeated rows. Any others, and the trials behind binomial shares, are R's
    prior weights. The first level of a category is the reference.

    A fit stops once it has checked that the score is within `tol` of 0, in units of a typical
    row's, and otherwise warns. `n_jobs` limits the threads, by default to every allowed core.

    >>> model = GLM("poisson").fit([[0], [1]], [2, 6])
    >>> np.exp([model.intercept_, *model.coef_]).round(6)
    array([2., 3.])
    """

    n_jobs: int | None = None  # For pickles that lack it.

    def __init__(
        self,
        family: str = "gaussian",
        link: str | None = None,
        alpha: float = 0.0,
        robust: bool = False,
        *,
        tol: float = 1e-8,
        max_iter: int = 200,
        n_jobs: int | None = None,
    ) -> None:
        self.family = family
        self.link = link
        self.alpha = alpha
        self.robust = robust
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """`offset` is added to η, as a log exposure is. The arguments may be Dask collections."""
        check_choice("family", self.family, RESPONSES)
        response = RESPONSES[self.family]
        self.link_ = self.link or response.links[0]
        check_choice(f"for the {self.family} family, link", self.link_, response.links)
        check_count("max_iter", self.max_iter)
        if not 0 <= self.alpha < math.inf:
            raise InputError(f"alpha must be finite and at least 0, not {self.alpha!r}.")
        threads = thread_count(self.n_jobs)
        with blas_threads(1):
            self.encoder_, design_of = read_designs(self, X, drops_first=True, takes_texts=False)
        if (width := len(self.encoder_.names) + 1) > MOST_COLUMNS:
            raise InputError(f"X makes {width:,} columns, past the limit of {MOST_COLUMNS:,}.")
        arguments = {"X": X, "y": y, "sample_weight": sample_weight, "offset": offset}
        parts = read_observations(arguments, design_of, partial(_read_response, self.family))
        parts = parts.map(lambda rows: rows.where(rows.mass > 0)).kept()
        outline = Outline.of(designs := parts.map(lambda rows: rows.design))
        check_sizes(designs, outline, self.encoder_, has_penalty=self.alpha > 0)
        origins = outline.origins
        parts = parts.map(lambda rows: rows.less(origins))
        whole = Likelihood(parts, ColumnBasis.plain(width), self.family, self.link_, 0.0, threads)
        if self.alpha:
            whole = replace(whole, strength=self.alpha * whole.facts.mass)
        with blas_threads(1 if width < _WIDE else threads):
            fit = maximise(whole, origins, self.tol, self.max_iter)
            places = np.argsort(self.encoder_.order)
            self.coef_, self.intercept_ = fit.x[places], float(fit.x[-1] - origins @ fit.x[:-1])
            self.n_iter_ = fit.iterations
            self._describe(whole, fit, origins)
        self._warn(fit)
        return self

    def _describe(self, whole: Likelihood, fit: Fit, origins: Array) -> None:
        """Deviance, AIC, dispersion and standard errors, as R computes them."""
        own, x, response = fit.likelihood, fit.best, whole.response
        rank = whole.width - len(fit.collinear)
        odd_y, odd_mass = whole.parts.sum(
            lambda rows: (1 - is_whole(rows.y), 1 - is_whole(rows.mass))
        )
        has_trials = self.family == "binomial" and odd_y > 0
        is_repeats = not odd_mass and not has_trials
        n = whole.facts.mass if is_repeats else float(whole.facts.rows)
        self.df_resid_ = n - rank
        half_deviance, pearson = own.total(_discrepancies, x) if own.facts.rows else (0, 0)
        self.deviance_ = max(2 * float(half_deviance), 0.0)
        self.dispersion_ = float(pearson) / self.df_resid_ if self.df_resid_ > 0 else math.nan
        misfit = (
            _misfit(own, x, self.deviance_, n, is_repeats, has_trials) if own.facts.rows else 0.0
        )
        self.aic_ = 2 * (rank + response.has_dispersion) + misfit
        covariance = fit.covariance.copy()
        if self.robust and own.facts.rows:
            power = 1 if is_repeats else 2
            meat = own.total(lambda p: p.design.gram(p.scores**2 * p.mass**power), x)
            covariance = covariance @ meat @ covariance
        elif response.has_dispersion:
            covariance *= self.dispersion_
        # Back from the solver's columns to the caller's, with the intercept first.
        basis, to_intercept = own.basis, np.append(-origins, 1)
        variances, at_zero = np.full(len(fit.x), np.nan), basis.restate(to_intercept)
        variances[basis.kept] = np.diag(basis.expand(basis.expand(covariance).T))[basis.kept]
        variances[-1] = at_zero @ covariance @ at_zero
        errors = np.sqrt(np.abs(variances))
        shown, direction = np.append(fit.x[:-1], self.intercept_), fit.direction.copy()
        drift = float(to_intercept @ direction)
        is_rounding = abs(drift) <= 1e-7 * float(np.abs(to_intercept) @ np.abs(direction))
        direction[-1] = 0 if is_rounding else drift
        shown[fit.collinear] = np.nan
        unbounded = direction != 0
        shown[unbounded], errors[unbounded] = np.copysign(np.inf, direction[unbounded]), np.nan
        order = np.append(-1, np.argsort(self.encoder_.order))
        self.estimates_, self.std_errors_ = shown[order], errors[order]

    def _warn(self, fit: Fit) -> None:
        if (is_left_out := np.isnan(self.estimates_)).any():
            message = (
                f"{listing(self._names()[is_left_out])} repeat earlier columns, and are left out."
            )
            warnings.warn(message, CollinearityWarning, stacklevel=3)
        if (is_unbounded := np.isinf(self.estimates_)).any():
            unbounded = self._names()[is_unbounded]
            message = (
                f"Some rows are predicted perfectly, so {listing(unbounded, 40)} have no finite "
                "estimate. The other coefficients and all predictions hold. Merge rare levels, or "
                "pass alpha= above 0, for finite ones."
            )
            warnings.warn(message, SeparationWarning, stacklevel=3)
        if fit.reason is not Reason.CONVERGED:
            is_default = self.link_ == RESPONSES[self.family].links[0]
            advice = "Look for outliers in X and y" if is_default else "Try the default link"
            message = (
                f"It did not converge in {fit.iterations} iterations: {fit.reason.value}. {advice}."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _names(self) -> pd.Index:
        return pd.Index(["intercept", *self.encoder_.names], name="term", tupleize_cols=False)

    def predict(self, X: Any, offset: Any = None) -> Array:
        """The mean of y. Without `offset`, it is at an offset of 0, such as a rate."""
        check_is_fitted(self, "coef_")
        design = self.encoder_.transform(self, X)
        eta = design.dot(np.append(self.coef_[self.encoder_.order], self.intercept_))
        offsets = read_offset(offset, design.rows)
        with np.errstate(over="ignore"):
            mean: Array = LINKS[self.link_].mean(eta if offsets is None else eta + offsets)[0]
        return mean

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Each coefficient with its Wald test and interval: by t if the dispersion is estimated.

        A coefficient is NaN if its column was left out, and infinite under separation.
        """
        check_is_fitted(self, "coef_")
        is_t = RESPONSES[self.family].has_dispersion and not self.robust
        dof = self.df_resid_ if is_t else math.inf
        with np.errstate(all="ignore"):
            statistic = self.estimates_ / self.std_errors_
            half = special.stdtrit(min(dof, 1e15), (1 + level) / 2) * self.std_errors_
        far = -np.abs(statistic)
        tail = special.stdtr(dof, far) if is_t else special.ndtr(far)
        columns = {
            "coef": self.estimates_,
            "std_err": self.std_errors_,
            "statistic": statistic,
            "pvalue": 2 * tail,
            "low": self.estimates_ - half,
            "high": self.estimates_ + half,
        }
        return pd.DataFrame(columns, self._names())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.positive_only = self.family != "gaussian"
        return tags


def _read_response(family: str, y: Any) -> Array:
    values, response = to_floats(read_target(y), "Unknown label type: y"), RESPONSES[family]
    if not np.all(is_valid := response.is_valid(values)):
        raise InputError(
            f"For the {family} family y must be {response.support}, but it has "
            f"{values[~is_valid][0]:g}. Choose another family, or drop those rows."
        )
    return values


def _discrepancies(part: Fitted) -> Array:
    """Half the deviance, and Pearson's χ²."""
    excess = part.losses - part.response.loss(part.y, part.y, 1 - part.y)
    return np.array(
        [(part.mass * own).sum() for own in (excess, part.residuals**2 / part.variances)]
    )


def _misfit(
    own: Likelihood, x: Array, deviance: float, n: float, is_repeats: bool, has_trials: bool
) -> float:
    """-2·log-likelihood, with the dispersion that R's AIC uses."""
    family = own.family
    if own.response.has_dispersion and deviance == 0:
        return -math.inf
    if family == "gaussian":
        precision = 0.0 if is_repeats else own.parts.sum(lambda rows: np.log(rows.mass).sum())
        return n * (math.log(2 * math.pi * deviance / n) + 1) - float(precision)
    shape = own.facts.mass / deviance if family == "gamma" else 1.0

    def log_likelihood(part: Fitted) -> float:
        y, mass = part.y, part.mass
        constants = 0 * y
        if family == "gamma":
            constants = mass * (
                shape * math.log(shape) - math.lgamma(shape) + (shape - 1) * np.log(y)
            )
        elif family == "poisson":
            constants = -mass * special.gammaln(y + 1)
        elif has_trials:
            constants = -np.log1p(mass) - special.betaln(mass * y + 1, mass * (1 - y) + 1)
        return float((constants - shape * mass * part.losses).sum())

    return -2 * float(own.total(log_likelihood, x))
