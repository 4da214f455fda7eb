import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats

import infotheory as it
from infotheory.reading.options import Options
from infotheory.selection import methods
from infotheory.selection.ranking import read_problem
from infotheory.selection.scores import Wanted
from tests.support import brute_entropy, near, raw_table, scaled

AWARE = ["mrmr", "jmi", "jmim", "cmim", "cmi"]
METHODS = ["mim", "chi2", *AWARE]


def published(df, method, x, picks, information):
    if method == "chi2":
        test = stats.chi2_contingency(pd.crosstab(df[x], df["y"]), correction=False)
        return -np.log(test.pvalue)
    alone = information([x], ["y"], [])
    if method == "mim" or not picks:
        return alone
    if method == "mrmr":
        return alone - np.mean([information([x], [s], []) for s in picks])
    if method == "cmi":
        return information([x], ["y"], picks)
    if method == "cmim":
        return min(alone, *(information([x], ["y"], [s]) for s in picks))
    joint = [information([s], ["y"], []) + information([x], ["y"], [s]) for s in picks]
    return sum(joint) if method == "jmi" else min(joint)


def table(seed, rows):
    rng = np.random.default_rng(seed)
    df = pd.DataFrame({f"x{k}": rng.integers(k, size=rows) for k in (2, 3, 4, 5, 9)})
    return df.assign(y=(df["x2"] + df["x3"] + rng.integers(2, size=rows)) % 3)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=8)
@given(st.integers(0, 10**6), st.sampled_from([25, 300]))
def test_each_method_is_its_published_formula(either_path, monkeypatch, method, seed, rows):
    monkeypatch.setattr(methods, "_FIRST_CONTENDERS", 1)
    df = table(seed, rows).assign(
        wide=np.random.default_rng(seed).integers(999, size=rows).astype(str)
    )

    def information(x, y, z):
        h = [brute_entropy(df, names) if names else 0 for names in (x + z, y + z, x + y + z, z)]
        return h[0] + h[1] - h[2] - h[3]

    picks, best = [], []
    for _ in range(5):
        left = df.columns.drop(["y", *picks])
        scores = np.array([published(df, method, x, picks, information) for x in left])
        picks.append(left[np.argmax(scores > scores.max() - 1e-11)])
        best.append(scores.max())
    result = it.select_features(df, "y", 5, method, "plugin")
    assert result.index.tolist() == picks
    assert result["score"].tolist() == near(best, 1e-9)


@pytest.mark.parametrize("method", ["mim", *AWARE])
@pytest.mark.parametrize("scale", [None, 1])
def test_adjusted_scores_and_sparse_input(method, scale):
    df, weighted = table(0, 300), scaled(np.arange(300) % 3, scale)

    def information(x, y, z):
        return it.mutual_information(x, y, z, data=df, estimator="adjusted", **weighted)

    result = it.select_features(df, "y", 5, method, **weighted)
    picks = result.index.tolist()
    expected = [published(df, method, x, picks[:k], information) for k, x in enumerate(picks)]
    assert result["score"].tolist() == near(expected, 1e-10)
    matrix = sparse.csr_array(df.drop(columns="y"))
    from_sparse = it.select_features(matrix, df["y"], 5, method, **weighted)
    assert df.columns[from_sparse.index].tolist() == picks
    assert from_sparse["score"].tolist() == near(expected, 1e-10)


@pytest.mark.parametrize("method", AWARE)
def test_a_duplicate_is_not_picked_twice(method):
    rng = np.random.default_rng(0)
    df = pd.DataFrame(rng.integers(2, size=(3000, 6)), columns=list("abcdef"))
    y = df @ [4, 1, 1, 1, 0, 0] + rng.normal(size=3000)
    df["copy"] = df["a"].map({0: "no", 1: "yes"})
    assert sorted(it.select_features(df, y, method=method).index) == list("abcd")
    assert it.select_features(df, y, 7, method).index[-1] == "copy"


