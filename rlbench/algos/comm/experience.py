"""Episodes of a team, cut into sequences for the replay.

A sequence of L steps holds L + 1 of each part of a team's batch, and L each of `actions`,
`symbols`, `rewards` and `valid`, which is false for padding. Where an episode can be longer than
that, a sequence also holds the recurrent state in which the actor began it, as `first_<part>`
(the stored states of Kapturowski et al. 2019). Features and rewards are in the task's units.
"""

from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from rlbench.algos.comm import statistics
from rlbench.algos.off_policy.experience import Entries
from rlbench.algos.on_policy.outcomes import Outcomes
from rlbench.envs.batch import EnvFactory
from rlbench.policies.features import scaling_in
from rlbench.policies.normaliser import Moments
from rlbench.policies.policy import Memory, Policy, PolicyData
from rlbench.policies.teams.agents import Turn
from rlbench.policies.teams.policy import TeamExplorer, team_of
from rlbench.rollout.collect import Trajectory
from rlbench.rollout.shaping import Shaping


class Summary(NamedTuple):
    """What the learner keeps of an actor's episodes beside the replay."""

    outcomes: Outcomes
    lengths: np.ndarray  # of the episodes
    values: np.ndarray | None  # Q of each action, as the actor saw it; a demonstration has none
    moments: list[Moments] | None  # of each agent's observations, if they are normalised


class ReplayExplorer(TeamExplorer):
    """Its extras are the `symbols` chosen, the actions' `values`, and on request the `state`."""

    stores_states = False

    def extras(
        self, turn: Turn, drawn: Tensor, actions: Tensor, state_before: Memory
    ) -> dict[str, Any]:
        symbols = actions.new_zeros(actions.shape) if turn.symbols is None else turn.symbols
        return {
            "symbols": symbols.numpy(),
            "values": turn.heads.values.gather(2, actions[..., None]).squeeze(2).numpy(),
            "state": state_before if self.stores_states else {},
        }


class TeamActor(NamedTuple):
    """Plays epsilon-greedily over a noisy channel, and stores sequences."""

    env: EnvFactory
    shaping: Shaping
    policy: PolicyData
    epsilon: float
    length: int  # steps per sequence
    stores_states: bool
    own_share: float  # of an agent's reward; the rest is the others' mean
    gathers_statistics: bool

    def explorer(self, rng: np.random.Generator) -> Policy:
        explorer = ReplayExplorer(self.policy, rng, self.epsilon)
        explorer.stores_states = self.stores_states
        return explorer

    def digest(self, trajectory: Trajectory) -> tuple[Entries, Summary]:
        seen = trajectory.observations
        mixed = mix_rewards(trajectory.rewards, seen["acting"], self.own_share)
        rewards = self.shaping.shape(mixed)
        moments = None
        if self.gathers_statistics:
            moments = statistics.observe(team_of(self.policy), seen, scaling_in(self.policy.arrays))
        outcomes = Outcomes.of_team(trajectory, rewards)
        summary = Summary(outcomes, trajectory.lengths(), trajectory.extras.get("values"), moments)
        return self._sequences(trajectory, rewards), summary

    def _sequences(self, trajectory: Trajectory, rewards: np.ndarray) -> Entries:
        lengths = trajectory.lengths()
        steps_before = lengths.repeat(lengths) - trajectory.steps_left
        first = np.flatnonzero(steps_before % self.length == 0)
        steps_left = trajectory.steps_left[first, None]
        offsets = np.arange(self.length)
        rows = first[:, None] + np.minimum(offsets, steps_left - 1)  # Padding repeats the last.

        entries = {
            name: np.concatenate([trajectory.observations[name][first, None], later[rows]], axis=1)
            for name, later in trajectory.next_observations.items()
        }
        entries["actions"] = trajectory.actions[rows]
        entries["symbols"] = trajectory.extras["symbols"][rows]
        entries["rewards"] = rewards[rows].astype(np.float32)
        entries["valid"] = offsets < steps_left
        for name, part in trajectory.extras.get("state", {}).items():
            entries[f"first_{name}"] = part[first]
        return entries


def mix_rewards(rewards: np.ndarray, acting: np.ndarray, own_share: float) -> np.ndarray:
    """Return each agent's blend of its own reward and the mean of the others that acted."""
    counted = rewards * acting
    others = acting.sum(axis=1, keepdims=True) - acting
    mean = (counted.sum(axis=1, keepdims=True) - counted) / np.maximum(others, 1)
    return np.where(others > 0, own_share * rewards + (1 - own_share) * mean, rewards)
