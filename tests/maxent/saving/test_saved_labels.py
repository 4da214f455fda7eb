"""Whatever a model holds comes back from its file, or `save` refuses it and writes nothing."""

import datetime
import enum
import uuid
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import maxent as me


def around_the_clock_change(zone, start="2021-11-07 04:30"):
    """In New York, two of these are half past one."""
    return pd.date_range(start, periods=4, freq="h", tz="UTC").tz_convert(zone)


KEPT = {
    "zoned times": around_the_clock_change("America/New_York"),
    "zoned intervals": pd.IntervalIndex.from_breaks(around_the_clock_change("America/New_York")),
    "intervals in an unnamed zone": pd.IntervalIndex.from_breaks(around_the_clock_change("-03:30")),
    "an offset": around_the_clock_change(datetime.timezone(datetime.timedelta(minutes=345))),
    "local mean time": around_the_clock_change("Europe/Amsterdam", "1890-01-01"),
    "nanoseconds": pd.date_range("2020", periods=3, freq="ns"),
    "distant times": pd.Index(np.array(["1066-10-14", "2500-01-01"], "M8[s]")),
    "durations": pd.to_timedelta([-(10**9) - 1, 1, 10, 1500, 10**17 + 1]),
    "intervals of durations": pd.IntervalIndex.from_breaks(pd.to_timedelta([-5, 1, 10**12])),
    "intervals of numbers": pd.IntervalIndex.from_breaks([-np.inf, 0.1, np.inf], closed="left"),
    "weeks": pd.period_range("2020-12-20", periods=3, freq="W"),
    "fiscal quarters": pd.period_range("2020-01", periods=3, freq="Q-MAR"),
    "dates": [datetime.date(1, 1, 1), datetime.date(2020, 2, 29)],
    "times of day": [datetime.time(9), datetime.time(17, 30, 0, 1)],
    "bytes": [b"\xff\0", b"", b"a"],
    "odd text": ["", "a\0b", "NaN", "😀"],
    "huge integers": [2**64 + 1, -(10**40), 3],
    "unsigned": np.array([2**64 - 1, 2**64 - 2], np.uint64),
    "numpy scalars": [np.float32(0.1), np.int8(3), np.str_("a"), np.bytes_(b"b")],
    "numpy times": [("a", np.timedelta64(5, "ns")), ("a", np.datetime64("2020-01-01T00:00:01"))],
    "exact numbers": [(1, Decimal("0.10")), (1, Fraction(1, 3))],
    "tuples with gaps": [("a", pd.NaT), ("a", None), ("b", 1)],
    "NaN": [np.nan, 1.0, 2.0],
    "NaT": pd.DatetimeIndex([pd.NaT, "2020", "2021"]),
}
REFUSED = {
    "enum": list(enum.Enum("Colour", "RED GREEN")),
    "uuid": [uuid.UUID(int=1), uuid.UUID(int=2)],
    "sets": [frozenset("a"), frozenset("b")],
    "inside a tuple": [("a", 1j), ("a", 2j)],
}


def as_objects(labels):
    return pd.Index(np.fromiter(labels, dtype=object), dtype=object)


def uses_of(labels):
    """Each place in which a model can hold labels: the model, X and y."""
    labels = labels if isinstance(labels, pd.Index) else as_objects(labels)
    codes = np.repeat(np.arange(len(labels)), 3)
    y, indicators = codes**2 + np.arange(len(codes)) % 3, np.eye(len(labels))[codes]
    yield me.GLM(alpha=0.01), [{labels[code]: 1} for code in codes], y
    yield me.GLM(alpha=0.01), pd.DataFrame(indicators, columns=labels), y
    if not labels.hasnans:
        column = pd.Categorical.from_codes(codes, labels)
        yield me.GLM(), pd.DataFrame({"x": column}), y
        yield me.MaxEntClassifier(100), indicators, column


@pytest.mark.parametrize("name", KEPT)
def test_these_come_back(name, tmp_path):
    for model, X, y in uses_of(KEPT[name]):
        if name == "numpy scalars" and isinstance(X, pd.DataFrame) and X.shape[1] > 1:
            continue  # scikit-learn refuses column names of mixed types.
        me.save(model.fit(X, y), tmp_path / "model")
        expected = model.predict(X).tolist()
        assert len(set(expected)) == len(KEPT[name])
        assert me.load(tmp_path / "model").predict(X).tolist() == expected


@pytest.mark.parametrize("name", REFUSED)
def test_these_are_refused_before_anything_is_written(name, tmp_path):
    for model, X, y in uses_of(REFUSED[name]):
        model.fit(X, y)
        with pytest.raises(me.InputError, match="cannot be saved"):
            me.save(model, tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("label", [10**5000, "\ud83d\ude00"], ids=["digits", "surrogates"])
def test_what_json_would_not_give_back_is_refused(label, tmp_path):
    model = me.MaxEntClassifier().fit([[0], [1]], [0, 1]).set_params(class_weight={label: 2})
    with pytest.raises(me.InputError, match="cannot be saved"):
        me.save(model, tmp_path / "model")


def test_classes_keep_their_time_zone(tmp_path):
    times = KEPT["zoned times"]
    model = me.MaxEntClassifier(np.int64(3), tol=np.float32(1e-5)).fit(np.eye(4), times)
    me.save(model, tmp_path / "model")
    loaded = me.load(tmp_path / "model")
    assert [str(time.tz) for time in loaded.classes_] == ["America/New_York"] * 4
    assert loaded.get_params() == model.get_params()


def test_a_model_that_load_would_refuse_is_refused(tmp_path):
    model = me.GLM("poisson").fit([[0], [1]], [1, 2])
    model.coef_ = np.array([1.0, 2.0])
    with pytest.raises(me.InputError, match="fit it again"):
        me.save(model, tmp_path / "model")
    assert not list(tmp_path.iterdir())
