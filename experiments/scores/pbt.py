"""PBT against its control: the same members, steps and starting ranges, with no copying.

python -m experiments.scores.pbt [lander predator_prey gathering pendulum]
"""

import sys
from typing import NamedTuple

import rlbench
from experiments import tables


class Comparison(NamedTuple):
    """A population on one task."""

    algo: str
    members: int
    share: float  # of them that may copy in a round
    seeds: int
    settings: str


def ppo_ranges(lowest_rate: float) -> str:
    return (
        f" pbt.tune.learning_rate={{low:{lowest_rate},high:{100 * lowest_rate}}}"
        " pbt.tune.gae_lambda={low:0.9,high:1.0,step:additive}"
        " pbt.tune.clip={low:0.1,high:0.5} algo.actors=1 algo.decay_steps=null"
    )


COMPARISONS = {
    "lander": Comparison(
        algo="ppo",
        members=16,
        share=0.25,
        seeds=5,
        settings="pbt.iterations=1 algo.lanes=16 budget.steps=1_600_000" + ppo_ranges(1e-5),
    ),
    "predator_prey": Comparison(
        algo="commppo",
        members=16,
        share=0.25,
        seeds=5,
        settings="pbt.iterations=1 pbt.episodes=64 budget.steps=480_000" + ppo_ranges(1e-4),
    ),
    "gathering": Comparison(
        algo="commdqn",
        members=5,
        share=0.2,
        seeds=3,
        settings="pbt.iterations=6 algo.updates=40 algo.epsilon_steps=40_000 budget.iterations=20",
    ),
    "pendulum": Comparison(
        algo="ddpg",
        members=5,
        share=0.2,
        seeds=3,
        settings="pbt.iterations=4 pbt.episodes=100 budget.iterations=10",
    ),
}


def compare(env: str, seed: int) -> None:
    own = COMPARISONS[env]
    settings = f"algo={own.algo} env={env} seed={seed} pbt=truncation pbt.members={own.members}"
    row = {"env": env, "algo": own.algo, "members": own.members, "seed": seed}
    for name, share in (("pbt", own.share), ("control", 0)):
        run = rlbench.train(*f"{settings} pbt.share={share} eval.every=1 {own.settings}".split())
        row |= {name: run.result["return_mean"], f"{name}_steps": run.metrics[-1]["steps"]}
    tables.store("pbt", row, "env", "seed")


if __name__ == "__main__":
    for name in sys.argv[1:] or COMPARISONS:
        for number in range(COMPARISONS[name].seeds):
            compare(name, number)
