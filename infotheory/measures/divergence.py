"""How one distribution differs from another over the same labels."""

from __future__ import annotations

from infotheory.aliases import (
    AlphabetSize,
    BinsLike,
    ColumnLike,
    Data,
    DiscreteLike,
    Missing,
    Variable,
    WeightType,
)
from infotheory.arguments import Request, unit
from infotheory.glossary import GLOSSARY
from infotheory.measures.alignment import compare
from infotheory.reading.options import Options
from infotheory.runtime.docstrings import shared_parameters

_BY_SHARES = ("auto", "plugin", "shrinkage")

_documented = shared_parameters(
    GLOSSARY
    + """
    p : observations, column names or a distribution
        The distribution that the mean is over.
    q : observations, column names or a distribution
        The other one. They are aligned by label, and two samples may differ in length.
    weights : vector, column name or a pair of those, optional
        A pair has one for each side.
    bins : int, edges, or a dict of either by column, optional
        Cuts both samples at the same edges. Missing is then one more bin.
    """
)


@_documented
def kl_divergence(
    p: Variable,
    q: Variable,
    *,
    data: Data | None = None,
    base: float | None = None,
    estimator: str = "auto",
    weights: ColumnLike | None = None,
    weight_type: WeightType | None = None,
    missing: Missing = "auto",
    bins: BinsLike | None = None,
    discrete: DiscreteLike | None = None,
    n_jobs: int | None = None,
    neighbors: int = 3,
    alphabet_size: AlphabetSize | None = None,
) -> float:
    """KL(p‖q) = Σ p log(p/q) (Kullback and Leibler, 1951).

    Parameters
    ----------
    {shared}
    estimator : {"auto", "plugin", "shrinkage", "knn", "gaussian"}
        By default labels are counted, and continuous samples use "knn" (Wang, Kulkarni and Verdú,
        2009). For a small sample of labels, "shrinkage" gives every label a share, so the result is
        finite. The other small-sample estimators correct an entropy, which a divergence is not.

    Returns
    -------
    float
        It is inf if `q` lacks a label of `p`.

    Examples
    --------
    >>> round(kl_divergence(list("aaab"), list("bbba")), 4)
    0.5493
    """
    options = Options(
        weights, weight_type, missing, bins, discrete, n_jobs, neighbors, alphabet_size
    )
    request = divergence_request(options, estimator)
    return compare(p, q, data, request).kl_divergence() / unit(base)


@_documented
def cross_entropy(
    p: Variable,
    q: Variable,
    *,
    data: Data | None = None,
    base: float | None = None,
    estimator: str = "auto",
    weights: ColumnLike | None = None,
    weight_type: WeightType | None = None,
    missing: Missing = "auto",
    bins: BinsLike | None = None,
    discrete: DiscreteLike | None = None,
    n_jobs: int | None = None,
    neighbors: int = 3,
    alphabet_size: AlphabetSize | None = None,
) -> float:
    """-Σ p log q = H(p) + KL(p‖q).

    Parameters
    ----------
    {shared}
    estimator : str
        As in `kl_divergence`.

    Returns
    -------
    float
        It is inf if `q` lacks a label of `p`.

    Examples
    --------
    >>> cross_entropy(["a", "a"], ["a", "b", "c", "d"], base=2)
    2.0
    """
    options = Options(
        weights, weight_type, missing, bins, discrete, n_jobs, neighbors, alphabet_size
    )
    request = divergence_request(options, estimator)
    return compare(p, q, data, request).cross_entropy() / unit(base)


@_documented
def jensen_shannon_divergence(
    p: Variable,
    q: Variable,
    *,
    data: Data | None = None,
    base: float | None = None,
    estimator: str = "auto",
    weights: ColumnLike | None = None,
    weight_type: WeightType | None = None,
    missing: Missing = "auto",
    bins: BinsLike | None = None,
    discrete: DiscreteLike | None = None,
    n_jobs: int | None = None,
    alphabet_size: AlphabetSize | None = None,
) -> float:
    """(KL(p‖m) + KL(q‖m)) / 2, where m = (p + q) / 2 (Lin, 1991).

    Parameters
    ----------
    {shared}
    estimator : {"auto", "plugin", "shrinkage", "adjusted"}
        Labels are counted, so continuous samples need `bins`. Counts differ by chance, the more so
        the smaller a sample is. "adjusted" subtracts that, so two samples of one distribution score
        0 on average, and can score below it.

    Returns
    -------
    float
        At most 1 bit. Its square root is the Jensen-Shannon distance.

    Examples
    --------
    >>> jensen_shannon_divergence(["a"], ["b"], base=2)
    1.0
    """
    options = Options(
        weights, weight_type, missing, bins, discrete, n_jobs, alphabet_size=alphabet_size
    )
    request = shannon_request(options, estimator)
    comparison = compare(p, q, data, request)
    if estimator == "adjusted":
        return comparison.adjusted_jensen_shannon() / unit(base)
    return comparison.jensen_shannon() / unit(base)


def divergence_request(options: Options, estimator: str) -> Request:
    """Of `kl_divergence` and `cross_entropy`."""
    return Request.of(options, estimator, (*_BY_SHARES, "knn", "gaussian"), task="divergence")


def shannon_request(options: Options, estimator: str) -> Request:
    return Request.of(options, estimator, (*_BY_SHARES, "adjusted"), task="divergence")
