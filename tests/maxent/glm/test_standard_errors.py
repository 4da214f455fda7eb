"""The errors against a jackknife that leaves each unit out in turn, and the tests' level."""

import math
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
import statsmodels.api as sm
from scipy import sparse, stats
from sklearn.model_selection import GroupKFold, cross_validate

import maxent as me
from maxent import GLM
from tests.maxent.glm.test_glm import MODELS, problem


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def close(expected, rel=1e-6):
    return pytest.approx(np.asarray(expected), rel=rel, abs=0)


def jackknife(model, X, y, weights=1.0, offset=None, clusters=None):
    """One step of Fisher scoring on the other units, with statsmodels' link and variance."""
    family = MODELS[model.family, model.link_]
    mean = model.predict(X, offset)
    slopes = 1 / family.link.deriv(mean)
    scores = weights * (y - mean) * slopes / family.variance(mean)
    curvatures = weights * slopes**2 / family.variance(mean)
    rows = np.column_stack([np.ones(len(y)), X])
    information = rows.T * curvatures @ rows
    labels = np.arange(len(y)) if clusters is None else clusters
    moves = []
    for unit in pd.Series(labels).groupby(labels).indices.values():
        others = information - rows[unit].T * curvatures[unit] @ rows[unit]
        moves.append(np.linalg.solve(others, scores[unit] @ rows[unit]))
    return np.linalg.norm(moves, axis=0)


@pytest.mark.parametrize(("family", "link"), MODELS)
def test_each_error_is_the_larger_of_the_models_and_the_jackknifes(family, link):
    X, y, weights, offset = problem(1, family)
    X[:, 0] += 50
    ours = GLM(family, link, weight_type="precision").fit(X, y, weights, offset)
    plain = GLM(family, link, robust=False, weight_type="precision").fit(X, y, weights, offset)
    expected = jackknife(ours, X, y, weights, offset)
    assert ours.std_errors_ == close(np.maximum(expected, plain.std_errors_))
    survey = GLM(family, link, weight_type="survey").fit(X, y, weights, offset)
    assert survey.std_errors_ == close(expected)


def test_least_squares_has_statsmodels_hc3_and_the_summary_says_which(rng):
    X = rng.normal(size=(200, 2))
    y = rng.normal(size=200) * np.abs(X[:, 0]) * np.exp(-(X[:, 1] ** 2))
    peer = sm.OLS(y, sm.add_constant(X)).fit()
    summary = GLM().fit(X, y).summary()
    assert summary["std_err"].to_numpy()[1:] == close([peer.HC3_se[1], peer.bse[2]])
    assert [summary.attrs["errors"][term] for term in ("x0", "x1")] == ["HC3", "model"]


def test_the_mean_of_a_group_has_the_groups_degrees_of_freedom():
    y = np.array([1.0, 9, 4, 30, 2, *[5, 6] * 10])
    row = GLM().fit(np.arange(25)[:, None] >= 5, y).summary().loc["intercept"]
    error = stats.sem(y[:5]) * math.sqrt(5 / 4)
    assert row["pvalue"] == close(2 * stats.t.sf(y[:5].mean() / error, 4))
    assert row[["low", "high"]].to_numpy() == close(stats.t.interval(0.95, 4, y[:5].mean(), error))


def test_outcomes_of_0_or_1_need_no_degrees_of_freedom():
    X, y, *_ = problem(0, "binomial")
    summary = GLM("binomial").fit(X, y).summary()
    assert summary["pvalue"].to_numpy() == close(2 * stats.norm.sf(summary["statistic"].abs()))


@pytest.mark.parametrize("unit", [1e-30, 1e-9, 1, 1e7])
def test_a_long_table_with_outliers_keeps_six_digits(rng, unit):
    X = rng.normal(size=(60_000, 48)) + np.append(100, np.zeros(47))
    X[:3, 1] = 400, 30, -20
    X[:3, 3] = 0, 90, 90
    y = 1.0 * (X[:, 1] + rng.logistic(size=len(X)) > 0)
    y[0] = 0  # It has a score, and almost no information.
    weights = rng.uniform(1, 2, len(X))
    model = GLM("binomial").fit(X * unit, y, weights)
    rows = sm.add_constant(X)
    mean = model.predict(X * unit)
    information = weights * mean * (1 - mean)
    moves = rows @ np.linalg.inv(rows.T * information @ rows)
    leverages = information * (moves * rows).sum(axis=1)
    expected = np.sqrt((weights * (y - mean) / (1 - leverages)) ** 2 @ moves**2)
    assert model.std_errors_ * np.append(1, np.full(48, unit)) == close(expected)


