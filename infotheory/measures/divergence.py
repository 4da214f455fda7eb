"""How one distribution differs from another over the same labels."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np

from infotheory.arguments import Distribution, Reading, Request, Source, unit
from infotheory.columns.column import Array, Column, Labels
from infotheory.columns.encoding import concatenate
from infotheory.columns.reading import complete_rows
from infotheory.columns.sample import Sample
from infotheory.columns.weights import Weights
from infotheory.counting.joint import joint_codes
from infotheory.distributions.gaussian import Covariance
from infotheory.distributions.table import Table, match_names
from infotheory.errors import InputError
from infotheory.estimators import gaussian, plugin


def kl_divergence(
    p: Any,
    q: Any,
    *,
    data: Any = None,
    base: float | None = None,
    estimator: str = "auto",
    **reading: Unpack[Reading],
) -> float:
    """KL(p‖q) = Σ p log(p/q). It is inf if `q` lacks a label of `p`.

    Each side is a sample or a distribution, and they are aligned by label. Two samples may differ
    in length, `bins=` cuts both at the same edges, and `weights=` may be a pair, one for each.

    >>> round(kl_divergence(list("aaab"), list("bbba")), 4)
    0.5493
    """
    return _compare(p, q, data, Request.of(reading, estimator)).kl_divergence() / unit(base)


def cross_entropy(
    p: Any,
    q: Any,
    *,
    data: Any = None,
    base: float | None = None,
    estimator: str = "auto",
    **reading: Unpack[Reading],
) -> float:
    """-Σ p log q = H(p) + KL(p‖q). The arguments are those of `kl_divergence`.

    >>> cross_entropy(["a", "a"], ["a", "b", "c", "d"], base=2)
    2.0
    """
    pair = _compare(p, q, data, Request.of(reading, estimator))
    divergence = pair.kl_divergence()
    return divergence if divergence == math.inf else (pair.entropy() + divergence) / unit(base)


def jensen_shannon_divergence(
    p: Any,
    q: Any,
    *,
    data: Any = None,
    base: float | None = None,
    estimator: str = "auto",
    **reading: Unpack[Reading],
) -> float:
    """(KL(p‖m) + KL(q‖m)) / 2, where m = (p + q) / 2. It is at most 1 bit.

    Its square root is the Jensen-Shannon distance. The arguments are those of `kl_divergence`.

    >>> jensen_shannon_divergence(["a"], ["b"], base=2)
    1.0
    """
    pair = _compare(p, q, data, Request.of(reading, estimator))
    if isinstance(pair, _Gaussians):
        raise InputError(
            "The Jensen-Shannon divergence of Gaussians has no closed form. Use kl_divergence, or "
            "pass samples with bins=."
        )
    middle = (pair.p + pair.q) / 2
    return sum(_Aligned(side, middle).kl_divergence() for side in pair) / 2 / unit(base)


class _Aligned(NamedTuple):
    """The probabilities of the same cells under two distributions."""

    p: Array
    q: Array

    def entropy(self) -> float:
        return float(plugin.entropy(self.p))

    def kl_divergence(self) -> float:
        p, q = self.p[self.p > 0], self.q[self.p > 0]
        return max(float(p @ (np.log(p) - np.log(q))), 0.0) if q.all() else math.inf


class _Gaussians(NamedTuple):
    p: Covariance
    q: Covariance

    def entropy(self) -> float:
        return self.p.entropy(tuple(range(len(self.p.names))))

    def kl_divergence(self) -> float:
        p, q = self
        q = Covariance(q.mean, q.cov, q.names, tuple(match_names(p.names, q.names)))
        return gaussian.kl_divergence(p.mean, p.cov, q.mean, q.cov)


def _compare(p: Any, q: Any, data: Any, request: Request) -> _Aligned | _Gaussians:
    weights = request.weights
    is_pair = isinstance(weights, tuple) and len(weights) == 2
    is_sample = [not isinstance(side, Distribution) for side in (p, q)]
    if not is_pair:
        weights = [weights if sampled or not any(is_sample) else None for sampled in is_sample]
    # Settings by column are checked against both sides together.
    first, second = (
        replace(request, weights=own).locate({argument: side}, data if sampled else None, False)[0]
        for argument, side, own, sampled in zip("pq", (p, q), weights, is_sample, strict=True)
    )
    request.check_names([side for side in (first, second) if isinstance(side, Sample)], data)
    if isinstance(first, Sample) and isinstance(second, Sample):
        return _align_samples(first, second, request)
    if isinstance(first, Covariance) and isinstance(second, Covariance):
        return _Gaussians(first, second)
    ours, theirs = _against_labels(first, request), _against_labels(second, request)
    side = np.repeat([0, 1], [len(ours.counts), len(theirs.counts)])
    return _align(ours.stacked(theirs), side, np.concatenate([ours.counts, theirs.counts]))


def _against_labels(found: Sample | Source, request: Request) -> Table:
    """Beside a table of labels, a sample's values can only be labels too."""
    if isinstance(found, Covariance):
        raise InputError(
            "A Gaussian can be compared only with another. Build one with Gaussian.from_data."
        )
    if request.rules.discrete is None:
        request = replace(request, rules=replace(request.rules, discrete=True))
    table = request.source(found)
    assert isinstance(table, Table)
    return table


def _align_samples(first: Sample, second: Sample, request: Request) -> _Aligned:
    """Read both as one sample, so that they get the same labels and the same bins."""
    order = match_names(*([column.name for column in side.columns] for side in (first, second)))
    columns: list[Column] = [
        concatenate(ours, second.columns[theirs])
        for ours, theirs in zip(first.columns, order, strict=True)
    ]
    side = np.repeat(np.arange(2, dtype=np.uint8), [len(first.columns[0]), len(second.columns[0])])
    rules = request.rules.renamed(
        {
            second.columns[theirs].name: ours.name
            for ours, theirs in zip(columns, order, strict=True)
        }
    )
    pooled = Sample(columns, _pool_weights(first, second))
    if rules.missing == "drop" and (rows := complete_rows(columns)) is not None:
        pooled, side = pooled.take(rows), side[rows]
    read = [*rules.read(pooled.columns, pooled.weights), Labels("side", side, range(2))]
    pooled = Sample(read, pooled.weights).without_dropped(rules)
    table = Table.from_rows(pooled.binned(rules), pooled.weights, request.n_jobs)
    return _align(table.axes[:-1], table.axes[-1].codes, table.counts)


def _pool_weights(*samples: Sample) -> Weights | None:
    """Each sample's weights, scaled to its own n."""
    if all(sample.weights is None for sample in samples):
        return None
    parts = [s.weights or Weights(np.ones(len(s.columns[0])), whole=True) for s in samples]
    values = [part.values * (part.size / part.values.sum()) for part in parts]
    return Weights(np.concatenate(values), all(part.whole for part in parts))


def _align(axes: list[Labels], side: Array, counts: Array) -> _Aligned:
    cell, size = joint_codes(axes)
    sides = [np.bincount(cell, counts * (side == which), size) for which in (0, 1)]
    for argument, own in zip("pq", sides, strict=True):
        if not own.any():
            raise InputError(f"{argument} has no rows left once missing values are dropped.")
    return _Aligned(*(own / own.sum() for own in sides))
