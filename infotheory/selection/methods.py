"""The selection criteria. Each keeps a running score for every feature X, given the picks S."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from infotheory.estimators import plugin
from infotheory.estimators.significance import surprise
from infotheory.runtime.arrays import Array
from infotheory.selection.problem import Problem
from infotheory.selection.scores import Information, Wanted

# What stands for a column, or for some features, is up to the problem.
Handle: TypeAlias = Any
Subset: TypeAlias = Any

# Scores that differ by less than this differ by rounding.
TIE = 1e-12

# CMIM keeps this many scores exact at first, and four times as many whenever that is too few.
_FIRST_CONTENDERS = 128


class Evidence:
    """Measures the features, and remembers what that showed about each.

    `pvalues` is the least so far, of `tests` in all. `repeats` marks those that a pick determines.
    """

    def __init__(
        self, problem: Problem[Handle], adjusts: bool, stops: bool, significance: float
    ) -> None:
        self.problem = problem
        self.adjusts = adjusts
        self._significance = significance
        self._needs_tests = adjusts or stops
        self.count = len(problem.index)
        self.pvalues = np.ones(self.count)
        self.tests = problem.tried - self.count if self._needs_tests else 0
        self.repeats = np.zeros(self.count, dtype=bool)
        self.relevance = self.about_target(None)

    @property
    def beats_chance(self) -> Array:
        """Which features have passed a test, at a bar that rises with the number of tests."""
        return self.pvalues * self.tests <= self._significance

    def about_target(self, given: Handle | None) -> Array:
        """I(X;Y|given). It also tests each feature, as `independence_test` would."""
        if self._needs_tests:
            self.tests += self.count
        wanted = Wanted(self.adjusts, self._significance / self.tests if self.tests else 0.0)
        found = self.problem.information(self.problem.target, given, wanted)
        if given is not None:
            self.repeats |= found.left_given_z <= TIE
        self.pvalues = np.minimum(self.pvalues, found.pvalue)
        return self._score(found)

    def about_target_untested(self, given: Handle, among: Subset = None) -> Array:
        """I(X;Y|given), and H(X|given)."""
        found = self.problem.information(self.problem.target, given, Wanted(self.adjusts), among)
        return np.array([self._score(found), found.left_given_z])

    def about_pick(self, pick: Handle) -> Array:
        """I(X;S)."""
        found = self.problem.information(pick, None, Wanted(self.adjusts))
        self.repeats |= found.left_given_both <= TIE
        return self._score(found)

    def _score(self, found: Information) -> Array:
        return plugin.adjusted(found.mutual, found.chance) if self.adjusts else found.mutual


class Mim:
    """I(X;Y)."""

    passes_a_pick = 0

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.picks = 0
        self.scores = evidence.relevance.copy()

    def add(self, pick: int) -> None:
        """Take a pick into account."""
        self.picks += 1
        self._update(self.evidence.problem.column(pick), pick)

    def _update(self, column: Handle, pick: int) -> None:
        pass

    def refine(self, eligible: Array) -> bool:
        """Make the best eligible score exact, if some are only bounds. True if anything changed."""
        return False


class Chi2(Mim):
    """-ln p of Pearson's χ² against Y."""

    def __init__(self, evidence: Evidence) -> None:
        super().__init__(evidence)
        statistics = evidence.problem.statistics()
        self.scores = surprise(statistics.chi2, statistics.dof)


class Mrmr(Mim):
    """I(X;Y) - mean of I(X;S) (Peng, Long and Ding, 2005)."""

    passes_a_pick = 1
    _redundancy: Array | float = 0.0

    def _update(self, column: Handle, pick: int) -> None:
        self._redundancy = self._redundancy + self.evidence.about_pick(column)
        self.scores = self.evidence.relevance - self._redundancy / self.picks


class Jmi(Mim):
    """Σ I(X,S;Y) (Yang and Moody, 1999)."""

    passes_a_pick = 1
    _combine: np.ufunc = np.add

    def _update(self, column: Handle, pick: int) -> None:
        joint = self.evidence.relevance[pick] + self.evidence.about_target(column)
        self.scores = joint if self.picks == 1 else self._combine(self.scores, joint)


class Jmim(Jmi):
    """The least I(X,S;Y) (Bennasar, Hicks and Setchi, 2015)."""

    _combine = np.minimum


class Cmim(Mim):
    """The least of I(X;Y) and I(X;Y|S) (Fleuret, 2004).

    Scores only fall, so just the contenders are kept exact. The rest wait until they could win.
    """

    passes_a_pick = 1

    def __init__(self, evidence: Evidence) -> None:
        super().__init__(evidence)
        self._columns: list[Handle] = []
        self._is_exact = np.zeros(evidence.count, dtype=bool)
        self._contenders: Subset = None

    def _update(self, column: Handle, pick: int) -> None:
        self._columns.append(column)
        if self._contenders is not None:
            self._lower(np.flatnonzero(self._is_exact), self._contenders, column)

    def refine(self, eligible: Array) -> bool:
        waiting = np.flatnonzero(eligible & ~self._is_exact)
        best = self.scores[eligible & self._is_exact].max(initial=-np.inf)
        could_win = len(waiting) > 0 and self.scores[waiting].max() >= best - TIE
        if not (self._columns and could_win):
            return False
        count = max(_FIRST_CONTENDERS, 3 * int(self._is_exact.sum()))
        joining = waiting[np.argsort(-self.scores[waiting])[:count]]
        problem = self.evidence.problem
        newcomers = problem.subset(joining)
        for column in self._columns:
            self._lower(joining, newcomers, column)
        self._is_exact[joining] = True
        self._contenders = problem.subset(np.flatnonzero(self._is_exact))
        return True

    def _lower(self, positions: Array, among: Subset, column: Handle) -> None:
        scores, left = self.evidence.about_target_untested(column, among)
        self.scores[positions] = np.minimum(self.scores[positions], scores)
        self.evidence.repeats[positions] |= left <= TIE


class Cmi(Mim):
    """I(X;Y|all picks)."""

    passes_a_pick = 1
    _strata: Handle | None = None

    def _update(self, column: Handle, pick: int) -> None:
        evidence = self.evidence
        if evidence.tests:
            evidence.about_target(column)
        earlier = [] if self._strata is None else [self._strata]
        self._strata = evidence.problem.together([column, *earlier])
        self.scores = evidence.about_target_untested(self._strata)[0]


METHODS = {
    "mim": Mim,
    "chi2": Chi2,
    "mrmr": Mrmr,
    "jmi": Jmi,
    "jmim": Jmim,
    "cmim": Cmim,
    "cmi": Cmi,
}
