"""A table whose entropies are corrected for a small sample."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from infotheory.aliases import AlphabetSize
from infotheory.columns.column import Labels
from infotheory.columns.sample import Axes
from infotheory.distributions.table import Table
from infotheory.errors import InputError, check_count, listing
from infotheory.estimators.small_sample import ESTIMATORS

# Beyond this, a larger alphabet changes nothing that floats can show.
_LARGEST_ALPHABET = 10**200


class SmallSample(Table):
    """Each entropy is corrected by itself, so their differences can come out below 0."""

    def __init__(self, table: Table, estimator: str, alphabet_size: AlphabetSize | None) -> None:
        super().__init__(table.axes, table.counts, table.counted, table.squares)
        self._estimate = ESTIMATORS[estimator]
        self._alphabet_size = alphabet_size
        self._scale = table.require_n(f"estimator={estimator!r}") / table.counts.sum()
        if estimator == "chao_shen" and table.squares is not None:
            raise InputError(
                'estimator="chao_shen" counts the labels seen once, so it cannot honour survey '
                'weights. Use "miller_madow".'
            )

    def entropy(self, y: Axes, given: Axes = ()) -> float:
        return self._entropy(y + given) - self._entropy(given)

    def information(self, x: Axes, y: Axes, given: Axes = ()) -> float:
        return self.entropy(y, given) - self.entropy(y, x + given)

    def _entropy(self, axes: Axes) -> float:
        if not axes:
            return 0.0
        counts = self.margin(axes)
        counts = counts[counts > 0] * self._scale
        columns = [self.axes[axis] for axis in axes]
        is_whole_table = len(axes) == len(self.axes)
        alphabet = alphabet_of(columns, self._alphabet_size, len(counts), is_whole_table)
        return self._estimate(counts, alphabet)


def alphabet_of(
    columns: Sequence[Labels],
    alphabet_size: AlphabetSize | None,
    occupied: int,
    is_whole_table: bool,
) -> float:
    """How many combinations the columns can take: as stated, or else all those of their labels."""
    if alphabet_size is None or isinstance(alphabet_size, Mapping):
        stated = alphabet_size or {}
        size = 1
        for column in columns:
            labels = stated.get(column.name, column.size)
            check_count("alphabet_size", labels, column.size)
            size = min(size * int(labels), _LARGEST_ALPHABET)
    elif is_whole_table:
        check_count("alphabet_size", alphabet_size, occupied)
        size = int(alphabet_size)
    else:
        raise InputError(
            f"alphabet_size={alphabet_size!r} does not say how many labels each variable has. Pass "
            f"a dict with {listing(column.name for column in columns)} and the other columns."
        )
    return float(min(size, _LARGEST_ALPHABET))
