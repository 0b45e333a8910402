"""Demonstrations, and the backward curriculum on them (Salimans and Chen 2018).

A file is a JSON list of [state, each agent's action, each agent's reward, next state].
"""

import dataclasses
import json
from typing import Any

import numpy as np

from rlbench.algos.comm.settings import CommSettings
from rlbench.envs.factory import build_env
from rlbench.envs.native.team_base import DemonstrableEnv
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError, MismatchError
from rlbench.rollout.collect import Trajectory
from rlbench.system import textfile

MAX_BYTES = 20_000_000
FIELDS = ("state", "actions", "rewards", "next_state")


def simulator_for(env: EnvSettings, key: str) -> DemonstrableEnv:
    """Return the task's simulator, or refuse `key` if that cannot start from a given state."""
    if not isinstance(world := build_env(env), DemonstrableEnv):
        raise MismatchError(
            f"{key}: demonstrations need a task that can start from a given state, such as "
            "env=gathering, on its native backend and without wrappers or tasks."
        )
    return world


def read(path: str, world: DemonstrableEnv) -> list[np.ndarray]:
    """Check a file, and return one array per field, with a row per step."""
    try:
        entries = json.loads(textfile.read_bytes(path, MAX_BYTES))
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}.") from None
    if not isinstance(entries, list) or not entries:
        raise InputError(f"{path}: must be a list of steps, each [{', '.join(FIELDS)}].")
    for index, entry in enumerate(entries):
        if not isinstance(entry, list) or len(entry) != len(FIELDS):
            raise InputError(f"{path}, entry {index}: must be [{', '.join(FIELDS)}].")
        faults = [
            world.state_fault(entry[0]),
            _actions_fault(entry[1], *world.team.masks.shape),
            _rewards_fault(entry[2], len(world.team.agents)),
            world.state_fault(entry[3]),
        ]
        if index and not faults[0] and entry[0] != entries[index - 1][3]:
            faults[0] = "differs from the next_state of the entry before"
        for field, fault in zip(FIELDS, faults, strict=True):
            if fault:
                raise InputError(f"{path}, entry {index}, {field}: {fault}.")
    columns = zip(FIELDS, zip(*entries, strict=True), strict=True)
    return [np.array(column, float if field == "rewards" else int) for field, column in columns]


def _are_numbers(value: Any, count: int) -> bool:
    is_list = isinstance(value, list) and len(value) == count
    return is_list and all(type(item) in (int, float) for item in value)


def _actions_fault(value: Any, agents: int, actions: int) -> str | None:
    good = _are_numbers(value, agents) and all(action in range(actions) for action in value)
    return None if good else f"must be {agents} actions from 0 to {actions - 1}; got {value!r:.40}"


def _rewards_fault(value: Any, agents: int) -> str | None:
    good = _are_numbers(value, agents) and all(abs(reward) < 1e30 for reward in value)
    return None if good else f"must be {agents} finite numbers; got {value!r:.40}"


class Curriculum:
    """Episodes start near the demonstration's end, then ever earlier, and at last as usual."""

    def __init__(self, settings: CommSettings, env: EnvSettings) -> None:
        self.usual = env
        self.world = simulator_for(env, "algo.demonstration")
        columns = read(str(settings.demonstration), self.world)
        self.states, self.actions, self.rewards, self.next_states = columns
        self.stride = settings.curriculum_stride
        self.stage_length = settings.curriculum_iterations

    def env(self, iteration: int) -> EnvSettings:
        """Return the environment whose episodes start where this iteration's should."""
        start = self._start(iteration // self.stage_length)
        if start == 0:
            return self.usual
        kwargs = self.usual.kwargs | {"start": self.states[start].tolist()}
        return dataclasses.replace(self.usual, kwargs=kwargs, max_steps=len(self.states) - start)

    def newly_shown(self, iteration: int) -> Trajectory | None:
        """As a stage begins, the steps that it adds to the tail. So each enters the replay once."""
        stage, within = divmod(iteration, self.stage_length)
        rows = np.arange(self._start(stage), self._start(stage - 1))
        if within or not len(rows):
            return None
        actions = self.actions[rows]
        never = np.zeros(len(rows), dtype=bool)
        return Trajectory(
            observations=self.world.observe(self.states[rows]),
            actions=actions,
            rewards=self.rewards[rows],
            next_observations=self.world.observe(self.next_states[rows]),
            terminated=never,
            success=never,
            extras={"symbols": np.zeros_like(actions)},
            steps_left=np.arange(len(rows), 0, -1),
            lane=np.zeros_like(rows),
            age=rows,
            ended=never,
        )

    def _start(self, stage: int) -> int:
        return max(len(self.states) - (stage + 1) * self.stride, 0)
