"""The rules of the game, over many lanes."""

from typing import Self

import numpy as np
from gymnasium.spaces import Box

from rlbench.envs.batch import Snapshot, Step, View
from rlbench.envs.native.base import NativeEnv, as_bytes, as_records
from rlbench.envs.native.carracing.car import CAR, WHEELS_SHARE, drive
from rlbench.envs.native.carracing.render import Artwork, draw, make_artwork, make_scratch
from rlbench.envs.native.carracing.track import PLAYFIELD, TILE, make_track
from rlbench.kernels import simd
from rlbench.kernels.jit import kernel

SIZE = 96  # of a frame
LAP_REWARD = 1000.0
STEP_COST = 0.1
OFF_FIELD_REWARD = -100.0


class CarRacing(NativeEnv):
    """One car per lane. Lanes with the same seed share a track."""

    observation_space = Box(0, 255, (SIZE, SIZE, 3), np.uint8)
    action_space = Box(np.array([-1, 0, 0], "f4"), np.array([1, 1, 1], "f4"))
    max_steps = 1000
    lanes_per_task = 32
    view = View(SIZE, grey=False)

    def offer_view(self, view: View) -> None:
        # Resizing Gymnasium's frames to a size that does not divide theirs blurs them. A model
        # that has learnt from sharper ones misreads them, so ours must take the same way.
        direct = SIZE % view.size == 0 and view.size % simd.WIDTH == 0
        self.view = view if direct else View(SIZE, grey=False, every=view.every)

    def start(self, seeds: np.ndarray) -> np.ndarray:
        self._lay_tracks(seeds.copy())
        self.seen = np.zeros((len(seeds), self.counts.max()), dtype=bool)
        self.cars = cars = np.zeros(len(seeds), dtype=CAR)
        for field in ("x", "y", "heading"):
            cars[field] = self.tracks[field][self.track_of, 0]
        # Gymnasium sets the wheels down unturned, and Box2D twists the hull a little to meet them.
        cars["heading"] -= WHEELS_SHARE * np.sin(cars["heading"])
        cars["cos"], cars["sin"] = np.cos(cars["heading"]), np.sin(cars["heading"])
        self._drawing = (make_artwork(self.view), *make_scratch(self.view))
        # As in Gymnasium, one idle step comes before the first frame.
        return self.advance(np.zeros((len(seeds), 3), np.float32), np.arange(len(seeds)))[0]

    def adopt(self, lanes: np.ndarray, fresh: Self) -> None:
        self.seeds[lanes], self.cars[lanes] = fresh.seeds, fresh.cars
        self._lay_tracks(self.seeds)
        more_tiles = max(self.counts.max() - self.seen.shape[1], 0)
        self.seen = np.pad(self.seen, ((0, 0), (0, more_tiles)))
        self.seen[lanes] = False
        self.seen[lanes, : fresh.seen.shape[1]] = fresh.seen

    def save_lanes(self) -> Snapshot:
        """The tracks are left out, since the seeds give them again."""
        cars = as_bytes(self.cars).copy()
        return {"seeds": self.seeds.copy(), "cars": cars, "seen": self.seen.copy()}

    def load_lanes(self, snapshot: Snapshot) -> None:
        self._lay_tracks(snapshot["seeds"].copy())
        self.cars = as_records(snapshot["cars"].copy(), CAR)
        self.seen = snapshot["seen"].copy()
        self._drawing = (make_artwork(self.view), *make_scratch(self.view))

    def advance(self, actions: np.ndarray, lanes: np.ndarray) -> Step:
        rewards, ended = np.empty(len(lanes)), np.empty(len(lanes), dtype=bool)
        clocks = self.clocks(lanes)
        _advance(actions, lanes, clocks, self.cars, self.seen, self._course(), rewards, ended)
        return Step(self.frames(lanes), rewards, ended, self.out_of_time(lanes))

    def frames(self, lanes: np.ndarray) -> np.ndarray:
        size, grey, every = self.view
        if self.steps % every:
            return np.empty((len(lanes), 0), dtype=np.uint8)
        frames = np.empty((len(lanes), size, size, 1 if grey else 3), dtype=np.uint8)
        _draw_all(frames, lanes, self.clocks(lanes), self.cars, self._course(), *self._drawing)
        return frames

    def _lay_tracks(self, seeds: np.ndarray) -> None:
        distinct, self.track_of = np.unique(seeds, return_inverse=True)
        tracks = [make_track(int(seed)) for seed in distinct]
        self.seeds, self.counts = seeds, np.array([len(track) for track in tracks])
        self.tracks = np.zeros((len(tracks), self.counts.max()), dtype=TILE)
        for row, track in zip(self.tracks, tracks, strict=True):
            row[: len(track)] = track

    def _course(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.tracks, self.counts, self.track_of


@kernel
def _advance(
    actions: np.ndarray,
    lanes: np.ndarray,
    clocks: np.ndarray,
    cars: np.ndarray,
    seen: np.ndarray,
    course: tuple[np.ndarray, np.ndarray, np.ndarray],
    rewards: np.ndarray,
    ended: np.ndarray,
) -> None:
    tracks, counts, track_of = course
    for row, lane in enumerate(lanes):
        car, tiles, count = cars[lane], tracks[track_of[lane]], counts[track_of[lane]]
        step, steer, gas, brake = clocks[row], actions[row, 0], actions[row, 1], actions[row, 2]
        if not np.isfinite(steer + gas + brake):
            rewards[row], ended[row] = np.nan, True
            continue
        paid = car.score if step > 1 else 0.0  # the first step also pays for the starting tiles
        drive(car, np.float64(steer), np.float64(gas), np.float64(brake), tiles, count, seen[lane])
        car.score = LAP_REWARD * car.tiles_visited / count - STEP_COST * step
        off_field = max(abs(car.x), abs(car.y)) > PLAYFIELD
        rewards[row] = OFF_FIELD_REWARD if off_field else car.score - paid
        ended[row] = off_field or car.tiles_visited == count


@kernel
def _draw_all(
    frames: np.ndarray,
    lanes: np.ndarray,
    clocks: np.ndarray,
    cars: np.ndarray,
    course: tuple[np.ndarray, np.ndarray, np.ndarray],
    artwork: Artwork,
    layers: np.ndarray,
    canvas: np.ndarray,
) -> None:
    tracks, counts, track_of = course
    for row, lane in enumerate(lanes):
        track, step = track_of[lane], clocks[row]
        draw(frames[row], cars[lane], step, tracks[track], counts[track], artwork, layers, canvas)
