"""Playing a fixed number of steps in lanes that live on from one round to the next."""

from typing import Any, NamedTuple

import numpy as np

from rlbench.envs import spaces
from rlbench.envs.batch import Batch, BatchEnv, Step
from rlbench.envs.native.packed import PackedEnv
from rlbench.envs.native.seats import rows_of
from rlbench.kernels.jit import kernel
from rlbench.policies.policy import Memory, Policy
from rlbench.rollout import fused
from rlbench.rollout.collect import Trajectory
from rlbench.rollout.episodes import Episodes
from rlbench.rollout.ledger import Ledger
from rlbench.rollout.play import advance
from rlbench.rollout.shaping import Shaping
from rlbench.rollout.steps import Columns, columns_of


class Lanes(NamedTuple):
    """The open episodes between two rounds, but for the simulator's own state."""

    seeds: np.ndarray  # of each lane's episode
    observations: Batch  # on which the policy is to act next
    totals: dict[str, Any]  # the state of a `Ledger`
    memory: Memory | None  # the policy's, or None before its first step

    @classmethod
    def begin(cls, simulator: BatchEnv, seeds: np.ndarray) -> "Lanes":
        """Reset the simulator, with one lane for each seed."""
        return cls(seeds, simulator.reset(seeds), Ledger(len(seeds), Shaping()).state(), None)

    @property
    def ages(self) -> np.ndarray:
        """How many steps each lane's episode has taken."""
        ledger = Ledger(len(self.seeds), Shaping())
        ledger.restore(self.totals)
        return ledger.lengths


class Unrolled(NamedTuple):
    """What came of one round."""

    trajectory: Trajectory  # lane after lane
    episodes: Episodes  # that ended in it, in the same order, with their whole returns
    lanes: Lanes  # as it left them


def unroll(
    simulator: BatchEnv, policy: Policy, lanes: Lanes, steps: int, first_seed: int, shaping: Shaping
) -> Unrolled:
    """Take so many steps in every lane. A lane whose episode ends starts another at once.

    New episodes take consecutive seeds from `first_seed`. `lanes` is left as it is.
    """
    ledger = Ledger(len(lanes.seeds), shaping)
    ledger.restore(lanes.totals)
    policy.start(np.zeros(len(lanes.seeds), np.int64))
    if lanes.memory is not None:
        policy.remember(lanes.memory)
    if policy.fusable and isinstance(simulator, PackedEnv) and not simulator.view:
        return _unroll_fused(simulator, policy, ledger, steps, first_seed)
    return _unroll_generally(simulator, policy, lanes, ledger, steps, first_seed)


def _unroll_fused(
    simulator: PackedEnv, policy: Policy, ledger: Ledger, steps: int, first_seed: int
) -> Unrolled:
    played = fused.play_steps(simulator, policy, ledger, steps, first_seed)
    everyone = np.arange(len(played.ages))
    observations = rows_of(simulator.seats.observations, everyone)
    return Unrolled(
        _in_pieces(
            played.columns, everyone.repeat(steps), played.ages.ravel(), played.ended.ravel()
        ),
        played.finished.episodes(np.argsort(played.finished_lanes, kind="stable")),
        Lanes(simulator.seeds.copy(), observations, ledger.state(), policy.memory()),
    )


def _unroll_generally(
    simulator: BatchEnv, policy: Policy, lanes: Lanes, ledger: Ledger, steps: int, first_seed: int
) -> Unrolled:
    everyone = np.arange(len(lanes.seeds))
    seeds = lanes.seeds.copy()
    observations = lanes.observations
    columns = []
    ages = np.empty((steps, len(everyone)), np.int64)
    ends = np.zeros((steps, len(everyone)), bool)
    played = np.ones((steps, len(everyone)), bool)
    finished = []
    for time in range(steps):
        ages[time] = ledger.lengths
        decision, step = advance(simulator, policy, observations, everyone, recorded=True)
        columns.append(columns_of(observations, decision, step))
        observations = step.observations

        active = everyone
        if step.idle is not None:  # These lanes wait for their episode to begin.
            played[time] = ~step.idle
            active = everyone[~step.idle]
            policy.restart(everyone[step.idle])
            step = _rows(step, active)
        if (ended := ledger.add(active, step)) is None:
            continue

        over = active[ended]
        ends[time, over] = True
        finished.append(ledger.episodes(over))
        ledger.clear(over)
        seeds[over] = first_seed + np.arange(len(over))
        first_seed += len(over)
        observations = spaces.map_batch(np.copy, observations)  # `columns` holds the last ones.
        spaces.put(observations, over, simulator.restart(over, seeds[over]))
        policy.restart(over)

    episodes = Episodes.join(finished or [ledger.episodes(everyone[:0])])
    episodes = episodes.take(np.argsort(np.nonzero(ends)[1], kind="stable"))
    return Unrolled(
        _lane_after_lane(columns, ages, ends, played),
        episodes._replace(masked=policy.allowed is not None),
        Lanes(seeds, observations, ledger.state(), policy.memory()),
    )


def _rows(step: Step, rows: np.ndarray) -> Step:
    return Step._make(None if part is None else spaces.take(part, rows) for part in step)


def _lane_after_lane(
    columns: list[Columns], ages: np.ndarray, ends: np.ndarray, played: np.ndarray
) -> Trajectory:
    """Turn time-major steps into pieces of episodes. The last three are (steps, lanes) arrays."""
    lane, time = np.nonzero(played.T)

    def lay_out(*steps: np.ndarray) -> np.ndarray:
        by_lane = np.stack(steps, axis=1)
        return by_lane.reshape(len(lane), *by_lane.shape[2:]) if played.all() else by_lane[played.T]

    return _in_pieces(spaces.map_batch(lay_out, *columns), lane, ages[time, lane], ends[time, lane])


def _in_pieces(
    columns: Columns, lane: np.ndarray, age: np.ndarray, ended: np.ndarray
) -> Trajectory:
    """Return the trajectory of steps that lie lane after lane."""
    return Trajectory._make([*columns, _steps_left(lane, ended), lane, age, ended])


@kernel
def _steps_left(lane: np.ndarray, ended: np.ndarray) -> np.ndarray:
    """Return for each row how many steps are left in its piece, the row included."""
    steps_left = np.empty(len(lane), np.int32)
    left = 0
    for row in range(len(lane) - 1, -1, -1):
        is_last = row == len(lane) - 1 or ended[row] or lane[row] != lane[row + 1]
        left = steps_left[row] = 1 if is_last else left + 1
    return steps_left
