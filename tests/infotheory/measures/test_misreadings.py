"""The two sides of a divergence are compared as they were meant, or refused."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import infotheory as it
from tests.support import near, split

RNG = np.random.default_rng(4)


@pytest.mark.parametrize("options", [{}, {"bins": 3}, {"bins": [0, 0.7, 2]}])
def test_float32_beside_float64(options):
    values = pd.Series(np.tile([0.1, 0.7, 0.7, 1.3, 1.9], 20))
    single = values.astype(np.float32)
    assert it.kl_divergence(single, values, **options) == near(0)
    assert it.kl_divergence(split(values.to_frame("x"), [9])["x"], single, **options) == near(0)
    assert it.kl_divergence(single, it.Counts(values.value_counts())) == near(0)


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ([1, 2], ["1", "2"]),
        ([0.5, 1.5] * 3, ["0.50", "1.5"]),
        (pd.to_datetime(["2020-01-02"]), ["2020-01-02"]),
        (it.Pmf({1: 1}), ["1"]),
    ],
)
def test_numbers_beside_their_text(typed, text):
    for sides in ((typed, text), (text, typed)):
        with pytest.raises(it.InputError, match="text on one side"):
            it.jensen_shannon_divergence(*sides)


GRID = np.linspace(0, 12, 60)


@pytest.mark.parametrize(
    "curves",
    [
        [stats.gamma(shape).pdf(GRID) for shape in (2, 5)],
        [stats.expon(scale=scale).pdf(GRID / 2) for scale in (1, 1.2)],
        [np.histogram(RNG.normal(6, 2, 900), GRID, density=True)[0] for _ in "pq"],
    ],
)
def test_curves_are_not_samples(curves):
    with pytest.raises(it.InputError, match=r"curves.*it\.Pmf.*discrete=False"):
        it.kl_divergence(*curves)


@pytest.mark.parametrize("arrange", [np.asarray, np.sort, lambda x: -np.sort(-x), np.cumsum])
def test_positive_samples_in_any_order_are_not_curves(arrange):
    p, q = map(arrange, RNG.gamma(3, size=(2, 500)))
    assert it.kl_divergence(p, q) == it.kl_divergence(p, q, discrete=False)


@pytest.mark.parametrize("columns", [7, 12])
def test_samples_that_hardly_repeat(columns):
    p, q = RNG.integers(3, size=(2, 1500, columns))
    with pytest.raises(it.InputError, match="Too few values"):
        it.jensen_shannon_divergence(p, q)
    assert it.jensen_shannon_divergence(p, q, estimator="plugin") > 0.2
    assert it.jensen_shannon_divergence(p[:, :3], q[:, :3]) < 0.01


def test_identifiers_do_not_differ():
    ids = np.char.add("user ", np.arange(400).astype(str))
    with pytest.raises(it.InputError, match="Too few values"):
        it.kl_divergence(ids[::2], ids[1::2])
