import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import maxent as me
from tests.support import near

SAVED = Path(__file__).parent / "saved"
DF = pd.DataFrame(
    {
        "size": [1.0, 2, 3, 4, 5, 6, 7, 9],
        "kind": ["字", None, "b", "字", None, "b", "字", "b"],
        "band": pd.cut([1, 1, 3, 3, 1, 3, 1, 1], [0, 2, 4]),
    }
)
Y = [3, 1, 2, 2, 3, 1, 1, 5]


def fitted():
    return me.MaxEntClassifier(class_weight={1: 2}).fit(DF, Y), me.GLM("poisson").fit(DF, Y)


def test_files_of_format_version_1_still_open():
    classifier, glm = (me.load(SAVED / f"{name}-1.npz") for name in ("classifier", "glm"))
    fresh_classifier, fresh_glm = fitted()
    assert classifier.get_params()["class_weight"] == {1: 2}
    assert classifier.predict_proba(DF) == near(fresh_classifier.predict_proba(DF), 1e-6)
    assert glm.predict(DF) == near(fresh_glm.predict(DF), 1e-9)
    pd.testing.assert_frame_equal(glm.summary(), fresh_glm.summary())


@pytest.mark.parametrize(
    ("model", "X", "y"),
    [
        (me.MaxEntClassifier(), ["a b", "c\0 d"], [("t", 1), ("t", 2)]),
        (me.MaxEntClassifier(), [{("k", 1): 1}, {2: "v"}], pd.to_datetime(["2020", "2021"])),
        (me.MaxEntClassifier(), DF, list("xyxyxyxz")),
        (me.GLM("gamma", robust=True), DF, Y),
    ],
)
def test_a_round_trip_keeps_everything(tmp_path, model, X, y):
    me.save(model.fit(X, y), tmp_path / "model")
    loaded = me.load(tmp_path / "model")
    assert vars(loaded).keys() == vars(model).keys()
    for name, value in vars(model).items():
        np.testing.assert_equal(getattr(loaded, name), value)
    np.testing.assert_equal(loaded.predict(X), model.predict(X))


def test_feature_functions_are_passed_again(tmp_path):
    features = {"same": lambda x, y: x == y, "one": lambda x, y: y}
    model = me.MaxEntClassifier(features=features).fit([0, 1, 1], [0, 1, 1])
    me.save(model, tmp_path / "model")
    loaded = me.load(tmp_path / "model", dict(reversed(features.items())))
    assert loaded.predict_proba([0, 1]) == near(model.predict_proba([0, 1]))
    with pytest.raises(me.InputError, match="Pass features="):
        me.load(tmp_path / "model")


def test_bad_files(tmp_path):
    path, whole = tmp_path / "model.npz", (SAVED / "glm-1.npz").read_bytes()
    for content in (b"", whole[:-30], whole[:100], pickle.dumps(fitted()[1])):
        path.write_bytes(content)
        with pytest.raises(me.InputError, match="not a saved maxent model, or is damaged"):
            me.load(path)
    np.savez(path, header=np.array([{"format": "maxent-model"}]))
    with pytest.raises(me.InputError, match="not a saved maxent model"):
        me.load(path)
    header = json.dumps({"format": "maxent-model", "version": 2}).encode()
    np.savez(path, header=np.frombuffer(header, np.uint8))
    with pytest.raises(me.InputError, match="version 2, which is newer"):
        me.load(path)


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def fill_the_disk(file, **arrays):
        file.write(b"half")
        raise OSError("No space left on device")

    (tmp_path / "model").write_bytes(b"old")
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        me.save(fitted()[1], tmp_path / "model")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
