import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from infotheory.counting.neighbors import Space


@given(
    st.integers(0, 2**32 - 1),
    st.integers(2, 150),
    st.integers(1, 3),
    st.sampled_from([1, 3, 40]),
    st.sampled_from([5, 10**9]),
)
def test_against_all_pairs(either_path, seed, rows, dimensions, groups, extent):
    rng = np.random.default_rng(seed)
    points, group = (
        rng.integers(-extent, extent, (dimensions, rows)),
        rng.integers(groups, size=rows),
    )
    distances = np.abs(points[:, :, None] - points[:, None]).max(axis=0).astype(float)
    distances[group[:, None] != group] = np.inf
    space = Space(list(points), group.astype(np.uint8) if groups > 1 else None, rows, None)
    ks = np.minimum(np.isfinite(distances).sum(axis=1) - 1, rng.integers(1, 6))
    assert space.kth_distances(ks).tolist() == np.sort(distances)[np.arange(rows), ks].tolist()
    radii = rng.integers(1, extent, rows)
    assert space.count_closer(radii).tolist() == (distances < radii[:, None]).sum(axis=1).tolist()
