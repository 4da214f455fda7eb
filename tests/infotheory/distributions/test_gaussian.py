import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import infotheory as it
from tests.support import near


def random_covariance(seed, size=3):
    root = np.random.default_rng(seed).normal(size=(size, size + 3))
    return root @ root.T


def test_closed_forms():
    assert it.entropy(it.Gaussian(1)) == near(1.4189385332, 1e-10)
    assert it.entropy(it.Gaussian(9)) == near(1.4189385332 + math.log(3), 1e-10)
    assert it.mutual_information(it.Gaussian([[1, 0.5], [0.5, 1]])) == near(0.143841036226)
    assert it.mutual_information(it.Gaussian([[1, 0.9], [0.9, 1]])) == near(0.830365603411)


@given(st.integers(0, 10**6))
def test_identities(seed):
    cov = random_covariance(seed)
    normal = it.Gaussian(cov, names=list("xyz"))
    assert it.entropy(normal) == near(stats.multivariate_normal(cov=cov).entropy(), 1e-10)
    precision = np.linalg.inv(cov)
    partial = precision[0, 1] ** 2 / precision[0, 0] / precision[1, 1]
    assert it.mutual_information(*"xyz", data=normal) == near(-math.log1p(-partial) / 2, 1e-10)
    residual = it.entropy(it.Gaussian(1 / precision[0, 0]))
    assert it.conditional_entropy("x", ["y", "z"], data=normal) == near(residual, 1e-10)
    independent = it.Gaussian(np.diag(np.diag(cov)), names=list("xyz"))
    assert it.total_correlation(normal) == near(it.kl_divergence(normal, independent), 1e-10)
    units = np.array([1e-9, 1, 1e9])
    rescaled = it.Gaussian(cov * np.outer(units, units))
    assert it.interaction_information(rescaled) == near(it.interaction_information(normal), 1e-10)


def test_divergence():
    p, q = it.Gaussian(4, mean=1), it.Gaussian(9, mean=-2)
    expected = -stats.norm(1, 2).expect(stats.norm(-2, 3).logpdf)
    assert it.cross_entropy(p, q) == near(expected, 1e-8)
    assert it.kl_divergence(p, q) == near(expected - it.entropy(p), 1e-8)
    assert it.kl_divergence(it.Gaussian(1, mean=1e9), it.Gaussian(1)) == pytest.approx(5e17)
    cov = pd.DataFrame(random_covariance(0), list("abc"), list("abc"))
    assert it.kl_divergence(it.Gaussian(cov), it.Gaussian(cov.iloc[:, ::-1])) == near(0)
    with pytest.raises(it.InputError, match="no closed form"):
        it.jensen_shannon_divergence(p, q)


def test_singular_covariances():
    normal = it.Gaussian([[1, 1, 0.5], [1, 1, 0.5], [0.5, 0.5, 1]])
    assert it.mutual_information([0, 1], 2, data=normal) == near(0.143841036226)
    assert it.mutual_information(2, [0, 1], data=normal) == near(0.143841036226)
    assert it.mutual_information(0, 1, data=normal) == math.inf
    assert it.mutual_information(0, 2, given=1, data=normal) == 0
    assert it.entropy(normal) == -math.inf
    line, plane = it.Gaussian(np.ones((2, 2))), it.Gaussian(np.eye(2))
    assert it.kl_divergence(line, plane) == it.kl_divergence(plane, line) == math.inf
    assert it.kl_divergence(it.Gaussian(np.ones((2, 2)), [1, 1]), line) == near(0.5)
    assert it.kl_divergence(it.Gaussian(np.ones((2, 2)), [0, 1]), line) == math.inf


def test_from_data():
    rng = np.random.default_rng(0)
    df = pd.DataFrame(rng.normal(size=(50, 2)), columns=["a", "b"]).assign(flat=0.1)
    df.loc[0, "a"] = np.nan
    normal = it.Gaussian.from_data(df)
    pd.testing.assert_frame_equal(normal.to_pandas(), df.dropna().cov())
    assert it.mutual_information("a", "flat", data=normal) == 0
    values, repeats, survey = df.to_numpy()[1:, :2], rng.integers(1, 4, 49), rng.random(49)
    assert it.Gaussian.from_data(values, weights=repeats).cov == near(
        np.cov(values.T, fweights=repeats)
    )
    assert it.Gaussian.from_data(values, weights=survey).cov == near(
        np.cov(values.T, aweights=survey)
    )


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: it.Gaussian([1, 2]), "cov must be a square matrix"),
        (lambda: it.Gaussian([[1, 0.5], [0.2, 1]]), "cov .* not symmetric"),
        (
            lambda: it.Gaussian([[1e-20, 2e-20], [2e-20, 1e-20]]),
            "cov .* not positive semi-definite",
        ),
        (lambda: it.Gaussian([[-1]]), "cov .* negative"),
        (lambda: it.Gaussian([[np.nan]]), "cov has missing"),
        (lambda: it.Gaussian(np.eye(2), mean=[0]), "mean has shape"),
        (lambda: it.Gaussian(np.eye(2), names=["a", "a"]), "2 columns are named 'a'"),
        (lambda: it.Gaussian.from_data(pd.DataFrame({"a": ["u", "v"]})), "'a' holds labels"),
        (lambda: it.Gaussian.from_data([1.0]), "at least two rows"),
        (lambda: it.Gaussian.from_data([1.0, np.inf]), "infinite"),
        (lambda: it.self_information(it.Gaussian(1)), "defined for labels"),
        (
            lambda: it.mutual_information(it.Gaussian(np.eye(2)), normalize="y"),
            "defined for labels",
        ),
        (lambda: it.kl_divergence(it.Gaussian(1), [1, 2]), "only with another"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(it.InputError, match=message):
        build()
