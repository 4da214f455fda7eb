"""Explains why no distribution fits."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from maxent.errors import ConvergenceError, InfeasibleError

# An end that a linear programme found is shown as 0 if it is this small next to the rest.
_PROGRAMME_NOISE = 1e-12
_USUAL_DIGITS = 6
# This many tell any two floats apart.
_ALL_DIGITS = 17


def explain(
    texts: Sequence[str],
    is_feasible: Callable[[list[int]], bool],
    reason: Callable[[list[int]], str],
    suspects: list[int] | None = None,
) -> InfeasibleError:
    """The error for constraints with these texts. Both functions take some of their positions.

    `suspects` are known to conflict, and spare the search among the others.
    """

    def conflicts(chosen: list[int]) -> bool:
        try:
            return not is_feasible(sorted(chosen))
        except ConvergenceError:
            return False

    def shrink(kept: list[int], candidates: list[int]) -> list[int]:
        """QuickXplain (Junker, 2004): a least part of `candidates` that conflicts with `kept`."""
        if len(candidates) == 1:
            return candidates
        middle = len(candidates) // 2
        early, late = candidates[:middle], candidates[middle:]
        if conflicts(kept + early):
            return shrink(kept, early)
        needed_late = shrink(kept + early, late)
        if conflicts(kept + needed_late):
            return needed_late
        return shrink(kept + needed_late, early) + needed_late

    conflict = shrink([], suspects or list(range(len(texts))))
    named = tuple(texts[position] for position in conflict)
    if len(named) == 1:
        problem = f"{named[0]} cannot hold"
    else:
        problem = f"{', '.join(named[:-1])} and {named[-1]} cannot hold together"
    why = reason(conflict)
    return InfeasibleError(f"{problem}: {why}." if why else f"{problem}.", named)


def show_range(low: float, high: float, target: float, exact: bool = True) -> str:
    """With enough digits to show that the target is outside."""
    noise = 0 if exact else _PROGRAMME_NOISE * max(abs(low), abs(high), abs(target))
    ends = [end if abs(end) > noise else 0.0 for end in (low, high)]
    for digits in range(_USUAL_DIGITS, _ALL_DIGITS + 1):
        shown_low, shown_high = (f"{end:.{digits}g}" for end in ends)
        if target in ends or not float(shown_low) <= target <= float(shown_high):
            break
    return f"[{shown_low}, {shown_high}]"
