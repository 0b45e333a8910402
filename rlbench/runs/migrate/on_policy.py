"""PPO and the teams of format 1. `drivers` has passed over their states.

Their critics keep their units: rewards are not centred, and stay divided by the deviation that had
been reached. The teams go on without a normaliser.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from rlbench.algos.algorithm import Setup
from rlbench.runs.migrate.policies import upgrade_moments
from rlbench.runs.migrate.tree import Tree, add_keys


def upgrade_config(config: Tree) -> None:
    algo = config["algo"]
    if algo["family"] == "ppo":
        add_keys(algo, learner=None, compiled=True, shared_trunk=False, drift=0.0)
        add_keys(algo, target_kl=None)
    if algo["family"] == "comm":
        add_keys(algo, dru_growth=1.0, dru_growth_steps=1_000_000, normalise=False)
    if algo["family"] == "commppo":
        add_keys(algo, barrier_weight=0.0, embedding_std=None, normalise=False)
    if algo["family"] in ("ppo", "comm", "commppo"):
        algo["scale_rewards"] = False


def upgrade_state(state: Tree, setup: Setup, config: Tree) -> Tree:
    algo = config["algo"]
    if algo["family"] == "ppo":
        state["learner"] = _ppo(state["learner"], setup)
    if algo["family"] == "commppo":
        state["learner"] = _team_ppo(state["learner"], state["rounds"])
    if algo["family"] == "comm":
        trainer = state["trainer"]
        trainer["learner"] = _replay_team(trainer["learner"], algo["optimiser"])
    return state


def _ppo(learner: Tree, setup: Setup) -> Tree:
    inputs, returns = learner["moments"]
    steps, rounds = learner["counts"]
    return {
        "networks": _networks(learner["vector"]),
        "rewards": _reward_units(returns),
        "moments": upgrade_moments(inputs, setup.info.observation_space),
        "steps": steps,
        "rounds": rounds,
        "pace": 1.0,
    }


def _team_ppo(learner: Tree, rounds: int) -> Tree:
    """One torch Adam knew by number the log deviations, the agents, and any central critic."""
    names = list(learner["networks"])
    weights = list(learner["networks"].values())
    agents = [number for number, name in enumerate(names) if name.startswith("0.")]
    critic = [number for number, name in enumerate(names) if name.startswith("1.")]
    groups = [group for group in ([*agents, names.index("log_std")], critic) if group]

    parts = [weights[number] for group in groups for number in group]
    for group in groups:
        parts += _adam(learner["optimiser"], {number: weights[number] for number in group})
    return {
        "networks": _networks(_flat(parts)),
        "rewards": _reward_units(learner["returns"]),
        "moments": [],
        "steps": learner["steps"],
        "rounds": rounds,
    }


def _replay_team(learner: Tree, optimiser: str) -> Tree:
    """The optimiser had a state for each parameter, and has one for all of them together."""
    weights = dict(enumerate(learner["online"].values()))
    stored = learner["optimiser"]
    adam = _adam(stored if optimiser == "adam" else {}, weights)
    joined = {}
    if stored and optimiser != "adam":
        first = next(iter(stored.values()))
        joined[0] = {
            name: np.asarray(value) if name == "step" else _column(stored, name, weights)
            for name, value in first.items()
        }
    return {
        "networks": _networks(_flat([*weights.values(), *adam]), _flat(learner["target"].values())),
        "optimiser": joined,
        "moments": [],
        "rewards": {},
        "steps": learner["steps"],
    }


def _networks(vector: np.ndarray, targets: np.ndarray | None = None) -> Tree:
    return {"vector": vector, "targets": targets, "buffers": None}


def _reward_units(returns: tuple[float, np.ndarray, np.ndarray]) -> Tree:
    """Return the state of a `RewardScale`, from the moments of the discounted returns."""
    _, mean, variance = returns
    return {"deviation": math.sqrt(variance[0] + mean[0] ** 2 / 100) or 1.0}


def _adam(stored: dict[int, Tree], weights: dict[int, np.ndarray]) -> list[Any]:
    """Return both moments of these parameters, and the count of steps."""
    steps = max((float(own["step"]) for own in stored.values()), default=0.0)
    return [_column(stored, "exp_avg", weights), _column(stored, "exp_avg_sq", weights), steps]


def _column(stored: dict[int, Tree], name: str, weights: dict[int, np.ndarray]) -> np.ndarray:
    """Join one entry of the parameters' states. A parameter that never had a gradient has none."""
    return _flat(
        stored[number][name] if number in stored else np.zeros_like(own)
        for number, own in weights.items()
    )


def _flat(parts: Iterable[Any]) -> np.ndarray:
    return np.concatenate([np.asarray(part).ravel() for part in parts], dtype=np.float32)
