"""`GLM`."""

from __future__ import annotations

import math
import numbers
import warnings
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from infotheory import InputError
from infotheory.internal import (
    Array,
    aliases,
    blas_threads,
    check_choice,
    check_count,
    listing,
    thread_count,
    to_floats,
)
from maxent.designs.conditioning import ColumnBasis
from maxent.designs.observations import read_designs, read_observations, read_offset
from maxent.designs.outline import Outline, check_sizes
from maxent.designs.parameters import Predictors, documented
from maxent.designs.targets import read_target
from maxent.errors import CollinearityWarning, SeparationWarning
from maxent.glm.inference import estimates_of, fit_statistics, intercept_at_zero
from maxent.glm.likelihood import Likelihood
from maxent.glm.links import LINKS
from maxent.glm.maximum_likelihood import Maximum, maximise
from maxent.glm.responses import RESPONSES, Response
from maxent.glm.standard_errors import UNTESTED, ErrorEstimator, model_df
from maxent.glm.weight_types import STATED_TYPES, Weighting, WeightType, read_weighting
from maxent.solvers.minimize import Reason

# The Hessian is dense, and at this width it takes 800 MB.
MOST_COLUMNS = 10_000
# From this many columns on, factoring the Hessian gains from BLAS's threads.
_WIDE = 300
# With this many degrees of freedom, Student's t is the normal distribution to rounding.
_NORMAL_DOF = 1e15
_MOST_NAMES_IN_WARNING = 40
# The results that a fit lacks if it cannot tell what its weights are.
ERRORS = ("std_errors_", "df_tests_", "error_types_")
NEED_WEIGHT_TYPE = ("df_resid_", "dispersion_", "aic_")


class _UnstatedWeightsError(InputError, AttributeError):
    """To `hasattr`, it says that the result is not there."""


