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
SEEDS = 20


def count_evaluations(env: str, shares_splits: bool, seed: int) -> None:
    """Evolve until the task is solved, and store how many evaluations that took."""
    settings = ["algo=neat", f"env={env}", f"algo.share_splits={shares_splits}", f"seed={seed}"]
    settings += [f"budget.target={TARGETS[env]}", f"budget.iterations={GENERATIONS}"]
    if env == "lander":
        settings += ["eval.every=1", "eval.final=validation"]
    with tempfile.TemporaryDirectory() as folder:
        job = compose([*settings, "launcher=local", f"run_dir={folder}"])
        run = execute(job, Progress(quiet=True))
    last = run.metrics[-1]
    solved = last["eval/return_mean"] >= TARGETS[env] and run.result.get("success_rate", 1) == 1
    key = {"env": env, "shared": shares_splits, "seed": f"{seed:02}"}
    figures = {"solved": solved, "evaluations": last["train/evaluations"]}
    tables.store("neat_evaluations", key | figures, *key)


if __name__ == "__main__":
    for name in sys.argv[1:] or TARGETS:
        variants = [True] if name == "doublepole" else [True, False]
        for sharing, number in itertools.product(variants, range(SEEDS)):
            count_evaluations(name, sharing, number)
