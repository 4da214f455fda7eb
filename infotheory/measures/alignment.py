"""The two sides of a divergence, from what was passed to a `Comparison`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from infotheory.arguments import Distribution, Request, Source
from infotheory.columns.ambiguity import check_not_curves
from infotheory.columns.column import Labels
from infotheory.columns.dtypes import to_floats
from infotheory.columns.sample import Sample
from infotheory.counting.joint import joint_codes, renumber
from infotheory.distributions.comparisons import (
    Comparison,
    SampleAndLaw,
    TwoGaussians,
    TwoLaws,
    TwoSamples,
    TwoTables,
)
from infotheory.distributions.gaussian import Covariance
from infotheory.distributions.laws import Law, as_distribution
from infotheory.distributions.points import Points
from infotheory.distributions.small_sample import alphabet_of
from infotheory.distributions.table import Table, match_names
from infotheory.distributions.tabulation import count_table, gathered
from infotheory.errors import InputError
from infotheory.estimators.count_errors import Shares
from infotheory.estimators.small_sample import shrunk_shares
from infotheory.measures.entropy import check_continuous, labelled_table
from infotheory.measures.misreadings import refuse_other_spellings, refuse_sparse_samples
from infotheory.partitions.sample import Observations
from infotheory.reading.pipeline import pooled, read_together
from infotheory.runtime.arrays import Array


def compare(p: Any, q: Any, data: Any, request: Request) -> Comparison:
    first, second = locate_sides(p, q, data, request)
    return compare_sides(first, second, request)


def compare_sides(
    first: Observations | Source, second: Observations | Source, request: Request
) -> Comparison:
    if isinstance(first, Law) or isinstance(second, Law):
        return _with_a_law(first, second, request)
    if request.estimator == "gaussian":
        first, second = request.source(first), request.source(second)
    if isinstance(first, Covariance) and isinstance(second, Covariance):
        return TwoGaussians(first, second)
    if isinstance(first, Observations) and isinstance(second, Observations):
        return _of_samples(first, second, request)
    return _of_tables(_as_labels(first, request), _as_labels(second, request), request)


def locate_sides(p: Any, q: Any, data: Any, request: Request) -> list[Observations | Source]:
    """Weights are for the sides that are samples, and settings may name a column of either."""
    p, q = as_distribution(p), as_distribution(q)
    weights = request.options.weights
    is_sample = [not isinstance(side, Distribution) for side in (p, q)]
    if not (isinstance(weights, tuple) and len(weights) == 2):
        weights = [weights if sampled or not any(is_sample) else None for sampled in is_sample]
    sides = []
    for argument, side, its_weights, sampled in zip("pq", (p, q), weights, is_sample, strict=True):
        alone = replace(request, options=replace(request.options, weights=its_weights))
        sides.append(
            alone.locate({argument: side}, data if sampled else None, check_names=False)[0]
        )
    request.check_names([side for side in sides if isinstance(side, Observations)], data)
    return sides


def _as_labels(found: Observations | Source, request: Request) -> Table:
    """Beside a table of labels, a sample's values can only be labels too."""
    if isinstance(found, Covariance):
        raise InputError(
            'A Gaussian can be compared only with another. Pass estimator="gaussian" to fit one.'
        )
    options = request.options
    options = replace(options, discrete=True) if options.discrete is None else options
    counting = Request(options, replace(request.purpose, takes_continuous=False), "plugin")
    return labelled_table(found, counting, "A divergence from a table")


def _of_samples(p: Observations, q: Observations, request: Request) -> Comparison:
    """Both are read by one plan, so that they get the same labels and the same bins."""
    q = q.select(match_names(p.names, q.names))
    options = request.options.renamed(dict(zip(q.names, p.names, strict=True)))
    sides, plan = read_together([p, q], options, request.purpose)
    in_memory = [side for side in sides if isinstance(side, Sample)]
    if len(in_memory) == 2 and any(reading.is_continuous for reading in plan.readings):
        if not options.says_how_to_read and request.estimator == "auto" and p.width == 1:
            check_not_curves(in_memory[0].columns[0], in_memory[1].columns[0])
        both = plan.apply(pooled(in_memory))
        which = np.repeat(np.arange(2, dtype=np.uint8), [side.rows for side in in_memory])
        both.columns.append(Labels("side", which, range(2)))
        return TwoSamples(Points(both, options.neighbors, options.n_jobs, request.estimator))
    ours, theirs = (gathered(count_table(side, plan, options.n_jobs)).tidy() for side in sides)
    for our_axis, their_axis in zip(ours.axes, theirs.axes, strict=True):
        their_axis.name = our_axis.name
    if request.estimator == "auto":
        refuse_sparse_samples(ours, theirs)
    return _of_tables(ours, theirs, request)


