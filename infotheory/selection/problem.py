"""Features and a target, ready to be scored against each other, wherever their rows are."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from infotheory.columns.column import Column
from infotheory.columns.encoding import concatenate, to_labels
from infotheory.errors import InputError
from infotheory.runtime.arrays import Array

Variable = TypeVar("Variable")


class Problem(ABC, Generic[Variable]):
    """A `Variable` is whatever stands for one or several columns, and only the problem reads it."""

    def __init__(
        self, names: Sequence[Hashable], treated_as: list[str], target_treated_as: str, n: float
    ) -> None:
        self.index = pd.Index(names)
        self.index.name = None if self.index.nlevels > 1 else "feature"
        self.treated_as, self.target_treated_as, self.n = treated_as, target_treated_as, n

    target: Variable

    @abstractmethod
    def column(self, position: int) -> Variable:
        """A feature."""

    @abstractmethod
    def together(self, variables: list[Variable]) -> Variable:
        """Several as one, to condition the target on."""

    @abstractmethod
    def subset(self, positions: Array) -> Any:
        """Some features, to pass as `among`."""

    @abstractmethod
    def statistics(self) -> dict[str, Array]:
        """Everything about each feature's own table against the target."""

    @abstractmethod
    def information(
        self, y: Variable, given: Variable | None, with_chance: bool, among: Any = None
    ) -> Array:
        """For each feature X: I(X;Y|Z), its chance level, H(X|Z) and H(X|Y,Z)."""

    def expect_passes(self, passes: int) -> None:
        """Prepare to be counted about this many times."""


def check_target(target: Any) -> None:
    if target is None:
        raise InputError("target is missing. Pass a column name, or a vector with a value a row.")


def check_has_features(count: int) -> None:
    if not count:
        raise InputError("df has no columns besides the target.")


def have_same_values(first: Column, second: Column) -> bool:
    """A target passed as `df["y"]` is no more a feature than one passed as "y"."""
    ours, theirs = np.split(to_labels(concatenate(first, second)).codes, 2)
    return np.array_equal(ours, theirs)
