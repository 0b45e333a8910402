"""What learners make of terminations and truncations inside a round, in each autoreset mode.

Lane 0 plays long episodes, which terminate after 3 steps. Lane 1 plays short ones, which are
truncated after 2. Step t pays t, an observation is the number of steps so far, and γ is 1/2.
"""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv

from rlbench.algos.off_policy.replay.transitions import transitions
from tests.helpers import build

MODES = ["NextStep", "SameStep", "Disabled"]
TIME = Box(0, 9, (1,))


class Clocks(VectorEnv):
    """Both lanes, in one array of observations that it changes in place."""

    single_observation_space, single_action_space, num_envs = TIME, Discrete(2), 2

    def __init__(self, mode):
        self.mode = mode
        self.metadata = {"autoreset_mode": AutoresetMode(mode)}
        self.time = np.zeros((2, 1), np.float32)
        self.long = np.array([True, False])

    def reset(self, *, seed=None, options=None):
        self.time[options["reset_mask"] if options else slice(None)] = 0
        return self.time, {}

    def ended(self):
        return self.time[:, 0] == 2 + self.long

    def step(self, actions):
        dummy = self.ended()
        self.time += 1
        self.time[dummy] = 0
        rewards, ended, info = self.time[:, 0].copy(), self.ended(), {}
        terminated, truncated = ended & self.long, ended & ~self.long
        if self.mode == "SameStep":
            info = {"final_obs": self.time.copy()}
            self.time[ended] = 0
        return self.time, rewards, terminated, truncated, info


class Clock(gymnasium.Env):
    """One lane of `Clocks`."""

    observation_space, action_space = TIME, Discrete(2)

    def __init__(self, long):
        self.long = long

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return np.float32([0]), {}

    def step(self, action):
        self.time += 1
        ended = self.time == 2 + self.long
        return np.float32([self.time]), self.time, ended and self.long, ended and not self.long, {}


def synchronous(mode):
    parts = [lambda: Clock(long=True), lambda: Clock(long=False)]
    return SyncVectorEnv(parts, copy=False, autoreset_mode=mode)


def learner_on(name, mode, lane_steps, *more):
    """A learner in the task's own units, whose rounds give each lane so many calls of `step`."""
    task = ["env=gym", f"env.entry_point={__name__}:{name}", f"env.kwargs.mode={mode}"]
    raw = ["algo.scale_rewards=false", "algo.normalise=false", "algo.gamma=0.5", "model=linear"]
    return build(*more, *task, *raw, "algo.actors=1", f"algo.steps={2 * lane_steps}")


def takes_dummy_steps(name, mode):
    return (name, mode) == ("Clocks", "NextStep")


@pytest.mark.parametrize("name", ["Clocks", "synchronous"])
@pytest.mark.parametrize("mode", MODES)
def test_advantages(mode, name, monkeypatch):
    ppo = ["algo=ppo", "algo.gae_lambda=0.5", "algo.critic_hidden=[]"]
    algorithm = learner_on(name, mode, 7, *ppo)
    algorithm.learner.networks.adams[1].weights.copy_(torch.tensor([4.0, 2]))  # V = 4 t + 2
    found = []
    monkeypatch.setattr(algorithm.learner, "_go_over", lambda _, own, *rest: found.append(own))
    steps = algorithm.step()["steps"]

    # δ = r + V(t + 1) / 2 - V(t), but for a termination, and A = δ + A' / 4.
    first, second, terminal = 1 + 6 / 2 - 2, 2 + 10 / 2 - 6, 3 - 10
    long = [first + second / 4 + terminal / 16, second + terminal / 4, terminal]
    short = [first + second / 4, second]
    expected = [*long, *long, first, *short, *short, *short, first]  # The round cuts both lanes.
    if takes_dummy_steps(name, mode):
        expected = [*long, *long, *short, *short, first]
    assert found[0].advantages[:, 0].tolist() == expected
    assert steps == len(expected)


@pytest.mark.parametrize("lane_steps", [1, 2, None])
@pytest.mark.parametrize("name", ["Clocks", "synchronous"])
@pytest.mark.parametrize("mode", MODES)
def test_n_step_targets(mode, name, lane_steps):
    """The lanes play two long and three short episodes, within one round or across many."""
    dqn = ["algo=dqn", "algo.n_step=2", "algo.replay_size=100", "algo.warmup_steps=100"]
    calls = 8 if takes_dummy_steps(name, mode) else 6
    lane_steps = lane_steps or calls
    algorithm = learner_on(name, mode, lane_steps, *dqn)
    assert sum(algorithm.step()["steps"] for _ in range(calls // lane_steps)) == 12

    replay = algorithm.trainer.replay
    steps = transitions(replay, np.arange(len(replay)), 2, 0.5, None, None)
    columns = steps.inputs[:, 0], steps.returns, steps.discounts, steps.next_inputs[:, 0]
    # Each is (t, R, the discount of the value that follows, and the t of that value).
    long = [(0, 1 + 2 / 2, 1 / 4, 2), (1, 2 + 3 / 2, 0, 3), (2, 3, 0, 3)]
    short = [(0, 1 + 2 / 2, 1 / 4, 2), (1, 2, 1 / 2, 2)]
    assert sorted(zip(*columns, strict=True)) == sorted(2 * long + 3 * short)
