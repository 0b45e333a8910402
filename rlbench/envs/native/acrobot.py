"""Gymnasium's Acrobot-v1, with the dynamics of Sutton and Barto's book. SI units.

Both links are 1 m long and weigh 1 kg, and have a moment of inertia of 1 about their middles.
"""

import math

import numpy as np
from gymnasium.spaces import Box, Discrete

from rlbench.envs.batch import Step
from rlbench.envs.native.base import NativeEnv, draw_per_lane
from rlbench.kernels.jit import inline, kernel
from rlbench.kernels.trig import sincos

GRAVITY, DT = 9.8, 0.2
MAX_SHOULDER_SPIN, MAX_ELBOW_SPIN = 4 * math.pi, 9 * math.pi
GOAL_HEIGHT = 1.0  # of the tip, above the shoulder

State = tuple[float, float, float, float]  # the shoulder's and elbow's angles, then their spins


class Acrobot(NativeEnv):
    """Two hanging links, to be swung up by a torque of -1, 0 or 1 at the elbow."""

    _high = np.array([1, 1, 1, 1, MAX_SHOULDER_SPIN, MAX_ELBOW_SPIN], "f4")
    observation_space = Box(-_high, _high)
    action_space = Discrete(3)
    max_steps = 500

    def start(self, seeds: np.ndarray) -> np.ndarray:
        state = draw_per_lane(seeds, lambda rng: rng.uniform(-0.1, 0.1, 4)).astype(np.float32)
        self.state = state.astype(float)
        (shoulder, elbow), spins = state.T[:2], state.T[2:]
        return np.column_stack(
            [np.cos(shoulder), np.sin(shoulder), np.cos(elbow), np.sin(elbow), *spins]
        )

    def advance(self, actions: np.ndarray, lanes: np.ndarray) -> Step:
        seen, arrived = _advance(self.state, actions, lanes)
        return Step(seen, arrived - 1.0, arrived, self.out_of_time(lanes))


@kernel
def _advance(
    states: np.ndarray, actions: np.ndarray, lanes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`states` is (lanes, 4). Returns the observations, and which tips have passed the goal."""
    seen, arrived = np.empty((len(lanes), 6), np.float32), np.empty(len(lanes), np.bool_)
    for row, lane in enumerate(lanes):
        now = (states[lane, 0], states[lane, 1], states[lane, 2], states[lane, 3])
        shoulder, elbow, shoulder_spin, elbow_spin = _runge_kutta(now, actions[row] - 1.0)
        states[lane, 0], states[lane, 1] = _wrap(shoulder), _wrap(elbow)
        states[lane, 2] = min(max(shoulder_spin, -MAX_SHOULDER_SPIN), MAX_SHOULDER_SPIN)
        states[lane, 3] = min(max(elbow_spin, -MAX_ELBOW_SPIN), MAX_ELBOW_SPIN)
        (sin1, cos1), (sin2, cos2) = sincos(shoulder), sincos(elbow)
        seen[row, 0], seen[row, 1], seen[row, 2], seen[row, 3] = cos1, sin1, cos2, sin2
        seen[row, 4], seen[row, 5] = states[lane, 2], states[lane, 3]
        arrived[row] = -cos1 - (cos1 * cos2 - sin1 * sin2) > GOAL_HEIGHT
    return seen, arrived


@inline
def _rates(state: State, torque: float) -> State:
    shoulder, elbow, shoulder_spin, elbow_spin = state
    (sin1, cos1), (sin2, cos2) = sincos(shoulder), sincos(elbow)
    # The mass matrix is [[whole, coupling], [coupling, lower]].
    whole, coupling, lower = 3.5 + cos2, 1.25 + 0.5 * cos2, 1.25
    lower_weight = 0.5 * GRAVITY * (sin1 * cos2 + cos1 * sin2)
    coriolis = 0.5 * sin2 * elbow_spin * (elbow_spin + 2 * shoulder_spin)
    on_shoulder = coriolis - 1.5 * GRAVITY * sin1 - lower_weight
    on_elbow = torque - 0.5 * sin2 * shoulder_spin**2 - lower_weight
    elbow_rate = (on_elbow - coupling / whole * on_shoulder) / (lower - coupling**2 / whole)
    return shoulder_spin, elbow_spin, (on_shoulder - coupling * elbow_rate) / whole, elbow_rate


@inline
def _runge_kutta(state: State, torque: float) -> State:
    k1 = _rates(state, torque)
    k2 = _rates(_moved(state, k1, DT / 2), torque)
    k3 = _rates(_moved(state, k2, DT / 2), torque)
    k4 = _rates(_moved(state, k3, DT), torque)
    return _moved(_moved(_moved(_moved(state, k1, DT / 6), k2, DT / 3), k3, DT / 3), k4, DT / 6)


@inline
def _moved(s: State, rates: State, dt: float) -> State:
    return s[0] + dt * rates[0], s[1] + dt * rates[1], s[2] + dt * rates[2], s[3] + dt * rates[3]


@inline
def _wrap(angle: float) -> float:
    return float(angle - math.tau * np.floor(angle / math.tau + 0.5))
