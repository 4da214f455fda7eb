"""The options that the public functions share."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from infotheory.columns.weights import check_weight_type
from infotheory.errors import InputError, check_choice, check_count, listing
from infotheory.reading.binning import is_bin_count
from infotheory.runtime.threads import check_n_jobs

# Kraskov, Stögbauer and Grassberger (2004) recommend 2 to 4.
USUAL_NEIGHBORS = 3


@dataclass(slots=True)
class Options:
    """As the caller passed them, once checked. `bins` and `discrete` may be by column."""

    weights: Any = None
    weight_type: str | None = None
    missing: str = "auto"
    bins: Any = None
    discrete: Any = None
    n_jobs: int | None = None
    neighbors: int = USUAL_NEIGHBORS
    alphabet_size: Any = None

    def __post_init__(self) -> None:
        check_weight_type(self.weight_type)
        check_choice("missing", self.missing, ("auto", "level", "drop", "raise"))
        check_n_jobs(self.n_jobs)
        check_count("neighbors", self.neighbors)
        for bins in _settings(self.bins):
            is_valid = bins >= 1 if is_bin_count(bins) else np.ndim(bins) == 1
            if not is_valid:
                raise InputError(f"bins must be a positive whole number or edges, not {bins!r}.")
        for discrete in _settings(self.discrete):
            if not isinstance(discrete, bool | np.bool_):
                raise InputError(
                    f"discrete must be True, False or a dict of those by column, not {discrete!r}."
                )

    @property
    def says_how_to_read(self) -> bool:
        return self.bins is not None or self.discrete is not None

    @property
    def named_columns(self) -> list[Hashable]:
        """Those that have a setting of their own."""
        settings = (self.bins, self.discrete)
        return [name for setting in settings if isinstance(setting, Mapping) for name in setting]

    def bins_for(self, name: Hashable) -> Any:
        return self.bins.get(name) if isinstance(self.bins, Mapping) else self.bins

    def discrete_for(self, name: Hashable) -> Any:
        return self.discrete.get(name) if isinstance(self.discrete, Mapping) else self.discrete

    def check_names(self, names: Sequence[Hashable]) -> None:
        """Raise if a setting is for a column that is not among `names`."""
        known = set(names)
        for argument, setting in (("bins", self.bins), ("discrete", self.discrete)):
            if isinstance(setting, Mapping) and (unknown := [n for n in setting if n not in known]):
                raise InputError(
                    f"{argument} names {listing(unknown)}, but the columns are {listing(names)}."
                )

    def renamed(self, names: Mapping[Hashable, Hashable]) -> Options:
        """With the settings for some columns applied under other names."""

        def rename(setting: Any) -> Any:
            if not isinstance(setting, Mapping):
                return setting
            return {names.get(name, name): value for name, value in setting.items()}

        return replace(self, bins=rename(self.bins), discrete=rename(self.discrete))


def _settings(setting: Any) -> list[Any]:
    if setting is None:
        return []
    return list(setting.values()) if isinstance(setting, Mapping) else [setting]
