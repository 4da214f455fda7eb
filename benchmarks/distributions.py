"""Maximum-entropy distributions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

import maxent as me
from benchmarks.harness import Comparison, Data, row

_STATES, _CONSTRAINTS = 1_000_000, 20


def _same_distribution(ours: np.ndarray, theirs: np.ndarray) -> None:
    """The peers stop well short of 1e-9, so this allows for their error."""
    assert np.abs(ours / ours.sum() - theirs.ravel() / theirs.sum()).sum() < 1e-4


@row("11")
def many_states(data: Data) -> Iterator[Comparison]:
    import entropy_pooling

    rng = np.random.default_rng(0)
    features = np.vstack([np.ones(_STATES), rng.normal(size=(_CONSTRAINTS, _STATES))])
    targets = np.append(1, rng.normal(scale=0.1, size=_CONSTRAINTS))
    prior = np.full((_STATES, 1), 1 / _STATES)
    state = me.Finite(range(_STATES))
    constraints = [
        me.E(state.apply(lambda _, values=values: values)) == target
        for values, target in zip(features[1:], targets[1:], strict=True)
    ]

    def agree(ours: Any, theirs: np.ndarray) -> None:
        _same_distribution(ours.pmf(state.values), theirs)

    job = "`fit`, 1,000,000 states, 20 constraints"
    yield Comparison(
        job,
        "entropy-pooling",
        2,
        lambda: me.fit(constraints),
        lambda: entropy_pooling.ep(prior, features, targets[:, None]),
        agree,
    )
