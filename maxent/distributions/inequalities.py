"""Finds which inequalities bind. Those hold as equalities, and the rest have multiplier 0."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from infotheory.internal import Array
from maxent.distributions.features import ROUNDING, Features
from maxent.distributions.solve import TOLERANCE, Solution, add_noisy_targets

# Gets the features of some rows, and which rows those are.
EqualitySolver = Callable[[Features, Array], Solution | None]


@dataclass
class ActiveSet:
    """A row's side is +1 if its mean must be at least 0, -1 if at most 0, and 0 if exactly.

    A row with `noise` above 0 is a noisy target. A row is "held" while it is taken as an equality.
    """

    features: Features
    sides: Array
    noise: Array
    solver: EqualitySolver

    def solve(self, guess: Array | None = None) -> Solution | None:
        """None if no distribution fits. `guess` marks the inequalities that may bind."""
        is_equality = self.sides == 0
        is_held = is_equality if guess is None else is_equality | guess
        if is_equality.all():
            return self._holding(is_held)
        solution = self._by_exchanges(is_held)
        if solution is None:
            return self._one_at_a_time(is_equality, np.flatnonzero(self.sides).tolist())
        return solution

    def _by_exchanges(self, is_held: Array) -> Solution | None:
        """Hold the rows that are missed, and free those that push the wrong way, until none do.

        It is quick, but None says only that it has run out of sets to try.
        """
        solution = self._holding(is_held)
        tried = {is_held.tobytes()}
        while solution is not None:
            misses = self._misses(solution)
            pushes_wrongly = self.sides * np.sign(solution.multipliers) < 0
            if not misses.any() and not pushes_wrongly.any():
                return solution
            is_kept = is_held & ~pushes_wrongly
            is_missed = misses > 0
            is_worst = is_missed & (misses == misses.max())
            solution = None
            # Holding all the misses at once is quickest, but they may conflict as equalities.
            for is_held in (is_kept | is_missed, is_kept | is_worst, is_kept):
                if is_held.tobytes() not in tried:
                    tried.add(is_held.tobytes())
                    solution = self._holding(is_held)
                if solution is not None:
                    break
        return None

    def _one_at_a_time(self, is_held: Array, inequalities: list[int]) -> Solution | None:
        """Seidel's (1991) recursion, slow but sure: a row that the rest's solution misses binds."""
        solution = self._holding(is_held)
        satisfied: list[int] = []
        while solution is not None and inequalities:
            misses = self._misses(solution)[inequalities]
            if not misses.any():
                break
            worst = inequalities[int(misses.argmax())]
            inequalities = [row for row in inequalities if row != worst]
            with_worst = is_held.copy()
            with_worst[worst] = True
            solution = self._one_at_a_time(with_worst, satisfied)
            satisfied = [*satisfied, worst]
        return solution

    def _holding(self, is_held: Array) -> Solution | None:
        """The solution with these rows as equalities, and without the others."""
        rows = np.flatnonzero(is_held)
        exact_rows = np.flatnonzero(is_held & (self.noise == 0))
        solution = self.solver(self.features.select(exact_rows), exact_rows)
        if solution is None:
            return None
        if len(exact_rows) < len(rows):
            solution = add_noisy_targets(self.features.select(rows), self.noise[rows], solution)
        multipliers = np.zeros(len(is_held))
        multipliers[rows] = solution.multipliers
        return Solution(solution.states, solution.log_probabilities, multipliers)

    def _misses(self, solution: Solution) -> Array:
        """How far each inequality is missed, as a share of the typical size of its g, or 0."""
        rows = np.flatnonzero(self.sides)
        features = solution.on(self.features.select(rows))
        probabilities = np.exp(solution.log_probabilities)
        mean = features.means(probabilities)
        size = np.sqrt(features.variances(probabilities, mean)) + np.abs(mean)
        # A tiny target, such as a rare event's, is to be met relative to itself.
        offsets = features.offsets
        allowed = TOLERANCE * np.where(offsets > 0, np.minimum(size, offsets), size)
        shortfall = -self.sides[rows] * mean
        is_missed = (shortfall > allowed + ROUNDING * offsets) & (solution.multipliers[rows] == 0)
        misses = np.zeros(len(self.sides))
        misses[rows[is_missed]] = shortfall[is_missed] / size[is_missed]
        return misses
