"""Entropy and mutual information on DataFrames, and the ranking of text terms."""

from typing import TYPE_CHECKING, Any

from infotheory.distributions.discrete import Counts, Pmf
from infotheory.distributions.gaussian import Gaussian
from infotheory.errors import InputError
from infotheory.measures.divergence import cross_entropy, jensen_shannon_divergence, kl_divergence
from infotheory.measures.entropy import (
    conditional_entropy,
    differential_entropy,
    entropy,
    joint_entropy,
    self_information,
)
from infotheory.measures.goodness import goodness_of_fit
from infotheory.measures.huffman import HuffmanCode, huffman_code
from infotheory.measures.independence import IndependenceResult, independence_test
from infotheory.measures.information import (
    information_correlation,
    interaction_information,
    mutual_information,
    pointwise_mutual_information,
    total_correlation,
)
from infotheory.measures.intervals import Interval, confidence_interval
from infotheory.runtime.interrupts import import_whole
from infotheory.selection.greedy import select_features
from infotheory.selection.ranking import rank_features
from infotheory.tables.matrix import mi_matrix
from infotheory.text.collocations import collocations
from infotheory.text.term_ranking import rank_terms
from infotheory.text.tokens import tokenize
from infotheory.text.words import discover_words

if TYPE_CHECKING:
    from infotheory import plot
    from infotheory.selection.selector import InformationSelector

__all__ = [
    "Counts",
    "Gaussian",
    "HuffmanCode",
    "IndependenceResult",
    "InformationSelector",
    "InputError",
    "Interval",
    "Pmf",
    "collocations",
    "conditional_entropy",
    "confidence_interval",
    "cross_entropy",
    "differential_entropy",
    "discover_words",
    "entropy",
    "goodness_of_fit",
    "huffman_code",
    "independence_test",
    "information_correlation",
    "interaction_information",
    "jensen_shannon_divergence",
    "joint_entropy",
    "kl_divergence",
    "mi_matrix",
    "mutual_information",
    "plot",
    "pointwise_mutual_information",
    "rank_features",
    "rank_terms",
    "select_features",
    "self_information",
    "tokenize",
    "total_correlation",
]


def __getattr__(name: str) -> Any:
    """Load scikit-learn and the plots only for those who use them."""
    if name == "plot":
        return import_whole("infotheory.plot")
    if name == "InformationSelector":
        return import_whole("infotheory.selection.selector").InformationSelector
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
