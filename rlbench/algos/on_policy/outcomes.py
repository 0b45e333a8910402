"""What each step brought each agent. A single agent counts as a team of one."""

from typing import NamedTuple, Self

import numpy as np

from rlbench.algos.gradient.rewards import RewardScale
from rlbench.envs.teams import goes_on
from rlbench.rollout.collect import Trajectory


class Outcomes(NamedTuple):
    """The rewards of some steps, and where the agents' lives end. The axes are step and agent."""

    rewards: np.ndarray  # shaped, in the task's units
    acting: np.ndarray  # whether the agent's action counted
    terminated: np.ndarray  # whether nothing follows for it
    ended: np.ndarray  # whether its life ended here, by a termination or by a cut
    lane: np.ndarray  # a number for its place in its lane
    age: np.ndarray  # of the episode, but 0 on the first step of a newcomer

    @classmethod
    def of_agent(cls, trajectory: Trajectory, rewards: np.ndarray) -> Self:
        """Return those of a single agent, who was paid these rewards."""
        return cls(
            rewards=rewards[:, None],
            acting=np.ones((len(rewards), 1), dtype=bool),
            terminated=trajectory.terminated[:, None],
            ended=trajectory.ended[:, None],
            lane=trajectory.lane[:, None],
            age=trajectory.age[:, None],
        )

    @classmethod
    def of_team(cls, trajectory: Trajectory, rewards: np.ndarray) -> Self:
        """Return those of a team, whose agents may come and go within an episode."""
        before = trajectory.observations
        after = trajectory.next_observations
        agents = rewards.shape[1]
        terminated = ~goes_on(after)
        newcomers = before.get("new", np.zeros_like(terminated))
        return cls(
            rewards=rewards,
            acting=before["acting"],
            terminated=terminated,
            ended=terminated | ~after["acting"] | trajectory.ended[:, None],
            lane=trajectory.lane[:, None] * agents + np.arange(agents),
            age=np.where(newcomers, 0, trajectory.age[:, None]),
        )

    def goes_on(self, lengths: np.ndarray) -> np.ndarray:
        """Return where the next row is the same agent's next step, in pieces of these lengths."""
        continued: np.ndarray = self.acting & ~self.ended
        continued[lengths.cumsum() - 1] = False
        return continued

    def of_acting(self, *columns: np.ndarray) -> list[np.ndarray]:
        """Return the entries of those who acted, from columns whose axes are step and agent."""
        if self.acting.all():
            return [column.ravel() for column in columns]
        return [column[self.acting] for column in columns]

    def report_to(self, scale: RewardScale) -> None:
        """Add the rewards of those who acted to a scale's statistics."""
        scale.observe(
            *self.of_acting(self.rewards, self.terminated, self.ended, self.lane, self.age)
        )
