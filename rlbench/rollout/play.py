"""Playing whole episodes side by side: for evolution, validation and the test."""

import contextlib
from collections.abc import Callable

import numpy as np

from rlbench.envs import spaces
from rlbench.envs.batch import Batch, BatchEnv, EnvFactory, Step
from rlbench.policies.policy import Decision, Policy
from rlbench.rollout.episodes import Episodes
from rlbench.rollout.ledger import Ledger
from rlbench.rollout.shaping import UNSHAPED, Shaping

# Sees each step: the episodes' indices, what the policy saw and did, and what came of it.
Observer = Callable[[np.ndarray, Batch, Decision, Step], None]


def play(
    env: EnvFactory,
    policy: Policy,
    seeds: np.ndarray,
    members: np.ndarray | None = None,
    shaping: Shaping = UNSHAPED,
    observer: Observer | None = None,
) -> Episodes:
    """Play one episode per seed, each by its member of the policy's population."""
    if members is None:
        members = np.zeros(len(seeds), dtype=np.int64)
    size = env.max_lanes or len(seeds)
    waves = []
    with contextlib.closing(env.build(policy.view)) as simulator:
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
    """Play one episode in each lane. The observer knows them by index, counted from `first`."""
    lanes = all_lanes = np.arange(len(seeds))
    ledger = Ledger(len(seeds), shaping)
    observations = simulator.reset(seeds)
    policy.start(members)
    policy.seed_lanes(lanes, seeds)

    while len(lanes):
        decision, step = advance(simulator, policy, observations, lanes, bool(observer))
        if observer:
            observer(lanes + first, observations, decision, step)
        observations = step.observations
        if (ended := ledger.add(lanes, step)) is not None:
            lanes = lanes[~ended]
            observations = spaces.take(observations, ~ended)

    episodes = ledger.episodes(all_lanes)._replace(masked=policy.allowed is not None)
    if policy.normaliser:
        seen = policy.normaliser.seen(episodes.lengths, np.isfinite(episodes.returns))
        return episodes._replace(seen=seen)
    return episodes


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
