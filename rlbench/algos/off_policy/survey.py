"""A look at recent steps: what the critic predicts for them, against what really followed."""

import numpy as np
import torch

from rlbench.algos.gradient.diagnostics import saturated_share
from rlbench.algos.off_policy.base import ReplayLearner
from rlbench.algos.off_policy.batches import Batches
from rlbench.algos.off_policy.replay.buffer import Replay
from rlbench.algos.off_policy.replay.transitions import transitions

RECENT_STEPS = 10_000
ROWS = 64
# A return is followed until its discount is about 5%, and for at most so many steps.
HORIZONS = 3
LONGEST_RETURN = 1000


@torch.no_grad()
def survey(learner: ReplayLearner, replay: Replay, batches: Batches) -> dict[str, float]:
    """Return the mean predicted and realised return in the task's units, and the saturated share.

    The critic values whatever of an episode lies beyond the replay, or beyond a truncation.
    """
    gamma = learner.settings.gamma
    length = round(HORIZONS / max(1 - gamma, HORIZONS / LONGEST_RETURN))
    recent = replay.last_rows(min(len(replay), RECENT_STEPS))
    rng = np.random.default_rng(learner.updates)
    rows = rng.choice(recent, ROWS)
    steps = transitions(replay, rows, length, gamma, None, rng)
    batch = learner.tensors(batches.make(replay, rows, steps, None))

    next_actions = learner.greedy_actions(batch.next_inputs, batch.next_allowed)
    next_values = learner.values(batch.next_inputs, next_actions)
    followed = batch.rewards + learner.bonuses(batch) + batch.discounts * next_values
    excess = (learner.values(batch.inputs, batch.actions) - followed).mean().item()

    units = batches.units
    rest = units.raw_values(next_values.numpy(force=True).astype(float))
    realised = float(np.mean(steps.returns + steps.discounts * rest))
    figures = {"predicted_return": realised + excess * units.deviation, "realised_return": realised}
    if next_actions.is_floating_point():
        figures["saturated_actions"] = saturated_share(next_actions.numpy(force=True))
    return figures
