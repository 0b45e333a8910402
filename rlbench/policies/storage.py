"""The policy file, and the policy that users get from it."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from rlbench.envs import contract, spaces
from rlbench.errors import InputError
from rlbench.policies.policy import PolicyData

FORMAT = 1
FILE_NAME = "policy.safetensors"
_LANE = np.zeros(1, dtype=np.int64)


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


class LoadedPolicy:
    """A trained policy, playing one episode at a time."""

    def __init__(self, data: PolicyData) -> None:
        self._policy = data.build()
        self._space = spaces.from_json(data.spec["observation_space"])
        self._choices = spaces.choices(spaces.from_json(data.spec["action_space"]))
        self._team = data.spec["kind"] == "team"
        self.reset()

    def reset(self) -> None:
        """Clear the recurrent state. Call this at the start of every episode."""
        self._policy.start(_LANE)

    def act(self, observation: Any, infos: Any = None) -> Any:
        """The action for `env.step`. With several agents, PettingZoo's dicts in and out.

        An `action_mask` in the observation or in `infos` is obeyed.
        """
        if self._team:
            return self._policy.act_by_name(observation, infos or {})
        mask = contract.action_mask(observation, infos or {})
        self._policy.allowed = None if mask is None or len(mask) != self._choices else mask[None]
        action = self._policy.act(spaces.stack(self._space, [observation]), _LANE).actions[0]
        return action if isinstance(action, np.ndarray) else action.item()

    @property
    def messages(self) -> dict[str, np.ndarray]:
        """What each agent said in the last `act`. Empty if the policy has no channel."""
        return self._policy.messages_by_name() if self._team else {}
