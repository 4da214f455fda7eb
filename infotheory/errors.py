"""The error that bad or ambiguous input raises."""

from collections.abc import Collection, Hashable, Iterable
from itertools import islice
from numbers import Integral


class InputError(ValueError):
    """The input is invalid or ambiguous. The message names the cause and the way out."""


def check_choice(argument: str, value: object, choices: Collection[Hashable]) -> None:
    """Raise unless `value` is one of `choices`."""
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise InputError(f"{argument}={value!r} is not one of {listing(choices)}.")


def check_count(argument: str, value: object, least: int = 1) -> None:
    """Raise unless `value` is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{argument} must be a whole number of at least {least}, not {value!r}.")


def listing(items: Iterable[object], most: int = 12) -> str:
    """The first few items, for a message."""
    shown = [repr(item) for item in islice(items, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")
