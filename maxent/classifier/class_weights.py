"""Reads the classifier's `class_weight`."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from infotheory import InputError
from infotheory.internal import Array, listing


def class_factors(class_weight: object, classes: Array, totals: Array) -> Array:
    """What to multiply the weights of each class's rows by. `totals` are their sums."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        factors = np.zeros(len(classes))
        np.divide(totals.sum() / len(classes), totals, out=factors, where=totals > 0)
        return factors
    return _stated_factors(class_weight, classes)


def _stated_factors(class_weight: object, classes: Array) -> Array:
    """As in scikit-learn, a label that y lacks is an error only if a class has no weight."""
    if not isinstance(class_weight, Mapping):
        raise InputError(f'class_weight must be None, "balanced" or a dict, not {class_weight!r}.')
    labels = pd.Index(classes, tupleize_cols=False).tolist()
    unweighted = [label for label in labels if label not in class_weight]
    has_unknown_labels = len(class_weight) > len(labels) - len(unweighted)
    if unweighted and has_unknown_labels:
        raise InputError(
            f"class_weight has labels that y lacks, and none for {listing(unweighted)}."
        )
    factors = np.array([class_weight.get(label, 1) for label in labels], dtype=np.float64)
    if not (np.isfinite(factors).all() and factors.min() >= 0 and factors.any()):
        raise InputError("The weights in class_weight must be finite, at least 0, and not all 0.")
    return factors
