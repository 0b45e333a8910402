"""Any PettingZoo parallel environment as a BatchEnv with an agent axis."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Dict
from pettingzoo import AECEnv

from rlbench.envs import contract, info_numbers, spaces
from rlbench.envs.backends.instance_batch import InstanceBatch
from rlbench.envs.batch import Batch, EnvInfo, Step
from rlbench.envs.teams import Team, declared_part
from rlbench.errors import InputError


class PettingZooBatch(InstanceBatch):
    """One PettingZoo parallel environment per lane."""

    def describe(self, env: Any) -> EnvInfo:
        source = self.settings.entry_point
        if isinstance(env, AECEnv):
            raise InputError(
                f"env.entry_point: {source} makes a turn-based environment, and rlbench needs "
                "agents that act at once. If its world moves only after all have acted, set "
                "is_parallelizable in its metadata."
            )
        if hasattr(env, "reset") and not self.clocks:
            contract.checked_reset(env, 0)  # some set up their agents or spaces only there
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
        inner = getattr(getattr(env, "unwrapped", env), "max_cycles", None)
        limit, fault = self.settings.max_steps or inner, None
        if inner and inner < limit:
            fault = (
                f"env.max_steps: {source} has max_cycles={inner}, so {limit:,} steps would never "
                f"be played. Raise that inner limit, as with env.kwargs.max_cycles={limit}."
            )
        return EnvInfo(seen, done, limit, agents, fault=fault)

    def check_observation(self, observation: Any) -> None:
        for agent, space in self.team.observation_spaces.items():
            if agent in observation:
                contract.check_observation(space, declared_part(space, observation[agent]))

    def reset(self, seeds: np.ndarray) -> Batch:
        # By lane: the agents that have ended, and that the environment still lists.
        self.gone: list[set[str]] = [set() for _ in seeds]
        return super().reset(seeds)

    def first_batch(self, lanes: np.ndarray, seen: Sequence[Any], infos: Sequence[Any]) -> Batch:
        for lane in lanes:
            self.gone[lane].clear()
        return self._pack(lanes, seen, infos)

    def step(self, actions: Batch, lanes: np.ndarray) -> Step:
        envs = [self.envs[lane] for lane in lanes]
        by_name = [
            self.team.unpack(row, env.agents) for row, env in zip(actions, envs, strict=True)
        ]
        results = map(self._of_those_left, lanes, self.step_each(by_name, lanes))
        observations, rewards, terminations, agents, infos = zip(*results, strict=True)

        def table(rows: Any, dtype: type) -> np.ndarray:
            return np.array([[row.get(a, 0) for a in self.team.agents] for row in rows], dtype)

        batch, by_agent = self._pack(lanes, observations, infos), table(rewards, float)
        batch["present"] &= ~table(terminations, bool)
        batch["acting"] = batch["present"] & table(agents, bool)
        team = by_agent.sum(axis=1)
        if self.settings.common_reward:
            team /= [max(len(row), 1) for row in rewards]
        over = np.array([not playing for playing in agents])
        seen_by = [dict.fromkeys(row, True) for row in observations]  # idle agents too
        terminated = over & ~(table(seen_by, bool) & ~table(terminations, bool)).any(axis=1)
        out_of_time = [self.clocks[lane] == self.settings.max_steps for lane in lanes]
        truncated = (over & ~terminated) | out_of_time
        team = self.non_finite.marked(team, batch, lanes)
        numbers = info_numbers.of_instances(infos)
        return Step(batch, team, terminated, truncated, agent_rewards=by_agent, info=numbers)

    def _pack(self, lanes: np.ndarray, seen: Sequence[Any], infos: Sequence[Any]) -> Batch:
        def ask_for_masks(row: int, agent: str) -> Iterable[Any]:
            lane = lanes[row]
            playing = agent in self.envs[lane].agents and agent not in self.gone[lane]
            return self.own_masks[lane].of_agent(agent, self.team.agents) if playing else ()

        return self.team.pack(seen, infos, ask_for_masks)

    def _of_those_left(self, lane: int, result: Any) -> tuple[Any, ...]:
        """A step's result without agents that ended before it, and with who goes on playing."""
        (seen, rewards, terminations, truncations, infos), gone = result, self.gone[lane]
        seen = {agent: value for agent, value in seen.items() if agent not in gone}
        rewards = {a: contract.as_reward(reward) for a, reward in rewards.items() if a not in gone}
        listed = self.envs[lane].agents
        ended = {a for a in listed if a in gone or terminations.get(a) or truncations.get(a)}
        self.gone[lane] = ended
        return seen, rewards, terminations, {a: True for a in listed if a not in ended}, infos
