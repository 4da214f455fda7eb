import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

import infotheory as it
from infotheory.columns import stacking
from infotheory.estimators.significance import surprise
from tests.support import ROWS, near, raw_table, scaled


def same(ours, theirs):
    pd.testing.assert_frame_equal(ours, theirs, check_index_type=False, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("target", ["flag", "wide"])
@pytest.mark.parametrize("scale", [None, 1, 0.37])
def test_each_row_is_that_of_the_features_own_table(either_path, target, scale):
    df = raw_table().dropna(subset=target).assign(rare=lambda d: np.arange(len(d)) < 5)
    options = {"bins": {"real": 5}, **scaled(np.arange(len(df)) % 4, scale)}
    weights = options.get("weights")
    ranked = it.rank_features(df, target, base=2, **options)
    options |= {"data": df, "missing": "level"}
    for name, row in ranked.iterrows():
        chi2 = it.independence_test(name, target, method="chi2", **options)
        assert [
            row["mi"],
            row["adjusted_mi"],
            row["chi2"],
            row["dof"],
            row["pvalue"],
        ] == pytest.approx(
            [
                it.mutual_information(name, target, base=2, **options),
                it.mutual_information(name, target, base=2, estimator="adjusted", **options),
                chi2.statistic,
                chi2.dof,
                it.independence_test(name, target, **options).pvalue,
            ],
            rel=1e-8,
            abs=1e-11,
        )
        assert row["missing_share"] == near(np.average(df[name].isna(), weights=weights))
    assert ranked["qvalue"].to_numpy() == near(stats.false_discovery_control(ranked["pvalue"]))
    assert ranked["adjusted_mi"].is_monotonic_decreasing


@pytest.mark.parametrize("scale", [None, 0.37])
def test_long_columns(either_path, scale):
    rng = np.random.default_rng(0)
    df = pd.DataFrame({k: rng.integers(k, size=40_000) for k in (2, 13, 14, 16, 17)})
    y, weighted = df.sum(axis=1) > 28, scaled(df[2] + 1, scale)
    expected = {k: it.mutual_information(df[k], y, **weighted) for k in df}
    for columns in ([2, 13, 14, 16], [13, 17]):
        ranked = it.rank_features(df[columns], y, **weighted)
        assert ranked["mi"].to_dict() == near({k: expected[k] for k in columns})


@pytest.mark.parametrize("weights", [None, [1, 1, 1, 0]])
def test_gaps_in_dropped_rows_are_not_missing(weights):
    df = pd.DataFrame({"x": ["a", "b", "a", None], "y": [1, 0, 1, None if weights is None else 1]})
    assert it.rank_features(df, "y", weights=weights)["missing_share"].tolist() == [0]


def test_a_raw_table():
    df = raw_table().assign(empty=None, when=pd.date_range("2020", periods=ROWS))
    ranked = it.rank_features(df, "flag")
    assert ranked.index[0] == "small"
    assert it.rank_features(df, "flag", by="mi").index[0] == "id"
    useless = ranked.loc[["id", "constant", "empty"]]
    assert useless[["adjusted_mi", "pvalue"]].to_numpy().tolist() == [[0, 1]] * 3
    assert useless["singleton_share"].tolist() == [1, 0, 0]
    assert useless["levels"].tolist() == [ROWS, 1, 1]
    assert ranked.loc[["real", "when", "text"], "treated_as"].tolist() == ["7 bins"] * 2 + [
        "labels"
    ]
    same(it.rank_features(df, df["flag"]), ranked)
    same(it.rank_features(df.drop(columns="flag"), df["flag"].tolist()), ranked)
    same(it.rank_features(pl.from_pandas(df), "flag"), ranked)


def test_a_continuous_target_with_gaps():
    ranked = it.rank_features(raw_table(), "real")
    assert ranked.attrs["target_treated_as"] == "7 bins"
    same(ranked, it.rank_features(raw_table().dropna(subset="real"), "real"))


def test_ties_go_to_the_earlier_column():
    df = pd.DataFrame({"z": [0, 0, 1, 1, 1], "a": [1, 1, 0, 0, 0], "m": list("bbaaa")})
    for by in ("adjusted_mi", "mi", "chi2"):
        assert it.rank_features(df, [0, 1, 0, 1, 1], by).index.tolist() == ["z", "a", "m"]


def test_chi_square_sorts_by_p_value_even_where_that_underflows():
    y = np.arange(20_000) % 2
    df = pd.DataFrame(
        {"many": (np.arange(20_000) % 4000).astype(str), "few": y * (np.arange(20_000) < 19_000)}
    )
    ranked = it.rank_features(df, y, by="chi2")
    assert ranked.index.tolist() == ["few", "many"]
    assert ranked["chi2"].is_monotonic_increasing
    far = np.array([1500.0, 9000])
    assert surprise(far, np.array([2, 4])) == near(far / 2 - [0, np.log1p(4500)], 1e-6)


@given(st.integers(0, 10**6), st.sampled_from([3, 30, 300]), st.sampled_from([None, 1, 0.37]))
def test_columns_read_together_are_read_as_one_at_a_time(monkeypatch, seed, rows, scale):
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(rows, 8)) * 10 ** rng.uniform(-0.5, 1.5, 8)
    floats = np.hstack([noise, noise.round(), noise.round(1), np.maximum(noise, 0)])
    floats[rng.random(floats.shape) < rng.choice([0, 0.3, 1], 32)] = np.nan
    df = pd.concat(
        [pd.DataFrame(floats), pd.DataFrame(noise.astype("i2"))], axis=1, ignore_index=True
    )
    y, weighted = rng.integers(2, size=rows), scaled(rng.integers(1, 4, rows), scale)
    together = it.rank_features(df, y, **weighted)
    with monkeypatch.context() as patch:
        patch.setattr(stacking, "_MOST_ROWS", 0)
        same(together.sort_index(), it.rank_features(df, y, **weighted).sort_index())


