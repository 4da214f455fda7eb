import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import maxent as me
from maxent import MaxEntClassifier
from tests.support import near

SEEDS = st.integers(0, 10**6)
LINE, SIDES = [[-2], [-1], [1], [2]], [0, 0, 1, 1]


def problem(seed, classes=3, rows=120, columns=4):
    rng = np.random.default_rng(seed)
    X = (rng.random((rows, columns)) < 0.5) * 1.0
    y = np.argmax(X @ rng.normal(size=(columns, classes)) / 2 + rng.gumbel(size=(rows, classes)), 1)
    return X, y, rng.uniform(0.5, 2, rows)


@parametrize_with_checks([MaxEntClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_known_answers():
    assert MaxEntClassifier().fit(LINE, SIDES).coef_.item() == near(1.006594314874, 1e-7)
    three = MaxEntClassifier().fit([[0.9], [1.0], [1.1]], [0, 1, 2])
    assert three.predict_proba([[5000]]) == near(np.array([[0, 0, 1]]))
    wide = np.random.default_rng(0).random((6, 1500)) < 0.75
    by_scaling = MaxEntClassifier(solver="iis", max_iter=10**5, tol=1e-4).fit(wide, [0, 1] * 3)
    assert wide.sum(axis=1).max() > 1100
    assert by_scaling.history_[-1] == pytest.approx(
        MaxEntClassifier().fit(wide, [0, 1] * 3).history_[-1], rel=0.01
    )


@pytest.mark.parametrize("solver", ["auto", "gis", "iis", "gradient", "newton", "lbfgs", "dual"])
@settings(max_examples=4)
@given(SEEDS, st.sampled_from([2, 3, 7]), st.sampled_from([0.1, 2]))
def test_every_solver_finds_logistic_regressions_optimum(solver, seed, classes, C):
    X, y, weights = problem(seed, classes)
    options = {"C": C, "class_weight": "balanced" if seed % 2 else {0: 3}, "tol": 1e-12}
    # scikit-learn 1.6 balances the classes' rows rather than their weights.
    totals = pd.Series(weights).groupby(y).sum()
    factors = (totals.mean() / totals).to_dict() if seed % 2 else {0: 3}
    theirs = LogisticRegression(**options | {"class_weight": factors}, solver="newton-cg")
    theirs.fit(X, y, weights)
    ours = MaxEntClassifier(**options, solver=solver).fit(X, y, weights)
    assert ours.coef_ == near(theirs.coef_, 1e-4)
    assert ours.intercept_ == near(theirs.intercept_, 1e-4)
    if solver in ("gis", "iis"):
        assert (np.diff(ours.history_) <= 1e-12).all()


@pytest.mark.parametrize("solver", ["auto", "lbfgs"])
@pytest.mark.parametrize(("classes", "l1_ratio"), [(2, 1), (3, 0.5), (7, 0.9)])
def test_l1_meets_its_optimality_conditions(solver, classes, l1_ratio):
    X, y, _ = problem(0, classes, 300, 30)
    model = MaxEntClassifier(0.2, l1_ratio, solver, tol=1e-12).fit(sparse.csr_array(X), y)
    residuals = (np.eye(classes)[y] - model.predict_proba(X))[:, -len(model.coef_) :]
    pull = 0.2 * residuals.T @ X - (1 - l1_ratio) * model.coef_
    is_zero = model.coef_ == 0
    assert is_zero.any()
    assert np.abs(pull[is_zero]).max() <= l1_ratio + 1e-4
    assert pull[~is_zero] == near(l1_ratio * np.sign(model.coef_[~is_zero]), 1e-4)


@pytest.mark.parametrize("C", [1, 1e4])
def test_many_sparse_columns(C):
    X = sparse.random(1500, 900, 0.02, random_state=0, format="csr")
    y = np.random.default_rng(0).integers(3, size=1500)
    theirs = LogisticRegression(C=C, solver="newton-cg", tol=1e-12, max_iter=1000).fit(X, y)
    assert MaxEntClassifier(C, tol=1e-10).fit(X, y).predict_proba(X) == near(
        theirs.predict_proba(X), 1e-3
    )


@pytest.mark.parametrize("solver", ["auto", "gis", "iis"])
@settings(max_examples=4)
@given(SEEDS)
def test_the_pure_model_is_the_maximum_entropy_one(solver, seed):
    X, y, _ = problem(seed, rows=400, columns=2)
    model = MaxEntClassifier(np.inf, solver=solver, tol=1e-14).fit(X, y)
    means = model.expectations(X, y)
    assert means["model"].to_numpy() == near(means["empirical"].to_numpy(), 1e-6)
    assert model.conditional_entropy(X) == near(
        -model.predict_log_proba(X)[np.arange(400), y].mean(), 1e-6
    )
    a, b, label = me.Finite([0, 1]), me.Finite([0, 1]), me.Finite([0, 1, 2])
    joint = me.fit(
        (
            me.P((a == i) & (b == j)) == ((X[:, 0] == i) & (X[:, 1] == j)).mean()
            for i in (0, 1)
            for j in (0, 1)
        ),
        (
            me.E(f * (label == k)) == np.mean(values * (y == k))
            for f, values in [(a, X[:, 0]), (b, X[:, 1]), (1, 1)]
            for k in (0, 1)
        ),
    )
    expected = [joint.prob(label == k, given=(a == 1) & (b == 0)) for k in range(3)]
    assert model.predict_proba([[1, 0]])[0] == near(expected, 1e-5)


def test_a_step_of_iis_solves_its_equation():
    """One row has 41 features and thirty have one, so the step for "a" is far from GIS's."""
    rows, y = [["a", *map(str, range(40))]] + [["a"]] * 30, [0] * 30 + [1]
    model = MaxEntClassifier(np.inf, solver="iis", max_iter=1)
    model.set_params(features=lambda x, label: dict.fromkeys(x if label else [], 1))
    with warnings.catch_warnings(action="ignore"):
        step = model.fit(rows, y).coef_[0, -1]
    assert (np.exp(41 * step) + 30 * np.exp(step)) / 2 == near(1, 1e-6)


def test_every_form_of_input_gives_the_same_model():
    rng = np.random.default_rng(0)
    df = pd.DataFrame({"u": rng.choice(["a", "b", "c"], 80), "v": rng.random(80) < 0.5})
    y = rng.choice(["no", "yes", "maybe"], 80)
    dense = np.column_stack([pd.get_dummies(df["u"]), df["v"]]) * 1.0
    expected = MaxEntClassifier().fit(dense, y).predict_proba(dense)
    texts = df["u"] + np.where(df["v"], " v V", "")
    for X in (
        sparse.csc_matrix(dense),
        df,
        df[["v", "u"]].astype({"u": "category"}),
        pl.from_pandas(df),
        df.to_dict("records"),
        texts,
        texts.tolist(),
    ):
        assert MaxEntClassifier().fit(X, y).predict_proba(X) == near(expected, 1e-8)
    model = MaxEntClassifier().fit(df, y)
    assert model.feature_names_.tolist() == ["u=a", "u=b", "u=c", "v"]
    assert model.decision_function(pd.DataFrame({"u": ["new"], "v": [False]}))[0] == near(
        model.intercept_
    )
    assert model.top_features(1)["weight"].to_numpy() == near(model.coef_.max(axis=1))


@pytest.mark.parametrize("solver", ["auto", "gis", "iis", "lbfgs"])
def test_feature_functions(solver):
    words, tags = ["runs"] * 4 + ["dog"] * 4, ["verb"] * 3 + ["noun"] + ["verb", "noun"] * 2
    listed = [lambda x, y: x.endswith("s") and y == "verb", lambda x, y: y == "noun"]
    for features in (listed, lambda x, y: {f"f{k}": 1 for k, f in enumerate(listed) if f(x, y)}):
        model = MaxEntClassifier(np.inf, solver=solver, features=features, tol=1e-13).fit(
            words, tags
        )
        assert model.coef_[0] == near([np.log(3), 0], 1e-5)
        assert model.predict(["walks"]).tolist() == ["verb"]
        assert model.top_features(1)["feature"].tolist() == ["f0"]


def test_a_missing_text_is_an_empty_one():
    model = MaxEntClassifier().fit(["a", "b", None], [0, 1, 1])
    for X in (pd.Series([None]), [np.nan], ""):
        assert model.decision_function(X) == near(model.intercept_)


def test_units_and_origin_change_no_prediction():
    X, y, _ = problem(0)
    expected = MaxEntClassifier(np.inf).fit(X, y).predict_proba(X)
    moved = X * [1e6, 1, 1, 1e-6] + [0, 1e6, 0, 0]
    assert MaxEntClassifier(np.inf).fit(moved, y).predict_proba(moved) == near(expected, 1e-7)


def test_separation():
    df = pd.DataFrame({"x": [0, 0, 1, 1, 1, 0], "rare": [0, 0, 0, 0, 0, 1]})
    with pytest.warns(me.SeparationWarning, match="weights of 'rare' have"):
        model = MaxEntClassifier(np.inf).fit(df, [0, 1, 0, 1, 1, 1])
    assert model.predict_proba(df)[:, 1] == near([1 / 2, 1 / 2, 2 / 3, 2 / 3, 2 / 3, 1], 1e-6)
    with pytest.warns(me.SeparationWarning, match="'x0'"):
        assert MaxEntClassifier(np.inf).fit(LINE, SIDES).predict_proba(LINE)[:, 1] == near(
            SIDES, 1e-9
        )


def test_induction():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((1500, 20)) < 0.3)
    y = rng.random(1500) < 1 / (1 + np.exp(1 - 3 * X[3] + 2 * X[7]))
    found = me.induce_features(X, y)
    assert [name for name, _ in found.steps["feature"][:2]] == [3, 7]
    assert np.count_nonzero(found.model.coef_) <= len(found.steps) < 12
    assert found.model.coef_[0, [3, 7]] == near([3, -2], 0.4)
    candidates = {j: lambda x, label, j=j: label and x[j] for j in range(20)}
    by_function = me.induce_features(X, y, candidates, k=2, C=np.inf)
    assert sorted(by_function.steps["feature"]) == [3, 7]
    refitted = MaxEntClassifier(np.inf, features={j: candidates[j] for j in (3, 7)}).fit(X, y)
    assert by_function.model.predict_proba(X) == near(refitted.predict_proba(X), 1e-6)


def test_the_first_gain_is_exact_when_nothing_else_is_fitted():
    steps = me.induce_features(
        [0] * 100, [0] * 80 + [1] * 20, [lambda x, y: y == 1], 1, C=np.inf
    ).steps
    assert steps["gain"].item() == near(np.log(2) + 0.8 * np.log(0.8) + 0.2 * np.log(0.2), 1e-9)


def test_progress_and_running_out_of_iterations(capsys):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = MaxEntClassifier(solver="gis", max_iter=3, progress=True).fit(*problem(0))
    assert "did not converge in 3" in str(caught[0].message)
    assert len(model.history_) == 3
    assert "iterations" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "X", "y", "message"),
    [
        ({"solver": "iis"}, LINE, SIDES, 'not negative. Use solver="auto"'),
        ({"solver": "dual", "l1_ratio": 1}, LINE, SIDES, 'no L1 penalty. Use solver="auto"'),
        ({"solver": "dual", "C": np.inf}, LINE, SIDES, "finite C"),
        ({"C": 0}, LINE, SIDES, "C must be above 0"),
        ({}, LINE, [0, 1, None, 1], "y is missing"),
        ({}, pd.DataFrame({"id": list("abcdefghijkl")}), [0, 1] * 6, "'id' .* identifier"),
        ({}, pd.DataFrame({"age": [1, None]}), [0, 1], "'age' is NaN"),
        ({}, ["", "?"], [0, 1], "no features"),
        ({"features": [lambda x, y: None]}, LINE, SIDES, "finite number"),
    ],
)
def test_bad_input(options, X, y, message):
    with pytest.raises(me.InputError, match=message):
        MaxEntClassifier(**options).fit(X, y)


