"""However SciPy stores a matrix, the answers are the dense one's, and it is left as it was."""

from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import infotheory as it
from infotheory.columns.sparse import canonical

ROWS, COLUMNS = 40, 5
QUIRKS = ("strided", "unsorted", "duplicated", "zeros", "read-only", "stale flag", "matrix")


def arrays_of(matrix):
    if matrix.format == "coo":
        return [matrix.data, *matrix.coords]
    return [matrix.data, matrix.indices, matrix.indptr]


def stored_as(dense, layout, quirks, rng):
    row, column = np.nonzero(np.ones_like(dense) if "zeros" in quirks else dense)
    values = dense[row, column]
    if "duplicated" in quirks:  # Pairs of entries, of which some cancel.
        row, column, values = np.tile(row, 2), np.tile(column, 2), np.r_[values + 2, 0 * values - 2]
    major, minor = (column, row) if layout == "csc" else (row, column)
    order = np.lexsort([rng.random(len(row)) if "unsorted" in quirks else minor, major])
    build = getattr(sparse, f"{layout}_{'matrix' if 'matrix' in quirks else 'array'}")
    if layout == "coo":
        matrix = build((values[order], (row[order], column[order])), dense.shape)
    else:
        starts = np.searchsorted(major[order], np.arange(dense.shape[layout == "csc"] + 1))
        matrix = build((values[order], minor[order], starts), dense.shape)
    if "strided" in quirks:
        matrix.data, *indexes = (np.repeat(array, 2)[::2] for array in arrays_of(matrix))
        if layout == "coo":
            matrix.coords = tuple(indexes)
        else:
            matrix.indices, matrix.indptr = indexes
    if "stale flag" in quirks:
        matrix.has_canonical_format = True
    for array in arrays_of(matrix):
        array.flags.writeable = "read-only" not in quirks
    return matrix


@st.composite
def forms(draw):
    """A dense table of counts, the same as a sparse matrix, and a target."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    target = np.arange(ROWS) % 2
    dense = rng.binomial(3, 0.1 + 0.3 * np.outer(target, rng.random(COLUMNS)))
    dense = dense.astype(draw(st.sampled_from([np.int16, np.int64, np.float32, np.float64])))
    layout = draw(st.sampled_from(["csr", "csc", "coo"]))
    return dense, stored_as(dense, layout, draw(st.sets(st.sampled_from(QUIRKS))), rng), target


@contextmanager
def left_alone(matrix):
    before = [array.copy() for array in arrays_of(matrix)]
    yield
    np.testing.assert_equal(arrays_of(matrix), before)


@given(forms(), st.sampled_from(["csr", "csc"]))
def test_the_canonical_form(form, layout):
    dense, matrix, _ = form
    with left_alone(matrix):
        result = canonical(matrix, layout)
        result.power(2), result.max(), result.astype(np.complex128)  # These sort in place.
    expected = sparse.csr_array(dense).asformat(layout)
    assert type(result) is type(expected)
    np.testing.assert_equal(arrays_of(result), arrays_of(expected))
    assert all(array.flags.c_contiguous for array in arrays_of(result))


@pytest.mark.parametrize("build", [sparse.csr_array, sparse.csr_matrix, sparse.csc_array])
def test_what_is_canonical_is_not_copied(build):
    matrix = build(np.eye(4))
    result = canonical(matrix, matrix.format)
    assert all(map(np.shares_memory, arrays_of(result), arrays_of(matrix)))


@pytest.mark.parametrize("layout", ["lil", "dok", "dia", "bsr"])
def test_the_other_layouts(layout):
    dense = np.triu(np.arange(16).reshape(4, 4))
    result = canonical(sparse.csr_array(dense).asformat(layout), "csr")
    np.testing.assert_equal(arrays_of(result), arrays_of(sparse.csr_array(dense)))


def test_one_dimension_is_refused():
    with pytest.raises(it.InputError, match="must be 2D"):
        it.rank_features(sparse.coo_array(np.arange(4)), [0, 0, 1, 1])


CALLS = {
    "rank_features": lambda X, y: it.rank_features(X, y).sort_index(),
    "some rows": lambda X, y: it.rank_features(
        X, y, weights=np.arange(ROWS) % 3, weight_type="counts"
    ).sort_index(),
    "select_features": lambda X, y: it.select_features(X, y, k=2),
    "documents": lambda X, y: it.rank_terms(X, y, sign="both"),
    "tokens": lambda X, y: it.rank_terms(X, y, sign="both", event="token"),
}


@pytest.mark.parametrize("name", CALLS)
@settings(max_examples=20)
@given(form=forms())
def test_every_form_scores_as_the_dense_table(either_path, name, form):
    dense, matrix, target = form
    with left_alone(matrix):
        result = CALLS[name](matrix, target)
    pd.testing.assert_frame_equal(result, CALLS[name](dense, target), atol=1e-12)


@settings(max_examples=20)
@given(forms())
def test_the_selector_keeps_the_same_columns(form):
    dense, matrix, target = form
    with left_alone(matrix):
        kept = it.InformationSelector(2).fit_transform(matrix, target)
    assert sparse.isspmatrix(kept) == sparse.isspmatrix(matrix)
    np.testing.assert_equal(kept.toarray(), it.InformationSelector(2).fit_transform(dense, target))
