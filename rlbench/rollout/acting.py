"""Choosing how a policy acts: on its likeliest actions, or on samples of them."""

from typing import Literal, NamedTuple

import numpy as np

from rlbench.policies.policy import PolicyData
from rlbench.rollout import adaptation
from rlbench.rollout.episodes import Episodes
from rlbench.rollout.evaluate import RolloutWorkers

Actions = Literal["auto", "greedy", "sampled"]


class Choice(NamedTuple):
    """A policy that says how it was scored, and the episodes that it played so."""

    policy: PolicyData
    episodes: Episodes
    compared: dict[str, float]  # the mean return of each way of acting, if both were tried


def choose_actions(
    workers: RolloutWorkers, policy: PolicyData, seeds: np.ndarray, actions: Actions
) -> Choice:
    """Score a policy. With `auto` it samples if that is better by more than a standard error."""
    chosen = policy.acting("sampled" if actions == "sampled" else "greedy")
    episodes = adaptation.score(workers, "validation", chosen, seeds)
    compared = {}
    if actions == "auto" and policy.can_sample:
        sampling = policy.acting("sampled")
        sampled = workers.score("validation", sampling, seeds)
        compared = {"greedy": episodes.returns.mean(), "sampled": sampled.returns.mean()}
        if _is_ahead(sampled.returns, episodes.returns):
            chosen, episodes = sampling, sampled
    if episodes.masked:
        chosen = PolicyData(chosen.spec | {"action_mask": True}, chosen.arrays)
    return Choice(chosen, episodes, compared)


def _is_ahead(returns: np.ndarray, others: np.ndarray) -> bool:
    if np.isnan(others).any():
        return not np.isnan(returns).any()
    gaps = returns - others
    return bool(gaps.mean() > gaps.std() / np.sqrt(max(len(gaps) - 1, 1)))
