"""Run what the tables lack of a study, and keep each run's score and curve as it ends.

python -m experiments.scores.studies baselines [pendulum lander walker]

The studies share their tables, so a run that both have is made once, and on any machine.
"""

import itertools
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

import rlbench
from experiments import tables
from rlbench.system import machine

ROOT = Path(__file__).parents[2]
RUNS = Path("outputs/studies")
MARKS = {"pendulum": -200, "lander": 200, "walker": 300}  # validation returns that count as learned


def members(study: str, env: str) -> list[tuple[str, int]]:
    """Return the algorithm and seed of each run, seed by seed."""
    plan = yaml.safe_load((ROOT / f"conf/experiment/{study}.yaml").read_text())
    seeds = plan["grid"]["seed"][: plan.get("seeds", {}).get(env)]
    return [(algo, seed) for seed, algo in itertools.product(seeds, plan["grid"]["algo"])]


def stored(env: str) -> dict[tuple[str, int], dict[str, str]]:
    rows = tables.read(f"studies_{env}")
    return {(row["algo"], int(row["seed"])): row for row in rows}


def train(*keys: str) -> None:
    subprocess.run([sys.executable, "-m", "rlbench", *keys, "launcher=local"], check=True)


def compile_kernels(env: str, algo: str) -> None:
    """Make a short run, so that a machine's first measured one does not pay for compiling."""
    with tempfile.TemporaryDirectory() as folder:
        short = "budget.steps=20000", "eval.final=validation", f"output_dir={folder}"
        train(f"env={env}", f"algo={algo}", *short)


def measure(study: str, env: str, algo: str, seed: int) -> None:
    train(f"experiment={study}", f"env={env}", f"algo={algo}", f"seed={seed}", f"output_dir={RUNS}")
    keep(env, algo, seed)


def keep(env: str, algo: str, seed: int) -> None:
    """Store a run's row. Its curve is the points at which its best validation rose."""
    (done,) = rlbench.load_runs(RUNS / env / algo).query(f"seed == {seed}").itertuples()
    curve = rlbench.load_curves(done.dir).dropna(subset="eval/return_mean")
    curve["best"] = curve["eval/return_mean"].cummax()
    rises = curve.drop_duplicates("best")
    row = {"algo": algo, "seed": seed, "return_mean": done.return_mean, "steps": done.steps}
    row |= {"seconds": done.seconds, "cpu": tables.cpu()}
    for name, column, form in (
        ("rose_at_steps", "steps", "{}"),
        ("rose_at_seconds", "time/seconds", "{:.2f}"),
        ("rose_to", "best", "{:.2f}"),
    ):
        row[name] = " ".join(map(form.format, rises[column]))
    tables.store(f"studies_{env}", row, "algo", "seed")


def main(study: str, *envs: str) -> None:
    with ThreadPoolExecutor(machine.cores()) as pool:
        for env in envs or MARKS:
            missing = [member for member in members(study, env) if member not in stored(env)]
            for algo in {algo for algo, _ in missing}:
                compile_kernels(env, algo)
            list(pool.map(lambda member, env=env: measure(study, env, *member), missing))


if __name__ == "__main__":
    main(*sys.argv[1:])
