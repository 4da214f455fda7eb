import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import digamma

import infotheory as it
from tests.support import near

SEEDS = st.integers(0, 2**32 - 1)


def normals(rho, rows=10_000, seed=0):
    x, noise = np.random.default_rng(seed).normal(size=(2, rows))
    return x, rho * x + math.sqrt(1 - rho**2) * noise


@pytest.mark.parametrize("estimator", ["auto", "gaussian"])
@pytest.mark.parametrize(("rho", "truth"), [(0.5, 0.143841036226), (0.9, 0.830365603411)])
def test_gaussians(estimator, rho, truth):
    x, y = normals(rho)
    options = {"estimator": estimator}
    assert it.mutual_information(x, y, **options) == near(truth, 0.03)
    assert it.information_correlation(x, y, **options) == near(rho, 0.03)
    assert it.information_correlation(it.Gaussian([[1, -rho], [-rho, 1]])) == near(rho)
    assert it.differential_entropy(x, **options) == near(1.4189385332, 0.03)
    assert it.differential_entropy([x, y], **options) == near(2 * 1.4189385332 - truth, 0.05)
    assert it.conditional_entropy(y, x, **options) == near(1.4189385332 - truth, 0.05)
    for twice in ([x, x], [x, 3 - 2 * x]):
        assert it.mutual_information(twice, y, **options) == near(
            it.mutual_information(x, y, **options)
        )
        assert it.differential_entropy(twice, **options) == -math.inf


@given(SEEDS, st.integers(1, 4))
def test_ksg_against_its_definition(either_path, seed, k):
    columns = np.random.default_rng(seed).normal(size=(3, 40))
    scores = np.round(stats.norm.ppf((stats.rankdata(columns, axis=1) - 0.5) / 40) * 2**30)
    x, y, z = np.abs(scores[:, :, None] - scores[:, None])
    for condition, given_ in ((z, columns[2]), (0 * z, None)):
        radius = np.sort(np.maximum.reduce([x, y, condition]))[:, [k]]
        n_z, n_xz, n_yz = ((np.maximum(d, condition) < radius).sum(axis=1) for d in (0, x, y))
        expected = np.mean(digamma(k) + digamma(n_z) - digamma(n_xz) - digamma(n_yz))
        assert it.mutual_information(*columns[:2], given_, neighbors=k) == near(max(expected, 0))


@given(SEEDS, st.integers(1, 4))
def test_differential_entropy_against_its_definition(seed, k):
    x = np.random.default_rng(seed).exponential(size=30)
    radius = np.sort(np.abs(x[:, None] - x))[:, k]
    expected = digamma(30) - digamma(k) + np.log(2 * radius).mean()
    assert it.differential_entropy(x, neighbors=k) == near(expected)


@pytest.mark.parametrize("estimator", ["knn", "gaussian"])
@given(SEEDS, st.sampled_from([1, 9]), st.sampled_from([(1e9, 0), (1, 1e6), (1e-7, 3)]))
def test_units_and_order_change_nothing(estimator, seed, decimals, units):
    x, y = np.round(normals(0.6, 300, seed), decimals)
    moved, order = x * units[0] + units[1], np.random.default_rng(seed).permutation(300)
    options = {"estimator": estimator, "discrete": False}
    expected = near(it.mutual_information(x, y, **options), 0 if estimator == "knn" else 1e-7)
    assert it.mutual_information(moved, y, **options) == expected
    assert it.mutual_information(y[order], x[order], **options) == expected
    shifted = it.differential_entropy(x, estimator=estimator) + math.log(units[0])
    assert it.differential_entropy(moved[order], estimator=estimator) == near(shifted, 1e-5)


def test_the_names_of_labels_change_nothing():
    x, y = normals(0.6, 500)
    x, label = x.round(1), np.digitize(y, [-1, 0, 1])
    assert it.mutual_information(x, label) == it.mutual_information(
        x, np.array(list("zamb"))[label]
    )


