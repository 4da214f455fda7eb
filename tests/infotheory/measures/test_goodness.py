import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import infotheory as it
import maxent as me
from tests.support import near, rejection_rate, split

COIN = it.Pmf({"heads": 0.5, "tails": 0.5})


@pytest.mark.parametrize(("method", "power"), [("chi2", 1), ("g", 0)])
@given(st.lists(st.tuples(st.integers(0, 50), st.integers(1, 9)), min_size=3), st.integers(0, 1))
def test_the_textbook_tests(method, power, cells, ddof):
    counts, shares = np.transpose(cells)
    counts[0] += 1
    shares = shares / shares.sum()
    expected = stats.power_divergence(counts, counts.sum() * shares, ddof, lambda_=power)
    result = it.goodness_of_fit(it.Counts(counts), it.Pmf(shares), method, ddof=ddof)
    assert [result.statistic, result.pvalue] == pytest.approx(list(expected), rel=1e-6, abs=1e-6)
    assert result.dof == len(counts) - 1 - ddof


@pytest.mark.parametrize(("hits", "n", "chance"), [(9, 10, 0.5), (0, 30, 0.2), (4, 10**6, 1e-6)])
def test_a_rare_label_of_two_gets_the_binomial_test(hits, n, chance):
    result = it.goodness_of_fit(it.Counts([hits, n - hits]), it.Pmf([chance, 1 - chance]))
    assert result.method == "exact"
    assert result.pvalue == pytest.approx(stats.binomtest(hits, n, chance).pvalue, rel=1e-6)


@pytest.mark.parametrize(("labels", "skew", "n"), [(6, 0, 30), (300, 0, 100), (300, 2, 60)])
def test_auto_agrees_with_simulation(labels, skew, n):
    shares = np.arange(1.0, labels + 1) ** -skew
    shares /= shares.sum()
    draws = np.random.default_rng(0).multinomial(n, shares, 10_000)
    g = stats.entropy(draws, shares, axis=1)
    for rank in (5000, 9500, 9900):
        counts = draws[np.argsort(g)[rank]]
        found = it.goodness_of_fit(it.Counts(counts), it.Pmf(shares))
        assert found.statistic == near(2 * n * np.sort(g)[rank], 1e-9)
        assert found.pvalue == pytest.approx(1 - rank / 10_000, rel=0.6)


def test_a_result_of_fit_and_its_fitted_constraint():
    face = me.Finite(range(1, 7))
    loaded = me.fit(me.E(face) == 4.5).pmf(range(1, 7))

    def pvalue(rng, ddof):
        throws = rng.choice(6, 300, p=loaded) + 1
        return it.goodness_of_fit(throws, me.fit(me.E(face) == throws.mean()), ddof=ddof).pvalue

    pvalues = [pvalue(np.random.default_rng(seed), 1) for seed in range(200)]
    assert stats.kstest(pvalues, "uniform").pvalue > 0.01
    fair = np.arange(300) % 6 + 1
    assert it.goodness_of_fit(fair, me.fit(me.E(face) == 4.5)).pvalue < 1e-9


def test_a_scipy_distribution():
    rng = np.random.default_rng(0)
    assert it.goodness_of_fit(rng.poisson(40, 500), stats.poisson(40)).pvalue > 0.05
    assert it.goodness_of_fit(rng.negative_binomial(40, 0.5, 500), stats.poisson(40)).pvalue < 1e-9


def test_survey_weights_that_depend_on_the_label():
    weights = np.array([1.0, 8, 1, 8, 1, 3])

    def pvalue(rng):
        x = rng.choice(6, 600, p=(1 / weights) / (1 / weights).sum())
        options = {"weights": weights[x], "weight_type": "survey"}
        return it.goodness_of_fit(x, it.Pmf([1 / 6] * 6), **options).pvalue

    assert rejection_rate(pvalue, 300) < 0.08


def test_several_columns_are_matched_by_name_in_any_split():
    df = pd.DataFrame({"a": list("uuvv") * 10 + ["u"] * 9, "b": [0, 1] * 24 + [0]})
    shares = pd.Series(
        [0.1, 0.2, 0.3, 0.4], pd.MultiIndex.from_product([[0, 1], list("uv")], names=["b", "a"])
    )
    expected = stats.chisquare(df.value_counts(["b", "a"]).sort_index(), 49 * shares).pvalue
    for table in (df, split(df, [11])):
        found = it.goodness_of_fit(["a", "b"], it.Pmf(shares), "chi2", data=table)
        assert found.pvalue == pytest.approx(expected)


def test_bins_of_a_quantity():
    x, edges = np.random.default_rng(0).normal(size=400), [-np.inf, -1, 0, 1, np.inf]
    shares = np.diff(stats.norm.cdf(edges))
    expected = it.Pmf(pd.Series(shares, pd.IntervalIndex.from_breaks(edges, closed="left")))
    textbook = stats.chisquare(np.histogram(x, edges)[0], 400 * shares).pvalue
    found = it.goodness_of_fit(pd.cut(x, edges, right=False), expected, "chi2")
    assert found.pvalue == pytest.approx(textbook)


def test_an_impossible_label():
    result = it.goodness_of_fit(["heads", "edge"], COIN)
    assert (result.statistic, result.pvalue) == (math.inf, 0)


def test_missing_values_can_be_dropped():
    assert it.goodness_of_fit(["heads", None, "tails"], COIN, missing="drop").pvalue == near(1)


@pytest.mark.parametrize(
    ("x", "expected", "options", "message"),
    [
        (["heads", None], COIN, {}, "has missing values"),
        ([48, 52], COIN, {}, "none of the labels"),
        (["0", "1"], it.Pmf([0.5, 0.5]), {}, "text on one side"),
        (COIN, COIN, {}, "needs a sample size"),
        ([0, 1], [0.5, 0.5], {}, "wrap probabilities"),
        ([0, 1], it.Counts([3, 4]), {}, "two samples"),
        ([0.1, 0.5], stats.norm(), {}, "discrete distribution"),
        (["heads"], COIN, {"ddof": 2}, "Lower it"),
    ],
)
def test_bad_input(x, expected, options, message):
    with pytest.raises(it.InputError, match=message):
        it.goodness_of_fit(x, expected, **options)
