"""The keys whose default follows the task. `null` in `conf/algo/` asks for the rule.

A run's config holds the number that the rule gave, so a later change of a rule changes no run.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

HORIZONS_PER_EPISODE = 5
SHORTEST_HORIZON = 20
LONGEST_HORIZON = 200
ENDLESS_HORIZON = 100


class Facts(NamedTuple):
    """What the rules know of a run. The defaults stand in until there is an environment."""

    episode_steps: int | None = None  # the task's limit, if it has one
    continuous: bool = True  # whether its actions are
    weights: int = 100  # of the model


def discount(facts: Facts) -> float:
    """Return a γ that looks a fifth of an episode ahead, as in TD-MPC2 (Hansen et al. 2024)."""
    if facts.episode_steps is None:
        return 1 - 1 / ENDLESS_HORIZON
    horizon = facts.episode_steps / HORIZONS_PER_EPISODE
    return round(1 - 1 / min(max(horizon, SHORTEST_HORIZON), LONGEST_HORIZON), 4)


RULES: dict[str, Callable[[Facts], Any]] = {"gamma": discount}


def applied(algo: Any, facts: Facts) -> Any:
    """Return an algorithm's block of keys, with a number for each one that asks for its rule."""
    if not isinstance(algo, dict) or algo.get("family") == "custom":
        return algo
    asked = [key for key in RULES if key in algo and algo[key] is None]
    return algo | {key: RULES[key](facts) for key in asked}