@pytest.mark.parametrize("clustered", [False, True])
def test_sparse_columns_give_what_dense_ones_do(rng, clustered):
    levels = np.minimum(rng.geometric(0.25, 8000), 20) * 2
    X = np.eye(41)[levels][:, 4::2] * rng.uniform(1, 2, (8000, 1))
    X = np.column_stack([X, rng.normal(size=(8000, 20)) * (rng.random((8000, 20)) < 0.03)])
    y = rng.negative_binomial(2, 0.3, 8000)
    clusters = rng.zipf(1.3, 8000) % 900 if clustered else None
    dense, other = (GLM("poisson").fit(x, y, clusters=clusters) for x in (X, sparse.csr_array(X)))
    assert other.std_errors_ == close(dense.std_errors_)
    assert other.df_tests_ == close(dense.df_tests_)
    assert other.std_errors_ == close(
        jackknife(dense, X, y, clusters=clusters), 0.02 if clustered else 1e-6
    )


def test_columns_that_nearly_repeat_each_other(rng):
    year = rng.integers(1995, 2020, 300) * 1.0
    y = rng.normal(size=300) * (year - 1990)
    weights = rng.uniform(1, 2, 300)
    raw = GLM().fit(year[:, None] ** [1, 2, 3], y, weights)
    rows = (year[:, None] - 2007) ** [0, 1, 2, 3]
    covariance = sm.WLS(y, rows, weights).fit(cov_type="HC3").cov_params()
    to_raw = np.array(
        [[math.comb(k, j) * (-2007.0) ** (k - j) for k in range(4)] for j in range(4)]
    )
    assert raw.std_errors_ == close(np.sqrt(np.diag(to_raw @ covariance @ to_raw.T)), 1e-5)


@pytest.mark.parametrize("clustered", [False, True])
def test_a_level_with_one_row_borrows_the_dispersion(rng, clustered):
    y = rng.negative_binomial(1, 0.2, 200) + 1
    clusters = np.arange(200) % 40 if clustered else None
    model = GLM("poisson").fit(np.arange(200)[:, None] == 0, y, clusters=clusters)
    own_variance = model.std_errors_[1] ** 2 - model.std_errors_[0] ** 2
    assert own_variance == close(y[1:].var(ddof=1) / y[1:].mean() / y[0])
    assert model.summary().notna().all(axis=None)


def test_a_saturated_model_has_its_own_errors():
    summary = GLM("poisson").fit([[0], [1]], [2, 6]).summary()
    assert summary["std_err"].to_numpy() == close(np.sqrt([1 / 2, 1 / 2 + 1 / 6]))
    assert set(summary.attrs["errors"].values()) == {"model"}
    assert GLM().fit([[0], [1]], [2, 6]).summary()["pvalue"].isna().all()


def test_separated_rows_change_no_other_error():
    X, y, *_ = problem(0, "poisson")
    is_rare = np.arange(len(y)) < 3
    clusters = np.arange(len(y)) % 10
    with pytest.warns(me.SeparationWarning):
        model = GLM("poisson").fit(np.c_[X, is_rare], y * ~is_rare, clusters=clusters)
    assert model.std_errors_[:-1] == close(
        jackknife(GLM("poisson").fit(X[3:], y[3:]), X[3:], y[3:], clusters=clusters[3:])
    )
    assert model.error_types_.tolist() == ["CR3"] * 4 + ["none"]


def test_a_penalised_coefficient_has_no_test():
    X, y, *_ = problem(0, "poisson")
    model = GLM("poisson", alpha=0.1).fit(X, y)
    with pytest.warns(UserWarning, match="no test: the penalty biases them"):
        summary = model.summary()
    assert summary.notna().all().tolist() == [True, True, False, False, False, False]


def test_only_terms_that_rest_on_a_mean_of_0_lose_their_test():
    df = pd.DataFrame({"shop": np.repeat(list("abc"), 4)})
    model = GLM("poisson", "identity").fit(df, [3, 4, 4, 5, 0, 0, 0, 0, 8, 9, 9, 10])
    with pytest.warns(UserWarning, match="^'shop=b' have no test: they rest on a mean of 0"):
        errors = model.summary()["std_err"]
    # The rows at the edge weigh 1e12 times as much as the others, which leaves four digits.
    assert errors.tolist() == pytest.approx([1, np.nan, math.sqrt(13 / 4)], 1e-3, nan_ok=True)


