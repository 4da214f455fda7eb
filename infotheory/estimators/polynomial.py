"""The few products of some columns that predict another best."""

from __future__ import annotations

import itertools
import math

import numpy as np

from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array

# These keep a fit to a few milliseconds for each thousand rows.
_HIGHEST_DEGREE = 4
_MOST_CANDIDATES = 300
_MOST_CHOSEN = 20
_ROWS_A_TERM = 10
_NEWTON_STEPS = 8
# The terms are chosen on this many rows at most.
_MOST_ROWS = 20_000
# A term with less than this share of its sum of squares left repeats those that were chosen.
_REPEATS = 1e-9


class Polynomials:
    """Of columns[column, row], which have sizes near 1."""

    def __init__(self, columns: Array) -> None:
        self._columns = columns
        every = itertools.chain.from_iterable(
            itertools.combinations_with_replacement(range(len(columns)), degree)
            for degree in range(1, _HIGHEST_DEGREE + 1)
        )
        self._monomials = list(itertools.islice(every, _MOST_CANDIDATES))
        # In sorted order, so that the order of the rows does not decide which are looked at.
        self._some_rows = interrupts.argsort(columns.sum(axis=0))[
            :: columns.shape[1] // _MOST_ROWS + 1
        ]
        self._candidates = _terms(columns[:, self._some_rows], self._monomials)

    def fit(self, values: Array) -> Array:
        """By a few monomials, up to a constant. For booleans, it is of their log-odds."""
        chosen = _choose(self._candidates, values[self._some_rows].astype(np.float64))
        if not chosen:
            return np.zeros(len(values))
        terms = _terms(self._columns, [self._monomials[term] for term in chosen])
        if values.dtype == bool:
            return _log_odds(terms, values)
        fitted: Array = np.linalg.lstsq(terms @ terms.T, terms @ values, _REPEATS)[0] @ terms
        return fitted


def _log_odds(terms: Array, is_true: Array) -> Array:
    """By a few steps of Newton's method, with a slight penalty. It need not converge."""
    rows = len(is_true)
    design = np.vstack([terms * math.sqrt(rows), np.ones(rows)])
    slopes = np.zeros(len(design))
    for _ in range(_NEWTON_STEPS):
        chances = (1 + np.tanh(slopes @ design / 2)) / 2
        hessian = (design * (chances * (1 - chances))) @ design.T + np.eye(len(design))
        slopes += np.linalg.solve(hessian, design @ (is_true - chances) - slopes)
    fitted: Array = slopes @ design
    return fitted


def _terms(columns: Array, monomials: list[tuple[int, ...]]) -> Array:
    """Centred and of length 1, as terms[term, row]."""
    terms = np.array([math.prod(columns[factor] for factor in monomial) for monomial in monomials])
    terms -= terms.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(terms, axis=1, keepdims=True)
    terms /= np.where(lengths > 0, lengths, 1)
    return terms


def _choose(terms: Array, response: Array) -> list[int]:
    """One by one, for as long as the best gains more than the luckiest of noise terms would."""
    rows = len(response)
    residuals = response - response.mean()
    bar = 2 * math.log(len(terms)) + math.log(rows)
    left = np.ones(len(terms))
    basis = np.zeros((0, rows))
    chosen: list[int] = []
    while len(chosen) < min(_MOST_CHOSEN, rows // _ROWS_A_TERM):
        gains = np.square(terms @ residuals) / np.where(left > _REPEATS, left, np.inf)
        best = int(gains.argmax())
        if gains[best] * rows <= bar * (residuals @ residuals):
            break
        direction = terms[best] - (basis @ terms[best]) @ basis
        direction /= np.linalg.norm(direction)
        residuals = residuals - (direction @ residuals) * direction
        left -= np.square(terms @ direction)
        basis = np.vstack([basis, direction])
        chosen.append(best)
    return chosen
