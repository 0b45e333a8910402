"""Gymnasium's LunarLander-v3 and LunarLanderContinuous-v3."""

import functools
import math

import numpy as np
from gymnasium.spaces import Box, Discrete

from rlbench.envs.native.base import check_choice, check_number
from rlbench.envs.native.box2d.base import FPS, SCALE, Beginning, RigidEnv
from rlbench.errors import InputError
from rlbench.kernels import pcg, records
from rlbench.kernels.jit import kernel
from rlbench.kernels.records import Ref, record, routine
from rlbench.kernels.rigid.body import origin, push
from rlbench.kernels.rigid.machine import Effort, Hinge, Part, assemble, rectangle
from rlbench.kernels.rigid.terrain import make_terrain

WIDTH, HEIGHT = 600 / SCALE, 400 / SCALE  # m
GROUND_POINTS, PAD_HEIGHT, GROUND_FRICTION = 11, HEIGHT / 4, 0.1
HULL_CORNERS = [(17, -10), (17, 0), (14, 17), (-14, 17), (-17, 0), (-17, -10)]  # pixels
LEG_AWAY, LEG_DOWN = 20 / SCALE, 18 / SCALE  # m, from the hull's origin
SPRING_SPEED, SPRING_TORQUE = 0.3, 40.0  # rad/s and N m: each leg's spring is a motor
MAX_NUDGE = 1000.0  # N, on the hull in the first step
HULL, LEGS = 1, (2, 0)  # Bodies are numbered in the order in which Box2D solves them.

MAIN_POWER, SIDE_POWER = 13.0, 0.6  # N s for each metre of a nozzle's offset
MAIN_COST, SIDE_COST = 0.3, 0.03  # per step at full throttle
CRASH_REWARD, REST_REWARD, LEG_REWARD = -100.0, 100.0, 10.0
# The discrete actions as continuous ones: nothing, the left, the main and the right engine.
THROTTLES = np.array([(0, 0), (0, -1), (1, 0), (0, 1)], np.float32)

