"""Chooses each term's standard error, and the degrees of freedom of its test."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from infotheory.internal import Array
from maxent.glm.cluster_jackknife import leave_out_clusters
from maxent.glm.inference import FitStatistics
from maxent.glm.jackknife import EXACT_FIT, Jackknife
from maxent.glm.likelihood import FittedRows
from maxent.glm.maximum_likelihood import Maximum
from maxent.glm.responses import Response
from maxent.glm.row_jackknife import leave_out_rows
from maxent.glm.terms import Terms
from maxent.glm.weight_types import Weighting, WeightType
from maxent.solvers.linear import inverse_of

# With fewer events than this in all, a sandwich alone can be near 0 by chance.
_FEW_EVENTS = 10
# A share of a term's variance that is smaller than this is rounding.
_LEAST_SHARE = 1e-12
# A mean under this share of the average one is at the edge of the link's domain.
_ON_EDGE = 1e-5
# A term rests on the edge if its variance would be this many times larger without it.
_HELD_BY_EDGE = 1.1

# The types of error that come with no test, each with why and what to do.
UNTESTED = {
    "penalised": "the penalty biases them. Fit with alpha=0 to test them",
    "edge": "they rest on a mean of 0, at the edge of the link's range. Try the default link",
    "one cluster": "they rest on a single cluster, whose own error nothing measures",
}


class Errors(NamedTuple):
    """For each term: its standard error, the degrees of freedom of its t, and the type of error.

    The degrees of freedom are infinite for a normal distribution, and NaN if there is no test.
    """

    std_errors: Array
    df: Array
    types: Array

    @classmethod
    def of(cls, variances: Array, df: Array | float, types: str) -> Errors:
        count = len(variances)
        return cls(np.sqrt(variances), np.full(count, df, float), np.full(count, types))

    def with_df(self, df: float) -> Errors:
        return self._replace(df=np.full(len(self.df), df))

    def without(self, is_lost: Array, reason: str) -> Errors:
        return Errors(
            np.where(is_lost, np.nan, self.std_errors),
            np.where(is_lost, np.nan, self.df),
            np.where(is_lost, reason, self.types),
        )


def model_df(response: type[Response] | Response, df_resid: float) -> float:
    """For the model's own errors: t if the dispersion is estimated, and otherwise normal."""
    return df_resid if response.has_dispersion else math.inf


