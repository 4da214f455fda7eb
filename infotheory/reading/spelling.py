"""Text that spells numbers or dates. pandas converts the distinct values."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from infotheory.columns.column import Labels, Numbers
from infotheory.columns.dtypes import to_column

# Common formats that pandas does not guess: two-digit years, and times of day.
_OTHER_FORMATS = ("%m/%d/%y", "%d/%m/%y", "%d.%m.%y", "%d-%b-%y", "%H:%M", "%H:%M:%S")
# Of the first few rows, one is nearly sure not to be blank.
_FIRST_ROWS = 16
# A number or a date has a digit. It starts with no lone letter, as many codes do.
_MIGHT_SPELL = re.compile(r"(?![^\W\d]\d).*\d", re.DOTALL)


@dataclass(frozen=True)
class Spelling:
    """Numbers or, with a format, dates."""

    date_format: str | None = None

    @property
    def kind(self) -> str:
        return "numbers" if self.date_format is None else "dates"

    def convert(self, texts: pd.Index) -> Numbers:
        """Of stripped texts. A blank is a gap, and so is whatever does not fit."""
        if self.date_format is None:
            values = pd.to_numeric(texts.to_numpy(object), errors="coerce").astype(np.float64)
        else:
            dates = pd.to_datetime(texts, format=self.date_format, errors="coerce", utc=True)
            values = dates.as_unit("us")
        converted = to_column(values, None)
        assert isinstance(converted, Numbers)
        return converted

    def apply(self, column: Labels) -> Numbers:
        return self.convert(_stripped(column.level_index())).at_codes_of(column)

    def apply_if_it_fits(self, column: Labels) -> Numbers | None:
        """None unless it spells every label that occurs, blanks aside."""
        column = column.compact()
        texts = _stripped(column.level_index())
        levels = self.convert(texts)
        is_spelt = levels.gaps is None or bool((texts[levels.gaps] == "").all())
        return levels.at_codes_of(column) if is_spelt else None


def might_spell(column: Labels) -> bool:
    """A quick look at the first rows, which rules out most text."""
    first = np.unique(column.codes[:_FIRST_ROWS])
    labels = [column.levels[code] for code in first[first < len(column.levels)].tolist()]
    if not all(_MIGHT_SPELL.match(text) for text in map(str, labels) if text.strip()):
        return False
    return bool(pd.api.types.is_string_dtype(column.level_index().dtype))


def spellings_of(column: Labels) -> list[tuple[Spelling, Numbers]]:
    """Those that fit it, each with what it makes of it. Dates may fit day first and month first."""
    texts = _stripped(column.compact().level_index())
    texts = texts[texts != ""]
    if not len(texts):
        return []
    # These depend neither on the order of the rows nor on how they are split.
    examples = pd.Index([texts.min(), texts.max()])
    fitting: dict[bytes, tuple[Spelling, Numbers]] = {}
    for spelling in _candidates(examples):
        if spelling.convert(examples).gaps is not None:
            continue
        if (numbers := spelling.apply_if_it_fits(column)) is not None:
            fitting.setdefault(numbers.values.tobytes(), (spelling, numbers))
            if spelling.date_format in (None, "ISO8601"):  # These leave no doubt.
                break
    return list(fitting.values())


def _candidates(examples: pd.Index) -> Iterator[Spelling]:
    yield Spelling()
    yield Spelling("ISO8601")
    guessed = [_guess(text, day_first) for day_first in (False, True) for text in examples]
    for date_format in dict.fromkeys([*guessed, *_OTHER_FORMATS]):
        if date_format is not None:
            yield Spelling(date_format)


def _guess(text: str, day_first: bool) -> str | None:
    """pandas guesses a twelve-hour clock only at some hours, so it does not get to see one."""
    is_twelve_hour = text.upper().endswith((" AM", " PM"))
    with warnings.catch_warnings(action="ignore"):  # It warns if the text is not as it was told.
        guessed = pd.tseries.api.guess_datetime_format(
            text[:-3] if is_twelve_hour else text, day_first
        )
    if guessed is None:
        return None
    return f"{guessed.replace('%H', '%I')} %p" if is_twelve_hour else str(guessed)


def _stripped(levels: pd.Index) -> pd.Index:
    return levels.astype(str).str.strip()
