"""CR3 errors: how far each term would move, in one step, if each cluster in turn were left out.

A cluster with the score s and the information F'F moves the coefficients by (C⁻¹ - F'F)⁻¹·s, for
the covariance C (Bell and McCaffrey, 2002). A cluster that lies in one part is finished there. Of
any other, the parts send s and, only if the cluster has much leverage, F.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpstrf

from infotheory.internal import Array, spans
from maxent.designs.observations import Observations
from maxent.glm.jackknife import Jackknife, Units, is_exact, runs_of
from maxent.glm.likelihood import FittedRows, Likelihood
from maxent.glm.responses import Response
from maxent.glm.row_jackknife import leave_out_each
from maxent.glm.terms import Terms
from maxent.glm.weight_types import WeightType
from maxent.solvers.linear import TINY

# A cluster whose rows' leverages add up to h, under this, moves the coefficients by C·s / (1 - h).
# That needs no F, and its length is at most this share too large.
_LIGHT_CLUSTER = 0.02
# This bounds the memory of a run of rows that is copied.
_VALUES_AT_ONCE = 1 << 21


@dataclass
class _Cluster:
    """The `factor` F and the `score` s of some rows, in the `columns` that they have values in."""

    columns: Array
    factor: Array
    score: Array

    @classmethod
    def of(cls, rows: Units) -> _Cluster:
        design = rows.design
        information = rows.copies * rows.information
        in_use = design.dense_width + np.unique(design.sparse.indices)
        columns = np.concatenate([np.arange(design.dense_width), in_use, [design.width - 1]])
        design = design.select(columns)
        if design.rows > len(columns):
            factor = _factor_of(design.gram(information))
        else:
            factor = design.to_dense() * np.sqrt(information)[:, None]
        return cls(columns, factor, design.transposed_dot(rows.copies * rows.scores))

    def __add__(self, other: _Cluster) -> _Cluster:
        columns = np.union1d(self.columns, other.columns)
        ours = np.searchsorted(columns, self.columns)
        theirs = np.searchsorted(columns, other.columns)
        factor = np.zeros((len(self.factor) + len(other.factor), len(columns)))
        factor[: len(self.factor), ours] = self.factor
        factor[len(self.factor) :, theirs] = other.factor
        if len(factor) > len(columns):
            factor = _factor_of(factor.T @ factor)
        score = np.bincount(np.append(ours, theirs), np.append(self.score, other.score))
        return _Cluster(columns, factor, score)

    def left_out(self, terms: Terms, emphasis: float) -> Jackknife:
        """By Woodbury's identity, along the eigenvectors of the cluster's block of leverages."""
        covariance = terms.covariance[self.columns]
        moves = self.factor @ covariance
        leverages, axes = np.linalg.eigh(moves[:, self.columns] @ self.factor.T)
        moves = axes.T @ moves
        is_lone = is_exact(leverages)
        inflations = np.divide(1, 1 - leverages, out=np.zeros(len(leverages)), where=~is_lone)
        move = self.score @ covariance + (moves[:, self.columns] @ self.score * inflations) @ moves
        shares_by_axis = np.square(terms.restate(moves)) / terms.variances
        shares = shares_by_axis.sum(axis=0)
        return Jackknife.of_moves(move[None], terms) + Jackknife(
            heavy_shares=shares,
            heavy_parts=emphasis * shares,
            squared_heavy_parts=np.square(emphasis * shares),
            lone_shares=shares_by_axis[is_lone].sum(axis=0),
        )


def _factor_of(gram: Array) -> Array:
    """F with F'F = gram, and no more rows than its rank."""
    lengths = np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), 1))
    upper, pivots, rank, _ = dpstrf(gram / lengths / lengths[:, None])
    factor: Array = np.triu(upper[:rank])[:, np.argsort(pivots)] * lengths
    return factor


class _Tally(NamedTuple):
    """Of some clusters, in the order of their codes: sums over their rows, and over the parts.

    `emphasised` is the sum of the rows' leverages, each times its emphasis.
    """

    codes: Array
    leverages: Array
    emphasised: Array
    parts: Array

    @property
    def emphasis(self) -> Array:
        emphasis: Array = self.emphasised / (self.leverages + TINY)
        return emphasis

    @property
    def is_light(self) -> Array:
        return self.leverages < _LIGHT_CLUSTER

    def take(self, chosen: Array) -> _Tally:
        return _Tally(*(column[chosen] for column in self))

    def merged(self, other: _Tally) -> _Tally:
        codes, *columns = map(np.append, self, other)
        codes, places = np.unique(codes, return_inverse=True)
        return _Tally(codes, *(np.bincount(places, column) for column in columns))