def test_a_slow_solver_goes_on_while_its_tiny_steps_add_up():
    X, y, weights = problem(0)
    options = {"C": 2, "class_weight": {0: 3}, "tol": 1e-12}
    slow = MaxEntClassifier(**options, solver="gis").fit(X, y, weights)
    fast = MaxEntClassifier(**options).fit(X, y, weights)
    assert slow.history_[-1] == pytest.approx(fast.history_[-1], rel=1e-12)


def test_induction_that_keeps_no_function_gives_the_uniform_model(tmp_path):
    X, y = [0] * 20, ["a", "b"] * 10
    candidates = {"useless": lambda x, y: y == "a"}
    induction = me.induce_features(X, y, candidates)
    assert induction.steps.empty
    assert induction.model.predict_proba([0]) == near(np.array([[0.5, 0.5]]))
    me.save(induction.model, tmp_path / "model.npz")
    loaded = me.load(tmp_path / "model.npz", induction.model.features)
    assert loaded.predict_proba([0]) == near(np.array([[0.5, 0.5]]))


@pytest.mark.parametrize("class_weight", [np.array([1, 3]), pd.Series([1, 3])])
def test_class_weights_in_a_vector_are_refused_by_name(class_weight):
    with pytest.raises(me.InputError, match="class_weight must be None"):
        MaxEntClassifier(class_weight=class_weight).fit(LINE, SIDES)


def test_balancing_large_weights_when_a_class_has_none():
    X, y, weights = problem(0)
    weights[y == 0] = 0
    small = MaxEntClassifier(C=1, class_weight="balanced").fit(X, y, weights)
    large = MaxEntClassifier(C=1e-9, class_weight="balanced").fit(X, y, weights * 1e9)
    assert large.predict_proba(X) == near(small.predict_proba(X), 1e-5)
