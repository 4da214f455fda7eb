"""What users saved or pickled with a release opens, and answers as it did then."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import maxent as me
from tests.released.objects import ESTIMATORS, FEATURES, answers, fit_quietly

FILES = sorted(path for path in Path(__file__).parent.glob("[0-9]*/*") if path.suffix != ".json")
FITTED = [path for path in FILES if path.stem in ESTIMATORS]


def name_of(path):
    return f"{path.parent.name}/{path.name}"


def opened(path):
    if path.suffix == ".pickle":
        return pickle.loads(path.read_bytes())
    return me.load(path, FEATURES if path.stem == "classifier_functions" else None)


def test_every_answer_has_its_file():
    names = json.loads((Path(__file__).parent / "0.2.0" / "answers.json").read_text())
    assert {f"0.2.0/{name}.pickle" for name in names} <= set(map(name_of, FILES))


@pytest.mark.parametrize("path", FILES, ids=name_of)
def test_it_opens_and_answers_as_it_did(path):
    expected = [
        pytest.approx(item, rel=1e-8, abs=1e-10, nan_ok=True) if type(item) is float else item
        for item in json.loads(path.with_name("answers.json").read_text())[path.stem]
    ]
    for thing in (opened(path), pickle.loads(pickle.dumps(opened(path)))):
        assert answers(path.stem, thing) == expected


@pytest.mark.parametrize("path", FITTED, ids=name_of)
def test_an_estimator_shows_clones_and_refits(path):
    model, (make, X, _) = opened(path), ESTIMATORS[path.stem]

    def fresh():
        """With the defaults of the release."""
        made = make()
        return made.set_params(robust=False) if getattr(made, "robust", None) == "auto" else made

    assert repr(model) == repr(fresh())
    assert model.get_params() == fresh().get_params()
    expected = fit_quietly(fresh(), path.stem)
    for refitted in (fit_quietly(clone(model), path.stem), fit_quietly(model, path.stem)):
        if path.stem == "selector":
            np.testing.assert_array_equal(refitted.get_support(), expected.get_support())
        else:
            np.testing.assert_array_equal(refitted.predict(X), expected.predict(X))
