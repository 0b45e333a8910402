"""The policy file."""

import json
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from rlbench.errors import InputError
from rlbench.policies.policy import PolicyData

FORMAT = 1
FILE_NAME = "policy.safetensors"


def encode(policy: PolicyData) -> bytes:
    # One metadata key, because safetensors writes several in no fixed order.
    header = json.dumps({"format": FORMAT, "policy": policy.spec}, sort_keys=True, allow_nan=False)
    arrays = {name: np.asarray(array, order="C") for name, array in policy.arrays.items()}
    return safetensors.numpy.save(arrays, metadata={"rlbench": header})


def read(path: str | Path) -> PolicyData:
    """From a run folder or a policy file."""
    path = Path(path).expanduser()
    if path.is_dir():
        path = path / FILE_NAME
    if not path.is_file():
        raise InputError(f"{path}: no such policy. Give a run folder or a policy file.")
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            header = json.loads((file.metadata() or {})["rlbench"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        newer, spec = header["format"] > FORMAT, header.get("policy")
    except (safetensors.SafetensorError, KeyError, ValueError, TypeError, OSError) as error:
        raise InputError(f"{path}: damaged, or not an rlbench policy ({error}).") from None
    if newer:
        raise InputError(
            f"{path}: has format {header['format']}, and this rlbench reads up to {FORMAT}. "
            "Upgrade rlbench."
        )
    if isinstance(spec, dict) and spec.get("kind") == "world_model":
        spec.setdefault("action_repeat", 1)  # the first files lack it
    return PolicyData(spec, arrays)
