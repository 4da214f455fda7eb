import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import infotheory as it
from infotheory.estimators.chance import Margins, Shuffled
from tests.support import near

METHODS = ["auto", "chi2", "g", "permutation"]


@pytest.mark.parametrize(
    ("table", "chi2", "g"),
    [
        ([[49, 27652], [141, 774106]], 284.286318303, 122.886389279),
        ([[110, 2442], [111, 29114]], 525.021104819, 270.721876936),
    ],
)
def test_published_statistics(table, chi2, g):
    assert it.independence_test(it.Counts(table), method="chi2").statistic == near(chi2, 1e-8)
    assert it.independence_test(it.Counts(table), method="g").statistic == near(g, 1e-8)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        (([0, 1, 1, 2] * 5, [0, 1, 1, 0] * 5), [20, 2, 4.539992976e-5]),
        (([1] * 16 + [0] * 4, [1] * 10 + [0] * 10), [5, 1, 0.02534731868]),
        ((it.Counts([[3, 1], [1, 3]]),), [2, 1, 0.1572992071]),
        ((it.Counts([[3, 0, 1], [0, 0, 0], [1, 0, 3]]),), [2, 1, 0.1572992071]),
    ],
)
def test_chi_square(variables, expected):
    result = it.independence_test(*variables, method="chi2")
    assert [result.statistic, result.dof, result.pvalue] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_one_class(method):
    result = it.independence_test([0, 1, 2, 2], [1] * 4, method=method)
    assert (result.statistic, result.dof, result.pvalue) == (0, 0, 1)


@pytest.mark.parametrize(("method", "power"), [("chi2", 1), ("g", 0)])
@given(st.lists(st.tuples(*[st.integers(0, 2)] * 3), min_size=1, max_size=60))
def test_conditional_tests_add_over_strata(method, power, rows):
    df = pd.DataFrame(rows, columns=list("xyz"))
    parts = [
        stats.chi2_contingency(pd.crosstab(part["x"], part["y"]), False, power)
        for _, part in df.groupby("z")
    ]
    result = it.independence_test(*"xyz", method, data=df)
    assert result.statistic == near(sum(part.statistic for part in parts), 1e-10)
    assert result.dof == sum(part.dof for part in parts)


@given(
    st.tuples(st.integers(0, 120), st.integers(1, 9), st.integers(1, 300), st.integers(4000, 10**5))
    | st.tuples(*[st.integers(1, 9)] * 4),
    st.booleans(),
)
def test_a_thin_table_gets_fishers_test(cells, flipped):
    table = np.reshape(cells, (2, 2))[:: -1 if flipped else 1]
    result = it.independence_test(it.Counts(table))
    assert (result.method == "exact") == (stats.contingency.expected_freq(table).min() < 10)
    if result.method == "exact":
        assert result.pvalue == pytest.approx(stats.fisher_exact(table).pvalue, rel=1e-7, abs=0)


@pytest.mark.parametrize(
    ("rows", "columns"),
    [([2] * 50, [25] * 4), ([30, 8, 5, 3, 2, 1, 1], [35, 10, 5]), ([900] * 3, [2000, 700])],
)
def test_the_moments_of_g_against_random_tables(rows, columns):
    n = sum(rows)
    tables = stats.random_table.rvs(rows, columns, size=40_000, random_state=0)
    g = 2 * stats.entropy(tables, np.outer(rows, columns)[None], axis=(1, 2)) * n
    margins = (Margins.of_batch(np.array(side)[:, None]) for side in (rows, columns))
    shuffled = Shuffled(*margins, np.array([n]))
    assert 2 * n * shuffled.expected_information()[0] == pytest.approx(g.mean(), rel=0.02)
    assert 0.97 < shuffled.variance_of_g()[0] / g.var() < 1.15  # It errs on the safe side.


