"""Mass and means at the edge of converging, and beyond the range of floats."""

import math

import numpy as np
import pytest
from scipy import special, stats

import maxent as me
from maxent import E, Real, Var, fit

INF = math.inf
X, T, U, SIZE = Real(), Real(0, INF), Real(0, 1), Real(1, INF)
WAIT, NORMAL = fit(E(T) == 2), fit(E(X) == 0, Var(X) == 1)


def close(value, rel=1e-8):
    return pytest.approx(value, rel=rel, abs=0, nan_ok=True)


@pytest.mark.parametrize(
    ("fitted", "expression", "truth"),
    [
        (WAIT, np.exp(0.499 * T), 500),
        (WAIT, np.cosh(0.495 * T), 1 / (1 - 0.99**2)),
        (WAIT, T.apply(lambda t: np.exp(0.45 * t)), 10),
        (WAIT, np.exp(T / 2), INF),
        (WAIT, -np.exp(0.501 * T), -INF),
        (WAIT, T**-0.995, special.gamma(0.005) / 2**0.995),
        (WAIT, 1 / T, INF),
        (WAIT, np.log(np.maximum(T - 3, 0)), -INF),
        (NORMAL, np.exp(0.495 * X**2), 10),
        (NORMAL, np.exp(25 * X), math.exp(312.5)),
        (NORMAL, 1 / X, math.nan),
    ],
    ids=lambda value: repr(value) if hasattr(value, "apply") else "",
)
def test_a_mean_is_infinite_only_if_it_diverges(fitted, expression, truth):
    assert fitted.expect(expression) == close(truth)


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("index", [0.01, 0.999, 1, 1.001, 2.01])
def test_power_laws(index, side):
    x = SIZE if side == 1 else Real(-INF, -1)
    fitted, truth = fit(E(np.log(side * x)) == 1 / index), stats.pareto(index)
    assert [side * fitted.mean(), fitted.var()] == close([truth.mean(), truth.var()])
    assert fitted.entropy() == close(truth.entropy())


@pytest.mark.parametrize(
    "call",
    [
        lambda: WAIT.expect(T.apply(lambda t: np.exp(0.499 * t))),
        lambda: NORMAL.expect(np.exp(60 * X)),
        lambda: fit(E(np.log(1 + X**2)) == math.log(4)).expect(np.cos(X)),
        lambda: fit(E(np.log(T)) == 1e9, E(T) >= 5),
    ],
)
def test_what_is_finite_or_possible_but_out_of_reach_is_not_misnamed(call):
    with pytest.raises(me.ConvergenceError):
        call()


@pytest.mark.parametrize("shape", [0.001, 0.03, 1e5])
def test_gamma_shapes(shape):
    fitted, truth = fit(E(T) == shape, E(np.log(T)) == special.digamma(shape)), stats.gamma(shape)
    assert [fitted.entropy(), fitted.var()] == close([truth.entropy(), shape])
    assert fitted.cdf([0, shape]) == close(truth.cdf([0, shape]))


@pytest.mark.parametrize("shapes", [(0.02, 0.005), (3, 0.01), (2e4, 5e3)])
def test_beta_shapes(shapes):
    logs = special.digamma(shapes) - special.digamma(sum(shapes))
    fitted, truth = fit(E(np.log(U)) == logs[0], E(np.log1p(-U)) == logs[1]), stats.beta(*shapes)
    assert [fitted.entropy(), fitted.cdf(0.8)] == close([truth.entropy(), truth.cdf(0.8)])


def test_a_bound_on_a_mean_that_is_slow_or_infinite():
    assert fit(E(np.log(SIZE)) == 1 / 1.02, E(SIZE) <= 60).mean() == close(51)
    assert fit(E(np.log(SIZE)) == 2, E(SIZE) >= 5).sf(4) == close(0.5)


def test_a_term_that_takes_over_far_out_gives_a_maximum():
    assert fit(E(X + 1e-30 * X**2) == 1).std() == close(5e29)


@pytest.mark.parametrize("scale", [1e-100, 1e90])
def test_extreme_scales(scale):
    assert fit(E(X) == 0, Var(X) == scale**2).cdf(scale) == close(stats.norm.cdf(1))