@pytest.mark.parametrize(("family", "link"), MODELS)
def test_clusters_are_left_out_in_turn(family, link):
    X, y, weights, offset = problem(2, family)
    clusters = np.repeat(list("abcdef"), [3, 60, 4, 30, 33, 20])
    model = GLM(family, link).fit(X, y, weights, offset, clusters)
    assert model.std_errors_ == close(jackknife(model, X, y, weights, offset, clusters))


def test_equal_clusters_give_the_t_test_of_their_means(rng):
    y = rng.normal(size=(8, 10)) + rng.normal(size=(8, 1))
    X = np.tile([-1, 1], 40)[:, None]
    model = GLM().fit(X, y.ravel(), clusters=np.arange(8).repeat(10))
    assert model.std_errors_[0] == close(stats.sem(y.mean(axis=1)) * math.sqrt(8 / 7))
    assert model.df_tests_[0] == close(7)


def test_clusters_of_one_row_give_hc3():
    X, y, *_ = problem(0, "poisson")
    model = GLM("poisson").fit(X, y, clusters=np.arange(len(y)) + 2**60)
    assert model.std_errors_ == close(jackknife(model, X, y))


def test_a_clusters_own_effect_has_no_test_and_a_slope_within_clusters_has(rng):
    df = pd.DataFrame({"x": rng.normal(size=60), "shop": np.repeat(list("abcdef"), 10)})
    y = pd.Series(rng.normal(size=60))
    with pytest.warns(UserWarning, match="'intercept', 'shop=b'.* a single cluster"):
        errors = GLM().fit(df, y, clusters=df["shop"]).summary()["std_err"].dropna()
    others = [df["shop"] != shop for shop in "abcdef"]
    moves = [GLM().fit(df[rows], y[rows]).coef_[0] - GLM().fit(df, y).coef_[0] for rows in others]
    assert errors.to_dict() == pytest.approx({"x": np.linalg.norm(moves)})


@pytest.mark.parametrize(
    ("options", "clusters", "message"),
    [
        ({}, ["a", None, "b"], "clusters has missing values"),
        ({}, [1, np.nan, 2], "clusters has missing values"),
        ({}, [7, 7, 7], "only one label"),
        ({}, [1, 2], "clusters has 2 rows but X has 3"),
        ({"robust": False}, [1, 2, 3], "ignore clusters"),
    ],
)
def test_bad_clusters(options, clusters, message):
    with pytest.raises(me.InputError, match=message):
        GLM(**options).fit([[0], [1], [2]], [1, 3, 2], clusters=clusters)


def test_clusters_are_routed():
    X, y, *_ = problem(0, "gaussian")
    labels = np.arange(len(y)) % 10
    with sklearn.config_context(enable_metadata_routing=True):
        folds = cross_validate(
            GLM().set_fit_request(clusters=True),
            X,
            y,
            cv=GroupKFold(2),
            params={"clusters": labels, "groups": labels},
            return_estimator=True,
            return_indices=True,
        )
    model, rows = folds["estimator"][0], folds["indices"]["train"][0]
    assert model.std_errors_ == close(jackknife(model, X[rows], y[rows], clusters=labels[rows]))


def small_noisy_group(rng):
    is_member = np.arange(50) < 4
    y = rng.poisson(20 * np.where(is_member, rng.exponential(size=50), 1))
    return GLM("poisson").fit(is_member[:, None], y)


def weights_that_follow_the_column(rng):
    X = rng.normal(size=(200, 1))
    return GLM("binomial").fit(X, rng.random(200) < 0.4, 900 * np.exp(1.5 * X[:, 0]))


def rare_events_in_a_survey(rng):
    return GLM("binomial").fit(rng.normal(size=(99, 1)), np.arange(99) < 2, rng.uniform(1, 9, 99))


def few_treated_clusters(rng):
    labels = np.arange(10).repeat(rng.integers(2, 40, 10))
    y = rng.normal(size=10)[labels] + rng.normal(size=len(labels))
    return GLM().fit(labels[:, None] < 3, y, clusters=labels)


@pytest.mark.parametrize(
    "fit",
    [
        small_noisy_group,
        rare_events_in_a_survey,
        weights_that_follow_the_column,
        few_treated_clusters,
    ],
)
def test_false_alarms(fit):
    with warnings.catch_warnings(action="ignore", category=me.SeparationWarning):
        models = [fit(np.random.default_rng(seed)) for seed in range(200)]
    assert np.mean([model.summary()["pvalue"].iloc[1] < 0.05 for model in models]) <= 0.07
