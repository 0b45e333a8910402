"""How many evaluations NEAT needs for XOR, the double pole and the lander, over 20 runs each.

XOR and the lander are also run without `algo.share_splits`.
"""

import itertools
import sys
import tempfile

from experiments import tables
from rlbench.config.compose import compose
from rlbench.loggers.progress import Progress
from rlbench.runs.run import execute

# On XOR, a return of 3.9 leaves every answer within 0.32 of the truth.
TARGETS = {"xor": 3.9, "doublepole": 100_000, "lander": 200}
GENERATIONS = 200


def main(*envs: str) -> None:
    for env in envs or TARGETS:
        target = TARGETS[env]
        for shared, seed in itertools.product(
            (True, False)[: 1 + (env != "doublepole")], range(20)
        ):
            with tempfile.TemporaryDirectory() as folder:
                budget = [f"budget.target={target}", f"budget.iterations={GENERATIONS}"]
                where = [f"seed={seed}", "launcher=local", f"run_dir={folder}"]
                task = ["algo=neat", f"algo.share_splits={shared}", f"env={env}"]
                task += ["eval.every=1", "eval.final=validation"] * (env == "lander")
                run = execute(compose([*task, *budget, *where]), Progress(True))
            solved = run.metrics[-1]["eval/return_mean"] >= target
            solved &= run.result.get("success_rate", 1) == 1
            row = {"env": env, "shared": shared, "seed": f"{seed:02}", "solved": solved}
            row["evaluations"] = run.metrics[-1]["train/evaluations"]
            tables.store("neat_evaluations", row, "env", "shared", "seed")


if __name__ == "__main__":
    main(*sys.argv[1:])
