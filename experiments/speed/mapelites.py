"""The setting of pyribs' lander tutorial: our run, and pyribs stepping Gymnasium on one course.

python -m experiments.speed.mapelites [pyribs]

pyribs takes minutes, and so runs only if it is named.
Each side makes all 45,000 episodes, and notes when its archive first met both marks.
Our elites then play on Gymnasium: the course that they were bred on, and unseen ones.
"""

from experiments.speed import harness  # isort: skip

import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
from ribs.archives import GridArchive
from ribs.emitters import EvolutionStrategyEmitter
from ribs.schedulers import Scheduler

from experiments import tables
from rlbench import seeding
from rlbench.envs.native.box2d.behaviour import LANDER, touchdown
from rlbench.policies.storage import LoadedPolicy

COVERAGE, QD_SCORE, GENERATIONS, UNSEEN = 0.99, 1.3e6, 300, 3
COURSE = int(seeding.training_seeds(0, "generation", 0, 1)[0])
Act = Callable[[np.ndarray], int]
Quality = tuple[float, float]  # an archive's coverage and QD score


def episode(env: gymnasium.Env, act: Act, seed: int) -> tuple[float, tuple[float, float]]:
    """Its return and its descriptors."""
    seen, total, over = [env.reset(seed=seed)[0]], 0.0, False
    while not over:
        observation, reward, terminated, truncated, _ = env.step(act(seen[-1]))
        seen.append(observation)
        total, over = total + float(reward), terminated or truncated
    return total, touchdown(np.array(seen))


def grid(solution_dim: int) -> GridArchive:
    return GridArchive(
        solution_dim=solution_dim,
        dims=[50, 50],
        ranges=LANDER.ranges,
        qd_score_offset=LANDER.min_fitness,
        seed=0,
    )


def pyribs_generations(env: gymnasium.Env) -> Iterator[Quality]:
    archive = grid(4 * 8)
    settings = {"x0": np.zeros(4 * 8), "sigma0": 1.0, "ranker": "2imp", "batch_size": 30}
    emitters = [EvolutionStrategyEmitter(archive, seed=n, **settings) for n in range(5)]
    scheduler = Scheduler(archive, emitters)
    for _ in range(GENERATIONS):
        played = [
            episode(env, lambda seen, w=weights: int((w @ seen).argmax()), COURSE)
            for weights in scheduler.ask().reshape(-1, 4, 8)
        ]
        scheduler.tell(*zip(*played, strict=True))
        yield archive.stats.coverage, archive.stats.qd_score


def our_generations(algorithm: Any) -> Iterator[Quality]:
    for _ in range(GENERATIONS):
        metrics = algorithm.step()
        yield metrics["train/coverage"], metrics["train/qd_score"]


def record(name: str, quality: Quality, met: float | str = "", seconds: float | str = "") -> None:
    row = {"archive": name, "coverage": float(quality[0]), "qd_score": float(quality[1])}
    tables.store("mapelites", row | {"seconds_to_marks": met, "seconds": seconds}, "archive")


def race(name: str, generations: Iterator[Quality]) -> None:
    start = time.process_time()
    history = [(quality, time.process_time() - start) for quality in generations]
    met = (spent for (coverage, qd), spent in history if coverage >= COVERAGE and qd >= QD_SCORE)
    record(name, history[-1][0], next(met, ""), history[-1][1])


def rescore(name: str, env: gymnasium.Env, elites: list[LoadedPolicy], seeds: list[int]) -> None:
    archive = grid(1)
    for elite in elites:
        returns, descriptors = zip(*(episode(env, elite.act, seed) for seed in seeds), strict=True)
        archive.add_single([0.0], np.mean(returns), np.mean(descriptors, axis=0))
    record(name, (archive.stats.coverage, archive.stats.qd_score))


def main(with_pyribs: bool) -> None:
    harness.one_core()
    env, preset = gymnasium.make("LunarLander-v3"), ("algo=mapelites", "env=lander_discrete")
    warm_up = harness.iterations(*preset)
    for _ in range(3):  # Both sides run pyribs' kernels, which it compiles in each process.
        warm_up()
    algorithm = harness.iterations(*preset).algorithm
    race("Ours, on our simulator", our_generations(algorithm))
    rows = algorithm.strategy.elites.data("solution").astype("f4")  # as the search has them
    elites = [LoadedPolicy(algorithm.base.holding(parameters=row[None])) for row in rows]
    rescore("Ours, scored again on Gymnasium", env, elites, [COURSE])
    unseen = seeding.test_seeds(UNSEEN).tolist()
    rescore(
        f"Ours, scored again on Gymnasium: means of {UNSEEN} unseen courses", env, elites, unseen
    )
    if with_pyribs:
        race("pyribs on Gymnasium", pyribs_generations(env))


if __name__ == "__main__":
    main(with_pyribs="pyribs" in sys.argv[1:])
