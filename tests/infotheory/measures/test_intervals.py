import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import infotheory as it
from tests.support import near, split

WIDE = np.random.default_rng(0).normal(size=(100, 3))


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


def copies(labels, copied):
    return (1 - copied) / labels**2 + copied * np.eye(labels) / labels


def held(intervals, truth):
    return np.mean([i.low - 1e-12 <= truth <= i.high + 1e-12 for i in intervals])


def drawn(shares, rows, draws=200, seed=0):
    tables = np.random.default_rng(seed).multinomial(rows, shares.ravel(), draws)
    return [it.Counts(table.reshape(shares.shape)) for table in tables]


THREE_WAY = np.random.default_rng(0).dirichlet(np.ones(18)).reshape(3, 3, 2)


@pytest.mark.parametrize(
    ("measure", "shares", "rows"),
    [
        (it.mutual_information, copies(20, 0.2), 2000),
        (it.mutual_information, copies(2, 0.96), 200),
        (it.mutual_information, np.array([[0.97, 0.01], [0.01, 0.01]]), 500),
        (it.conditional_entropy, copies(4, 0.5), 100),
        (it.total_correlation, THREE_WAY, 200),
        (it.interaction_information, THREE_WAY, 1000),
    ],
)
def test_it_covers_and_is_about_as_wide_as_the_estimates_spread(measure, shares, rows):
    tables = drawn(shares, rows)
    intervals = [it.confidence_interval(measure, table) for table in tables]
    spread = np.ptp(np.quantile(list(map(measure, tables)), [0.025, 0.975]))
    assert held(intervals, measure(it.Pmf(shares))) >= 0.9
    assert np.mean([i.high - i.low for i in intervals]) < 1.3 * spread


@pytest.mark.parametrize(
    ("shares", "rows"),
    [
        (np.outer([0.99, 0.01], [0.99, 0.01]), 1000),
        (np.diag([0.995, 0.005]), 300),
        (copies(10, 0.99), 200),
        (copies(40, 0.5), 100),
        (copies(3, 0.4), 20),
    ],
    ids=["unrelated flags", "a copied flag", "a near copy", "sparse", "20 rows"],
)
def test_it_allows_for_cells_that_it_has_not_seen(shares, rows):
    intervals = [it.confidence_interval(it.mutual_information, t) for t in drawn(shares, rows)]
    assert held(intervals, it.mutual_information(it.Pmf(shares))) >= 0.9


@pytest.mark.parametrize("measure", [it.total_correlation, it.interaction_information])
def test_three_copies_of_a_flag_that_may_never_show(measure):
    shares = np.zeros((2, 2, 2))
    shares[0, 0, 0], shares[1, 1, 1] = 0.99, 0.01
    intervals = [it.confidence_interval(measure, table) for table in drawn(shares, 200)]
    assert held(intervals, measure(it.Pmf(shares))) >= 0.9


def test_near_independence_it_ends_where_the_noncentral_chi_square_does():
    counts = it.Counts([[2600, 2400], [2400, 2600]])
    g = 2 * 10_000 * it.mutual_information(counts)
    interval = it.confidence_interval(it.mutual_information, counts)
    tails = stats.ncx2.cdf(g, 1, 2 * 10_000 * np.array([interval.low, interval.high]))
    assert tails == near([0.975, 0.025], 0.015)


def test_an_estimate_that_is_mostly_bias_is_corrected_unless_its_estimator_was_chosen():
    x, y = np.random.default_rng(0).integers(10, size=(2, 200))
    interval = it.confidence_interval(it.mutual_information, x, y)
    assert 0 == interval.low <= interval.estimate < interval.high < 0.15
    assert it.mutual_information(x, y) > interval.high
    for estimator in ("adjusted", "nsb"):
        named = it.confidence_interval(it.mutual_information, x, y, estimator=estimator)
        assert named.estimate == it.mutual_information(x, y, estimator=estimator)
        assert named.low <= named.estimate <= named.high


def test_survey_weights_that_depend_on_a_column():
    rng, shares, rates = np.random.default_rng(0), copies(3, 0.4), np.array([6.0, 1.0, 1.5])
    sampled = (shares * rates[:, None]).ravel()
    draws = (np.divmod(rng.choice(9, 400, p=sampled / sampled.sum()), 3) for _ in range(200))
    intervals = [
        it.confidence_interval(it.mutual_information, x, y, weights=1 / rates[x]) for x, y in draws
    ]
    assert held(intervals, it.mutual_information(it.Pmf(shares))) >= 0.9
    assert np.mean([i.high - i.low for i in intervals]) < 0.25


DIVERGENCES = [it.kl_divergence, it.cross_entropy, it.jensen_shannon_divergence]


@pytest.mark.parametrize("measure", DIVERGENCES)
@pytest.mark.parametrize("q_is", ["sample", "Pmf", "law"])
def test_divergences_of_labels(measure, q_is):
    p, q = (stats.binom(3, share).pmf(range(4)) for share in (0.3, 0.5))
    exact = it.Pmf(q) if q_is == "Pmf" else stats.binom(3, 0.5)
    others = drawn(q, 400, 150, seed=1) if q_is == "sample" else [exact] * 150
    pairs = list(zip(drawn(p, 200, 150), others, strict=True))
    intervals = [it.confidence_interval(measure, *pair) for pair in pairs]
    spread = 4 * np.std([interval.estimate for interval in intervals])
    assert held(intervals, measure(it.Pmf(p), it.Pmf(q))) >= 0.9
    assert np.mean([i.high - i.low for i in intervals]) < 1.3 * spread


