"""Gymnasium's CartPole-v1, Pendulum-v1 and MountainCarContinuous-v0, in SI units."""

import math
from typing import Self

import numpy as np
from gymnasium.spaces import Box, Discrete

from rlbench.envs.batch import Snapshot, Step
from rlbench.envs.native.base import NativeEnv, check_number, draw_per_lane
from rlbench.kernels.jit import kernel
from rlbench.kernels.trig import sincos

CART_MASS, POLE_MASS, POLE_HALF_LENGTH = 1.0, 0.1, 0.5
CART_FORCE, CART_DT, CART_GRAVITY = 10.0, 0.02, 9.8
CART_MAX_X, CART_MAX_ANGLE = 2.4, math.radians(12)


class CartPole(NativeEnv):
    """A pole on a cart that is pushed left or right."""

    _high = np.array([2 * CART_MAX_X, np.inf, 2 * CART_MAX_ANGLE, np.inf], "f4")
    observation_space = Box(-_high, _high)
    action_space = Discrete(2)
    max_steps = 500

    def start(self, seeds: np.ndarray) -> np.ndarray:
        self.state = draw_per_lane(seeds, lambda rng: rng.uniform(-0.05, 0.05, 4))
        return self.state.astype(np.float32)

    def advance(self, actions: np.ndarray, lanes: np.ndarray) -> Step:
        return Step(*_cartpole(self.state, actions, lanes), self.out_of_time(lanes))


