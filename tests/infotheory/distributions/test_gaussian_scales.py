"""A change of units changes no information, and adds its logarithm to an entropy."""

import math

import numpy as np
import pandas as pd
import pytest

import infotheory as it
from tests.support import near, split

SCALES = [1e-300, 1e-170, 1e-120, 1e140, 1e200, 3e307]
GAUSSIAN = {"estimator": "gaussian"}


def table():
    x, noise = np.random.default_rng(5).normal(size=(2, 200))
    x[:30] = 0  # All that the first partition has.
    return pd.DataFrame({"x": x, "y": x - noise / 2})


@pytest.fixture(params=["memory", "dask"])
def scaled(request):
    def in_units(x, y=1.0):
        df = table() * [x, y]
        return df if request.param == "memory" else split(df, [30, 31, 120])

    return in_units


@pytest.mark.parametrize("scale", SCALES)
def test_measures(scaled, scale):
    cov, df = table().cov().to_numpy(), scaled(scale, 1 / scale)
    mutual = -math.log(1 - cov[0, 1] ** 2 / cov[0, 0] / cov[1, 1]) / 2
    assert it.mutual_information("x", "y", data=df, **GAUSSIAN) == near(mutual)
    assert it.total_correlation(df, **GAUSSIAN) == near(mutual)
    assert it.mi_matrix(df, **GAUSSIAN).loc["x", "y"] == near(mutual)
    entropy = math.log(2 * math.pi * math.e * cov[0, 0]) / 2 + math.log(scale)
    assert it.differential_entropy("x", data=df, **GAUSSIAN) == near(entropy)
    assert it.conditional_entropy("x", "y", data=df, **GAUSSIAN) == near(entropy - mutual)


@pytest.mark.parametrize("scale", SCALES)
def test_intervals(scale):
    plain, ours = (
        it.confidence_interval(it.differential_entropy, table()["y"] * unit, **GAUSSIAN)
        for unit in (1, scale)
    )
    assert [ours.low, ours.high] == near(np.log(scale) + np.array([plain.low, plain.high]), 1e-10)


@pytest.mark.parametrize("scale", SCALES)
def test_a_covariance_is_right_or_cannot_be_represented(scaled, scale):
    df = scaled(scale)
    calls = [lambda: it.Gaussian.from_data(df), lambda: it.kl_divergence(df, df / 2, **GAUSSIAN)]
    if not 1e-150 < scale < 1e150:
        for call in calls:
            with pytest.raises(it.InputError, match="variance of 'x' is too large or too small"):
                call()
        return
    normal, units = calls[0](), np.array([scale, 1])
    assert normal.cov / np.outer(units, units) == near(table().cov().to_numpy())
    assert normal.mean / units == near(table().mean().to_numpy())
    assert calls[1]() == near(it.kl_divergence(table(), table() / 2, **GAUSSIAN))


def test_distributions_at_the_ends_of_the_floats():
    for unit in (2.0**-1070, 2.0**1021):
        normal = it.Gaussian(np.array([[5, 2], [2, 7]]) * unit)
        assert it.mutual_information(normal) == near(-math.log(31 / 35) / 2)
    narrow, wide = it.Gaussian(1e-300), it.Gaussian(1e300, mean=1e150)
    assert it.kl_divergence(narrow, wide) == near(300 * math.log(10))
    assert it.kl_divergence(wide, narrow) == math.inf
    assert it.kl_divergence(it.Gaussian(0, mean=1e-200), it.Gaussian(0)) == math.inf


@pytest.mark.parametrize("numbers", [(4, 1), (4.0, np.float32(1)), (np.array(4), 1)])
def test_two_bare_numbers_must_be_named(numbers):
    with pytest.raises(TypeError, match=r"cov=.*mean="):
        it.Gaussian(*numbers)
    cov, mean = numbers
    forms = it.Gaussian(cov, mean=mean), it.Gaussian([[cov]], mean), it.Gaussian(cov, [mean])
    for normal in (*forms, it.Gaussian(mean=mean, cov=cov), it.Gaussian(cov, mean, ["x"])):
        assert (normal.cov.item(), normal.mean.item()) == (4, 1)
