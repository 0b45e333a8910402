"""A step of many worlds, each with the same machine on a terrain of its own choice."""

import math

import numpy as np

from rlbench.kernels import records
from rlbench.kernels.jit import kernel
from rlbench.kernels.records import Ref, routine
from rlbench.kernels.rigid import contact, joint
from rlbench.kernels.rigid.body import find_points, is_aloft, move, redraw
from rlbench.kernels.rigid.impact import finish_move
from rlbench.kernels.rigid.passes import solve_positions, solve_velocities
from rlbench.kernels.rigid.state import DT, MAX_BODIES, SCRATCH, WORLD, ZERO
from rlbench.kernels.trig import sincos32

SLEEP_SPEED, SLEEP_SPIN = np.float32(0.01), np.float32(math.radians(2))  # m/s and rad/s
SLEEP_TIME = np.float32(0.5)  # for which every body must be slower than those
STANCES = 2**MAX_BODIES  # the sets of bodies that can be on the ground


class Solver:
    """Steps `WORLD` records. It holds working memory only, so it can serve any of them."""

    def __init__(self) -> None:
        self._pack, self._scratch = records.empty_pack(WORLD), np.zeros(1, SCRATCH)

    def step(
        self, machine: np.ndarray, worlds: np.ndarray, terrains: np.ndarray, lanes: np.ndarray
    ) -> None:
        """Move the listed worlds on by `DT`. A world's `terrain` is a row of `terrains`."""
        # Each stage is a kernel of its own, since one large kernel takes much longer to compile.
        queue = np.empty(2 * len(lanes) + STANCES + 1, np.int64)
        _prepare(machine, worlds, terrains, lanes, self._scratch, queue)
        _solve(machine, worlds, queue, len(lanes), self._pack)
        _finish(machine, worlds, terrains, lanes, self._scratch)


@kernel
def set_down(machines: np.ndarray, all_worlds: np.ndarray) -> None:
    """Call this after writing poses, and before the next step."""
    machine = records.rows(machines)[0]
    for lane in range(len(all_worlds)):
        for index in range(machine.body_count):
            body = records.rows(all_worlds)[lane].bodies[index]
            redraw(machine.shapes[index], body)
            for near in range(body.contact_count):
                body.contacts[near].end_gap = ZERO


@kernel
def _prepare(
    machines: np.ndarray,
    all_worlds: np.ndarray,
    terrains: np.ndarray,
    lanes: np.ndarray,
    scratch: np.ndarray,
    queue: np.ndarray,
) -> None:
    """Find the constraints, and begin `queue` with the lanes in order of their stance.

    Lanes that stand on the same bodies then share a pack, which skips the other bodies' points.
    Those in the air come last, as they are soonest done.
    """
    machine, worlds, count = records.rows(machines)[0], records.rows(all_worlds), len(lanes)
    ranks, starts = count, 2 * count  # where these two lists are in `queue`
    for rank in range(STANCES + 1):
        queue[starts + rank] = 0
    for row in range(count):
        world = worlds[lanes[row]]
        terrain = records.rows(terrains)[world.terrain]
        rank = STANCES - 1 - _constrain(machine, world, terrain, records.rows(scratch)[0])
        queue[ranks + row] = rank
        queue[starts + rank + 1] += 1
    for rank in range(STANCES):
        queue[starts + rank + 1] += queue[starts + rank]
    for row in range(count):
        place = starts + queue[ranks + row]
        queue[queue[place]] = lanes[row]
        queue[place] += 1


@routine
def _constrain(machine: Ref, world: Ref, terrain: Ref, scratch: Ref) -> int:
    """Apply gravity and the last step's impulses. Returns a bit for each body on the ground."""
    stance = 0
    for index in range(machine.body_count):
        shape, body = machine.shapes[index], world.bodies[index]
        body.velocity.y += DT * machine.gravity
        if body.contact_count:
            find_points(body, terrain, scratch.body)
            stance |= (body.point_count > 0) << index
            for point in range(body.point_count):
                contact.prepare(shape, body, body.points[point])
                contact.warm_start(shape, body, body.points[point])
    for index in range(machine.joint_count):
        joint.prepare(machine, machine.hinges[index], world, world.joints[index])
        joint.warm_start(machine, machine.hinges[index], world, world.joints[index])
    return stance


@kernel
def _solve(
    machines: np.ndarray, all_worlds: np.ndarray, lanes: np.ndarray, count: int, memory: np.ndarray
) -> None:
    machine, worlds = records.rows(machines)[0], records.rows(all_worlds)
    queue, pack = records.rows(lanes), records.pack(memory)
    solve_velocities(machine, worlds, queue, count, pack)
    for row in range(count):
        for index in range(machine.body_count):
            move(worlds[queue[row]].bodies[index], DT)
    solve_positions(machine, worlds, queue, count, pack)


@kernel
def _finish(
    machines: np.ndarray,
    all_worlds: np.ndarray,
    terrains: np.ndarray,
    lanes: np.ndarray,
    scratch: np.ndarray,
) -> None:
    machine = records.rows(machines)[0]
    for lane in lanes:
        world = records.rows(all_worlds)[lane]
        terrain = records.rows(terrains)[world.terrain]
        _doze(machine, world)
        for index in range(machine.body_count):
            shape, body = machine.shapes[index], world.bodies[index]
            if is_aloft(shape, body, terrain):
                body.sin, body.cos = sincos32(body.pose.angle)
                records.clear(body.bounds)
                records.clear(body.loose_bounds)
            else:
                finish_move(shape, body, terrain, machine.effort, records.rows(scratch)[0])


@routine
def _doze(machine: Ref, world: Ref) -> None:
    """A machine that has been still for long enough falls asleep. The next step wakes it."""
    still = True
    for index in range(machine.body_count):
        v = world.bodies[index].velocity
        still &= (v.x * v.x + v.y * v.y <= SLEEP_SPEED * SLEEP_SPEED) & (abs(v.spin) <= SLEEP_SPIN)
    world.still_time = world.still_time + DT if still else ZERO
    world.asleep = world.still_time >= SLEEP_TIME and world.settled != 0
    if world.asleep:
        world.still_time = ZERO
        for index in range(machine.body_count):
            records.clear(world.bodies[index].velocity)
