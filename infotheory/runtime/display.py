"""How results show in a notebook."""

from __future__ import annotations

import html

import pandas as pd

_MOST_ROWS = 12
_MOST_COLUMNS = 10


def as_html(result: object, table: pd.DataFrame) -> str:
    """The result's repr over a short table. Users' text is escaped, and hidden from MathJax."""
    body = ""
    if len(table):
        body = table.to_html(max_rows=_MOST_ROWS, max_cols=_MOST_COLUMNS, border=0)
    heading = html.escape(repr(result))
    return f'<div class="tex2jax_ignore mathjax_ignore"><p><code>{heading}</code></p>{body}</div>'
