"""Playing in the fused loop, for a compiled simulator under a compiled policy.

Whether a rollout is fused depends on the kinds of the two alone, so on the settings alone.
"""

import operator
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Discrete

from rlbench.envs.batch import BatchEnv
from rlbench.envs.cohorts import Cohorts
from rlbench.envs.native.packed import PackedEnv
from rlbench.envs.native.seats import Seats, Starts
from rlbench.kernels.calls import Address
from rlbench.policies.fused import Window
from rlbench.policies.policy import Policy
from rlbench.rollout import fused_loop
from rlbench.rollout.fused_loop import BEGUN, FINISHED, TAKEN, VACANT, Queue, Record, Results
from rlbench.rollout.ledger import LENGTH, Ledger
from rlbench.rollout.shaping import Shaping
from rlbench.rollout.steps import Columns, Steps

WINDOW = 64  # Whole episodes are recorded, and their noise is drawn, so many steps at a time.
PROMPT_SECONDS = 0.02  # A call into the loop takes about this long at most, so signals are heard.


def variants_of(simulator: BatchEnv, policy: Policy) -> list[PackedEnv]:
    """Return a simulator for each of `env.tasks`, or none if the rollout cannot be fused."""
    if not policy.fusable:
        return []
    variants: list[Any] = [simulator]
    if isinstance(simulator, Cohorts) and simulator.continuity == "arrays":
        variants = [build() for build in simulator.builders]
    fit = all(isinstance(each, PackedEnv) and each.view == policy.view for each in variants)
    return variants if fit else []


class FusedRun:
    """The loop's arrays for one simulator and one policy, which has been started."""

    def __init__(
        self,
        simulator: PackedEnv,
        policy: Policy,
        seats: Seats,
        shaping: Shaping,
        window: Window,
        lanes: int,
        first: np.ndarray,
    ) -> None:
        """`lanes` is how many the policy has, and `first` the first observation."""
        self.simulator = simulator
        self.choices = policy.choices
        self.seats = seats
        self.window = window
        self.shaping = shaping._replace(max_steps=min(shaping.max_steps, simulator.max_steps))
        self.policy = policy.fuse(seats, window, first)
        self.totals = np.zeros((LENGTH, len(seats.lanes)))
        self.over = np.zeros(len(seats.lanes), np.float32)
        self.progress = np.zeros(4, np.int64)
        self.record = _empty_record(seats, lanes if window.recorded else 0, window.steps)
        self._stride = 16  # steps in one call

    def enqueue(self, queue: Queue) -> None:
        """Take these episodes in place of any that still wait, and forget the results so far."""
        room = len(queue.start_of) + (self.progress[TAKEN] if queue.living else 0)
        self._results = Results(np.empty((room, 5)), np.empty(room), np.empty(room, np.int64))
        self.progress[[BEGUN, FINISHED]] = 0
        step = self.simulator.bind(self.seats)
        draw = self.simulator.bind_camera(self.seats)
        loop = fused_loop.Loop(
            seats=self.seats,
            totals=self.totals,
            over=self.over,
            progress=self.progress,
            shaping=self.shaping,
            window=self.window,
            draw=draw.address if draw else Address(0, 0),
            act=self.policy.act.address,
            step=step.address,
            carried=fused_loop.Carried(self.policy.memory, self.policy.sums, self.policy.lane_sums),
            queue=queue,
            results=self._results,
            record=self.record,
        )
        self._run = fused_loop.run.bind(loop, step, draw)

    def play(self, until: int) -> None:
        """Play up to a time, or until no episode is left, or until a living lane needs a start."""
        while True:
            began = time.monotonic()
            self._run(min(int(self.window.time[0]) + self._stride, until))
            if self.progress[VACANT] or not self.progress[TAKEN] or self.window.time[0] >= until:
                return
            if time.monotonic() - began < PROMPT_SECONDS / 2:
                self._stride *= 2

    def results(self) -> Results:
        """Return the episodes that have ended since the last `enqueue`."""
        return Results._make(column[: self.progress[FINISHED]] for column in self._results)

    def columns(self, pick: Callable[[np.ndarray], np.ndarray]) -> Columns:
        """Return the steps that `pick` takes from each (lanes, steps, ...) array of the window."""
        record = self.record
        actions = pick(record.actions)
        if isinstance(self.simulator.action_space, Discrete):
            actions = actions[:, 0].astype(np.int64)
        extras = self.policy.extras(pick)
        if self.choices:  # No compiled simulator forbids a choice.
            allowed = np.ones((len(actions), self.choices), bool)
            extras |= {"allowed": allowed, "next_allowed": allowed}
        blind = bool(self.simulator.view)  # As in the general loop, frames are not recorded.
        return (
            () if blind else pick(record.observations),
            actions,
            pick(record.rewards),
            () if blind else pick(record.next_observations),
            pick(record.terminated),
            pick(record.success),
            extras,
        )


