"""Two poles on one cart (Wieland 1991), set up as in Stanley and Miikkulainen (2002). SI units.

Every step with both poles up pays 1. The start is fixed, so one episode says all.
"""

import math

import numpy as np
from gymnasium.spaces import Box

from rlbench.envs.batch import Step
from rlbench.envs.native.base import NativeEnv, check_choice
from rlbench.kernels.jit import inline, kernel
from rlbench.kernels.trig import sincos

GRAVITY = 9.8
CART_MASS = 1.0
POLE_MASSES = (0.1, 0.01)
HALF_LENGTHS = (0.5, 0.05)
HINGE_FRICTION = 2e-6
MAX_FORCE = 10.0
DT, SUBSTEPS = 0.01, 2
MAX_X, MAX_ANGLE = 2.4, math.radians(36)

# The state is position, long angle, short angle, then their rates. Observations divide it by:
SCALE = np.array([4.8, 0.52, 0.52, 2.0, 2.0, 2.0])


class DoublePole(NativeEnv):
    """A long and a short pole to balance with one force."""

    action_space = Box(-1.0, 1.0, (1,))
    max_steps = 100_000

    def __init__(self, velocities: bool = True) -> None:
        check_choice("velocities", velocities, (True, False))
        self.visible = 6 if velocities else 3
        self.observation_space = Box(-np.inf, np.inf, (self.visible,))

    def start(self, seeds: np.ndarray) -> np.ndarray:
        self.state = np.zeros((len(seeds), 6))
        self.state[:, 1] = math.radians(1)
        return (self.state / SCALE)[:, : self.visible].astype(np.float32)

    def advance(self, actions: np.ndarray, lanes: np.ndarray) -> Step:
        seen, fallen = _advance(self.state, actions, lanes, self.visible)
        timeout = self.out_of_time(lanes)
        return Step(seen, 1.0 - fallen, fallen, timeout, timeout & ~fallen)


@kernel
def _advance(
    state: np.ndarray, actions: np.ndarray, lanes: np.ndarray, visible: int
) -> tuple[np.ndarray, np.ndarray]:
    seen, fallen = np.empty((len(lanes), visible), np.float32), np.empty(len(lanes), np.bool_)
    rates, probe = np.empty((4, 6)), np.empty(6)
    for row, lane in enumerate(lanes):
        now, force = state[lane], MAX_FORCE * min(max(actions[row, 0], -1.0), 1.0)
        for _ in range(SUBSTEPS):  # fourth-order Runge-Kutta
            _rates(now, force, rates[0])
            for stage, reach in enumerate((DT / 2, DT / 2, DT)):
                for i in range(6):
                    probe[i] = now[i] + reach * rates[stage, i]
                _rates(probe, force, rates[stage + 1])
            for i in range(6):
                now[i] += DT / 6 * (rates[0, i] + 2 * (rates[1, i] + rates[2, i]) + rates[3, i])
        for i in range(visible):
            seen[row, i] = now[i] / SCALE[i]
        fallen[row] = not (abs(now[0]) <= MAX_X and max(abs(now[1]), abs(now[2])) <= MAX_ANGLE)
    return seen, fallen


@inline
def _rates(state: np.ndarray, force: float, out: np.ndarray) -> None:
    mass = CART_MASS
    for pole in range(2):
        m, half, spin = POLE_MASSES[pole], HALF_LENGTHS[pole], state[4 + pole]
        sin, cos = sincos(state[1 + pole])
        drag = HINGE_FRICTION * spin / (m * half) - GRAVITY * sin
        force += m * half * spin**2 * sin + 0.75 * m * cos * drag
        mass += m * (1 - 0.75 * cos**2)
        out[1 + pole], out[4 + pole] = cos, drag  # kept until the cart's acceleration is known
    out[0], out[3] = state[3], force / mass
    for pole in range(2):
        out[4 + pole] = -0.75 * (out[3] * out[1 + pole] + out[4 + pole]) / HALF_LENGTHS[pole]
        out[1 + pole] = state[4 + pole]
