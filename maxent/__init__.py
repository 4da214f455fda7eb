"""Maximum-entropy distributions: state what you know, and assume nothing else."""

from typing import TYPE_CHECKING, Any

from infotheory import InputError
from infotheory.internal import interrupts
from maxent.distributions.reweighting import Reweighting
from maxent.errors import (
    CollinearityWarning,
    ConvergenceError,
    InfeasibleError,
    NoMaximumError,
    SeparationWarning,
)
from maxent.fitting import fit, from_moments, from_samples
from maxent.language.constraints import E, P, Var
from maxent.language.variables import Finite, Integers, Real
from maxent.weighting.reweight import reweight

if TYPE_CHECKING:
    from maxent import families, plot
    from maxent.classifier.estimator import MaxEntClassifier
    from maxent.classifier.induction import induce_features
    from maxent.glm.estimator import GLM
    from maxent.saving import load, save

__all__ = [
    "GLM",
    "CollinearityWarning",
    "ConvergenceError",
    "E",
    "Finite",
    "InfeasibleError",
    "InputError",
    "Integers",
    "MaxEntClassifier",
    "NoMaximumError",
    "P",
    "Real",
    "Reweighting",
    "SeparationWarning",
    "Var",
    "families",
    "fit",
    "from_moments",
    "from_samples",
    "induce_features",
    "load",
    "plot",
    "reweight",
    "save",
]

# These need scikit-learn, matplotlib or more of SciPy, so they load on first use.
_LAZY_MODULES = {"families", "plot"}
_MODULE_OF_LAZY_NAME = {
    "GLM": "glm.estimator",
    "MaxEntClassifier": "classifier.estimator",
    "induce_features": "classifier.induction",
    "load": "saving",
    "save": "saving",
}


def __getattr__(name: str) -> Any:
    if name in _LAZY_MODULES:
        return interrupts.import_whole(f"maxent.{name}")
    if name in _MODULE_OF_LAZY_NAME:
        return getattr(interrupts.import_whole(f"maxent.{_MODULE_OF_LAZY_NAME[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
