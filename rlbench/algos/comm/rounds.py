"""How a team plays an on-policy round, and how that round is gone over again.

A round has a row for each step, and after each episode one for its final observation, in which
nobody acts. The axes are row and agent.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Categorical, Normal

from rlbench.algos.on_policy.advantages import gae, scaled
from rlbench.envs import spaces
from rlbench.envs.teams import goes_on
from rlbench.policies.normaliser import Moments
from rlbench.policies.policy import Policy, PolicyData
from rlbench.policies.teams.agents import Agents, RecurrentState, Turn, allowed
from rlbench.policies.teams.messages import Heads
from rlbench.policies.teams.policy import TeamPolicy
from rlbench.rollout.collect import Trajectory
from rlbench.rollout.shaping import Shaping

Rows = dict[str, Any]  # a team's batch, with `drawn`, `log_probs` and `rewards`


def score(logits: Tensor, log_std: Tensor, masks: Tensor, drawn: Tensor) -> tuple[Tensor, Tensor]:
    """Each agent's log π(a | o), and its entropy. Without deviations, actions are discrete."""
    if not len(log_std):
        choice = Categorical(None, allowed(logits, masks), False)
        return choice.log_prob(drawn), choice.entropy()
    normal = Normal(logits, log_std.exp(), False)
    return (normal.log_prob(drawn) * masks).sum(-1), (normal.entropy() * masks).sum(-1)


def barrier(logits: Tensor, masks: Tensor) -> Tensor:
    """The mean of -log π over allowed actions. Unlike entropy's, its pull does not fade at zero."""
    log_probs = allowed(logits, masks).log_softmax(-1)
    return -(log_probs * masks).sum(-1) / masks.sum(-1).clamp(min=1)


class TeamSampler(TeamPolicy):
    """Draws each agent's action from its distribution."""

    def __init__(self, data: PolicyData, log_std: np.ndarray, rng: np.random.Generator) -> None:
        super().__init__(data)
        self.log_std, self.rng = torch.tensor(log_std), rng

    def decide(self, turn: Turn, masks: Tensor) -> tuple[Tensor, dict[str, Any]]:
        assert self.rng
        logits = turn.heads.logits
        if self.team.continuous:
            noise = torch.from_numpy(self.rng.standard_normal(logits.shape, np.float32))
            drawn = logits + noise * self.log_std.exp()
        else:
            drawn, _ = super().decide(turn, masks)
        log_probs, _ = score(logits, self.log_std, masks, drawn)
        return _actions(drawn, masks), {"drawn": drawn.numpy(), "log_probs": log_probs.numpy()}


class SamplingTeam(NamedTuple):
    """Plays with a `TeamSampler`, and gives a round's rows and each episode's number of them."""

    policy: PolicyData
    log_std: np.ndarray
    shaping: Shaping
    team_share: float  # of an agent's reward, which is then the team's mean

    def explorer(self, rng: np.random.Generator) -> Policy:
        return TeamSampler(self.policy, self.log_std, rng)

    def digest(self, trajectory: Trajectory) -> tuple[Rows, np.ndarray]:
        own, ends = self.shaping.shape(trajectory.rewards), trajectory.lengths().cumsum()
        rewards = own + self.team_share * (own.mean(axis=1, keepdims=True) - own)
        final = spaces.take(trajectory.next_observations, ends - 1) | {"acting": False}
        steps = trajectory.observations | trajectory.extras | {"rewards": rewards}
        rows = {name: np.insert(a, ends, final.get(name, 0), axis=0) for name, a in steps.items()}
        return rows, trajectory.lengths() + 1


def minibatches(
    lengths: np.ndarray, size: int, whole_episodes: bool, rng: np.random.Generator
) -> Iterator[list[np.ndarray]]:
    """One epoch's rows, each minibatch as those of one time step after another.

    The longest episodes come first, so that those which go on are always the first few.
    """
    count, starts = max(round(lengths.sum() / size), 1), lengths.cumsum() - lengths
    if not whole_episodes:
        yield from ([rows] for rows in np.array_split(rng.permutation(lengths.sum()), count))
        return
    for part in np.array_split(rng.permutation(len(lengths)), min(count, len(lengths))):
        part = part[np.argsort(-lengths[part], kind="stable")]
        yield [starts[part[lengths[part] > step]] + step for step in range(lengths[part[0]])]


def replay(agents: Agents, batch: Rows, counts: list[int]) -> tuple[Heads, Tensor]:
    """The heads behind the actions and the gates, for rows with so many at each time step."""
    state, turns, first = agents.first_state(counts[0], batch["masks"].device), [], 0
    for count in counts:
        now = {name: column[first : first + count] for name, column in batch.items()}
        state = RecurrentState(*(part[:count] for part in state))
        turns.append(agents.step(now, state, None, torch.argmax))
        state, first = (
            agents.next_state(turns[-1], _actions(now["drawn"], now["masks"])),
            first + count,
        )
    heads = Heads(*map(torch.cat, zip(*(turn.heads for turn in turns), strict=True)))
    return heads, torch.cat([turn.spoken.gate for turn in turns])


def advantages_of(
    rows: Rows, values: np.ndarray, gamma: float, smoothing: float, moments: Moments
) -> tuple[np.ndarray, Moments]:
    """GAE along each agent's life, on scaled rewards. A life that is cut off is worth its value."""
    agents, steps = np.nonzero(rows["acting"].T)  # life after life
    alive = goes_on(rows)[steps + 1, agents]
    ends = np.flatnonzero(~(alive & rows["acting"][steps + 1, agents]))
    steps_left = (ends + 1).repeat(np.diff(ends, prepend=-1)) - np.arange(len(steps))
    rewards, moments = scaled(rows["rewards"][steps, agents], steps_left, gamma, moments)
    last_values = (values[steps + 1, agents] * alive)[ends]
    found = np.zeros_like(values)
    found[steps, agents] = gae(
        rewards, values[steps, agents], last_values, steps_left, gamma, smoothing
    )
    return found, moments


def _actions(drawn: Tensor, masks: Tensor) -> Tensor:
    return drawn.tanh() * masks if drawn.is_floating_point() else drawn
