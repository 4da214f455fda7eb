"""Densities from option prices, whose payoffs nearly repeat each other and the mean."""

import math
from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, optimize, special

import maxent as me
from maxent import E, Real, fit

S, SPOT = Real(0, math.inf, "s"), 62.5
CALL, PUT = 1, -1


def price(strike, kind, volatility):
    upper = math.log(SPOT / strike) / volatility + volatility / 2
    lower = upper - volatility
    return kind * (SPOT * special.ndtr(kind * upper) - strike * special.ndtr(kind * lower))


def quote(strike, kind, value):
    return E(np.maximum(kind * (S - strike), 0)) == value


@pytest.mark.parametrize("volatility", [0.1, 0.3])
@pytest.mark.parametrize("kinds", [[CALL], [PUT], [CALL, PUT]])
def test_a_chain_that_runs_deep_into_the_money(kinds, volatility):
    strikes = [10, 22.5, 35, 50, 60, 70, 85, 120]
    quotes = [quote(k, kind, price(k, kind, volatility)) for k in strikes for kind in kinds]
    fitted = fit(E(S) == SPOT, quotes)
    for strike in (50, 70):
        repriced = sum(
            integrate.quad(lambda s, k=strike: (s - k) * fitted.pdf(s), *ends, epsabs=1e-11)[0]
            for ends in pairwise([*(k for k in strikes if k >= strike), 130, 2000])
        )
        assert repriced == pytest.approx(price(strike, CALL, volatility), abs=1e-8)


@pytest.mark.parametrize("discount", [1, 0.97])
def test_a_call_at_its_intrinsic_value_rules_out_all_below_its_strike(discount):
    fitted = fit(E(S) == SPOT, E(discount * np.maximum(S - 12.3, 0)) == discount * 50.2)
    assert fitted.pdf(12) == 0
    assert fitted.sf(70) == pytest.approx(math.exp(-(70 - 12.3) / 50.2), rel=1e-9)


def test_a_tiny_price_is_not_taken_for_zero():
    fitted = fit(E(S) == SPOT, quote(30, PUT, 1e-13), quote(60, PUT, 4))
    slope = np.diff(fitted.logpdf([29.999999, 30]))[0] / 1e-6
    assert fitted.pdf(30) / slope**2 == pytest.approx(1e-13, rel=1e-4, abs=0)


def test_a_butterfly_that_costs_nothing_leaves_a_gap():
    calls = {40: 24.3, 50: 17.2, 60: 10.1, 80: 3}
    fitted = fit(E(S) == SPOT, [quote(k, CALL, value) for k, value in calls.items()])
    assert (fitted.pdf([39, 45, 55, 61]) > 0).tolist() == [True, False, False, True]


def test_one_arbitrage_is_named_with_few_programmes(monkeypatch):
    strikes = np.arange(32.5, 95, 2.5)
    quotes = [quote(k, CALL, price(k, CALL, 0.3) + 0.12 * (k == 70)) for k in strikes]
    sizes, linprog = [], optimize.linprog

    def counted(cost, *arguments, **options):
        sizes.append(len(cost))
        return linprog(cost, *arguments, **options)

    monkeypatch.setattr(optimize, "linprog", counted)
    with pytest.raises(me.InfeasibleError) as raised:
        fit(E(S) == SPOT, quotes)
    assert raised.value.conflict == tuple(map(repr, quotes[14:17]))
    assert len(sizes) <= 20
    assert sum(size > len(strikes) for size in sizes) <= 2
