"""How one distribution differs from another over the same labels."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np

from infotheory.arguments import Distribution, Observations, Reading, Request, Source, unit
from infotheory.columns.column import Column, Labels
from infotheory.columns.encoding import concatenate, to_labels
from infotheory.columns.reading import complete_rows
from infotheory.columns.sample import Sample
from infotheory.columns.weights import Weights
from infotheory.counting.joint import joint_codes, renumber
from infotheory.distributions.gaussian import Covariance
from infotheory.distributions.partitioned import count_table
from infotheory.distributions.points import Points
from infotheory.distributions.small_sample import alphabet_of
from infotheory.distributions.table import Table, match_names
from infotheory.errors import InputError
from infotheory.estimators import gaussian, plugin
from infotheory.estimators.small_sample import shrunk_shares
from infotheory.measures.entropy import labelled_table
from infotheory.partitions.coding import no_neighbors, read_together
from infotheory.partitions.sample import Partitioned
from infotheory.runtime.arrays import Array

_BY_SHARES = ("auto", "plugin", "shrinkage")
_ESTIMATORS = (*_BY_SHARES, "knn", "gaussian")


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

    Continuous samples use "knn" (Wang, Kulkarni and Verdú, 2009). For a small sample of labels,
    "shrinkage" gives every label a share, so the result is finite. The other small-sample
    estimators correct an entropy, which a divergence is not, so they do not apply.

    >>> round(kl_divergence(list("aaab"), list("bbba")), 4)
    0.5493
    """
    pair = _compare(p, q, data, Request.of(reading, estimator, _ESTIMATORS))
    return pair.kl_divergence() / unit(base)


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
    pair = _compare(p, q, data, Request.of(reading, estimator, _ESTIMATORS))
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
    pair = _compare(p, q, data, Request.of(reading, estimator, _BY_SHARES))
    if not isinstance(pair, _Aligned):
        raise InputError(
            "The Jensen-Shannon divergence of Gaussians has no closed form. Use kl_divergence, or "
            "pass samples with bins=."
        )
    middle = (pair.p + pair.q) / 2
    return sum(_Aligned(side, middle).kl_divergence() for side in (pair.p, pair.q)) / 2 / unit(base)


class _Aligned(NamedTuple):
    """The probabilities of the same cells under two distributions.

    The last stands for `last_cells` equally likely ones.
    """

    p: Array
    q: Array
    last_cells: float = 1

    def entropy(self) -> float:
        return float(plugin.entropy(self.p) + self.p[-1] * math.log(self.last_cells))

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


class _Samples(NamedTuple):
    """Two continuous samples as one, whose last column says which side a row is from."""

    pooled: Points

    def entropy(self) -> float:
        *columns, side = self.pooled.columns
        own = Sample(columns).take(to_labels(side).codes == 0)
        return Points(own, self.pooled.k, self.pooled.n_jobs).entropy(tuple(range(len(columns))))

    def kl_divergence(self) -> float:
        return self.pooled.kl_divergence()


def _compare(p: Any, q: Any, data: Any, request: Request) -> _Aligned | _Gaussians | _Samples:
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
    request.check_names([side for side in (first, second) if isinstance(side, Observations)], data)
    if request.estimator == "gaussian":
        first, second = request.source(first), request.source(second)
    if isinstance(first, Sample) and isinstance(second, Sample):
        return _compare_samples(first, second, request)
    if isinstance(first, Covariance) and isinstance(second, Covariance):
        return _Gaussians(first, second)
    if isinstance(first, Observations) and isinstance(second, Observations):
        ours, theirs = _count_partitions(first, second, request)
    else:
        ours, theirs = _against_labels(first, request), _against_labels(second, request)
    side = np.repeat([0, 1], [len(ours.counts), len(theirs.counts)])
    counts = np.concatenate([ours.counts, theirs.counts])
    return _align(ours.stacked(theirs), side, counts, [ours.n, theirs.n], request)


