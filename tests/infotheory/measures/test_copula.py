import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import digamma, log_softmax

import infotheory as it
from tests.support import near, split

COPULA = {"estimator": "copula"}


def sides(rows, columns, rho, related=None, seed=0):
    x, y = np.random.default_rng(seed).normal(size=(2, rows, columns))
    y[:, :related] = rho * x[:, :related] + math.sqrt(1 - rho**2) * y[:, :related]
    return x, y


def nats(rho):
    return -math.log1p(-(rho**2)) / 2


def scores(values):
    return stats.norm.ppf((stats.rankdata(values, axis=0) - 0.5) / len(values))


def test_against_its_definition():
    x, y = sides(500, 2, 0.5)
    z = x[:, :1] + np.random.default_rng(1).normal(size=(500, 1))

    def entropy(*parts):
        cov = np.atleast_2d(np.cov(scores(np.hstack(parts)).T))
        bias = digamma((500 - 1 - np.arange(len(cov))) / 2).sum()
        return (np.linalg.slogdet(cov)[1] - bias) / 2

    expected = entropy(x, z) + entropy(y, z) - entropy(x, y, z) - entropy(z)
    assert it.mutual_information(x, y, z, **COPULA) == near(expected, 1e-4)


def test_labels_against_discriminants_that_are_fitted_one_by_one():
    rng = np.random.default_rng(0)
    label = rng.integers(3, size=90)
    values = scores(rng.normal(size=(90, 2)) + label[:, None])
    shares = np.bincount(label) / 90

    def gain(row, fitted, freedom):
        means = np.array([values[fitted & (label == k)].mean(axis=0) for k in range(3)])
        residuals = (values - means[label])[fitted]
        normal = stats.multivariate_normal(values[row], residuals.T @ residuals / freedom)
        return (log_softmax(normal.logpdf(means) + np.log(shares)) - np.log(shares))[label[row]]

    rows = np.arange(90)
    gains = [gain(row, rows >= 0, 90) + gain(row, rows != row, 86) for row in rows]
    assert it.mutual_information(label, values, **COPULA) == near(np.mean(gains) / 2, 1e-3)


@pytest.mark.parametrize("estimator", ["auto", "copula"])
def test_many_columns(estimator):
    x, y = sides(2000, 8, 0.8, 2)
    truth, options = 2 * nats(0.8), {"estimator": estimator}
    mutual = it.mutual_information(np.exp(x), y**3, **options)
    assert mutual == near(truth, 0.08)
    assert it.information_correlation(x, y, **options) == near(math.sqrt(-math.expm1(-2 * mutual)))
    assert it.total_correlation(np.hstack([x, y]), **options) == near(truth, 0.1)
    alone = it.differential_entropy(y, **options)
    assert alone == near(8 * stats.norm.entropy(), 0.15)
    assert it.conditional_entropy(y, x, **options) == near(alone - mutual)


def test_a_flag_against_many_columns():
    values = sides(2000, 20, 0)[0]
    flag = np.arange(2000) % 2 == 0
    values[flag] += 2 / math.sqrt(20)
    truth = 0.3368  # Of two normals that are two deviations apart.
    assert it.mutual_information(flag, values) == near(truth, 0.03)
    assert it.mutual_information(flag, values, estimator="knn") < truth - 0.05
    assert it.mutual_information(flag, values + 9 * flag[:, None], **COPULA) <= math.log(2) + 1e-9


@pytest.mark.parametrize("estimator", ["auto", "copula"])
def test_order_names_and_copies_change_nothing(estimator):
    x, y = np.round(sides(400, 3, 0.7), 1)
    label, order = (
        np.digitize(x[:, 0] + y[:, 1], [-1, 1]),
        np.random.default_rng(0).permutation(400),
    )
    expected = it.mutual_information([*x.T, label], y, estimator=estimator)
    renamed = np.array(list("zam"))[label]
    moved = [renamed[order], *np.exp(x[order]).T[::-1]]
    assert it.mutual_information(y[order], moved, estimator=estimator) == near(expected, 1e-9)
    twice = np.hstack([y, 2 * y[:, :1]])
    assert it.mutual_information([*x.T, label], twice, estimator=estimator) == near(expected, 1e-9)
    assert it.mutual_information(x, [y[:, 0], x.sum(axis=1)], estimator=estimator) == math.inf


