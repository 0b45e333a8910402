"""Train a run, and store its test score in experiments/results/scores.csv.

python -m experiments.score algo=cma env=lander seed=1
"""

import json
import sys

import rlbench
from experiments import tables
from rlbench.runs.folder import RunFolder
from rlbench.runs.settings import CIRCUMSTANCES


def main(overrides: list[str]) -> None:
    run = rlbench.train(*overrides)
    record = json.loads((run.dir / "run.json").read_text())
    incidental = ("seed", *CIRCUMSTANCES)
    settings = [text for text in overrides if text.split("=")[0].split(".")[0] not in incidental]
    row = {
        "settings": " ".join(settings),
        "seed": RunFolder(run.dir).config()["seed"],
        **{
            name: run.result.get(name, "") for name in ("return_mean", "return_std", "success_rate")
        },
        "episodes": run.result["episodes"],
        "backend": run.result["backend"],
        "steps": record["steps"],
        "seconds": round(record["seconds"], 1),
        "workers": record["hardware"]["workers"],
    }
    tables.store("scores", row, "settings", "seed")


if __name__ == "__main__":
    main(sys.argv[1:])
