"""Narrow events, endless jumps, and functions that cannot be inspected."""

import math

import numpy as np
import pytest
from scipy import special, stats

import maxent as me
from maxent import E, Integers, P, Real, fit
from maxent.continuous.interval_arithmetic import Bounds, enclose
from maxent.continuous.roots import values_at

X, T, K = Real(-40, 260), Real(0, math.inf, "t"), Integers(0, math.inf)
LENGTH = 300
FLAT, WAIT = fit(over=X), fit(E(T) == 1)


def close(value, rel=1e-8):
    return pytest.approx(value, rel=rel, abs=0)


@pytest.mark.parametrize(
    "expression",
    [
        X * np.sin(X) - np.cos(X / 3) ** 2,
        np.log(abs(X) + 0.1) / (X - 0.3),
        np.maximum(X, 1 / X) + np.minimum(X**3, np.exp(-X)),
        np.sqrt(X) + np.arctan(X) * np.tanh(X - 1),
        X % 0.7 + X // 1.3 + np.fmod(X, -0.9),
        np.tan(X) + np.cosh(X) + abs(X) ** X,
        ((X > 0.5) ^ (np.sin(X) <= 0)) * X + (~(X**2 < 2) | (X < -3)),
        np.arccos(X / 4) + np.log1p(X) + np.cbrt(X) + X**-2,
    ],
    ids=repr,
)
def test_bounds_hold_every_value_and_every_slope(expression):
    rng = np.random.default_rng(0)
    low = rng.uniform(-5, 5, 500)
    high = low + 10 ** rng.uniform(-3, 0.5, 500)
    value, slope = enclose(expression, Bounds(low, high))
    x = np.linspace(low, high, 21)
    found = values_at(expression, x)
    for bounds, seen in ((value, found), (slope, np.diff(found, axis=0) / np.diff(x, axis=0))):
        slack = 1e-8 * (1 + np.abs(seen))
        assert ((bounds.low - slack <= seen) & (seen <= bounds.high + slack))[~np.isnan(seen)].all()
    assert np.nanmedian(value.high - value.low) < 5


@pytest.mark.parametrize(("centre", "width"), [(201.7, 0.05), (-13.31, 1e-5)])
@pytest.mark.parametrize(
    "within",
    [
        lambda u: abs(u) < 1,
        lambda u: np.exp(-(u**2)) > math.exp(-1),
        lambda u: np.tanh(u + 1) * np.tanh(1 - u) > 0,
        lambda u: (u**4 - 1) * (X + 1e6) * (X**2 + 1) < 0,
        lambda u: u.apply(np.abs) < 1,
    ],
)
def test_a_narrow_event(within, centre, width):
    event = within((X - centre) / width)
    assert FLAT.prob(event) == close(2 * width / LENGTH)
    assert fit(P(event) == 0.25).pdf(centre) == close(0.25 / (2 * width))


def test_a_narrow_smooth_peak_or_step():
    peak = np.exp(-(((X - 177.7) / 1e-4) ** 2))
    assert FLAT.expect(peak) == close(1e-4 * math.sqrt(math.pi) / LENGTH)
    assert FLAT.expect(1 / (1 + np.exp(1e6 * (X - 111.1)))) == close(151.1 / LENGTH)
    assert FLAT.expect(np.exp(1e6 * (np.cos(X) - 1))) == close(
        48 * math.tau * special.i0e(1e6) / LENGTH
    )
    fitted = fit(E(peak) == 0.5)
    u = np.linspace(-8, 8, 4001)
    assert np.trapezoid(fitted.pdf(177.7 + 1e-4 * u) * np.exp(-(u**2)), 1e-4 * u) == close(0.5)


