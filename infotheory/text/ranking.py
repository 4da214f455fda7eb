"""The terms that point to each label."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from infotheory.arguments import unit
from infotheory.columns.column import Array, Labels
from infotheory.columns.containers import Rows
from infotheory.columns.reading import Rules, describe_spread
from infotheory.columns.texts import TermRows, Texts, is_matrix, read_matrix
from infotheory.counting.terms import count_documents
from infotheory.counting.threads import is_large, run, spans
from infotheory.errors import InputError, check_choice, check_count
from infotheory.estimators import plugin
from infotheory.text.corpus import tokenize_all

_DOCUMENT_TASKS = 4
_STEPS_AN_ENTRY = 8


def rank_terms(
    texts: Any,
    labels: Any,
    by: str = "mi",
    top: int | None = 20,
    sign: str = "positive",
    *,
    terms: Any = None,
    base: float | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """The `top` terms of each label, scored on the 2×2 table of term present against label.

    `texts` holds strings, or is a document-term matrix whose columns `terms` names. In a matrix,
    any value other than zero means present. Documents without a label are left out.

    `by` is "mi" or "chi2" (Manning, Raghavan and Schütze, 2008, section 13.5). Neither has a
    direction, so `sign` picks the terms that are more frequent inside the label ("positive"),
    less frequent ("negative"), or all of them ("both"). `count_in` and `count_out` are the
    documents that have the term, inside and outside the label.

    >>> texts = ["Win cash now", "win a prize", "See you now", "see you soon"]
    >>> rank_terms(texts, ["spam", "spam", "ham", "ham"], top=1, base=2).iloc[:, :4]
      label term   mi  chi2
    0   ham  see  1.0   4.0
    1  spam  win  1.0   4.0
    """
    check_choice("by", by, ("mi", "chi2"))
    check_choice("sign", sign, ("positive", "negative", "both"))
    if top is not None:
        check_count("top", top)
    nats = unit(base)
    rows, classes = _read(texts, labels, terms)
    work = _STEPS_AN_ENTRY * len(rows.codes)

    def count(documents: Array) -> Array:
        return count_documents(rows, documents, is_large(work))

    by_class = np.argsort(classes.codes, kind="stable")
    members = np.split(by_class, np.cumsum(np.bincount(classes.codes))[:-1])[: len(classes.levels)]
    labelled = np.flatnonzero(classes.codes < len(classes.levels))
    parts = [labelled[s] for s in spans(len(labelled), -(-len(labelled) // _DOCUMENT_TASKS))]
    totals = np.sum(run(count, parts, n_jobs, work), axis=0)
    if not totals.any():
        raise InputError("texts has no terms: every labelled document is empty or punctuation.")
    names = None if is_matrix(texts) else rows.terms
    ranker = _Ranker(totals, len(labelled), by, top, sign, names)
    ranked = run(lambda inside: ranker.rank(count(inside), len(inside)), members, n_jobs, work)

    result = {key: np.concatenate([part[key] for part in ranked]) for key in ranked[0]}
    result["term"], result["mi"] = rows.terms[result["term"]], result["mi"] / nats
    label = classes.level_index().repeat([len(part["term"]) for part in ranked])
    return pd.DataFrame({"label": label, **result}, copy=False)


def _read(texts: Any, labels: Any, terms: Any) -> tuple[TermRows, Labels]:
    if terms is not None and not is_matrix(texts):
        raise InputError("terms names the columns of a matrix, but texts holds raw texts.")
    documents = read_matrix(texts, terms) if is_matrix(texts) else Texts(texts)
    checked = Rows()
    size = documents.documents if isinstance(documents, TermRows) else len(documents)
    checked.pair_up(texts, size, "texts")
    (classes,) = Rules(many_whole="labels").read([checked.column(labels, "labels")], None)
    if not isinstance(classes, Labels):
        raise InputError(
            f"labels is continuous ({describe_spread(classes)}). Cut it into classes first, as "
            "with pd.qcut."
        )
    classes = classes.compact().sorted()
    if len(classes.levels) == 0:
        raise InputError("labels is missing in every row.")
    return documents if isinstance(documents, TermRows) else tokenize_all(documents), classes


@dataclass
class _Ranker:
    """Ranks one class at a time, so nothing is ever as large as classes × terms.

    Ties go to the earlier of `names` in sorted order or, without them, to the earlier column.
    """

    totals: Array
    n: float
    by: str
    top: int | None
    sign: str
    names: Array | None

    def __post_init__(self) -> None:
        spread = np.sqrt(self.totals * (self.n - self.totals))
        self._inverse_spread = 1 / np.where(spread > 0, spread, np.inf)

    def rank(self, inside: Array, size: float) -> dict[str, Array]:
        """The result's columns, for a class of `size` documents with these counts of the terms."""
        from scipy.special import chdtrc

        # The correlation of term and class. Its sign is exact: the products are of whole numbers.
        phi = inside * self.n - self.totals * size
        phi *= self._inverse_spread / (math.sqrt(size * (self.n - size)) or math.inf)
        chosen = self._contenders(phi, inside, size)
        tables = self._tables(inside, size, chosen)
        scores = {"mi": _information(tables), "chi2": plugin.chi_square(tables)}
        order = self._best_first(scores[self.by], chosen)
        chosen, chi2 = chosen[order], scores["chi2"][order]
        return {
            "term": chosen,
            "mi": scores["mi"][order],
            "chi2": chi2,
            "pvalue": chdtrc(1, chi2),
            "sign": np.sign(phi[chosen]).astype(np.int64),
            "count_in": tables[0, 0, order].astype(np.int64),
            "count_out": tables[0, 1, order].astype(np.int64),
        }

    def _contenders(self, phi: Array, inside: Array, size: float) -> Array:
        """The terms of the right sign that could be in the top: χ² = nφ², and I ≤ φ²."""
        if self.sign == "both":
            strength = np.abs(phi)
            chosen = np.flatnonzero(self.totals)
        else:
            strength = phi if self.sign == "positive" else -phi
            chosen = np.flatnonzero(strength > 0)
        if self.top is None or len(chosen) <= self.top:
            return chosen
        strength = strength[chosen]
        floor = np.partition(strength, -self.top)[-self.top]
        if self.by == "mi":
            known = _information(self._tables(inside, size, chosen[strength >= floor]))
            floor = math.sqrt(np.partition(known, -self.top)[-self.top])
        return np.compress(strength >= floor * (1 - 1e-6), chosen)

    def _tables(self, inside: Array, size: float, chosen: Array) -> Array:
        """[term present or not, inside the class or not, term]."""
        count_in = inside[chosen]
        count_out = self.totals[chosen] - count_in
        return np.array([[count_in, count_out], [size - count_in, self.n - size - count_out]])

    def _best_first(self, scores: Array, chosen: Array) -> Array:
        scores = plugin.comparable(scores)
        kept = np.arange(len(scores))
        if self.top is not None and len(scores) > self.top:
            kept = np.flatnonzero(scores >= np.partition(scores, -self.top)[-self.top])
        if self.names is not None:
            kept = kept[np.argsort(self.names[chosen[kept]])]
        best: Array = kept[np.argsort(-scores[kept], kind="stable")][: self.top]
        return best


def _information(tables: Array) -> Array:
    information: Array = plugin.information(*plugin.entropies(tables))
    return information
