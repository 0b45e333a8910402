"""Train a run, and store its test score in experiments/results/scores.csv.

python -m experiments.score algo=cma env=lander seed=1
"""

import json
import math
import sys

import rlbench
from experiments import tables
from experiments.targets import TARGETS
from rlbench.runs.folder import RunFolder
from rlbench.runs.settings import CIRCUMSTANCES


def main(overrides: list[str]) -> None:
    run = rlbench.train(*overrides)
    record = json.loads((run.dir / "run.json").read_text())
    incidental = ("seed", *CIRCUMSTANCES)
    own = [text for text in overrides if text.split("=")[0].split(".")[0] not in incidental]
    settings = " ".join(own)
    least = next((t.each or t.least for t in TARGETS if t.settings == settings), None)
    passed = [
        round(row["time/seconds"], 1)
        for row in run.metrics
        if least is not None and (row.get("eval/return_mean") or -math.inf) >= least
    ]
    row = {
        "settings": settings,
        "seed": RunFolder(run.dir).config()["seed"],
        **{
            name: run.result.get(name, "") for name in ("return_mean", "return_std", "success_rate")
        },
        "episodes": run.result["episodes"],
        "backend": run.result["backend"],
        "steps": record["steps"],
        "seconds": round(record["seconds"], 1),
        "workers": record["hardware"]["workers"],
        "seconds_to_pass": passed[0] if passed else "",  # the target, in validation
    }
    tables.store("scores", row, "settings", "seed")


if __name__ == "__main__":
    main(sys.argv[1:])
