import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import infotheory as it
from tests.support import near, weighted_frames

DF = pd.DataFrame({"x": list("aabbb"), "y": [1, 2, 1, 1, 2], "z": list("uuuvv")})


@pytest.mark.parametrize(
    "table",
    [
        pd.crosstab(DF["x"], DF["y"]),
        DF[["x", "y"]].value_counts(),
        {("a", 1): 1, ("a", 2): 1, ("b", 1): 2, ("b", 2): 1},
        [[1, 1], [2, 1]],
        np.array([[1, 1], [2, 1]], dtype=np.uint8),
    ],
)
def test_every_form_of_table(table):
    counts = pickle.loads(pickle.dumps(it.Counts(table)))
    assert counts.n == 5
    assert it.mutual_information(counts) == near(it.mutual_information("x", "y", data=DF))


@pytest.mark.parametrize(
    "table", [pd.crosstab(DF["y"], DF["x"]).iloc[::-1], pd.crosstab([DF["x"], DF["z"]], DF["y"])]
)
def test_to_pandas_gives_a_grid_back(table):
    back = it.Counts(table).to_pandas()
    pd.testing.assert_frame_equal(back, table, check_index_type=False, check_column_type=False)


def test_labels_that_never_occur_are_kept():
    assert it.Counts({"b": 0, "a": 2}).to_pandas().to_dict() == {"b": 0, "a": 2}
    assert it.self_information(it.Pmf({"b": 0, "a": 1})).to_dict() == {"b": np.inf, "a": 0}


def test_names():
    assert it.Counts(pd.crosstab(DF["x"], DF["y"])).names == ["x", "y"]
    assert it.Pmf(np.full((2, 2, 2), 1 / 8)).names == [0, 1, 2]
    assert it.Counts.from_data(DF.assign(w=2), weights="w").names == ["x", "y", "z"]
    assert it.Counts.from_data(DF, ["z", "x"]).names == ["z", "x"]


@given(weighted_frames(), st.integers(1, 10))
def test_counts_of_chunks_add_up(case, step):
    df, weights = case
    df["w"] = 1 if weights is None else weights
    df = df[df["w"] > 0]
    if (df["w"] % 1).any():
        df = df.assign(w=df["w"] * np.pi)
    whole = it.Counts.from_data(df, weights="w")
    chunks = [df[start : start + step] for start in range(0, len(df), step)]
    summed = sum(
        it.Counts.from_data(c.iloc[:, :: (-1) ** i], weights="w") for i, c in enumerate(chunks)
    )
    assert summed.n == pytest.approx(whole.n)
    assert summed.to_pandas().tolist() == pytest.approx(whole.to_pandas().tolist())
    assert it.kl_divergence(summed, whole) == near(0)


def test_only_cells_that_occur_are_stored():
    ids = np.arange(100_000)
    counts = it.Counts.from_data(pd.DataFrame({"a": ids, "b": ids, "c": ids, "d": ids}))
    assert len((counts + counts).to_pandas()) == 100_000


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: it.Pmf([0.2, 0.2]), "sum to 0.4, not 1"),
        (lambda: it.Pmf([1.5, -0.5]), "probabilities .* negative"),
        (lambda: it.Counts([1, np.nan]), "counts .* missing"),
        (lambda: it.Counts([]), "table is empty"),
        (lambda: it.Counts({}), "table is empty"),
        (lambda: it.Counts([0, 0]), "all zero"),
        (lambda: it.Counts(["a", "b"]), "counts must be numbers"),
        (lambda: it.Counts(3), "table must be"),
        (lambda: it.Counts([[1, 2], [3]]), "'counts' has cells"),
        (lambda: it.Counts([1, 2], names=["a", "b"]), "names has 2 entries"),
        (lambda: it.Counts(pd.crosstab(DF["x"], DF["y"], margins=True)), "totals"),
        (lambda: it.Counts.from_data(DF, "x") + it.Counts.from_data(DF, "z"), "cannot be added"),
        (lambda: it.mutual_information(it.Counts([1, 2])), "has 1 variables"),
        (lambda: it.mutual_information(it.Counts([1, 2]), [0, 1]), "cannot be paired"),
        (lambda: it.mutual_information(pd.crosstab(DF["x"], DF["y"])), "y is missing"),
    ],
)
def test_bad_tables(build, message):
    with pytest.raises(it.InputError, match=message):
        build()
