"""SAC, PPO and DDPG on Pendulum against Stable-Baselines3, SBX and rl-tools, at equal settings.

Each side's rate is environment steps per CPU-second of acting, stepping and updating.
Ours is measured on the native Pendulum, and again on Gymnasium's, which the first two step.
"""

from experiments.speed import harness  # isort: skip

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import sbx
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.env_util import make_vec_env

from experiments.speed import rl_tools_peer

WARMUP, LANES, EPISODE = 400, 20, 200


class Match(NamedTuple):
    """The same settings in our words and in the peers'."""

    ours: list[str]
    theirs: dict[str, Any]
    steps: int  # of a peer's turn
    rl_tools: Callable[[], harness.Work] | None
    envs: int = 1


def off_policy(algo: str, width: int, batch: int, *more: str) -> Match:
    """One update of every network for each step, on one-step returns."""
    ours = [f"algo={algo}", f"model.hidden=[{width},{width}]", f"algo.batch_size={batch}", *more]
    ours += ["algo.updates_per_step=1", "algo.n_step=1", f"algo.warmup_steps={WARMUP}"]
    theirs = {"batch_size": batch, "learning_starts": WARMUP}
    theirs |= {"policy_kwargs": {"net_arch": [width] * 2}}
    rl_tools = (lambda: rl_tools_peer.sac(width, batch, WARMUP)) if algo == "sac" else None
    return Match([*ours, "algo.actors=1"], theirs, 100, rl_tools)


def ppo(lanes: int, steps: int, epochs: int) -> Match:
    ours = ["algo=ppo", "model.hidden=[64,64]", "algo.actors=1", f"algo.lanes={lanes}"]
    ours += [f"algo.steps={lanes * steps}", f"algo.epochs={epochs}", "algo.batch_size=250"]
    theirs = {"n_steps": steps, "n_epochs": epochs, "batch_size": 250}
    theirs |= {"policy_kwargs": {"activation_fn": torch.nn.ReLU}}
    return Match(
        ours, theirs, lanes * steps, lambda: rl_tools_peer.ppo(lanes, steps, epochs, 250), lanes
    )


MATCHES = {
    "SAC, 64-64, batch 128": off_policy("sac", 64, 128),
    "SAC, 256-256, batch 256": off_policy("sac", 256, 256),
    "DDPG, 64-64, batch 128": off_policy("ddpg", 64, 128, "algo.actor_every=1"),
    "PPO, 64-64, 20 x 200 steps, 2 epochs": ppo(LANES, EPISODE, 2),
    "PPO, 64-64, 20 x 200 steps, 10 epochs": ppo(LANES, EPISODE, 10),
    "PPO, 64-64, 4 x 1000 steps, 2 epochs": ppo(4, 1000, 2),
}


def peer(library: Any, name: str, match: Match) -> harness.Work:
    env = make_vec_env("Pendulum-v1", match.envs, seed=0)
    model = getattr(library, name.partition(",")[0])("MlpPolicy", env, seed=0, **match.theirs)
    model.learn(WARMUP + match.steps)

    def work() -> float:
        before = model.num_timesteps
        return model.learn(match.steps, reset_num_timesteps=False).num_timesteps - before

    return work


def measure(name: str, match: Match) -> None:
    sides = {
        backend: harness.iterations("env=pendulum", f"env.backend={backend}", *match.ours)
        for backend in ("native", "gymnasium")
    }
    for work in [*sides.values()] * 3:  # past the warm-up
        work()
    sides["sb3"] = peer(sb3, name, match)
    if name.startswith("SAC"):
        sides["sbx"] = peer(sbx, name, match)
    if match.rl_tools:
        sides["rl_tools"] = match.rl_tools()
    rates = dict(zip(sides, harness.rates(*sides.values()), strict=True))
    harness.store("gradient_speed", {"match": name, "sbx": "", "rl_tools": ""} | rates, "match")


if __name__ == "__main__":
    harness.one_core()
    for title, settings in MATCHES.items():
        if title.lower().startswith(tuple(sys.argv[1:]) or ""):
            measure(title, settings)
