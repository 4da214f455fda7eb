"""The result of `reweight`. It is here because users' pickles name this module."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from infotheory.internal import as_html


@dataclass(frozen=True)
class Reweighting:
    """The result of `reweight`.

    Parameters
    ----------
    weights : Series
        A weight for each row, under the table's index. They have mean 1 or, if the margins were
        totals, sum to that total.
    effective_size : float
        Kish's, (Σw)² / Σw²: how many rows of equal weight would be as precise.
    _summary : DataFrame
        What `summary` gives.
    """

    weights: pd.Series
    effective_size: float
    _summary: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        """How each mean and share was met.

        Returns
        -------
        DataFrame
            Its `target`, its value `before` and the one `achieved`, and its `multiplier`.
        """
        return self._summary.copy()

    def __repr__(self) -> str:
        size = f"effective size {self.effective_size:,.1f}"
        spread = f"weights {self.weights.min():.3g} to {self.weights.max():.3g}"
        return f"<Reweighting of {len(self.weights):,} rows: {size}, {spread}>"

    def _repr_html_(self) -> str:
        return as_html(self, self._summary)
