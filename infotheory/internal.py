"""All that `maxent` uses of `infotheory` beyond its public names. It is not for users."""

from typing import TYPE_CHECKING, Any

from infotheory import aliases
from infotheory.arguments import unit
from infotheory.columns.column import Column, Labels, Numbers, has_finite_norm, named_index
from infotheory.columns.containers import (
    ColumnReader,
    by_position,
    check_same_columns,
    check_unique,
    is_frame,
)
from infotheory.columns.dtypes import as_floats, refuse_dask, to_column, to_floats
from infotheory.columns.encoding import codes_in, concatenate_labels, to_labels
from infotheory.columns.reading import complete_rows
from infotheory.columns.sample import Sample
from infotheory.columns.sparse import canonical
from infotheory.columns.texts import Texts, is_matrix
from infotheory.columns.weights import Weights, check_amounts, is_whole, kish_size
from infotheory.counting.joint import combine, examples_of, renumber
from infotheory.distributions.discrete import Discrete
from infotheory.distributions.partitioned import MOST_CELLS
from infotheory.distributions.table import match_names
from infotheory.errors import check_choice, check_count, listing
from infotheory.estimators import plugin
from infotheory.partitions.fingerprints import Fingerprints, Learned, rows_changed
from infotheory.partitions.parts import Merge, OnePart, Parts, add, partitions_of
from infotheory.partitions.sample import Partitioned, has_dask, read_scale
from infotheory.partitions.tallies import MOST_LABELS, Tally, tally
from infotheory.runtime import interrupts
from infotheory.runtime.arrays import Array
from infotheory.runtime.cores import blas_threads
from infotheory.runtime.display import as_html
from infotheory.runtime.docstrings import shared_parameters
from infotheory.runtime.drawing import as_typed, axes_for, axes_for_bars, set_ticks, shortened
from infotheory.runtime.interrupts import import_whole, matmul
from infotheory.runtime.progress import track
from infotheory.runtime.runs import ranges
from infotheory.runtime.threads import is_large, run, spans, thread_count
from infotheory.text.corpus import tokenize_all

if TYPE_CHECKING:
    from infotheory.runtime.compiler import kernel, vectorised_kernel

__all__ = [
    "MOST_CELLS",
    "MOST_LABELS",
    "Array",
    "Column",
    "ColumnReader",
    "Discrete",
    "Fingerprints",
    "Labels",
    "Learned",
    "Merge",
    "Numbers",
    "OnePart",
    "Partitioned",
    "Parts",
    "Sample",
    "Tally",
    "Texts",
    "Weights",
    "add",
    "aliases",
    "as_floats",
    "as_html",
    "as_typed",
    "axes_for",
    "axes_for_bars",
    "blas_threads",
    "by_position",
    "canonical",
    "check_amounts",
    "check_choice",
    "check_count",
    "check_same_columns",
    "check_unique",
    "codes_in",
    "combine",
    "complete_rows",
    "concatenate_labels",
    "examples_of",
    "has_dask",
    "has_finite_norm",
    "import_whole",
    "interrupts",
    "is_frame",
    "is_large",
    "is_matrix",
    "is_whole",
    "kernel",
    "kish_size",
    "listing",
    "match_names",
    "matmul",
    "named_index",
    "partitions_of",
    "plugin",
    "ranges",
    "read_scale",
    "refuse_dask",
    "renumber",
    "rows_changed",
    "run",
    "set_ticks",
    "shared_parameters",
    "shortened",
    "spans",
    "tally",
    "thread_count",
    "to_column",
    "to_floats",
    "to_labels",
    "tokenize_all",
    "track",
    "unit",
    "vectorised_kernel",
]


def __getattr__(name: str) -> Any:
    """Only those who compile a kernel load Numba."""
    if name not in ("kernel", "vectorised_kernel"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_whole("infotheory.runtime.compiler"), name)