@documented
class GLM(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A generalised linear model: g(E[y]) = intercept + X·coef + offset, for a link g.

    The fit minimises deviance / (2·Σ weights) + alpha·‖coef‖² / 2. The first level of a category is
    the reference.

    Parameters
    ----------
    family : {"gaussian", "binomial", "poisson", "gamma"}
        The distribution of y.
    link : str, optional
        With the default first, "identity" or "log" for the Gaussian family, "logit" or "probit" for
        the binomial, "log" or "identity" for the Poisson, and "log" or "inverse" for the gamma.
    alpha : float, default 0
        The ridge penalty, as in scikit-learn's `PoissonRegressor`.
    robust : "auto" or bool, default "auto"
        With "auto", each standard error is the larger of the model's and the HC3 sandwich, and each
        test has its own degrees of freedom. With survey weights, or fractional ones of no stated
        type, it is the sandwich. False gives the model's errors, as R does, and True gives HC0.
    weight_type : {"counts", "survey", "precision"}, optional
        What `sample_weight` is: how many observations a row is, how many it stands for on any
        scale, or how many it is the mean of. Whole weights could be any of those, so without it
        `summary` raises, unless they are all 1 or are the trials behind binomial shares.
    tol : float, default 1e-8
        A fit stops once it has checked that the score is this near 0, in units of a typical row's.
        Otherwise it warns.
    max_iter : int, default 200
        The most iterations of each run of Newton's method.
    {shared}

    Attributes
    ----------
    coef_ : array
        A coefficient for each column. It is 0 for a column that was left out.
    intercept_ : float
        The linear predictor at a row of zeros.
    estimates_, std_errors_ : array
        As `summary` shows them, with the intercept first.
    df_tests_, error_types_ : array
        In the same order, the degrees of freedom of each test, and which error it uses.
    deviance_, aic_, dispersion_, df_resid_ : float
        As R computes them. The dispersion is Pearson's.
    link_ : str
        The link in use.
    n_iter_ : int
        How many iterations the fit took.

    References
    ----------
    Nelder and Wedderburn (1972), Generalized linear models.

    Examples
    --------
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
        robust: bool | str = "auto",
        *,
        weight_type: str | None = None,
        tol: float = 1e-8,
        max_iter: int = 200,
        n_jobs: int | None = None,
    ) -> None:
        self.family = family
        self.link = link
        self.alpha = alpha
        self.robust = robust
        self.weight_type = weight_type
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    @documented
    def fit(
        self,
        X: Predictors,
        y: aliases.Vector,
        sample_weight: aliases.Vector | None = None,
        offset: aliases.Vector | None = None,
        clusters: aliases.Vector | None = None,
    ) -> Self:
        """Find the coefficients. The arguments may be Dask collections, all from one DataFrame.

        Parameters
        ----------
        X : array, sparse matrix, DataFrame or list of dicts
            Numbers are used as they are, and each label makes a column of 0 and 1.
        y : vector
            The response, within the family's support. A binomial one may be shares.
        sample_weight : vector, optional
            A weight of at least 0 for each row, of the model's `weight_type`.
        clusters : vector, optional
            A label for each row. Rows with the same label may depend on each other, and the errors
            are then those of the cluster jackknife (CR3).
        {shared}

        Returns
        -------
        GLM
            This model, fitted.
        """
        response = self._checked_response()
        threads = thread_count(self.n_jobs)
        has_clusters = clusters is not None
        if has_clusters and not self.robust:
            raise InputError("With robust=False the errors ignore clusters. Leave one of them out.")
        arguments = {"X": X, "y": y, "sample_weight": sample_weight}
        arguments |= {"offset": offset, "clusters": clusters}
        likelihood, origins, weighting = self._read(arguments, response, threads)
        is_ambiguous = weighting.type is WeightType.UNSTATED_WHOLE
        errors = None
        with blas_threads(1 if likelihood.width < _WIDE else threads):
            maximum = maximise(likelihood, origins, self.tol, self.max_iter)
            statistics = fit_statistics(likelihood, maximum, weighting)
            estimates = estimates_of(maximum, origins)
            # A cluster is left out whole, so the errors of survey weights hold for every type.
            if has_clusters or not is_ambiguous:
                estimator = ErrorEstimator(maximum, origins, weighting, statistics)
                errors = estimator.errors(self.robust, has_clusters)
            self.intercept_ = intercept_at_zero(maximum.coefficients, origins)
        places = np.argsort(self.encoder_.order)
        intercept_first = np.append(-1, places)
        self.coef_ = maximum.coefficients[places]
        self.estimates_ = estimates[intercept_first]
        self.n_iter_ = maximum.iterations
        self.deviance_ = statistics.deviance
        for name in (*ERRORS, *NEED_WEIGHT_TYPE):
            self.__dict__.pop(name, None)
        if not is_ambiguous:
            self.df_resid_ = statistics.df_resid
            self.dispersion_ = statistics.dispersion
            self.aic_ = statistics.aic
        if errors is not None:
            self.std_errors_, self.df_tests_, self.error_types_ = (
                field[intercept_first] for field in errors.without(np.isinf(estimates), "none")
            )
        self._warn(maximum)
        return self

    def __getattr__(self, name: str) -> Any:
        """Python calls it only for an attribute that is not there."""
        if name in (*ERRORS, *NEED_WEIGHT_TYPE) and "coef_" in vars(self):
            raise _UnstatedWeightsError(
                f"{name} depends on what the weights are, and whole numbers do not tell. Fit with "
                "GLM(weight_type=...): 'counts' if a row is that many observations, 'survey' if it "
                "is one that stands for more, or 'precision' if it is a mean, a share or a rate."
            )
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "weight_type" not in state:
            upgrade(self)

    def _checked_response(self) -> Response:
        """It checks the parameters, and sets `link_`."""
        check_choice("family", self.family, RESPONSES)
        links = RESPONSES[self.family].links
        self.link_ = self.link or links[0]
        check_choice(f"for the {self.family} family, link", self.link_, links)
        check_count("max_iter", self.max_iter)
        check_choice("weight_type", self.weight_type, [None, *STATED_TYPES])
        if isinstance(self.robust, str) and self.robust != "auto":
            raise InputError(f"robust must be 'auto', True or False, not {self.robust!r}.")
        if not 0 <= self.alpha < math.inf:
            raise InputError(f"alpha must be finite and at least 0, not {self.alpha!r}.")
        return RESPONSES[self.family](self.link_)

    def _read(
        self, arguments: dict[str, Any], response: Response, threads: int
    ) -> tuple[Likelihood, Array, Weighting]:
        """The origins are what was taken off the columns. It sets `encoder_`."""
        with blas_threads(1):
            self.encoder_, design_of = read_designs(
                self, arguments["X"], drops_first=True, takes_texts=False
            )
        width = len(self.encoder_.names) + 1
        if width > MOST_COLUMNS:
            raise InputError(f"X makes {width:,} columns, past the limit of {MOST_COLUMNS:,}.")
        parts = read_observations(arguments, design_of, partial(_read_y, self.family, response))
        parts = parts.map(lambda rows: rows.where(rows.mass > 0)).kept()
        designs = parts.map(lambda rows: rows.design)
        outline = Outline.of(designs)
        check_sizes(designs, outline, self.encoder_, has_penalty=self.alpha > 0)
        origins = outline.origins
        parts, weighting = read_weighting(parts, response, self.weight_type)
        parts = parts.map(lambda rows: rows.less(origins))
        likelihood = Likelihood(parts, ColumnBasis.plain(width), response, l2=0.0, n_jobs=threads)
        if self.alpha:
            likelihood = replace(likelihood, l2=self.alpha * likelihood.totals.mass)
        return likelihood, origins, weighting

    def _warn(self, maximum: Maximum) -> None:
        is_left_out = np.isnan(self.estimates_)
        if is_left_out.any():
            names = listing(self._terms()[is_left_out])
            message = f"{names} repeat earlier columns, and are left out."
            warnings.warn(message, CollinearityWarning, stacklevel=3)
        is_unbounded = np.isinf(self.estimates_)
        if is_unbounded.any():
            names = listing(self._terms()[is_unbounded], _MOST_NAMES_IN_WARNING)
            message = (
                f"Some rows are predicted perfectly, so {names} have no finite "
                "estimate. The other coefficients and all predictions hold. Merge rare levels, or "
                "pass alpha= above 0, for finite ones."
            )
            warnings.warn(message, SeparationWarning, stacklevel=3)
        if maximum.reason is not Reason.CONVERGED:
            is_default = self.link_ == RESPONSES[self.family].links[0]
            advice = "Look for outliers in X and y" if is_default else "Try the default link"
            message = (
                f"It did not converge in {maximum.iterations} iterations: "
                f"{maximum.reason.value}. {advice}."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _terms(self) -> pd.Index:
        return pd.Index(["intercept", *self.encoder_.names], name="term", tupleize_cols=False)

    @documented
    def predict(self, X: Predictors, offset: aliases.Vector | None = None) -> Array:
        """The mean of y. Without `offset`, it is at an offset of 0, such as a rate.

        Parameters
        ----------
        {shared}

        Returns
        -------
        array
            A mean for each row.
        """
        check_is_fitted(self, "coef_")
        design = self.encoder_.transform(self, X)
        eta = design.dot(np.append(self.coef_[self.encoder_.order], self.intercept_))
        offsets = read_offset(offset, design.rows)
        with np.errstate(over="ignore"):
            return LINKS[self.link_].mean(eta if offsets is None else eta + offsets)[0]

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Each coefficient with its Wald test and interval.

        They use Student's t, with the degrees of freedom in `df_tests_`.

        Parameters
        ----------
        level : float, default 0.95
            The confidence of the intervals.

        Returns
        -------
        DataFrame
            By term: `coef`, `std_err`, `statistic`, `pvalue`, `low` and `high`. A coefficient is
            NaN if its column was left out, and infinite under separation. `attrs["errors"]` says
            which error each term has. A test that would not hold is NaN, with a warning.

        Examples
        --------
        >>> model = GLM("poisson").fit([[0], [1]], [2, 6])
        >>> model.summary().loc["x0", ["coef", "std_err"]].round(3).tolist()
        [1.099, 0.816]
        """
        check_is_fitted(self, "coef_")
        if not (isinstance(level, numbers.Real) and 0 < float(level) < 1):
            raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
        df = np.minimum(self.df_tests_, _NORMAL_DOF)
        with np.errstate(all="ignore"):
            statistic = np.where(np.isnan(df), np.nan, self.estimates_ / self.std_errors_)
            half_width = special.stdtrit(df, (1 + level) / 2) * self.std_errors_
        lower = -np.abs(statistic)
        tail = np.where(df < _NORMAL_DOF, special.stdtr(df, lower), special.ndtr(lower))
        columns = {
            "coef": self.estimates_,
            "std_err": self.std_errors_,
            "statistic": statistic,
            "pvalue": 2 * tail,
            "low": self.estimates_ - half_width,
            "high": self.estimates_ + half_width,
        }
        table = pd.DataFrame(columns, self._terms())
        table.attrs["errors"] = dict(zip(table.index, self.error_types_.tolist(), strict=True))
        for error_type, reason in UNTESTED.items():
            if len(untested := table.index[self.error_types_ == error_type]):
                warnings.warn(f"{listing(untested)} have no test: {reason}.", stacklevel=2)
        return table

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        # Tags are read before `fit` can refuse an unknown family.
        if isinstance(self.family, str) and self.family in RESPONSES:
            tags.target_tags.positive_only = RESPONSES[self.family].is_nonnegative
        return tags


def upgrade(model: GLM) -> None:
    """Give a model of version 0.2.0 what it lacks. Its parameters and summary stay as they were."""
    if "std_errors_" in vars(model):
        df = math.inf if model.robust else model_df(RESPONSES[model.family], model.df_resid_)
        model.df_tests_ = np.full(model.std_errors_.shape, df, float)
        error_type = "HC0" if model.robust else "model"
        model.error_types_ = np.where(np.isfinite(model.estimates_), error_type, "none")
    model.weight_type = None


def _read_y(family: str, response: Response, y: aliases.Vector) -> Array:
    values = to_floats(read_target(y), "Unknown label type: y")
    is_valid = response.is_valid(values)
    if not is_valid.all():
        raise InputError(
            f"For the {family} family y must be {response.support}, but it has "
            f"{values[~is_valid][0]:g}. Choose another family, or drop those rows."
        )
    return values