def _of_tables(p: Table, q: Table, request: Request) -> TwoTables:
    axes = p.stacked(q)
    cell, cells = renumber(joint_codes(axes)[0])
    by_side = np.split(cell, [len(p.counts)])
    shares = [
        np.bincount(its_cells, table.counts / table.counts.sum(), cells)
        for its_cells, table in zip(by_side, (p, q), strict=True)
    ]
    if not (shares[0] * shares[1]).all():
        refuse_other_spellings(p, q)
    if request.estimator != "shrinkage":
        squares = _squares(p, by_side[0], cells), _squares(q, by_side[1], cells)
        return TwoTables(shares[0], shares[1], squares=squares)
    # One more cell stands for all those that neither side has. A Pmf is exact, and stays so.
    alphabet = alphabet_of(axes, request.options.alphabet_size, cells, is_whole_table=True)
    for side, n in enumerate([p.n, q.n]):
        occupied, each_empty = (
            (shares[side], 0.0) if n is None else shrunk_shares(shares[side] * n, alphabet)
        )
        shares[side] = np.append(occupied, each_empty * (alphabet - cells))
    return TwoTables(shares[0], shares[1], max(alphabet - cells, 1))


def _squares(table: Table, places: Array, cells: int) -> Array | None:
    """Those of a sample, as `TwoTables` has them, with each of its cells in its place."""
    if not table.counted:
        return None
    return np.bincount(places, Shares.of(table.counts, table.squares).squares, cells)


def _with_a_law(p: Observations | Source, q: Observations | Source, request: Request) -> Comparison:
    p, q = _as_law_if_normal(p), _as_law_if_normal(q)
    if isinstance(p, Law) and isinstance(q, Law) and p.has_formula_for(q) and len(p.names) > 1:
        return TwoLaws(p, q)
    if isinstance(q, Law) and q.is_discrete:
        if request.estimator == "adjusted":  # Chance could have drawn any of q's values.
            return _of_tables(_as_labels(p, request), q.table(), request)
        return _against_discrete(_as_labels(p, request), q)
    if isinstance(q, Law) and isinstance(p, Law) and not p.is_discrete:
        return TwoLaws(p, q)
    if isinstance(q, Law) and isinstance(p, Observations) and p.width == 1:
        check_continuous(p, "A divergence from a density")
        points = request.with_purpose(all_numbers=True, takes_continuous=True).source(p)
        assert isinstance(points, Points)
        return SampleAndLaw(points, q)
    if isinstance(p, Law) and p.is_discrete and not isinstance(q, Law):
        return _of_tables(p.table(), _as_labels(q, request), request)
    raise InputError(
        "A continuous distribution can be compared with another, or be the q of a sample of one "
        "column. Otherwise pass a sample from it."
    )


def _as_law_if_normal(side: Observations | Source) -> Observations | Source:
    if not isinstance(side, Covariance) or len(side.names) > 1:
        return side
    from scipy.stats import norm

    normal = norm(side.mean[0], np.sqrt(side.cov[0, 0]))
    return Law(normal, normal)


def _against_discrete(p: Table, q: Law) -> TwoTables:
    """Only p's labels are looked up in q. One more cell has the rest of q."""
    if len(p.axes) > 1:
        raise InputError(f"p has {len(p.axes)} variables and q has one. They must be the same.")
    (axis,) = p.axes
    values = to_floats(axis, "Beside a distribution of numbers, p")
    log_q = np.where(np.isnan(values), -np.inf, q.log_density(values))
    shares = np.exp(log_q)
    rest = max(1 - shares.sum(), 0.0)
    return TwoTables(
        np.append(p.counts / p.counts.sum(), 0),
        np.append(shares, rest),
        log_q=np.append(log_q, 0),
        squares=(_squares(p, np.arange(len(values)), len(values) + 1), None),
    )