def test_dependence_that_correlation_misses():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 2000)
    y = x**2 + rng.normal(0, 0.01, 2000)
    assert it.information_correlation(x, y, estimator="gaussian") < 0.1
    assert it.information_correlation(x, y) > 0.99


@pytest.mark.parametrize("rows", [12, 1000])
@pytest.mark.parametrize("estimator", ["auto", "gaussian"])
def test_an_exact_relation_is_infinite_information(rows, estimator):
    x, other = normals(0, rows)
    for y in (x, 2 - 3 * x, x + 1e6):
        assert it.mutual_information(x, y, estimator=estimator) == math.inf
    assert it.mutual_information([x, other], x + other, estimator=estimator) == math.inf
    assert it.mutual_information(x, other, given=x + other, estimator=estimator) == math.inf
    assert it.mutual_information(x, other, given=2 * x, estimator=estimator) == 0


def test_a_monotone_function_is_exact_and_a_shared_outlier_is_not():
    x, y = normals(0, 1000)
    assert it.mutual_information(x, np.exp(-x)) == math.inf
    x[:5] = y[:5] = 999_999_999
    assert it.mutual_information(x, y) < 0.1


@pytest.mark.parametrize(("rho", "truth"), [(0, 0), (0.6, 0.223)])
def test_rounded_values(rho, truth):
    x, y = np.round(normals(rho), 1)
    assert it.mutual_information(x, y) == near(truth, 0.03)
    assert it.differential_entropy(x) == near(1.4189385332, 0.03)


def test_mostly_zeros():
    rng = np.random.default_rng(0)
    buys = rng.random(10_000) < 0.1
    x, y = buys * rng.lognormal(size=(2, 10_000))
    assert it.mutual_information(x, y) == near(it.entropy(buys), 0.03)
    assert it.mutual_information(x, buys) == near(it.entropy(buys), 0.01)
    assert it.mutual_information(x, y, given=buys) < 0.02
    assert it.mutual_information(x, rng.permutation(y)) < 0.02
    assert it.differential_entropy(x) == -math.inf


def test_labels_and_continuous_columns():
    x, y = normals(0.8)
    label = x > 0
    shares = stats.norm.cdf(0.8 * y / 0.6)
    left = stats.bernoulli.entropy(shares).mean()
    assert it.conditional_entropy(label, y) == near(left, 0.02)
    assert it.mutual_information([y, label], x) == near(it.entropy(label) + left_over(y, x), 0.03)
    assert it.mutual_information(label, y, given=x) < 0.01
    assert it.mutual_information(np.arange(10_000).astype(str), y) == 0


def left_over(y, x):
    """I(Y;X | sign of X), by the chain rule and the closed forms."""
    sign_given_y = stats.bernoulli.entropy(stats.norm.cdf(0.8 * y / 0.6)).mean()
    return -math.log(1 - 0.64) / 2 - (it.entropy(x > 0) - sign_given_y)


def test_conditional_and_joint_variables_against_the_closed_form():
    cov = np.array([[1, 0.5, 0.6], [0.5, 1, 0.2], [0.6, 0.2, 1]])
    df = pd.DataFrame(np.random.default_rng(0).multivariate_normal(np.zeros(3), cov, 5000))
    for variables in [(0, 1, 2), ([1, 2], 0)]:
        truth = it.mutual_information(*variables, data=it.Gaussian(cov))
        assert it.mutual_information(*variables, data=df) == near(truth, 0.03)
    assert it.total_correlation(df) == near(it.total_correlation(it.Gaussian(cov)), 0.04)


