"""The policy file, and the policy that users get from it."""

import json
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from rlbench import registry
from rlbench.envs import contract, masks, spaces
from rlbench.errors import InputError
from rlbench.policies.policy import PolicyData

FORMAT = 2
FILE_NAME = "policy.safetensors"
RECURRENT = ("rnn", "hebbian")  # the types of network that always carry a state


def encode(policy: PolicyData) -> bytes:
    """Return the content of a policy's file."""
    # One metadata key, because safetensors writes several in no fixed order.
    header = json.dumps({"format": FORMAT, "policy": _in_order(policy.spec)})
    arrays = {name: np.asarray(array, order="C") for name, array in policy.arrays.items()}
    return safetensors.numpy.save(arrays, metadata={"rlbench": header})


def _in_order(spec: dict[str, Any]) -> dict[str, Any]:
    """Sort the keys, but not a module's arguments, whose order may be that of its layers."""
    return {
        key: _in_order(value) if isinstance(value, dict) and key != "kwargs" else value
        for key, value in sorted(spec.items())
    }


def read(path: str | Path) -> PolicyData:
    """Return the policy of a run folder or a policy file."""
    path = Path(path).expanduser()
    if path.is_dir():
        path = path / FILE_NAME
    if not path.is_file():
        raise InputError(f"{path}: no such policy. Give a run folder or a policy file.")
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            header = json.loads((file.metadata() or {})["rlbench"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        newer = header["format"] > FORMAT
    except (safetensors.SafetensorError, KeyError, ValueError, TypeError, OSError) as error:
        raise InputError(f"{path}: damaged, or not an rlbench policy ({error}).") from None
    if newer:
        raise InputError(
            f"{path}: has format {header['format']}, and this rlbench reads up to {FORMAT}. "
            "Upgrade rlbench."
        )
    migrate = registry.load("runs.migrate:policy")  # It lies above this package.
    policy: PolicyData = migrate(PolicyData(header.get("policy"), arrays), header["format"])
    return policy


class LoadedPolicy:
    """A trained policy, playing one episode at a time or a batch of them side by side."""

    def __init__(self, data: PolicyData) -> None:
        self._policy = data.build()
        self._space = spaces.from_json(data.spec["observation_space"])
        self._action_space = spaces.from_json(data.spec["action_space"])
        self._needs_masks = data.needs_masks
        self._team = data.spec["kind"] == "team"
        network = data.spec.get("network")
        self._recurrent = not network or network["type"] in RECURRENT or network.get("recurrent")
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        """Clear the recurrent state of every row. Call this at the start of every episode.

        Args:
            seed: The seed from which a policy that samples its actions draws them. Row i of a
                batch uses `seed + i`. With the seed of a test episode, the policy plays that
                episode as it did in the test. With `None`, the seed is random.
        """
        if seed is not None and (not isinstance(seed, int | np.integer) or seed < 0):
            raise ValueError(f"reset: the seed must be None or an integer from 0 up; got {seed!r}.")
        self._next_seed = secrets.randbits(62) if seed is None else int(seed)
        self._lanes = np.arange(0)

    def act(self, observation: Any, infos: Any = None) -> Any:
        """Choose an action.

        Args:
            observation: As the environment returns it. For a team, PettingZoo's dict by agent.
            infos: The `info` that came with it. An `action_mask` in either argument is obeyed.

        Returns:
            The action for `env.step`. For a team, a dict by agent.

        Raises:
            ValueError: If the policy was trained with action masks, and gets none.
        """
        actions = self._act([observation], [infos or {}])
        if self._team:
            return self._policy.team.unpack(actions[0], observation)
        return actions[0] if isinstance(actions[0], np.ndarray) else actions[0].item()

    def act_batch(self, observations: Any, infos: Any = None) -> Any:
        """Choose an action for each of several episodes. Each row has its own recurrent state.

        Args:
            observations: Arrays with a leading batch axis, as a vector environment returns them,
                or a list of single observations.
            infos: The infos that came with them, in either form.

        Returns:
            The actions, with a leading batch axis. For a team, a dict of such arrays by agent.

        Raises:
            ValueError: If a needed mask is missing, or the batch of a recurrent policy changes
                its size without a `reset`.
        """
        is_array = isinstance(self._space, spaces.LEAVES)
        rows = _rows(np.asarray(observations) if is_array else observations)
        if not len(rows):
            raise ValueError("act_batch: got no observations.")
        needed = infos if isinstance(infos, list) else _needed_infos(infos or {})
        actions = self._act(rows, _rows(needed) if needed else [{}] * len(rows))
        if not self._team:
            return actions
        by_row = [self._policy.team.unpack(row, rows[0]) for row in actions]
        return {agent: np.array([row[agent] for row in by_row]) for agent in by_row[0]}

    @property
    def messages(self) -> dict[str, np.ndarray]:
        """What each agent said in the last `act`. It is empty if the policy has no channel."""
        return self._policy.messages_by_name() if self._team and len(self._lanes) else {}

    def _act(self, rows: Sequence[Any], infos: Sequence[Any]) -> np.ndarray:
        if self._team:
            batch = self._policy.team.pack(rows, infos)
        else:
            batch = spaces.stack(self._space, rows)
            self._policy.allowed = self._allowed(rows, infos)
        if self._needs_masks and not all(map(self._has_mask, rows, infos)):
            raise ValueError(
                "This policy was trained with an action mask and got none, so it would take "
                "actions that it knows nothing about. Call act(observation, info), or "
                "act(observation, {'action_mask': env.action_masks()}) if a method gives the mask. "
                "On a step that has none, give a mask of ones."
            )
        if len(rows) != len(self._lanes):
            self._start(len(rows))
        return np.array(self._policy.act(batch, self._lanes).actions)

    def _start(self, count: int) -> None:
        if self._recurrent and len(self._lanes):
            raise ValueError(
                f"This policy remembers {len(self._lanes)} episode(s), and got {count} "
                "observation(s). Call reset() before changing the size of the batch."
            )
        self._lanes = np.arange(count)
        self._policy.start(np.zeros_like(self._lanes))
        self._policy.seed_lanes(self._lanes, self._next_seed + self._lanes.astype(object))
        self._next_seed += count

    def _has_mask(self, seen: Any, info: Any) -> bool:
        """Return whether a row brings a mask. In a team, one agent's is enough."""
        pairs = [(seen[agent], info.get(agent)) for agent in seen] if self._team else [(seen, info)]
        return any(list(contract.given_masks(*pair)) for pair in pairs)

    def _allowed(self, rows: Sequence[Any], infos: Sequence[Any]) -> np.ndarray | None:
        choices = spaces.choices(self._action_space)
        if not choices:
            return None
        allowed = np.ones((len(rows), choices), bool)
        for row, seen, info in zip(allowed, rows, infos, strict=True):
            mask = masks.choose(self._action_space, contract.given_masks(seen, info))
            if mask is not None:
                row[:] = mask
        return allowed


def _rows(batch: Any) -> Sequence[Any]:
    """Split arrays with a leading axis, perhaps in dicts and tuples, into one value a row."""
    if isinstance(batch, dict):
        return [dict(zip(batch, row, strict=True)) for row in _rows(tuple(batch.values()))]
    if isinstance(batch, tuple):
        return list(zip(*map(_rows, batch), strict=True))
    if not isinstance(batch, list) and not np.ndim(batch):
        raise ValueError(f"act_batch: needs a leading batch axis, and got {batch!r}. Use act.")
    return batch if isinstance(batch, list) else np.asarray(batch)  # type: ignore[return-value]


def _needed_infos(infos: dict[str, Any]) -> dict[str, Any]:
    """Return what a policy reads of a batch's infos. The rest need have no batch axis."""
    by_agent = {key: _needed_infos(part) for key, part in infos.items() if isinstance(part, dict)}
    own = {key: infos[key] for key in (*contract.MASK_KEYS, "hears", "idle", "new") if key in infos}
    return {key: part for key, part in by_agent.items() if part} | own
