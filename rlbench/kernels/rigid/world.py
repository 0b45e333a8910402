"""The stages of a step in their order, built for one machine on one kind of terrain."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from rlbench.kernels import simd, staged
from rlbench.kernels.records import record
from rlbench.kernels.rigid import body as motion
from rlbench.kernels.rigid.impact import Impacts, striker_layout
from rlbench.kernels.rigid.machine import Effort, Machine
from rlbench.kernels.rigid.nearby import Contacts
from rlbench.kernels.rigid.positions import Positions
from rlbench.kernels.rigid.scene import Scene
from rlbench.kernels.rigid.state import DT, FAR, SETTINGS, world_layout
from rlbench.kernels.rigid.terrain import Ground
from rlbench.kernels.rigid.velocities import Velocities, problem_layout
from rlbench.kernels.staged import Index, Memory, lanes, records, select

SLEEP_SPEED = 0.01  # m/s
SLEEP_SPIN = math.radians(2)  # rad/s
SLEEP_TIME = 0.5  # for which every body must be slower than those


class Solver:
    """Compiled stages. Each takes packs of worlds, the `settings`, and room for `shared` packs."""

    def __init__(self, machine: Machine, ground: Ground, **more: np.dtype) -> None:
        """A world has `more` fields, which are the task's own."""
        self.machine = machine
        self.ground = ground
        sizes = len(machine.shapes), len(machine.links), ground.contacts
        self.layout = world_layout(*sizes, **more, terrain=ground.layout())
        self._shared = record(
            velocities=problem_layout(machine),
            positions=world_layout(*sizes),
            impacts=striker_layout(ground),
        )

    def shared(self) -> np.ndarray:
        """Return new room for the shared packs."""
        return simd.aligned_zeros((records.vectors_in(self._shared), simd.WIDTH))

    def build(
        self, stage: Callable[..., None], *dtypes: Any, narrow: bool = False
    ) -> staged.Function:
        """Compile a function of a `Scene`, and of one more `Memory` for each of these types."""

        def with_scene(count: Index, *memories: Memory) -> None:
            worlds = records.Records(memories[0], self.layout)
            settings = records.Record(memories[1], SETTINGS)
            shared = records.Record(memories[2], self._shared)
            stage(Scene(self.machine, self.ground, count, worlds, settings, shared), *memories[3:])

        return staged.build(with_scene, "f4", "f4", "f4", *dtypes, narrow=narrow)

    @functools.cached_property
    def set_down(self) -> staged.Function:
        """The stage that must follow `lift`, before the next step."""
        return self.build(_follow)

    @functools.cached_property
    def step(self) -> list[staged.Function]:
        """The stages that move the worlds on by `DT`."""
        impacts = [functools.partial(_strike, members=alike) for alike in _alike(self.machine)]
        return [
            self.build(_collide),
            self.build(_solve_velocities, narrow=True),
            self.build(_solve_positions),
            self.set_down,
            *map(self.build, impacts),
        ]


def settings(gravity: float, effort: Effort) -> np.ndarray:
    """Return `SETTINGS` for every lane of a pack."""
    return np.repeat(np.array([gravity, *effort], np.float32), simd.WIDTH)


def lift(worlds: np.ndarray) -> None:
    """Let worlds whose poses were set from outside forget where their bodies have been."""
    bodies = worlds["bodies"]
    bodies["start"] = bodies["pose"]
    bodies["bounds"] = (FAR, FAR, -FAR, -FAR)


def _alike(machine: Machine) -> list[list[int]]:
    """Return the bodies in groups of one shape, which share their code."""
    shapes = machine.shapes
    return [[i for i, own in enumerate(shapes) if own == shape] for shape in dict.fromkeys(shapes)]


def _each_body(scene: Scene, pack: Index) -> Iterator[Contacts]:
    for members in _alike(scene.machine):
        listed = lanes.Indices.of(members)
        for place in staged.loop(len(members)):
            body = scene.worlds[pack].bodies[listed[place]]
            yield Contacts(scene.machine.shapes[members[0]], scene.ground, body)


def _collide(scene: Scene) -> None:
    for pack in scene.packs():
        for contacts in _each_body(scene, pack):
            body = contacts.body
            body.contact_count = select(scene.taken(pack), body.contact_count, 0.0)
            with staged.when((body.contact_count + body.touches.count > 0).any()):
                contacts.renew()


def _solve_velocities(scene: Scene) -> None:
    Velocities(scene).run(scene.pack_count())


def _solve_positions(scene: Scene) -> None:
    Positions(scene).run(scene.pack_count())
    for pack in scene.packs():
        _doze(scene, scene.worlds[pack])


def _doze(scene: Scene, world: Any) -> None:
    """Let a machine that has been still for long enough fall asleep. The next step wakes it."""
    velocities = [world.bodies[index].velocity for index in range(len(scene.machine.shapes))]
    time = world.still_time + DT
    for velocity in velocities:
        slow = velocity.x**2 + velocity.y**2 <= SLEEP_SPEED**2
        time = select(slow & (abs(velocity.spin) <= SLEEP_SPIN), time, 0.0)
    asleep = (time >= SLEEP_TIME) & (world.settled > 0)
    world.asleep = asleep
    world.still_time = select(asleep, 0.0, time)
    with staged.when(asleep.any()):
        for velocity in velocities:
            velocity.x = select(asleep, 0.0, velocity.x)
            velocity.y = select(asleep, 0.0, velocity.y)
            velocity.spin = select(asleep, 0.0, velocity.spin)


def _follow(scene: Scene) -> None:
    for pack in scene.packs():
        for contacts in _each_body(scene, pack):
            strayed, lowest = motion.follow(contacts.shape, contacts.body)
            contacts.find_new(scene.terrains(pack), strayed & scene.taken(pack))
            contacts.measure(lowest, True)


def _strike(scene: Scene, members: Sequence[int]) -> None:
    Impacts(scene, members).run(scene.pack_count() * len(members))
