"""Columns with too many values to send: sketches, guesses and hashing, and what is refused."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import infotheory as it
import maxent as me
from infotheory.reading import tallies
from infotheory.selection import guesses
from tests.support import near, raw_table, split

ROWS = 200_000


@pytest.fixture
def reads():
    """A Dask DataFrame in ten partitions, and a list of the columns that each read asks for."""
    asked = []

    def of(df):
        def read(start, columns=None):
            asked.append(list(df.columns if columns is None else columns))
            return df.iloc[start : start + len(df) // 10][asked[-1]]

        return dd.from_map(read, range(0, len(df), len(df) // 10), meta=df.iloc[:0]), asked

    return of


@pytest.fixture
def guessing(monkeypatch):
    monkeypatch.setattr(guesses, "FEWEST_ROWS", 0)


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("partitions", [3, 70])
@pytest.mark.parametrize("shape", ["lognormal", "two scales", "whole"])
def test_edges_are_within_one_percent_in_rank(shape, partitions, is_sorted):
    rng = np.random.default_rng(0)
    values = {
        "lognormal": rng.lognormal(0, 3, ROWS),
        "two scales": np.where(
            rng.random(ROWS) < 0.5, 1e3 + rng.random(ROWS) / 1e6, rng.normal(size=ROWS)
        ),
        "whole": rng.integers(2**62, size=ROWS),
    }[shape]
    series = dd.from_pandas(pd.Series(np.sort(values) if is_sorted else values), partitions)
    surprise = it.self_information(series, bins=10)
    ranks = [np.mean(values < interval.left) for interval in surprise.index]
    assert ranks == near(np.arange(10) / 10, 0.002)
    assert np.exp(-surprise.to_numpy()) == near(np.diff([*ranks, 1]))


def test_a_partition_of_distinct_values_sends_a_sketch(reads, monkeypatch):
    values, sizes = np.random.default_rng(1).lognormal(size=3 * ROWS), []
    table, asked = reads(pd.DataFrame({"x": values}))
    plus = tallies.Tally.plus
    monkeypatch.setattr(
        tallies.Tally, "plus", lambda a, b: sizes.append(b.mass.size / b.rows) or plus(a, b)
    )
    ranks = [np.mean(values < edge.left) for edge in it.self_information(table["x"], bins=10).index]
    assert ranks == near(np.arange(10) / 10, 0.002)
    assert max(sizes) < 0.1
    assert len(asked) == 2 * table.npartitions


def test_values_that_repeat_only_between_partitions_are_still_cut_exactly(reads):
    df = pd.DataFrame({"x": np.tile(np.random.default_rng(1).normal(size=30_000), 10)})
    ours, expected = (it.self_information(t["x"], bins=7) for t in (reads(df)[0], df))
    pd.testing.assert_series_equal(ours, expected, rtol=1e-12)


def test_a_heavy_value_keeps_its_own_bin_in_a_sketch():
    rng = np.random.default_rng(0)
    values = np.where(rng.random(2 * ROWS) < 0.5, 0.25, rng.normal(size=2 * ROWS))
    surprise = it.self_information(dd.from_pandas(pd.Series(values), 2), bins=5)
    assert np.exp(-surprise.min()) == near(np.mean(values == 0.25), 1e-4)


def clicks():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=ROWS)
    return pd.DataFrame(
        {
            "real": y + rng.normal(size=ROWS),
            "few": (y + rng.integers(4, size=ROWS)) % 5,
            "time": np.arange(ROWS) / 7,
            "day": np.arange(ROWS) // 300,
            "late": pd.Categorical(np.where(np.arange(ROWS) > 0.95 * ROWS, "new", "old")),
            "y": y,
        }
    )


def test_ranking_reads_once_except_for_sorted_columns(reads, guessing):
    df = clicks()
    table, asked = reads(df)
    ours, expected = (it.rank_features(rows, "y").sort_index() for rows in (table, df))
    assert ours["treated_as"].equals(expected["treated_as"])
    assert ours["mi"].to_numpy() == near(expected["mi"].to_numpy(), 1e-3)
    exact = ["few", "time", "day", "late"]
    assert ours["chi2"][exact[::3]].to_numpy() == near(
        expected["chi2"][exact[::3]].to_numpy(), 1e-7
    )
    counts = pd.Series([name for columns in asked for name in columns]).value_counts()
    assert counts["real"] == counts["few"] == counts["late"] == counts["day"] == 10 + 2
    assert counts["time"] == 3 * 10 + 2


def test_a_sorted_target_is_cut_at_its_quantiles(reads, guessing):
    df = clicks()[["time", "day"]]
    assert it.rank_features(reads(df)[0], "time")["mi"].item() == near(np.log(10), 0.03)


def test_only_the_columns_in_use_are_read(reads):
    table, asked = reads(clicks())
    it.mutual_information("few", "late", data=table, weights="y")
    it.Counts.from_data(table, ["late"])
    assert {name for columns in asked for name in columns} == {"few", "late", "y"}


def test_whole_numbers_too_many_to_tally_are_tried_as_codes_only_if_they_repeat(reads):
    rng = np.random.default_rng(0)
    user = rng.integers(ROWS, size=3 * ROWS)
    df = pd.DataFrame(
        {"user": user, "visit": rng.permutation(3 * ROWS), "y": (rng.random(ROWS) < 0.5)[user]}
    )
    table, asked = reads(df)
    ours, expected = (it.rank_features(t, "y") for t in (table, df))
    pd.testing.assert_series_equal(ours.loc["user"], expected.loc["user"], rtol=1e-9)
    assert ours["treated_as"].to_dict() == {"user": "labels", "visit": "10 bins"}
    assert sum("visit" in columns for columns in asked) == 2 * table.npartitions + 2


REFUSED = {
    'bins= or estimator="gaussian"': lambda t: it.mutual_information("real", "small", data=t),
    "neighbours": lambda t: it.differential_entropy(t["real"]),
    'estimator="knn" needs': lambda t: it.mi_matrix(t, estimator="knn"),
    "Pass bins= for it": lambda t: it.independence_test("flag", "small", "real", data=t),
    "cannot be paired": lambda t: it.mutual_information(t["small"], np.zeros(400)),
    "has 2 partitions": lambda t: it.mutual_information(
        t["small"], t["flag"].repartition(npartitions=1)
    ),
    "same rows": lambda t: it.mutual_information(t["small"], t[t["flag"]]["five"]),
    "value_counts": lambda t: it.entropy(t["small"].value_counts()),
    "Did you mean 'small'": lambda t: it.entropy("Small", data=t),
    "is missing in 78 of 400 rows": lambda t: it.entropy(t["text"], missing="raise"),
    "is empty": lambda t: it.entropy(t[t["small"] > 9]["text"]),
    "X is empty": lambda t: me.GLM().fit((no := t[t["small"] > 9])[["small"]], no["small"]),
    "outside the edges": lambda t: it.entropy(t["real"], bins=[0, 1]),
    "map_partitions": lambda t: it.discover_words(t["text"]),
    "cannot be used here": lambda t: me.reweight(t, means={"small": 1}),
    "rows in memory": lambda t: me.MaxEntClassifier(solver="gis").fit(t[["five"]], t["flag"]),
    "X is a Dask": lambda t: me.GLM().fit(t[["five"]], t["small"]).predict(t[["five"]]),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_done_names_the_way_out(message):
    with pytest.raises(it.InputError, match=message):
        REFUSED[message](split(raw_table(), [150]))