class _Part(NamedTuple):
    """Some rows. Row k of `members` has the scores of those that are in the tally's cluster k.

    A row that is fitted exactly tells nothing about its cluster, and is in none.
    """

    rows: Units
    members: sparse.csr_array
    tally: _Tally
    exact_rows: Units


@dataclass
class _Summary:
    """What is `finished`, and the clusters that span parts, by their place among those.

    `light_scores` has a column for each.
    """

    finished: Jackknife
    light_scores: sparse.csr_array
    heavy: dict[int, _Cluster]

    def __add__(self, other: _Summary) -> _Summary:
        in_both = self.heavy.keys() & other.heavy.keys()
        joined = {place: self.heavy[place] + other.heavy[place] for place in in_both}
        return _Summary(
            self.finished + other.finished,
            self.light_scores + other.light_scores,
            self.heavy | other.heavy | joined,
        )


def leave_out_clusters(
    likelihood: Likelihood, x: Array, terms: Terms, weight_type: WeightType
) -> Jackknife:
    """It takes two passes over partitions."""
    parts = likelihood.parts.map(partial(_read_part, likelihood.response, x, terms, weight_type))
    tally = parts.reduce(lambda part: part.tally, _Tally.merged)
    assert tally is not None
    spanning = tally.take(tally.parts > 1)
    summary: _Summary = parts.sum(partial(_summarise, terms, spanning))
    light = np.flatnonzero(spanning.is_light)
    light_scores = summary.light_scores.T.tocsr()[light]
    total = summary.finished + _leave_out_light(terms, light_scores, spanning.take(light))
    emphasis = spanning.emphasis
    for place in sorted(summary.heavy):
        total += summary.heavy[place].left_out(terms, emphasis[place])
    return total


def _read_part(
    response: Response, x: Array, terms: Terms, weight_type: WeightType, part: Observations
) -> _Part:
    assert part.clusters is not None
    with np.errstate(all="ignore"):
        rows = Units.of(FittedRows(part, part.predictor(x), response), weight_type)
    leverages = rows.information * rows.design.quadratic_forms(terms.covariance)
    exact = is_exact(leverages)
    free = np.flatnonzero(~exact)
    codes, places = np.unique(part.clusters[free], return_inverse=True)
    scores = rows.copies * rows.scores
    members = sparse.csr_array((scores[free], (places, free)), (len(codes), len(scores)))
    leverages *= rows.copies
    totals = np.bincount(places, leverages[free])
    emphasised = np.bincount(places, (leverages * rows.emphasis)[free])
    tally = _Tally(codes, totals, emphasised, parts=np.ones(len(codes)))
    return _Part(rows, members, tally, rows.take(np.flatnonzero(exact)))


def _summarise(terms: Terms, spanning: _Tally, part: _Part) -> _Summary:
    design = part.rows.design
    is_spanning = np.isin(part.tally.codes, spanning.codes)
    places = np.searchsorted(spanning.codes, part.tally.codes)
    is_light = part.tally.is_light
    is_light[is_spanning] = spanning.is_light[places[is_spanning]]
    rows_at_once = _VALUES_AT_ONCE // (design.dense_width + 1)

    with np.errstate(all="ignore"):
        finished = leave_out_each(terms, part.exact_rows)
    local = np.flatnonzero(is_light & ~is_spanning)
    for span in spans(len(local), rows_at_once):
        scores = design.combined_rows(part.members[local[span]])
        finished += _leave_out_light(terms, scores, part.tally.take(local[span]))

    sent = np.flatnonzero(is_light & is_spanning)
    scores = design.combined_rows(part.members[sent]).tocoo()
    entries = (scores.col.astype(np.int32), places[sent][scores.row].astype(np.int32))
    light_scores = sparse.csr_array((scores.data, entries), (terms.count, len(spanning.codes)))

    heavy = {}
    starts = part.members.indptr
    emphasis = part.tally.emphasis
    for number in np.flatnonzero(~is_light):
        rows = part.members.indices[starts[number] : starts[number + 1]]
        runs = (part.rows.take(rows[span]) for span in spans(len(rows), rows_at_once))
        cluster = reduce(_Cluster.__add__, map(_Cluster.of, runs))
        if is_spanning[number]:
            heavy[int(places[number])] = cluster
        else:
            finished += cluster.left_out(terms, emphasis[number])
    return _Summary(finished, light_scores, heavy)


def _leave_out_light(terms: Terms, scores: sparse.csr_array, clusters: _Tally) -> Jackknife:
    """`scores` has a row for each cluster."""
    total = Jackknife.of_light(clusters.leverages, clusters.emphasis)
    for run in runs_of(len(clusters.codes), terms):
        moves = scores[run] @ terms.covariance
        total += Jackknife.of_moves(moves / (1 - clusters.leverages[run, None]), terms)
    return total
