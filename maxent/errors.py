"""The ways a fit can fail."""

from __future__ import annotations


class InfeasibleError(ValueError):
    """No distribution meets the constraints.

    `conflict` holds the text of constraints that cannot hold together, none of which can be
    dropped.
    """

    def __init__(self, message: str, conflict: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.conflict = conflict


class ConvergenceError(RuntimeError):
    """The solver found neither a solution nor a proof that there is none."""
