"""Long finite supports, and the steps in which large arrays are worked through."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import maxent as me
from infotheory.runtime import interrupts
from maxent.distributions import features


@pytest.mark.parametrize(
    ("truth", "order"),
    [(stats.poisson(6), 4), (stats.nbinom(2, 0.3), 4), (stats.binom(20, 0.3), 6)],
)
def test_moments_of_a_narrow_distribution_on_a_long_range(truth, order):
    k = np.arange(8000.0)
    powers = k ** np.arange(1, order + 1)[:, None]
    moments = powers @ truth.pmf(k)
    fitted = me.from_moments(moments, me.Integers(0, 7999))
    np.testing.assert_allclose(powers @ fitted.pmf(k), moments, rtol=1e-8)
    assert fitted.entropy() >= truth.entropy()


def test_steps_change_no_answer(monkeypatch):
    rng = np.random.default_rng(0)
    values = rng.permutation(3000)
    df = pd.DataFrame({"a": values % 7, "b": values % 5, "c": rng.random(3000)})

    def answers():
        x, y = me.Finite(values), me.Finite(np.float32([0.3, 0.1, 0.2]))
        alone = me.fit(me.E(np.sqrt(x)) == 30, prior=stats.poisson(1000))
        joint = me.fit(me.E(x * y) == 200, me.E(np.sin(x + y)) == 0.1)
        margins = {"a": dict(enumerate(np.arange(1, 8) / 28)), "b": dict.fromkeys(range(5), 0.2)}
        weights = me.reweight(df, {"c": 0.6}, margins).weights
        found = alone.cdf(values), alone.pmf(values), alone.rvs(500, rng=0), joint.pmf(values, 0.1)
        return np.concatenate([*found, weights])

    at_once = answers()
    monkeypatch.setattr(interrupts, "LONG_CALL", 100)
    monkeypatch.setattr(features, "_CACHED_VALUES", 1000)
    monkeypatch.setattr(features, "_SPARSE_PRODUCTS_AT_ONCE", 1000)
    np.testing.assert_allclose(answers(), at_once, rtol=1e-8, atol=1e-200)


def test_read_only_strided_arrays_are_taken_as_they_are():
    rng = np.random.default_rng(0)
    table = rng.random((60, 4))
    table.flags.writeable = False
    values, prior, weights, shares = table.T
    x = me.Finite(values)
    fitted = me.fit(me.E(x.apply(lambda _: shares)) == 0.6, prior=prior)
    assert fitted.pmf(values) @ shares == pytest.approx(0.6)
    smooth = me.from_samples(values, 2, weights=weights)
    assert smooth.mean() == pytest.approx(np.average(values, weights=weights))
    np.testing.assert_allclose(smooth.cdf(smooth.ppf(shares)), shares, atol=1e-9)
    raked = me.reweight(pd.DataFrame(table, copy=False), {0: 0.4}, weights=weights)
    assert np.average(values, weights=raked.weights) == pytest.approx(0.4)