def _count_partitions(first: Observations, second: Observations, request: Request) -> list[Table]:
    """Two samples, of which one or both are not in memory, with the same labels and bins."""
    if request.estimator == "knn":
        raise no_neighbors('estimator="knn"')
    p, q = (Partitioned.of_sample(s) if isinstance(s, Sample) else s for s in (first, second))
    q = q.select(match_names(p.names, q.names))
    rules = request.rules.renamed(dict(zip(q.names, p.names, strict=True)))
    sides, codings = read_together([p, q], rules)
    ours, theirs = (count_table(side, codings).tidy() for side in sides)
    for our_axis, their_axis in zip(ours.axes, theirs.axes, strict=True):
        their_axis.name = our_axis.name
    return [ours, theirs]


def _against_labels(found: Observations | Source, request: Request) -> Table:
    """Beside a table of labels, a sample's values can only be labels too."""
    if isinstance(found, Covariance):
        raise InputError(
            'A Gaussian can be compared only with another. Pass estimator="gaussian" to fit one.'
        )
    if request.rules.discrete is None:
        request = replace(request, rules=replace(request.rules, discrete=True))
    counting = replace(request, estimator="plugin", counts_only=True)
    return labelled_table(found, counting, "A divergence from a table")


def _compare_samples(first: Sample, second: Sample, request: Request) -> _Aligned | _Samples:
    """Read both as one sample, so that they get the same labels and the same bins."""
    order = match_names(first.names, second.names)
    columns: list[Column] = [
        concatenate(ours, second.columns[theirs])
        for ours, theirs in zip(first.columns, order, strict=True)
    ]
    side = np.repeat(np.arange(2, dtype=np.uint8), [len(first.columns[0]), len(second.columns[0])])
    their_names = [second.names[position] for position in order]
    rules = request.rules.renamed(dict(zip(their_names, first.names, strict=True)))
    pooled = Sample(columns, _pool_weights(first, second))
    if rules.missing == "drop" and (rows := complete_rows(columns)) is not None:
        pooled, side = pooled.take(rows), side[rows]
    read = [*rules.read(pooled.columns, pooled.weights), Labels("side", side, range(2))]
    pooled = Sample(read, pooled.weights).without_dropped(rules)
    side = to_labels(pooled.columns[-1]).codes
    for argument, rows_left in zip("pq", np.bincount(side, minlength=2), strict=True):
        if not rows_left:
            raise InputError(f"{argument} has no rows left once missing values are dropped.")
    if replace(request, rules=rules).uses_neighbors(pooled):
        return _Samples(Points(pooled.with_bins(rules), request.neighbors, request.n_jobs))
    labels = [pooled.labels(column, rules) for column in pooled.columns]
    table = Table.from_rows(labels, pooled.weights, request.n_jobs).tidy()
    *axes, sides = table.axes
    sizes = [table.take(sides.codes == which).n for which in (0, 1)]
    return _align(axes, sides.codes, table.counts, sizes, request)


def _pool_weights(*samples: Sample) -> Weights | None:
    """Each sample's weights, scaled to its own n."""
    if all(sample.weights is None for sample in samples):
        return None
    parts = [s.weights or Weights(np.ones(len(s.columns[0])), whole=True) for s in samples]
    values = [part.values * (part.size / part.values.sum()) for part in parts]
    return Weights(np.concatenate(values), all(part.whole for part in parts))


def _align(
    axes: list[Labels], side: Array, counts: Array, sizes: list[float | None], request: Request
) -> _Aligned:
    cell, cells = renumber(joint_codes(axes)[0])
    shares = [np.bincount(cell, counts * (side == which), cells) for which in (0, 1)]
    shares = [own / own.sum() for own in shares]
    if request.estimator != "shrinkage":
        return _Aligned(shares[0], shares[1])
    # One more cell stands for all those that neither side has. A Pmf is exact, and stays so.
    alphabet = alphabet_of(axes, request.alphabet_size, cells, is_whole_table=True)
    for which, n in enumerate(sizes):
        own, empty = shares[which], 0.0
        if n is not None:
            own, empty = shrunk_shares(own * n, alphabet)
        shares[which] = np.append(own, empty * (alphabet - cells))
    return _Aligned(shares[0], shares[1], max(alphabet - cells, 1))
