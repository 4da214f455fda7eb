"""A gap is a value, but being missing together is no dependence."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import infotheory as it
import maxent as me
from tests.support import brute_entropy, near, weighted_frames


def information(df, x, y, weights=None):
    return sum(brute_entropy(df, [name], weights) for name in (x, y)) - brute_entropy(
        df, [x, y], weights
    )


@given(weighted_frames())
def test_the_matrix_leaves_out_only_the_shared_gaps(either_path, weighted):
    df, weights = weighted
    present = df if weights is None else df[np.array(weights) > 0]
    matrix = it.mi_matrix(df, estimator="plugin", weights=weights)
    for x in df:
        for y in df:
            expected = information(df, x, y, weights)
            if present[x].nunique() > 1 and present[y].nunique() > 1:
                expected -= information(df.isna(), x, y, weights)
            assert matrix.loc[x, y] == near(expected, 1e-10)


def joined(seed, rows=600):
    """Independent columns, from a join that fails for a third of the rows."""
    rng = np.random.default_rng(seed)
    df = pd.DataFrame({"tier": rng.integers(6, size=rows), "spend": rng.lognormal(size=rows)})
    return df.mask(np.column_stack([rng.random(rows) < 0.3] * 2) | (rng.random((rows, 2)) < 0.02))


def test_columns_that_are_only_missing_together_are_at_chance():
    tables = [joined(seed) for seed in range(300)]
    assert np.mean([it.mi_matrix(df).iloc[0, 1] for df in tables]) == near(0, 1.5e-3)
    pvalues = np.array([it.independence_test("tier", "spend", data=df).pvalue for df in tables])
    assert 0.02 < np.mean(pvalues < 0.05) < 0.08


@pytest.mark.parametrize("method", ["auto", "g", "chi2", "permutation"])
@pytest.mark.parametrize("given_", [None, "half"])
def test_every_method_leaves_them_out(method, given_):
    df = joined(1).assign(half=np.arange(600) % 2)
    options = {"data": df, "bins": {"spend": 3}, "permutations": 500}
    assert it.independence_test("tier", "spend", given_, method, **options).pvalue > 0.01
    level = it.independence_test("tier", "spend", given_, method, missing="level", **options)
    assert level.pvalue < 0.003


@pytest.mark.parametrize("estimator", ["adjusted", "plugin", "miller_madow"])
@pytest.mark.parametrize("weights", [None, np.linspace(0.5, 2, 600)])
def test_a_copy_reads_one_and_so_does_a_kind_that_gaps_determine(estimator, weights):
    df = joined(0).assign(copy=lambda d: d["tier"], kind=lambda d: d["spend"].isna())
    shares = it.mi_matrix(df, "y", estimator, weights=weights)
    assert shares.loc["tier", "copy"] == near(1, 1e-9)
    assert shares.loc["spend", "kind"] == near(1, 0.02 if estimator == "miller_madow" else 1e-9)


def test_a_checkbox_keeps_its_gaps():
    ticked = np.arange(100) < 40
    df = pd.DataFrame(
        {"box": np.where(ticked, "x", None), "why": np.where(ticked, np.arange(100) % 3, np.nan)}
    )
    assert it.mi_matrix(df, estimator="plugin").loc["box", "why"] == near(it.entropy(ticked))
    assert it.mutual_information(df["box"], df["why"]) == near(it.entropy(ticked))


def test_mutual_information_refuses_an_answer_that_is_mostly_shared_gaps():
    df = joined(0).assign(high=lambda d: (d["spend"] > 1).mask(d["spend"].isna()))
    with pytest.raises(it.InputError, match=r'same rows.*missing="drop".*missing="level"'):
        it.mutual_information("tier", "high", data=df)
    level = it.mutual_information("tier", "high", data=df, missing="level")
    assert level == near(information(df, "tier", "high"))
    assert it.mutual_information("high", "high", data=df) == near(it.entropy(df["high"]))


@given(st.integers(0, 10**6))
def test_gaps_that_are_not_shared_are_never_refused(seed):
    rng = np.random.default_rng(seed)
    x, y = np.where(rng.random((2, 300)) < 0.2, np.nan, rng.integers(2, size=(2, 300)))
    assert it.mutual_information(x, y) == it.mutual_information(x, y, missing="level")


def test_gaps_beside_a_continuous_condition_raise_no_false_alarms():
    pvalues = []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        z, x, y = rng.normal(size=(3, 800))
        x, y = np.where(z + rng.normal(size=800) > 1, np.nan, z + x / 2), z + y / 2
        z = np.where(rng.random(800) < 0.1, np.nan, z)
        pvalues.append(it.independence_test(x, y, z).pvalue)
    assert np.mean(np.array(pvalues) < 0.05) < 0.09
    assert it.independence_test(np.where(y > z, np.nan, x), y, z).pvalue < 1e-9


def test_a_divergence_counts_gaps_as_a_bin():
    p, q = np.arange(100) + 0.5, np.where(np.arange(200) < 100, np.arange(200) + 0.5, np.nan)
    assert it.kl_divergence(p, q, bins=4) == near(np.log(2))
    assert it.kl_divergence(p, q, bins=4, missing="drop") == near(0)


def test_masked_values_are_missing_everywhere():
    values = np.ma.masked_equal([[1, 5], [2, 6], [1, -9], [2, 8]], -9)
    plain = values.astype(float).filled(np.nan)
    assert it.entropy(values, missing="drop").equals(it.entropy(plain, missing="drop"))
    kept = it.InformationSelector(2).fit_transform(values, [0, 1, 0, 1])
    np.testing.assert_equal(kept, plain)
    refusals = [
        lambda: it.Counts(abs(values)),
        lambda: it.Gaussian(np.eye(2), values[2]),
        lambda: it.rank_terms(abs(values), [0, 1, 0, 1]),
        lambda: me.families.Gaussian.fit(values[:, 1]),
        lambda: me.MaxEntClassifier().fit(values, [0, 1, 0, 1]),
    ]
    for call in refusals:
        with pytest.raises(it.InputError, match=r"missing|NaN"):
            call()
    assert np.isnan(me.from_moments([0, 1]).pdf(values[2])[1])
