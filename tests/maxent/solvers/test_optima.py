"""A fit is the same in any form and units, and "converged" means that it is at the optimum."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

import maxent as me
from maxent import GLM, MaxEntClassifier
from maxent.solvers.minimize import Reason, minimize
from maxent.solvers.newton import Iterate, Point
from tests.support import near

SEEDS = st.integers(0, 10**6)
MODELS = {
    "two classes": lambda: MaxEntClassifier(tol=1e-12),
    "three classes": lambda: MaxEntClassifier(tol=1e-12),
    "dual": lambda: MaxEntClassifier(solver="dual", tol=1e-12),
    "lasso": lambda: MaxEntClassifier(l1_ratio=1, tol=1e-12),
    "lbfgs": lambda: MaxEntClassifier(l1_ratio=0.5, solver="lbfgs", tol=1e-12),
    "iis": lambda: MaxEntClassifier(solver="iis", tol=1e-10),
    "poisson": lambda: GLM("poisson"),
    "ridge": lambda: GLM("gamma", alpha=0.1),
}
UNPENALISED = {
    "two classes": lambda: MaxEntClassifier(np.inf),
    "three classes": lambda: MaxEntClassifier(np.inf),
    "gaussian": GLM,
    "probit": lambda: GLM("binomial", "probit"),
    "poisson": lambda: GLM("poisson"),
    "identity": lambda: GLM("poisson", "identity"),
    "inverse": lambda: GLM("gamma", "inverse"),
}


def problem(seed, name, rows=200, columns=4):
    rng = np.random.default_rng(seed)
    X = rng.random((rows, columns)) * (rng.random((rows, columns)) < 0.6)
    counts = rng.poisson(0.3 + X[:, 0] + 2 * X[:, 1] ** 2)
    if name in ("two classes", "lasso", "probit"):
        return X, counts > 0
    if name in ("ridge", "inverse"):
        return X, counts + rng.random(rows)
    return X, counts if name in ("gaussian", "poisson", "identity") else np.minimum(counts, 2)


def predictions(model, X):
    return model.predict(X) if isinstance(model, GLM) else model.predict_proba(X)


def every_other(array):
    return np.repeat(array, 2, axis=0)[::2]


def forms_of(X):
    rows = sparse.csr_array(X)
    stored = rows.data, rows.indices, rows.indptr
    backward = np.concatenate(
        [np.arange(b, a, -1) - 1 for a, b in np.c_[stored[2][:-1], stored[2][1:]]]
    )
    thirds = np.repeat(rows.data / 3, 3), np.repeat(rows.indices, 3), 3 * rows.indptr
    yield from (np.asfortranarray(X), every_other(X), X[::-1, ::-1].copy()[::-1, ::-1])
    yield from (rows, rows.tocsc(), sparse.csr_matrix(X), sparse.coo_array(X))
    yield sparse.csr_array(tuple(map(every_other, stored)), X.shape)
    yield sparse.csr_array((rows.data[backward], rows.indices[backward], rows.indptr), X.shape)
    yield sparse.csr_array(thirds, X.shape)
    yield sparse.csc_array(sparse.csr_array(thirds, X.shape).T.T)


def arrays_of(X):
    if not sparse.issparse(X):
        return [X]
    return [X.data, *(X.coords if X.format == "coo" else (X.indices, X.indptr))]


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=2)
@given(SEEDS)
def test_every_form_of_a_matrix_gives_the_same_fit_and_is_left_as_it_was(name, seed):
    X, y = problem(seed, name, rows=60)
    expected = predictions(MODELS[name]().fit(X, y), X)
    for is_writable in (True, False):
        for form in forms_of(X):
            before = [array.copy() for array in arrays_of(form)]
            for array in [*arrays_of(form), y]:
                array.flags.writeable = is_writable
            assert predictions(MODELS[name]().fit(form, y), form) == near(expected, 2e-5)
            np.testing.assert_equal(arrays_of(form), before)


@pytest.mark.parametrize("name", UNPENALISED)
@settings(max_examples=12)
@given(SEEDS, st.floats(-1e7, 1e7), st.integers(-9, 9), st.booleans())
def test_a_shift_or_rescaling_changes_no_prediction(name, seed, shift, power, is_sparse):
    X, y = problem(seed, name)
    moved = (X + np.array([shift, 0, 0, 0])) * [10.0**power, 10.0**-power, 1, 1]
    moved = sparse.csr_array(moved) if is_sparse else moved
    expected = predictions(UNPENALISED[name]().fit(X, y), X)
    assert predictions(UNPENALISED[name]().fit(moved, y), moved) == near(expected, 1e-5)


@pytest.mark.parametrize("name", sorted(set(MODELS) - {"iis"}))
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_shift_changes_no_prediction_under_a_penalty(name, form):
    X, y = problem(0, name)
    moved = form(X + np.array([0, 3e6, 0, 0]))
    expected = predictions(MODELS[name]().fit(X, y), X)
    assert predictions(MODELS[name]().fit(moved, y), moved) == near(expected, 1e-5)


@pytest.mark.parametrize("name", UNPENALISED)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_difference_of_two_close_columns_is_found(name, form):
    X, y = problem(1, name)
    X[:, 2] = np.round(X[:, 2] * 2**20) * 2**6  # So that the sums below are exact.
    X[:, 1] = np.round(X[:, 1] * 2**10) / 2**10
    close = X.copy()
    close[:, 1] += X[:, 2]
    expected = predictions(UNPENALISED[name]().fit(X, y), X)
    assert predictions(UNPENALISED[name]().fit(form(close), y), close) == near(expected, 1e-5)


def test_a_quartic_in_the_year_has_the_errors_of_a_centred_one():
    rng = np.random.default_rng(0)
    year = rng.integers(1990, 2025, 300) * 1.0
    y, powers = np.sin(year / 5) + rng.normal(0, 0.1, 300), np.arange(1, 5)
    raw, centred = (GLM().fit(t[:, None] ** powers, y) for t in (year, year - 2007))
    assert raw.deviance_ == pytest.approx(centred.deviance_, rel=1e-6)
    assert raw.summary().iloc[-1].tolist() == pytest.approx(centred.summary().iloc[-1], rel=1e-4)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("origin", [0, 1000])
def test_a_rounded_sum_is_collinear(dtype, origin):
    X, y = problem(0, "gaussian")
    df = pd.DataFrame(X + origin, columns=list("abcd"), dtype=dtype)
    with pytest.warns(me.CollinearityWarning, match=r"^'total' repeat"):
        model = GLM().fit(df.assign(total=df.a + df.b, e=X[:, 0] ** 2), y)
    assert model.deviance_ == pytest.approx(GLM().fit(df.assign(e=X[:, 0] ** 2), y).deviance_)


def test_a_glm_with_more_columns_than_rows_fits_every_row():
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(12, 20)), 2, axis=1) * 10.0 ** rng.integers(-5, 5, 40)
    with pytest.warns(me.CollinearityWarning):
        model = GLM().fit(X, y := rng.normal(size=12))
    assert model.predict(X) == near(y, 1e-8)
    assert np.flatnonzero(model.coef_).tolist() == list(range(0, 22, 2))


@pytest.mark.parametrize("far", [1e5, 1e9, 1e15])
@pytest.mark.parametrize(
    "model",
    [MaxEntClassifier(), MaxEntClassifier(np.inf), MaxEntClassifier(l1_ratio=1), GLM("binomial")],
    ids=repr,
)
def test_one_far_row_that_agrees_with_the_rest_changes_nothing(model, far):
    X, y = problem(0, "two classes", rows=3000, columns=40)
    expected = model.fit(X, y).coef_
    far_row = np.eye(1, 40, 1) * far
    assert model.fit(np.vstack([X, far_row]), np.append(y, True)).coef_ == near(expected, 0.01)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_wide_unscaled_table(classes, form):
    """The optimum lies in the span of the rows, where there are few enough weights to check."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 900)) * 10 ** rng.uniform(-3, 2, 900)
    X, y = np.vstack([X, X[:20]]), rng.integers(classes, size=80)
    narrow = X @ np.linalg.qr(X[:60].T)[0]
    theirs = LogisticRegression(solver="newton-cg", tol=1e-12, max_iter=1000).fit(narrow, y)
    model = MaxEntClassifier(tol=1e-10).fit(form(X), y)
    assert model.predict_proba(X) == near(theirs.predict_proba(narrow), 1e-4)
    assert model.n_iter_ < 40


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_l1_on_many_sparse_columns_meets_its_optimality_conditions(l1_ratio):
    rng = np.random.default_rng(0)
    X = (rng.random((1500, 1200)) < 0.5 / np.arange(1, 1201) ** 0.6) * 1.0
    X[:, 7] = X[:, 3]
    y = X @ rng.normal(size=1200) + rng.logistic(size=1500) > 0
    model = MaxEntClassifier(2, l1_ratio, tol=1e-12).fit(sparse.csr_array(X), y)
    (weights,), residuals = model.coef_, y - model.predict_proba(X)[:, 1]
    pull = 2 * residuals @ X - (1 - l1_ratio) * weights
    assert residuals.sum() == near(0, 1e-4)
    assert np.abs(pull[weights == 0]).max() <= l1_ratio + 1e-4
    assert pull[weights != 0] == near(l1_ratio * np.sign(weights[weights != 0]), 1e-4)