def test_a_label_that_q_lacks_leaves_no_upper_end():
    p = list("aabc") * 20
    sampled = it.confidence_interval(it.kl_divergence, p, list("ab") * 40)
    assert 0 < sampled.low < sampled.estimate == sampled.high == math.inf
    assert it.confidence_interval(it.kl_divergence, p, it.Pmf({"a": 1})).low == math.inf


@pytest.mark.parametrize("measure", [it.kl_divergence, it.cross_entropy])
@pytest.mark.parametrize("q_is", ["sample", "law", "fitted", "Gaussian"])
def test_divergences_of_quantities(measure, q_is):
    rng, law = np.random.default_rng(0), stats.norm(1, 1.5)
    stated = {"law": law, "Gaussian": it.Gaussian(cov=2.25, mean=1)}
    estimator = "auto" if q_is in ("sample", "law") else "gaussian"
    pairs = [(rng.normal(size=300), stated.get(q_is, rng.normal(1, 1.5, 400))) for _ in range(15)]
    intervals = [it.confidence_interval(measure, *pair, estimator=estimator) for pair in pairs]
    assert held(intervals, measure(stats.norm(), law)) > 0.8
    assert np.mean([i.high - i.low for i in intervals]) < 0.7


@pytest.mark.parametrize("estimator", ["copula", "gaussian"])
def test_many_columns_with_a_closed_form(estimator):
    x, y = np.random.default_rng(0).normal(size=(2, 15, 400, 10))
    y[..., :2] = 0.8 * x[..., :2] + 0.6 * y[..., :2]
    intervals = [
        it.confidence_interval(it.mutual_information, *pair, estimator=estimator)
        for pair in zip(x, y, strict=True)
    ]
    assert held(intervals, -math.log(0.36)) >= 0.9
    assert np.mean([i.high - i.low for i in intervals]) < 0.7


def test_few_rows_bound_one_column_a_side_and_not_two():
    x, y = WIDE[:20, :2], WIDE[20:40, :2]
    assert it.confidence_interval(it.mutual_information, x[:, 0], y[:, 0]).high < 1.5
    assert it.confidence_interval(it.mutual_information, x, y).high == math.inf


def test_near_copies_that_look_exact_in_a_part_of_the_rows():
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    interval = it.confidence_interval(it.mutual_information, x, x + 0.01 * noise)
    assert interval.low < math.log(100) < interval.high < math.inf


def test_the_correlation_has_the_interval_of_its_information():
    x, y = WIDE[:, 0], WIDE[:, 0] + WIDE[:, 1]
    nats = it.confidence_interval(it.mutual_information, x, y)
    interval = it.confidence_interval(it.information_correlation, x, y)
    assert [interval.low, interval.high] == near(
        np.sqrt(1 - np.exp([-2 * nats.low, -2 * nats.high]))
    )


@pytest.mark.parametrize("measure", [it.total_correlation, *DIVERGENCES])
def test_rows_counts_and_partitions_agree(measure):
    df = pd.DataFrame(np.random.default_rng(0).integers(4, size=(90, 2)), columns=["x", "y"])
    cells = df.value_counts().reset_index()
    expected = it.confidence_interval(measure, "x", "y", data=df)
    for options in (
        {"data": split(df, [20, 50])},
        {"data": cells, "weights": "count", "weight_type": "counts"},
    ):
        interval = it.confidence_interval(measure, "x", "y", **options)
        assert [interval.low, interval.high] == near([expected.low, expected.high], 1e-9)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((it.self_information, [1]), {}, "measure must be one of"),
        ((it.kl_divergence, it.Pmf([1]), it.Pmf([1])), {}, "needs a sample size"),
        ((it.kl_divergence, stats.norm(), stats.norm()), {}, "needs a sample size"),
        ((it.mutual_information, WIDE, WIDE[::-1]), {}, 'estimator="copula"'),
        ((it.conditional_entropy, WIDE[:, 0], WIDE[::-1]), {}, 'estimator="copula"'),
        ((it.kl_divergence, WIDE, WIDE[::-1]), {}, 'estimator="gaussian"'),
        ((it.entropy, [1, 2]), {"weights": [3, 4]}, "An interval.*weight_type"),
        ((it.mutual_information, [1, 2], [1, 2]), {"weights": [3, 4]}, "weight_type"),
        ((it.kl_divergence, [1, 2], [1, 2]), {"weights": [3, 4]}, "weight_type"),
        ((it.entropy, it.Counts.from_data([1, 2], weights=[3, 4])), {}, "Counts.from_data"),
        ((it.entropy, [1, 2]), {"level": 95}, "level must lie"),
        ((it.entropy, np.eye(2, dtype=int)), {}, "one column"),
        ((it.entropy, it.Pmf([1])), {}, "needs a sample size"),
        ((it.entropy, it.Gaussian(1)), {}, "needs a sample size"),
        ((it.mutual_information, [1], [1]), {"normalize": "y"}, "normalize"),
        ((it.differential_entropy, np.arange(9) ** 0.5), {}, "needs 10 rows"),
    ],
)
def test_bad_input(arguments, options, message):
    with pytest.raises(it.InputError, match=message):
        it.confidence_interval(*arguments, **options)
