"""Episodes written out step by step: traces to read, and demonstrations to learn from."""

import contextlib
import itertools
import json
from pathlib import Path
from typing import IO, Any

import numpy as np
from gymnasium.spaces import flatdim

from rlbench.envs import info_numbers, spaces
from rlbench.envs.batch import Batch, Step
from rlbench.envs.factory import build_env
from rlbench.envs.settings import EnvSettings
from rlbench.policies.policy import Decision, Policy, PolicyData
from rlbench.rollout.adaptation import as_scored
from rlbench.rollout.play import Observer, play_on
from rlbench.rollout.shaping import Shaping
from rlbench.system.atomic import replacing
from rlbench.system.plain import strict


def write_trace(
    env: EnvSettings, data: PolicyData, seeds: np.ndarray, path: Path, bound: Shaping
) -> None:
    """Write one JSON line per step. With several agents, each field is a dict by agent."""
    policy = data.build()
    simulator = build_env(env, policy.view and policy.view._replace(every=1))
    with contextlib.closing(simulator), replacing(path) as file:
        for episode, (seed, own) in enumerate(zip(seeds, as_scored(env, data, seeds), strict=True)):
            if own is not data:
                policy = own.build()
            observer = _line_writer(file, policy, episode)
            play_on(simulator, policy, np.array([seed]), np.zeros(1, np.int64), bound, observer)


def _line_writer(file: IO[bytes], policy: Policy, episode: int) -> Observer:
    steps = itertools.count()

    def write(_: np.ndarray, seen: Batch, decision: Decision, step: Step) -> None:
        fields = _fields if step.agent_rewards is None else _team_fields
        row = {"episode": episode, "step": next(steps)} | fields(
            policy, seen, decision.actions, step
        )
        if numbers := info_numbers.of_first_lane(step.info):
            row["info"] = numbers
        file.write(json.dumps(strict(row)).encode() + b"\n")

    return write


def _fields(_: Any, seen: Batch, actions: Batch, step: Step) -> dict[str, Any]:
    return {"observations": spaces.take(seen, 0), "actions": actions[0], "rewards": step.rewards[0]}


def _team_fields(policy: Any, seen: Batch, actions: Batch, step: Step) -> dict[str, Any]:
    team = policy.team
    acting = {agent: i for i, agent in enumerate(team.agents) if seen["acting"][0, i]}
    sizes = {agent: flatdim(space) for agent, space in team.observation_spaces.items()}
    assert step.agent_rewards is not None
    return {
        "observations": {a: seen["features"][0, i, : sizes[a]] for a, i in acting.items()},
        "actions": team.unpack(actions[0], acting),
        "rewards": {agent: step.agent_rewards[0, i] for agent, i in acting.items()},
        "messages": {a: said for a, said in policy.messages_by_name().items() if a in acting},
    }


def write_demonstration(env: EnvSettings, data: PolicyData, seed: int, path: Path) -> None:
    """Write one episode of a `DemonstrableEnv`, in the form that `algo.demonstration` reads."""
    simulator: Any = build_env(env)
    entries: list[Any] = []

    def observer(_: np.ndarray, __: Batch, decision: Decision, step: Step) -> None:
        assert step.agent_rewards is not None
        before = entries[-1][3] if entries else simulator.first_state
        actions = decision.actions[0]
        rewards = step.agent_rewards[0]
        entries.append(strict([before, actions, rewards, simulator.state[0]]))

    with contextlib.closing(simulator):
        play_on(simulator, data.build(), np.array([seed]), np.zeros(1, np.int64), observer=observer)
    with replacing(path) as file:
        file.write(("[\n" + ",\n".join(map(json.dumps, entries)) + "\n]\n").encode())
