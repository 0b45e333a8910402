"""The figures on adaptation in docs/results.md.

python -m experiments.scores.adaptation goals          # trains ES-MAML and its control
python -m experiments.scores.adaptation study outputs  # reads the runs of experiment=adaptation
"""

import dataclasses
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import rlbench
from experiments import tables
from experiments.pages.markup import DOCS
from experiments.scores import presets
from experiments.scores.targets import GOALS, GOALS_CONTROL
from rlbench import seeding
from rlbench.analysis import runs
from rlbench.config.compose import compose
from rlbench.envs.factory import env_factory
from rlbench.envs.settings import EnvSettings
from rlbench.loggers.progress import task_name
from rlbench.policies import storage
from rlbench.policies.policy import PolicyData
from rlbench.rollout.adaptation import as_scored
from rlbench.rollout.collect import collect
from rlbench.rollout.shaping import UNSHAPED

SEEDS = range(5)
POLICIES = ("static", "recurrent", "hebbian", "esmaml")


def last_distances(
    env: EnvSettings, policy: PolicyData, episodes: int
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each goal's name, and how far from it the test's episodes end."""
    seeds = seeding.test_seeds(episodes)
    rows = [own.arrays["parameters"][0] for own in as_scored(env, policy, seeds)]
    adapted = policy.holding(parameters=np.array(rows)).build()
    steps, played = collect(env_factory(env), adapted, seeds, UNSHAPED, np.arange(episodes))
    distances = -steps.rewards[played.lengths.cumsum() - 1]
    for number, task in enumerate(env.own_tasks):
        yield task_name(task), distances[seeds % len(env.own_tasks) == number]


def goals() -> None:
    """Train ES-MAML and its control on each seed, and store a row for each goal."""
    for command in (GOALS, GOALS_CONTROL):
        settings = compose(command.split()).settings
        unseen = dataclasses.replace(settings.env, tasks=settings.eval.tasks)
        for seed in SEEDS:
            started = time.process_time()
            run = presets.score([*command.split(), f"seed={seed}", "launcher=local"])
            cost = {"steps": run.metrics[-1]["steps"], "seconds": time.process_time() - started}
            policy = storage.read(run.dir)
            for kind, env in (("seen", settings.env), ("unseen", unseen)):
                figures = (run.result if kind == "seen" else run.result["unseen"])["tasks"]
                ends = last_distances(env, policy, settings.eval.episodes)
                for own, (goal, distances) in zip(figures, ends, strict=True):
                    key = {"settings": command, "seed": seed, "kind": kind, "goal": goal}
                    row = {"mean": distances.mean(), "furthest": distances.max()}
                    row |= {name: own[name] for name in ("return_mean", "return_before")}
                    tables.store("goals", key | row | cost | {"cpu": tables.cpu()}, *key)


def study(folder: str) -> None:
    """Store the returns of the study's runs below a folder, and draw its figure."""
    loaded, _ = runs.load([folder], with_metrics=False)
    loaded = [run for run in loaded if run.config["study"] == "adaptation" and run.task_returns]
    for run in loaded:
        for tested, (after, before) in run.task_returns.items():
            key = {"policy": run.algorithm, "seed": run.config["seed"]}
            key |= {"kind": tested.kind, "task": tested.task or "all"}
            row = {"return_mean": after, "return_before": before, "steps": run.record["steps"]}
            tables.store("adaptation", key | row | {"cpu": tables.cpu()}, *key)
    folders = [run.path for run in loaded]
    report = rlbench.report(*folders, out=Path(folder, "report"), order=POLICIES, videos=0)
    report.figures["tasks"].savefig(DOCS / "adaptation.png", dpi=130)


if __name__ == "__main__":
    part, *arguments = sys.argv[1:]
    {"goals": goals, "study": study}[part](*arguments)
