"""Steps as they are recorded, before they are put in order."""

from typing import Any, NamedTuple

import numpy as np

from rlbench.envs.batch import Batch, Step
from rlbench.policies.policy import Decision

Columns = tuple[Any, ...]  # the first fields of a `Trajectory`, from `observations` to `extras`


class Steps(NamedTuple):
    """Some steps, with a row each. Those of one lane are in the order of time."""

    columns: Columns
    lanes: np.ndarray


def columns_of(seen: Batch, decision: Decision, step: Step) -> Columns:
    """Return one step of some lanes."""
    rewards = step.rewards if step.agent_rewards is None else step.agent_rewards
    success = np.zeros(len(rewards), bool) if step.success is None else step.success
    extras = (decision.extras or {}) | (step.extras or {})
    return seen, decision.actions, rewards, step.observations, step.terminated, success, extras
