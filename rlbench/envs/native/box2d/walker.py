"""Gymnasium's BipedalWalker-v3 and BipedalWalkerHardcore-v3."""

import functools
import math

import numpy as np
from gymnasium.spaces import Box

from rlbench.envs.native.base import check_choice
from rlbench.envs.native.box2d.base import FPS, SCALE, Beginning, RigidEnv
from rlbench.envs.native.box2d.course import LEVEL, POINTS, START_PAD, STEP, make_course
from rlbench.kernels import records, simd
from rlbench.kernels.jit import kernel
from rlbench.kernels.records import record
from rlbench.kernels.rigid import joint
from rlbench.kernels.rigid.body import origin
from rlbench.kernels.rigid.machine import Effort, Hinge, Part, assemble, rectangle
from rlbench.kernels.rigid.terrain import cast_rays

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

RAYS, RAY_LENGTH = 10, 160 / SCALE
_RAY_ANGLES = 0.15 * np.minimum(np.arange(simd.WIDTH), RAYS - 1)  # from straight down
RAY_X, RAY_Y = (RAY_LENGTH * np.array([np.sin(_RAY_ANGLES), -np.cos(_RAY_ANGLES)])).astype("f4")
OBSERVED = 14 + RAYS

PROGRESS_REWARD, TILT_COST = 130 / SCALE, 5.0  # per metre and per radian
TORQUE_COST, FALL_REWARD = 0.00035 * MAX_TORQUE, -100.0

STATE = record(potential="f8", cost="f8")  # the reward is the potential's rise, less the cost


class Walker(RigidEnv):
    """A hull on two legs, with a motor in each hip and knee, that must cross uneven ground."""

    _high = np.array([math.pi, 5, 5, 5, *[math.pi, 5, math.pi, 5, 5] * 2, *[1] * RAYS], "f4")
    _low = -_high
    _low[[8, 13]] = 0
    observation_space = Box(_low, _high)
    action_space = Box(-1, 1, (4,), np.float32)
    max_steps = 1600
    lanes_per_task = 128
    hull = HULL
    # Position passes keep Box2D's limit: in the first step they may not converge, so each counts.
    effort = Effort(1e-2, 1e-3, 1.3, velocity_passes=96, split_motors=False)
    idle = np.zeros(4, np.float32)

    def __init__(self, hardcore: bool = False) -> None:
        check_choice("hardcore", hardcore, (False, True))
        self.hardcore = hardcore

    def assemble(self) -> tuple[np.ndarray, np.ndarray]:
        return _build()

    def draw(self, seed: int) -> Beginning:
        terrain, nudge = make_course(seed, self.hardcore)
        return Beginning(terrain, (nudge, 0.0), np.zeros(1, STATE))

    def act(self, actions: np.ndarray, lanes: np.ndarray) -> None:
        actions = np.ascontiguousarray(actions, np.float32)
        _set_motors(self.worlds.packs, self.worlds.places, self.state, actions, lanes)

    def observe(self, lanes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        # The last row's rays are written as a whole vector, which needs a spare row after it.
        seen = np.empty((len(lanes) + 1, OBSERVED), np.float32)
        rewards, ended = np.empty(len(lanes)), np.empty(len(lanes), bool)
        worlds = self.worlds.machine, self.worlds.packs, self.worlds.places, self.worlds.terrains
        _observe(*worlds, self.state, lanes, seen, rewards, ended)
        return seen[:-1], rewards, ended


class HardcoreWalker(Walker):
    """The walker among stumps, stairs and pits."""

    max_steps = 2000

    def __init__(self, hardcore: bool = True) -> None:
        super().__init__(hardcore)


@functools.cache
def _build() -> tuple[np.ndarray, np.ndarray]:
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
    return assemble(parts, hinges, GRAVITY)


@kernel
def _set_motors(
    packs: np.ndarray,
    places: np.ndarray,
    states: np.ndarray,
    actions: np.ndarray,
    lanes: np.ndarray,
) -> None:
    """An action's sign is its motor's direction, and its size the share of the torque to use."""
    for row in range(len(lanes)):
        world, cost = records.at(records.packs(packs), places[lanes[row]]), 0.0
        for index in range(len(MOTORS)):
            motor, action = world.joints[MOTORS[index]].motor, actions[row, index]
            share = 1.0 if abs(action) > 1 else abs(action)  # NaN comes through, into the cost
            motor.speed = math.copysign(MOTOR_SPEEDS[index], action)
            motor.max_torque = MAX_TORQUE * share
            cost += TORQUE_COST * share
        records.rows(states)[lanes[row]].cost = cost


@kernel
def _observe(
    machines: np.ndarray,
    packs: np.ndarray,
    places: np.ndarray,
    terrains: np.ndarray,
    states: np.ndarray,
    lanes: np.ndarray,
    seen: np.ndarray,
    rewards: np.ndarray,
    ended: np.ndarray,
) -> None:
    machine, dx, dy = records.rows(machines)[0], simd.load(RAY_X, 0), simd.load(RAY_Y, 0)
    for row in range(len(lanes)):
        world = records.at(records.packs(packs), places[lanes[row]])
        hull, state = world.bodies[HULL], records.rows(states)[lanes[row]]
        x, y = origin(machine.shapes[HULL], hull)
        seen[row, 0], seen[row, 1] = hull.pose.angle, hull.velocity.spin * (2 / FPS)
        seen[row, 2] = hull.velocity.x * (0.3 * 600 / SCALE / FPS)
        seen[row, 3] = hull.velocity.y * (0.3 * 400 / SCALE / FPS)
        for index in range(len(MOTORS)):
            hinge, column = machine.hinges[MOTORS[index]], 4 + 2 * index + index // 2
            seen[row, column] = joint.angle(hinge, world) + index % 2  # Knees read 1 higher.
            seen[row, column + 1] = joint.speed(hinge, world) / MOTOR_SPEEDS[index]
        seen[row, 8] = world.bodies[SHINS[0]].grounded
        seen[row, 13] = world.bodies[SHINS[1]].grounded
        clear = cast_rays(records.rows(terrains)[world.terrain], x, y, dx, dy, RAY_LENGTH)
        simd.store(seen, (row + 1) * OBSERVED - RAYS, clear)

        potential = PROGRESS_REWARD * x - TILT_COST * abs(hull.pose.angle)
        reward, state.potential = potential - state.potential - state.cost, potential
        fallen, valid = hull.struck != 0 or x < 0, math.isfinite(reward)
        rewards[row] = (FALL_REWARD if fallen else reward) if valid else np.nan
        ended[row] = fallen or x > FINISH or not valid
