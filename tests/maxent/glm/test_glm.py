import math
import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from sklearn.linear_model import PoissonRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info, threadpool_limits

import infotheory as it
import maxent as me
from maxent import GLM
from tests.support import near

LINKS = sm.families.links
MODELS = {
    ("gaussian", "identity"): sm.families.Gaussian(),
    ("gaussian", "log"): sm.families.Gaussian(LINKS.Log()),
    ("binomial", "logit"): sm.families.Binomial(),
    ("binomial", "probit"): sm.families.Binomial(LINKS.Probit()),
    ("poisson", "log"): sm.families.Poisson(),
    ("poisson", "identity"): sm.families.Poisson(LINKS.Identity(), check_link=False),
    ("gamma", "log"): sm.families.Gamma(LINKS.Log()),
    ("gamma", "inverse"): sm.families.Gamma(),
}


def problem(seed, family, rows=150):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 1, (rows, 3))
    mean = 4 + X @ [2, -1, 1]
    y = (
        rng.random(rows) < mean / 9
        if family == "binomial"
        else rng.poisson(mean)
        if family == "poisson"
        else rng.gamma(9, mean / 9)
    )
    return X, y * 1.0, rng.integers(1, 4, rows), rng.uniform(0, 0.05, rows)


@pytest.mark.filterwarnings(
    "ignore::maxent.CollinearityWarning", "ignore::maxent.SeparationWarning"
)
@parametrize_with_checks([GLM(), GLM("poisson", alpha=0.01)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("family", "link"), MODELS)
@settings(max_examples=5)
@given(st.integers(0, 10**6))
def test_against_statsmodels(family, link, seed):
    X, y, weights, offset = problem(seed, family)
    rows = np.repeat(np.arange(len(y)), weights)
    with warnings.catch_warnings(action="ignore"):
        peer = sm.GLM(y[rows], sm.add_constant(X[rows]), MODELS[family, link], offset[rows])
        theirs = peer.fit(tol=1e-13, tol_criterion="params")
    ours = GLM(family, link, robust=False, weight_type="counts").fit(X, y, weights, offset)
    assert ours.summary()[["coef", "std_err"]].to_numpy() == near(
        np.c_[theirs.params, theirs.bse], 1e-8
    )
    assert [ours.deviance_, ours.dispersion_] == pytest.approx(
        [theirs.deviance, theirs.pearson_chi2 / theirs.df_resid]
    )
    assert ours.predict(X, offset)[rows] == near(theirs.mu, 1e-8)
    if (family != "gamma" and link != "log") or family == "poisson":
        assert ours.aic_ == pytest.approx(theirs.aic + 2 * (family == "gaussian"))
    moved = X * [1e6, 1, 1] + [0, 1e6, 0]
    assert GLM(family, link).fit(moved, y, weights, offset).predict(moved) == near(
        ours.predict(X), 1e-7
    )
    if (family, link) in [("gaussian", "identity"), ("binomial", "logit"), ("poisson", "log")]:
        assert (weights * (y - ours.predict(X, offset))) @ X == near(np.zeros(3), 1e-9)
        robust = ours.set_params(robust=True).fit(X, y, weights, offset).summary()
        sandwich = peer.fit(cov_type="HC0", tol=1e-13)
        assert robust[["std_err", "pvalue"]].to_numpy() == near(
            np.c_[sandwich.bse, sandwich.pvalues], 1e-7
        )


@pytest.mark.parametrize("family", ["poisson", "binomial", "gamma"])
def test_many_rows_start_from_a_sample_and_end_at_the_same_place(family):
    X, y, *_ = problem(0, family, 300)
    many = GLM(family).fit(np.tile(X, (500, 1)), np.tile(y, 500))
    counted = GLM(family, weight_type="counts").fit(X, y, [500] * 300)
    assert many.summary().to_numpy()[:, :2] == near(counted.summary().to_numpy()[:, :2], 1e-7)


def test_ridge_is_scikit_learns():
    X, y, weights, _ = problem(0, "poisson")
    theirs = PoissonRegressor(alpha=0.3, solver="newton-cholesky", tol=1e-12).fit(X, y, weights)
    assert GLM("poisson", alpha=0.3).fit(X, y, weights).coef_ == near(theirs.coef_, 1e-9)


def test_published_fits():
    assert GLM("poisson").fit([[0], [1]], [2, 6]).summary()["coef"].tolist() == near(
        [math.log(2), math.log(3)]
    )
    model = GLM("gamma", "inverse").fit(np.arange(5)[:, None], [2, 100, 20, 1, 2])
    assert model.summary()["coef"].tolist() == near([0.018566008195, 0.017743370700], 1e-10)
    trial = pd.DataFrame(
        {"outcome": [1, 2, 3] * 3, "treatment": np.repeat([1, 2, 3], 3)}, dtype="category"
    )
    model = GLM("poisson").fit(trial, [18, 17, 15, 20, 10, 20, 25, 13, 12])
    assert model.summary()["coef"].to_dict() == near(
        {
            "intercept": 3.044522437723,
            "outcome=2": -0.454255272278,
            "outcome=3": -0.292987124681,
            "treatment=2": 0,
            "treatment=3": 0,
        },
        1e-11,
    )
    assert [model.deviance_, model.aic_] == near([5.129141077001, 56.76131840196], 1e-10)
    doses = np.log([5, 10, 15, 20, 30, 40, 60, 80, 100])[:, None]
    model = GLM("gamma", "inverse").fit(doses, [118, 58, 42, 35, 27, 25, 21, 19, 18])
    assert [model.intercept_, *model.coef_, model.dispersion_] == near(
        [-0.0165543817262, 0.0153431149103, 0.002446036242093]
    )
    assert model.aic_ == near(37.99, 0.005)


def test_a_best_fit_on_the_edge_of_the_identity_links_domain():
    model = GLM("poisson", "identity").fit(np.arange(6)[:, None], [0, 0, 0, 3, 6, 9])
    assert [model.intercept_, *model.coef_] == near([0, 18 / 15], 1e-8)


def test_a_response_that_barely_varies_converges():
    X, y, *_ = problem(0, "gaussian")
    assert GLM().fit(X, 1 + y * 1e-11).coef_ * 1e11 == near(GLM().fit(X, y).coef_, 1e-4)


def test_columns_with_numbers_for_names_cannot_be_swapped():
    df = pd.DataFrame({5: [1, 2, 4, 3], 1: [0, 1, 1, 0]})
    with pytest.raises(me.InputError, match="in order: 5, 1"):
        GLM().fit(df, [1, 2, 3, 4]).predict(df[[1, 5]])
    with pytest.raises(me.InputError, match="in order: 5, 1"):
        it.InformationSelector(1).fit(df, [0, 1, 1, 0]).transform(df[[1, 5]])


def test_longley():
    data = sm.datasets.longley.load()
    certified = [
        -3482258.63459582,
        15.0618722713733,
        -0.0358191792925910,
        -2.02022980381683,
        -1.03322686717359,
        -0.0511041056535807,
        1829.15146461355,
    ]
    assert GLM().fit(data.exog, data.endog).summary()["coef"].tolist() == pytest.approx(
        certified, rel=1e-10
    )


def test_binomial_shares_with_their_trials():
    x, successes, trials = np.arange(5.0)[:, None], np.array([1, 3, 4, 8, 9]), np.full(5, 10)
    theirs = sm.GLM(
        np.c_[successes, trials - successes], sm.add_constant(x), sm.families.Binomial()
    ).fit()
    ours = GLM("binomial").fit(x, successes / trials, trials)
    assert [ours.aic_, ours.deviance_, ours.df_resid_] == pytest.approx(
        [theirs.aic, theirs.deviance, 3]
    )


def test_collinear_columns_are_named_and_left_out():
    X, y, *_ = problem(0, "gaussian")
    df = pd.DataFrame(X, columns=list("abc")).assign(total=lambda d: d.a + d.b, flat=0.1)
    with pytest.warns(me.CollinearityWarning, match="'total', 'flat' repeat"):
        model = GLM().fit(df, y)
    assert model.summary().dropna().to_numpy() == near(GLM().fit(X, y).summary().to_numpy(), 1e-9)


@pytest.mark.parametrize(
    ("family", "x", "y", "coefficients", "means"),
    [
        ("binomial", [-2, -1, 1, 2], [0, 0, 1, 1], [0, math.inf], [0, 0, 1, 1]),
        (
            "binomial",
            [-2, -1, 1, 2, 0, 0],
            [0, 0, 1, 1, 0, 1],
            [0, math.inf],
            [0, 0, 1, 1, 0.5, 0.5],
        ),
        ("poisson", [1, 1, 0, 0], [0, 0, 2, 3], [math.log(2.5), -math.inf], [0, 0, 2.5, 2.5]),
    ],
)
def test_separation(family, x, y, coefficients, means):
    with pytest.warns(me.SeparationWarning, match="so 'x' have"):
        model = GLM(family).fit(pd.DataFrame({"x": x}), y)
    assert model.summary()["coef"].tolist() == near(coefficients, 1e-9)
    assert model.predict(pd.DataFrame({"x": x})) == near(means, 1e-9)


@settings(max_examples=150)
@given(
    st.integers(0, 10**6),
    st.sampled_from([("binomial", "logit"), ("binomial", "probit"), ("poisson", "log")]),
)
def test_it_warns_exactly_when_there_is_no_maximum(seed, model):
    rng = np.random.default_rng(seed)
    X = rng.integers(-1, 3, (rng.integers(4, 14), rng.integers(1, 4))) * 1.0
    y = rng.integers(2, size=len(X))
    signs = np.where(y == 0, -1, model[0] == "binomial")
    rows = sm.add_constant(X, has_constant="add")
    moves = rows * signs[:, None]
    best = linprog(-moves.sum(axis=0), -moves, 0 * y, rows * (signs == 0)[:, None], 0 * y, (-1, 1))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fitted = GLM(*model).fit(X, y)
    kinds = {warning.category for warning in caught} - {me.CollinearityWarning}
    assert kinds == ({me.SeparationWarning} if best.fun < -1e-9 else set())
    if model[1] != "probit":
        assert (y - fitted.predict(X)) @ rows == near(np.zeros(rows.shape[1]), 1e-7)


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"family": "poisson"}, [1, -1], "at least 0, but it has -1"),
        ({"family": "gamma"}, [1, 0], "above 0"),
        ({"family": "binomial"}, [1, 2], "from 0 to 1"),
        ({"family": "binomial"}, ["no", "yes"], "must be numbers"),
        (
            {"family": "binomial", "link": "log"},
            [0, 1],
            "link='log' is not one of 'logit', 'probit'",
        ),
        ({"alpha": -1}, [0, 1], "alpha must be"),
        ({"robust": "HC3"}, [0, 1], "robust must be 'auto', True or False"),
        ({"weight_type": "frequency"}, [0, 1], "weight_type='frequency' is not one of"),
    ],
)
def test_bad_input(options, y, message):
    with pytest.raises(me.InputError, match=message):
        GLM(**options).fit([[0], [1]], y)


def test_a_fit_gives_blas_its_threads_back():
    with threadpool_limits(2, "blas"):
        before = threadpool_info()
        me.GLM().fit([[0], [1], [3]], [0, 1, 2])
        assert threadpool_info() == before


def test_the_level_of_a_summary_is_a_share():
    model = GLM("poisson").fit([[0], [1]], [2, 6])
    row = model.summary(0.9).loc["x0"]
    assert row["high"] - row["coef"] == near(1.6448536269514722 * math.sqrt(1 / 2 + 1 / 6), 1e-9)
    with pytest.raises(me.InputError, match="level must lie between 0 and 1"):
        model.summary(90)
