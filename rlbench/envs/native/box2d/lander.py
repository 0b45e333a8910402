"""Gymnasium's LunarLander-v3 and LunarLanderContinuous-v3."""

import functools
import math

import numpy as np
from gymnasium.spaces import Box, Discrete

from rlbench.envs.native.base import check_choice, check_number
from rlbench.envs.native.box2d.base import FPS, SCALE, Beginning, RigidEnv, Task, Verdict
from rlbench.errors import InputError
from rlbench.kernels import staged
from rlbench.kernels.records import record
from rlbench.kernels.rigid.body import origin, push
from rlbench.kernels.rigid.machine import Effort, Hinge, Part, Shape, rectangle
from rlbench.kernels.rigid.polygon import Frame
from rlbench.kernels.rigid.scene import Scene
from rlbench.kernels.rigid.state import Ref
from rlbench.kernels.rigid.terrain import Ground
from rlbench.kernels.staged import Index, Memory, Number, lanes, pcg, select

WIDTH, HEIGHT = 600 / SCALE, 400 / SCALE  # m
GROUND_POINTS, PAD_HEIGHT, GROUND_FRICTION = 11, HEIGHT / 4, 0.1
GROUND = Ground(WIDTH / (GROUND_POINTS - 1), GROUND_POINTS, boxes=0, contacts=4)
HULL_CORNERS = [(17, -10), (17, 0), (14, 17), (-14, 17), (-17, 0), (-17, -10)]  # pixels
LEG_AWAY, LEG_DOWN = 20 / SCALE, 18 / SCALE  # m, from the hull's origin
SPRING_SPEED, SPRING_TORQUE = 0.3, 40.0  # rad/s and N m: each leg's spring is a motor
MAX_NUDGE = 1000.0  # N, on the hull in the first step
HULL, LEGS = 1, (2, 0)  # Bodies are numbered in the order in which Box2D solves them.

MAIN_POWER, SIDE_POWER = 13.0, 0.6  # N s for each metre of a nozzle's offset
MAIN_COST, SIDE_COST = 0.3, 0.03  # per step at full throttle
CRASH_REWARD, REST_REWARD, LEG_REWARD = -100.0, 100.0, 10.0
LEFT_ENGINE, MAIN_ENGINE, RIGHT_ENGINE = 1, 2, 3  # the discrete actions; 0 does nothing

STATE = record("wind_phase torque_phase", rng=pcg.GENERATOR)  # The phases count steps in the air.


class Lander(RigidEnv):
    """A craft with three engines and two sprung legs, that must come to rest on the moon."""

    _high = np.array([2.5, 2.5, 10, 10, math.tau, 10, 1, 1], "f4")
    observation_space = Box(np.append(-_high[:6], np.zeros(2, "f4")), _high)
    max_steps = 1000
    lanes_per_task = 512
    hull = HULL
    effort = Effort(2e-4, 1e-4, 1.3, velocity_passes=96)

    def __init__(
        self,
        continuous: bool = False,
        gravity: float = -10.0,
        enable_wind: bool = False,
        wind_power: float = 15.0,
        turbulence_power: float = 1.5,
    ) -> None:
        check_choice("continuous", continuous, (False, True))
        check_choice("enable_wind", enable_wind, (False, True))
        check_number("gravity", gravity, -12.0, 0.0)
        if gravity in (-12, 0):
            raise InputError(f"env.kwargs.gravity: must lie between -12 and 0, got {gravity!r}.")
        check_number("wind_power", wind_power, -math.inf, math.inf)
        check_number("turbulence_power", turbulence_power, -math.inf, math.inf)
        self.continuous = bool(continuous)
        self.gravity = gravity
        self.windy = bool(enable_wind)
        self.options = (wind_power, turbulence_power)
        self.action_space = Box(-1, 1, (2,), np.float32) if continuous else Discrete(4)

    def task(self) -> Task:
        return _task(self.continuous, self.windy)

    def draw(self, seed: int) -> Beginning:
        return _draw(seed, self.windy)


class ContinuousLander(Lander):
    """The lander with a throttle for the main engine, and one for the two at its sides."""

    def __init__(
        self,
        continuous: bool = True,
        gravity: float = -10.0,
        enable_wind: bool = False,
        wind_power: float = 15.0,
        turbulence_power: float = 1.5,
    ) -> None:
        super().__init__(continuous, gravity, enable_wind, wind_power, turbulence_power)


@functools.cache
def _task(continuous: bool, windy: bool) -> Task:
    corners = [(x / SCALE, y / SCALE) for x, y in HULL_CORNERS]
    parts, hinges = [Part(corners, 5.0, math.sqrt(0.1 * GROUND_FRICTION), (WIDTH / 2, HEIGHT))], []
    for index, side, limits in ((LEGS[1], 1, (-0.9, -0.4)), (LEGS[0], -1, (0.4, 0.9))):
        leg, place = rectangle(2 / SCALE, 8 / SCALE), (WIDTH / 2 - side * LEG_AWAY, HEIGHT)
        parts.insert(index, Part(leg, 1.0, math.sqrt(0.2 * GROUND_FRICTION), place, 0.05 * side))
        pin, spring = (side * LEG_AWAY, LEG_DOWN), (side * SPRING_SPEED, SPRING_TORQUE)
        hinges.append(Hinge(HULL, index, (0, 0), pin, limits, *spring))
    return Task(
        parts,
        hinges,
        GROUND,
        split_motors=True,
        action_size=2 if continuous else 1,
        act=functools.partial(_apply_forces, continuous=continuous, windy=windy),
        observe=_observe,
        own=STATE,
    )


