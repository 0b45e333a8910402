"""Gymnasium's CartPole-v1, Pendulum-v1 and MountainCarContinuous-v0, in SI units."""

import math

import numpy as np
from gymnasium.spaces import Box, Discrete

from rlbench.envs.native.base import check_number, draw_per_lane
from rlbench.envs.native.packed import Outcome, Pack, StagedEnv
from rlbench.envs.native.seats import Starts
from rlbench.kernels.staged import Number, clip, floor, select, sincos

CART_MASS, POLE_MASS, POLE_HALF_LENGTH = 1.0, 0.1, 0.5
CART_FORCE, CART_DT, CART_GRAVITY = 10.0, 0.02, 9.8
CART_MAX_X, CART_MAX_ANGLE = 2.4, math.radians(12)


class CartPole(StagedEnv):
    """A pole on a cart that is pushed left or right. Its state is what it observes."""

    _high = np.array([2 * CART_MAX_X, np.inf, 2 * CART_MAX_ANGLE, np.inf], "f4")
    observation_space = Box(-_high, _high)
    action_space = Discrete(2)
    max_steps = 500

    def __init__(self) -> None:
        super().__init__()

    def begin(self, seeds: np.ndarray) -> Starts:
        state = draw_per_lane(seeds, lambda rng: rng.uniform(-0.05, 0.05, 4))
        return Starts.of(state, state)

    def move(self, pack: Pack) -> Outcome:
        _, speed, angle, spin = pack.state
        sin, cos = sincos(angle)
        mass = CART_MASS + POLE_MASS
        moment = POLE_MASS * POLE_HALF_LENGTH
        push = ((2 * pack.action[0] - 1) * CART_FORCE + moment * spin**2 * sin) / mass
        inertia = POLE_HALF_LENGTH * (4 / 3 - POLE_MASS * cos**2 / mass)
        spin_rate = (CART_GRAVITY * sin - cos * push) / inertia
        acceleration = push - moment * spin_rate * cos / mass

        state = pack.state + CART_DT * np.array([speed, acceleration, spin, spin_rate])
        fallen = (abs(state[0]) > CART_MAX_X) | (abs(state[2]) > CART_MAX_ANGLE)
        return Outcome(state, state, 1.0, fallen)


PENDULUM_DT, MAX_TORQUE, MAX_SPIN = 0.05, 2.0, 8.0


class Pendulum(StagedEnv):
    """A pendulum to swing up with a weak motor.

    Its state is the angle from upright, the spin, and the angle's sine, which the next step needs.
    """

    observation_space = Box(-np.array([1, 1, MAX_SPIN], "f4"), np.array([1, 1, MAX_SPIN], "f4"))
    action_space = Box(-MAX_TORQUE, MAX_TORQUE, (1,))
    max_steps = 200
    lanes_per_task = 1024  # even so, a task takes only milliseconds
    seats_at_once = 256

    def __init__(self, g: float = 10.0) -> None:
        check_number("g", g, -1e3, 1e3)
        self.gravity = float(g)
        super().__init__(self.gravity)

    def begin(self, seeds: np.ndarray) -> Starts:
        shares = draw_per_lane(seeds, lambda rng: rng.random(2))
        angle, spin = (shares * (2 * np.pi, 2) - (np.pi, 1)).T
        sin, cos = sincos(angle)
        return Starts.of(np.column_stack([angle, spin, sin]), np.column_stack([cos, sin, spin]))

    def move(self, pack: Pack) -> Outcome:
        angle, spin, sin = pack.state
        torque = clip(pack.action[0], -MAX_TORQUE, MAX_TORQUE)
        cost = wrapped(angle) ** 2 + 0.1 * spin**2 + 0.001 * torque**2

        spin = spin + (1.5 * self.gravity * sin + 3.0 * torque) * PENDULUM_DT
        spin = clip(spin, -MAX_SPIN, MAX_SPIN)
        angle = angle + spin * PENDULUM_DT
        sin, cos = sincos(angle)
        return Outcome((angle, spin, sin), (cos, sin, spin), -cost)


def wrapped(angle: Number) -> Number:
    """Return the same angle between -π and π."""
    return angle - math.tau * floor(angle / math.tau + 0.5)


VALLEY_LEFT, VALLEY_RIGHT, FLAG = -1.2, 0.6, 0.45
CAR_POWER, CAR_WEIGHT, CAR_MAX_SPEED = 0.0015, 0.0025, 0.07  # per step


class MountainCar(StagedEnv):
    """A car that must rock back and forth to climb a hill. Its state is what it observes."""

    observation_space = Box(
        np.array([VALLEY_LEFT, -CAR_MAX_SPEED], "f4"), np.array([VALLEY_RIGHT, CAR_MAX_SPEED], "f4")
    )
    action_space = Box(-1.0, 1.0, (1,))
    max_steps = 999
    precision = np.float32  # as in Gymnasium

    def __init__(self) -> None:
        super().__init__()

    def begin(self, seeds: np.ndarray) -> Starts:
        state = draw_per_lane(seeds, lambda rng: (rng.uniform(-0.6, -0.4), 0.0))
        return Starts.of(state.astype(np.float32), state)

    def move(self, pack: Pack) -> Outcome:
        x, speed = pack.state
        [throttle] = pack.action
        _, slope = sincos(3 * x)
        speed = speed + CAR_POWER * clip(throttle, -1.0, 1.0) - CAR_WEIGHT * slope
        speed = clip(speed, -CAR_MAX_SPEED, CAR_MAX_SPEED)
        x = clip(x + speed, VALLEY_LEFT, VALLEY_RIGHT)
        speed = select((x <= VALLEY_LEFT) & (speed < 0), 0.0, speed)

        arrived = (x >= FLAG) & (speed >= 0)
        reward = select(arrived, 100.0, 0.0) - 0.1 * throttle**2
        return Outcome((x, speed), (x, speed), reward, arrived)