@pytest.mark.parametrize("levels", [4, 400])
def test_permutation_agrees_with_auto_and_ignores_order(levels):
    rng = np.random.default_rng(levels)
    x, y, z = rng.integers(levels, size=600).astype(str), *rng.integers([[9], [2]], size=(2, 600))
    result = it.independence_test(x, y, z, "permutation", permutations=2000)
    assert result.pvalue == near(it.independence_test(x, y, z).pvalue, 0.06)
    again = it.independence_test(y[::-1], x[::-1], z[::-1], "permutation", permutations=2000)
    assert again.pvalue == result.pvalue
    assert it.independence_test(x, y, z, "permutation", permutations=2000, rng=1) != result


def test_permutation_against_enumeration():
    result = it.independence_test(it.Counts([[3, 1], [1, 3]]), method="permutation")
    assert result.pvalue == near(34 / 70, 0.02)


@pytest.mark.parametrize("weights", [None, np.linspace(0.2, 5, 100)])
def test_an_identifier_is_no_evidence(weights):
    assert it.independence_test(range(100), [0, 1] * 50, discrete=True, weights=weights).pvalue == 1


def test_auto_is_calibrated_where_chi_square_is_not():
    rng, shares = np.random.default_rng(0), 1 / np.arange(1, 41) ** 2
    joint = np.outer(shares, shares[:10])
    draws = rng.multinomial(200, joint.ravel() / joint.sum(), 300).reshape(-1, 40, 10)
    rates = {
        method: np.mean(
            [it.independence_test(it.Counts(t), method=method).pvalue < 0.05 for t in draws]
        )
        for method in ("auto", "chi2")
    }
    assert rates["auto"] <= 0.07 < 0.12 < rates["chi2"]


@pytest.mark.parametrize("method", ["auto", "permutation"])
@pytest.mark.parametrize("cut", [np.asarray, np.signbit, lambda x: np.maximum(x, 0)])
def test_continuous_columns_and_conditions(method, cut):
    z, a, b = np.random.default_rng(0).normal(size=(3, 1500))
    x, y, options = z + a / 2, z + b / 2, {"method": method, "permutations": 999}
    assert it.independence_test(cut(x), cut(y), **options).pvalue <= 0.001
    assert it.independence_test(cut(x), cut(y), z, **options).pvalue > 0.01
    assert it.independence_test(cut(x), cut(y + a / 2), z, **options).pvalue <= 0.001
    backward = it.independence_test(cut(x)[::-1], cut(y)[::-1], z[::-1] * 1e6, **options)
    assert backward.pvalue == near(it.independence_test(cut(x), cut(y), z, **options).pvalue, 1e-9)


@pytest.mark.parametrize(
    ("variables", "options", "message"),
    [
        ([it.Pmf([[0.5, 0.5]])], {}, "needs a sample size"),
        ([it.Gaussian(np.eye(2))], {}, "needs a sample size"),
        ([[0.1, 0.2, 0.3], [0, 1, 1]], {"method": "chi2"}, "continuous"),
        ([[0.1, 0.2, np.inf], [0, 1, 1]], {}, "infinite"),
        ([[0, 1], [0, 1]], {"method": "permutation", "weights": [0.5, 1]}, "survey weights"),
        ([[0, 1, 2], [0, 1, 1]], {"method": "exact"}, "one 2×2 table"),
        ([[0, 1], [0, 1]], {"method": "fisher"}, "is not one of"),
    ],
)
def test_bad_input(variables, options, message):
    with pytest.raises(it.InputError, match=message):
        it.independence_test(*variables, **options)


@pytest.mark.parametrize("table", [[[3, 1], [1, 3]], [[300, 250], [260, 310]], [[0, 5], [0, 2]]])
def test_the_exact_method_against_enumeration(table):
    (a, b), (c, d) = table
    chances = stats.hypergeom.pmf(np.arange(a + b + 1), a + b + c + d, a + b, a + c)
    expected = chances[chances <= chances[a] * (1 + 1e-9)].sum()
    result = it.independence_test(it.Counts(table), method="exact")
    assert (result.pvalue, result.method) == (pytest.approx(expected), "exact")
