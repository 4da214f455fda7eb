"""Maximum-entropy distributions."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import logsumexp, ndtr

import maxent as me
from benchmarks.harness import Comparison, Data, Measured, close, measure, row

_STATES, _CONSTRAINTS = 1_000_000, 20


def _same_distribution(ours: np.ndarray, theirs: np.ndarray) -> None:
    """The peers stop well short of 1e-9, so this allows for their error."""
    assert np.abs(ours / ours.sum() - theirs.ravel() / theirs.sum()).sum() < 1e-4


@row("11")
def many_states(data: Data) -> Iterator[Comparison]:
    import entropy_pooling

    rng = np.random.default_rng(0)
    features = np.vstack([np.ones(_STATES), rng.normal(size=(_CONSTRAINTS, _STATES))])
    targets = np.append(1, rng.normal(scale=0.1, size=_CONSTRAINTS))
    prior = np.full((_STATES, 1), 1 / _STATES)
    state = me.Finite(range(_STATES))
    constraints = [
        me.E(state.apply(lambda _, values=values: values)) == target
        for values, target in zip(features[1:], targets[1:], strict=True)
    ]

    df = pd.DataFrame(features[1:].T)
    means = dict(enumerate(targets[1:]))
    ours = {
        "fit": (measure(lambda: me.fit(constraints)), lambda result: result.pmf(state.values)),
        "reweight": (measure(lambda: me.reweight(df, means)), lambda result: result.weights),
    }
    for solver, target in (("TNC", 2), ("L-BFGS-B", 0)):
        peer = measure(
            lambda s=solver: entropy_pooling.ep(prior, features, targets[:, None], method=s)
        )
        for name, (timed, shares) in ours.items():
            yield Comparison(
                f"`{name}`, 1,000,000 states, 20 constraints",
                f"entropy-pooling, {'its default' if target else solver}",
                target,
                timed,
                peer,
                lambda result, theirs, shares=shares: _same_distribution(shares(result), theirs),
            )


@row("small")
def small_fits(data: Data) -> Iterator[Comparison]:
    faces, die = np.arange(1, 7), me.Finite(range(1, 7))
    peer = measure(lambda: minimize(lambda x: logsumexp(x * faces) - 4.5 * x[0], [0.0]))
    name = "`scipy.optimize.minimize` on the die's dual"
    yield Comparison(
        "`fit`, the die",
        name,
        1,
        lambda: me.fit(me.E(die) == 4.5),
        peer,
        lambda ours, theirs: close(1e-5)(ours.multipliers, theirs.x),
    )
    moments = np.cumprod((2 + np.arange(12)) / (7 + np.arange(12)))
    yield Comparison(
        "`from_moments`, 12 moments of Beta(2, 5)",
        name,
        1 / 50,
        lambda: me.from_moments(moments, (0, 1)),
        peer,
        lambda ours, _: close(1e-6)(ours.entropy(), -0.4843373849),
        math.inf,
    )


def _error_of(*constraints: Any) -> Exception:
    try:
        me.fit(*constraints)
    except (me.InfeasibleError, me.ConvergenceError) as error:
        return error
    raise AssertionError("The fit was expected to fail.")


def _says(error: Exception, words: str) -> None:
    assert words in str(error), error


@row("refusals")
def refusals(data: Data) -> Iterator[Comparison]:
    """No peer does these, so each is set against the time that a user should have to wait."""
    spot, volatility, strikes = 100, 0.25, np.arange(50, 151, 5)
    upper = np.log(spot / strikes) / volatility + volatility / 2
    prices = spot * ndtr(upper) - strikes * ndtr(upper - volatility)
    prices[strikes == 105] += 0.5
    s, k = me.Real(0, np.inf, name="s"), me.Integers(0, np.inf)
    quotes = [
        me.E(np.maximum(s - strike, 0)) == price
        for strike, price in zip(strikes, prices, strict=True)
    ]
    yield Comparison(
        "`fit`, one arbitrage among 21 option quotes",
        "two seconds",
        1,
        lambda: _error_of(me.E(s) == spot, quotes),
        Measured("s - 105", 2.0),
        _says,
        math.inf,
    )
    yield Comparison(
        "`fit`, past the limit on integers summed one by one",
        "one second",
        1,
        lambda: _error_of(me.E(k) == 1_000_000, me.P(k % 2 == 0) == 0.6),
        Measured("limit of 2,097,152 integers", 1.0),
        _says,
        math.inf,
    )
