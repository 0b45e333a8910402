"""The rules of the game, over many lanes."""

import itertools
import math

import numpy as np
from gymnasium.spaces import Box

from rlbench.envs.batch import Snapshot, Step, View
from rlbench.envs.native.carracing import contact, course, render, state
from rlbench.envs.native.carracing.car import WHEELS_SHARE, drive
from rlbench.envs.native.carracing.track import MAX_POINTS, PLAYFIELD
from rlbench.envs.native.packed import Outcome, Pack, StagedEnv
from rlbench.envs.native.seats import Seats, Starts
from rlbench.kernels import simd, staged
from rlbench.kernels.calls import Call

SIZE = 96  # of a frame
LAP_REWARD = 1000.0
STEP_COST = 0.1
OFF_FIELD_REWARD = -100.0
FIELDS = state.SEEN + math.ceil(MAX_POINTS / 64)


class CarRacing(StagedEnv):
    """One car per lane. Its observations are frames, which a camera draws from its state."""

    observation_space = Box(0, 255, (SIZE, SIZE, 3), np.uint8)
    action_space = Box(np.array([-1, 0, 0], "f4"), np.array([1, 1, 1], "f4"))
    max_steps = 1000
    lanes_per_task = 32
    view: View = View(SIZE, grey=False)

    def __init__(self) -> None:
        super().__init__()
        self._courses: dict[int, course.Course] = {}  # by their rows, from 0 on
        self._camera: Call | None = None

    def offer_view(self, view: View) -> None:
        # Resizing Gymnasium's frames to a size that does not divide theirs blurs them. A model
        # that has learnt from sharper ones misreads them, so ours must take the same way.
        direct = SIZE % view.size == 0 and view.size % simd.WIDTH == 0
        self.view = view if direct else View(SIZE, grey=False, every=view.every)

    def begin(self, seeds: np.ndarray) -> Starts:
        cars = np.zeros((len(seeds), FIELDS))
        cars[:, state.TRACK] = rows = self._lay_tracks(seeds)
        cars[:, state.TILES] = [self._courses[row].length for row in rows]
        cars[:, [state.X, state.Y, state.HEADING]] = [self._courses[row].start for row in rows]
        # Gymnasium sets the wheels down unturned, and Box2D twists the hull a little to meet them.
        cars[:, state.HEADING] -= WHEELS_SHARE * np.sin(cars[:, state.HEADING])
        cars[:, state.COS] = cars[:, state.FRONT_COS] = np.cos(cars[:, state.HEADING])
        cars[:, state.SIN] = cars[:, state.FRONT_SIN] = np.sin(cars[:, state.HEADING])

        # As in Gymnasium, one idle step comes before the first frame.
        standing = Starts.of(cars, cars[:, :0])
        places = np.arange(len(seeds))
        seats = super().make_seats(len(seeds), standing)
        seats.write(places, standing)
        seats.ages[:] = -1
        self.bind(seats)(len(seeds))
        return seats.read(places)

    def move(self, pack: Pack) -> Outcome:
        car = pack.state[: state.SEEN]
        valid = abs(pack.action.sum()) < math.inf
        action = staged.Variable(pack.action, np.float64).get()
        drive(car, *(staged.select(valid, number, 0.0) for number in action))

        paid = staged.select(pack.age > 0, car[state.SCORE], 0.0)  # The first step pays for all.
        visited = car[state.VISITED]
        car[state.SCORE] = LAP_REWARD * visited / car[state.TILES] - STEP_COST * (pack.age + 1)
        off_field = staged.maximum(abs(car[state.X]), abs(car[state.Y])) > PLAYFIELD
        reward = staged.select(off_field, OFF_FIELD_REWARD, car[state.SCORE] - paid)
        ended = off_field | (visited >= car[state.TILES]) | ~valid
        return Outcome(car, [], staged.select(valid, reward, math.nan), ended)

    def bind(self, seats: Seats) -> Call:
        move = super().bind(seats)
        return contact.step.bind(contact.Stepping(_cars(seats), self._tiles, move.address), move)

    def bind_camera(self, seats: Seats) -> Call:
        return render.bind_camera(seats, _cars(seats), self._outlines, self.view)

    def make_seats(self, count: int, like: Starts) -> Seats:
        seats = super().make_seats(count, like)
        frames = np.zeros((len(seats.lanes), math.prod(self._frame_shape())), np.uint8)
        return seats._replace(frames=frames)

    def start(self, seeds: np.ndarray) -> np.ndarray:
        super().start(seeds)
        return self.frames(np.arange(len(seeds)))

    def restart(self, lanes: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        super().restart(lanes, seeds)
        return self.frames(lanes)

    def advance(self, actions: np.ndarray, lanes: np.ndarray) -> Step:
        return super().advance(actions, lanes)._replace(observations=self.frames(lanes))

    def frames(self, lanes: np.ndarray) -> np.ndarray:
        """Return what these lanes show, or rows of nothing if the view looks at none of them."""
        ages = self.clocks(lanes)
        if (ages % self.view.every).all():
            return np.empty((len(lanes), 0), np.uint8)
        places = self._places[lanes]
        self.seats.ages[places] = ages
        self._camera = self._camera or self.bind_camera(self.seats)
        self._camera(self._taken)
        return self.seats.frames[places].reshape(len(lanes), *self._frame_shape())

    def save_lanes(self) -> Snapshot:
        """The tracks are left out, since the seeds give them again."""
        snapshot = super().save_lanes()
        snapshot["state"][:, state.TRACK] = 0
        return snapshot

    def resume(self, starts: Starts, seeds: np.ndarray) -> None:
        starts.state.view(np.float64)[:, state.TRACK, 0] = self._lay_tracks(seeds)

    def _frame_shape(self) -> tuple[int, int, int]:
        return self.view.size, self.view.size, 1 if self.view.grey else 3

    def _lay_tracks(self, seeds: np.ndarray) -> list[int]:
        """Put each seed's course into a row that no lane drives on, and return those rows."""
        in_use = set(self.states()[:, state.TRACK]) if hasattr(self, "seats") else set()
        free = (row for row in itertools.count() if row not in in_use)
        rows = list(itertools.islice(free, len(seeds)))
        self._courses.update(zip(rows, map(course.make_course, seeds.tolist()), strict=True))
        self._tiles = course.join([each.tiles for each in self._courses.values()])
        self._outlines = course.join([each.outlines for each in self._courses.values()])
        self._camera = None
        return rows


def _cars(seats: Seats) -> np.ndarray:
    """Return the seats' state as (packs, fields, 16) numbers."""
    return seats.state.view(np.float64).reshape(seats.state.shape[:3])
