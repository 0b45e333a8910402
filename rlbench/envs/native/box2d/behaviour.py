"""The landers' and walkers' behaviour descriptors. They read observations, on any backend."""

import numpy as np

from rlbench.envs.descriptors import Behaviour


def touchdown(observations: np.ndarray) -> tuple[float, float]:
    """Where and how fast a leg first touches. If none does: the last place and the fastest fall."""
    place, speed = observations[1:, 0], observations[1:, 3]
    touches = np.flatnonzero(observations[1:, 6] + observations[1:, 7])
    return (place[touches[0]], speed[touches[0]]) if len(touches) else (place[-1], speed.min())


def ground_contact(observations: np.ndarray) -> np.ndarray:
    """The share of the steps on which each leg touches."""
    shares: np.ndarray = observations[1:, [8, 13]].mean(axis=0)
    return shares


LANDER = Behaviour(touchdown, ("touchdown_x", "touchdown_speed"), [[-1, 1], [-3, 0]], -600)
WALKER = Behaviour(ground_contact, ("leg_1_contact", "leg_2_contact"), [[0, 1], [0, 1]], -200)
