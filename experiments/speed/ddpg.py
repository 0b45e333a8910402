"""DDPG against Stable-Baselines3's: updates per second, and CPU time until a target."""

from experiments.speed import harness  # isort: skip

import sys
import time
from collections.abc import Callable

import gymnasium
import numpy as np
import stable_baselines3 as sb3
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.noise import NormalActionNoise

from rlbench import seeding
from rlbench.policies.storage import LoadedPolicy

BATCH = 256
TARGETS = {
    "pendulum": ("Pendulum-v1", -170, 1000),
    "lander": ("LunarLanderContinuous-v3", 200, 10_000),
}
BACKENDS = {"pendulum": (), "lander": ("env.backend=envpool",)}  # Box2D itself, like the peer
PATIENCE = 10  # the peer is stopped at this many times our time


def updates(hidden: list[int]) -> None:
    """The same networks and batch, with the actor and targets updated every time."""
    same = (
        "algo.actor_every=1",
        "algo.n_step=1",
        f"algo.batch_size={BATCH}",
        "algo.warmup_steps=400",
    )
    play = harness.iterations("algo=ddpg", "env=pendulum", f"model.hidden={hidden}", *same)
    play()
    learner = play.algorithm

    def ours() -> float:
        learner.trainer.updates_due = 20
        learner.trainer.train(lambda: None)
        return 20

    model = sb3.DDPG(
        "MlpPolicy", "Pendulum-v1", learning_starts=400, policy_kwargs={"net_arch": hidden}
    )
    model.learn(400).set_logger(Logger(None, []))

    def peer() -> float:
        model.train(20, BATCH)
        return 20

    name = f"DDPG updates, {'x'.join(map(str, hidden))} / Stable-Baselines3"
    harness.compare(name, ours, peer, "updates/s")


def time_to_target(env: str, train: Callable[[], None], act: Callable, limit: float) -> float:
    """CPU-seconds of training, scoring left out, until 50 validation episodes pass the target."""
    env_id, target, _ = TARGETS[env]
    world, spent = gymnasium.make(env_id), 0.0
    while spent < limit:
        start = time.process_time()
        train()
        spent += time.process_time() - start
        returns = []
        for seed in seeding.validation_seeds(0, 50).tolist():
            seen, total, over = world.reset(seed=seed)[0], 0.0, False
            while not over:
                seen, reward, *ends, _ = world.step(act(seen))
                total, over = total + reward, any(ends)
            returns.append(total)
            if len(returns) == 5 and np.mean(returns) < target - 150:
                break
        if np.mean(returns) >= target:
            break
    return spent


def race(env: str) -> None:
    env_id, target, interval = TARGETS[env]
    harness.iterations(
        "algo=ddpg", f"env={env}", *BACKENDS[env], "algo.warmup_steps=0"
    )()  # loads the kernels
    play, latest = harness.iterations("algo=ddpg", f"env={env}", *BACKENDS[env]), []

    def train() -> None:
        steps = 0.0
        while steps < interval:
            steps += play()
        latest[:] = [LoadedPolicy(play.algorithm.policy())]

    ours = time_to_target(env, train, lambda seen: latest[0].act(seen), limit=600)
    actions = gymnasium.make(env_id).action_space.shape
    zoo = {"gamma": 0.98, "buffer_size": 200_000, "learning_starts": 10_000, "learning_rate": 1e-3}
    noise = NormalActionNoise(np.zeros(actions), np.full(actions, 0.1))
    model = sb3.DDPG("MlpPolicy", env_id, action_noise=noise, seed=0, **zoo)  # 400-300 by default
    peer = time_to_target(
        env,
        lambda: model.learn(interval, reset_num_timesteps=False),
        lambda seen: model.predict(seen, deterministic=True)[0],
        limit=PATIENCE * ours,
    )
    stopped = " (stopped short of it)" if peer >= PATIENCE * ours else ""
    name = f"DDPG to {target} on {env} / Stable-Baselines3 with Zoo settings{stopped}"
    harness.record(name, ours, peer, "CPU-seconds", lower_wins=True)


def main(parts: list[str]) -> None:
    harness.one_core()
    for part in parts or ["updates", *TARGETS]:
        if part == "updates":
            updates([64, 64])
            updates([400, 300])
        else:
            race(part)


if __name__ == "__main__":
    main(sys.argv[1:])
