"""Generalised linear models."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import linear_model

import maxent as me
from benchmarks.harness import Comparison, Data, close, measure, row


def _against_scikit_learn(family: str, rows: int, columns: int, target: float) -> Comparison:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    mean = np.exp(X @ rng.normal(scale=0.1, size=columns))
    y, kind, options = {
        "poisson": (rng.poisson(mean), linear_model.PoissonRegressor, {"alpha": 0}),
        "gamma": (rng.gamma(2, mean / 2), linear_model.GammaRegressor, {"alpha": 0}),
        "binomial": (
            rng.random(rows) < mean / (1 + mean),
            linear_model.LogisticRegression,
            {"C": 1e30},
        ),
        "gaussian": (rng.normal(np.log(mean)), linear_model.LinearRegression, None),
    }[family]
    peers = (
        [kind()]
        if options is None
        else [kind(solver=s, tol=1e-8, **options) for s in ("lbfgs", "newton-cholesky")]
    )
    peer = min(
        (measure(lambda own=own: own.fit(X, y)) for own in peers), key=lambda own: own.seconds
    )
    return Comparison(
        f"`GLM`, {family}, {rows:,} × {columns}",
        f"`{kind.__name__}`, {getattr(peer.answer, 'solver', 'least squares')}",
        target,
        lambda: me.GLM(family).fit(X, y),
        peer,
        lambda ours, theirs: close(1e-6)(ours.coef_, np.ravel(theirs.coef_)),
        None if target else math.inf,
    )


@row("13")
def poisson(data: Data) -> Iterator[Comparison]:
    yield _against_scikit_learn("poisson", 500_000, 50, 2)


@row("glm")
def other_models(data: Data) -> Iterator[Comparison]:
    for family in ("gaussian", "binomial", "gamma"):
        yield _against_scikit_learn(family, 500_000, 50, 0)
    yield _against_scikit_learn("poisson", 100, 5, 0)
    from glum import GeneralizedLinearRegressor

    flights = data.read("flights.csv.gz").dropna(subset="air_time")
    X = (
        flights[["carrier", "origin", "dest", "month"]]
        .astype("category")
        .assign(hour=flights["hour"])
    )
    y = flights["air_time"]
    peer = GeneralizedLinearRegressor(family="gamma", drop_first=True, gradient_tol=1e-8)

    def agree(ours: Any, theirs: Any) -> None:
        np.testing.assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-4)

    job = "`GLM`, gamma, flights with category columns"
    yield Comparison(
        job, "glum", 0, lambda: me.GLM("gamma").fit(X, y), lambda: peer.fit(X, y), agree, math.inf
    )
