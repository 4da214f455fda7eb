"""Tests whether a sample could have come from a stated distribution."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from infotheory.aliases import ColumnLike, Data, LawLike, Missing, Variable, WeightType
from infotheory.arguments import Request
from infotheory.counting.joint import joint_codes, renumber
from infotheory.distributions.discrete import Pmf
from infotheory.distributions.laws import Law, as_distribution
from infotheory.distributions.table import Table
from infotheory.errors import InputError, check_choice, check_count, listing
from infotheory.estimators import g_test, plugin
from infotheory.estimators.two_way import TwoWay
from infotheory.glossary import documented
from infotheory.measures.entropy import labelled_table
from infotheory.measures.independence import IndependenceResult
from infotheory.measures.misreadings import refuse_other_spellings
from infotheory.reading.options import Options
from infotheory.runtime.arrays import Array

# A fit is independence from a second sample that has the expected shares, and is this many times
# as large. So it shares that test's corrections for sparse tables and survey weights.
_ENDLESS = 1e10


@documented
def goodness_of_fit(
    x: Variable,
    expected: Pmf | LawLike,
    method: Literal["auto", "chi2", "g"] = "auto",
    *,
    data: Data | None = None,
    ddof: int = 0,
    weights: ColumnLike | None = None,
    weight_type: WeightType | None = None,
    missing: Missing = "auto",
    n_jobs: int | None = None,
) -> IndependenceResult:
    """Test whether the labels of `x` were drawn with the `expected` probabilities.

    G = 2 Σ O ln(O / E) = 2n·KL(sample‖expected), over the observed and expected counts.

    Parameters
    ----------
    x : observations, column names or Counts
        One variable, which may have several columns.
    expected : Pmf, a discrete result of `maxent.fit`, or a discrete SciPy distribution
        It is matched to `x` by label.
    method : {"auto", "chi2", "g"}
        As in `independence_test`. "auto" stays calibrated however sparse the counts are, and is the
        exact binomial test if there are two labels and one is expected under 10 times.
    ddof : int, default 0
        How many parameters or constraints of `expected` were taken from this same sample. Without
        it the p-value is too large for such a fit.
    {shared}

    Returns
    -------
    IndependenceResult
        If `x` has a label of probability 0, the statistic is inf and the p-value is 0.

    Examples
    --------
    >>> goodness_of_fit(["heads"] * 9 + ["tails"], Pmf({"heads": 0.5, "tails": 0.5}))
    IndependenceResult(statistic=7.36128, dof=1, pvalue=0.0215, method='exact')
    """
    check_choice("method", method, ("auto", "chi2", "g"))
    check_count("ddof", ddof, 0)
    stated = _probabilities(as_distribution(expected))
    request = Request.of(Options(weights, weight_type, missing, n_jobs=n_jobs), task="test")
    found = request.locate({"x": x}, data)[0]
    # Beside a table of labels, a sample's values can only be labels too.
    request = replace(request, options=replace(request.options, discrete=True))
    sample = labelled_table(found, request, "goodness_of_fit")
    n = sample.require_n("A test")
    dof = int(np.count_nonzero(stated.counts)) - 1 - ddof
    if dof < 0:
        raise InputError(f"ddof={ddof} is more than the {dof + ddof} that expected has. Lower it.")

    cell, shares = _aligned(sample, stated, missing)
    if not shares[cell].all():
        return IndependenceResult(math.inf, dof, 0.0, "exact" if method == "auto" else method)
    scale = n / float(sample.counts.sum())
    observed = np.bincount(cell, sample.counts * scale, len(shares))
    terms = plugin.pearson_terms if method == "chi2" else plugin.deviance_terms
    statistic = float(terms(observed, n * shares).sum()) * (1 if method == "chi2" else 2)
    squares = None if sample.squares is None else sample.squares * scale * scale
    tables = _beside_expected(cell, observed[cell], squares, shares * (n * _ENDLESS))
    if method != "auto":
        pvalue = g_test.asymptotic_pvalue(tables, method, ddof)
        return IndependenceResult(statistic, dof, pvalue, method)
    _, pvalue, is_exact = g_test.pooled_verdict(tables, ddof)
    return IndependenceResult(statistic, dof, pvalue, "exact" if is_exact else "g_matched")


def _probabilities(expected: Any) -> Table:
    if isinstance(expected, Pmf):
        return expected.table
    if isinstance(expected, Law) and expected.is_discrete:
        return expected.table()
    raise InputError(
        "expected must be a discrete distribution: wrap probabilities in it.Pmf. For a continuous "
        "one, cut x with pd.cut and give each bin its probability. To compare two samples, stack "
        "them and pass independence_test a column that says which is which."
    )


def _aligned(sample: Table, stated: Table, missing: str) -> tuple[Array, Array]:
    """The place of each of the sample's cells among the labels of both, and their probabilities."""
    for ours, theirs in zip(sample.axes, stated.axes_for(sample.names), strict=True):
        has_gaps = ours.gaps is not None and ours.gaps.any()
        if has_gaps and not theirs.has_gaps and missing == "auto":
            raise InputError(
                f"{ours.name!r} has missing values, and expected gives those no probability. Pass "
                'missing="drop" to test the other rows.'
            )
    codes, size = renumber(joint_codes(sample.stacked(stated))[0])
    cell, of_stated = np.split(codes, [len(sample.counts)])
    shares = np.bincount(of_stated, stated.counts / stated.counts.sum(), size)
    if not shares[cell].any():
        refuse_other_spellings(sample, stated)
        raise InputError(
            f"x has none of the labels of expected, which are {listing(stated.axes[0].index())}. "
            "Give both the same labels or, if x holds counts, wrap it in it.Counts."
        )
    return cell, shares


def _beside_expected(cell: Array, counts: Array, squares: Array | None, expected: Array) -> TwoWay:
    row = np.append(cell, np.arange(len(expected)))
    column = np.repeat([0, 1], [len(cell), len(expected)])
    of_both = None if squares is None else np.append(squares, expected)
    return TwoWay(row, column, np.zeros_like(row), np.append(counts, expected), 1.0, of_both)
