import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from infotheory.counting import neighbor_search
from infotheory.counting.neighbor_search import Space

SEEDS, GROUPS = st.integers(0, 2**32 - 1), st.sampled_from([1, 3, 40])
EXTENTS = st.sampled_from([(5, np.int32), (2**30, np.int32), (2**51, np.int64)])


@pytest.fixture(autouse=True)
def _small_leaves(monkeypatch):
    monkeypatch.setattr(neighbor_search, "_LEAF_ROWS", 8)


def all_pairs(points, group):
    distances = np.abs(points[:, :, None] - points[:, None]).max(axis=0).astype(float)
    distances[group[:, None] != group] = np.inf
    return distances


def space_of(points, group):
    return Space(list(points), group.astype(np.uint8) if group.any() else None, len(group), None)


@given(SEEDS, st.integers(2, 150), st.integers(1, 4), GROUPS, EXTENTS)
def test_against_all_pairs(either_path, seed, rows, dimensions, groups, kind):
    rng, (extent, dtype) = np.random.default_rng(seed), kind
    points = rng.integers(-extent, extent, (dimensions, rows), dtype)
    group = rng.integers(groups, size=rows)
    distances, space = all_pairs(points, group), space_of(points, group)
    ks = np.minimum(np.isfinite(distances).sum(axis=1) - 1, rng.integers(1, 12))
    assert space.kth_distances(ks).tolist() == np.sort(distances)[np.arange(rows), ks].tolist()
    radii = rng.integers(1, extent, rows, dtype)
    counts = (distances < radii[:, None]).sum(axis=1)
    assert space.count_closer(radii).tolist() == counts.tolist()
    some = rng.permutation(rows)[: rows // 2]
    assert space.count_closer(radii[some], space.take(some)).tolist() == counts[some].tolist()


@given(SEEDS, st.integers(2, 200), st.tuples(*[st.integers(1, 3)] * 3), GROUPS, st.booleans())
def test_the_three_counts_against_all_pairs(either_path, seed, rows, widths, groups, x_has_labels):
    rng = np.random.default_rng(seed)
    z, x, y = (rng.integers(-(2**30), 2**30, (width, rows), np.int32) for width in widths)
    z_group = rng.integers(groups, size=rows)
    x_group = 2 * z_group + x_has_labels * rng.integers(2, size=rows)
    parts = [(z, z_group), (np.vstack([z, x]), x_group), (np.vstack([z, y]), z_group)]
    joint = all_pairs(np.vstack([z, x, y]), x_group)
    ks = np.minimum(np.isfinite(joint).sum(axis=1) - 1, 3)
    radii = np.maximum(np.sort(joint)[np.arange(rows), ks], 1)
    space = space_of(np.vstack([z, x, y]), x_group)
    counts = space.neighbor_counts(ks, *(space_of(*part) for part in parts))
    expected = [(all_pairs(*part) < radii[:, None]).sum(axis=1) for part in parts]
    np.testing.assert_array_equal(list(counts), expected)