@settings(max_examples=25)
@given(SEEDS)
def test_the_identity_link_on_its_edge_against_a_constrained_optimiser(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 6, (14, 2)) * 1.0
    y = rng.poisson(np.maximum(X @ [0.8, 0.6] - 2.5, 0))
    design = np.column_stack([X, np.ones(14)])

    def deviance(weights):
        return 2 * special.kl_div(y, np.maximum(design @ weights, 1e-300)).sum()

    edge = optimize.LinearConstraint(design, 0)
    theirs = optimize.minimize(deviance, [0, 0, y.mean() + 1], constraints=edge, tol=1e-12)
    model = GLM("poisson", "identity").fit(X, y)
    assert model.predict(X).min() >= 0
    assert model.deviance_ == near(deviance(np.append(model.coef_, model.intercept_)), 1e-8)
    assert model.deviance_ <= theirs.fun + 1e-6


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("encode", [pd.DataFrame, pd.get_dummies])
def test_a_separation_warning_names_its_cause_alone(classes, encode):
    rng = np.random.default_rng(0)
    df = pd.DataFrame(rng.choice(list("abc"), (400, 3)), columns=["city", "shop", "day"])
    y = rng.integers(classes, size=400)
    df.loc[:3, "shop"], y[:4] = "z", 0
    with pytest.warns(me.SeparationWarning, match=r"weights of 'shop.z' have"):
        model = MaxEntClassifier(np.inf).fit(X := encode(df.assign(size=rng.random(400))), y)
    assert model.predict_proba(X)[:4, 0] == near(1, 1e-12)


