"""Run a study task by task, and keep each task's table and figures as it ends.

python -m experiments.studies baselines pendulum lander walker

The studies share a folder, so a run that both have is made once.
"""

import subprocess
import sys
from pathlib import Path

import pandas
import yaml

import rlbench
from experiments import tables

ROOT = Path(__file__).parents[1]
RUNS, FIGURES = Path("outputs/studies"), ROOT / "docs" / "comparison"
MARKS = {"pendulum": -200, "lander": 200, "walker": 300}  # validation returns that count as learned
COLOURS = {"cma": "C0", "openes": "C1", "neat": "C2", "random": "C7"}
COLOURS |= {"d4pg": "C3", "sac": "C4", "ppo": "C5"}


def members(study: str, env: str) -> pandas.DataFrame:
    plan = yaml.safe_load((ROOT / f"conf/experiment/{study}.yaml").read_text())
    seeds = plan["grid"]["seed"][: plan.get("seeds", {}).get(env)]
    runs = rlbench.load_runs(RUNS / env)
    return runs[runs["algo"].isin(plan["grid"]["algo"]) & runs["seed"].isin(seeds)]


def store(study: str, env: str, runs: pandas.DataFrame) -> None:
    for run in runs.itertuples():
        curve = rlbench.load_curves(run.dir)
        passed = curve[curve["eval/return_mean"] >= MARKS[env]].to_dict("records")
        row = {"study": study, "env": env, "algo": run.algo, "seed": run.seed}
        row |= {"return_mean": run.return_mean, "steps": run.steps, "seconds": run.seconds}
        row["steps_to_pass"] = int(passed[0]["steps"]) if passed else ""
        row["seconds_to_pass"] = passed[0]["time/seconds"] if passed else ""
        tables.store("studies", row | {"cpu": tables.cpu()}, "study", "env", "algo", "seed")


def draw(study: str, env: str, runs: pandas.DataFrame) -> None:
    report = rlbench.report(
        *runs["dir"],
        out=RUNS / f"report-{study}-{env}",
        colours={algo: COLOURS[algo] for algo in runs["algo"]},
        size=(4.2, 2.8),
        xscale="log",
        videos=0,
    )
    FIGURES.mkdir(exist_ok=True)
    for cost in ("steps", "seconds"):
        report.figures[f"curves_{cost}"].savefig(FIGURES / f"{study}-{env}-{cost}.png", dpi=100)


def main(study: str, *envs: str) -> None:
    for env in envs or MARKS:
        command = [f"experiment={study}", f"env={env}", f"output_dir={RUNS}"]
        subprocess.run([sys.executable, "-m", "rlbench", *command], check=True)
        runs = members(study, env)
        store(study, env, runs)
        draw(study, env, runs)


if __name__ == "__main__":
    main(*sys.argv[1:])
