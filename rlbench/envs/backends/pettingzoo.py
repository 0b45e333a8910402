"""Any PettingZoo parallel environment as a BatchEnv with an agent axis."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Dict
from pettingzoo import AECEnv

from rlbench.envs import spaces
from rlbench.envs.backends.instance_batch import InstanceBatch
from rlbench.envs.batch import Batch, EnvInfo, Step
from rlbench.envs.teams import Team
from rlbench.errors import InputError


class PettingZooBatch(InstanceBatch):
    """One PettingZoo parallel environment per lane."""

    def describe(self, env: Any) -> EnvInfo:
        source = self.settings.entry_point
        if isinstance(env, AECEnv):
            raise InputError(
                f"env.entry_point: {source} makes a turn-based environment, and rlbench needs "
                "agents that act at once. Name its parallel_env, if it has one."
            )
        if not getattr(env, "possible_agents", None):
            raise InputError(
                f"env.entry_point: {source} does not make a PettingZoo ParallelEnv with "
                "possible_agents. For a single agent use env=gym."
            )
        agents = tuple(env.possible_agents)
        seen = Dict([(agent, env.observation_space(agent)) for agent in agents])
        done = Dict([(agent, env.action_space(agent)) for agent in agents])
        spaces.check_observable(seen)
        self.team = Team(seen, done)
        limit = self.settings.max_steps or getattr(
            getattr(env, "unwrapped", env), "max_cycles", None
        )
        return EnvInfo(seen, done, limit, agents)

    def first_batch(self, observations: Sequence[Any], infos: Sequence[Any]) -> Batch:
        return self.team.pack(observations, infos)

    def step(self, actions: Batch, lanes: np.ndarray) -> Step:
        envs = [self.envs[lane] for lane in lanes]
        by_name = [
            self.team.unpack(row, env.agents) for row, env in zip(actions, envs, strict=True)
        ]
        results = self.step_each(by_name, lanes)
        observations, rewards, terminations, _, infos = zip(*results, strict=True)

        def table(rows: Any, dtype: type) -> np.ndarray:
            return np.array([[row.get(a, 0) for a in self.team.agents] for row in rows], dtype)

        batch, by_agent = self.team.pack(observations, infos), table(rewards, float)
        batch["present"] &= ~table(terminations, bool)
        batch["acting"] = batch["present"] & table([dict.fromkeys(e.agents, 1) for e in envs], bool)
        team = by_agent.sum(axis=1)
        if self.settings.common_reward:
            team /= [max(len(row), 1) for row in rewards]
        over = np.array([not env.agents for env in envs])
        terminated = over & ~batch["present"].any(axis=1)
        out_of_time = [self.clocks[lane] == self.settings.max_steps for lane in lanes]
        truncated = (over & ~terminated) | out_of_time
        return Step(batch, self.marked(team, batch, lanes), terminated, truncated, None, by_agent)
