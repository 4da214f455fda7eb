"""The types and descriptions of the parameters that the models share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from infotheory.internal import aliases, shared_parameters

# A table, or else rows: lists of numbers, dicts, texts, or any objects for feature functions.
Predictors: TypeAlias = aliases.TableLike | Iterable[Any]
# f(x, y), which gives one feature's value.
FeatureFunction: TypeAlias = Callable[[Any, Any], float]
# Several of those, or one function that gives a dict of the active features.
FeatureFunctions: TypeAlias = (
    Sequence[FeatureFunction]
    | Mapping[Any, FeatureFunction]
    | Callable[[Any, Any], Mapping[Any, Any]]
)

documented = shared_parameters(
    """
    X : array, sparse matrix, DataFrame or list
        The rows, in the form that `fit` was given.
    sample_weight : vector, optional
        A weight of at least 0 for each row.
    offset : vector, optional
        Added to each row's linear predictor, as a log exposure is.
    progress : bool, default False
        Whether to show a progress bar.
    n_jobs : int, optional
        How many threads a fit may use. The default is every core that is allowed.
    """
)
