"""A new family is one entry of `RESPONSES`, and gets all that the others have."""

import math
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special
from sklearn.utils import get_tags

import maxent as me
from maxent.glm import responses
from maxent.glm.responses import RESPONSES, Response
from tests.support import near


class InverseGaussian(Response):
    links = ("log", "inverse", "identity")
    support = "above 0"
    has_dispersion = True

    def is_valid(self, y):
        return y > 0

    def variance(self, mean, complement):
        return mean**3, 3 * mean**2

    def loss(self, y, mean, complement):
        return np.where(mean > 0, (y - mean) ** 2 / (2 * y * mean**2), np.nan)

    def log_likelihood(self, fit):
        dispersion = fit.deviance / fit.mass
        log_y = fit.sum_rows(lambda y, mass, losses: mass * np.log(y))
        return -(fit.mass * (math.log(2 * math.pi * dispersion) + 1) + 3 * log_y) / 2


class Geometric(Response):
    links = ("log",)
    support = "at least 0"
    has_dispersion = False

    def is_valid(self, y):
        return y >= 0

    def variance(self, mean, complement):
        return mean * (1 + mean), 1 + 2 * mean

    def loss(self, y, mean, complement):
        return (1 + y) * np.log1p(mean) - special.xlogy(y, mean)

    def log_likelihood(self, fit):
        return fit.sum_rows(lambda y, mass, losses: -mass * losses)


@pytest.fixture(autouse=True)
def _new_families(monkeypatch):
    monkeypatch.setitem(RESPONSES, "inverse_gaussian", InverseGaussian)
    monkeypatch.setitem(RESPONSES, "geometric", Geometric)


def waiting_times():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (200, 3))
    return X, rng.wald(4 + X @ [2, -1, 1], 30), rng.integers(1, 4, len(X))


@pytest.mark.parametrize(
    ("link", "their_link"), [("log", "Log"), ("inverse", "InversePower"), ("identity", "Identity")]
)
def test_a_new_family_matches_statsmodels(link, their_link):
    X, y, weights = waiting_times()
    rows = np.repeat(np.arange(len(y)), weights)
    with warnings.catch_warnings(action="ignore"):
        family = sm.families.InverseGaussian(getattr(sm.families.links, their_link)())
        peer = sm.GLM(y[rows], sm.add_constant(X[rows]), family)
        theirs = peer.fit(tol=1e-13, tol_criterion="params")
    ours = me.GLM("inverse_gaussian", link, robust=False, weight_type="counts").fit(X, y, weights)
    assert ours.estimates_ == near(theirs.params, 1e-8)
    assert ours.std_errors_ == near(theirs.bse, 1e-8)
    assert [ours.deviance_, ours.dispersion_] == pytest.approx([theirs.deviance, theirs.scale])
    # R's AIC takes the dispersion from the deviance, and counts it as a parameter.
    log_likelihood = peer.loglike(theirs.params, scale=theirs.deviance / len(rows))
    assert ours.aic_ == pytest.approx(2 * (len(theirs.params) + 1) - 2 * log_likelihood)


@pytest.mark.parametrize("unit", [1e-20, 1e20])
def test_a_new_family_converges_in_any_units(unit):
    X, y, _ = waiting_times()
    model = me.GLM("inverse_gaussian")
    expected = model.fit(X, y).coef_
    assert model.fit(X, y * unit).coef_ == near(expected, 1e-8)


def test_a_new_family_has_its_support_tags_and_files(tmp_path):
    X, y, _ = waiting_times()
    model = me.GLM("inverse_gaussian")
    assert get_tags(model).target_tags.positive_only
    with pytest.raises(me.InputError, match="inverse_gaussian family y must be above 0"):
        model.fit(X, -y)
    me.save(model.fit(X, y), tmp_path / "model.npz")
    assert me.load(tmp_path / "model.npz").predict(X) == near(model.predict(X))


def test_a_new_family_that_allows_zeros_finds_separation():
    with pytest.warns(me.SeparationWarning, match="so 'x' have"):
        model = me.GLM("geometric").fit(pd.DataFrame({"x": [1, 1, 0, 0]}), [0, 0, 2, 3])
    assert model.estimates_.tolist() == near([math.log(2.5), -math.inf], 1e-9)


def test_only_the_responses_know_the_families_by_name():
    names = "|".join(RESPONSES)
    comparison = re.compile(rf'(==|!=| in) [(\[{{]?"({names})"')
    files = Path(responses.__file__).parent.glob("*.py")
    assert [file.name for file in files if comparison.search(file.read_text("utf-8"))] == []
