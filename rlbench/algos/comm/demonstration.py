"""Demonstrations of Gathering, and the backward curriculum (Salimans and Chen 2018).

A file is a JSON list of [state, [action 1, action 2], [reward 1, reward 2], next state].
"""

import dataclasses
import json
from typing import TYPE_CHECKING, Any

import numpy as np

from rlbench import textfile
from rlbench.algos.comm.experience import Packing, pack
from rlbench.envs.native.gathering import MOVES, Gathering
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError, MismatchError

if TYPE_CHECKING:
    from rlbench.algos.comm.settings import CommSettings

MAX_BYTES = 20_000_000
FIELDS = ("state", "actions", "rewards", "next_state")


def check_env(env: EnvSettings, key: str) -> None:
    if env.id != "rlbench/Gathering" or env.backend != "native" or env.tasks:
        raise MismatchError(
            f"{key}: demonstrations start episodes from a given state, which only env=gathering "
            "can do, on its native backend and without wrappers or tasks."
        )


def read(path: str) -> list[np.ndarray]:
    """One array per field, with a row per step."""
    text = textfile.read(path, MAX_BYTES)
    try:
        entries = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}.") from None
    if not isinstance(entries, list) or not entries:
        raise InputError(f"{path}: must be a list of steps, each [{', '.join(FIELDS)}].")
    for index, entry in enumerate(entries):
        if not isinstance(entry, list) or len(entry) != len(FIELDS):
            raise InputError(f"{path}, entry {index}: must be [{', '.join(FIELDS)}].")
        faults = [
            Gathering.state_fault(entry[0]),
            _actions_fault(entry[1]),
            _rewards_fault(entry[2]),
            Gathering.state_fault(entry[3]),
        ]
        if index and not faults[0] and entry[0] != entries[index - 1][3]:
            faults[0] = "differs from the next_state of the entry before"
        for field, fault in zip(FIELDS, faults, strict=True):
            if fault:
                raise InputError(f"{path}, entry {index}, {field}: {fault}.")
    columns = zip(*entries, strict=True)
    return [
        np.array(c, float if f == "rewards" else int) for f, c in zip(FIELDS, columns, strict=True)
    ]


def _is_pair(value: Any) -> bool:
    return (
        isinstance(value, list) and len(value) == 2 and all(type(v) in (int, float) for v in value)
    )


def _actions_fault(value: Any) -> str | None:
    good = _is_pair(value) and all(action in range(len(MOVES)) for action in value)
    return None if good else f"must be two moves from 0 to {len(MOVES) - 1}; got {value!r:.40}"


def _rewards_fault(value: Any) -> str | None:
    good = _is_pair(value) and all(abs(reward) < 1e30 for reward in value)
    return None if good else f"must be two finite numbers; got {value!r:.40}"


class Curriculum:
    """Episodes start near the demonstration's end, then ever earlier, and at last as usual."""

    def __init__(self, settings: "CommSettings", env: EnvSettings) -> None:
        self.states, self.actions, self.rewards, self.next_states = read(
            str(settings.demonstration)
        )
        self.stride, self.stage_length = settings.curriculum_stride, settings.curriculum_iterations
        self.usual = env

    def env(self, iteration: int) -> EnvSettings:
        start = self._start(iteration // self.stage_length)
        if start == 0:
            return self.usual
        kwargs = self.usual.kwargs | {"start": self.states[start].tolist()}
        return dataclasses.replace(self.usual, kwargs=kwargs, max_steps=len(self.states) - start)

    def newly_shown(self, iteration: int, packing: Packing) -> dict[str, np.ndarray] | None:
        """As a stage begins, the steps that it adds to the tail. So each enters the replay once."""
        stage, within = divmod(iteration, self.stage_length)
        rows = np.arange(self._start(stage), self._start(stage - 1))
        if within or not len(rows):
            return None
        world, actions = Gathering(**self.usual.kwargs), self.actions[rows]
        steps = {
            "seen": world.observe(self.states[rows]),
            "next": world.observe(self.next_states[rows]),
        }
        steps |= {
            "actions": actions,
            "symbols": np.zeros_like(actions),
            "rewards": self.rewards[rows],
        }
        return pack(steps, np.array([len(rows)]), packing)

    def _start(self, stage: int) -> int:
        return max(len(self.states) - (stage + 1) * self.stride, 0)