@given(st.integers(0, 10**6), st.sampled_from([None, 1, 0.37]), st.sampled_from([0, 1, 9]))
def test_a_sparse_matrix_is_read_like_its_dense_form(seed, scale, decimals):
    rng = np.random.default_rng(seed)
    dense = rng.normal(size=(90, 12)).round(decimals) * (
        rng.random((90, 12)) < np.linspace(0, 1, 12)
    )
    dense[:3, 5] = np.nan
    y = np.where(rng.random(90) < 0.1, np.nan, rng.integers(3, size=90))
    weighted = scaled(rng.integers(4, size=90), scale)
    expected = it.rank_features(dense, y, **weighted).sort_index()
    same(it.rank_features(sparse.csr_array(dense), y, **weighted).sort_index(), expected)


@pytest.mark.parametrize("function", [it.rank_features, it.select_features])
@pytest.mark.parametrize(
    ("df", "target", "message"),
    [
        (pd.DataFrame({"y": [0, 1]}), "y", "no columns besides the target"),
        (pd.DataFrame(index=[0, 1]), [0, 1], "df has no columns"),
        (pd.DataFrame({"x": [0, 1]}), "y", "target: there is no column 'y'"),
        (pd.DataFrame({"x": [0, 1]}), None, "target is missing"),
        (pd.DataFrame({"x": [0, 1]}), [None, None], "missing in every row"),
        (pd.DataFrame({"x": [0, 1]}), [0, 1, 1], "target has 3 rows"),
        (pd.DataFrame({"x": [0, 1]}), pd.Series([0, 1], [1, 0]), "different indexes"),
        (sparse.eye(2), [0], "target has 1 rows"),
    ],
)
def test_bad_input(function, df, target, message):
    with pytest.raises(it.InputError, match=message):
        function(df, target)


@pytest.mark.parametrize("levels", [2, 3, 9])
@pytest.mark.parametrize("scale", [None, 1, 0.37])
def test_a_wide_table_scores_as_its_columns_do_alone(either_path, levels, scale):
    """Thousands of short columns repeat each other's tables, which are then scored only once."""
    rng = np.random.default_rng(levels)
    values = rng.integers(rng.integers(1, levels + 1, size=3000), size=(24, 3000)).astype(float)
    values[values == levels - 1] *= rng.choice([1, np.nan], 3000)[
        np.nonzero(values == levels - 1)[1]
    ]
    y, weighted = np.arange(24) % 2, scaled(1 + np.arange(24) % 3, scale)
    ranked = it.rank_features(values, y, **weighted).drop(columns="qvalue")
    for column in range(0, 3000, 97):
        alone = it.rank_features(pd.DataFrame({column: values[:, column]}), y, **weighted)
        same(ranked.loc[[column]], alone.drop(columns="qvalue"))
    is_tied = ranked["adjusted_mi"].diff() == 0
    assert is_tied.any()
    assert (ranked.index.to_series().diff()[is_tied] > 0).all()
