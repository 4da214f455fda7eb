"""NumPy calls that would run for seconds on large arrays, made in steps that Ctrl-C can end."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from infotheory.columns.column import Array
from infotheory.counting.threads import spans

# Even a slow function gets through this many values in a fraction of a second.
VALUES_AT_ONCE = 1 << 20
# As does one core through this many multiplications of a matrix product.
_PRODUCTS_AT_ONCE = 1 << 32
# A binary search of a long array misses the cache at about this many of its steps.
_SEARCH_COST = 16
# A long array is sorted in this many buckets, which at the limit on states hold a million each.
_BUCKETS = 64


def elementwise(function: Callable[..., Any], *arrays: Array, cost: int = 1) -> Array:
    """`function` of arrays that broadcast. Its type of result must not depend on their values.

    `cost` is how many times slower than a ufunc it may be.
    """
    together, step = np.broadcast(*arrays), VALUES_AT_ONCE // cost
    if together.size <= step:
        return np.asarray(function(*arrays))
    axis = int(np.argmax(together.shape))
    views = [np.moveaxis(view, axis, 0) for view in np.broadcast_arrays(*arrays)]
    result = None
    for span in spans(len(views[0]), max(step * len(views[0]) // together.size, 1)):
        # A single number stays one, since NumPy has quicker loops for that.
        part = function(*(v[span] if a.ndim else a for a, v in zip(arrays, views, strict=True)))
        if result is None:
            result = np.empty(together.shape, part.dtype)
        np.moveaxis(result, axis, 0)[span] = part
    assert result is not None
    return result


def search(ordered: Array, values: Array, side: Literal["left", "right"] = "left") -> Array:
    """`np.searchsorted`."""
    ordered = np.ascontiguousarray(ordered, np.result_type(ordered, values))
    return elementwise(lambda part: np.searchsorted(ordered, part, side), values, cost=_SEARCH_COST)


def take(values: Array, positions: Array) -> Array:
    """`values[positions]`, which is slow when the positions are scattered."""
    return elementwise(values.__getitem__, positions)


def argsort(values: Array) -> Array:
    """`np.argsort` of numbers, which is quick if they are in order already."""
    if (values[1:] >= values[:-1]).all():
        return np.arange(len(values))
    if len(values) <= VALUES_AT_ONCE:
        return np.argsort(values)
    sample = np.sort(np.random.default_rng(0).choice(values, _BUCKETS**2))
    buckets = search(sample[_BUCKETS::_BUCKETS], values).astype(np.uint8)
    members = (np.flatnonzero(buckets == bucket) for bucket in range(_BUCKETS))
    return np.concatenate([part[np.argsort(values[part])] for part in members])


def product(left: Array, right: Array) -> Array:
    """Of two matrices."""
    if len(left) * right.size <= _PRODUCTS_AT_ONCE:
        result: Array = left @ right
        return result
    result = np.empty((len(left), right.shape[1]), np.result_type(left, right))
    for span in spans(len(left), max(_PRODUCTS_AT_ONCE // right.size, 1)):
        np.matmul(left[span], right, out=result[span])
    return result
