import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import jensenshannon

import infotheory as it
from tests.support import near


def adjusted(p, q, **options):
    return it.jensen_shannon_divergence(p, q, estimator="adjusted", **options)


def plain(p, q):
    return jensenshannon(np.bincount(p, minlength=4), np.bincount(q, minlength=4)) ** 2


@pytest.mark.parametrize("size", [1, 3, 5, 8])
def test_against_every_way_to_deal_the_rows(size):
    rows = np.array([0, 0, 1, 0, 2, 1, 3, 0, 1, 1])
    deals = map(list, itertools.combinations(range(10), size))
    chance = np.mean([plain(rows[some], np.delete(rows, some)) for some in deals])
    p, q = rows[:size], rows[size:]
    assert adjusted(p, q) == near(plain(p, q) - chance, 1e-9)


@pytest.mark.parametrize(("rows", "tolerance"), [(1, 1e-9), (12, 1e-9), (700, 2e-6)])
def test_its_mean_over_every_sample_of_a_pmf_is_nothing(rows, tolerance):
    pmf, counts = it.Pmf([0.3, 0.7]), np.arange(rows + 1)
    chances = stats.binom.pmf(counts, rows, 0.3)
    likely = chances > 1e-12
    values = [adjusted(it.Counts([count, rows - count]), pmf) for count in counts[likely]]
    assert chances[likely] @ values == near(0, tolerance)


def test_a_law_is_as_its_pmf_on_either_side():
    law, sample = stats.binom(9, 0.3), [1, 2, 2, 3, 5]
    expected = near(adjusted(sample, it.Pmf(law.pmf(range(10)))))
    assert adjusted(sample, law) == expected
    assert adjusted(law, sample) == expected


def test_survey_weights_leave_little_of_the_bias():
    rng = np.random.default_rng(0)
    values = []
    for _ in range(200):
        p, q = rng.integers(30, size=200), rng.integers(30, size=80)
        options = {"weights": (rng.lognormal(0, 0.6, 200), rng.lognormal(0, 0.6, 80))}
        options["discrete"] = True
        values.append([adjusted(p, q, **options), it.jensen_shannon_divergence(p, q, **options)])
    left, bias = np.mean(values, axis=0)
    assert abs(left) < 0.1 * bias


def test_bad_input():
    with pytest.raises(it.InputError, match="needs a sample"):
        adjusted(it.Pmf([1]), it.Pmf([1]))
    with pytest.raises(it.InputError, match="weight_type"):
        adjusted([1, 2], [1, 2], weights=[3, 4])
    with pytest.raises(it.InputError, match=r"Counts\.from_data"):
        adjusted(it.Counts.from_data([1, 2], weights=[3, 4]), [1, 2])
