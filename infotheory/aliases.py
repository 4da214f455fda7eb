"""Names for what the public functions take.

Polars, Arrow, Dask and SciPy need not be installed, so their containers are known by their methods.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias

import pandas as pd

from infotheory.runtime.arrays import Array


class Frame(Protocol):
    """A pandas, Polars or Dask DataFrame, a Polars LazyFrame, or an Arrow table."""

    @property
    def columns(self) -> Any: ...


class SparseMatrix(Protocol):
    """A SciPy sparse array or matrix."""

    def tocsr(self) -> Any: ...


class Stated(Protocol):
    """A `Counts`, `Pmf` or `Gaussian`."""

    @property
    def names(self) -> list[Hashable]: ...


class LawLike(Protocol):
    """A frozen SciPy distribution, a result of `maxent.fit`, or one of `maxent.families`."""

    def entropy(self) -> Any: ...


# A list, an array, or a pandas, Polars, Arrow or Dask column.
Vector: TypeAlias = Iterable[Any]
TableLike: TypeAlias = Frame | Array | SparseMatrix
# Observations of one or several columns or, with `data=`, their names. Or else their distribution.
Variable: TypeAlias = Vector | Frame | Hashable | Stated | LawLike
Data: TypeAlias = Frame | Stated
# A vector, or the name of a column.
ColumnLike: TypeAlias = Vector | Hashable
# A dict, a Series, a crosstab or an array of counts or probabilities.
Tabulated: TypeAlias = Mapping[Any, float] | pd.Series | pd.DataFrame | Array | Sequence[Any]

Missing: TypeAlias = Literal["auto", "level", "drop", "raise"]
WeightType: TypeAlias = Literal["counts", "survey"]
Edges: TypeAlias = Sequence[Any] | Array
BinsLike: TypeAlias = int | Edges | Mapping[Any, int | Edges]
DiscreteLike: TypeAlias = bool | Mapping[Any, bool]
AlphabetSize: TypeAlias = int | Mapping[Any, int]
Normalization: TypeAlias = Literal["min", "max", "arithmetic", "geometric", "joint", "y"]
