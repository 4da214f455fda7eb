import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import maxent as me
from maxent import families as f
from tests.support import near

COV = np.array([[2, 0.5], [0.5, 1]])
PAIRS = [
    (f.Bernoulli(0.3), f.Bernoulli(0.6)),
    (f.Multinomial(7, [0.2, 0.3, 0.5]), f.Multinomial(7, [0.3, 0.3, 0.4])),
    (f.Poisson(3.5), f.Poisson(2)),
    (f.Exponential(2), f.Exponential(0.7)),
    (f.Gamma(2.5, 3), f.Gamma(0.8, 6)),
    (f.Beta(0.7, 4), f.Beta(2, 2)),
    (f.Dirichlet([2, 3, 0.9]), f.Dirichlet([1, 1, 1])),
    (f.Gaussian(1, 4), f.Gaussian(0, 2)),
    (f.Gaussian([1, -1], COV), f.Gaussian([0, 0], np.eye(2))),
    (f.Wishart(5.5, COV), f.Wishart(4, np.eye(2) * 2)),
]


def scipy_log_density(member, x):
    frozen = member.to_scipy()
    if isinstance(member, f.Bernoulli | f.Multinomial | f.Poisson):
        return frozen.logpmf(x)
    return frozen.logpdf(np.moveaxis(x, 0, -1) if type(member) in (f.Dirichlet, f.Wishart) else x)


@pytest.mark.parametrize(("member", "other"), PAIRS, ids=repr)
def test_each_family(member, other):
    family, fixed = type(member), {"n": 7} if isinstance(member, f.Multinomial) else {}
    for direction, moment in zip(np.eye(len(member.natural)) * 1e-7, member.moments, strict=True):
        up, down = (
            family.from_natural(member.natural + d, **fixed) for d in (direction, -direction)
        )
        assert (up.log_partition() - down.log_partition()) / 2e-7 == near(moment, 1e-5)
    assert family.from_moments(member.moments).natural == near(member.natural, 1e-9)
    assert pickle.loads(pickle.dumps(member)).entropy() == near(
        float(member.to_scipy().entropy()), 1e-10
    )
    x = member.to_scipy().rvs(20_000, random_state=0)
    logs = scipy_log_density(member, x)
    assert member.log_density(x) == near(logs, 1e-9)
    ratios = logs - scipy_log_density(other, x)
    assert member.kl_divergence(other) == near(ratios.mean(), 4 * stats.sem(ratios))
    assert member.kl_divergence(member) == near(0)
    fitted = family.fit(x)
    assert fitted.moments == near(member.sufficient_statistics(x).mean(axis=0), 1e-9)
    assert fitted.log_density(x).sum() >= logs.sum()
    weighted = family.fit(x[:50], weights=np.arange(50) % 3)
    assert weighted.natural == near(
        family.fit(np.repeat(x[:50], np.arange(50) % 3, 0)).natural, 1e-8
    )


@given(st.floats(-2, 5), st.floats(-2, 5))
def test_newton_fits_reach_extreme_parameters(first, second):
    a, b = 10**first, 10**second
    for member, names in [
        (f.Gamma(a, b), ["shape", "scale"]),
        (f.Beta(a, b), ["a", "b"]),
        (f.Wishart(1 + a, COV * b), ["df"]),
    ]:
        found = type(member).from_moments(member.moments)
        assert [getattr(found, n) for n in names] == pytest.approx(
            [getattr(member, n) for n in names], rel=1e-5
        )


def test_edges():
    assert [f.Bernoulli.fit([1, 1]).entropy(), f.Multinomial(3, [0, 1]).entropy()] == near([0, 0])
    assert f.Bernoulli(0.5).kl_divergence(f.Bernoulli(1)) == math.inf
    assert f.Gaussian.fit(np.array([1, 2, 3, 6]) + 1e9).entropy() == near(
        stats.norm(0, 3.5**0.5).entropy()
    )
    assert f.Poisson(1e6).entropy() == near(math.log(2 * math.pi * math.e * 1e6) / 2, 1e-6)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: f.Gamma(-1), me.InputError, "shape must be"),
        (lambda: f.Gamma.fit([1, 0]), me.InputError, "must be above 0"),
        (lambda: f.Poisson.fit([0.5]), me.InputError, "whole numbers"),
        (lambda: f.Beta.fit([0.5, np.nan]), me.InputError, "missing"),
        (lambda: f.Gaussian([0, 0], [[1, 2], [2, 1]]), me.InputError, "positive definite"),
        (lambda: f.Beta(1, 1).kl_divergence(f.Gamma(1)), me.InputError, "must be a Beta"),
        (lambda: f.Dirichlet([1, 2]).log_density([1.0]), me.InputError, "x has the shape"),
        (lambda: f.Wishart(3, COV).log_density(np.eye(3)), me.InputError, "x has the shape"),
        (lambda: f.Gamma.fit([3, 3, 3]), me.InfeasibleError, "No Gamma"),
        (lambda: f.Beta.from_moments([-0.1, -0.1]), me.InfeasibleError, "No Beta"),
        (lambda: f.Gaussian.fit([0.1, 0.1, 0.1]), me.InfeasibleError, "No Gaussian"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_an_option_that_a_family_lacks_is_not_ignored():
    assert f.Multinomial.from_natural([0, 0], n=3).moments == near([1.5, 1.5])
    assert f.Multinomial.from_moments([1, 3], n=4).p == near([0.25, 0.75])
    with pytest.raises(TypeError, match="shape"):
        f.Gamma.from_moments([2, 0.5], shape=3)
    with pytest.raises(TypeError, match="trials"):
        f.Multinomial.from_natural([0, 0], trials=3)


@pytest.mark.parametrize("log_odds", [40, -800])
def test_a_bernoulli_keeps_log_odds_that_its_probability_rounds_away(log_odds):
    member = f.Bernoulli.from_natural(log_odds)
    assert member.natural.tolist() == [log_odds]
    assert member.log_density([0, 1]) == near([min(-log_odds, 0), min(log_odds, 0)])
    assert f.Bernoulli(0.5).kl_divergence(member) == near(abs(log_odds) / 2 - math.log(2))


def test_a_sample_without_weight_costs_a_gaussian_no_digits():
    assert f.Gaussian.fit([1e20, 2, 3, 7], weights=[0, 1, 1, 1]).mean == near([4])
