"""How far the native walkers and landers are from Gymnasium's.

With no arguments, compares single steps of scripted and random play. Each argument is a run made
with checkpoint.snapshots=true, whose last policy is compared step by step and by whole returns.
The test's seeds are never played.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.envs.box2d.bipedal_walker import BipedalWalkerHeuristics
from gymnasium.envs.box2d.lunar_lander import heuristic

import rlbench
from experiments import tables
from rlbench import registry, seeding
from rlbench.kernels.rigid.state import POSE, VELOCITY

WALKERS = ("BipedalWalker-v3", "BipedalWalkerHardcore-v3")
LANDERS = ("LunarLanderContinuous-v3", "LunarLander-v3")
SEEDS = seeding.validation_seeds(0, 20, fresh=True)
TRAINED_EPISODES = 3  # of each run, step by step

Player = Callable[[Any], Callable[[np.ndarray], Any]]  # gives an episode's policy, from its env


class Recording(NamedTuple):
    """One episode on Gymnasium. The last two fields have a row for the reset too."""

    seed: int
    actions: np.ndarray
    rewards: np.ndarray
    terminated: bool
    observations: np.ndarray
    bodies: np.ndarray  # (steps + 1, bodies, 6): each centre's pose and velocity


def scripted(env: Any) -> Callable[[np.ndarray], Any]:
    if env.spec.id in LANDERS:
        return lambda seen: heuristic(env, seen)
    script = BipedalWalkerHeuristics()
    script.a = np.zeros(4)  # Otherwise all scripts share one array.
    return lambda seen: script.step_heuristic(seen).copy()


def random(env: Any) -> Callable[[np.ndarray], Any]:
    env.action_space.seed(env.np_random_seed)
    return lambda _: env.action_space.sample()


def bodies_of(env: Any) -> list[list[float]]:
    """In the native simulators' order."""
    task, legs = env.unwrapped, env.unwrapped.legs
    if env.spec.id in LANDERS:
        bodies = [legs[1], task.lander, legs[0]]
    else:
        bodies = [legs[3], legs[2], task.hull, legs[0], legs[1]]
    return [[*b.worldCenter, b.angle, *b.linearVelocity, b.angularVelocity] for b in bodies]


def record(env_id: str, seed: int, player: Player, **kwargs: Any) -> Recording:
    env = gymnasium.make(env_id, **kwargs)
    observations, actions, rewards = [env.reset(seed=int(seed))[0]], [], []
    act, bodies, terminated, truncated = player(env), [bodies_of(env)], False, False
    while not (terminated or truncated):
        actions.append(np.asarray(act(observations[-1]), env.action_space.dtype))
        seen, reward, terminated, truncated, _ = env.step(actions[-1])
        observations.append(seen)
        rewards.append(reward)
        bodies.append(bodies_of(env))
    played = np.array(actions), np.array(rewards, float), terminated
    return Recording(int(seed), *played, np.array(observations), np.array(bodies))


def replay(native: Any, episodes: list[Recording]) -> dict[str, np.ndarray]:
    """Take each step from Gymnasium's poses and velocities, and return the errors of every step.

    Touches, flags, impulses and the time to sleep are never copied, so their errors can last.
    """
    native.reset(np.array([episode.seed for episode in episodes]))
    lengths, errors = np.array([len(episode.actions) for episode in episodes]), []
    for now in range(lengths.max()):
        lanes = np.flatnonzero(lengths > now)
        live = [episodes[lane] for lane in lanes]
        states, worlds = np.array([e.bodies[now] for e in live], "f4"), native.worlds(lanes)
        bodies = worlds["bodies"][:, : states.shape[1]]
        bodies["pose"] = states[..., :3].view(POSE)[..., 0]
        bodies["velocity"] = states[..., 3:].view(VELOCITY)[..., 0]
        native.set_worlds(lanes, worlds)
        step = native.step(np.array([episode.actions[now] for episode in live]), lanes)
        seen = step.observations - [episode.observations[now + 1] for episode in live]
        rewards = step.rewards - [episode.rewards[now] for episode in live]
        ends = [episode.terminated and len(episode.actions) == now + 1 for episode in live]
        errors.append((abs(seen), abs(rewards), step.terminated != ends))
    columns = map(np.concatenate, zip(*errors, strict=True))
    return dict(zip(("observations", "rewards", "ends"), columns, strict=True))


def summarise(errors: dict[str, np.ndarray]) -> dict[str, Any]:
    """Speeds are the walker's joints' or the lander's hull's, in the units of an observation."""
    seen = errors["observations"]
    speeds, flags = ([2, 3, 5], [6, 7]) if seen.shape[1] == 8 else ([5, 7, 10, 12], [8, 13])
    return {
        "steps": len(seen),
        "speed_error_mean": float(seen[:, speeds].mean()),
        "speed_error_median": float(np.median(seen[:, speeds])),
        "steps_over_0.1": float((seen[:, speeds].max(axis=1) > 0.1).mean()),
        "flags_agree": float((seen[:, flags].max(axis=1) == 0).mean()),
        "ends_differ": int(errors["ends"].sum()),
    }


def native_returns(env_id: str, policy: Any) -> np.ndarray:
    native, lanes = registry.simulator(env_id)(), np.arange(len(SEEDS))
    seen, returns = native.reset(SEEDS), np.zeros(len(SEEDS))
    while len(lanes):
        step = native.step(policy.act_batch(seen), lanes)
        returns[lanes] += step.rewards
        going = ~(step.terminated | step.truncated)
        lanes, seen = lanes[going], step.observations[going]
    return returns


def compare_steps(env_id: str, name: str, episodes: list[Recording]) -> None:
    figures = summarise(replay(registry.simulator(env_id)(), episodes))
    tables.store("physics_steps", {"env": env_id, "player": name, **figures}, "env", "player")


def compare_run(folder: str) -> None:
    """Its last policy, whatever the guard chose. That must have no memory."""
    config, last = rlbench.load_runs(folder).iloc[0], max(Path(folder).glob("snapshots/*"))
    policy, env_id = rlbench.load_policy(last), config["env.id"]
    name = f"{config['algo.name']} seed {config['seed']}"
    episodes = [record(env_id, seed, lambda _: policy.act) for seed in SEEDS]
    compare_steps(env_id, name, episodes[:TRAINED_EPISODES])
    ours, theirs = native_returns(env_id, policy), np.array([e.rewards.sum() for e in episodes])
    figures = {"native": float(ours.mean()), "gymnasium": float(theirs.mean())}
    figures["median_episode_gap"] = float(np.median(abs(ours - theirs)))
    tables.store("physics_returns", {"env": env_id, "player": name, **figures}, "env", "player")


def main(folders: list[str]) -> None:
    for folder in folders:
        compare_run(folder)
    for env_id in () if folders else WALKERS + LANDERS:
        for player in (scripted, random):
            episodes = [record(env_id, seed, player) for seed in SEEDS]
            compare_steps(env_id, player.__name__, episodes)


if __name__ == "__main__":
    main(sys.argv[1:])
