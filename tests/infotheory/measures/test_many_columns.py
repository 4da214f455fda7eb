import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_digits

import infotheory as it
from infotheory.estimators import trends
from tests.support import near, rejection_rate, split


def normals(rng, rows=600, columns=8):
    return rng.normal(size=(2, rows, columns))


def test_the_trends_are_pillais_trace():
    x, y = normals(np.random.default_rng(0), 3000, 3)
    y[:, 0] += 0.05 * x.sum(axis=1)
    bases = [np.linalg.qr(side - side.mean(axis=0))[0] for side in (x, y)]
    expected = stats.chi2.sf(3000 * np.square(bases[0].T @ bases[1]).sum(), 9)
    cells = trends.Cells(np.ones(3000), None, np.zeros(3000, int))
    found = trends.pvalue(cells, *([trends.Feature(np.arange(3000), side)] for side in (x, y)))
    assert expected <= found < 1.5 * expected < 0.05


@pytest.mark.parametrize(
    "signal",
    [
        lambda x: x[:, 5],
        lambda x: x[:, 5] ** 2,
        lambda x: 0.15 * x.sum(axis=1),
        lambda x: 9 * np.sign(x[:, 0] * x[:, 1]),
    ],
    ids=["one pair", "a square", "a little of each", "only together"],
)
@pytest.mark.parametrize("form", [np.asarray, np.exp])
def test_a_dependence_among_many_columns_is_found(signal, form):
    x, y = normals(np.random.default_rng(0), 2000, 6)
    y[:, 2] += signal(x)
    result = it.independence_test(form(x), form(y))
    assert result.method == "combined"
    assert result.pvalue < 1e-4


def test_pixels_against_their_digit():
    assert it.independence_test(*load_digits(return_X_y=True)).pvalue < 1e-50


def test_more_columns_than_rows():
    rng = np.random.default_rng(0)
    cause, noise = rng.normal(size=80), rng.normal(size=(80, 300))
    assert it.independence_test(noise, cause).pvalue > 0.05
    assert it.independence_test(noise + 0.25 * cause[:, None], cause).pvalue < 0.001


def missing_together(rng, x, y):
    is_gap = rng.random((len(x), 1)) < 0.6
    return np.where(is_gap, np.nan, x), np.where(is_gap, np.nan, y)


def in_small_strata(rng, x, y):
    z = rng.integers(120, size=(len(x), 1))
    return x + z % 2, y + z % 2, z[:, 0].astype(str)


@pytest.mark.parametrize(
    "form", [lambda rng, x, y: (x > 2, y > 2), missing_together, in_small_strata]
)
def test_independent_sides_raise_no_false_alarms(form):
    def pvalue(rng):
        return it.independence_test(*form(rng, *normals(rng, columns=4))).pvalue

    assert rejection_rate(pvalue, 60) < 0.1


def test_labels_in_any_order_and_in_partitions():
    rng = np.random.default_rng(0)
    df = pd.DataFrame(rng.choice(list("abcd"), (500, 10))).add_prefix("c")
    df["c9"] = df["c9"].mask(rng.random(500) < 0.2, df["c0"])
    x, y = list(df.columns[:5]), list(df.columns[5:])
    expected = it.independence_test(x, y, data=df).pvalue
    assert expected == near(75 * it.independence_test("c0", "c9", data=df).pvalue)
    for table in (df[::-1], split(df, [100, 350])):
        assert it.independence_test(y[::-1], x, data=table).pvalue == pytest.approx(expected)


def test_a_small_joint_table_is_tested_as_it_is():
    a, b, y = np.random.default_rng(0).integers(3, size=(3, 200))
    assert it.independence_test([a, b], y).pvalue == near(it.independence_test(3 * a + b, y).pvalue)


@pytest.mark.parametrize("method", ["chi2", "permutation"])
def test_the_other_methods_refuse_rows_that_never_repeat(method):
    x = np.random.default_rng(0).integers(4, size=(200, 12))
    with pytest.raises(it.InputError, match="could find nothing"):
        it.independence_test(x, x[:, 0], method=method)


def test_a_side_with_no_values():
    y = np.random.default_rng(0).integers(9, size=(50, 6))
    assert it.independence_test(np.full((50, 3), np.nan), y).pvalue == 1


def test_two_identifiers_are_no_evidence():
    rng = np.random.default_rng(0)
    first, second = (rng.permutation(300).astype(str) for _ in range(2))
    assert it.independence_test([first, rng.integers(2, size=300)], second).pvalue > 0.05