def test_many_and_endless_jumps():
    assert FLAT.prob(np.cos(3 * X) > 0.999) == close(144 * 2 * math.acos(0.999) / 3 / LENGTH)
    assert WAIT.prob(np.sin(T) > 0) == close(special.expit(math.pi))
    assert WAIT.prob(np.sin(T) > 0, given=60 * math.pi < T) == close(special.expit(math.pi))
    assert WAIT.expect(np.floor(20 * T)) == close(1 / math.expm1(0.05))
    for whole_part in (np.floor(T), T.apply(np.floor)):
        assert fit(E(whole_part) == 3).pdf([0.5, 2.5]) == close([1 / 4, 9 / 64])


def test_a_cut_that_is_not_a_float_rules_out_only_its_own_side():
    for constraint in (P(X / 3 > 0.7) == 0, E(np.maximum(X / 3 - 0.7, 0)) == 0):
        assert fit(constraint).pdf([0, 3]) == close([1 / 42.1, 0])


def test_opaque_functions_are_searched():
    narrow = X.apply(lambda v: abs(v - 88.8) < 1e-3)
    assert FLAT.prob(narrow) == close(2e-3 / LENGTH)
    assert fit(P(narrow) == 0.5).pdf(88.8) == close(250)
    assert WAIT.prob(T.apply(lambda v: v > 90)) == close(math.exp(-90))
    zigzag = X.apply(lambda v: np.interp(v, np.arange(-40, 261, 5), np.arange(61) % 2))
    assert FLAT.expect(zigzag) == close(0.5)
    assert FLAT.prob(X.apply(lambda v: np.where(v > 20, "high", "low")) == "low") == close(0.2)
    assert fit(E(K) == 2000, P(K.apply(lambda v: v == 7000)) == 0.1).pmf(7000) == close(0.1)


def test_an_opaque_event_that_is_never_seen_is_refused():
    unseen = X.apply(lambda v: abs(v - 88.81234) < 1e-11)
    for call in (lambda: FLAT.prob(unseen), lambda: fit(P(unseen) == 0.5)):
        with pytest.raises(me.InputError, match="cannot be inspected"):
            call()


def test_opaque_functions_prove_nothing():
    # This one can hold: the function has a spike that no sample finds.
    spiked = X.apply(lambda v: np.sin(v / 100) + 9.0 * (abs(v - 88.81234) < 1e-10))
    with pytest.raises(me.ConvergenceError, match="no proof"):
        fit(E(spiked) == 2)
    with pytest.raises(me.ConvergenceError, match="cannot be inspected"):
        fit(E(T.apply(np.sqrt)) >= 1)
    with pytest.raises(me.InfeasibleError, match=r"^E\[x\] == 300 cannot hold"):
        fit(E(spiked) == 0.5, E(X) == 300)
    with pytest.raises(me.InfeasibleError, match="a probability lies in"):
        fit(P(X.apply(np.signbit)) == 1.5)


def test_waves_and_remainders_still_prove():
    angle = Real(0, math.tau)
    for constraints in (
        [E(np.cos(angle)) == 0.75, E(np.sin(angle)) == 0.75],
        [E(K) == 0.3, P(K % 2 == 1) == 0.4],
    ):
        with pytest.raises(me.InfeasibleError, match="cannot hold together"):
            fit(constraints)
    with pytest.raises(me.NoMaximumError):
        fit(E(np.cos(T)) == 0.2)


def test_a_spike_in_the_prior():
    edges = np.array([-40, 3, 150, 150.001, 260])
    prior = stats.rv_histogram((np.array([5, 5, 1, 5]), edges), density=False)
    assert fit(over=X, prior=prior).mean() == close(prior.mean())


def test_too_many_integers_are_refused_before_they_are_summed():
    sizes = []

    def is_odd(values):
        sizes.append(len(values))
        return values % 2 == 1

    odd = K.apply(is_odd)
    just_past = Integers(0, 8_400_000)
    for call in (
        lambda: fit(P(just_past.apply(is_odd)) == 0.3),
        lambda: fit(E(K) == 200_000, P(odd) == 0.3),
        lambda: fit(E(K) == 200_000).prob(odd),
    ):
        with pytest.raises(me.ConvergenceError, match="limit of 2,097,152 integers"):
            call()
    assert max(sizes) < 1_000_000
