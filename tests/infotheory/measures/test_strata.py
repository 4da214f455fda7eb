"""Tests given several continuous columns, which act together."""

import numpy as np
import pytest

import infotheory as it
from infotheory.estimators import smoother
from infotheory.estimators.polynomial import Polynomials
from tests.support import near, rejection_rate

CAUSES = {
    "two skewed": lambda z: z.prod(axis=1),
    "three": lambda z: z.prod(axis=1),
    "waves": lambda z: 2 * np.sin(2 * z[:, 0]) * np.cos(z[:, 1]),
}


def common_cause(rng, name, shared=0.0):
    draw = rng.lognormal if name == "two skewed" else rng.normal
    z = draw(size=(1200, 3 if name == "three" else 2))
    a, b = rng.normal(0, 0.5, (2, 1200))
    cause = CAUSES[name](z)
    return cause + a, cause + b + shared * a, z


@pytest.mark.parametrize("name", CAUSES)
@pytest.mark.parametrize("form", [np.asarray, lambda x: x > np.median(x)])
def test_a_common_cause_is_taken_out_and_nothing_else(name, form):
    def pvalue(rng, shared=0.0):
        x, y, z = common_cause(rng, name, shared)
        return it.independence_test(form(x), form(y), z).pvalue

    assert rejection_rate(pvalue, 50) <= 0.1
    assert pvalue(np.random.default_rng(0), shared=1) < 1e-4


def test_a_common_cause_of_the_spread():
    def pvalue(rng):
        z = rng.normal(size=(1200, 2))
        return it.independence_test(*z.prod(axis=1) * rng.normal(size=(2, 1200)), z).pvalue

    assert rejection_rate(pvalue, 60) <= 0.1


def test_neither_units_nor_order_nor_blocks_matter(monkeypatch):
    x, y, z = common_cause(np.random.default_rng(0), "three")
    x[::9] = np.nan
    expected = near(it.independence_test(x, y, z).pvalue, 1e-9)
    monkeypatch.setattr(smoother, "_VALUES_AT_ONCE", 50_000)
    monkeypatch.setattr(smoother, "_MOST_KEPT_VALUES", 0)
    assert it.independence_test(y[::-1] * 1e200, x[::-1], z[::-1] * 1e-200).pvalue == expected


def test_a_polynomial_is_recovered():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(5, 2000))
    truth = 2 * z[0] * z[1] * z[4] - z[2] ** 2
    fitted = Polynomials(z).fit(truth + rng.normal(0, 0.1, 2000))
    assert fitted == near(truth - truth.mean(), 0.1)
    assert not Polynomials(z).fit(rng.normal(size=2000)).any()
