"""The one rollout loop."""

import contextlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rlbench.envs import spaces
from rlbench.envs.batch import Batch, BatchEnv, EnvFactory, Step
from rlbench.kernels.jit import kernel
from rlbench.policies.policy import Decision, Policy
from rlbench.rollout.episodes import Episodes
from rlbench.rollout.shaping import UNSHAPED, Shaping

# Sees each step: the episodes' indices, what the policy saw and did, and what came of it.
Observer = Callable[[np.ndarray, Batch, Decision, Step], None]

RETURN, SHAPED, BEST, BEST_STEP, LENGTH = range(5)  # the columns of an episode's statistics


class Quota(NamedTuple):
    """Play by steps: a lane whose episode ends takes the next seed, until there are enough.

    Episodes that have begun are played to their end, since not every backend can save one. So the
    same arguments always give the same steps. On a simulator that is `slow_to_restart`, the lanes
    wait for each other, and take their next seeds together.
    """

    steps: int
    lanes: int


def play(
    env: EnvFactory,
    policy: Policy,
    seeds: np.ndarray,
    members: np.ndarray | None = None,
    shaping: Shaping = UNSHAPED,
    observer: Observer | None = None,
    quota: Quota | None = None,
) -> Episodes:
    """Play one episode per seed, each by its member of the policy's population."""
    members = np.zeros(len(seeds), dtype=np.int64) if members is None else members
    size, view = min(env.max_lanes or len(seeds), quota.lanes if quota else len(seeds)), policy.view
    if quota:  # Lanes on their own clocks look at different steps, so every frame must be drawn.
        view = view and view._replace(every=1)
    with contextlib.closing(env.build(view)) as simulator:
        if quota and not getattr(simulator, "slow_to_restart", False):
            quota = quota._replace(lanes=size)
            return play_on(simulator, policy, seeds, members, shaping, observer, quota)
        waves, steps_wanted = [], quota.steps if quota else np.inf
        for first in range(0, len(seeds), size):
            own = seeds[first : first + size], members[first : first + size]
            waves.append(play_on(simulator, policy, *own, shaping, observer, None, first))
            if (steps_wanted := steps_wanted - waves[-1].lengths.sum()) <= 0:
                break
        return Episodes.join(waves)


def play_on(
    simulator: BatchEnv,
    policy: Policy,
    seeds: np.ndarray,
    members: np.ndarray,
    shaping: Shaping = UNSHAPED,
    observer: Observer | None = None,
    quota: Quota | None = None,
    first: int = 0,
) -> Episodes:
    """Play episodes side by side. The observer knows them by index, counted from `first`."""
    begun = min(quota.lanes, len(seeds)) if quota else len(seeds)
    lanes = episodes = np.arange(begun)
    statistics, numbers, going = np.zeros((len(seeds), 5)), np.array(shaping), np.empty(begun, bool)
    success, agent_returns = np.full(len(seeds), np.nan), np.zeros((len(seeds), 0))
    counts: dict[str, np.ndarray] = {}
    observations, steps_wanted = simulator.reset(seeds[:begun]), quota.steps if quota else 0
    policy.start(members[:begun])
    while len(lanes):
        policy.allowed = getattr(simulator, "allowed", None)
        decision = policy.act(observations, lanes)
        allowed = None if policy.allowed is None else policy.allowed[lanes]
        step = simulator.step(decision.actions, lanes)
        if observer:
            if choices := policy.choices:
                step = _with_masks(step, allowed, simulator, lanes, choices)
            observer(episodes + first, observations, decision, step)
        if step.success is not None:
            success[episodes] = step.success
        if step.agent_rewards is not None:
            if not agent_returns.size:
                agent_returns = np.zeros((len(seeds), step.agent_rewards.shape[1]))
            agent_returns[episodes] += step.agent_rewards
        if step.counts:
            for name, count in step.counts.items():
                counts.setdefault(name, np.zeros(len(seeds)))[episodes] += count
        observations, rewards, terminated, truncated = step[:4]
        steps_wanted -= len(lanes)
        if not _tally(statistics, episodes, rewards, terminated, truncated, numbers, going):
            continue
        rows = going[: len(lanes)]
        if steps_wanted > 0 and len(again := np.flatnonzero(~rows)[: len(seeds) - begun]):
            episodes, observations = episodes.copy(), spaces.map_batch(np.copy, observations)
            episodes[again], rows[again] = begun + np.arange(len(again)), True
            spaces.put(observations, again, simulator.restart(lanes[again], seeds[episodes[again]]))
            policy.restart(lanes[again])
            begun += len(again)
        lanes, episodes, observations = lanes[rows], episodes[rows], spaces.take(observations, rows)

    returns, shaped, lengths = statistics[:begun, [RETURN, SHAPED, LENGTH]].T.copy()
    lengths, seen = lengths.astype(np.int64), None
    if policy.normaliser and not quota:  # its sums are by lane, and a lane was then one episode
        seen = policy.normaliser.seen(lengths, np.isfinite(returns))
    counted = {name: count[:begun] for name, count in counts.items()} or None
    return Episodes(returns, shaped, lengths, success[:begun], agent_returns[:begun], seen, counted)


def _with_masks(
    step: Step, before: np.ndarray | None, simulator: BatchEnv, lanes: np.ndarray, choices: int
) -> Step:
    """With `allowed` and `next_allowed` as extras. An environment may mask only now and then."""
    after, free = getattr(simulator, "allowed", None), np.ones((len(lanes), choices), bool)
    masks = {
        "allowed": free if before is None else before,
        "next_allowed": free if after is None else after[lanes],
    }
    return step._replace(extras=(step.extras or {}) | masks)


def warm_up() -> None:
    """Load a first kernel, before which Numba spends most of a second setting itself up."""
    none, flags = np.zeros(0), np.zeros(0, dtype=bool)
    _tally(np.zeros((0, 5)), np.arange(0), none, flags, flags, np.array(UNSHAPED), flags)


@kernel
def _tally(
    statistics: np.ndarray,
    episodes: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    shaping: np.ndarray,
    going: np.ndarray,
) -> bool:
    """Add a step to its episodes' statistics, and mark those that go on. Has any ended?"""
    scale, offset, low, high, max_steps, patience, min_progress, cut_reward, horizon = shaping
    any_ended = False
    for row in range(len(episodes)):
        # An unsigned index needs no test for negatives.
        i = np.uint64(episodes[row])
        length, total = statistics[i, LENGTH] + 1, statistics[i, RETURN] + rewards[row]
        shaped = statistics[i, SHAPED] + min(max(rewards[row], low), high) * scale + offset
        if total > statistics[i, BEST] + min_progress:
            statistics[i, BEST], statistics[i, BEST_STEP] = total, length
        ended = terminated[row] or truncated[row] or length >= max_steps
        if not np.isfinite(total):
            total, shaped, ended = np.nan, np.nan, True
        elif not ended and length - statistics[i, BEST_STEP] >= patience:
            shaped, ended = shaped + cut_reward * max(horizon - length, 0.0), True
        statistics[i, LENGTH], statistics[i, RETURN], statistics[i, SHAPED] = length, total, shaped
        going[row] = not ended
        any_ended |= ended
    return any_ended
