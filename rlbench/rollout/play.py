"""The one rollout loop."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rlbench.envs import spaces
from rlbench.envs.batch import Batch, BatchEnv, Step
from rlbench.envs.factory import build_env
from rlbench.envs.settings import EnvSettings, Shaping
from rlbench.kernels.jit import kernel
from rlbench.policies.normaliser import Moments
from rlbench.policies.policy import Policy

# Sees each step: the episodes' indices, what the policy saw and did, and what came of it.
Observer = Callable[[np.ndarray, Batch, Batch, Step], None]

RETURN, SHAPED, BEST, BEST_STEP, LENGTH = range(5)


class Episodes(NamedTuple):
    """One entry per episode. An episode that met NaN or infinity has NaN returns."""

    returns: np.ndarray
    shaped_returns: np.ndarray
    lengths: np.ndarray
    success: np.ndarray  # 1, 0, or NaN where the environment does not say
    agent_returns: np.ndarray  # (episodes, agents); no columns with a single agent
    seen: Moments | None  # of the observations, if the policy has a normaliser

    @classmethod
    def join(cls, parts: Sequence[tuple[Any, ...]]) -> "Episodes":
        *arrays, seen = zip(*parts, strict=True)
        moments = None
        if seen[0] is not None:
            moments = functools.reduce(Moments.merged, (Moments(*part) for part in seen))
        return cls._make([*map(np.concatenate, arrays), moments])


class Rules(NamedTuple):
    """`Shaping` as numbers for the kernel. The defaults change nothing."""

    scale: float = 1.0
    offset: float = 0.0
    low: float = -np.inf
    high: float = np.inf
    max_steps: float = np.inf
    patience: float = np.inf
    min_progress: float = 0.0
    cut_step_reward: float = 0.0
    horizon: float = 0.0  # the step up to which a cut episode is charged

    @classmethod
    def of(cls, shaping: Shaping, limit: int | None) -> "Rules":
        limits = [steps for steps in (shaping.max_steps, limit) if steps]
        return cls(
            shaping.reward_scale,
            shaping.reward_offset,
            -np.inf if shaping.reward_min is None else shaping.reward_min,
            np.inf if shaping.reward_max is None else shaping.reward_max,
            float(shaping.max_steps or np.inf),
            float(shaping.patience or np.inf),
            shaping.min_progress,
            shaping.cut_step_reward,
            float(min(limits, default=0)),
        )

    def shape(self, rewards: np.ndarray) -> np.ndarray:
        return np.clip(rewards, self.low, self.high) * self.scale + self.offset


UNSHAPED = Rules()


def play(
    env: EnvSettings,
    policy: Policy,
    seeds: np.ndarray,
    members: np.ndarray | None = None,
    rules: Rules = UNSHAPED,
    observer: Observer | None = None,
) -> Episodes:
    """Play one episode per seed, each by its member of the policy's population."""
    members = np.zeros(len(seeds), dtype=np.int64) if members is None else members
    size = env.max_instances or len(seeds)
    simulator = build_env(env, policy.view)
    try:
        waves = [slice(start, start + size) for start in range(0, len(seeds), size)]
        return Episodes.join(
            [
                play_on(simulator, policy, seeds[w], members[w], rules, observer, w.start)
                for w in waves
            ]
        )
    finally:
        simulator.close()


def play_on(
    simulator: BatchEnv,
    policy: Policy,
    seeds: np.ndarray,
    members: np.ndarray,
    rules: Rules = UNSHAPED,
    observer: Observer | None = None,
    first: int = 0,
) -> Episodes:
    """Play all episodes side by side. The observer knows them by index, counted from `first`."""
    lanes, numbers = np.arange(len(seeds)), np.array(rules)
    ledger, going = np.zeros((len(seeds), 5)), np.empty(len(seeds), dtype=bool)
    success, agent_returns = np.full(len(seeds), np.nan), np.zeros((len(seeds), 0))
    observations = simulator.reset(seeds)
    policy.start(members)
    while len(lanes):
        actions = policy.act(observations, lanes)
        step = simulator.step(actions, lanes)
        if observer:
            observer(lanes + first, observations, actions, step)
        if step.success is not None:
            success[lanes] = step.success
        if step.agent_rewards is not None:
            if not agent_returns.size:
                agent_returns = np.zeros((len(seeds), step.agent_rewards.shape[1]))
            agent_returns[lanes] += step.agent_rewards
        observations = step.observations
        if _tally(ledger, lanes, step.rewards, step.terminated, step.truncated, numbers, going):
            rows = going[: len(lanes)]
            lanes, observations = lanes[rows], spaces.take(observations, rows)
    returns, lengths = ledger[:, RETURN], ledger[:, LENGTH].astype(np.int64)
    normaliser = getattr(policy, "normaliser", None)
    seen = normaliser.seen(lengths, np.isfinite(returns)) if normaliser else None
    return Episodes(returns, ledger[:, SHAPED], lengths, success, agent_returns, seen)


@kernel
def _tally(
    ledger: np.ndarray,
    lanes: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    rules: np.ndarray,
    going: np.ndarray,
) -> bool:
    """Book a step, and mark the rows that go on. Returns whether any lane has ended."""
    scale, offset, low, high, max_steps, patience, min_progress, cut_step_reward, horizon = rules
    any_ended = False
    for row in range(len(lanes)):
        lane = np.uint64(lanes[row])  # unsigned, so that indexing needs no test for negatives
        length, total = ledger[lane, LENGTH] + 1, ledger[lane, RETURN] + rewards[row]
        shaped = ledger[lane, SHAPED] + min(max(rewards[row], low), high) * scale + offset
        if total > ledger[lane, BEST] + min_progress:
            ledger[lane, BEST], ledger[lane, BEST_STEP] = total, length
        ended = terminated[row] or truncated[row] or length >= max_steps
        if not np.isfinite(total):
            total, shaped, ended = np.nan, np.nan, True
        elif not ended and length - ledger[lane, BEST_STEP] >= patience:
            shaped, ended = shaped + cut_step_reward * max(horizon - length, 0.0), True
        ledger[lane, LENGTH], ledger[lane, RETURN], ledger[lane, SHAPED] = length, total, shaped
        going[row] = not ended
        any_ended |= ended
    return any_ended
