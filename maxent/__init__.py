"""Maximum-entropy distributions: state what you know, and assume nothing else."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from infotheory.errors import InputError
from maxent.distributions.reweighting import Reweighting, reweight
from maxent.errors import ConvergenceError, InfeasibleError, NoMaximumError
from maxent.fitting import fit, from_moments, from_samples
from maxent.language.constraints import E, P, Var
from maxent.language.variables import Finite, Integers, Real

if TYPE_CHECKING:
    from maxent import families

__all__ = [
    "ConvergenceError",
    "E",
    "Finite",
    "InfeasibleError",
    "InputError",
    "Integers",
    "NoMaximumError",
    "P",
    "Real",
    "Reweighting",
    "Var",
    "families",
    "fit",
    "from_moments",
    "from_samples",
    "reweight",
]

# These need scikit-learn, matplotlib or more of SciPy, so they load on first use.
_MODULES = {"families"}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"maxent.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
