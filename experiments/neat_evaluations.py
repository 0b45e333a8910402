"""How many evaluations NEAT needs for XOR and the double pole, over 20 runs each.

XOR is also run without `algo.share_splits`.
"""

import itertools
import tempfile

from experiments import tables
from rlbench.config.compose import compose
from rlbench.loggers.progress import Progress
from rlbench.runs.run import execute

# On XOR, a return of 3.9 leaves every answer within 0.32 of the truth.
TARGETS = {"xor": 3.9, "doublepole": 100_000}
GENERATIONS = 200  # of 150 genomes: 30,000 evaluations


def main() -> None:
    for env, target in TARGETS.items():
        for shared, seed in itertools.product((True, False)[: 1 + (env == "xor")], range(20)):
            with tempfile.TemporaryDirectory() as folder:
                budget = [f"budget.target={target}", f"budget.iterations={GENERATIONS}"]
                where = [f"seed={seed}", "launcher=local", f"run_dir={folder}"]
                task = ["algo=neat", f"algo.share_splits={shared}", f"env={env}"]
                run = execute(compose([*task, *budget, *where]), Progress(True))
            solved = run.result["success_rate"] == 1 and run.result["return_mean"] >= target
            row = {"env": env, "shared": shared, "seed": f"{seed:02}", "solved": solved}
            row["evaluations"] = run.metrics[-1]["train/evaluations"]
            tables.store("neat_evaluations", row, "env", "shared", "seed")


if __name__ == "__main__":
    main()
