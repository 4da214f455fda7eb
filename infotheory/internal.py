"""All that `maxent` uses of `infotheory` beyond its public names. It is not for users."""

from types import ModuleType
from typing import TYPE_CHECKING

from infotheory import aliases
from infotheory.arguments import unit
from infotheory.columns.column import Column, Labels, Numbers, has_finite_norm, named_index
from infotheory.columns.containers import (
    ColumnReader,
    as_frame,
    by_position,
    check_same_columns,
    is_frame,
)
from infotheory.columns.dtypes import as_floats, refuse_dask, to_column, to_floats, unmasked
from infotheory.columns.encoding import codes_in, concatenate_labels, to_labels
from infotheory.columns.sparse import canonical
from infotheory.columns.texts import is_matrix
from infotheory.columns.weights import Weights, is_whole, to_amounts
from infotheory.counting.joint import examples_of, number_combinations
from infotheory.distributions.laws import is_continuous_law
from infotheory.errors import check_choice, check_count, listing
from infotheory.estimators import plugin
from infotheory.partitions.parts import OnePart, Parts
from infotheory.partitions.sample import has_dask
from infotheory.reading.passes import Passes
from infotheory.runtime import drawing, interrupts
from infotheory.runtime.arrays import Array
from infotheory.runtime.cores import blas_threads
from infotheory.runtime.display import as_html
from infotheory.runtime.docstrings import shared_parameters
from infotheory.runtime.progress import track
from infotheory.runtime.runs import ranges
from infotheory.runtime.threads import is_large, run, spans, thread_count
from infotheory.text.corpus import tokenize_all

if TYPE_CHECKING:
    from infotheory.runtime import compiler

__all__ = [
    "Array",
    "Column",
    "ColumnReader",
    "Labels",
    "Numbers",
    "OnePart",
    "Parts",
    "Passes",
    "Weights",
    "aliases",
    "as_floats",
    "as_frame",
    "as_html",
    "blas_threads",
    "by_position",
    "canonical",
    "check_choice",
    "check_count",
    "check_same_columns",
    "codes_in",
    "compiler",
    "concatenate_labels",
    "drawing",
    "examples_of",
    "has_dask",
    "has_finite_norm",
    "interrupts",
    "is_continuous_law",
    "is_frame",
    "is_large",
    "is_matrix",
    "is_whole",
    "listing",
    "named_index",
    "number_combinations",
    "plugin",
    "ranges",
    "refuse_dask",
    "run",
    "shared_parameters",
    "spans",
    "thread_count",
    "to_amounts",
    "to_column",
    "to_floats",
    "to_labels",
    "tokenize_all",
    "track",
    "unit",
    "unmasked",
]


def __getattr__(name: str) -> ModuleType:
    """Only those who compile a kernel load Numba."""
    if name != "compiler":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return interrupts.import_whole("infotheory.runtime.compiler")
