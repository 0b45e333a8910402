"""Two poles on one cart (Wieland 1991), set up as in Stanley and Miikkulainen (2002). SI units.

Every step with both poles up pays 1. The start is fixed, so one episode says all.
"""

import math

import numpy as np
from gymnasium.spaces import Box

from rlbench.envs.native.base import check_choice
from rlbench.envs.native.integration import runge_kutta
from rlbench.envs.native.packed import Outcome, Pack, StagedEnv
from rlbench.envs.native.seats import Starts
from rlbench.kernels.staged import Number, clip, select, sincos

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


class DoublePole(StagedEnv):
    """A long and a short pole to balance with one force."""

    action_space = Box(-1.0, 1.0, (1,))
    max_steps = 100_000

    def __init__(self, velocities: bool = True) -> None:
        check_choice("velocities", velocities, (True, False))
        self.visible = 6 if velocities else 3
        self.observation_space = Box(-np.inf, np.inf, (self.visible,))
        super().__init__(self.visible)

    def begin(self, seeds: np.ndarray) -> Starts:
        state = np.zeros((len(seeds), 6))
        state[:, 1] = math.radians(1)
        return Starts.of(state, (state / SCALE)[:, : self.visible])

    def move(self, pack: Pack) -> Outcome:
        force = MAX_FORCE * clip(pack.action[0], -1.0, 1.0)
        state = pack.state
        for _ in range(SUBSTEPS):
            state = runge_kutta(lambda now: _rates(now, force), state, DT)

        x, long_angle, short_angle = abs(state[:3])
        standing = (x <= MAX_X) & (long_angle <= MAX_ANGLE) & (short_angle <= MAX_ANGLE)
        lasted = standing & (pack.age + 1 >= self.max_steps)
        observation = (state / SCALE)[: self.visible]
        return Outcome(state, observation, select(standing, 1.0, 0.0), ~standing, lasted)


def _rates(state: np.ndarray, force: Number) -> np.ndarray:
    masses = np.array(POLE_MASSES)
    halves = np.array(HALF_LENGTHS)
    spins = state[4:]
    sin, cos = np.transpose([sincos(angle) for angle in state[1:3]])
    drag = HINGE_FRICTION / (masses * halves) * spins - GRAVITY * sin
    pulls = masses * (halves * spins * spins * sin + 0.75 * cos * drag)
    effective_masses = masses * (1 - 0.75 * cos * cos)
    acceleration = (force + pulls.sum()) / (CART_MASS + effective_masses.sum())
    spin_rates = -0.75 / halves * (acceleration * cos + drag)
    return np.array([*state[3:], acceleration, *spin_rates])
