"""Plain data, as JSON and YAML hold it."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from rlbench.usercode.arguments import tag_of


def strict(value: Any) -> Any:
    """Return plain JSON values: NumPy's become Python's, and NaN and infinities null."""
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def flatten(config: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value of nested dicts, by its dotted key. A tagged argument is one value."""
    for key, value in config.items():
        if isinstance(value, dict) and not tag_of(value):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
