"""SAC, PPO and DDPG on Pendulum against Stable-Baselines3, SBX and rl-tools, at equal settings.

python -m experiments.speed.gradient [sac ddpg ppo]

Each side's rate is environment steps per CPU-second of acting, stepping and updating.
Ours is measured on the native Pendulum, and again on Gymnasium's, which the first two step.
"""

from experiments.speed import harness  # isort: skip

import importlib
import sys
from functools import partial

from experiments.speed import sb3_peer

WARMUP = 400  # steps of random actions
TURN = 64  # steps of an off-policy learner at a time


def ours(overrides: list[str]) -> dict[str, harness.Work]:
    """Return our training on both backends, past its warm-up."""
    sides = {}
    for backend in ("native", "gymnasium"):
        work = harness.iterations("env=pendulum", f"env.backend={backend}", *overrides)
        steps = 0.0
        while steps < WARMUP + 3 * TURN:
            steps += work()
        sides[backend] = work
    return sides


def off_policy_peer(library: str, algo: str, width: int, batch: int) -> harness.Work:
    """Return the training of Stable-Baselines3 or SBX, past its warm-up."""
    model = getattr(importlib.import_module(library), algo.upper())(
        "MlpPolicy",
        sb3_peer.pendulums(1),
        batch_size=batch,
        learning_starts=WARMUP,
        policy_kwargs={"net_arch": [width, width]},
        seed=0,
    )
    model.learn(WARMUP + TURN)
    return sb3_peer.training(model, TURN)


def off_policy(algo: str, width: int, batch: int) -> dict[str, harness.Work]:
    """Return sides that update every network once for each step, on one-step returns."""
    overrides = [
        f"algo={algo}",
        f"model.hidden=[{width},{width}]",
        "algo.actors=1",
        "algo.lanes=1",
        f"algo.steps={TURN}",
        f"algo.batch_size={batch}",
        "algo.updates_per_step=1",
        "algo.n_step=1",
        f"algo.warmup_steps={WARMUP}",
    ]
    if algo == "ddpg":
        overrides.append("algo.actor_every=1")
    sides = ours(overrides)
    sides["sb3"] = off_policy_peer("stable_baselines3", algo, width, batch)
    if algo == "sac":
        from experiments.speed import rl_tools_peer

        sides["sbx"] = off_policy_peer("sbx", algo, width, batch)
        sides["rl_tools"] = rl_tools_peer.sac(width, batch, WARMUP)
    return sides


def ppo(lanes: int, steps: int, epochs: int) -> dict[str, harness.Work]:
    """Return sides that play so many steps in each lane, and then learn from them."""
    from experiments.speed import rl_tools_peer

    sides = ours(sb3_peer.ppo_overrides(lanes, steps, epochs))
    sides["sb3"] = sb3_peer.ppo(lanes, steps, epochs)
    sides["rl_tools"] = rl_tools_peer.ppo(lanes, steps, epochs, sb3_peer.PPO_BATCH)
    return sides


MATCHES = {
    "SAC, 64-64, batch 128": partial(off_policy, "sac", width=64, batch=128),
    "SAC, 256-256, batch 256": partial(off_policy, "sac", width=256, batch=256),
    "DDPG, 64-64, batch 128": partial(off_policy, "ddpg", width=64, batch=128),
    "PPO, 64-64, 20 x 200 steps, 2 epochs": partial(ppo, lanes=20, steps=200, epochs=2),
    "PPO, 64-64, 20 x 200 steps, 10 epochs": partial(ppo, lanes=20, steps=200, epochs=10),
    "PPO, 64-64, 4 x 1000 steps, 2 epochs": partial(ppo, lanes=4, steps=1000, epochs=2),
}


def measure(name: str) -> None:
    """Store the rate of each side of a match."""
    sides = MATCHES[name]()
    rates = dict(zip(sides, harness.rates(*sides.values()), strict=True))
    harness.store("gradient_speed", {"match": name, "sbx": "", "rl_tools": ""} | rates, "match")


if __name__ == "__main__":
    harness.one_core()
    for title in MATCHES:
        if title.lower().startswith(tuple(sys.argv[1:]) or ""):
            measure(title)
