import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_mutual_info_score, mutual_info_score

import infotheory as it
from infotheory.estimators.hypergeometric import jensen_gap
from tests.support import near


def adjusted(*variables, **options):
    return it.mutual_information(*variables, estimator="adjusted", **options)


def test_an_identifier_scores_nothing():
    y = [0] * 4 + [1] * 4
    assert adjusted(range(8), y) == 0
    assert adjusted([0] * 5 + [1] * 3, y) == near(0.2970630774, 1e-10)


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 2, st.integers(0, 1)), min_size=1, max_size=6))
def test_it_is_the_mean_over_all_shuffles_within_strata(rows):
    x, y, z = np.transpose(rows)
    orders = [list(p) for p in itertools.permutations(range(len(x))) if (z[list(p)] == z).all()]
    chance = np.mean([it.mutual_information(x[order], y, z) for order in orders])
    assert adjusted(x, y, z) == near(it.mutual_information(x, y, z) - chance)


@pytest.mark.parametrize("normalize", ["min", "max", "arithmetic", "geometric"])
@pytest.mark.parametrize(("rows", "levels"), [(40, 3), (3000, 5), (3000, 50)])
def test_against_scikit_learn(normalize, rows, levels):
    rng = np.random.default_rng(rows)
    x = (levels * rng.random(rows) ** 3).astype(int)
    y = np.where(rng.random(rows) < 0.3, x, rng.integers(4, size=rows))
    assert it.mutual_information(x, y) == near(mutual_info_score(x, y))
    expected = adjusted_mutual_info_score(x, y, average_method=normalize)
    assert adjusted(x, y, normalize=normalize) == near(expected, 1e-10)


@pytest.mark.parametrize(
    ("marked", "drawn", "total"),
    [
        (0, 0, 0),
        (1, 1, 1),
        (3, 5, 10**9),
        (95, 9990, 10**4),
        (990, 1000, 10**4),
        (1000, 1001, 10**4),
        (100, 101, 101),
        (2000, 2001, 10**4),
        (4000, 4500, 5000),
    ],
)
def test_the_sum_and_the_series_against_exact_arithmetic(marked, drawn, total):
    low = max(0, marked + drawn - total)
    ways, everything = math.comb(marked, low) * math.comb(total - marked, drawn - low), 0
    terms = []
    for x in range(low, min(marked, drawn) + 1):
        terms.append((ways, math.log1p(x)))
        everything += ways
        ways = ways * (marked - x) * (drawn - x) // ((x + 1) * (total - marked - drawn + x + 1))
    expected = math.fsum(float(Fraction(w, everything)) * value for w, value in terms)
    for copies in (1, 300):
        urn = (np.full(copies, float(value)) for value in (marked, drawn, total))
        assert math.log1p(marked * drawn / max(total, 1)) - jensen_gap(*urn) == near(
            expected, 1e-11
        )


def test_huge_counts_reach_the_chi_square_limit():
    counts = it.Counts(np.outer([1, 2, 3], [4, 5, 6, 7]) * 10**6)
    assert adjusted(counts) == pytest.approx(-6 / (2 * counts.n), rel=1e-6)


def test_survey_weights_have_no_scale():
    rng = np.random.default_rng(0)
    x, y = rng.integers(5, size=(2, 300))
    weights = rng.lognormal(size=300)
    assert adjusted(x, y, weights=weights) == near(adjusted(x, y, weights=weights * 1e-200))
    assert adjusted(x, y, weights=np.full(300, 0.3)) == near(adjusted(x, y))


def test_it_needs_a_sample_size():
    for table in (it.Pmf([[0.5, 0], [0, 0.5]]), it.Counts([[1.5, 0], [0, 2]])):
        with pytest.raises(it.InputError, match="needs a sample size"):
            adjusted(table)
