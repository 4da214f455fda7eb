import math

import numpy as np
import pytest

import infotheory as it
from tests.support import near


def test_a_large_sample_gets_the_textbook_interval():
    shares, n = np.array([0.7, 0.2, 0.1]), 10**7
    entropy = -shares @ np.log(shares)
    half = 1.6448536 * math.sqrt((shares @ np.log(shares) ** 2 - entropy**2) / n)
    counts = it.Counts(np.rint(shares * n))
    interval = it.confidence_interval(it.entropy, counts, level=0.9, base=2)
    expected = np.array([entropy - half, entropy, entropy + half]) / math.log(2)
    assert [interval.low, interval.estimate, interval.high] == near(expected, 1e-6)


@pytest.mark.parametrize(
    "measure", [it.joint_entropy, it.conditional_entropy, it.mutual_information]
)
@pytest.mark.parametrize("copied", [0, 0.5])
def test_coverage_for_labels(measure, copied):
    shares = (1 - copied) / 36 + copied * np.eye(6) / 6
    tables = np.random.default_rng(0).multinomial(150, shares.ravel(), 100).reshape(-1, 6, 6)
    intervals = [it.confidence_interval(measure, it.Counts(table)) for table in tables]
    assert sum(i.low <= measure(it.Pmf(shares)) <= i.high for i in intervals) >= 90
    assert np.mean([i.high - i.low for i in intervals]) < 0.7


@pytest.mark.parametrize("estimator", ["knn", "gaussian"])
@pytest.mark.parametrize("rho", [0, 0.7])
def test_coverage_for_continuous_columns(estimator, rho):
    draws = np.random.default_rng(0).multivariate_normal([0, 0], [[1, rho], [rho, 1]], (30, 300))
    intervals = [
        it.confidence_interval(it.mutual_information, *d.T, estimator=estimator) for d in draws
    ]
    assert sum(i.low <= -math.log1p(-(rho**2)) / 2 <= i.high for i in intervals) >= 26
    assert max(i.high - i.low for i in intervals) < 0.5


def test_row_order_does_not_matter():
    x, y, z = np.random.default_rng(0).normal(size=(3, 200))
    for measure, columns in [
        (it.mutual_information, (x, x + y, z > 0)),
        (it.conditional_entropy, (x > 0, x + y)),
        (it.differential_entropy, (x.round(1),)),
    ]:
        forward = it.confidence_interval(measure, *columns)
        assert forward == it.confidence_interval(measure, *(column[::-1] for column in columns))
        assert forward.low < forward.estimate == measure(*columns) < forward.high


def test_survey_weights_widen_it():
    rng = np.random.default_rng(0)
    x, weights = rng.geometric(0.5, 5000), rng.lognormal(size=5000)
    plain, weighted = (it.confidence_interval(it.entropy, x, weights=w) for w in (None, weights))
    ratio = (weighted.high - weighted.low) / (plain.high - plain.low)
    assert ratio == pytest.approx(math.sqrt(np.mean(weights**2)) / weights.mean(), rel=0.25)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((it.kl_divergence, [1], [1]), {}, "measure must be one of"),
        ((it.entropy, [1, 2]), {"level": 95}, "level must lie"),
        ((it.entropy, np.eye(2, dtype=int)), {}, "one column"),
        ((it.entropy, it.Pmf([1])), {}, "needs a sample size"),
        ((it.entropy, it.Gaussian(1)), {}, "needs a sample size"),
        ((it.mutual_information, [1], [1]), {"normalize": "y"}, "normalize"),
        ((it.differential_entropy, np.arange(9) ** 0.5), {}, "needs 40 rows"),
    ],
)
def test_bad_input(arguments, options, message):
    with pytest.raises(it.InputError, match=message):
        it.confidence_interval(*arguments, **options)
