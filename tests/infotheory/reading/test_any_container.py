"""Any table, with any options, gives the same result or the same error from every container."""

import dataclasses
import re

import dask
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import infotheory as it
from infotheory.columns import stacking
from infotheory.measures import by_column
from tests.support import WEIGHT_TYPES, assert_same_outcome, cuts_of, outcome, split

# Each makes a column from a signal between 0 and 1, and from noise.
NUMBERS = {
    "flag": lambda signal, rng: (signal > 0.5) * 1,
    "few": lambda signal, rng: (signal * 5).astype(int) * 3 - 4,
    "codes": lambda signal, rng: rng.permutation(1000)[(signal * 14).astype(int)],
    "encoded": lambda signal, rng: (signal * 13).astype(int),
    "count": lambda signal, rng: (signal * 500).astype(int),
    "real": lambda signal, rng: signal + rng.normal(0, 0.2, len(signal)),
    "halves": lambda signal, rng: np.round(signal * 6) / 2,
    "mostly zero": lambda signal, rng: np.maximum(signal - 0.7, 0),
    "constant": lambda signal, rng: np.zeros(len(signal)),
}
OTHERS = {
    "word": lambda signal, rng: np.array(list("abc"))[(signal * 3).astype(int)],
    "id": lambda signal, rng: np.char.add("row ", np.arange(len(signal)).astype(str)),
    "price": lambda signal, rng: np.round(signal * 90, 1).astype(str),
    "date": lambda signal, rng: _days(signal).strftime("%d/%m/%Y"),
    "time": lambda signal, rng: _days(signal),
}
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "bins": st.sampled_from([2, 4, [-np.inf, 0.5, 3, np.inf], [0, 1], {0: 3}, {1: 2, 2: 4}]),
        "discrete": st.sampled_from([True, False, {0: True}, {1: False}]),
        "missing": st.sampled_from(["level", "drop", "raise"]),
    },
)


def _days(signal):
    return pd.Timestamp("2021-01-01") + pd.to_timedelta((signal * 400).astype(int), "D")


