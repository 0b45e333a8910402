"""Another library's objects in a checkpoint: a pickle, with the version that wrote it."""

import functools
import pickle
from importlib.metadata import version
from typing import Any

from rlbench.errors import RunError

_version = functools.cache(version)


def freeze(package: str, value: Any) -> dict[str, Any]:
    return {"version": _version(package), "pickle": pickle.dumps(value, protocol=5)}


def thaw(package: str, state: dict[str, Any]) -> Any:
    try:
        return pickle.loads(state["pickle"])
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise RunError(
            f"The checkpoint was written with {package} {state['version']}, and "
            f"{_version(package)} cannot read it ({error}). "
            f"Run: pip install {package}=={state['version']}"
        ) from None