def test_gaps_and_weights():
    x, y = normals(0.5, 2000)
    gappy = np.where(y > 1, np.nan, x)
    assert it.mutual_information(gappy, y) == it.mutual_information(x[y <= 1], y[y <= 1])
    assert it.mutual_information(gappy, y > 1, missing="level") == near(it.entropy(y > 1), 0.02)
    x, y, weights = x.round(1), y.round(1), np.arange(2000) % 3
    repeated = it.mutual_information(x.repeat(weights), y.repeat(weights))
    assert it.mutual_information(x, y, weights=weights, weight_type="counts") == repeated


def test_times_are_in_seconds_whatever_their_unit():
    times = np.random.default_rng(0).integers(10**6, size=2000).astype("M8[s]")
    assert it.differential_entropy(times) == near(math.log(10**6), 0.05)
    assert it.differential_entropy(times.astype("M8[ns]")) == near(
        it.differential_entropy(times), 1e-9
    )


@pytest.mark.parametrize("estimator", ["auto", "gaussian"])
def test_divergence_between_samples(estimator):
    rng = np.random.default_rng(0)
    p, q = rng.normal(size=(5000, 2)), rng.normal([1, 0], [1.5, 1], size=(8000, 2))
    normal = it.Gaussian(np.eye(2)), it.Gaussian(np.diag([2.25, 1]), [1, 0])
    assert it.kl_divergence(p, q, estimator=estimator) == near(it.kl_divergence(*normal), 0.04)
    assert it.cross_entropy(p, q, estimator=estimator) == near(it.cross_entropy(*normal), 0.06)
    assert it.kl_divergence(p[:, 1].round(1), q[:, 1].round(1), estimator=estimator) < 0.03
    assert it.kl_divergence(p, p, estimator=estimator) == near(0)


def test_divergence_between_mixed_samples():
    rng = np.random.default_rng(0)
    p, q = ([rng.random(4000) < share, rng.normal(size=4000)] for share in (0.2, 0.6))
    assert it.kl_divergence(p, q) == near(it.kl_divergence(p[0], q[0]), 0.04)
    assert it.kl_divergence(p, [q[0] & False, q[1]]) == math.inf


@pytest.mark.parametrize("shape", ["one column", "given a label", "two in nearly one order"])
def test_a_label_tells_nothing_of_an_independent_quantity_in_many_rows(shape):
    rng = np.random.default_rng(1)
    x, label = rng.exponential(size=400_000), rng.integers(4, size=400_000)
    if shape == "two in nearly one order":
        x = [x, x + 1e-6 * rng.random(400_000)]
    given = rng.integers(2, size=400_000) if shape == "given a label" else None
    assert it.mutual_information(x, label, given) < 0.003


@pytest.mark.parametrize(
    ("values", "truth"),
    [
        (np.arange(3000) * 0.25, math.log(750)),
        (stats.norm.ppf((np.arange(1000) + 0.5) / 1000), stats.norm.entropy()),
        (np.arange(5000) + np.random.default_rng(0).random(5000), math.log(5000)),
        (np.arange(8000) * (5**0.5 - 1) / 2 % 1, 0),
        ((1440.0 * np.arange(20)[:, None] + np.arange(390)).ravel(), math.log(20 * 390)),
        (np.flatnonzero(np.random.default_rng(0).random(9000) < 0.6) / 9000, 0),
        (np.repeat(np.arange(1500) / 1500, 3), 0),
        (stats.qmc.Sobol(2, seed=0).random(4096), 0),
    ],
    ids=["grid", "quantiles", "strata", "golden ratio", "opening hours", "ticks", "panel", "Sobol"],
)
def test_entropy_of_values_that_are_more_even_than_chance(values, truth):
    assert it.differential_entropy(values) == near(truth, 0.05)


def test_divergence_of_values_that_are_more_even_than_chance():
    quantiles = stats.norm.ppf((np.arange(6000) + 0.5) / 6000)
    sample = np.random.default_rng(0).normal(size=9000)
    for p, q in ((sample, quantiles), (quantiles, sample), (quantiles, quantiles[::2])):
        assert it.kl_divergence(p, q + 1) == near(0.5, 0.05)
    assert it.kl_divergence(np.linspace(0, 1, 5000), np.linspace(0, 3, 4000)) == near(
        math.log(3), 0.03
    )
    assert it.kl_divergence([quantiles, quantiles > 0], [quantiles, quantiles > 9]) == math.inf


