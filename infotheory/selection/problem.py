"""Features and a target, ready to be scored against each other, wherever their rows are."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

import numpy as np

from infotheory.columns.sample import Axes
from infotheory.estimators import plugin
from infotheory.estimators.choice import best_of_each, best_readings
from infotheory.reading.plan import Plan
from infotheory.reading.raw_tables import RawTable
from infotheory.runtime.arrays import Array
from infotheory.selection.scores import Information, Statistics, Wanted

Handle = TypeVar("Handle")


class Problem(ABC, Generic[Handle]):
    """A `Handle` is whatever stands for one or several columns, and only the problem reads it.

    Of each column it keeps one reading. A feature is known by its position in `index`, and
    `variables` has each one's number in the plan. `tried` counts the pairs of readings compared.
    """

    n: float

    def __init__(self, table: RawTable, plan: Plan) -> None:
        """Call this last, since it counts."""
        self.index = table.names.copy()
        if self.index.nlevels == 1:
            self.index.name = "feature"
        places = table.places_of(plan)
        features = np.flatnonzero(places < len(self.index))
        targets = np.flatnonzero(places == len(self.index))
        self._clusters: Axes = tuple(np.flatnonzero(places > len(self.index))[:1].tolist())
        self.tried = len(features) * len(targets)
        self._statistics: Statistics | None = None
        if plan.has_choices:
            self._choose(features, places[features], targets)
        else:
            self.variables = features[np.argsort(places[features], kind="stable")]
            self._target_variable = int(targets[0])
        self.target = self._handle_of(self._target_variable)
        treated_as = plan.treated_as()
        self.treated_as = treated_as.array[self.variables]
        self.target_treated_as = treated_as[self._target_variable]

    def _choose(self, features: Array, places: Array, targets: Array) -> None:
        """The target's reading is the one that the features' best readings tell most about."""
        by_target = [self._statistics_of(features, int(target)) for target in targets]
        g, mean_g = np.array([(found.g, found.mean_g) for found in by_target]).swapaxes(0, 1)
        adjusted = plugin.adjusted(g, mean_g) / (2 * self.n)
        chance = mean_g / (2 * self.n)
        bests = np.array(
            [
                best_readings(places, its_adjusted[:, None], its_chance[:, None], self.n)
                for its_adjusted, its_chance in zip(adjusted, chance, strict=True)
            ]
        )
        of_bests = [np.take_along_axis(scores, bests, axis=1) for scores in (adjusted, chance)]
        (chosen,) = best_readings(np.zeros(len(targets), np.intp), of_bests[0], of_bests[1], self.n)
        self.variables = features[bests[chosen]]
        self._target_variable = int(targets[chosen])
        # Bonferroni's bound pays for the readings that were tried.
        least = np.min([found.pvalue for found in by_target], axis=0)
        pvalues = least[best_of_each(places, -least)] * np.bincount(places) * len(targets)
        kept = Statistics(*np.array(by_target[chosen])[:, bests[chosen]])
        self._statistics = kept._replace(pvalue=np.minimum(pvalues, 1))

    def statistics(self) -> Statistics:
        """Everything about each feature's own table against the target."""
        if self._statistics is None:
            self._statistics = self._statistics_of(self.variables, self._target_variable)
        return self._statistics

    def column(self, position: int) -> Handle:
        """A feature."""
        return self._handle_of(int(self.variables[position]))

    @abstractmethod
    def together(self, handles: list[Handle]) -> Handle:
        """Several as one, to condition the target on."""

    @abstractmethod
    def subset(self, positions: Array) -> Any:
        """Some features, to pass as `among`."""

    @abstractmethod
    def information(
        self, y: Handle, given: Handle | None, wanted: Wanted, among: Any = None
    ) -> Information:
        """Of each feature about `y`."""

    def expect_passes(self, passes: int) -> None:
        """Prepare to be counted about this many times."""

    @abstractmethod
    def _handle_of(self, variable: int) -> Handle: ...

    @abstractmethod
    def _statistics_of(self, variables: Array, target: int) -> Statistics: ...