@pytest.mark.parametrize("estimator", ["adjusted", "plugin"])
@pytest.mark.parametrize("method", ["jmi", "cmi"])
def test_xor(method, estimator):
    rng = np.random.default_rng(0)
    df = pd.DataFrame(rng.integers(2, size=(2000, 20))).assign(
        a=rng.random(2000) < 0.5, b=rng.random(2000) < 0.4
    )
    y = df["a"] ^ df["b"] ^ (rng.random(2000) < 0.1)
    assert it.select_features(df, y, method=method, estimator=estimator).index.tolist() == [
        "a",
        "b",
    ]


@pytest.mark.parametrize("method", METHODS)
def test_useless_columns_come_last_and_never_raise(method):
    df = raw_table().assign(empty=np.nan)
    assert set(it.select_features(df, "flag", method=method).index) <= {"small", "five", "real"}
    everything = it.select_features(df, "flag", 8, method)
    assert set(everything.index[:3]) == {"small", "five", "real"}
    assert (
        it.select_features(df[["id", "constant", "empty", "flag"]], "flag", 1)["score"].item() == 0
    )


def test_a_shuffled_target_picks_nothing():
    rng = np.random.default_rng(0)
    dense = raw_table()
    rare = sparse.random(400, 3000, 0.005, random_state=0, data_rvs=np.ones)
    for df in (dense, rare):
        assert sum(it.select_features(df, rng.random(400) < 0.05).empty for _ in range(40)) >= 36


def test_progress(capsys):
    it.select_features(table(0, 50), "y", 3, progress=True)
    assert "3/3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 6}, "more than the 5 feature"),
        ({"k": 0}, "k must be"),
        ({"method": "best"}, "method='best'"),
        ({"estimator": "knn"}, "estimator='knn'"),
        ({"significance": 5}, "significance must"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(it.InputError, match=message):
        it.select_features(table(0, 50), "y", **options)


@given(st.integers(0, 10**6), st.sampled_from([6, 12, 40]), st.sampled_from([None, 1, 0.37]))
def test_selection_ranking_and_the_test_agree_on_what_beats_chance(seed, rows, scale):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=rows)
    x = np.where(rng.random(rows) < 0.6, y, rng.integers(rng.integers(2, 5), size=rows))
    df, weighted = pd.DataFrame({"x": x, "y": y}), scaled(rng.integers(1, 3, rows), scale)
    pvalue = it.independence_test("x", "y", data=df, **weighted).pvalue
    assert it.rank_features(df, "y", **weighted).at["x", "pvalue"] == pytest.approx(pvalue)
    assert it.select_features(df, "y", significance=pvalue * 0.999, **weighted).empty
    assert len(it.select_features(df, "y", significance=min(pvalue * 1.001, 1), **weighted)) == 1


@pytest.mark.parametrize("scale", [None, 0.37])
@pytest.mark.parametrize("rows", [10, 60, 900])
def test_a_batch_is_tested_given_a_pick_as_one_column_is(scale, rows):
    rng = np.random.default_rng(rows)
    df = pd.DataFrame({k: np.minimum(rng.geometric(0.6, rows), k % 4 + 2) for k in range(40)})
    weighted = scaled(rng.integers(1, 4, rows), scale)
    problem = read_problem(df, 0, Options(**weighted), "adjusted", "")
    found = problem.information(problem.target, problem.column(0), Wanted(True, 1.0)).pvalue
    expected = [
        it.independence_test(df[k], df[0], df[1], discrete=True, **weighted).pvalue
        for k in range(1, 40)
    ]
    assert found.tolist() == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("bar", [1e-2, 1e-4, 1e-8])
@pytest.mark.parametrize("rows", [24, 300])
def test_no_column_that_would_pass_is_skipped(bar, rows):
    rng = np.random.default_rng(rows)
    y = np.arange(rows) < 10
    X = np.where(
        rng.random((rows, 3000)) < rng.random(3000), y[:, None], rng.random((rows, 3000)) < 0.1
    )
    problem = read_problem(X, y, Options(), "adjusted", "")
    every, some = (
        problem.information(problem.target, None, Wanted(True, b)).pvalue for b in (1.0, bar)
    )
    assert (every != some).any()
    assert np.array_equal(every <= bar, some <= bar)