@pytest.mark.parametrize("measure", [it.kl_divergence, it.cross_entropy])
@pytest.mark.parametrize("rows", [10, 300, 30_000])
def test_samples_that_barely_overlap_are_refused(measure, rows):
    rng = np.random.default_rng(0)
    p, q = rng.normal(size=(2, rows, 2))
    for far, near_ in ((p[:, 0] - 7, q[:, 0]), (p + np.array([0, 40]), q)):
        with pytest.raises(it.InputError, match=r'of p lies where q has no rows.*"gaussian"'):
            measure(far, near_)


def test_a_hole_in_q_is_refused_and_a_hole_in_p_is_not():
    rng = np.random.default_rng(0)
    whole, holed = rng.uniform(0, 3, 9000), rng.random(9000) + 2 * rng.integers(2, size=9000)
    assert it.kl_divergence(holed, whole) == near(math.log(1.5), 0.04)
    with pytest.raises(it.InputError, match=r"About 3\d% of p"):
        it.kl_divergence(whole, holed)


def test_both_tails_count_toward_a_refusal():
    p, q = np.random.default_rng(0).normal(size=(2, 5000))
    assert it.kl_divergence(p + 2, q) == near(2, 0.2)
    with pytest.raises(it.InputError, match="of p lies where q has no rows"):
        it.kl_divergence(p, 0.3 * q)


@given(SEEDS, st.integers(20, 2000), st.integers(20, 2000))
def test_samples_that_overlap_well_are_not_refused(seed, rows, other_rows):
    rng = np.random.default_rng(seed)
    estimate = it.kl_divergence(rng.normal(size=rows), rng.normal(1, size=other_rows))
    assert estimate == near(0.5, 6 / math.sqrt(min(rows, other_rows)))


X = np.arange(20) ** 0.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: it.entropy(X), "bins=10, use differential_entropy"),
        (lambda: it.joint_entropy(X, X), "continuous"),
        (lambda: it.mutual_information(X, X, estimator="plugin"), "continuous"),
        (lambda: it.mutual_information(X[1:4], X[1:4]), "needs more than 3 rows"),
        (lambda: it.mutual_information(X, X, neighbors=0), "neighbors must be"),
        (lambda: it.mutual_information(np.append(X[1:], np.inf), X), "'x' has infinite values"),
        (lambda: it.mutual_information(X, X, weights=X), "cannot honour survey weights"),
        (
            lambda: it.mutual_information(X, X, weights=[10**9] * 20, weight_type="counts"),
            "past the limit",
        ),
        (lambda: it.mutual_information(X, X, normalize="max"), "normalize is defined for labels"),
        (lambda: it.mutual_information(X, X, estimator="knn", bins=3), "bins does not apply"),
        (lambda: it.mutual_information(X, X, estimator="gaussian", neighbors=2), "does not apply"),
        (lambda: it.mutual_information(X, X, estimator="gaussian", missing="level"), "no level"),
        (lambda: it.mutual_information(X, list("ab") * 10, estimator="gaussian"), "holds labels"),
        (lambda: it.mutual_information(it.Counts([[1, 2]]), estimator="knn"), "for a Counts"),
        (lambda: it.differential_entropy(list("abab")), "holds labels"),
        (lambda: it.differential_entropy(it.Pmf([1])), "holds labels"),
        (lambda: it.conditional_entropy([X, X > 2], -X), "no differential entropy"),
        (lambda: it.kl_divergence(X, X[1:3]), "rows in p and in q"),
        (lambda: it.jensen_shannon_divergence(X, X), "bins=10"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(it.InputError, match=message):
        call()
