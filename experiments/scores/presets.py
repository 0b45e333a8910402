"""Train runs, and store their test scores in experiments/results/scores.csv.

python -m experiments.scores.presets algo=cma env=lander seed=0,1,2
"""

import importlib.metadata
import math
import sys
import time
from typing import Any

import rlbench
from experiments import tables
from experiments.scores.targets import TARGETS
from rlbench.runs.folder import RunFolder
from rlbench.runs.result import Run
from rlbench.runs.settings import CIRCUMSTANCES

COUNTS = ("cars_passed", "episode_steps")  # Tasks that have one get a row in teams.csv too.
MORE_PROCESSES = ("hogwild", "doom_cover")  # whose CPU time this process does not count
MILESTONES = {
    target.settings: target.milestone or target.least for target in TARGETS if target.least
}


def score(overrides: list[str]) -> Run:
    """Train one run afresh, and store its row."""
    started = time.process_time()
    run = rlbench.train(*overrides, "fresh=true")
    cpu_seconds = time.process_time() - started

    folder = RunFolder(run.dir)
    record = folder.record()
    settings = " ".join(filter(_decides_the_result, overrides))
    seconds = record["seconds"]
    workers = record["hardware"]["workers"]
    if workers == 1 and not any(word in settings for word in MORE_PROCESSES):
        # On a busy machine, the CPU time of the whole run is the closer bound for a free core.
        seconds = min(seconds, cpu_seconds)
    passed = _first_row_at(MILESTONES.get(settings, math.inf), run)
    key = {"settings": settings, "seed": folder.config()["seed"]}
    row = {
        "return_mean": run.result["return_mean"],
        "return_std": run.result["return_std"],
        "success_rate": run.result.get("success_rate", ""),
        "episodes": run.result["episodes"],
        "backend": run.result["backend"],
        "steps": record["steps"],
        "seconds": round(seconds, 1),
        "workers": workers,
        "cpu": tables.cpu(),
        "seconds_to_pass": round(passed["time/seconds"], 1) if passed else "",
        "steps_to_pass": passed["steps"] if passed else "",
        "version": importlib.metadata.version("rlbench"),
    }
    tables.store("scores", key | row, *key)
    if any(name in run.result for name in COUNTS):
        tables.store("teams", key | _team_figures(record), *key)
    return run


def _decides_the_result(override: str) -> bool:
    group = override.partition("=")[0].partition(".")[0]
    return group not in ("seed", *CIRCUMSTANCES)


def _first_row_at(milestone: float, run: Run) -> dict[str, Any] | None:
    """Return the metrics of the first iteration whose validation reached a return."""
    validated = (row for row in run.metrics if row.get("eval/return_mean") is not None)
    return next((row for row in validated if row["eval/return_mean"] >= milestone), None)


def _team_figures(record: dict[str, Any]) -> dict[str, Any]:
    spoilt = record.get("channel_success", {})
    return {
        "success_rate": record["result"].get("success_rate", ""),
        "muted": spoilt.get("muted", ""),
        "shuffled": spoilt.get("shuffled", ""),
        **{name: record["result"].get(name, "") for name in COUNTS},
    }


def main(words: list[str]) -> None:
    """Score each of the seeds that `seed=` lists."""
    overrides = [word for word in words if not word.startswith("seed=")]
    seeds = next((word.removeprefix("seed=") for word in words if word not in overrides), "0")
    for seed in seeds.split(","):
        score([*overrides, f"seed={seed}"])


if __name__ == "__main__":
    main(sys.argv[1:])
