"""The move, and passes that then close the joints and push bodies out of the terrain."""

from rlbench.kernels import staged
from rlbench.kernels.records import record
from rlbench.kernels.rigid import contact, joint
from rlbench.kernels.rigid.body import move
from rlbench.kernels.rigid.scene import Rounds, Scene
from rlbench.kernels.rigid.state import DT, LINEAR_SLOP, POSE, Ref
from rlbench.kernels.staged import Index, Mask, lanes, maximum, records

PUSH_SHARE = 0.2  # of an overlap, undone in each pass
MAX_DEPTH = 3 * LINEAR_SLOP  # the overlap of skins at which a contact counts as solved


class Positions(Rounds):
    """The stage that moves the bodies. Its shared pack is laid out as the worlds are."""

    def __init__(self, scene: Scene) -> None:
        super().__init__()
        self.scene = scene
        self.machine = scene.machine
        self.shared = scene.shared.positions

    def begin(self, pack: Index) -> Mask:
        world = self.scene.worlds[pack]
        for index, link in enumerate(self.machine.links):
            if link.split:
                joint.wind_up(link, world, world.joints[index])
        for body in staged.loop(len(self.machine.shapes)):
            move(world.bodies[body], DT)
        world.passes = 0.0
        unfinished: Mask = self.scene.taken(pack) & ~self._pass(world)
        return unfinished

    def enter(self, pack: Index, lane: Index, seat: Index) -> None:
        world, shared = self.scene.worlds[pack], self.shared
        records.copy_lane(shared, seat, world, lane, "passes")
        for index in range(len(self.machine.links)):
            records.copy_lane(shared.joints[index], seat, world.joints[index], lane, "stops")
        for index in range(len(self.machine.shapes)):
            records.copy_lane(shared.bodies[index], seat, world.bodies[index], lane, "pose")
            own, seated = world.bodies[index].touches, shared.bodies[index].touches
            records.copy_lane(seated, seat, own, lane, "count")
            for point in staged.loop(lanes.index_in(own.count, lane)):
                records.copy_lane(seated.points[point], seat, own.points[point], lane, "touch")

    def work(self) -> Mask:
        return self._pass(self.shared)

    def leave(self, pack: Index, lane: Index, seat: Index) -> None:
        world, shared = self.scene.worlds[pack], self.shared
        records.copy_lane(world, lane, shared, seat, "passes", "settled")
        for index in range(len(self.machine.shapes)):
            records.copy_lane(world.bodies[index], lane, shared.bodies[index], seat, "pose")
            touches = shared.bodies[index].touches
            for point in staged.loop(lanes.index_in(touches.count, seat)):
                records.clear_lane(touches.points[point], seat, "touch")
            records.clear_lane(touches, seat, "count")

    def _pass(self, world: Ref) -> Mask:
        """Do one pass, and return the lanes that are done."""
        settings, shapes = self.scene.settings, self.machine.shapes
        bodies = records.local(record(bodies=(record(pose=POSE), (len(shapes),)))).bodies
        depth = staged.Variable(0.0)
        for index, shape in enumerate(shapes):
            records.assign(bodies[index], world.bodies[index], "pose")
            pose, touches = bodies[index].pose, world.bodies[index].touches
            for point in staged.loop(lanes.largest(touches.count)):
                touch = touches.points[point].touch
                depth.set(
                    maximum(depth.get(), contact.solve_position(shape, pose, touch, PUSH_SHARE))
                )
        settled = depth.get() <= MAX_DEPTH
        for index, link in enumerate(self.machine.links):
            overshoot, gap_squared = joint.solve_position(link, bodies, world.joints[index].stops)
            settled &= (overshoot <= settings.position_tolerance) & (gap_squared <= LINEAR_SLOP**2)
        for index in range(len(shapes)):
            records.assign(world.bodies[index], bodies[index], "pose")
        world.passes += 1
        world.settled = settled
        done: Mask = settled | (world.passes >= settings.position_passes)
        return done
