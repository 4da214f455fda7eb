"""Prepares docstrings for the reference, which reads them from the source without running it."""

import inspect
import pkgutil
import re

import griffe

from infotheory.runtime.docstrings import PLACEHOLDER

EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)


class PrepareDocstrings(griffe.Extension):
    def on_instance(self, *, obj, **others):
        if obj.docstring is None:
            return
        text = obj.docstring.value
        if re.search(f"^{PLACEHOLDER}$", text, re.MULTILINE):  # It is filled in on import.
            text = inspect.getdoc(pkgutil.resolve_name(obj.path))
        # Markdown would take an example for a quote.
        obj.docstring.value = EXAMPLE.sub(r"```pycon\n\g<0>\n```", text)
