"""The policy file, and the policy that users get from it."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from rlbench import registry
from rlbench.envs import contract, spaces
from rlbench.errors import InputError
from rlbench.policies.policy import PolicyData

FORMAT = 2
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
    migrate = registry.load("runs.migrate:policy")  # It lies above this package.
    policy: PolicyData = migrate(PolicyData(spec, arrays), header["format"])
    return policy


class LoadedPolicy:
    """A trained policy, playing one episode at a time or a batch of them side by side."""

    def __init__(self, data: PolicyData) -> None:
        self._policy = data.build()
        self._space = spaces.from_json(data.spec["observation_space"])
        self._choices = spaces.choices(spaces.from_json(data.spec["action_space"]))
        self._team = data.spec["kind"] == "team"
        network = data.spec.get("network")
        self._recurrent = not network or network["type"] == "rnn" or network.get("recurrent")
        self.reset()

    def reset(self) -> None:
        """Clear the recurrent state, of every row. Call this at the start of every episode."""
        self._lanes, self._has_acted = np.arange(1), False
        self._policy.start(np.zeros_like(self._lanes))

    def act(self, observation: Any, infos: Any = None) -> Any:
        """The action for `env.step`. With several agents, PettingZoo's dicts in and out.

        An `action_mask` in the observation or in `infos` is obeyed.
        """
        actions = self._act([observation], [infos or {}])
        if self._team:
            return self._policy.team.unpack(actions[0], observation)
        return actions[0] if isinstance(actions[0], np.ndarray) else actions[0].item()

    def act_batch(self, observations: Any, infos: Any = None) -> Any:
        """`act` with a leading batch axis on every array, in and out, as a vector env has them.

        Each row has a recurrent state of its own. A list of single observations will do too.
        """
        is_array = isinstance(self._space, spaces.LEAVES)
        rows = _rows(np.asarray(observations) if is_array else observations)
        if not len(rows):
            raise ValueError("act_batch: got no observations.")
        masks = _masks(infos or {}) if not isinstance(infos, list) else infos
        actions = self._act(rows, _rows(masks) if masks else [{}] * len(rows))
        if not self._team:
            return actions
        by_row = [self._policy.team.unpack(row, rows[0]) for row in actions]
        return {agent: np.array([row[agent] for row in by_row]) for agent in by_row[0]}

    @property
    def messages(self) -> dict[str, np.ndarray]:
        """What each agent said in the last `act`. Empty if the policy has no channel."""
        return self._policy.messages_by_name() if self._team else {}

    def _act(self, rows: Sequence[Any], infos: Sequence[Any]) -> np.ndarray:
        if self._team:
            batch = self._policy.team.pack(rows, infos)
        else:
            batch = spaces.stack(self._space, rows)
            self._policy.allowed = self._allowed(rows, infos)
        if len(rows) != len(self._lanes):
            if self._recurrent and self._has_acted:
                raise ValueError(
                    f"This policy remembers {len(self._lanes)} episode(s), and got {len(rows)} "
                    "observation(s). Call reset() before changing the size of the batch."
                )
            self._lanes = np.arange(len(rows))
            self._policy.start(np.zeros_like(self._lanes))
        self._has_acted = True
        return np.array(self._policy.act(batch, self._lanes).actions)

    def _allowed(self, rows: Sequence[Any], infos: Sequence[Any]) -> np.ndarray | None:
        if not self._choices:
            return None
        allowed = np.ones((len(rows), self._choices), bool)
        for row, seen, info in zip(allowed, rows, infos, strict=True):
            if (mask := contract.action_mask(seen, info)) is not None and len(mask) == len(row):
                row[:] = mask
        return allowed


def _rows(batch: Any) -> Sequence[Any]:
    """Arrays with a leading axis, perhaps in dicts and tuples, as one value for each row."""
    if isinstance(batch, dict):
        return [dict(zip(batch, row, strict=True)) for row in _rows(tuple(batch.values()))]
    if isinstance(batch, tuple):
        return list(zip(*map(_rows, batch), strict=True))
    if not isinstance(batch, list) and not np.ndim(batch):
        raise ValueError(f"act_batch: needs a leading batch axis, and got {batch!r}. Use act.")
    return batch if isinstance(batch, list) else np.asarray(batch)  # type: ignore[return-value]


def _masks(infos: dict[str, Any]) -> dict[str, Any]:
    """The masks among a batch's infos, which may be by agent. The rest need have no batch axis."""
    parts = {key: _masks(part) for key, part in infos.items() if isinstance(part, dict)}
    own = {key: infos[key] for key in ("action_mask", "hears") if key in infos}
    return {key: part for key, part in parts.items() if part} | own
