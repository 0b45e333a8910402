"""Train runs, and store their test scores in experiments/results/scores.csv.

python -m experiments.score algo=cma env=lander seed=0,1,2
"""

import json
import math
import sys
import time

import rlbench
from experiments import tables
from experiments.targets import TARGETS
from rlbench.runs.folder import RunFolder
from rlbench.runs.result import Run
from rlbench.runs.settings import CIRCUMSTANCES

COUNTS = ("cars_passed", "episode_steps")  # Tasks that have one get a row in teams.csv too.
MORE_PROCESSES = ("hogwild", "doom_cover")  # whose CPU time this process does not count


def score(overrides: list[str]) -> Run:
    started = time.process_time()
    run = rlbench.train(*overrides, "fresh=true")
    record = json.loads((run.dir / "run.json").read_text())
    incidental = ("seed", *CIRCUMSTANCES)
    own = [text for text in overrides if text.split("=")[0].split(".")[0] not in incidental]
    settings = " ".join(own)
    least = {t.settings: t.milestone or t.floor for t in TARGETS if t.least}.get(settings)
    passed = [
        row
        for row in run.metrics
        if least is not None and (row.get("eval/return_mean") or -math.inf) >= least
    ]
    seconds, workers = record["seconds"], record["hardware"]["workers"]
    if workers == 1 and not any(word in settings for word in MORE_PROCESSES):
        # On a busy machine, the CPU time of the whole run is the closer bound for a free core.
        seconds = min(seconds, time.process_time() - started)
    row = {
        "settings": settings,
        "seed": RunFolder(run.dir).config()["seed"],
        **{
            name: run.result.get(name, "") for name in ("return_mean", "return_std", "success_rate")
        },
        "episodes": run.result["episodes"],
        "backend": run.result["backend"],
        "steps": record["steps"],
        "seconds": round(seconds, 1),
        "workers": workers,
        "cpu": tables.cpu(),
        # Until validation first passed the target:
        "seconds_to_pass": round(passed[0]["time/seconds"], 1) if passed else "",
        "steps_to_pass": passed[0]["steps"] if passed else "",
    }
    tables.store("scores", row, "settings", "seed")
    if any(name in run.result for name in COUNTS):
        spoilt = record.get("channel_success", {})
        team = {"settings": settings, "seed": row["seed"], "success_rate": row["success_rate"]}
        team |= {fault: spoilt.get(fault, "") for fault in ("muted", "shuffled")}
        team |= {name: run.result.get(name, "") for name in COUNTS}
        tables.store("teams", team, "settings", "seed")
    return run


if __name__ == "__main__":
    seeds = next((text[5:] for text in sys.argv if text.startswith("seed=")), "0")
    for seed in seeds.split(","):
        score([*(text for text in sys.argv[1:] if not text.startswith("seed=")), f"seed={seed}"])
