"""With more labels than can be gathered, a shuffle gives what the table in memory gives."""

import dask
import numpy as np
import pandas as pd
import pytest

import infotheory as it
import maxent as me
from infotheory.distributions import shuffled
from infotheory.reading import tallies
from infotheory.selection import guesses
from tests.support import assert_same_outcome, near, outcome, split

ROWS = 900


@pytest.fixture(autouse=True)
def _low_limits(monkeypatch):
    monkeypatch.setattr(tallies, "MOST_LABELS", 60)
    monkeypatch.setattr(shuffled, "_MANY_COMBINATIONS", 30)
    with dask.config.set(scheduler="synchronous"):
        yield


def visits():
    rng = np.random.default_rng(0)
    user, gaps = rng.integers(250, size=ROWS), rng.random(ROWS) < 0.1
    page = rng.integers(3, size=ROWS)
    return pd.DataFrame(
        {
            "user": pd.Series([f"u{k}" for k in user], dtype="string").mask(gaps),
            "device": pd.Series([f"d{k // 2}" for k in user], dtype="string").mask(gaps),
            "page": pd.Series(page).mask(gaps | (rng.random(ROWS) < 0.1)),
            "bought": (rng.random(250) < 0.5)[user] ^ (page == 0) * (rng.random(ROWS) < 0.5),
            "w": rng.integers(1, 4, ROWS),
        }
    )


CALLS = {
    "ranking": lambda t: it.rank_features(t, "bought", weights="w", weight_type="counts"),
    "wide target": lambda t: it.rank_features(t[["user", "page", "device"]], "user"),
    "jmi": lambda t: it.select_features(t[["user", "page", "bought"]], "bought", k=2),
    "mrmr": lambda t: it.select_features(t[["user", "device", "bought"]], "bought", 2, "mrmr"),
    "matrix": lambda t: it.mi_matrix(t[["user", "device", "page"]], "y"),
    "dropping": lambda t: it.mi_matrix(t[["user", "page"]], missing="drop"),
    "entropy": lambda t: it.entropy(t[["user", "page"]], missing="drop"),
    "given": lambda t: it.mutual_information(
        "user", "bought", "page", data=t, estimator="adjusted"
    ),
}


@pytest.mark.parametrize("call", CALLS)
def test_the_results_are_those_in_memory(call):
    df = visits()
    assert_same_outcome(CALLS[call](split(df, [40, 40, 500])), CALLS[call](df), 1e-9)


def test_with_survey_weights_and_a_first_guess(monkeypatch):
    monkeypatch.setattr(guesses, "FEWEST_ROWS", 0)
    df = visits().assign(w=np.random.default_rng(1).lognormal(size=ROWS))
    ours, expected = (
        it.rank_features(table, "bought", weights="w")
        for table in (split(df, list(range(100, 900, 100))), df)
    )
    tests = ["pvalue", "qvalue"]
    assert_same_outcome(ours.drop(columns=tests), expected.drop(columns=tests), 1e-3)
    # Each destination of the shuffle is a stratum, which changes the p-values of so few labels.
    assert (ours["pvalue"] < 0.01).tolist() == (expected["pvalue"] < 0.01).tolist() == [1, 1, 0]


def test_weights_that_undo_a_dependence_of_the_sample():
    rng = np.random.default_rng(0)
    x = rng.integers(1500, size=5000)
    is_usual = rng.random(5000) < 5 / 6
    df = pd.DataFrame(
        {"x": x.astype(str), "y": (x + is_usual) % 2, "w": np.where(is_usual, 0.2, 1)}
    )
    table = split(df, [2000])
    assert it.rank_features(table.drop(columns="w"), "y").at["x", "pvalue"] < 1e-50
    assert it.rank_features(table, "y", weights="w").at["x", "pvalue"] > 0.05


def test_too_many_labels_are_still_read_as_what_they_spell():
    when = pd.date_range("2020", periods=ROWS, freq="7h")
    df = pd.DataFrame(
        {"when": pd.array(when.strftime("%d/%m/%Y %H:%M"), "string"), "late": when.month > 4}
    )
    ours = it.rank_features(split(df, [300]), "late")
    assert ours["treated_as"].item() == "10 bins of dates"
    assert_same_outcome(ours, it.rank_features(df, "late"))
    df.loc[ROWS - 1, "when"] = "never"
    ours = it.rank_features(split(df, [300]), "late")
    assert ours[["treated_as", "adjusted_mi"]].iloc[0].tolist() == [
        "labels, nearly all different",
        near(0),
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: it.self_information(t["user"]), "past the limit"),
        (lambda t: it.entropy(t["user"], estimator="nsb"), "past the limit"),
        (lambda t: it.Counts.from_data(t, ["user"]), "past the limit"),
        (lambda t: me.GLM().fit(t[["user"]], t["w"]), "identifier"),
    ],
)
def test_what_needs_every_label_is_refused(call, message):
    assert message in outcome(call, split(visits(), [400]))


def test_a_table_with_too_many_cells_is_shuffled_too(monkeypatch):
    monkeypatch.setattr(shuffled, "MOST_CELLS", 400)
    df = pd.DataFrame(np.random.default_rng(0).integers(25, size=(ROWS, 2)), columns=["x", "y"])
    table = split(df, [200, 400, 600])
    assert it.joint_entropy(table) == near(it.joint_entropy(df))
    assert "more than 400 combinations" in outcome(it.Counts.from_data, table)


def test_tables_that_are_too_large_together_are_shuffled_one_by_one(monkeypatch):
    rng = np.random.default_rng(0)
    df = pd.DataFrame({name: rng.integers(40, size=ROWS) for name in "abcd"}).map("k{}".format)
    df["y"] = df["a"].str.len()
    monkeypatch.setattr(shuffled, "MOST_CELLS", 200)
    made, make = [], shuffled.ShuffledTable.__init__
    monkeypatch.setattr(shuffled.ShuffledTable, "__init__", lambda *a: made.append(make(*a)))
    assert_same_outcome(
        it.rank_features(split(df, [300, 600]), "y"), it.rank_features(df, "y"), 1e-9
    )
    assert 0 < len(made) < 4
