"""The keys whose default follows the task. `null` in `conf/algo/` asks for the rule.

A run's config holds the value that the rule gave, so a later change of a rule changes no run.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from gymnasium.spaces import Box

from rlbench.algos.algorithm import Setup
from rlbench.runs.habits import fixed_length

HORIZONS_PER_EPISODE = 3
HORIZONS = (20, 200)  # the shortest and the longest, in steps
# A critic of continuous actions learns a longer one too slowly from its replay.
CRITICS_HORIZONS = (20, 100)
REPLAY_CRITICS = ("sac", "xqc", "td3", "ddpg")
LONGEST_TRIAL = 1000  # steps of an episode that is played to learn its length
ENTROPY_OF_CHOICES = 0.03

POPULATIONS = (64, 128)
EPISODES_PER_GENERATION = 128
MOST_EPISODES = 4  # of a candidate
RADIUS = 2.5  # how far a candidate lies from the mean, over all its weights
SIGMAS = (0.1, 0.3)
LONG_EPISODE = 200  # steps
DOUBLINGS = [50, 100]  # the generations in which episodes grow, from a quarter of their length
LARGEST_COVARIANCE = 1000  # weights. With more, updating it takes longer than most generations.

Keys = dict[str, Any]  # an algorithm's so far. A number from a variable is still text there.


class Rule(NamedTuple):
    """How one key gets its value."""

    value_for: Callable[[Setup, Keys], Any]
    usual: Any  # stands in where there is no task yet, and where the task says nothing


def discount(setup: Setup, keys: Keys) -> float | None:
    """Return a γ that looks a share of an episode ahead, as TD-MPC2 does (Hansen et al. 2024)."""
    steps = setup.info.max_steps or fixed_length(setup.env, setup.info, LONGEST_TRIAL + 1)
    if steps is None:
        return None
    bounds = CRITICS_HORIZONS if keys["family"] in REPLAY_CRITICS else HORIZONS
    return round(1 - 1 / _within(bounds, steps / HORIZONS_PER_EPISODE), 4)


def entropy_weight(setup: Setup, _: Keys) -> float:
    """Return a bonus that keeps choices open. A Gaussian's would grow its noise without end."""
    return 0.0 if isinstance(setup.info.action_space, Box) else ENTROPY_OF_CHOICES


def population(setup: Setup, _: Keys) -> int:
    """Return eight times the root of the number of weights, as a multiple of 16."""
    return int(_within(POPULATIONS, 16 * round(math.sqrt(setup.architecture.size()) / 2)))


def episodes(_: Setup, keys: Keys) -> int:
    """Return more episodes for a smaller population, which averages out less of their noise."""
    each = round(EPISODES_PER_GENERATION / float(keys["population"]))
    return int(_within((1, MOST_EPISODES), each))


def sigma(setup: Setup, _: Keys) -> float:
    """Return less noise for each weight where there are more of them."""
    return round(_within(SIGMAS, RADIUS / math.sqrt(setup.architecture.size())), 3)


def step_size(_: Setup, keys: Keys) -> float:
    """Return a rate that moves each weight by a third of its noise at most."""
    return float(f"{float(keys['sigma']) / 3:.3g}")


def double_steps_at(setup: Setup, _: Keys) -> list[int]:
    """Return a start with short episodes. They pay for moving, where long ones pay for standing."""
    is_long = (setup.info.max_steps or 0) >= LONG_EPISODE
    starts_afresh = not setup.model.init_from and setup.model.capabilities.form != "world_model"
    return DOUBLINGS if is_long and starts_afresh and not setup.env.shaping.max_steps else []


def diagonal(setup: Setup, _: Keys) -> bool:
    """Return whether CMA-ES has too many weights for a full covariance."""
    return bool(setup.architecture.size() > LARGEST_COVARIANCE)


RULES = {
    "gamma": Rule(discount, usual=0.99),
    "entropy_weight": Rule(entropy_weight, usual=0.0),
    "population": Rule(population, usual=64),
    "episodes": Rule(episodes, usual=2),
    "sigma": Rule(sigma, usual=0.1),
    "learning_rate": Rule(step_size, usual=0.03),
    "double_steps_at": Rule(double_steps_at, usual=[]),
    "diagonal": Rule(diagonal, usual=False),
}
OF_LEARNERS = ("gamma", "entropy_weight")
OF_SEARCHES = ("population", "episodes", "double_steps_at")
# Elsewhere `null` has a meaning of its own, as for a replay learner's `episodes`.
KEYS_BY_FAMILY = {
    **dict.fromkeys(("ppo", "dqn", *REPLAY_CRITICS), OF_LEARNERS),
    **dict.fromkeys(("ars", "pgpe"), OF_SEARCHES),
    "cma": (*OF_SEARCHES, "sigma", "diagonal"),
    "openes": (*OF_SEARCHES, "sigma", "learning_rate"),
}


def applied(algo: Any, setup: Setup | None = None) -> Any:
    """Return an algorithm's block of keys, with a value for each one that asks for its rule."""
    if not isinstance(algo, dict):
        return algo
    keys = dict(algo)
    for key in KEYS_BY_FAMILY.get(str(algo.get("family")), ()):
        if key in keys and keys[key] is None:
            value = RULES[key].value_for(setup, keys) if setup else None
            keys[key] = RULES[key].usual if value is None else value
    return keys


def _within(bounds: tuple[float, float], value: float) -> float:
    return min(max(value, bounds[0]), bounds[1])