# The reward is the potential's rise, less the cost. The phases count steps in the air.
STATE = record(ints="wind_phase torque_phase", potential="f8", cost="f8", rng=pcg.GENERATOR)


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
        self.continuous, self.gravity, self.windy = continuous, gravity, bool(enable_wind)
        self.wind = (float(wind_power), float(turbulence_power)) if enable_wind else (0.0, 0.0)
        self.action_space = Box(-1, 1, (2,), np.float32) if continuous else Discrete(4)
        self.idle = np.zeros(2, np.float32) if continuous else np.array(0)

    def assemble(self) -> tuple[np.ndarray, np.ndarray]:
        return _build(self.gravity)

    def draw(self, seed: int) -> Beginning:
        return _draw(seed, self.windy)

    def act(self, actions: np.ndarray, lanes: np.ndarray) -> None:
        throttles = np.ascontiguousarray(actions, "f4") if self.continuous else THROTTLES[actions]
        worlds = self.worlds.machine, self.worlds.packs, self.worlds.places
        _apply_forces(*worlds, self.state, throttles, lanes, *self.wind)

    def observe(self, lanes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        seen = np.empty((len(lanes), 8), np.float32)
        rewards, ended = np.empty(len(lanes)), np.empty(len(lanes), bool)
        worlds = self.worlds.machine, self.worlds.packs, self.worlds.places
        _observe(*worlds, self.state, lanes, seen, rewards, ended)
        return seen, rewards, ended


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
def _build(gravity: float) -> tuple[np.ndarray, np.ndarray]:
    corners = [(x / SCALE, y / SCALE) for x, y in HULL_CORNERS]
    parts, hinges = [Part(corners, 5.0, math.sqrt(0.1 * GROUND_FRICTION), (WIDTH / 2, HEIGHT))], []
    for index, side, limits in ((LEGS[1], 1, (-0.9, -0.4)), (LEGS[0], -1, (0.4, 0.9))):
        leg, place = rectangle(2 / SCALE, 8 / SCALE), (WIDTH / 2 - side * LEG_AWAY, HEIGHT)
        parts.insert(index, Part(leg, 1.0, math.sqrt(0.2 * GROUND_FRICTION), place, 0.05 * side))
        pin, spring = (side * LEG_AWAY, LEG_DOWN), (side * SPRING_SPEED, SPRING_TORQUE)
        hinges.append(Hinge(HULL, index, (0, 0), pin, limits, *spring))
    return assemble(parts, hinges, gravity)


@functools.lru_cache(maxsize=256)
def _draw(seed: int, windy: bool) -> Beginning:
    """From the same random numbers as Gymnasium's, in the same order."""
    rng, middle = np.random.default_rng(seed), GROUND_POINTS // 2
    rough = rng.uniform(0, HEIGHT / 2, GROUND_POINTS + 1)
    rough[middle - 2 : middle + 3] = PAD_HEIGHT
    heights = 0.33 * (rough[np.arange(GROUND_POINTS) - 1] + rough[:-1] + rough[1:])
    terrain = make_terrain(np.column_stack([np.linspace(0, WIDTH, GROUND_POINTS), heights]))
    x, y = rng.uniform(-MAX_NUDGE, MAX_NUDGE, 2)
    phases = [rng.integers(-9999, 9999) if windy else 0 for _ in range(2)]
    return Beginning(terrain, (x, y), np.array([(*phases, 0.0, 0.0, pcg.state_of(rng))], STATE))


@kernel
def _apply_forces(
    machines: np.ndarray,
    packs: np.ndarray,
    places: np.ndarray,
    states: np.ndarray,
    throttles: np.ndarray,
    lanes: np.ndarray,
    wind: float,
    turbulence: float,
) -> None:
    shape = records.rows(machines)[0].shapes[HULL]
    for row in range(len(lanes)):
        bodies = records.at(records.packs(packs), places[lanes[row]]).bodies
        state = records.rows(states)[lanes[row]]
        if (wind or turbulence) and not (bodies[LEGS[0]].grounded or bodies[LEGS[1]].grounded):
            force, torque = wind * _gust(state.wind_phase), turbulence * _gust(state.torque_phase)
            push(shape, bodies[HULL], force / FPS, 0.0, torque / FPS)
            state.wind_phase += 1
            state.torque_phase += 1
        state.cost = _fire(shape, bodies[HULL], state.rng, throttles[row, 0], throttles[row, 1])


@routine
def _gust(phase: int) -> float:
    return math.tanh(math.sin(0.02 * phase) + math.sin(math.pi * 0.01 * phase))


@routine
def _fire(shape: Ref, hull: Ref, rng: Ref, main: float, side: float) -> float:
    """Each engine pushes against its nozzle's offset, which jitters. Returns the fuel's cost."""
    along, across = pcg.uniform(rng, -1.0, 1.0) / SCALE, pcg.uniform(rng, -1.0, 1.0) / SCALE
    sin, cos = hull.sin, hull.cos
    # An engine gives half to full power, or none.
    main_power = (min(main, 1.0) + 1) / 2 if main > 0 else 0.0
    side_power = min(abs(side), 1.0) if abs(side) > 0.5 else 0.0

    down = 4 / SCALE + 2 * along
    x, y = sin * down - cos * across, -cos * down - sin * across
    _thrust(shape, hull, x, y, x, y, MAIN_POWER * main_power)

    out = 3 * across + math.copysign(12 / SCALE, side)
    x, y = sin * along - cos * out, -cos * along - sin * out
    # Gymnasium has 17 in one coordinate and 14 in the other.
    _thrust(shape, hull, x - sin * 17 / SCALE, y + cos * 14 / SCALE, x, y, SIDE_POWER * side_power)
    if math.isnan(main) or math.isnan(side):
        return np.nan
    return MAIN_COST * main_power + SIDE_COST * side_power


@routine
def _thrust(shape: Ref, hull: Ref, x: float, y: float, dx: float, dy: float, power: float) -> None:
    """Exhaust leaves along (dx, dy), at (x, y) from the hull's origin."""
    x -= hull.cos * shape.centre_x - hull.sin * shape.centre_y
    y -= hull.sin * shape.centre_x + hull.cos * shape.centre_y
    push(shape, hull, -power * dx, -power * dy, power * (y * dx - x * dy))


@kernel
def _observe(
    machines: np.ndarray,
    packs: np.ndarray,
    places: np.ndarray,
    states: np.ndarray,
    lanes: np.ndarray,
    seen: np.ndarray,
    rewards: np.ndarray,
    ended: np.ndarray,
) -> None:
    shape = records.rows(machines)[0].shapes[HULL]
    for row in range(len(lanes)):
        world = records.at(records.packs(packs), places[lanes[row]])
        hull, state = world.bodies[HULL], records.rows(states)[lanes[row]]
        place, angle = origin(shape, hull), hull.pose.angle
        x, y = place[0] * (2 / WIDTH) - 1, (place[1] - (PAD_HEIGHT + LEG_DOWN)) * (2 / HEIGHT)
        vx, vy = hull.velocity.x * (WIDTH / 2 / FPS), hull.velocity.y * (HEIGHT / 2 / FPS)
        first, second = world.bodies[LEGS[0]].grounded, world.bodies[LEGS[1]].grounded
        seen[row, 0], seen[row, 1], seen[row, 2], seen[row, 3] = x, y, vx, vy
        seen[row, 4], seen[row, 5] = angle, hull.velocity.spin * (20 / FPS)
        seen[row, 6], seen[row, 7] = first, second

        astray = math.sqrt(x * x + y * y) + math.sqrt(vx * vx + vy * vy) + abs(angle)
        potential = LEG_REWARD * (first + second) - 100 * astray
        reward, state.potential = potential - state.potential - state.cost, potential
        crashed, valid = hull.struck != 0 or abs(x) >= 1, math.isfinite(reward)
        reward = REST_REWARD if world.asleep else CRASH_REWARD if crashed else reward
        rewards[row] = reward if valid else np.nan
        ended[row] = crashed or world.asleep != 0 or not valid
