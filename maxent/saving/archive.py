"""`save` and `load`, and the `.npz` file that holds a model's header and arrays."""

from __future__ import annotations

import io
import json
import os
import stat
import uuid
import zipfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from sklearn.utils.validation import check_is_fitted

from infotheory import InputError
from infotheory.internal import Array
from maxent.classifier.estimator import MaxEntClassifier
from maxent.designs.feature_functions import named_functions
from maxent.glm.estimator import GLM
from maxent.saving.header import ESTIMATORS, VERSION, put_together, take_apart, version_of

_Function: TypeAlias = Callable[[Any, Any], object]

# Read and write permission for all, which the umask then narrows, and for the owner alone.
_ANYONE = 0o666
_OWNER = 0o600


def save(model: MaxEntClassifier | GLM, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to one file. If that fails, what was at `path` stays whole.

    Parameters
    ----------
    model : MaxEntClassifier or GLM
        After `fit`. Feature functions are code, and are not saved: pass them to `load`.
    path : str or path
        The file, which is a NumPy `.npz` archive. No suffix is added.

    Raises
    ------
    InputError
        If `load` would not give the model back as it is. Then nothing is written.

    Examples
    --------
    >>> import tempfile
    >>> model = MaxEntClassifier().fit(["win cash", "see you"], ["spam", "ham"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, f"{folder}/spam.npz")
    ...     os.listdir(folder)
    ['spam.npz']
    """
    if type(model) not in ESTIMATORS.values():
        raise InputError(
            f"model must be a MaxEntClassifier or a GLM, not a {type(model).__name__}."
        )
    check_is_fitted(model, "coef_")
    header, arrays = take_apart(model)
    try:
        text = json.dumps(header).encode()
        put_together(json.loads(text), arrays)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"This model cannot be saved ({error}). If it was changed since its fit, or its last "
            "fit failed, fit it again."
        ) from None
    _write_members(Path(path).resolve(), {"header": np.frombuffer(text, np.uint8), **arrays})


def load(
    path: str | os.PathLike[str],
    features: _Function | Sequence[_Function] | Mapping[Any, _Function] | None = None,
) -> MaxEntClassifier | GLM:
    """Read a model that `save` wrote. It runs no code from the file.

    Parameters
    ----------
    path : str or path
        The file.
    features : function, or a list or dict of functions, optional
        The feature functions of a classifier that was fitted with them, and only of such a one.

    Returns
    -------
    MaxEntClassifier or GLM
        The fitted model.

    Raises
    ------
    InputError
        If the file is damaged, is not a saved model, or is of a newer format.

    Examples
    --------
    >>> import tempfile
    >>> model = MaxEntClassifier().fit(["win cash", "see you"], ["spam", "ham"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, f"{folder}/spam.npz")
    ...     load(f"{folder}/spam.npz").predict(["cash"]).tolist()
    ['spam']
    """
    content = Path(path).read_bytes()
    try:
        arrays = _read_members(content)
        header = json.loads(arrays.pop("header").tobytes())
        version = version_of(header)
        model = put_together(header, arrays) if version == VERSION else None
    except Exception as error:  # The parsers of zip, npy, JSON and dates raise all kinds.
        raise InputError(f"{path} is not a saved maxent model, or is damaged ({error}).") from None
    if model is None:
        raise InputError(f"{path} has format version {version}, which is newer. Upgrade maxent.")
    if (model.encoder_.kind == "functions") != (features is not None):
        raise InputError("Pass features= to load exactly if the model was fitted with them.")
    if features is not None:
        model.features = _as_fitted(features, model.encoder_.names)
    return model


def _as_fitted(features: Any, names: list[Any]) -> Any:
    """The functions with these names, in this order."""
    functions = named_functions(features)
    if functions is None:  # One function, which names its features as it is called.
        return features
    if not set(names) <= set(functions):
        raise InputError(f"features must include those that the model was fitted with: {names}.")
    return {name: functions[name] for name in names}


def _read_members(content: bytes) -> dict[str, Array]:
    """Each is read whole first. `np.load` may stop before the end, where its checksum is tested."""
    members = {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            member = io.BytesIO(archive.read(name))
            members[name.removesuffix(".npy")] = np.lib.format.read_array(
                member, allow_pickle=False
            )
    return members


def _write_members(target: Path, members: dict[str, Any]) -> None:
    """Into a new file, which nobody may read who could not read the old one, and then rename it."""
    old = target.stat() if target.exists() else None
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    mode = _ANYONE if old is None else old.st_mode & _OWNER
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            np.savez(file, **members)
            file.flush()
            os.fsync(file.fileno())
        if old is not None:
            _copy_permissions(old, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _copy_permissions(old: os.stat_result, path: Path) -> None:
    mode = stat.S_IMODE(old.st_mode)
    if path.stat().st_gid != old.st_gid:
        try:
            os.chown(path, -1, old.st_gid)
        except OSError:  # The group's rights would go to another group.
            mode &= ~stat.S_IRWXG
    path.chmod(mode)
