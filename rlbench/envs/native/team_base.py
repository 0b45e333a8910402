"""What native multi-agent simulators share."""

from abc import abstractmethod
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Dict, Discrete

from rlbench.envs.batch import Batch, EnvInfo, Step
from rlbench.envs.native.base import NativeEnv
from rlbench.envs.teams import Team


class NativeTeamEnv(NativeEnv):
    """A simulator of several agents with equal spaces and discrete actions."""

    adapter = "envs.native.parallel:NativeParallelEnv"
    fps = 2  # of videos
    lanes_per_task = 256
    common_reward = False  # whether the team's reward is its agents' mean, and not their sum
    loudness: np.ndarray | None = None  # of each agent's last message, from 0 to 1, for `picture`

    def __init__(self, agents: list[str], observation_space: Space[Any], actions: int) -> None:
        self.observation_space = Dict([(agent, observation_space) for agent in agents])
        self.action_space = Dict([(agent, Discrete(actions)) for agent in agents])
        self.team = Team(self.observation_space, self.action_space)

    def info(self) -> EnvInfo:
        agents = tuple(self.team.agents)
        return EnvInfo(self.observation_space, self.action_space, self.max_steps, agents)

    def step(self, actions: Batch, lanes: np.ndarray) -> Step:
        """`advance` gives the sum of the agents' rewards as the team's."""
        step = super().step(actions, lanes)
        if self.common_reward:
            return step._replace(rewards=step.rewards / len(self.team.agents))
        return step

    @abstractmethod
    def picture(self) -> np.ndarray:
        """Lane 0 as RGB bytes."""


class DemonstrableEnv(NativeTeamEnv):
    """A team's task whose state is a list of whole numbers, so that episodes can be stored.

    Its constructor takes such a list as `start`, and `state` holds one row for each lane.
    """

    first_state: list[int]
    state: np.ndarray

    @abstractmethod
    def observe(self, states: np.ndarray) -> Batch:
        """What the team sees in each of these states."""

    @staticmethod
    @abstractmethod
    def state_fault(state: object) -> str | None:
        """What is wrong with a state, if anything."""
