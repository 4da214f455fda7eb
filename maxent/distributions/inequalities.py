"""Finds which inequalities bind. Those hold as equalities, and the rest have multiplier 0."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from infotheory.internal import Array
from maxent.distributions.features import ROUNDING, Features
from maxent.distributions.solve import TOLERANCE, Solution, soften

# Gets the features of some rows, and which rows those are.
EqualitySolver = Callable[[Features, Array], Solution | None]


@dataclass
class ActiveSet:
    """A row's side is +1 if its mean must be at least 0, -1 if at most 0, and 0 if exactly.

    A row with `noise` above 0 is a noisy target.
    """

    features: Features
    sides: Array
    noise: Array
    solver: EqualitySolver

    def solve(self, guess: Array | None = None) -> Solution | None:
        """`guess` marks the inequalities that may bind."""
        bound = np.flatnonzero(self.sides)
        held = (self.sides == 0) if guess is None else (self.sides == 0) | guess
        solution, tried = self._holding(held), {held.tobytes()}
        while solution is not None and len(bound):
            misses = self._misses(solution)
            pushes_wrongly = self.sides * np.sign(solution.multipliers) < 0
            if not misses.any() and not pushes_wrongly.any():
                break
            held = held & ~pushes_wrongly
            # Holding all the misses at once is quickest, but they may conflict as equalities.
            solution = None
            for added in (misses > 0, (misses > 0) & (misses == misses.max()), held):
                if solution is None and (held | added).tobytes() not in tried:
                    tried.add((held | added).tobytes())
                    solution, last = self._holding(held | added), held | added
            if solution is not None:
                held = last
        if solution is None and len(bound):
            return self._one_at_a_time(self.sides == 0, bound.tolist())
        return solution

    def _one_at_a_time(self, held: Array, inequalities: list[int]) -> Solution | None:
        """Seidel's (1991) recursion, slow but sure: a row that the rest's solution misses binds."""
        solution, seen = self._holding(held), list[int]()
        while solution is not None and inequalities:
            misses = self._misses(solution)[inequalities]
            if not misses.any():
                break
            worst = inequalities[int(misses.argmax())]
            inequalities = [row for row in inequalities if row != worst]
            solution = self._one_at_a_time(held | (np.arange(len(held)) == worst), seen)
            seen = [*seen, worst]
        return solution

    def _holding(self, held: Array) -> Solution | None:
        rows, hard = np.flatnonzero(held), np.flatnonzero(held & (self.noise == 0))
        solution = self.solver(self.features.select(hard), hard)
        if solution is None:
            return None
        if len(hard) < len(rows):
            solution = soften(self.features.select(rows), self.noise[rows], solution)
        multipliers = np.zeros(len(held))
        multipliers[rows] = solution.multipliers
        return Solution(solution.states, solution.log_probabilities, multipliers)

    def _misses(self, solution: Solution) -> Array:
        """By how many of its standard deviations each inequality is missed."""
        rows, misses = np.flatnonzero(self.sides), np.zeros(len(self.sides))
        features = solution.on(self.features.select(rows))
        probabilities, offsets = np.exp(solution.log_probabilities), features.offsets
        mean = features.means(probabilities)
        size = np.sqrt(features.covariance(probabilities, mean, None)[1]) + np.abs(mean)
        allowed = TOLERANCE * np.minimum(size, np.where(offsets > 0, offsets, np.inf))
        is_missed = -self.sides[rows] * mean > allowed + ROUNDING * offsets
        is_missed &= solution.multipliers[rows] == 0
        misses[rows[is_missed]] = np.abs(mean[is_missed]) / size[is_missed]
        return misses
