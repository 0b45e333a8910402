"""Checkpoints: a tree of plain values and arrays in one checksummed file, with no pickle of ours.

`checkpoint/<number>.npz` holds the arrays, and the tree as JSON that refers to them. The two
newest files are kept, so that a damaged one has a fallback.
"""

import json
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from rlbench.errors import InputError, RunError
from rlbench.system.atomic import replacing

KEPT = 2
_DAMAGE = (zipfile.BadZipFile, zlib.error, OSError, EOFError, ValueError, KeyError, RuntimeError)


def files(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted((p for p in folder.glob("*.npz") if p.stem.isdigit()), key=lambda p: int(p.stem))


def save(folder: Path, state: Any) -> None:
    arrays: dict[str, Any] = {}
    tree = json.dumps(_encode(state, arrays))
    folder.mkdir(exist_ok=True)
    older = files(folder)
    number = int(older[-1].stem) + 1 if older else 1
    with replacing(folder / f"{number:06d}.npz") as file:
        np.savez(file, tree=np.frombuffer(tree.encode(), np.uint8), **arrays)
    for path in older[: len(older) + 1 - KEPT]:
        path.unlink()


def size(state: Any) -> int:
    """About how many bytes a state takes on disk."""
    arrays: dict[str, Any] = {}
    return len(json.dumps(_encode(state, arrays))) + sum(a.nbytes for a in arrays.values())


def load(folder: Path, warn: Callable[[str], None]) -> Any:
    """The newest state that is whole, or None if none was ever saved."""
    damaged: list[Path] = []
    for path in reversed(files(folder)):
        try:
            with path.open("rb") as file, np.load(file) as archive:
                arrays = {name: archive[name] for name in archive.files}
            state = _decode(json.loads(arrays["tree"].tobytes()), arrays)
        except _DAMAGE:
            damaged.append(path)
            continue
        for bad in damaged:  # out of the rotation, or it would push out the good one
            bad.rename(bad.with_suffix(".damaged"))
            warn(f"Checkpoint {bad.name} was damaged, so the run went on from {path.name}.")
        return state
    if damaged:
        raise RunError(
            f"{folder}: every checkpoint is damaged. Restore one from a backup, or start again "
            "with fresh=true."
        )
    return None


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    """Scalars stay as they are; all else becomes a [tag, content] pair."""

    def keep(array: np.ndarray) -> str:
        if array.dtype.hasobject:
            raise InputError("state(): arrays of Python objects cannot be saved.")
        arrays[name := f"a{len(arrays)}"] = array
        return name

    if isinstance(value, np.generic):
        return ["scalar", keep(np.asarray(value))]
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        return ["array", keep(value)]
    if isinstance(value, bytes):
        return ["bytes", keep(np.frombuffer(value, np.uint8))]
    if isinstance(value, dict):
        return ["dict", [[_encode(k, arrays), _encode(v, arrays)] for k, v in value.items()]]
    if isinstance(value, list | tuple):
        tag = "list" if isinstance(value, list) else "tuple"
        return [tag, [_encode(item, arrays) for item in value]]
    if isinstance(value, np.random.Generator):
        return ["generator", _encode(value.bit_generator.state, arrays)]
    if type(value).__module__.startswith("torch") and hasattr(value, "detach"):
        return ["tensor", keep(value.detach().cpu().numpy())]
    raise InputError(
        f"state(): a {type(value).__name__} cannot be saved. Use numbers, strings, bytes, arrays, "
        "tensors and NumPy generators, in dicts, lists and tuples."
    )


def _decode(node: Any, arrays: dict[str, np.ndarray]) -> Any:
    if not isinstance(node, list):
        return node
    tag, content = node
    match tag:
        case "dict":
            return {_decode(key, arrays): _decode(value, arrays) for key, value in content}
        case "list" | "tuple":
            items = [_decode(item, arrays) for item in content]
            return items if tag == "list" else tuple(items)
        case "generator":
            state = _decode(content, arrays)
            kinds = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}
            bits = kinds[state["bit_generator"]]()
            bits.state = state
            return np.random.Generator(bits)
        case "tensor":
            import torch

            return torch.from_numpy(arrays[content])
        case "bytes":
            return arrays[content].tobytes()
    return arrays[content][()] if tag == "scalar" else arrays[content]
