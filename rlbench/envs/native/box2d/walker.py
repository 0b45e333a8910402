"""Gymnasium's BipedalWalker-v3 and BipedalWalkerHardcore-v3."""

import functools
import math

import numpy as np
from gymnasium.spaces import Box

from rlbench.envs.native.base import check_choice
from rlbench.envs.native.box2d import course
from rlbench.envs.native.box2d.base import FPS, SCALE, Beginning, RigidEnv, Task, Verdict
from rlbench.envs.native.box2d.course import LEVEL, POINTS, START_PAD, STEP
from rlbench.envs.weak_motor import Weakness
from rlbench.kernels import staged
from rlbench.kernels.rigid import joint
from rlbench.kernels.rigid.body import origin
from rlbench.kernels.rigid.machine import Effort, Hinge, Part, rectangle
from rlbench.kernels.rigid.scene import Scene
from rlbench.kernels.rigid.state import Ref
from rlbench.kernels.staged import Index, Memory, Number, select

HULL_CORNERS = [(34, -8), (34, 1), (6, 9), (-30, 9), (-30, -8)]  # pixels
LEG_WIDTH, LEG_LENGTH, HIP_DROP = 8 / SCALE, 34 / SCALE, 8 / SCALE  # m
GROUND_FRICTION, GRAVITY = 2.5, -10.0
MAX_TORQUE = 80.0  # N m
FINISH = (POINTS - 10) * STEP  # m

# Bodies and joints are numbered in the order in which Box2D solves them: from the second leg's
# shin, over the hull, to the first leg's shin.
HULL, SHINS = 2, (4, 0)
MOTORS = (2, 3, 1, 0)  # the joint of each action: the first hip and knee, then the second
MOTOR_SPEEDS = (4.0, 6.0, 4.0, 6.0)  # rad/s

RAY_LENGTH = 160 / SCALE
RAYS = [(RAY_LENGTH * math.sin(0.15 * i), -RAY_LENGTH * math.cos(0.15 * i)) for i in range(10)]

PROGRESS_REWARD, TILT_COST = 130 / SCALE, 5.0  # per metre and per radian
TORQUE_COST, FALL_REWARD = 0.00035 * MAX_TORQUE, -100.0


class Walker(RigidEnv):
    """A hull on two legs, with a motor in each hip and knee, that must cross uneven ground."""

    _high = np.array([math.pi, 5, 5, 5, *[math.pi, 5, math.pi, 5, 5] * 2, *[1] * len(RAYS)], "f4")
    _low = -_high
    _low[[8, 13]] = 0
    observation_space = Box(_low, _high)
    action_space = Box(-1, 1, (4,), np.float32)
    max_steps = 1600
    lanes_per_task = 128
    hull = HULL
    # Position passes keep Box2D's limit: in the first step they may not converge, so each counts.
    effort = Effort(1e-2, 1e-3, 1.3, velocity_passes=96)
    gravity = GRAVITY

    def __init__(
        self, hardcore: bool = False, weak_motor: int | None = None, motor_strength: float = 0.0
    ) -> None:
        check_choice("hardcore", hardcore, (False, True))
        self.hardcore = hardcore
        self.options = Weakness(weak_motor, motor_strength).strengths(len(MOTORS)).tolist()

    def task(self) -> Task:
        return _task(bool(self.hardcore))

    def draw(self, seed: int) -> Beginning:
        terrain, nudge = course.make_course(seed, self.hardcore)
        return Beginning(terrain, (nudge, 0.0))


class HardcoreWalker(Walker):
    """The walker among stumps, stairs and pits."""

    max_steps = 2000

    def __init__(
        self, hardcore: bool = True, weak_motor: int | None = None, motor_strength: float = 0.0
    ) -> None:
        super().__init__(hardcore, weak_motor, motor_strength)


@functools.cache
def _task(hardcore: bool) -> Task:
    """As in Gymnasium, the legs begin too high for their hips, and a little apart."""
    x, y = STEP * START_PAD / 2, LEVEL + 2 * LEG_LENGTH
    half, grip = LEG_LENGTH / 2, math.sqrt(0.2 * GROUND_FRICTION)
    corners = [(px / SCALE, py / SCALE) for px, py in HULL_CORNERS]
    hull = Part(corners, 5.0, math.sqrt(0.1 * GROUND_FRICTION), (x, y))
    thigh = Part(rectangle(LEG_WIDTH / 2, half), 1.0, grip, (x, y - half + HIP_DROP), 0.05)
    shin = Part(rectangle(0.4 * LEG_WIDTH, half), 1.0, grip, (x, y - 3 * half + HIP_DROP), 0.05)
    parts = [shin, thigh, hull, thigh._replace(angle=-0.05), shin._replace(angle=-0.05)]
    hip, knee = ((0, -HIP_DROP), (0, half), (-0.8, 1.1)), ((0, -half), (0, half), (-1.6, -0.1))
    hinges = [Hinge(1, 0, *knee), Hinge(HULL, 1, *hip), Hinge(HULL, 3, *hip), Hinge(3, 4, *knee)]
    return Task(
        parts,
        hinges,
        course.OBSTACLES if hardcore else course.GRASS,
        split_motors=False,
        action_size=len(MOTORS),
        act=_set_motors,
        observe=_observe,
    )


def _set_motors(scene: Scene, world: Ref, actions: Memory, strengths: Memory) -> Number:
    """Set the motors, and return their cost.

    An action's sign is its motor's direction, and its size the share of the torque to use.
    """
    cost = 0.0
    for index, speed in enumerate(MOTOR_SPEEDS):
        motor = world.joints[MOTORS[index]].motor
        action = actions[index]
        share = strengths[index] * staged.minimum(abs(action), 1.0)  # NaN comes through.
        motor.speed = select(action < 0, -speed, speed)
        motor.max_torque = MAX_TORQUE * share
        cost += TORQUE_COST * share
    return cost


def _observe(scene: Scene, pack: Index) -> Verdict:
    world = scene.worlds[pack]
    hull = world.bodies[HULL]
    x, y = origin(scene.machine.shapes[HULL], hull)
    seen = [
        hull.pose.angle,
        hull.velocity.spin * (2 / FPS),
        hull.velocity.x * (0.3 * 600 / SCALE / FPS),
        hull.velocity.y * (0.3 * 400 / SCALE / FPS),
    ]
    for index, speed in enumerate(MOTOR_SPEEDS):
        link = scene.machine.links[MOTORS[index]]
        leg, is_knee = divmod(index, 2)
        seen.append(joint.angle(link, world.bodies) + is_knee)  # Knees read 1 higher.
        seen.append(joint.speed(link, world.bodies) / speed)
        if is_knee:
            seen.append(world.bodies[SHINS[leg]].grounded)
    seen += scene.terrains(pack).cast_rays(x, y, RAYS, scene.taken(pack))

    potential = PROGRESS_REWARD * x - TILT_COST * abs(hull.pose.angle)
    fallen = (hull.struck > 0) | (x < 0)
    return Verdict(seen, potential, fallen | (x > FINISH), select(fallen, FALL_REWARD, 0.0))
