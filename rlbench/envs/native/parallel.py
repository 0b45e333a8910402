"""One lane of a native multi-agent simulator as a PettingZoo ParallelEnv."""

import copy
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv

from rlbench.envs.batch import Batch
from rlbench.envs.native.adapters import LANE


class NativeParallelEnv(ParallelEnv):
    """A team's simulator behind PettingZoo's parallel interface."""

    def __init__(self, native: Any) -> None:
        self.native, self.max_cycles = native, native.max_steps
        self.metadata = {
            "name": type(native).__name__,
            "render_modes": ["rgb_array"],
            "render_fps": native.fps,
        }
        self.render_mode = "rgb_array"
        self.possible_agents = list(native.team.agents)
        self.agents: list[str] = []
        self.observation_spaces = copy.deepcopy(native.team.observation_spaces)
        self.action_spaces = copy.deepcopy(native.team.action_spaces)
        self._rng = np.random.default_rng()

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        if seed is None:
            seed = int(self._rng.integers(2**31))
        self._rng, self.agents = np.random.default_rng(seed), list(self.possible_agents)
        return self._by_agent(self.native.reset(np.array([seed])))

    def step(self, actions: dict[str, int]) -> tuple[Any, Any, Any, Any, Any]:
        agents = self.possible_agents
        step = self.native.step(np.array([[actions[agent] for agent in agents]]), LANE)
        terminated, truncated = bool(step.terminated[0]), bool(step.truncated[0])
        self.agents = [] if terminated or truncated else self.agents
        observations, infos = self._by_agent(step.observations)
        rewards = dict(zip(agents, step.agent_rewards[0].tolist(), strict=True))
        ends = dict.fromkeys(agents, terminated), dict.fromkeys(agents, truncated)
        return observations, rewards, *ends, infos

    def render(self) -> np.ndarray:
        picture: np.ndarray = self.native.picture()
        return picture

    def _by_agent(self, batch: Batch) -> tuple[Any, Any]:
        observations, infos = {}, {}
        for index, (agent, space) in enumerate(self.observation_spaces.items()):
            values = batch["features"][0, index].reshape(space.shape)
            observations[agent] = (
                (255 * values + 0.5).astype(np.uint8) if space.dtype == np.uint8 else values
            )
            heard = np.array(self.possible_agents)[batch["hears"][0, index]].tolist()
            infos[agent] = {"action_mask": batch["masks"][0, index].astype(np.int8), "hears": heard}
            if "new" in batch:
                infos[agent] |= {"new": batch["new"][0, index], "idle": ~batch["present"][0, index]}
        return observations, infos