@st.composite
def tables(draw, kinds):
    """Columns 0 to 2 with any gaps, which some share, and perhaps weights."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    rows = draw(st.sampled_from([1, 7, 60, 150]))
    signal, shared = rng.random(rows), rng.random(rows) < 0.3
    columns = {}
    for name in range(3):
        mixed = np.where(rng.random(rows) < 0.7, signal, rng.random(rows))
        column = pd.Series(kinds[draw(st.sampled_from(sorted(kinds)))](mixed, rng))
        gaps = draw(st.sampled_from([None, None, shared, rng.random(rows) < 0.2]))
        if column.dtype.kind not in "ifM":
            column = column.astype("string")
        columns[name] = column if gaps is None else column.mask(gaps)
    weights = draw(st.sampled_from([None, rng.integers(4, size=rows), rng.lognormal(size=rows)]))
    return pd.DataFrame(columns), weights, draw(WEIGHT_TYPES)


def named(options):
    """With "c0" for 0, and so on."""
    return {
        option: {f"c{name}": each for name, each in value.items()} if type(value) is dict else value
        for option, value in options.items()
    }


BY_NAME = {
    "entropy": lambda t, o: it.entropy(["c0", "c1", "c2"], data=t, **o),
    "information": lambda t, o: it.mutual_information(
        "c0", "c1", data=t, estimator="adjusted", **o
    ),
    "test": lambda t, o: dataclasses.astuple(it.independence_test("c0", "c1", data=t, **o))[:3],
    "divergence": lambda t, o: it.jensen_shannon_divergence("c0", "c1", data=t, **o),
    "matrix": lambda t, o: it.mi_matrix(t, "y", **o),
    "ranking": lambda t, o: it.rank_features(t, "c2", **o).sort_index(),
    "selection": lambda t, o: it.select_features(t, "c2", k=2, **o),
}


@pytest.mark.parametrize("call", BY_NAME)
@settings(max_examples=50)
@given(tables(NUMBERS | OTHERS), OPTIONS, st.data())
def test_frames_and_any_split(call, table, options, data):
    df, weights, weight_type = table
    df, options = df.add_prefix("c"), named(options) | {"weight_type": weight_type}
    if weights is not None:
        df, options["weights"] = df.assign(w=weights), "w"
    expected = outcome(BY_NAME[call], df, options)
    frames = [pl.from_pandas(df), pl.from_pandas(df).lazy(), pa.table(df)]
    for frame in frames:
        assert_same_outcome(outcome(BY_NAME[call], frame, options), expected)
    with dask.config.set(scheduler="synchronous"):
        ours = outcome(BY_NAME[call], split(df, data.draw(cuts_of(df))), options)
    assert_same_outcome(ours, expected)


BY_POSITION = {
    "entropy": lambda t, y, o: it.entropy(t, **o),
    "matrix": lambda t, y, o: it.mi_matrix(t, **o),
    "ranking": lambda t, y, o: it.rank_features(t, y, **o).sort_index(),
    "selection": lambda t, y, o: it.select_features(t, y, k=2, **o),
}


@pytest.mark.parametrize("call", BY_POSITION)
@settings(max_examples=80)
@given(tables(NUMBERS), OPTIONS)
def test_blocks_and_sparse_matrices(monkeypatch, call, table, options):
    df, weights, weight_type = table
    matrix, options = df.to_numpy(float), options | {"weights": weights, "weight_type": weight_type}
    target = np.nan_to_num(matrix[:, 0] + matrix[:, 1]) > 1
    if call == "entropy" and not {"bins", "discrete"} & set(options):
        options["discrete"] = {}  # Whatever they sum to, these are observations.

    def outcome_of(table):
        """Blocks are read after single columns, so of two faulty ones either may be named."""
        found = outcome(BY_POSITION[call], table, target, options)
        return (
            re.sub(r"(\d+|'target')(, (\d+|'target'))*", "N", found)
            if isinstance(found, str)
            else found
        )

    expected = outcome_of(matrix)
    with monkeypatch.context() as patch:
        patch.setattr(stacking, "_FEWEST_COLUMNS", 1)
        patch.setattr(by_column, "_WIDE", 1)
        for other in (df, matrix, np.asfortranarray(matrix), sparse.csr_array(matrix)):
            assert_same_outcome(outcome_of(other), expected)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i8", "u8", "f4"])
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_wide_table_at_the_ends_of_its_dtype(dtype, frame):
    rng = np.random.default_rng(0)
    info = np.iinfo("i2" if dtype == "f4" else dtype)
    steps = rng.choice([0, 2, 5], (90, 12))
    columns = [info.min + steps[:, :4].astype(object), info.max - steps[:, 4:8].astype(object)]
    columns.append(np.where(steps[:, 8:] > 0, info.max, np.array(info.min, object)))
    values, y = np.hstack(columns).astype(dtype), steps[:, ::4].sum(axis=1) > 6
    ranked = it.rank_features(frame({f"c{k}": values[:, k] for k in range(12)}), y)
    expected = {f"c{k}": it.mutual_information(values[:, k].tolist(), y) for k in range(12)}
    assert ranked["mi"].to_dict() == pytest.approx(expected, abs=1e-12)


def test_only_the_columns_in_use_are_read_from_a_lazy_frame():
    broken = pl.col("x").str.to_integer().alias("broken")
    lazy = pl.LazyFrame({"x": list("aabb"), "y": [0, 0, 1, 1], "w": 1}).with_columns(broken)
    assert it.mutual_information("x", "y", data=lazy, weights="w") == pytest.approx(np.log(2))
    with pytest.raises(it.InputError, match="Did you mean 'y'"):
        it.entropy("Y", data=lazy)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"missing": "drop"},
        {"bins": 2},
        {"discrete": False},
        {"weights": 1 + np.arange(300) % 3, "weight_type": "counts"},
    ],
)
def test_many_categories_read_as_their_text_does(options):
    rng = np.random.default_rng(0)
    text = pd.DataFrame({f"c{k}": rng.integers(1 + 2 * k, size=300).astype(str) for k in range(30)})
    text = text.astype(object).mask(rng.random(text.shape) < 0.02 * (np.arange(30) % 2))
    categories = text.astype("category")
    categories["c1"] = categories["c1"].cat.set_categories(["unused", "2", "0", "1"], ordered=True)
    for call in (it.entropy, it.mi_matrix, lambda df, **more: it.rank_features(df, "c2", **more)):
        ours, expected = (pd.DataFrame(call(df, **options)) for df in (categories, text))
        pd.testing.assert_frame_equal(ours, expected, atol=1e-12)
