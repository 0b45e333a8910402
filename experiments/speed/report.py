"""Time a report over synthesised run folders: python -m experiments.speed.report FOLDER

Each folder is a tiny real run, so that its video is real, with invented curves and scores.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import yaml

import rlbench
from rlbench.runs.folder import RunFolder

ROWS = 200  # of a run's metrics, each with a validation
RETURNS = {"pendulum": (-1250, -150), "cartpole": (20, 500), "acrobot": (-500, -80)}
BUDGETS = {  # steps, and steps per second
    "sac": (1e5, 1e3),
    "d4pg": (2e5, 3e3),
    "ppo": (2e6, 1e5),
    "ars": (2e7, 3e6),
    "neat": (2e7, 1e6),
    "cma": (5e7, 4e6),
    "openes": (2e8, 8e6),
    "td3": (1e5, 1e3),
    "ddpg": (1e5, 4e3),
    "dqn": (3e5, 5e3),
}


def synthesise(root: Path, environments: int, algorithms: int, seeds: int) -> None:
    rng = np.random.default_rng(0)
    for index, task in zip(range(environments), itertools.cycle(RETURNS)):
        tiny = ("algo=openes", "budget.iterations=1", "eval.episodes=2", "launcher=local")
        source = RunFolder(rlbench.train(*tiny, f"env={task}", f"run_dir={root}/.{task}").dir)
        env = task if environments <= len(RETURNS) else f"{task}{index}"
        for algo in list(BUDGETS)[:algorithms]:
            skill, pace = rng.uniform(0.75, 1.05), rng.uniform(0.1, 0.4)
            for seed in range(seeds):
                share = np.arange(ROWS + 1) / ROWS
                learned = np.tanh((share / pace / rng.lognormal(0, 0.3)) ** 2)
                learned *= skill * rng.choice([1, 0.4], p=[0.9, 0.1]) + rng.normal(0, 0.04)
                low, high = RETURNS[task]
                returns = low + (high - low) * (learned + rng.normal(0, 0.02, ROWS + 1))
                _write(source, root / env / algo / str(seed), seed, returns, rng.uniform(0.9, 1.1))


def _write(source: RunFolder, path: Path, seed: int, returns: np.ndarray, speed: float) -> None:
    folder, (env, algo) = RunFolder(path), path.parts[-3:-1]
    config, record, (steps, rate) = source.config(), source.record(), BUDGETS[algo]
    config["seed"], config["env"]["name"], config["algo"]["name"] = seed, env, algo
    config["budget"] |= {"steps": int(steps), "iterations": None}
    rows = [
        source_row | {"iteration": i, "steps": int(steps * i / ROWS), "eval/return_mean": score}
        for source_row in source.metrics()
        for i, score in enumerate(returns[1:], 1)
    ]
    rows = [row | {"time/seconds": row["steps"] / rate / speed} for row in rows]
    record["result"]["return_mean"] = returns[-1]
    record |= {"hash": f"{env}-{algo}", "iterations": ROWS, "steps": int(steps)}
    record["seconds"] = rows[-1]["time/seconds"]
    record["initial_validation"] = None if algo == "neat" else {"return_mean": returns[0]}
    path.mkdir(parents=True)
    folder.metrics_file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    folder.policy_file.write_bytes(source.policy_file.read_bytes())
    folder.config_file.write_text(yaml.safe_dump(config))
    folder.record_file.write_text(json.dumps(record))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new one")
    for name, default in (("environments", 3), ("algorithms", 7), ("seeds", 48)):
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args()
    shape = arguments.environments, arguments.algorithms, arguments.seeds
    synthesise(arguments.folder, *shape)
    start, before = time.monotonic(), sum(os.times()[2:4])
    command = [sys.executable, "-m", "rlbench", "report", arguments.folder]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    seconds, cpu = time.monotonic() - start, sum(os.times()[2:4]) - before
    print(f"{np.prod(shape):,} runs: {seconds:.1f} s, and {cpu:.1f} s of CPU")


if __name__ == "__main__":
    main()
