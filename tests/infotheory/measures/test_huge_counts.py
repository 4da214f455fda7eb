"""Tables of up to 1e18 observations, against sums taken to 80 digits."""

import itertools
import math
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import infotheory as it
from tests.support import split

SIZES = [1e12, 1e15, 1e18]


def close(value):
    """Rounding an expected count near 1e18 moves G by about 1e-7."""
    return pytest.approx(value, rel=1e-6, abs=0)


def exact(table):
    """G and χ² of the very floats in the table."""
    with localcontext(prec=80):
        cells = [[Decimal(float(count)) for count in row] for row in table]
        rows, columns = [sum(r) for r in cells], [sum(c) for c in zip(*cells, strict=True)]
        g = chi2 = 0
        for i, j in np.ndindex(len(rows), len(columns)):
            count, expected = cells[i][j], rows[i] * columns[j] / sum(rows)
            g += 2 * count * (count / expected).ln() if count else 0
            chi2 += (count - expected) ** 2 / expected
        return float(g), float(chi2)


def nearly_independent(n, rows=(0.2, 0.7, 0.1), columns=(0.35, 0.25, 0.4), seed=0):
    expected = n * np.outer(rows, columns)
    noise = np.random.default_rng(seed).normal(0, 1.5, expected.shape)
    return np.rint(expected + noise * np.sqrt(expected))


def as_rows(table):
    x, y = np.nonzero(table)
    return pd.DataFrame({"x": x, "y": y, "w": table[x, y]})


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("has_rare_column", [False, True])
def test_statistics(n, has_rare_column):
    table = nearly_independent(n)
    if has_rare_column:  # Its empty cells matter, and are lost in any difference from n.
        table = np.c_[table, [3, 0, 0]]
    (g, chi2), counts = exact(table), it.Counts(table)
    assert it.independence_test(counts, method="g").statistic == close(g)
    assert it.independence_test(counts, method="chi2").statistic == close(chi2)
    assert it.mutual_information(counts) == close(g / 2 / table.sum())


@pytest.mark.parametrize("n", SIZES)
def test_chance_and_pvalues_reach_their_limits(n):
    table = nearly_independent(n)
    g, counts = exact(table)[0], it.Counts(table)
    assert it.independence_test(counts).pvalue == close(stats.chi2.sf(g, 4))
    adjusted = it.mutual_information(counts, estimator="adjusted")
    assert 2 * table.sum() * adjusted + 4 == close(g)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("rare", [(3, 4), (0, 90), (50, 20)])
def test_a_rare_row_has_the_chance_and_the_test_of_a_binomial(n, rare):
    table, size = np.array([rare, [0.1 * n, 0.9 * n]]), sum(rare)
    chances = stats.binom.pmf(np.arange(size + 1), size, 0.1)
    g_of_each = [
        2 * size * stats.entropy([k / size, 1 - k / size], [0.1, 0.9]) for k in range(size + 1)
    ]
    adjusted = it.mutual_information(it.Counts(table), estimator="adjusted")
    assert exact(table)[0] - 2 * table.sum() * adjusted == close(chances @ g_of_each)
    pvalue = stats.binomtest(rare[0], size, 0.1).pvalue
    assert it.independence_test(it.Counts(table)).pvalue == close(pvalue)


@pytest.mark.parametrize("n", SIZES)
def test_one_cell_with_nearly_everything(n):
    table = np.array([[n, 70], [20, 2]])
    g, chi2 = exact(table)
    assert it.mutual_information(it.Counts(table)) == close(g / 2 / n)
    assert it.independence_test(it.Counts(table), method="chi2").statistic == close(chi2)
    total = int(n) + 92
    ways = sum(math.comb(72, k) * math.comb(total - 72, 22 - k) for k in range(2, 23))
    pvalue = float(Fraction(ways, math.comb(total, 22)))
    assert it.independence_test(it.Counts(table)).pvalue == close(pvalue)
    assert it.mutual_information(it.Counts(table), estimator="adjusted") == close(g / 2 / n)


def test_exact_independence_is_exactly_zero():
    counts = it.Counts(np.outer([3, 7, 11], [5, 13]) * 3.0**30)
    assert it.mutual_information(counts) == it.independence_test(counts).statistic == 0


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("is_dask", [False, True])
def test_ranking_selection_and_the_matrix(n, is_dask):
    table = nearly_independent(n)
    (g, chi2), df = exact(table), as_rows(table)
    df.insert(0, "coarse", df["x"] == 1)
    df, twice_n = split(df, [4]) if is_dask else df, 2 * table.sum()
    ranked = it.rank_features(df, "y", weights="w", weight_type="counts").loc["x"]
    assert [ranked["mi"] * twice_n, ranked["adjusted_mi"] * twice_n + 4] == close([g, g])
    assert [ranked["chi2"], ranked["pvalue"]] == close([chi2, stats.chi2.sf(g, 4)])
    assert it.mi_matrix(df, weights="w", weight_type="counts").loc["x", "y"] * twice_n + 4 == close(
        g
    )
    picked = it.select_features(df, "y", k=1, estimator="plugin", weights="w")
    assert picked["score"].to_dict() == {"x": close(g / twice_n)}


@pytest.mark.parametrize("n", SIZES)
def test_given_another_column(n):
    tables = [nearly_independent(n / 12, seed=seed) for seed in range(12)]
    df = pd.concat([as_rows(table).assign(z=z) for z, table in enumerate(tables)])
    df["z"], g = df["z"].astype(str), sum(exact(table)[0] for table in tables)
    given_z = it.mutual_information("x", "y", "z", data=df, weights="w")
    assert given_z == close(g / 2 / df["w"].sum())
    result = it.independence_test("x", "y", "z", data=df, weights="w", weight_type="counts")
    assert result.pvalue == close(stats.chi2.sf(g, 48))


@pytest.mark.parametrize("n", SIZES)
def test_terms_and_collocations(n):
    table = nearly_independent(n, rows=(0.3, 0.7))
    df = as_rows(table)
    texts = df["x"].map({0: "the cat", 1: "the dog"})
    for per_class, expected in ((False, table), (True, np.c_[table[:, 0], table[:, 1:].sum(1)])):
        found = it.rank_terms(
            texts, df["y"], sign="both", per_class=per_class, weights=df["w"], weight_type="counts"
        )
        cat, the = (found[found["term"] == term].iloc[0] for term in ("cat", "the"))
        g, chi2 = exact(expected)
        assert [cat["mi"] * 2 * table.sum(), cat["chi2"]] == close([g, chi2])
        assert cat["pvalue"] == close(stats.chi2.sf(g, expected.shape[1] - 1))
        assert [the["mi"], the["pvalue"]] == [0, 1]
    pairs = [" ".join(pair) for pair in itertools.product(["hot", "iced"], ["tea", "milk"])]
    found = it.collocations(pairs, weights=table[:, :2].ravel()).iloc[0]
    assert [found["g"], found["chi2"]] == close(list(exact(table[:, :2])))


@pytest.mark.parametrize("n", SIZES)
def test_an_interval_has_the_width_of_the_delta_method(n):
    shares = np.array([0.2, 0.8])
    interval = it.confidence_interval(it.entropy, it.Counts(n * shares))
    error = math.sqrt(shares.prod() / n) * math.log(4)
    assert interval.high - interval.low == pytest.approx(2 * 1.96 * error, rel=1e-3)


def test_shuffling_is_refused():
    with pytest.raises(it.InputError, match='Use "auto"'):
        it.independence_test(it.Counts(nearly_independent(1e12)), method="permutation")
