"""What some continuous conditions predict of a column, by penalised least squares."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from infotheory.runtime.arrays import Array
from infotheory.runtime.threads import spans

# A fit has at most this many terms of each kind, and this many rows for each term.
_MOST_SPLINE_TERMS = 60
_MOST_PRODUCTS = 240
_ROWS_A_TERM = 8
# A spline's knots reach this many standard deviations out.
_OUTER_KNOT = 2.0
# Products are of erf(score / this), which is bounded but still tells the tails apart.
_SQUASH = 2.0
# The scores themselves are this large beside the other terms, so the penalty holds them less.
_LINEAR_SIZE = 3.0
# Each further degree of a product is expected to matter this much as the one before.
_DECAY = 0.85
# Generalised cross-validation picks one of these penalties, which are in units of rows.
_PENALTIES = np.append(np.logspace(-3, 5, 17), np.inf)
# A block of the design takes 8 MB. Past 512 MB in all, the blocks are made again for each use.
_VALUES_AT_ONCE = 1 << 20
_MOST_KEPT_VALUES = 1 << 26
_TINY = np.finfo(np.float64).tiny


class Smoother:
    """A spline in each of some normal `scores`, smooth products, and a mean for each group."""

    def __init__(self, scores: Sequence[Array], groups: Array, weights: Array | None) -> None:
        self._scores = np.array(scores)
        self._groups = groups
        self._weights = np.ones(len(groups)) if weights is None else weights / weights.mean()
        most = max(len(groups) // _ROWS_A_TERM, 1)
        knots = min(round(len(groups) ** (1 / 3)), min(most, _MOST_SPLINE_TERMS) // len(scores))
        self._knots = np.linspace(-_OUTER_KNOT, _OUTER_KNOT, knots)
        self._products = list(itertools.islice(_products(len(scores)), min(most, _MOST_PRODUCTS)))
        self._totals = np.maximum(np.bincount(groups, self._weights), _TINY)
        self._width = len(scores) * (1 + knots) + len(self._products)
        self._spans = spans(len(groups), _VALUES_AT_ONCE // self._width + 1)
        is_small = self._width * len(groups) <= _MOST_KEPT_VALUES
        self._kept = list(map(self._terms, self._spans)) if is_small else None
        self._factorise()

    def _factorise(self) -> None:
        from scipy import sparse

        rows = np.arange(len(self._groups))
        membership = sparse.csc_array((self._weights, (self._groups, rows)))
        gram = np.zeros((self._width, self._width))
        sums = np.zeros((len(self._totals), self._width))
        for span, terms in self._blocks():
            sums += membership[:, span] @ terms.T
            scaled = terms * np.sqrt(self._weights[span])
            gram += scaled @ scaled.T
        self._term_means = sums / self._totals[:, None]
        variances, self._vectors = np.linalg.eigh(gram - self._term_means.T @ sums)
        self._variances = np.maximum(variances, 0)[:, None]

    def fit(self, values: Array) -> Array:
        """The part of a column that the terms predict."""
        means = np.bincount(self._groups, self._weights * values) / self._totals
        centred = values - means[self._groups]
        weighted = centred * self._weights
        products = np.sum([terms @ weighted[span] for span, terms in self._blocks()], axis=0)
        slopes = self._slopes(products, float(centred @ weighted))
        fitted: Array = (means - self._term_means @ slopes)[self._groups]
        if slopes.any():
            fitted += np.concatenate([slopes @ terms for _, terms in self._blocks()])
        return fitted

    def _slopes(self, products: Array, sum_of_squares: float) -> Array:
        """At the penalty that would predict best."""
        projections = products @ self._vectors
        inverses = 1 / (self._variances + _PENALTIES)
        explained = np.square(projections) @ (inverses * (2 - self._variances * inverses))
        left = np.maximum(sum_of_squares - explained, 0)
        fitted_terms = len(self._totals) + (self._variances * inverses).sum(axis=0)
        best = np.argmin(left / np.maximum(len(self._groups) - fitted_terms, 1) ** 2)
        slopes: Array = self._vectors @ (projections * inverses[:, best])
        return slopes

    def _blocks(self) -> Iterator[tuple[slice, Array]]:
        return zip(self._spans, self._kept or map(self._terms, self._spans), strict=True)

    def _terms(self, span: slice) -> Array:
        """As terms[term, row]."""
        from scipy.special import erf

        scores = self._scores[:, span]
        count, rows = scores.shape
        terms = np.empty((self._width, rows))
        linear, hinges, products = np.split(terms, [count, self._width - len(self._products)])
        np.multiply(scores, _LINEAR_SIZE, out=linear)
        np.subtract(scores[:, None], self._knots[:, None], out=hinges.reshape(count, -1, rows))
        np.maximum(hinges, 0, out=hinges)
        if not self._products:
            return terms
        degrees = np.arange(sum(degree for _, degree in self._products[-1]))
        legendre = np.polynomial.legendre.legvander(erf(scores / _SQUASH), degrees[-1])
        sizes = np.sqrt(2 * degrees + 1) * _DECAY**degrees
        factors = np.moveaxis(legendre, 2, 0) * sizes[:, None, None]
        for term, product in zip(products, self._products, strict=True):
            first, second, *others = (factors[degree, column] for column, degree in product)
            np.multiply(first, second, out=term)
            for factor in others:
                term *= factor
        return terms


def _products(columns: int) -> Iterator[list[tuple[int, int]]]:
    """Each as some (column, degree), by total degree. Those of more columns come first."""
    if columns < 2:
        return
    for total in itertools.count(2):
        for size in range(min(total, columns), 1, -1):
            for cuts in itertools.combinations(range(1, total), size - 1):
                degrees = np.diff([0, *cuts, total]).tolist()
                for chosen in itertools.combinations(range(columns), size):
                    yield list(zip(chosen, degrees, strict=True))
