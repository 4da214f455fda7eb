import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import infotheory as it
from infotheory.estimators import survey
from infotheory.estimators.two_way import TwoWay
from tests.support import rejection_rate


def sampled(rng, shape, rows, weight_of):
    """From a population in which x and y are independent, at chances that the weights undo."""
    x, y = np.indices(shape).reshape(2, -1)
    weights = weight_of(x, y) * 1.0
    cell = rng.choice(len(x), rows, p=(1 / weights) / (1 / weights).sum())
    return x[cell], y[cell], weights[cell]


def pvalue(x, y, weights, **options):
    options |= {"weights": weights, "weight_type": "survey", "discrete": True}
    return it.independence_test(x, y, **options).pvalue


def test_the_design_effects_are_those_of_the_eigenvalues():
    rng = np.random.default_rng(0)
    counts, effects = rng.uniform(5, 50, (4, 3)), rng.uniform(1, 6, (4, 3))
    tables = TwoWay.of_batch(counts[..., None], 1.0, (counts * effects)[..., None])
    roots = [np.sqrt(counts.sum(axis=axis) / counts.sum()) for axis in (1, 0)]
    projection = np.kron(*(np.eye(len(root)) - np.outer(root, root) for root in roots))
    deltas = np.linalg.eigvalsh(projection * effects.ravel() @ projection)
    expected = [deltas.sum() / 6, (deltas**2).sum() / deltas.sum()]
    assert np.ravel(survey.design_effects(tables, np.zeros(1, int))) == pytest.approx(expected)


@pytest.mark.parametrize("method", ["auto", "chi2", "g"])
@pytest.mark.parametrize("shape", [(2, 2), (3, 5)])
def test_weights_that_one_column_determines_change_nothing(shape, method):
    x, y, weights = sampled(np.random.default_rng(1), shape, 900, lambda x, y: 1 + 4 * x)
    plain = it.independence_test(x, y, method=method).pvalue
    assert pvalue(x, y, weights, method=method) == pytest.approx(plain, rel=1e-6)


@given(st.integers(0, 1000), st.integers(2, 9), st.integers(2, 9), st.floats(1e-50, 1e50))
def test_neither_the_scale_nor_the_order_matters(seed, rows, columns, scale):
    rng = np.random.default_rng(seed)
    x, y, weights = (
        rng.integers(rows, size=80),
        rng.integers(columns, size=80),
        rng.lognormal(size=80),
    )
    assert pvalue(y[::-1], x[::-1], scale * weights[::-1]) == pytest.approx(pvalue(x, y, weights))


def test_a_rare_event_stays_significant():
    flag = np.arange(2000) < 5
    assert pvalue(flag, flag, np.random.default_rng(0).uniform(0.5, 1.5, 2000)) < 1e-9


@pytest.mark.parametrize(
    ("shape", "rows", "weight_of"),
    [
        ((2, 2), 400, lambda x, y: 1 + 9 * x),
        ((4, 4), 1500, lambda x, y: 1 + 9 * (x + y == 0)),
        ((150, 3), 500, lambda x, y: 1 + 9 * (y == 0)),
        ((300, 2), 900, lambda x, y: 1 + 4 * ((x + y) % 2)),
    ],
)
def test_weights_that_depend_on_the_columns(shape, rows, weight_of):
    assert rejection_rate(lambda rng: pvalue(*sampled(rng, shape, rows, weight_of)), 250) < 0.08


def test_given_a_continuous_column():
    def of_a_draw(rng, shared=0.0):
        z, a, b = rng.normal(size=(3, 3000))
        x, y = z + a, z + b + shared * a
        weights = np.where(x > 0, 4.0, 1.0)
        kept = rng.random(3000) < 1 / weights
        options = {"weights": weights[kept], "weight_type": "survey"}
        return it.independence_test(x[kept], y[kept], z[kept], **options).pvalue

    assert rejection_rate(of_a_draw, 100) < 0.08
    assert of_a_draw(np.random.default_rng(0), shared=0.7) < 1e-6
