"""A model fitted on partitions is the one fitted on the whole table."""

import warnings

import dask
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import maxent as me
from tests.support import near, split

ROWS = 300
COLUMNS = ["age", "city", "size", "flag"]


@pytest.fixture(autouse=True)
def _one_thread():
    """Tiny partitions run quickest in the calling thread."""
    with dask.config.set(scheduler="synchronous"):
        yield


def visits():
    rng = np.random.default_rng(0)
    age, size = rng.normal(1000, 10, ROWS), np.sort(rng.integers(3, size=ROWS))
    eta = (age - 1000) / 20 + size / 3
    words = np.array(["red", "green", "blue", "dark"])
    return pd.DataFrame(
        {
            "age": age,
            "close": age + 1e-6 * size,
            "city": pd.array(rng.choice(["Oslo", "北京", "Lima", None], ROWS), "string"),
            "size": pd.Categorical.from_codes(size, ["small", "medium", "large"]),
            "flag": rng.random(ROWS) < 0.4,
            "rare": pd.array(np.where(np.arange(ROWS) % 100 == 7, "yes", "no"), "string"),
            "text": pd.array([" ".join(rng.choice(words[k:], 2)) for k in size], "string"),
            "count": rng.poisson(np.exp(eta)) * (np.arange(ROWS) % 100 != 7),
            "amount": rng.gamma(2, np.exp(eta)),
            "kind": pd.array(words[(eta + rng.normal(size=ROWS)).clip(0, 2).astype(int)], "string"),
            "w": rng.random(ROWS) * (rng.random(ROWS) < 0.9),
        }
    )


def fitted_both_ways(fit, cuts):
    df, found = visits(), []
    for table in (split(df, cuts), df):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            found.append((fit(table), [str(warning.message) for warning in caught]))
    assert found[0][1] == found[1][1]
    return found[0][0], found[1][0]


GLMS = {
    "poisson": lambda t: me.GLM("poisson").fit(t[COLUMNS], t["count"], t["w"], t["w"] / 2),
    "robust gamma": lambda t: me.GLM("gamma", robust=True).fit(t[COLUMNS], t["amount"]),
    "ridge": lambda t: me.GLM(alpha=0.1, robust=True).fit(t[COLUMNS], t["amount"], t["w"]),
    "survey": lambda t: me.GLM(weight_type="survey").fit(t[COLUMNS], t["amount"], t["w"]),
    "few clusters": lambda t: me.GLM("poisson").fit(
        t[["age", "size", "flag"]], t["count"], t["w"], clusters=t["text"]
    ),
    "many clusters": lambda t: me.GLM().fit(t[["age"]], t["amount"], clusters=t["age"].round(1)),
    "separated": lambda t: me.GLM("binomial").fit(t[["age", "rare"]], t["count"] > 0),
    "close columns": lambda t: me.GLM().fit(t[["age", "close"]], t["amount"]),
    "collinear": lambda t: me.GLM().fit(t[["age"]].assign(twice=2 * t["age"]), t["amount"]),
}


@pytest.mark.parametrize("name", GLMS)
@settings(max_examples=2)
@given(st.lists(st.integers(0, ROWS), min_size=2, max_size=3))
def test_glm(name, cuts):
    ours, expected = fitted_both_ways(GLMS[name], cuts)
    pd.testing.assert_frame_equal(ours.summary(), expected.summary(), rtol=1e-6)
    for attribute in ("deviance_", "aic_", "dispersion_"):
        assert getattr(ours, attribute) == pytest.approx(getattr(expected, attribute), rel=1e-7)


def test_a_glm_on_the_edge_of_its_links_domain():
    def fit(table):
        return me.GLM("poisson", "identity").fit(table[["age", "rare"]], table["count"])

    ours, expected = fitted_both_ways(fit, [100])
    assert ours.coef_ == near(expected.coef_, 1e-6)
    assert ours.deviance_ == pytest.approx(expected.deviance_, rel=1e-8)


def mentions(text, label):
    return {f"{word} {label}": 1 for word in text.split()}


CLASSIFIERS = {
    "table": ({"class_weight": "balanced"}, COLUMNS, "kind"),
    "lasso": ({"l1_ratio": 0.7}, COLUMNS, "flag"),
    "lbfgs": ({"solver": "lbfgs"}, ["city"], "kind"),
    "texts": ({}, "text", "kind"),
    "functions": ({"features": mentions}, "text", "kind"),
    "close columns": ({"C": 1e14}, ["age", "close"], "kind"),
    "separated": ({"C": np.inf}, ["age", "rare"], "any"),
}


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classifier(name, tmp_path):
    options, columns, target = CLASSIFIERS[name]

    def fit(table):
        y = table["count"] > 0 if target == "any" else table[target]
        return me.MaxEntClassifier(tol=1e-12, **options).fit(table[columns], y, table["w"])

    ours, expected = fitted_both_ways(fit, [0, 3, 200])
    assert ours.feature_names_.tolist() == expected.feature_names_.tolist()
    assert ours.classes_.tolist() == expected.classes_.tolist()
    me.save(ours, tmp_path / "model.npz")
    loaded, X = me.load(tmp_path / "model.npz", options.get("features")), visits()[columns]
    assert loaded.predict_proba(X) == near(expected.predict_proba(X), 1e-5)
