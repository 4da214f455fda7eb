"""Inequalities, noisy targets and priors on finite supports, and the rest of their interface."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

import infotheory as it
from maxent import E, Finite, InfeasibleError, InputError, Integers, P, Var, fit
from tests.support import near

FACE = Integers(1, 6, name="face")
FACES = np.arange(1, 7)


@given(st.integers(0, 2**32 - 1), st.booleans())
def test_ranges_against_the_optimality_conditions(seed, degenerate):
    rng = np.random.default_rng(seed)
    count, size = rng.integers(1, 7), rng.integers(2, 9)
    features = rng.integers(-2, 3, (count, size)) if degenerate else rng.normal(size=(count, size))
    lows = features @ rng.dirichlet(np.ones(size)) + rng.normal(-0.15, 0.2, count)
    lows = np.round(lows * 2) / 2 if degenerate else lows
    highs, state = lows + rng.choice([0.5, 5], count), Finite(range(size))
    constraints = [
        E(state.apply(f.take)).between(*ends)
        for f, *ends in zip(features, lows, highs, strict=True)
    ]

    def least(cost, free=None):
        ranges = np.vstack([features, -features]), np.append(highs, -lows)
        return optimize.linprog(cost, *ranges, np.ones((1, size)), [1], free or (0, 1))

    if least(np.zeros(size)).status == 2:
        with pytest.raises(InfeasibleError):
            fit(constraints)
        return
    result = fit(constraints)
    p = result.pmf(state.values)
    assert ((lows - 1e-8 <= features @ p) & (features @ p <= highs + 1e-8)).all()
    assert (p > 0).tolist() == [least(-row).fun < -1e-9 for row in np.eye(size)]
    # No allowed distribution lies uphill from it.
    assert least(np.log(np.where(p > 0, p, 1))).fun >= -result.entropy() - 1e-7
    is_slack = (lows + 1e-6 < features @ p) & (features @ p < highs - 1e-6)
    assert not result.multipliers.to_numpy()[is_slack].any()
    assert fit(constraints[1:], over=state).entropy() >= result.entropy() - 1e-9


def test_a_variance():
    result = fit(E(FACE) == 3, Var(FACE) <= 1)
    assert [result.mean(), result.var()] == near([3, 1])
    assert result.summary().index.tolist() == ["E[face]", "Var[face]"]


@pytest.mark.parametrize("value", [4.5, 9])
def test_a_noisy_target(value):
    def loss(multiplier):
        p = special.softmax(multiplier * FACES)
        return (p @ FACES - value) ** 2 / (2 * 0.8**2) - stats.entropy(p)

    best = optimize.minimize_scalar(loss, bounds=(0, 8), options={"xatol": 1e-10}).x
    assert fit(E(FACE).near(value, sd=0.8)).multipliers.item() == near(best, 1e-5)
    assert fit(E(FACE).near(value, sd=0.8), P(FACE == 6) == 0).pmf(6) == 0


def test_priors():
    trials = Integers(0, 10)
    tilted = stats.binom(10, 0.7).pmf(np.arange(11))
    fair = stats.binom(10, 0.5).pmf(np.arange(11))
    for prior in (stats.binom(10, 0.5), fair * 3, it.Pmf(dict(reversed(list(enumerate(fair)))))):
        assert fit(E(trials) == 7, prior=prior).pmf(np.arange(11)) == near(tilted)
    assert fit(E(np.log(trials)) == math.log(2) / 2, prior={1: 1, 2: 9}).pmf([0, 1, 2]) == near(
        [0, 0.5, 0.5]
    )
    with pytest.raises(InfeasibleError, match=r"lies in \[1, 2\]"):
        fit(E(trials) == 3, prior={1: 1, 2: 9})
    with pytest.raises(InputError, match="0, which is not a value of face"):
        fit(over=FACE, prior=it.Pmf([1 / 6] * 6))


def test_a_joint_prior_is_matched_by_name():
    row, column = Finite(["a", "b"], "row"), Finite([1, 2], "column")
    prior = it.Pmf({(1, "a"): 0.4, (2, "a"): 0.1, (1, "b"): 0.2, (2, "b"): 0.3}, ["column", "row"])
    joint = fit(P(row == "a") == 0.8, over=column, prior=prior)
    assert joint.pmf("a", [1, 2]) == near([0.64, 0.16])
    assert joint.rvs(4000, rng=0)["row"].eq("a").mean() == near(0.8, 0.02)


def test_it_reads_like_a_scipy_distribution():
    ours = fit(over=Finite([4, 0, 2, 1, 3]), prior=stats.binom(4, 0.5))
    theirs, x = stats.binom(4, 0.5), [-1, 0, 1.5, 4, 9]
    assert ours.cdf(x) == near(theirs.cdf(x))
    assert ours.sf(x) == near(theirs.sf(x))
    assert ours.ppf([0.01, 1 / 16, 0.5, 1]).tolist() == [0, 0, 2, 4]
    assert ours.std() == near(1)
    assert ours.rvs((100, 50), random_state=0).mean() == near(2, 0.05)
