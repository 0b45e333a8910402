"""Where a CarRacing policy loses points, on validation tracks in the native simulator.

python -m experiments.scores.carracing_losses RUN
"""

import sys

import numpy as np

from experiments import tables
from rlbench import seeding
from rlbench.config.compose import compose
from rlbench.envs.factory import env_factory
from rlbench.envs.native.carracing.car import DT, MAX_SPEED
from rlbench.envs.native.carracing.env import LAP_REWARD, STEP_COST
from rlbench.envs.native.carracing.track import TILE_LENGTH, make_track
from rlbench.policies import storage
from rlbench.rollout.play import play

TASK = compose(["algo=cma", "env=carracing"]).settings.env
TRACKS = 1000
NEARLY_ALL = 0.95  # of the tiles: such a car has been round


def losses(run: str) -> list[dict[str, object]]:
    """Against a lap along the middle of the road at the speed cap."""
    seeds = seeding.validation_seeds(0, TRACKS, fresh=True)
    episodes = play(env_factory(TASK), storage.read(run).build(), seeds)
    tiles = np.array([len(make_track(int(seed))) for seed in seeds])
    perfect = LAP_REWARD - STEP_COST * tiles * TILE_LENGTH / (MAX_SPEED * DT)
    visited = (episodes.returns + STEP_COST * episodes.lengths) / LAP_REWARD
    finished = np.isclose(visited, 1)
    outcomes = {
        "Finishes": finished,
        "Misses a few tiles": ~finished & (visited >= NEARLY_ALL),
        "Loses the road": visited < NEARLY_ALL,
    }
    return [
        {
            "outcome": outcome,
            "share": these.mean(),
            "return_mean": episodes.returns[these].mean() if these.any() else "",
            "points_lost": (perfect - episodes.returns)[these].sum() / TRACKS,
        }
        for outcome, these in outcomes.items()
    ]


if __name__ == "__main__":
    for row in losses(sys.argv[1]):
        tables.store("carracing_losses", row, "outcome")