def play_episodes(
    simulator: PackedEnv,
    policy: Policy,
    seeds: np.ndarray,
    lanes: np.ndarray,
    ledger: Ledger,
    record: list[Steps] | None,
) -> None:
    """Play the episodes of some lanes into a ledger. Add their steps to the `record`, if any."""
    distinct, start_of = np.unique(seeds[lanes], return_inverse=True)
    starts = simulator.begin(distinct)
    # In a window all lanes keep the same time, so none may wait for a seat.
    recorded = record is not None
    in_windows = recorded or policy.noisy
    count = len(lanes) if in_windows else min(len(lanes), simulator.seats_at_once)
    window = Window(WINDOW if in_windows else 0, np.zeros(1, np.int64), recorded)
    seats = simulator.make_seats(count, starts)
    first = starts.observations[start_of[0]]
    run = FusedRun(simulator, policy, seats, ledger.shaping, window, len(seeds), first)
    run.progress[[TAKEN, VACANT]] = count, True
    run.over[:count] = 1
    run.enqueue(Queue(starts, start_of, lanes, living=False))

    going = lanes
    while run.progress[TAKEN]:
        window.time[0] = 0
        run.policy.open_window(going)
        run.record.ages[:] = -1
        run.play(until=window.steps or np.iinfo(np.int64).max)
        going = np.sort(seats.lanes[: run.progress[TAKEN]])
        if record is not None:
            played = run.record.ages >= 0
            record.append(Steps(run.columns(operator.itemgetter(played)), np.nonzero(played)[0]))
    results = run.results()
    ledger.totals[results.lanes] = results.totals
    ledger.success[results.lanes] = results.success


class Round(NamedTuple):
    """So many steps of every lane."""

    columns: Columns  # lane after lane
    ages: np.ndarray  # (lanes, steps), as is the next
    ended: np.ndarray
    finished: Ledger  # with a row for each episode that ended, in the order of their ends
    finished_lanes: np.ndarray


def play_steps(
    simulator: PackedEnv, policy: Policy, ledger: Ledger, steps: int, first_seed: int
) -> Round:
    """Take so many steps in every lane of a simulator, and bring it and the ledger up to date.

    New episodes take consecutive seeds.
    """
    seats = simulator.seats
    count = len(ledger.totals)
    lanes = np.arange(count)
    present = seats.read(lanes[:1])
    window = Window(steps, np.zeros(1, np.int64), recorded=True)
    run = FusedRun(simulator, policy, seats, ledger.shaping, window, count, present.observations[0])
    run.progress[TAKEN] = count
    run.totals[:, :count] = ledger.totals[:, :LENGTH].T
    seats.ages[:count] = ledger.totals[:, LENGTH]
    run.policy.open_window(lanes)

    parts = []
    starts = Starts(present.state[:0], present.observations[:0])
    next_seed = first_seed
    if timed_out := int(((ledger.lengths + steps) // run.shaping.max_steps).sum()):
        starts = simulator.begin(next_seed + np.arange(timed_out))  # So many are sure to begin.
    while True:
        run.enqueue(Queue(starts, np.arange(len(starts.state)), lanes[:0], living=True))
        run.play(until=steps)
        parts.append(run.results())
        if not run.progress[VACANT]:
            break
        # Draw for those that wait, and for about half of those that will end at the rate so far.
        next_seed += len(starts.state)
        now = int(window.time[0])
        wanted = int(run.over[:count].sum()) + (next_seed - first_seed) * (steps - now) // now // 2
        starts = simulator.begin(next_seed + np.arange(wanted))

    results = Results._make(map(np.concatenate, zip(*parts, strict=True)))
    simulator.seeds[results.lanes] = first_seed + np.arange(len(results.lanes))
    ledger.totals[:, :LENGTH] = run.totals[:, :count].T
    ledger.totals[:, LENGTH] = seats.ages[:count]
    simulator.went_on(steps, ledger.lengths)

    finished = Ledger(len(results.lanes), ledger.shaping)
    finished.totals[:] = results.totals
    finished.success[:] = results.success
    columns = run.columns(lambda column: column.reshape(count * steps, *column.shape[2:]))
    return Round(columns, run.record.ages, run.record.ended, finished, results.lanes)


def _empty_record(seats: Seats, lanes: int, steps: int) -> Record:
    def numbers(packed: np.ndarray) -> np.ndarray:
        return np.empty((lanes, steps, packed.shape[1]), np.float32)

    return Record(
        observations=numbers(seats.observations),
        actions=numbers(seats.actions),
        rewards=np.empty((lanes, steps)),
        next_observations=numbers(seats.observations),
        terminated=np.empty((lanes, steps), bool),
        success=np.empty((lanes, steps), bool),
        ages=np.empty((lanes, steps), np.int64),
        ended=np.empty((lanes, steps), bool),
    )
