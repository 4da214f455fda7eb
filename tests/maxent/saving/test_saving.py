import json
import os
import pickle
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import maxent as me
from tests.support import near

SAVED = Path(__file__).parents[1] / "saved"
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
    fresh_classifier, fresh_glm = fitted()[0], me.GLM("poisson", robust=False).fit(DF, Y)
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
        (me.GLM("poisson", weight_type="survey"), DF, Y),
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


@pytest.mark.skipif(os.name != "posix", reason="It needs POSIX permissions.")
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o400])
def test_a_private_file_is_private_from_its_first_byte(tmp_path, monkeypatch, mode):
    path, savez, modes = tmp_path / "model", np.savez, []

    def watched(file, **arrays):
        modes.append(stat.S_IMODE(os.fstat(file.fileno()).st_mode))
        savez(file, **arrays)

    path.touch()
    path.chmod(mode)
    monkeypatch.setattr(np, "savez", watched)
    me.save(fitted()[1], path)
    assert modes == [mode & 0o600]
    assert stat.S_IMODE(path.stat().st_mode) == mode


def members_of(path):
    with np.load(path) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("header").tobytes()), arrays


def write_members(path, header, arrays):
    np.savez(path, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


@pytest.mark.parametrize("name", ["classifier", "glm"])
def test_damaged_bytes_are_refused_or_harmless(tmp_path, name):
    path, whole = tmp_path / "model.npz", (SAVED / f"{name}-1.npz").read_bytes()
    expected, refusals = pickle.dumps(me.load(SAVED / f"{name}-1.npz")), 0
    # The directory, at the end, has no checksum.
    places = [*range(0, len(whole) - 350, 13), *range(len(whole) - 350, len(whole))]
    for place in places:
        flipped = bytearray(whole)
        flipped[place] ^= 1 << place % 8
        for content in (flipped, whole[:place]):
            path.write_bytes(content)
            try:
                assert pickle.dumps(me.load(path)) == expected
            except me.InputError:
                refusals += 1
    assert refusals > len(places)


@pytest.mark.parametrize("name", ["classifier", "glm"])
def test_a_whole_archive_with_the_wrong_contents_is_refused(tmp_path, name):
    header, arrays = members_of(SAVED / f"{name}-1.npz")
    damaged = []
    for key, array in arrays.items():
        damaged.append((header, {k: a for k, a in arrays.items() if k != key}))
        wrong = [array[None], array.ravel()[0], np.zeros(array.shape, "U1")]
        wrong += [] if key == "history_" else [array[..., 1:]]
        damaged += [(header, arrays | {key: other}) for other in wrong]
    for part in ("parameters", "encoder", "attributes"):
        for key in header[part]:
            others = {k: v for k, v in header[part].items() if k != key}
            entries = [others | {key: value} for value in ([[]], {"tuple": [1]}, {"what": 1})]
            entries += [] if key == "feature_names_in_" else [others]
            damaged += [(header | {part: entry}, arrays) for entry in entries]
    for key in header:
        damaged += [(header | {key: value}, arrays) for value in (None, "1", 0, [])]
    for contents in damaged:
        write_members(tmp_path / "model.npz", *contents)
        with pytest.raises(me.InputError, match="or is damaged"):
            me.load(tmp_path / "model.npz")


def test_an_interval_written_with_two_offsets_opens(tmp_path):
    """Version 0.2.0 wrote the ends of an interval like this, across a clock change."""
    ends = pd.date_range("2022-03-26", periods=4, tz="Europe/Lisbon")
    X = pd.DataFrame({"day": pd.Categorical(pd.IntervalIndex.from_breaks(ends).repeat(2))})
    me.save(me.GLM().fit(X, [0, 2, 3, 5, 8, 10]), tmp_path / "model.npz")
    header, arrays = members_of(tmp_path / "model.npz")
    written = [{"timestamp": end.isoformat()} for end in ends]
    header["encoder"]["levels"] = [[{"interval": [*written[k : k + 2], "right"]} for k in (1, 2)]]
    write_members(tmp_path / "model.npz", header, arrays)
    assert me.load(tmp_path / "model.npz").predict(X) == near([1, 1, 4, 4, 9, 9], 1e-9)
