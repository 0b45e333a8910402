"""PPO's rounds for a team: how it plays one, and how that is handed to `TeamPPO`."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rlbench.algos.algorithm import Setup
from rlbench.algos.comm import idle_keys, statistics, team
from rlbench.algos.comm.ppo import TeamInputs, TeamPPO, score
from rlbench.algos.comm.settings import TeamPPOSettings
from rlbench.algos.on_policy.epochs import EpochLearner
from rlbench.algos.on_policy.outcomes import Outcomes
from rlbench.algos.on_policy.rollout_batch import (
    RolloutBatch,
    Selection,
    at_first_steps,
    with_last_observations,
)
from rlbench.envs import spaces
from rlbench.policies.features import scaling_in
from rlbench.policies.normaliser import Moments
from rlbench.policies.policy import Memory, Policy, PolicyData
from rlbench.policies.teams.agents import RecurrentState, Turn
from rlbench.policies.teams.policy import TeamExplorer, normalised, team_of
from rlbench.rollout.collect import Trajectory
from rlbench.rollout.shaping import Shaping
from rlbench.system import machine


class TeamSampler(TeamExplorer):
    """Its extras are the draws, the outputs behind them, and any recurrent state before those."""

    def extras(
        self, turn: Turn, drawn: Tensor, actions: Tensor, state_before: Memory
    ) -> dict[str, Any]:
        return {
            "drawn": drawn.numpy(),
            "outputs": turn.heads.logits.numpy(),
            "states": state_before if self.agents.recurrent else {},
        }


class SamplingTeam(NamedTuple):
    """Plays with a `TeamSampler`, and gives a `RolloutBatch` with each agent's statistics."""

    policy: PolicyData
    shaping: Shaping
    team_share: float  # of an agent's reward, which is then the team's mean
    gathers_statistics: bool

    def explorer(self, rng: np.random.Generator) -> Policy:
        return TeamSampler(self.policy, rng)

    def digest(self, trajectory: Trajectory) -> tuple[RolloutBatch, list[Moments] | None]:
        arrays = self.policy.arrays
        seen = trajectory.observations
        extras = trajectory.extras
        lengths = trajectory.lengths()
        last_seen = spaces.take(trajectory.next_observations, lengths.cumsum() - 1)

        own = self.shaping.shape(trajectory.rewards)
        rewards = own + self.team_share * (own.mean(axis=1, keepdims=True) - own)
        log_std = arrays.get("log_std", np.zeros(0))
        played = (extras["outputs"], log_std, seen["masks"], extras["drawn"])
        log_probs, _ = score(*map(torch.tensor, played))
        batch = RolloutBatch(
            lengths=lengths,
            first_states=at_first_steps(extras["states"], lengths),
            observations=with_last_observations(
                seen | {"actions": trajectory.actions}, last_seen | {"actions": 0}, lengths
            ),
            actions=extras["drawn"],
            log_probs=log_probs.numpy(),
            allowed=seen["masks"],
            outcomes=Outcomes.of_team(trajectory, rewards),
        )
        if not self.gathers_statistics:
            return batch, None
        return batch, statistics.observe(team_of(self.policy), seen, scaling_in(arrays))


class TeamRounds(EpochLearner):
    """The learner of `commppo`."""

    method: TeamPPO
    settings: TeamPPOSettings

    @classmethod
    def check(cls, setup: Setup, settings: TeamPPOSettings) -> None:
        spec = team.describe_ppo_team(setup, settings)
        team.check_agents(setup, spec)
        agents = len(spec["agents"])
        state = spec["memory"] * spec["hidden"][0] + spec["delay"] * spec["message_size"]
        bytes_per_step = agents * (20 * spec["inputs"] + 12 * state + 5 * agents + 100)
        machine.require_memory(
            settings.actors * settings.steps * bytes_per_step,
            "algo.actors, algo.steps: a round",
            "Lower one of them.",
        )

    @classmethod
    def idle_keys(cls, setup: Setup, settings: TeamPPOSettings) -> dict[str, str]:
        return idle_keys.of_ppo_team(setup, settings)

    def __init__(self, setup: Setup, settings: TeamPPOSettings) -> None:
        method = TeamPPO(setup, settings)
        super().__init__(method, settings, method.agents.recurrent)
        self.setup = setup
        self.base = PolicyData.describe("team", setup.env, setup.info, team=method.agents.spec)
        self.statistics = statistics.TeamStatistics(setup, settings.normalise)

    def policy(self) -> PolicyData:
        policy = self.base.holding(**self.method.agents.arrays(), **self.statistics.scaling)
        log_std = self.method.log_std.values.numpy(force=True).copy()
        return policy.with_sampling(log_std=log_std) if len(log_std) else policy.with_sampling()

    def behaviour(self) -> SamplingTeam:
        return SamplingTeam(
            self.policy(),
            Shaping.of(self.setup.env.shaping, self.setup.info.max_steps),
            self.settings.team_share,
            self.statistics.gathers,
        )

    def add_statistics(self, statistics: list[tuple[Any, ...]]) -> None:
        self.statistics.add(statistics)

    def inputs(self, rollout: RolloutBatch, selection: Selection) -> TeamInputs:
        rows = spaces.take(rollout.observations, selection.rows)
        seen = spaces.map_batch(self.method.tensor, normalised(rows, self.statistics.scaling))
        if selection.lengths is None:
            return TeamInputs(seen)
        states = spaces.take(rollout.first_states, selection.pieces)
        first_state = RecurrentState(**spaces.map_batch(self.method.tensor, states))
        return TeamInputs(seen, selection.lengths.tolist(), first_state)

    def values(self, inputs: TeamInputs) -> np.ndarray:
        return self.method.values(inputs).numpy(force=True)

    def bounded_actions(self, rollout: RolloutBatch) -> np.ndarray:
        counted = rollout.allowed & rollout.outcomes.acting[..., None]
        drawn: np.ndarray = rollout.actions[counted & self.method.agents.spec["continuous"]]
        return drawn

    def state(self) -> dict[str, Any]:
        return super().state() | {"moments": self.statistics.state()}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.statistics.restore(state["moments"])
