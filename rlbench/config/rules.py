"""The keys whose default follows the task. `null` in `conf/algo/` asks for the rule.

A run's config holds the value that the rule gave, so a later change of a rule changes no run.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from gymnasium.spaces import Box

from rlbench.algos.algorithm import Setup
from rlbench.algos.settings import AlgoSettings
from rlbench.config import schema
from rlbench.runs.habits import fixed_length

HORIZONS_PER_EPISODE = 3
SHORTEST_HORIZON = 20  # steps
LONGEST_TRIAL = 1000  # steps of an episode that is played to learn its length
ENTROPY_OF_CHOICES = 0.03
WARMUP_EPISODES = 5
WARMUPS = (2000, 5000)  # steps
STEPS_PER_SUMMED_REWARD = 100  # of an episode
SUMMED_REWARDS = (1, 3)  # in a target

POPULATIONS = (64, 128)
EPISODES_PER_GENERATION = 128
MOST_EPISODES = 4  # of a candidate
RADIUS = 2.5  # how far a candidate lies from the mean, over all its weights
SIGMAS = (0.1, 0.3)
LONG_EPISODE = 200  # steps
DOUBLINGS = [50, 100]  # the generations in which episodes grow, from a quarter of their length
LARGEST_COVARIANCE = 1000  # weights. With more, updating it takes longer than most generations.


class Rule(NamedTuple):
    """How one key gets its value."""

    value_for: Callable[[Setup, Any], Any]  # of the task, and the algorithm's settings so far
    usual: Any  # stands in where there is no task yet, and where the task says nothing


def discount(setup: Setup, algo: Any) -> float | None:
    """Return a γ that looks a share of an episode ahead, as TD-MPC2 does (Hansen et al. 2024)."""
    steps = _episode_steps(setup)
    if steps is None:
        return None
    bounds = SHORTEST_HORIZON, algo.LONGEST_HORIZON
    return round(1 - 1 / _within(bounds, steps / HORIZONS_PER_EPISODE), 4)


def entropy_weight(setup: Setup, _: Any) -> float:
    """Return a bonus that keeps choices open. A Gaussian's would grow its noise without end."""
    return 0.0 if isinstance(setup.info.action_space, Box) else ENTROPY_OF_CHOICES


def warmup_steps(setup: Setup, _: Any) -> int | None:
    """Return a few whole episodes of random play, in which a distant reward can be met."""
    steps = _episode_steps(setup)
    return None if steps is None else int(_within(WARMUPS, WARMUP_EPISODES * steps))


def summed_rewards(setup: Setup, _: Any) -> int | None:
    """Return fewer in a short episode, where a few steps of an older policy are much of a value."""
    steps = _episode_steps(setup)
    return None if steps is None else int(_within(SUMMED_REWARDS, steps // STEPS_PER_SUMMED_REWARD))


def population(setup: Setup, _: Any) -> int:
    """Return eight times the root of the number of weights, as a multiple of 16."""
    return int(_within(POPULATIONS, 16 * round(math.sqrt(setup.architecture.size()) / 2)))


def episodes(_: Setup, algo: Any) -> int:
    """Return more episodes for a smaller population, which averages out less of their noise."""
    each = round(EPISODES_PER_GENERATION / algo.population)
    return int(_within((1, MOST_EPISODES), each))


def sigma(setup: Setup, _: Any) -> float:
    """Return less noise for each weight where there are more of them."""
    return round(_within(SIGMAS, RADIUS / math.sqrt(setup.architecture.size())), 3)


def step_size(_: Setup, algo: Any) -> float:
    """Return a rate that moves each weight by a third of its noise at most."""
    return float(f"{algo.sigma / 3:.3g}")


def double_steps_at(setup: Setup, _: Any) -> list[int]:
    """Return a start with short episodes. They pay for moving, where long ones pay for standing."""
    is_long = (setup.info.max_steps or 0) >= LONG_EPISODE
    starts_afresh = not setup.model.init_from and setup.model.capabilities.form != "world_model"
    return DOUBLINGS if is_long and starts_afresh and not setup.env.shaping.max_steps else []


def diagonal(setup: Setup, _: Any) -> bool:
    """Return whether CMA-ES has too many weights for a full covariance."""
    return bool(setup.architecture.size() > LARGEST_COVARIANCE)


RULES = {
    "gamma": Rule(discount, usual=0.99),
    "entropy_weight": Rule(entropy_weight, usual=0.0),
    "warmup_steps": Rule(warmup_steps, usual=max(WARMUPS)),
    "n_step": Rule(summed_rewards, usual=max(SUMMED_REWARDS)),
    "population": Rule(population, usual=64),
    "episodes": Rule(episodes, usual=2),
    "sigma": Rule(sigma, usual=0.1),
    "learning_rate": Rule(step_size, usual=0.03),
    "double_steps_at": Rule(double_steps_at, usual=[]),
    "diagonal": Rule(diagonal, usual=False),
}


def with_stand_ins(algo: Any) -> Any:
    """Return an algorithm's block of keys, with the usual value for each that asks for its rule."""
    if not isinstance(algo, dict):
        return algo
    return algo | {key: RULES[key].usual for key in _asking(algo)}


def applied(settings: AlgoSettings, algo: dict[str, Any], setup: Setup) -> AlgoSettings:
    """Return settings that were made `with_stand_ins(algo)`, with the rules' values instead."""
    for key in _asking(algo):
        if (value := RULES[key].value_for(setup, settings)) is not None:
            settings = dataclasses.replace(settings, **{key: value})
    return settings


def _asking(algo: dict[str, Any]) -> list[str]:
    """Return the keys that ask for their rule. In others, `null` has a meaning of its own."""
    return [key for key in schema.class_of("algo", algo).RULED if key in algo and algo[key] is None]


def _episode_steps(setup: Setup) -> int | None:
    return setup.info.max_steps or fixed_length(setup.env, setup.info, LONGEST_TRIAL + 1)


def _within(bounds: tuple[float, float], value: float) -> float:
    return min(max(value, bounds[0]), bounds[1])
