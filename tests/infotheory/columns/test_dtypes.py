"""The same values give the same answer in every container and dtype."""

import datetime as dt
import math
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import infotheory as it
import maxent as me
from tests.support import near

CODES = [0, 0, 0, 1, 1, 2, 0, 1]
GAPPY = [0, 0, None, 1, None, 2, 0, 1]
OTHER = list("aabbbcca")
DAY = dt.datetime(2024, 3, 1)


def spelled(levels, container):
    return lambda codes: container([None if code is None else levels[code] for code in codes])


def series(dtype):
    return lambda values: pd.Series(values, dtype=dtype)


def arrow(dtype):
    return lambda values: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values, dtype)))


def polars(dtype):
    return lambda values: pl.Series(values, dtype=dtype)


def masked(values):
    return np.ma.array([v or 0 for v in values], mask=[v is None for v in values])


TEXT = ["a", "é", "字"]
HUGE = [2**53, 2**53 + 1, 2**53 + 2]
TIMES = [DAY + dt.timedelta(days=k) for k in range(3)]
SPANS = [dt.timedelta(hours=k) for k in range(3)]
FORMS = {
    "list": spelled(TEXT, list),
    "tuple": spelled([1, 2, 3], tuple),
    "generator": spelled(TEXT, iter),
    "mixed": spelled([1, "1", (1, 2)], list),
    "mixed series": spelled([1.5, "1.5", DAY], series(object)),
    "embedded NUL": spelled(["a", "a\0b", "a\0c"], list),
    "bytes": spelled([b"a", b"b", b""], list),
    "decimal": spelled([Decimal("0.1"), Decimal("0.2"), Decimal(3)], list),
    "huge list": spelled(HUGE, list),
    "huge beside a float": spelled([2**53, 2**53 + 1, 0.5], list),
    "30 digits": spelled([10**30, 10**30 + 1, 5], list),
    "infinite": spelled([-np.inf, 0.0, np.inf], series(float)),
    "masked": spelled([1, 2, 3], masked),
    "object": spelled(TEXT, series(object)),
    "str": spelled(TEXT, pd.Series),
    "string[python]": spelled(TEXT, series("string[python]")),
    "string[pyarrow]": spelled(TEXT, series("string[pyarrow]")),
    "category": spelled(TEXT, series(pd.CategoricalDtype(["unused", *TEXT]))),
    "categorical": spelled([0.5, 1.5, 2.5], pd.Categorical),
    "index": spelled(TEXT, pd.Index),
    "float16": spelled([0.5, 1.5, 2.5], series("float16")),
    "float32": spelled([0.1, 0.2, 0.3], series("float32")),
    "Int8": spelled([-128, 0, 127], series("Int8")),
    "Int64": spelled(HUGE, series("Int64")),
    "UInt64": spelled([2**64 - 1, 2**64 - 2, 2**64 - 3], series("UInt64")),
    "Float64": spelled([0.1, 0.2, 0.3], series("Float64")),
    "sparse": spelled([0, 1, 2], series(pd.SparseDtype(float, 0))),
    "datetime": spelled(TIMES, pd.Series),
    "datetime list": spelled(TIMES, list),
    "date list": spelled([time.date() for time in TIMES], list),
    "zoned": spelled(TIMES, lambda v: pd.Series(v).dt.tz_localize("Asia/Tokyo")),
    "timedelta": spelled(SPANS, pd.Series),
    "period": spelled(TIMES, lambda v: pd.Series(v).dt.to_period("D")),
    "interval": spelled([0.5, 1.5, 2.5], lambda v: pd.cut(pd.Series(v), [0, 1, 2, 3])),
    "arrow int": spelled(HUGE, arrow(pa.int64())),
    "arrow float": spelled([0.1, 0.2, 0.3], arrow(pa.float64())),
    "arrow string": spelled(TEXT, arrow(pa.string())),
    "arrow dictionary": spelled(TEXT, arrow(pa.dictionary(pa.int8(), pa.string()))),
    "arrow timestamp": spelled(TIMES, arrow(pa.timestamp("s", "UTC"))),
    "arrow date": spelled([time.date() for time in TIMES], arrow(pa.date32())),
    "arrow duration": spelled(SPANS, arrow(pa.duration("ms"))),
    "arrow decimal": spelled([Decimal(k) for k in range(3)], arrow(pa.decimal128(5, 1))),
    "pyarrow": spelled(TEXT, pa.array),
    "polars int": spelled(HUGE, polars(pl.Int64)),
    "polars float": spelled([0.1, 0.2, 0.3], polars(pl.Float32)),
    "polars string": spelled(TEXT, polars(pl.String)),
    "polars categorical": spelled(TEXT, polars(pl.Categorical)),
    "polars enum": spelled(TEXT, polars(pl.Enum(["unused", *TEXT]))),
    "polars datetime": spelled(TIMES, polars(pl.Datetime("ms", "UTC"))),
    "polars date": spelled([time.date() for time in TIMES], polars(pl.Date)),
    "polars time": spelled([dt.time(k) for k in range(3)], polars(pl.Time)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("codes", "counts"), [(CODES, [4, 3, 1]), (GAPPY, [3, 2, 2, 1])])
def test_every_form(form, codes, counts):
    make = FORMS[form]
    assert it.entropy(make(codes)) == near(-sum(c / 8 * math.log(c / 8) for c in counts))
    for missing in ("auto", "drop"):
        plain = it.mutual_information(spelled("uvw", list)(codes), OTHER, missing=missing)
        assert it.mutual_information(make(codes), OTHER, missing=missing) == near(plain)
    assert sorted(it.Counts.from_data(make(codes)).to_pandas(), reverse=True) == counts
    assert it.kl_divergence(make(codes), make(codes[::-1])) == near(0)
    assert it.kl_divergence(make(codes), it.Counts.from_data(make(codes))) == near(0)
    code = it.huffman_code(make(codes))
    assert len(code.decode(code.encode(make(codes)))) == 8


@pytest.mark.parametrize(
    "dtype", ["i1", "u1", "i2", ">i4", "u8", "f2", "f4", "g", "U1", "S1", "M8[D]", "m8[s]", "c16"]
)
def test_numpy_dtypes(dtype):
    assert it.entropy(np.array(CODES).astype(dtype)) == near(it.entropy(CODES))


@pytest.mark.parametrize(
    "make", [list, series("boolean"), series(object), arrow(pa.bool_()), polars(pl.Boolean)]
)
def test_booleans_with_gaps(make):
    assert it.entropy(make([True, True, False, None]), base=2) == near(1.5)


def test_every_kind_of_missing_is_one_level():
    values = pd.Series(["a"] * 4 + [None, np.nan, pd.NA, pd.NaT], dtype=object)
    assert it.entropy(values, base=2) == near(1)
    assert it.entropy(pl.Series([1.0, 1.0, None, np.nan]), base=2) == near(1)


@pytest.mark.parametrize("dtype", ["i1", "i2", "i8", "u8"])
def test_the_ends_of_an_integer_type(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    values = np.array([low, high, high - 1, high], dtype=dtype)
    assert it.self_information(values, base=2).to_dict() == {low: 2, high - 1: 2, high: 1}


@pytest.mark.parametrize("levels", [127, 128, 255, 256, 257])
def test_category_codes_at_the_limit_of_their_type(levels):
    x = pd.Categorical([*range(levels), None])
    assert it.joint_entropy(x, x[::-1]) == near(math.log(levels + 1))


def test_labels_match_across_types():
    assert it.kl_divergence([1, 2, 2], np.array([2.0, 1.0, 2.0])) == 0
    assert it.kl_divergence([True, False], pd.Series([0, 1])) == 0
    assert it.kl_divergence(pd.Categorical([1, 2]), pl.Series([2, 1])) == 0
    assert it.kl_divergence(np.array(TIMES, "M8[s]"), np.array(TIMES, "M8[ns]")) == 0
    assert it.kl_divergence([1, 2], ["one", "two"]) == math.inf
    assert it.kl_divergence([2**53 + 1], [2.0**53]) == math.inf


def test_the_callers_data_is_left_alone():
    rng = np.random.default_rng(0)
    df = pd.DataFrame({"a": rng.integers(3, 9, 50, dtype="u1"), "b": rng.normal(size=50)})
    df["w"] = rng.random(50)
    before = df.copy()
    it.mi_matrix(df, weights="w")
    it.Gaussian.from_data(df, weights="w")
    pd.testing.assert_frame_equal(df, before)


@pytest.mark.parametrize("values", [[1, 1, 2, 3], [1, 1, 2, None], ["a", "a", "b", None]])
def test_a_tuple_is_one_name(values):
    name = ("group", "x")
    df = pd.DataFrame({name: values, ("group", "y"): [0, 0, 1, 1]})
    surprise = it.self_information(df[name], base=2)
    assert (surprise.index.name, surprise.tolist()) == (name, [1, 2, 2])
    assert it.Counts.from_data(df).to_pandas().index.names == list(df.columns)
    assert it.rank_terms(list("aabb"), df["group", "y"])["label"].tolist() == [0, 1]
    assert me.MaxEntClassifier().fit(list("aabb"), df["group", "y"]).classes_.tolist() == [0, 1]
    assert me.fit(over=me.Finite(range(3), name)).to_pmf().names == [name]