def test_a_separated_fit_that_is_cut_short_keeps_its_last_weights():
    X, y = np.eye(2), [0, 1]
    with pytest.warns((me.SeparationWarning, ConvergenceWarning)) as caught:
        model = MaxEntClassifier(np.inf, solver="gis", max_iter=2).fit(X, y)
    assert [warning.category for warning in caught] == [me.SeparationWarning, ConvergenceWarning]
    assert -model.predict_log_proba(X).trace() == pytest.approx(model.history_[-1])


@pytest.mark.parametrize("solver", ["gradient", "lbfgs", "gis", "dual"])
def test_a_slow_solver_is_within_tol_or_warns(solver):
    X, y = problem(0, "two classes")
    X[:, 1] = X[:, 2] * 1e4 + X[:, 1]
    X[:, 2] *= 1e4
    best = MaxEntClassifier(100, tol=1e-12).fit(X, y).history_[-1]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = MaxEntClassifier(100, solver=solver, max_iter=300).fit(X, y)
    is_within = model.history_[-1] <= best * (1 + model.tol)
    assert [warning.category for warning in caught] == [ConvergenceWarning] * (not is_within)


@pytest.mark.parametrize("model", [MaxEntClassifier(np.inf), GLM("binomial")], ids=repr)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_columns_at_the_ends_of_the_range_of_floats(model, form):
    X, y = problem(0, "two classes")
    expected = model.fit(X, y).coef_
    for unit in (1e-130, 1e130):
        assert model.fit(form(X * [1, unit, 1, 1]), y).coef_ * [1, unit, 1, 1] == near(
            expected, 1e-7
        )
    for unit in (1e-170, 1e170):
        with pytest.raises(me.InputError, match=r"'x1' reaches .* Rescale it"):
            model.fit(form(X * [1, unit, 1, 1]), y)
    assert MaxEntClassifier().fit(form(X * [1, 1e-170, 1, 1]), y).coef_[0, 1] == near(0)