@dataclass
class ErrorEstimator:
    """The errors of a fit. `origins` were taken off its columns."""

    maximum: Maximum
    origins: Array
    weighting: Weighting
    statistics: FitStatistics

    def errors(self, robust: bool | str, has_clusters: bool) -> Errors:
        """Of the caller's columns, and last the intercept."""
        likelihood = self.maximum.likelihood
        width = likelihood.basis.width
        if not likelihood.totals.rows:
            return Errors.of(np.full(width, np.nan), np.nan, "none")
        if has_clusters:
            errors = self._guarded(self._by_clusters())
        elif robust == "auto":
            errors = self._guarded(self._by_rows())
        else:
            errors = self._hc0() if robust else self._model()
        kept = likelihood.basis.kept
        columns = np.arange(width)
        places = np.searchsorted(kept, columns)
        return Errors(*(field[places] for field in errors)).without(kept[places] != columns, "none")

    @cached_property
    def _terms(self) -> Terms:
        # One wild row sways the deviance far less than it does Pearson's statistic.
        noise = self.statistics.deviance / max(self.statistics.df_resid, 1) or 1.0
        return Terms.of(self.maximum.covariance, noise, self.maximum.likelihood.basis, self.origins)

    @property
    def _is_binary(self) -> bool:
        """A single 0 or 1 has the variance that its mean gives it, so none need be estimated."""
        is_single = self.weighting.type is WeightType.COUNTS and self.weighting.y_is_whole
        return is_single and self.maximum.likelihood.response.takes_shares

    @property
    def _has_few_events(self) -> bool:
        response = self.maximum.likelihood.response
        totals = self.maximum.likelihood.totals
        events, trials = totals.y, float(totals.rows)
        if self.weighting.type.has_scale:
            events, trials = totals.weighted_y, totals.mass
        if response.takes_shares:
            events = min(events, trials - events)
        return self.weighting.y_is_whole and not response.has_dispersion and events < _FEW_EVENTS

    def _model(self) -> Errors:
        response = self.maximum.likelihood.response
        dispersion = self.statistics.dispersion if response.has_dispersion else 1
        df = model_df(response, self.statistics.df_resid)
        return Errors.of(self._terms.variances * dispersion, df, "model")

    def _survey_model(self) -> Errors:
        """If each row has the family's variance, whatever its weight."""
        meat = self.maximum.likelihood.sum_at(
            self.maximum.x, lambda rows: rows.design.gram(rows.curvatures * rows.mass**2)
        )
        return Errors.of(self._terms.sandwich(meat), math.inf, "model")

    def _hc0(self) -> Errors:
        power = 1 if self.weighting.type is WeightType.COUNTS else 2
        meat = self.maximum.likelihood.sum_at(
            self.maximum.x, lambda rows: rows.design.gram(rows.scores**2 * rows.mass**power)
        )
        return Errors.of(self._terms.sandwich(meat), math.inf, "HC0")

    def _by_rows(self) -> Errors:
        maximum = self.maximum
        jackknife = leave_out_rows(maximum.likelihood, maximum.x, self._terms, self.weighting.type)
        errors = self._sandwich(jackknife, "HC3")
        if self.weighting.type.has_scale or self._has_few_events:
            errors = self._at_least_model(errors)
        return errors.with_df(math.inf) if self._is_binary else errors

    def _by_clusters(self) -> Errors:
        maximum = self.maximum
        jackknife = leave_out_clusters(
            maximum.likelihood, maximum.x, self._terms, self.weighting.type
        )
        errors = self._sandwich(jackknife, "CR3")
        if self._has_few_events:
            errors = self._at_least_model(errors)
        return errors.without(np.asarray(jackknife.lone_shares) > EXACT_FIT, "one cluster")

    def _at_least_model(self, errors: Errors) -> Errors:
        model = self._model() if self.weighting.type.has_scale else self._survey_model()
        # An error that is the same but for rounding counts as the model's.
        is_larger = errors.std_errors > model.std_errors * (1 + EXACT_FIT)
        std_errors = np.where(is_larger, errors.std_errors, model.std_errors)
        return Errors(std_errors, errors.df, np.where(is_larger, errors.types, model.types))

    def _sandwich(self, jackknife: Jackknife, name: str) -> Errors:
        """A row that is fitted exactly is taken to be as noisy as the others are."""
        likelihood = self.maximum.likelihood
        df_resid = self.statistics.df_resid
        exact_shares = np.asarray(jackknife.exact_shares)
        least_noise = 1.0
        if not self.weighting.type.has_scale:
            # A heavy row has a larger weighted residual, unless the weights are precisions.
            least_noise = likelihood.totals.mass / likelihood.totals.rows
            exact_shares = np.maximum(exact_shares, jackknife.weighted_exact_shares / least_noise)
        noise = self.statistics.pearson / df_resid if df_resid > 0 else math.nan
        if not likelihood.response.has_dispersion:
            noise = np.fmax(noise, least_noise)
        with np.errstate(all="ignore"):  # One wild row can make the noise infinite.
            borrowed = np.where(exact_shares > _LEAST_SHARE, noise * exact_shares, 0)
        variances = jackknife.variances(self._terms) + borrowed * self._terms.variances
        if df_resid <= 0:
            return Errors.of(variances, model_df(likelihood.response, math.nan), "model")
        df = np.minimum(jackknife.degrees_of_freedom(self._terms, variances), df_resid)
        return Errors.of(variances, df, name)

    def _guarded(self, errors: Errors) -> Errors:
        """Without the tests that would mislead whatever the error."""
        likelihood = self.maximum.likelihood
        if likelihood.l2:
            errors = errors.with_df(math.nan)._replace(types=np.full(likelihood.width, "penalised"))
        if likelihood.response.can_end_on_edge:
            errors = errors.without(self._rests_on_edge(), "edge")
        return errors

    def _rests_on_edge(self) -> Array:
        """At a mean of 0 a row has no variance, and so seems to fix some terms exactly."""
        likelihood = self.maximum.likelihood
        typical = likelihood.start_mean

        def information_off_edge(rows: FittedRows) -> tuple[int, Array]:
            is_on_edge = (rows.y == 0) & (rows.mean < _ON_EDGE * typical)
            mean = np.where(is_on_edge, typical, rows.mean)
            curvatures = rows.slope**2 / rows.response.variance(mean, None)[0]
            return is_on_edge.sum(), rows.design.gram(rows.mass * curvatures)

        count, information = likelihood.sum_at(self.maximum.x, information_off_edge)
        if not count:
            return np.zeros(likelihood.width, bool)
        covariance = inverse_of(likelihood.ridge.added_to(information))(np.eye(likelihood.width))
        released = replace(self._terms, covariance=covariance)
        rests: Array = released.variances > _HELD_BY_EDGE * self._terms.variances
        return rests
