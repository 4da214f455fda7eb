"""How many integers to sum one by one, for functions that cannot be integrated between them."""

from __future__ import annotations

import math

import numpy as np

from maxent.continuous.integration import NEGLIGIBLE, Integrand, Survey, survey
from maxent.continuous.panels import ORDER, Panels
from maxent.errors import ConvergenceError

# From each cut. It bounds the time and memory of a sum.
MOST_LISTED = 1 << 21
# This share may lie past the longest list. It is well within the tolerance of a fit.
_MOST_UNLISTED = 1e-10
# The spread is first estimated by quadrature, which is rough for these functions. Refusing at a
# smaller share than is allowed keeps a long sum from being started only to fall short.
_MOST_EXPECTED_UNLISTED = 1e-12
# A list is this much longer than the estimate asks for, and than the last one.
_SPARE = 1.1


def longer_list(panels: Panels, surveyed: Survey, integrand: Integrand) -> int | None:
    """How many integers to list from each cut, or None if those listed hold the mass."""
    is_unlisted = ~panels.is_listed & (surveyed.weight > NEGLIGIBLE)
    if not is_unlisted.any():
        return None
    if panels.listed == MOST_LISTED:
        if surveyed.weight[is_unlisted].sum() > _MOST_UNLISTED:
            raise _too_many()
        return None
    finer = panels.split(is_unlisted, ORDER)
    weight = survey(finer, integrand).weight
    near, far = finer.distances()
    share_past = np.clip((far - MOST_LISTED) / np.maximum(far - near, 1), 0, 1)
    if weight @ share_past > _MOST_EXPECTED_UNLISTED:
        raise _too_many()
    reach = far[weight > NEGLIGIBLE / ORDER**2].max(initial=panels.listed)
    panel_count = math.ceil(_SPARE * reach / ORDER)
    return min(ORDER * panel_count, MOST_LISTED)


def _too_many() -> ConvergenceError:
    return ConvergenceError(
        f"The mass spreads past the limit of {MOST_LISTED:,} integers that are summed one by one, "
        "as they must be with %, //, .apply or a prior. Use Real, or a narrower support."
    )