def test_class_weight_takes_any_label():
    X, y = problem(0, "two classes")
    days = pd.to_datetime(["2024-01-01", "2024-01-02"])
    expected = MaxEntClassifier().fit(X, y, np.where(y, 3, 1)).coef_
    assert MaxEntClassifier(class_weight={days[1]: 3}).fit(X, days[y * 1]).coef_ == near(expected)
    with pytest.raises(me.InputError, match="labels that y lacks, and none for False, True"):
        MaxEntClassifier(class_weight={"yes": 3}).fit(X, y)


@pytest.mark.parametrize(
    ("decrements", "options", "reason", "iterations"),
    [
        ([1, 0.1, 1e-3, 1e-6], {}, Reason.CONVERGED, 3),
        ([1, 1e-3, 1e-6, 1e-6, 0], {"polishes": True}, Reason.CONVERGED, 4),
        ([1, 1e-3], {"polishes": True}, Reason.CONVERGED, 2),
        ([1, 0.5], {}, Reason.STALLED, 2),
        ([1] * 20, {}, Reason.ITERATIONS, 10),
        ([1] * 20, {"patience": 3}, Reason.STALLED, 4),
        ([1, 0.1, 0.09, 0], {"attainable": lambda point: 0.2}, Reason.ROUNDING, 3),
        ([1, 0.5, 0.2, 0], {"floor": 0.3}, Reason.BELOW_FLOOR, 3),
    ],
)
def test_minimize_says_why_it_stopped(decrements, options, reason, iterations):
    nothing = np.zeros(0)
    iterates = [Iterate(Point(nothing, size, nothing, 0), nothing, size) for size in decrements]
    result = minimize(iterates, lambda iterate: iterate.decrement < 0.01, 10, **options)
    assert (result.reason, len(result.history)) == (reason, iterations)


def least_squares_on_a_grid(x, y):
    """Of y = a·exp(b·x). Given b, the best a has a closed form."""
    slopes = np.concatenate([side * np.geomspace(1e-7, 50, 20_000) for side in (-1, 1)])
    shapes = special.softmax(slopes[:, None] * x, axis=1)
    return (y @ y - np.maximum(shapes @ y, 0) ** 2 / np.square(shapes).sum(axis=1)).min()


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize("seed", range(30))
def test_least_squares_with_a_log_link_ends_at_the_best_of_its_optima(seed, repeats):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=60)
    y = np.exp(x * rng.uniform(-0.5, 0.5)) + rng.normal(0, 0.3, 60)
    x[:2], y[:2] = rng.choice([-1, 1], 2) * 10 ** rng.uniform(0.5, 3, 2), rng.uniform(0.5, 6, 2)
    model = GLM(link="log").fit(x.repeat(repeats)[:, None], y.repeat(repeats))
    assert model.deviance_ / repeats == pytest.approx(least_squares_on_a_grid(x, y), rel=1e-4)
