"""Playing whole episodes side by side: for evolution, validation and the test."""

import contextlib
import functools
from collections.abc import Callable

import numpy as np

from rlbench.envs import spaces
from rlbench.envs.batch import Batch, BatchEnv, EnvFactory, Step
from rlbench.envs.native.packed import PackedEnv
from rlbench.policies.policy import Decision, Policy
from rlbench.rollout import fused
from rlbench.rollout.episodes import Episodes
from rlbench.rollout.ledger import Ledger
from rlbench.rollout.shaping import UNSHAPED, Shaping
from rlbench.rollout.steps import Steps, columns_of

# Sees each step: the episodes' indices, what the policy saw and did, and what came of it.
Observer = Callable[[np.ndarray, Batch, Decision, Step], None]


def play(
    env: EnvFactory,
    policy: Policy,
    seeds: np.ndarray,
    members: np.ndarray | None = None,
    shaping: Shaping = UNSHAPED,
    observer: Observer | None = None,
    record: list[Steps] | None = None,
) -> Episodes:
    """Play one episode per seed, each by its member of the policy's population.

    Every step is added to the `record`, if there is one. An observer needs the general loop.
    """
    if members is None:
        members = np.zeros(len(seeds), dtype=np.int64)
    size = env.max_lanes or len(seeds)
    waves = []
    with contextlib.closing(env.build(policy.view)) as simulator:
        if not observer and (variants := fused.variants_of(simulator, policy)):
            return _play_fused(variants, policy, seeds, members, shaping, record)
        if record is not None:
            observer = functools.partial(_keep, record, bool(policy.view))
        for first in range(0, len(seeds), size):
            wave = slice(first, first + size)
            waves.append(
                play_on(simulator, policy, seeds[wave], members[wave], shaping, observer, first)
            )
    return Episodes.join(waves)


def play_on(
    simulator: BatchEnv,
    policy: Policy,
    seeds: np.ndarray,
    members: np.ndarray,
    shaping: Shaping = UNSHAPED,
    observer: Observer | None = None,
    first: int = 0,
) -> Episodes:
    """Play one episode in each lane, in the general loop.

    The observer knows them by index, counted from `first`.
    """
    observations = simulator.reset(seeds)
    ledger = _start(policy, seeds, members, shaping)
    lanes = np.arange(len(seeds))
    while len(lanes):
        decision, step = advance(simulator, policy, observations, lanes, bool(observer))
        if observer:
            observer(lanes + first, observations, decision, step)
        observations = step.observations
        if (ended := ledger.add(lanes, step)) is not None:
            lanes = lanes[~ended]
            observations = spaces.take(observations, ~ended)
    return _episodes(ledger, policy)


def _play_fused(
    variants: list[PackedEnv],
    policy: Policy,
    seeds: np.ndarray,
    members: np.ndarray,
    shaping: Shaping,
    record: list[Steps] | None,
) -> Episodes:
    ledger = _start(policy, seeds, members, shaping)
    for number, simulator in enumerate(variants):
        lanes = np.flatnonzero(seeds % len(variants) == number)  # as in `Cohorts`
        if len(lanes):
            fused.play_episodes(simulator, policy, seeds, lanes, ledger, record)
    return _episodes(ledger, policy)


def _start(policy: Policy, seeds: np.ndarray, members: np.ndarray, shaping: Shaping) -> Ledger:
    policy.start(members)
    policy.seed_lanes(np.arange(len(seeds)), seeds)
    return Ledger(len(seeds), shaping)


def _episodes(ledger: Ledger, policy: Policy) -> Episodes:
    """Return what has come of every lane, with the statistics of what the policy saw."""
    episodes = ledger.episodes(np.arange(len(ledger.totals)))
    episodes = episodes._replace(masked=policy.allowed is not None)
    if policy.normaliser:
        seen = policy.normaliser.seen(episodes.lengths, np.isfinite(episodes.returns))
        return episodes._replace(seen=seen)
    return episodes


def _keep(
    record: list[Steps], blind: bool, lanes: np.ndarray, seen: Batch, decision: Decision, step: Step
) -> None:
    """A policy with a view may be shown no frame on some steps, so its frames are left out."""
    if blind:
        seen, step = (), step._replace(observations=())
    record.append(Steps(columns_of(seen, decision, step), lanes))


def advance(
    simulator: BatchEnv, policy: Policy, observations: Batch, lanes: np.ndarray, recorded: bool
) -> tuple[Decision, Step]:
    """Let the policy act in these lanes, under their masks, and step them.

    If the step is to be `recorded`, and the policy's learner wants them, the masks from before and
    after it are among its extras. An environment may mask only now and then.
    """
    policy.allowed = getattr(simulator, "allowed", None)
    decision = policy.act(observations, lanes)
    if not (recorded and policy.choices):
        return decision, simulator.step(decision.actions, lanes)

    allowed = _masks(simulator, lanes, policy.choices)
    step = simulator.step(decision.actions, lanes)
    masks = {"allowed": allowed, "next_allowed": _masks(simulator, lanes, policy.choices)}
    return decision, step._replace(extras=(step.extras or {}) | masks)


def _masks(simulator: BatchEnv, lanes: np.ndarray, choices: int) -> np.ndarray:
    allowed = getattr(simulator, "allowed", None)
    return np.ones((len(lanes), choices), bool) if allowed is None else allowed[lanes]
