"""Lets the reference show a docstring's example as code, which Markdown would take for a quote."""

import re

import griffe


class FenceExamples(griffe.Extension):
    def on_instance(self, *, obj, **others):
        if obj.docstring is not None:
            example = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)
            obj.docstring.value = example.sub(r"```pycon\n\g<0>\n```", obj.docstring.value)
