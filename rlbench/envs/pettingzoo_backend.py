"""Any PettingZoo parallel environment as a BatchEnv with an agent axis."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.spaces import Dict
from pettingzoo import AECEnv

from rlbench.envs import spaces
from rlbench.envs.batch import Batch, EnvInfo, Step
from rlbench.envs.instances import ENDLESS, Instances, never_ends
from rlbench.envs.teams import Team
from rlbench.errors import InputError

if TYPE_CHECKING:
    from rlbench.envs.settings import EnvSettings


class PettingZooBatch:
    def __init__(self, settings: "EnvSettings", kwargs: dict[str, Any]) -> None:
        self.settings, self.instances = settings, Instances(settings, kwargs)
        self.envs: list[Any] = []

    def info(self) -> EnvInfo:
        self.envs = self.envs or [self.instances.borrow()]
        env, source = self.envs[0], self.settings.entry_point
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

    def reset(self, seeds: np.ndarray) -> Batch:
        self.close()
        self.seeds, self.steps = seeds.tolist(), 0
        self.envs = [self.instances.borrow() for _ in self.seeds]
        self.endless = self.info().max_steps is None
        starts = []
        for env, seed in zip(self.envs, self.seeds, strict=True):
            try:
                starts.append(env.reset(seed=seed))
            except Exception as error:
                error.add_note(f"In the reset of the episode with seed {seed}.")
                raise
        batch = self.team.pack(*zip(*starts, strict=True))
        self.started_finite = spaces.finite_rows(batch["features"])
        return batch | {"features": np.nan_to_num(batch["features"])}

    def step(self, actions: Batch, lanes: np.ndarray) -> Step:
        self.steps += 1
        if self.endless and self.steps > ENDLESS:
            raise never_ends()
        envs, results = [self.envs[lane] for lane in lanes], []
        for env, lane, row in zip(envs, lanes, actions, strict=True):
            try:
                results.append(env.step(self.team.unpack(row, env.agents)))
            except Exception as error:
                error.add_note(f"In step {self.steps} of the episode with seed {self.seeds[lane]}.")
                raise
        observations, rewards, terminations, _, infos = zip(*results, strict=True)

        def table(rows: Any, dtype: type) -> np.ndarray:
            return np.array([[row.get(a, 0) for a in self.team.agents] for row in rows], dtype)

        batch, by_agent = self.team.pack(observations, infos), table(rewards, float)
        batch["present"] &= ~table(terminations, bool)
        batch["acting"] = batch["present"] & table([dict.fromkeys(e.agents, 1) for e in envs], bool)
        team = by_agent.sum(axis=1)
        if self.settings.common_reward:
            team /= [max(len(row), 1) for row in rewards]
        finite = spaces.finite_rows(batch["features"]) & (self.steps > 1 or self.started_finite)
        over = np.array([not env.agents for env in envs])
        terminated = over & ~batch["present"].any(axis=1)
        truncated = (over & ~terminated) | (self.steps == self.settings.max_steps)
        return Step(batch, np.where(finite, team, np.nan), terminated, truncated, None, by_agent)

    def render(self) -> np.ndarray | None:
        frame: np.ndarray | None = self.envs[0].render()
        return frame

    def close(self) -> None:
        while self.envs:
            self.instances.give_back(self.envs.pop())