@kernel
def _cartpole(
    state: np.ndarray, actions: np.ndarray, lanes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`state` is (lanes, 4): position, speed, angle, spin."""
    seen, fallen = np.empty((len(lanes), 4), np.float32), np.empty(len(lanes), np.bool_)
    mass, moment = CART_MASS + POLE_MASS, POLE_MASS * POLE_HALF_LENGTH
    for row, lane in enumerate(lanes):
        speed, angle, spin = state[lane, 1], state[lane, 2], state[lane, 3]
        sin, cos = sincos(angle)
        push = ((2 * actions[row] - 1) * CART_FORCE + moment * spin**2 * sin) / mass
        inertia = POLE_HALF_LENGTH * (4 / 3 - POLE_MASS * cos**2 / mass)
        spin_rate = (CART_GRAVITY * sin - cos * push) / inertia
        rates = (speed, push - moment * spin_rate * cos / mass, spin, spin_rate)
        for i in range(4):
            state[lane, i] += CART_DT * rates[i]
            seen[row, i] = state[lane, i]
        fallen[row] = abs(state[lane, 0]) > CART_MAX_X or abs(state[lane, 2]) > CART_MAX_ANGLE
    return seen, np.ones(len(lanes)), fallen


PENDULUM_DT, MAX_TORQUE, MAX_SPIN = 0.05, 2.0, 8.0


class Pendulum(NativeEnv):
    """A pendulum to swing up with a weak motor."""

    observation_space = Box(-np.array([1, 1, MAX_SPIN], "f4"), np.array([1, 1, MAX_SPIN], "f4"))
    action_space = Box(-MAX_TORQUE, MAX_TORQUE, (1,))
    max_steps = 200
    lanes_per_task = 1024  # even so, a task takes only milliseconds

    def __init__(self, g: float = 10.0) -> None:
        check_number("g", g, -1e3, 1e3)
        self.gravity = float(g)

    def start(self, seeds: np.ndarray) -> np.ndarray:
        angle, spin = draw_per_lane(seeds, lambda rng: rng.uniform((-np.pi, -1), (np.pi, 1))).T
        self.lanes, self.state = np.arange(len(seeds)), (angle.copy(), spin.copy(), np.sin(angle))
        return np.stack([np.cos(angle), np.sin(angle), spin], axis=1).astype(np.float32)

    def adopt(self, lanes: np.ndarray, fresh: Self) -> None:
        for own, new in zip(self.state, fresh.state, strict=True):
            own[np.searchsorted(self.lanes, lanes)] = new

    def save_lanes(self) -> Snapshot:
        return {"lanes": self.lanes.copy(), "state": np.stack(self.state)}

    def load_lanes(self, snapshot: Snapshot) -> None:
        angles, spins, sines = snapshot["state"].copy()
        self.lanes = snapshot["lanes"].copy()
        self.state = (angles, spins, sines)

    def advance(self, actions: np.ndarray, lanes: np.ndarray) -> Step:
        if len(lanes) < len(self.lanes):  # live lanes lie side by side, so that the loop vectorises
            rows, self.lanes = np.searchsorted(self.lanes, lanes), lanes
            self.state = (self.state[0][rows], self.state[1][rows], self.state[2][rows])
        torques = actions.reshape(-1)
        return Step(*_pendulum(*self.state, self.gravity, torques), self.out_of_time(lanes))


@kernel
def _pendulum(
    angles: np.ndarray, spins: np.ndarray, sines: np.ndarray, gravity: float, torques: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Angles are from upright."""
    rows = len(angles)
    seen, rewards, cosines = np.empty((rows, 3), np.float32), np.empty(rows), np.empty(rows)
    for row in range(rows):
        angle, spin = angles[row], spins[row]
        torque = min(max(np.float64(torques[row]), -MAX_TORQUE), MAX_TORQUE)
        lean = angle - math.tau * np.floor(angle * (1 / math.tau) + 0.5)
        rewards[row] = -(lean * lean + 0.1 * (spin * spin) + 0.001 * (torque * torque))
        spin += (1.5 * gravity * sines[row] + 3.0 * torque) * PENDULUM_DT
        spins[row] = spin = min(max(spin, -MAX_SPIN), MAX_SPIN)
        angles[row] = angle + spin * PENDULUM_DT
    for row in range(rows):
        sines[row], cosines[row] = sincos(angles[row])
    for row in range(rows):
        seen[row, 0], seen[row, 1], seen[row, 2] = cosines[row], sines[row], spins[row]
    return seen, rewards, np.zeros(rows, np.bool_)


VALLEY_LEFT, VALLEY_RIGHT, FLAG = -1.2, 0.6, 0.45
CAR_POWER, CAR_WEIGHT, CAR_MAX_SPEED = 0.0015, 0.0025, 0.07  # per step


class MountainCar(NativeEnv):
    """A car that must rock back and forth to climb a hill."""

    observation_space = Box(
        np.array([VALLEY_LEFT, -CAR_MAX_SPEED], "f4"), np.array([VALLEY_RIGHT, CAR_MAX_SPEED], "f4")
    )
    action_space = Box(-1.0, 1.0, (1,))
    max_steps = 999

    def start(self, seeds: np.ndarray) -> np.ndarray:
        state = draw_per_lane(seeds, lambda rng: (rng.uniform(-0.6, -0.4), 0.0))
        self.state = state.astype(np.float32)
        return self.state.copy()

    def advance(self, actions: np.ndarray, lanes: np.ndarray) -> Step:
        rewards, arrived = _mountain_car(self.state, actions, lanes)
        return Step(self.state[lanes], rewards, arrived, self.out_of_time(lanes))


@kernel
def _mountain_car(
    state: np.ndarray, actions: np.ndarray, lanes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`state` is (lanes, 2): position and speed."""
    rewards, arrived = np.empty(len(lanes)), np.empty(len(lanes), np.bool_)
    for row, lane in enumerate(lanes):
        x, throttle = float(state[lane, 0]), np.float64(actions[row, 0])
        speed = state[lane, 1] + CAR_POWER * min(max(throttle, -1.0), 1.0)
        speed = min(max(speed - CAR_WEIGHT * sincos(3 * x)[1], -CAR_MAX_SPEED), CAR_MAX_SPEED)
        x = min(max(x + speed, VALLEY_LEFT), VALLEY_RIGHT)
        if x == VALLEY_LEFT:
            speed = max(speed, 0.0)
        state[lane, 0], state[lane, 1] = x, speed
        arrived[row] = x >= FLAG and speed >= 0
        rewards[row] = 100.0 * arrived[row] - 0.1 * throttle**2
    return rewards, arrived
