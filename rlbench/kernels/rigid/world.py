"""Many worlds with the same machine, kept in full packs, and the order of their step."""

import math

import numpy as np

from rlbench.kernels import records, simd
from rlbench.kernels.jit import kernel
from rlbench.kernels.records import Ref, routine
from rlbench.kernels.rigid.body import find_contacts, find_points, follow, redraw
from rlbench.kernels.rigid.impact import finish_move
from rlbench.kernels.rigid.passes import solve_positions, solve_velocities, taken_seats
from rlbench.kernels.rigid.state import BODY, DT, WORLD, ZERO, single

SLEEP_SPEED, SLEEP_SPIN = single(0.01), single(math.radians(2))  # m/s and rad/s
SLEEP_TIME = single(0.5)  # for which every body must be slower than those


class Worlds:
    """One world for each lane. A kernel finds a lane's with `records.at(packs, places[lane])`."""

    def __init__(
        self, machine: np.ndarray, terrains: np.ndarray, worlds: np.ndarray, index: np.ndarray
    ) -> None:
        """Lane i begins as `worlds[index[i]]`, whose `terrain` is a row of `terrains`."""
        self.machine, self.terrains, self.count = machine, terrains, len(index)
        self.packs, self.places = records.empty_packs(WORLD, self.count), np.arange(self.count)
        self._shared, self._spare = records.empty_packs(WORLD, 1), records.empty_packs(BODY, 1)
        self._guests = np.zeros(simd.WIDTH, np.int64)
        _fill(records.words(self.packs), worlds.view(np.int32).reshape(len(worlds), -1), index)

    def read(self, lanes: np.ndarray) -> np.ndarray:
        """Copies, as `WORLD` records."""
        pack, seat = np.divmod(self.places[lanes], simd.WIDTH)
        return np.ascontiguousarray(records.words(self.packs)[pack, :, seat]).view(WORLD)[:, 0]

    def write(self, lanes: np.ndarray, worlds: np.ndarray) -> None:
        pack, seat = np.divmod(self.places[lanes], simd.WIDTH)
        records.words(self.packs)[pack, :, seat] = worlds.view(np.int32).reshape(len(worlds), -1)

    def set_down(self) -> None:
        """Call this before the next step if poses were changed from outside."""
        _set_down(self.machine, self.packs, self.count, self.terrains)

    def step(self, lanes: np.ndarray) -> None:
        """Move the listed worlds on by `DT`. All others are dropped for good."""
        if len(lanes) < self.count:
            _close_ranks(records.words(self.packs), self.places, lanes, self.count)
            self.count = len(lanes)
        # Each stage is a kernel of its own, since one large kernel takes much longer to compile.
        worlds = self.machine, self.packs, self.count
        _collide(*worlds, self.terrains, self._spare)
        _solve(*worlds, self._shared, self._guests)
        _finish(*worlds, self.terrains, self._spare)


@kernel
def _fill(words: np.ndarray, rows: np.ndarray, index: np.ndarray) -> None:
    for first in range(0, len(index), simd.WIDTH):
        for word in range(words.shape[1]):
            for seat in range(min(simd.WIDTH, len(index) - first)):
                words[first // simd.WIDTH, word, seat] = rows[np.uint64(index[first + seat]), word]


@kernel
def _close_ranks(words: np.ndarray, places: np.ndarray, lanes: np.ndarray, count: int) -> None:
    """Move the last worlds into the seats of those that were dropped, and clear the rest."""
    taken, gap = np.zeros(count, np.bool_), 0
    for lane in lanes:
        taken[places[lane]] = True
    for lane in lanes:
        if places[lane] >= len(lanes):
            while taken[gap]:
                gap += 1
            pack, seat = divmod(places[lane], simd.WIDTH)
            for word in range(words.shape[1]):
                words[gap // simd.WIDTH, word, gap % simd.WIDTH] = words[pack, word, seat]
            places[lane], taken[gap] = gap, True
    for place in range(len(lanes), count):
        for word in range(words.shape[1]):
            words[place // simd.WIDTH, word, place % simd.WIDTH] = 0


@kernel
def _set_down(machines: np.ndarray, memory: np.ndarray, count: int, terrains: np.ndarray) -> None:
    machine = records.rows(machines)[0]
    for place in range(count):
        world = records.at(records.packs(memory), place)
        for index in range(machine.body_count):
            shape, body = machine.shapes[index], world.bodies[index]
            body.outline.count = shape.polygon.count
            records.copy(body.start, body.pose)
            redraw(shape, body)
            if follow(shape, body):
                find_contacts(body, records.rows(terrains)[world.terrain])
            for near in range(body.contact_count):
                body.contacts[near].end_gap = ZERO


@kernel
def _collide(
    machines: np.ndarray, memory: np.ndarray, count: int, terrains: np.ndarray, spare: np.ndarray
) -> None:
    machine, spare_body = records.rows(machines)[0], records.at(records.packs(spare), 0)
    for number in range(-(-count // simd.WIDTH)):
        pack = records.packs(memory)[number]
        for index in range(machine.body_count):
            near = simd.bits(pack.bodies[index].contact_count > 0) & taken_seats(count, number)
            while near:
                world = records.seat(pack, records.lowest(near))
                find_points(world.bodies[index], records.rows(terrains)[world.terrain], spare_body)
                near &= near - 1


@kernel
def _solve(
    machines: np.ndarray, memory: np.ndarray, count: int, shared: np.ndarray, guests: np.ndarray
) -> None:
    machine, packs = records.rows(machines)[0], records.packs(memory)
    solve_velocities(machine, packs, count, records.packs(shared)[0], guests)
    solve_positions(machine, packs, count, records.packs(shared)[0], guests)


@kernel
def _finish(
    machines: np.ndarray, memory: np.ndarray, count: int, terrains: np.ndarray, spare: np.ndarray
) -> None:
    machine, spare_body = records.rows(machines)[0], records.at(records.packs(spare), 0)
    for number in range(-(-count // simd.WIDTH)):
        pack, taken = records.packs(memory)[number], taken_seats(count, number)
        _doze(machine, pack)
        for index in range(machine.body_count):
            shape, bodies = machine.shapes[index], pack.bodies[index]
            strayed = simd.bits(follow(shape, bodies)) & taken
            while strayed:
                world = records.seat(pack, records.lowest(strayed))
                find_contacts(world.bodies[index], records.rows(terrains)[world.terrain])
                strayed &= strayed - 1
            near = simd.bits(bodies.contact_count > 0) & taken
            while near:
                world = records.seat(pack, records.lowest(near))
                terrain = records.rows(terrains)[world.terrain]
                finish_move(shape, world.bodies[index], terrain, machine.effort, spare_body)
                near &= near - 1


@routine
def _doze(machine: Ref, pack: Ref) -> None:
    """A machine that has been still for long enough falls asleep. The next step wakes it."""
    time = pack.still_time + DT
    for index in range(machine.body_count):
        v = pack.bodies[index].velocity
        slow = (v.x * v.x + v.y * v.y <= SLEEP_SPEED * SLEEP_SPEED) & (abs(v.spin) <= SLEEP_SPIN)
        time = simd.select(slow, time, ZERO)
    awake = simd.select((time >= SLEEP_TIME) & (pack.settled > 0), 0, 1)
    pack.asleep, pack.still_time = 1 - awake, awake * time
    for index in range(machine.body_count):
        v = pack.bodies[index].velocity
        v.x, v.y, v.spin = awake * v.x, awake * v.y, awake * v.spin
