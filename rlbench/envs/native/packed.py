"""Native simulators whose step is one compiled call on packs, so that the fused loop can run it."""

import contextlib
import functools
from abc import abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from rlbench.envs.batch import Snapshot, Step, View
from rlbench.envs.native.base import NativeEnv
from rlbench.envs.native.seats import Seats, Starts, rows_of
from rlbench.kernels import simd, staged
from rlbench.kernels.calls import Call


class PackedEnv(NativeEnv):
    """A simulator with a flat Box of observations, and a flat Box or a Discrete of actions.

    A subclass gives `begin` and `bind`. The methods here make a `BatchEnv` of those two.
    """

    seats_at_once = 128  # The fused loop plays so many episodes, and the others wait for a seat.
    view: View | None = None  # what its camera draws, if it has frames in place of observations
    seats: Seats
    seeds: np.ndarray  # of each lane's episode
    _places: np.ndarray  # each lane's seat
    _taken: int  # how many seats are
    _step: Call | None

    @abstractmethod
    def begin(self, seeds: np.ndarray) -> Starts:
        """Return the start of each seed's episode. Episodes that began earlier may be going on."""

    @abstractmethod
    def bind(self, seats: Seats) -> Call:
        """Return the call that takes a step in the first so many seats.

        It reads their actions and ages, and writes their state, observations, rewards and
        `terminated`. It is bound anew after each `begin`. A seat's result must not depend on the
        others, and the seats beyond the count may be left in any state.
        """

    def bind_camera(self, seats: Seats) -> Call | None:
        """Return the call that draws the frames of the first so many seats, if there is a `view`.

        It draws from their state, for those whose age the view looks at, and is bound as `bind` is.
        """
        return None

    def resume(self, starts: Starts, seeds: np.ndarray) -> None:
        """Make again what these saved episodes refer to outside their state, such as a terrain."""

    def make_seats(self, count: int, like: Starts) -> Seats:
        """Return at least so many empty seats."""
        return Seats.empty(count, like, int(np.prod(self.action_space.shape or ())))

    def start(self, seeds: np.ndarray) -> np.ndarray:
        distinct, index = np.unique(seeds, return_inverse=True)
        state, observations = self.begin(distinct)
        starts = Starts(state[index], observations[index])
        self._seat(starts, seeds)
        return starts.observations

    def restart(self, lanes: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        starts = self.begin(seeds)
        self.seats.write(self._places[lanes], starts)
        self.seeds[lanes] = seeds
        self.set_clocks(lanes, 0)
        self._step = None
        return starts.observations

    def advance(self, actions: np.ndarray, lanes: np.ndarray) -> Step:
        seats = self.seats
        if len(lanes) < self._taken:
            seats.keep_only(self._places[lanes], self._taken)
            self._taken = len(lanes)
            self._places[seats.lanes[: self._taken]] = np.arange(self._taken)
        places = self._places[lanes]
        packs, seat = np.divmod(places, simd.WIDTH)
        seats.actions[packs, :, seat] = np.reshape(actions, (len(lanes), -1))
        seats.ages[places] = self.clocks(lanes) - 1
        self._step = self._step or self.bind(seats)
        self._step(self._taken)

        success = seats.success[places]
        return Step(
            observations=rows_of(seats.observations, places),
            rewards=seats.rewards[places],
            terminated=seats.terminated[places] > 0,
            truncated=self.out_of_time(lanes),
            success=None if np.isnan(success[0]) else success > 0,
        )

    def went_on(self, steps: int, ages: np.ndarray) -> None:
        """Take note that the fused loop has moved every lane on, to episodes of these ages."""
        self.steps += steps
        self.set_clocks(np.arange(len(ages)), ages)
        self._step = None

    def save_lanes(self) -> Snapshot:
        return {"seeds": self.seeds.copy(), **self.seats.read(self._places)._asdict()}

    def load_lanes(self, snapshot: Snapshot) -> None:
        starts = Starts(snapshot["state"].copy(), snapshot["observations"])
        self.resume(starts, snapshot["seeds"])
        self._seat(starts, snapshot["seeds"])

    def _seat(self, starts: Starts, seeds: np.ndarray) -> None:
        self.seeds = seeds.copy()
        self._taken = len(seeds)
        self._places = np.arange(len(seeds))
        self.seats = self.make_seats(len(seeds), starts)
        self.seats.write(self._places, starts)
        self.seats.lanes[: len(seeds)] = self._places
        self._step = None


class Pack(NamedTuple):
    """What a staged simulator knows of 16 episodes before a step."""

    state: np.ndarray  # of `staged.Vector`, as is the action
    action: np.ndarray
    age: staged.Vector  # how many steps each has taken
    taken: staged.Mask  # which seats hold an episode at all


class Outcome(NamedTuple):
    """What a staged simulator's step comes to."""

    state: Sequence[staged.Number] | np.ndarray
    observation: Sequence[staged.Number] | np.ndarray
    reward: staged.Number
    terminated: staged.Mask | bool = False
    success: staged.Mask | None = None


class StagedEnv(PackedEnv):
    """A simulator whose equations are plain Python on staged vectors: see `kernels/staged`."""

    precision: ClassVar[type[np.floating[Any]]] = np.float64  # of the state
    narrow: ClassVar[bool] = False  # as `staged.build` has it

    def __init__(self, *constants: Hashable) -> None:
        """Take all that `move` depends on. Simulators with the same constants share their code."""
        self._constants = constants

    @abstractmethod
    def move(self, pack: Pack) -> Outcome:
        """Take one step."""

    def bind(self, seats: Seats) -> Call:
        built = _built(type(self), self._constants, self.max_steps)
        if not built:
            built.append(self._build(seats))
        state = seats.state.view(self.precision)
        arrays = seats.actions, seats.ages, seats.observations, seats.rewards, seats.terminated
        return built[0].bind(state, *arrays, seats.success)

    def states(self) -> np.ndarray:
        """Return a copy of each lane's state."""
        return self.seats.read(self._places).state.view(self.precision)[..., 0]

    def set_states(self, states: np.ndarray) -> None:
        """Give each lane a state, from which its next step goes on."""
        observations = self.seats.read(self._places).observations
        self.seats.write(self._places, Starts.of(states.astype(self.precision), observations))

    def _build(self, seats: Seats) -> staged.Function:
        fields = seats.state.shape[1]
        action_size = seats.actions.shape[1]
        observation_size = seats.observations.shape[1]

        def step(count: staged.Index, *memories: staged.Memory) -> None:
            states, actions, ages, observations, rewards, terminated, success = memories
            for index in staged.loop((count + (simd.WIDTH - 1)) // simd.WIDTH):
                state = states.at(index * fields)
                action = actions.at(index * action_size).read(action_size)
                taken = staged.first_lanes(count - index * simd.WIDTH)
                with staged.when(taken.any()) if self.narrow else contextlib.nullcontext():
                    outcome = self.move(Pack(state.read(fields), action, ages[index], taken))
                    state.write(outcome.state)
                    observations.at(index * observation_size).write(outcome.observation)
                    rewards[index] = outcome.reward
                    terminated[index] = outcome.terminated
                    if outcome.success is not None:
                        success[index] = outcome.success

        dtypes = self.precision, "f4", "f8", "f4", "f8", "f4", "f4"
        return staged.build(step, *dtypes, narrow=self.narrow)


@functools.lru_cache(256)
def _built(*identity: Hashable) -> list[staged.Function]:
    """Return the place where simulators of one identity keep their step."""
    return []
