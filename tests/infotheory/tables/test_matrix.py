import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

import infotheory as it
from tests.support import ROWS, near, raw_table, scaled


@pytest.mark.parametrize("estimator", ["plugin", "adjusted"])
@pytest.mark.parametrize("normalize", [None, "y", "joint"])
@pytest.mark.parametrize("missing", ["level", "drop"])
@pytest.mark.parametrize("scale", [None, 1, 0.37])
def test_each_entry_is_mutual_information(either_path, estimator, normalize, missing, scale):
    df = raw_table()
    options = {
        "estimator": estimator,
        "normalize": normalize,
        "missing": missing,
        "base": 2,
        "bins": {"real": [-9, 0, 1, 2, 9]},
        **scaled(np.arange(ROWS) % 4, scale),
    }
    expected = [[it.mutual_information(x, y, data=df, **options) for y in df] for x in df]
    assert it.mi_matrix(df, **options).to_numpy() == near(np.array(expected), 1e-10)


@pytest.mark.parametrize("normalize", [None, "y"])
@pytest.mark.parametrize("scale", [None, 1, 0.37])
def test_a_batch_leaves_out_shared_gaps_as_a_single_table_does(either_path, normalize, scale):
    df = raw_table().drop(columns="real")
    df["small"] = df["small"].mask(df["text"].isna() & df["flag"])
    weighted = scaled(np.arange(ROWS) % 4, scale)
    expected = it.mi_matrix(it.Counts.from_data(df, **weighted), normalize)
    assert it.mi_matrix(df, normalize, **weighted).to_numpy() == near(expected.to_numpy(), 1e-10)


@pytest.mark.parametrize("estimator", ["auto", "knn", "gaussian", "miller_madow", "nsb"])
def test_the_other_estimators(estimator):
    df = raw_table()[["small", "flag", "real"]].assign(noise=np.random.default_rng(1).random(ROWS))
    options = {"estimator": estimator}
    if estimator in ("miller_madow", "nsb"):
        options |= {"bins": {"real": [-9, 0, 1, 9], "noise": [0, 0.5, 1]}, "missing": "drop"}
    expected = [[it.mutual_information(x, y, data=df, **options) for y in df] for x in df]
    assert it.mi_matrix(df, **options).to_numpy() == near(np.array(expected))


def test_defaults_on_a_raw_table():
    df = raw_table().assign(when=pd.date_range("2020", periods=ROWS), empty=np.nan)
    matrix = it.mi_matrix(df)
    others = {"real": "7 bins", "when": "7 bins", "id": "labels, nearly all different"}
    assert matrix.attrs["treated_as"] == dict.fromkeys(df, "labels") | others
    assert (matrix.loc[["id", "constant", "empty"]] == 0).all(axis=None)
    assert matrix.equals(matrix.T)
    assert matrix.equals(it.mi_matrix(df, n_jobs=1))
    assert it.mi_matrix(pl.from_pandas(df)).to_numpy() == near(matrix.to_numpy())


def test_the_plug_in_diagonal_holds_the_entropies():
    df = raw_table().drop(columns="real")
    matrix = it.mi_matrix(df, estimator="plugin", missing="level")
    assert np.diag(matrix) == near(it.entropy(df).to_numpy())
    of_values = it.entropy(df, missing="drop") * df.notna().mean()
    assert np.diag(it.mi_matrix(df, estimator="plugin")) == near(of_values.to_numpy())


def test_a_pair_without_shared_rows_is_nan():
    df = pd.DataFrame({"a": [0.1, 0.2, 0.3, None, None, None]})
    matrix = it.mi_matrix(df.assign(b=df["a"].to_numpy()[::-1]), missing="drop")
    assert matrix.isna().to_numpy().tolist() == [[False, True], [True, False]]


def test_more_columns_than_one_block_holds(either_path):
    codes = np.random.default_rng(0).integers(4, size=(300, 300))
    matrix = it.mi_matrix(codes)
    for x, y in [(0, 299), (127, 128), (200, 200), (256, 5)]:
        expected = it.mutual_information(codes[:, x], codes[:, y], estimator="adjusted")
        assert matrix.loc[x, y] == near(expected)


def test_identifiers_get_no_levels_by_levels_table():
    ids = np.arange(20_000).astype(str)
    tracemalloc.start()
    it.mi_matrix(pd.DataFrame({"a": ids, "b": ids[::-1]}))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6


def test_distributions():
    df = raw_table()[["small", "flag", "text"]]
    assert it.mi_matrix(it.Counts.from_data(df)).to_numpy() == near(it.mi_matrix(df).to_numpy())
    normal = it.mi_matrix(it.Gaussian([[1, 0.5], [0.5, 1]]), estimator="auto")
    assert normal.loc[0].tolist() == near([np.inf, 0.143841036226])


@pytest.mark.parametrize(
    ("df", "message"),
    [
        (pd.DataFrame(index=[0, 1]), "df has no columns"),
        (pd.DataFrame({"a": []}), "is empty"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "2 columns are named 'a'"),
        (np.zeros((1, 20_001)), "past the limit"),
    ],
)
def test_bad_tables(df, message):
    with pytest.raises(it.InputError, match=message):
        it.mi_matrix(df)


def test_an_exact_distribution_needs_no_estimator():
    assert it.mi_matrix(it.Pmf([[0.5, 0], [0, 0.5]]), base=2).to_numpy() == near(np.ones((2, 2)))
    assert it.mi_matrix(it.Gaussian([[1, 0.6], [0.6, 1]])).iloc[0, 1] == near(-np.log(0.8))
