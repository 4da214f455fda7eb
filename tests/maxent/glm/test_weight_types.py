"""What each type of weight means, and what a model can say if the type is not stated."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.base import clone

import maxent as me
from maxent import GLM
from tests.maxent.glm.test_glm import MODELS, problem

RESULTS = ["std_errors_", "df_tests_", "df_resid_", "dispersion_", "aic_"]


def assert_same(model, other):
    pd.testing.assert_frame_equal(model.summary(), other.summary(), rtol=1e-6)
    for name in [*RESULTS, "deviance_"]:
        assert getattr(model, name) == pytest.approx(getattr(other, name), rel=1e-6), name


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize(("family", "link"), MODELS)
def test_counts_are_repeated_rows(family, link, clustered):
    X, y, weights, offset = problem(0, family)
    weights[:20] = 0
    weights[20:25] = 300
    labels = np.arange(len(y)) % 50
    rows = np.repeat(np.arange(len(y)), weights)
    assert_same(
        GLM(family, link, weight_type="counts").fit(
            X, y, weights, offset, labels if clustered else None
        ),
        GLM(family, link).fit(
            X[rows], y[rows], None, offset[rows], labels[rows] if clustered else None
        ),
    )


@pytest.mark.parametrize("robust", ["auto", False, True])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "gamma"])
def test_the_scale_of_survey_weights_does_not_matter(family, robust):
    X, y, weights, _ = problem(0, family)
    model = GLM(family, robust=robust, weight_type="survey")
    for scale in (1e-200, 0.37, 1e200):
        assert_same(clone(model).fit(X, y, weights * scale), clone(model).fit(X, y, weights))
    assert_same(
        GLM(family, robust=False, weight_type="survey").fit(X, y, np.full(len(y), 700)),
        GLM(family, robust=False).fit(X, y),
    )


def test_unstated_fractions_have_the_errors_of_survey_weights():
    X, y, weights, _ = problem(0, "poisson")
    X[:, 2] = np.arange(len(y)) == 0
    survey = GLM("poisson", weight_type="survey").fit(X, y, weights).summary()
    pd.testing.assert_frame_equal(GLM("poisson").fit(X, y, weights / 7).summary(), survey)


def test_precisions_are_statsmodels_variance_weights():
    X, y, weights, _ = problem(0, "gamma")
    peer = sm.GLM(y, sm.add_constant(X), MODELS["gamma", "log"], var_weights=weights).fit(tol=1e-13)
    ours = GLM("gamma", robust=False, weight_type="precision").fit(X, y, weights)
    assert ours.std_errors_ == pytest.approx(peer.bse, rel=1e-6)
    assert [ours.dispersion_, ours.df_resid_] == pytest.approx([peer.scale, peer.df_resid])


def test_weights_of_0_and_1_and_trials_need_no_type():
    X, y, weights, _ = problem(0, "poisson")
    is_kept = weights > 1
    assert_same(GLM("poisson").fit(X, y, 1 * is_kept), GLM("poisson").fit(X[is_kept], y[is_kept]))
    trials = 20 * weights
    assert_same(
        GLM("binomial").fit(X, y / trials, trials),
        GLM("binomial", weight_type="precision").fit(X, y / trials, trials),
    )


@pytest.mark.parametrize("robust", ["auto", False, True])
def test_whole_weights_of_no_type_give_only_what_holds_for_all(tmp_path, robust):
    X, y, weights, _ = problem(0, "poisson")
    expected = GLM("poisson", weight_type="survey").fit(X, y, weights).predict(X)
    fitted = GLM("poisson", robust=robust).fit(X, y).fit(X, y, weights)
    me.save(fitted, tmp_path / "model.npz")
    for model in (fitted, pickle.loads(pickle.dumps(fitted)), me.load(tmp_path / "model.npz")):
        assert model.predict(X) == pytest.approx(expected)
        assert repr(clone(model)) == repr(model)
        assert model.robust == robust
        assert "GLM" in model._repr_html_()
        with pytest.raises(me.InputError, match="weight_type"):
            model.summary()
        for name in RESULTS:
            assert not hasattr(model, name)
            with pytest.raises(me.InputError, match="weight_type"):
                getattr(model, name)


def test_clusters_need_no_type_for_their_errors(tmp_path):
    X, y, weights, _ = problem(0, "poisson")
    labels = np.arange(len(y)) % 12
    me.save(GLM("poisson").fit(X, y, weights, clusters=labels), tmp_path / "model.npz")
    model = me.load(tmp_path / "model.npz")
    survey = GLM("poisson", weight_type="survey").fit(X, y, weights, clusters=labels)
    pd.testing.assert_frame_equal(model.summary(), survey.summary())
    assert not hasattr(model, "aic_")
