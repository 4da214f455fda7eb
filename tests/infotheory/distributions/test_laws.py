"""Distributions from other libraries, against closed forms."""

import collections
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import integrate, special, stats

import infotheory as it
import maxent as me
from tests.support import near

DIE = me.Finite(range(1, 7))


@pytest.mark.parametrize(
    ("law", "expected"),
    [
        (collections.Counter("aabc"), 1.5 * math.log(2)),
        (stats.bernoulli(0.5), math.log(2)),
        (stats.geom(0.5), 2 * math.log(2)),
        (stats.rv_discrete(values=([0, 10**9], [0.5, 0.5])), math.log(2)),
        (stats.expon(scale=2), 1 + math.log(2)),
        (stats.multivariate_normal([0, 0]), math.log(2 * math.pi * math.e)),
        (me.fit(me.E(DIE) == 3.5), math.log(6)),
        (me.from_moments([1], (0, math.inf)), 1),
        (me.families.Dirichlet([1, 1, 1]), -math.log(2)),
    ],
)
def test_entropy(law, expected):
    assert it.entropy(law, base=2) == near(expected / math.log(2), 1e-8)


def test_a_column_with_such_a_method_or_label_is_still_observations():
    assert it.entropy(pl.Series([1, 2])) == it.entropy(pd.Series([1, 2], ["entropy", "logpdf"]))


def test_information_between_their_variables():
    normal = stats.multivariate_normal(cov=[[1, 0.6], [0.6, 1]])
    assert it.mutual_information(normal) == near(-math.log(0.8))
    a, b = me.Finite([0, 1], "a"), me.Finite([0, 1], "b")
    fitted = me.fit(me.P(a == b) == 1)
    assert it.mutual_information("a", "b", data=fitted) == near(math.log(2))
    assert it.mi_matrix(fitted).to_numpy() == near(np.full((2, 2), math.log(2)))


@pytest.mark.parametrize(
    ("p", "q", "expected"),
    [
        (stats.norm(0, 2), stats.norm(2, 2), 0.5),
        (it.Gaussian(cov=4, mean=1e6), stats.norm(1e6 + 2, 2), 0.5),
        (stats.laplace(), stats.laplace(1), math.exp(-1)),
        (stats.beta(0.5, 0.5), stats.uniform(), math.log(4 / math.pi)),
        (stats.cauchy(), stats.cauchy(0, 3), math.log(16 / 12)),
        (stats.norm(), stats.expon(), math.inf),
        (stats.poisson(3), stats.poisson(900), 897 + 3 * math.log(3 / 900)),
        (stats.poisson(3), it.Pmf([0.5, 0.5]), math.inf),
        (it.Pmf([0.5, 0.5]), stats.bernoulli(0.2), math.log(1.25)),
        ([True, False], me.families.Bernoulli(0.2), math.log(1.25)),
        ([1, 2, 2.5], stats.poisson(2), math.inf),
        (me.from_moments([0, 1]), stats.norm(1), 0.5),
        (me.families.Dirichlet([2, 1, 1]), me.families.Dirichlet([1, 1, 1]), math.log(3) - 5 / 6),
        (collections.Counter("aaab"), collections.Counter("abbb"), math.log(3) / 2),
    ],
)
def test_kl_divergence(p, q, expected):
    assert it.kl_divergence(p, q) == near(expected, 2e-6)


def test_a_sample_against_a_density():
    x = np.random.default_rng(0).normal(size=20_000)
    assert it.cross_entropy(x, stats.norm(1)) == near(-stats.norm(1).logpdf(x).mean())
    assert it.kl_divergence(x, stats.norm(1)) == near(0.5, 0.03)


def test_jensen_shannon():
    p, q = stats.norm(), stats.gamma(3)

    def of_mixture(x):
        return special.entr((p.pdf(x) + q.pdf(x)) / 2)

    mixture = integrate.quad(of_mixture, -12, 50, points=[0])[0]
    assert it.jensen_shannon_divergence(p, q) == near(
        mixture - (p.entropy() + q.entropy()) / 2, 1e-6
    )
    expected = it.jensen_shannon_divergence(it.Pmf([0.25, 0.5, 0.25]), [0, 1])
    assert it.jensen_shannon_divergence([0, 1], stats.binom(2, 0.5)) == near(expected)


def test_results_by_label():
    assert it.self_information(stats.binom(2, 0.5), base=2).to_dict() == near({0: 2, 1: 1, 2: 2})
    assert it.huffman_code(collections.Counter("aabc")).mean_length == 1.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: it.kl_divergence(stats.cauchy(), stats.norm()), "may be infinite"),
        (lambda: it.kl_divergence(stats.norm(), [0.1, 0.2]), "pass a sample from it"),
        (lambda: it.kl_divergence(stats.poisson(3), stats.norm()), "pass a sample from it"),
        (lambda: it.kl_divergence(["a"], stats.poisson(3)), "must be numbers"),
        (lambda: it.entropy(stats.poisson), "needs its parameters"),
        (lambda: it.entropy(stats.norm([0, 1])), "one valid value"),
        (lambda: it.differential_entropy(stats.poisson(3)), "for continuous columns"),
        (lambda: it.total_correlation(stats.dirichlet([1, 1, 1])), "no formula"),
        (lambda: it.self_information(stats.norm()), "defined for labels"),
    ],
)
def test_what_has_no_answer(call, message):
    with pytest.raises(it.InputError, match=message):
        call()