@functools.lru_cache(maxsize=256)
def _draw(seed: int, windy: bool) -> Beginning:
    """From the same random numbers as Gymnasium's, in the same order."""
    rng, middle = np.random.default_rng(seed), GROUND_POINTS // 2
    rough = rng.uniform(0, HEIGHT / 2, GROUND_POINTS + 1)
    rough[middle - 2 : middle + 3] = PAD_HEIGHT
    heights = 0.33 * (rough[np.arange(GROUND_POINTS) - 1] + rough[:-1] + rough[1:])
    x, y = rng.uniform(-MAX_NUDGE, MAX_NUDGE, 2)
    phases = [rng.integers(-9999, 9999) if windy else 0 for _ in range(2)]
    state = np.array([(*phases, pcg.words_of(rng))], STATE)
    return Beginning(GROUND.terrain(heights), (x, y), state)


def _apply_forces(
    scene: Scene, world: Ref, action: Memory, winds: Memory, continuous: bool, windy: bool
) -> Number:
    """Let the wind blow and fire the engines. Return the fuel's cost."""
    shape = scene.machine.shapes[HULL]
    if windy:
        _blow(shape, world, *winds.read(2))
    if continuous:
        main, side = action.read(2)
    else:
        left, main, right = (
            select(lanes.equal(action[0], engine), 1.0, 0.0)
            for engine in (LEFT_ENGINE, MAIN_ENGINE, RIGHT_ENGINE)
        )
        side = right - left
    return _fire(shape, world.bodies[HULL], world.own.rng, main, side)


def _blow(shape: Shape, world: Ref, wind: Number, turbulence: Number) -> None:
    own = world.own
    flying = 1 - staged.maximum(world.bodies[LEGS[0]].grounded, world.bodies[LEGS[1]].grounded)
    force = flying * wind * _gust(own.wind_phase)
    torque = flying * turbulence * _gust(own.torque_phase)
    push(shape, world.bodies[HULL].velocity, force / FPS, 0.0, torque / FPS)
    own.wind_phase += flying
    own.torque_phase += flying


def _gust(phase: Number) -> Number:
    return staged.tanh(staged.sincos(0.02 * phase)[0] + staged.sincos(math.pi * 0.01 * phase)[0])


def _fire(shape: Shape, hull: Ref, rng: Memory, main: Number, side: Number) -> Number:
    """Let each engine push against its nozzle's offset, which jitters. Return the fuel's cost."""
    along, across = ((2 * number - 1) / SCALE for number in pcg.random(rng, 2))
    sin, cos = hull.sin, hull.cos
    # An engine gives half to full power, or none. NaN comes through, into the cost.
    main_power = select(main <= 0, 0.0, (staged.minimum(main, 1.0) + 1) / 2)
    side_power = select(abs(side) <= 0.5, 0.0, staged.minimum(abs(side), 1.0))

    down = 4 / SCALE + 2 * along
    x = sin * down - cos * across
    y = -cos * down - sin * across
    _thrust(shape, hull, x, y, x, y, MAIN_POWER * main_power)

    out = 3 * across + select(side < 0, -12 / SCALE, 12 / SCALE)
    x = sin * along - cos * out
    y = -cos * along - sin * out
    # Gymnasium has 17 in one coordinate and 14 in the other.
    nozzle = x - sin * (17 / SCALE), y + cos * (14 / SCALE)
    _thrust(shape, hull, *nozzle, x, y, SIDE_POWER * side_power)
    return MAIN_COST * main_power + SIDE_COST * side_power


def _thrust(
    shape: Shape, hull: Ref, x: Number, y: Number, dx: Number, dy: Number, power: Number
) -> None:
    """Let exhaust leave along (dx, dy), at (x, y) from the hull's origin."""
    centre_x, centre_y = Frame.of(hull).turn(*shape.centre)
    moment = (y - centre_y) * dx - (x - centre_x) * dy
    push(shape, hull.velocity, -power * dx, -power * dy, power * moment)


def _observe(scene: Scene, pack: Index) -> Verdict:
    world = scene.worlds[pack]
    hull = world.bodies[HULL]
    place = origin(scene.machine.shapes[HULL], hull)
    x = place[0] * (2 / WIDTH) - 1
    y = (place[1] - (PAD_HEIGHT + LEG_DOWN)) * (2 / HEIGHT)
    vx = hull.velocity.x * (WIDTH / 2 / FPS)
    vy = hull.velocity.y * (HEIGHT / 2 / FPS)
    angle = hull.pose.angle
    first, second = (world.bodies[leg].grounded for leg in LEGS)
    seen = [x, y, vx, vy, angle, hull.velocity.spin * (20 / FPS), first, second]

    astray = staged.sqrt(x * x + y * y) + staged.sqrt(vx * vx + vy * vy) + abs(angle)
    potential = LEG_REWARD * (first + second) - 100 * astray
    crashed = (hull.struck > 0) | (abs(x) >= 1)
    asleep = world.asleep > 0
    final_reward = select(asleep, REST_REWARD, select(crashed, CRASH_REWARD, 0.0))
    return Verdict(seen, potential, crashed | asleep, final_reward)
