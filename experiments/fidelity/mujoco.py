"""How far the native MuJoCo tasks are from Gymnasium's.

With no arguments, compares single steps of random play. Each argument is a run made with
checkpoint.snapshots=true, whose last policy is compared step by step and by whole returns. The
test's seeds are never played.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import gymnasium
import numpy as np

import rlbench
from experiments import tables
from experiments.fidelity.physics import SEEDS, native_returns
from rlbench import registry

TASKS = ("Hopper-v5", "Walker2d-v5", "HalfCheetah-v5", "Swimmer-v5", "Ant-v5")
RANDOM_STEPS = 10_000


class Episode(NamedTuple):
    """One episode on Gymnasium."""

    states: np.ndarray  # positions and velocities, with a row for the reset too
    actions: np.ndarray
    total_reward: float


def record(env: gymnasium.Env, seed: int, act: Callable[[np.ndarray], np.ndarray]) -> Episode:
    """Play one episode."""
    seen, _ = env.reset(seed=int(seed))
    states = [env.unwrapped.state_vector()]
    actions = []
    total_reward = 0.0
    terminated = truncated = False
    while not (terminated or truncated):
        actions.append(act(seen))
        seen, reward, terminated, truncated, _ = env.step(actions[-1])
        states.append(env.unwrapped.state_vector())
        total_reward += reward
    return Episode(np.array(states), np.array(actions), total_reward)


def compare_steps(env_id: str, player: str, episodes: list[Episode]) -> None:
    """Take every step again, each in a lane, and store the largest error among its velocities."""
    before = np.concatenate([episode.states[:-1] for episode in episodes])
    after = np.concatenate([episode.states[1:] for episode in episodes])
    native = registry.simulator(env_id)()
    native.reset(np.zeros(len(before), int))
    states = native.states()
    states[:, : before.shape[1]] = before
    native.set_states(states)
    native.step(np.concatenate([episode.actions for episode in episodes]), np.arange(len(before)))

    velocities = slice(native.robot.source.nq, before.shape[1])
    errors = abs(native.states()[:, velocities] - after[:, velocities]).max(axis=1)
    figures = {
        "steps": len(errors),
        "median": float(np.median(errors)),
        "under_0.01": float((errors < 0.01).mean()),
        "worst": float(errors.max()),
    }
    tables.store("mujoco_steps", {"env": env_id, "player": player, **figures}, "env", "player")


def compare_random(env_id: str) -> None:
    """Compare the steps of random actions."""
    env = gymnasium.make(env_id)
    env.action_space.seed(0)
    episodes: list[Episode] = []
    while sum(len(episode.actions) for episode in episodes) < RANDOM_STEPS:
        episodes.append(record(env, SEEDS[0] + len(episodes), lambda _: env.action_space.sample()))
    compare_steps(env_id, "random", episodes)


def compare_run(folder: str) -> None:
    """Compare a run's last policy, whichever the guard chose. That must have no memory."""
    config = rlbench.load_runs(folder).iloc[0]
    policy = rlbench.load_policy(max(Path(folder).glob("snapshots/*")))
    env_id = config["env.id"]
    player = f"{config['algo.name']} seed {config['seed']}"
    env = gymnasium.make(env_id)
    episodes = [record(env, seed, policy.act) for seed in SEEDS]
    compare_steps(env_id, player, episodes)
    ours = native_returns(env_id, policy)
    theirs = np.array([episode.total_reward for episode in episodes])
    figures = {
        "native": float(ours.mean()),
        "gymnasium": float(theirs.mean()),
        "native_median": float(np.median(ours)),
        "gymnasium_median": float(np.median(theirs)),
    }
    tables.store("mujoco_returns", {"env": env_id, "player": player, **figures}, "env", "player")


if __name__ == "__main__":
    for run in sys.argv[1:]:
        compare_run(run)
    for task in () if sys.argv[1:] else TASKS:
        compare_random(task)