@pytest.mark.parametrize("estimator", ["auto", "copula"])
@pytest.mark.parametrize("kind", ["rounded", "mostly zeros", "heavy tails", "identifiers"])
def test_independent_columns_score_about_nothing(estimator, kind):
    def estimate(rng):
        values = rng.normal(size=(2, 1000, 5))
        x, y = {
            "rounded": values.round(1),
            "mostly zeros": np.exp(values) * (rng.random(values.shape) < 0.05),
            "heavy tails": values / rng.normal(size=(2, 1000, 1)),
            "identifiers": ((np.arange(1000) // 2).astype(str), values[1]),
        }[kind]
        return it.mutual_information(x, y, estimator=estimator)

    assert np.mean([estimate(np.random.default_rng(seed)) for seed in range(6)]) < 0.025


@pytest.mark.parametrize(("rows", "columns"), [(15, 20), (25, 10), (100, 40)])
def test_the_default_finds_nothing_in_too_many_columns(rows, columns):
    estimates = [it.mutual_information(*sides(rows, columns, 0, seed=seed)) for seed in range(20)]
    assert np.mean(estimates) < 0.09


@pytest.mark.parametrize("columns", [1, 4])
def test_the_default_does_not_count_squares_again(columns):
    x, y = (np.hstack([side, side**2]) for side in sides(1500, columns, 0.9))
    truth = columns * nats(0.9)
    assert it.mutual_information(x, y, **COPULA) > 1.2 * truth
    assert it.mutual_information(x, y) == pytest.approx(truth, rel=0.06)


def test_the_default_finds_no_more_in_clusters_than_their_entropy():
    rng = np.random.default_rng(0)
    cluster = rng.integers(6, size=1000)
    x, y = 3 * rng.normal(size=(2, 6, 10))[:, cluster] + rng.normal(size=(2, 1000, 10))
    assert it.mutual_information(x, y) <= math.log(6) < it.mutual_information(x, y, **COPULA)


def test_the_default_keeps_to_neighbours_given_a_condition():
    x, y = sides(1500, 2, 0)
    z = np.random.default_rng(1).normal(size=1500)
    x, y = x + z[:, None] ** 2, y + z[:, None] ** 2
    assert it.mutual_information(x, y, z) < 0.06 < 0.25 < it.mutual_information(x, y, z, **COPULA)
    assert it.interaction_information(*sides(1500, 6, 0.8, 2), z) == near(0, 0.1)


@pytest.mark.parametrize("kind", ["labels", "tied"])
def test_a_condition_with_few_values(kind):
    x, y = sides(3000, 2, 0.6, 1)
    z = np.arange(3000) % 2
    given = z.astype(str) if kind == "labels" else z + 0.5
    x, y = x + z[:, None], y + z[:, None]
    mutual = it.mutual_information(
        x, y, given, discrete=False if kind == "tied" else None, **COPULA
    )
    assert mutual == near(nats(0.6), 0.03)


def test_gaps_and_weights():
    x, y = sides(2000, 1, 0.6)
    x, y = x.ravel(), y.ravel()
    gappy = np.where(np.arange(2000) % 2, np.nan, x)
    complete = it.mutual_information(x[::2], y[::2], **COPULA)
    assert it.mutual_information(gappy, y, **COPULA) == complete
    assert it.mutual_information(gappy, y, missing="level", **COPULA) == near(complete / 2, 0.005)
    weights = np.arange(2000) % 3
    repeated = it.mutual_information(x.repeat(weights), y.repeat(weights), **COPULA)
    assert it.mutual_information(x, y, weights=weights, weight_type="counts", **COPULA) == repeated


def test_a_matrix_has_each_pair():
    df = pd.DataFrame(np.hstack(sides(300, 1, 0.6)), columns=["x", "y"])
    df["label"] = np.where(df["y"] > 0, "high", "low")
    matrix = it.mi_matrix(df, **COPULA)
    for first, second in (("x", "y"), ("x", "label"), ("x", "x")):
        assert matrix.loc[first, second] == it.mutual_information(first, second, data=df, **COPULA)


X, Y = sides(12, 6, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: it.mutual_information(X, Y, **COPULA), "needs 14 rows for 12 columns"),
        (lambda: it.mutual_information(X, Y, weights=[2] * 12, **COPULA), "copula.*weight_type"),
        (lambda: it.mutual_information(X, Y, weights=[0.5] * 12, **COPULA), "survey weights"),
        (lambda: it.mutual_information(X, Y, neighbors=5, **COPULA), "does not apply"),
        (lambda: it.mutual_information(0, 1, data=split(pd.DataFrame(X), [5]), **COPULA), "sample"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(it.InputError, match=message):
        call()
