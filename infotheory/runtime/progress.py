"""Progress bars for work that can take long."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def track(items: Iterable[Item], progress: bool, total: int | None, unit: str) -> Iterable[Item]:
    """The items, with a bar on standard error if `progress` is true."""
    if not progress:
        return items
    from tqdm import tqdm

    bar: Iterable[Item] = tqdm(items, total=total, unit=f" {unit}")
    return bar
