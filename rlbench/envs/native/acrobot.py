"""Gymnasium's Acrobot-v1, with the dynamics of Sutton and Barto's book. SI units.

Both links are 1 m long and weigh 1 kg, and have a moment of inertia of 1 about their middles.
"""

import math

import numpy as np
from gymnasium.spaces import Box, Discrete

from rlbench.envs.native.base import draw_per_lane
from rlbench.envs.native.classic import wrapped
from rlbench.envs.native.integration import runge_kutta
from rlbench.envs.native.packed import Outcome, Pack, StagedEnv
from rlbench.envs.native.seats import Starts
from rlbench.kernels.staged import Number, clip, select, sincos

GRAVITY, DT = 9.8, 0.2
MAX_SHOULDER_SPIN, MAX_ELBOW_SPIN = 4 * math.pi, 9 * math.pi
GOAL_HEIGHT = 1.0  # of the tip, above the shoulder


class Acrobot(StagedEnv):
    """Two hanging links, to be swung up by a torque of -1, 0 or 1 at the elbow.

    Its state is the shoulder's and the elbow's angles, and then their spins.
    """

    _high = np.array([1, 1, 1, 1, MAX_SHOULDER_SPIN, MAX_ELBOW_SPIN], "f4")
    observation_space = Box(-_high, _high)
    action_space = Discrete(3)
    max_steps = 500

    def __init__(self) -> None:
        super().__init__()

    def begin(self, seeds: np.ndarray) -> Starts:
        state = draw_per_lane(seeds, lambda rng: rng.uniform(-0.1, 0.1, 4)).astype(np.float32)
        return Starts.of(state.astype(float), np.column_stack(_observation(*state.T)))

    def move(self, pack: Pack) -> Outcome:
        torque = pack.action[0] - 1
        moved = runge_kutta(lambda state: _rates(state, torque), pack.state, DT)
        state = (
            wrapped(moved[0]),
            wrapped(moved[1]),
            clip(moved[2], -MAX_SHOULDER_SPIN, MAX_SHOULDER_SPIN),
            clip(moved[3], -MAX_ELBOW_SPIN, MAX_ELBOW_SPIN),
        )
        observation = _observation(*state)
        cos1, sin1, cos2, sin2 = observation[:4]
        arrived = -cos1 - (cos1 * cos2 - sin1 * sin2) > GOAL_HEIGHT
        return Outcome(state, observation, select(arrived, 0.0, -1.0), arrived)


def _observation(shoulder: Number, elbow: Number, *spins: Number) -> list[Number]:
    sin1, cos1 = sincos(shoulder)
    sin2, cos2 = sincos(elbow)
    return [cos1, sin1, cos2, sin2, *spins]


def _rates(state: np.ndarray, torque: Number) -> np.ndarray:
    shoulder, elbow, shoulder_spin, elbow_spin = state
    sin1, cos1 = sincos(shoulder)
    sin2, cos2 = sincos(elbow)
    # The mass matrix is [[whole, coupling], [coupling, lower]].
    whole = 3.5 + cos2
    coupling = 1.25 + 0.5 * cos2
    lower = 1.25
    lower_weight = 0.5 * GRAVITY * (sin1 * cos2 + cos1 * sin2)
    coriolis = 0.5 * sin2 * elbow_spin * (elbow_spin + 2 * shoulder_spin)
    on_shoulder = coriolis - 1.5 * GRAVITY * sin1 - lower_weight
    on_elbow = torque - 0.5 * sin2 * shoulder_spin**2 - lower_weight
    elbow_rate = (on_elbow - coupling / whole * on_shoulder) / (lower - coupling**2 / whole)
    shoulder_rate = (on_shoulder - coupling * elbow_rate) / whole
    return np.array([shoulder_spin, elbow_spin, shoulder_rate, elbow_rate])
