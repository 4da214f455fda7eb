"""Fills docstrings with the parameters that many functions share, so that each is written once."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

Documented = TypeVar("Documented", bound=Callable[..., Any])

PLACEHOLDER = "{shared}"


def shared_parameters(glossary: str) -> Callable[[Documented], Documented]:
    """A decorator, from some entries in the form of numpydoc's Parameters section.

    It replaces the line `{shared}` with the entries for the parameters that the docstring lacks.
    """
    entries = {
        entry.split(" : ")[0]: entry for entry in re.split(r"\n(?=\S)", inspect.cleandoc(glossary))
    }

    def fill(function: Documented) -> Documented:
        if function.__doc__ is None:  # Python was started with -OO.
            return function
        text = inspect.cleandoc(function.__doc__)
        names = inspect.signature(function).parameters
        lacking = [name for name in names if name in entries and f"\n{name} : " not in text]
        function.__doc__ = text.replace(PLACEHOLDER, "\n".join(entries[name] for name in lacking))
        return function

    return fill
