"""A worker's side of lanes that live on: keeping their simulator, or bringing it back.

A native simulator's state is arrays, which travel with the task. Any other stays alive in the
process that stepped it last. If a task lands elsewhere, its open episodes are played again from
their seeds and actions. So the result is the same wherever it runs.
"""

import uuid
from typing import Any, NamedTuple, Protocol, cast

import numpy as np

from rlbench import seeding
from rlbench.envs import spaces
from rlbench.envs.batch import BatchEnv, EnvFactory, SavableBatchEnv, Snapshot
from rlbench.launchers import worker
from rlbench.policies.policy import Policy
from rlbench.rollout.collect import Trajectory, valid_steps
from rlbench.rollout.episodes import Episodes
from rlbench.rollout.shaping import Shaping
from rlbench.rollout.unroll import Lanes, unroll
from rlbench.system import notices

MAX_REPLAYED = 10_000  # steps of an open episode

CUT_WARNING = (
    "Open episodes could not be brought back in a new process, so they count as truncated. "
    "Learning is sound, but the run has other bits than an undisturbed one."
)


class Behaviour(Protocol):
    """How a round is played, and what is brought back of it. It travels to the workers."""

    def explorer(self, rng: np.random.Generator) -> Policy: ...

    def digest(self, trajectory: Trajectory) -> Any:
        """Return what the learner needs of these steps, as arrays in dicts and tuples."""


class Plan(NamedTuple):
    """What all actors of a round share."""

    env: EnvFactory
    shaping: Shaping
    behaviour: Behaviour
    lanes: int
    steps: int  # in each lane
    first_lane: int  # the number that the first actor's first lane has in trajectories


class Parked(NamedTuple):
    """An actor's lanes between two rounds."""

    lanes: Lanes
    snapshot: Snapshot | None  # of a native simulator,
    ticket: str  # or else the name under which a worker keeps the living one


class Played(NamedTuple):
    """What one actor brings back from a round."""

    steps: int  # that it took, valid or not
    digest: Any  # None if no step stayed finite
    episodes: Episodes
    parked: Parked
    actions: np.ndarray | None  # (steps, lanes, ...), if they can bring its episodes back


# The simulators that live in this process, by their run and their ticket.
_living: dict[str, dict[str, BatchEnv]] = {}


def play_round(
    plan: Plan, run: str, actor: int, first_seed: int, parked: Parked | None, history: Any
) -> Played | None:
    """A task: one actor's round. Return None to ask for the `history` of its lanes' actions."""
    for other in _living.keys() - {run}:
        release(other)
    living = _living.setdefault(run, {})
    simulator = living.pop(parked.ticket, None) if parked else None
    if parked and parked.ticket and simulator is None and history is None:
        return None

    lanes = parked.lanes if parked and simulator else None
    if simulator is None:
        _release_actor(living, actor)
        make_room(plan.env, (len(living) + 1) * plan.lanes)
    simulator = simulator or plan.env.build(None)
    try:
        if parked and not lanes:
            lanes = _bring_back(simulator, parked, history)
        if not lanes or len(lanes.seeds) != plan.lanes:
            lanes = Lanes.begin(simulator, first_seed + np.arange(plan.lanes))
        explorer = plan.behaviour.explorer(seeding.generator(first_seed, "explore"))
        trajectory, episodes, lanes = unroll(
            simulator, explorer, lanes, plan.steps, first_seed + plan.lanes, plan.shaping
        )
    except BaseException:
        simulator.close()
        raise

    if simulator.continuity == "arrays":
        parked = Parked(lanes, cast(SavableBatchEnv, simulator).snapshot(), "")
        simulator.close()
    else:
        parked = Parked(lanes, None, f"{actor} {uuid.uuid4().hex}")
        _living.setdefault(run, {})[parked.ticket] = simulator
        worker.on_close(release_all)

    actions = None
    if simulator.continuity == "replay":
        by_lane = trajectory.actions.reshape(plan.lanes, plan.steps, *trajectory.actions.shape[1:])
        actions = by_lane.swapaxes(0, 1)
    numbers = plan.first_lane + actor * plan.lanes + trajectory.lane
    valid = valid_steps(trajectory._replace(lane=numbers), episodes)
    digest = plan.behaviour.digest(valid) if len(valid.lane) else None
    return Played(len(trajectory.lane), digest, episodes, parked, actions)


def make_room(env: EnvFactory, lanes: float = np.inf) -> None:
    """Close the living simulators, if `env.max_instances` does not allow so many lanes in all."""
    if env.max_lanes and lanes > env.max_lanes:
        release_all()


def release(run: str) -> None:
    """Close the simulators that this process keeps for a run."""
    for simulator in _living.pop(run, {}).values():
        simulator.close()


def release_all() -> None:
    for run in list(_living):
        release(run)


def _release_actor(living: dict[str, BatchEnv], actor: int) -> None:
    """Close what an actor left here before it went on elsewhere."""
    for ticket in list(living):
        if ticket.startswith(f"{actor} ") and (stale := living.pop(ticket, None)):
            stale.close()


def _bring_back(simulator: BatchEnv, parked: Parked, history: np.ndarray) -> Lanes | None:
    """Put a new simulator into the state in which the lanes were parked, if that can be done."""
    if parked.snapshot is not None:
        cast(SavableBatchEnv, simulator).restore(parked.snapshot)
        return parked.lanes
    if simulator.continuity == "replay" and _replay(simulator, parked.lanes, history):
        return parked.lanes
    notices.post(CUT_WARNING)
    return None


def _replay(simulator: BatchEnv, lanes: Lanes, history: np.ndarray) -> bool:
    """Play each open episode again. Return whether they all came to where they were."""
    ages = lanes.ages
    if ages.max() > len(history):
        return False
    observations = spaces.map_batch(np.copy, simulator.reset(lanes.seeds))
    for steps_ago in range(ages.max(), 0, -1):
        begun = np.flatnonzero(ages >= steps_ago)
        step = simulator.step(history[-steps_ago][begun], begun)
        if (step.terminated | step.truncated).any():
            return False
        spaces.put(observations, begun, step.observations)

    alike: list[bool] = []
    pairs = observations, lanes.observations
    spaces.map_batch(lambda *pair: alike.append(np.array_equal(*pair)), *pairs)
    return all(alike)
