"""The guard against a policy that exploits its simulator: the reference environment chooses."""

from typing import Any, NamedTuple

import numpy as np

from rlbench.policies.policy import PolicyData
from rlbench.rollout.adaptation import score
from rlbench.rollout.evaluate import RolloutWorkers

FINALISTS = 4
TOLERANCE = 0.05  # of the return, beyond two standard errors of the gap

Validated = dict[str, Any]  # a validation's score, iteration and policy


class Choice(NamedTuple):
    """The finalist that did best on the reference environment."""

    chosen: Validated
    reference_return: float
    warning: str | None


def shortlist(finalists: list[Validated], new: Validated) -> list[Validated]:
    """The best few, best first. A tie goes to the later one."""
    scored = [each for each in (new, *finalists) if each["score"] is not None]
    return sorted(scored, key=lambda each: -each["score"])[:FINALISTS]


def choose(
    finalists: list[Validated], own: RolloutWorkers, reference: RolloutWorkers, seeds: np.ndarray
) -> Choice:
    policies = [PolicyData(*each["policy"]) for each in finalists]
    returns = [score(reference, "the reference", policy, seeds).returns for policy in policies]
    means = np.mean(returns, axis=1)
    best = int(np.nan_to_num(means, nan=-np.inf).argmax())

    simulated = score(own, "the simulator", policies[0], seeds).returns
    gaps, warning = simulated - returns[0], None
    allowed = TOLERANCE * abs(simulated.mean()) + 2 * gaps.std() / np.sqrt(len(gaps))
    if not abs(gaps.mean()) <= allowed:
        warning = (
            f"The simulator and the reference environment disagree: on the same {len(seeds)} "
            f"seeds, the best policy in validation scores {simulated.mean():.4g} and "
            f"{means[0]:.4g}. The saved policy scores {means[best]:.4g} on the reference."
        )
    return Choice(finalists[best], float(means[best]), warning)
