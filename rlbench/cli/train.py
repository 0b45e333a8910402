"""Train one run, or many.

  rlbench algo=cma env=carracing [key=value ...]
  rlbench -m algo=cma,neat env=pendulum seed=0,1,2
  rlbench experiment=quick

The same command again continues what is unfinished.
"""

import argparse
from typing import Any

import yaml

from rlbench.config.compose import compose
from rlbench.runs import progress
from rlbench.runs.folder import RunFolder
from rlbench.runs.run import Run, execute, shorten
from rlbench.runs.settings import Job, to_config


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    parser.add_argument("-m", "--multirun", action="store_true", help="run every combination")
    parser.add_argument("--cfg", choices=["job"], help="print the resolved settings and stop")


def run(arguments: argparse.Namespace) -> int:
    job = compose(arguments.overrides)
    if arguments.cfg:
        print(yaml.safe_dump(to_config(job.settings), sort_keys=False, allow_unicode=True), end="")
        return 0
    summarise(job, execute(job, progress.Progress()))
    return 0


def describe_result(result: dict[str, Any]) -> str:
    text = f"{progress.score(result['return_mean'])} ± {progress.score(result['return_std'])}"
    if "success_rate" in result:
        text += f", success rate {result['success_rate']:.2f},"
    return f"{text} over {result['episodes']} episodes ({result['backend']} backend)"


def summarise(job: Job, finished: Run) -> None:
    record, folder = RunFolder(finished.dir).record(), shorten(finished.dir)
    kind = "Test" if job.settings.eval.final == "test" else "Fresh validation"
    print(f"\n{kind} return {describe_result(finished.result)}")
    print(
        f"Trained for {progress.count(record['steps'])} steps, {record['iterations']} iterations, "
        f"in {progress.duration(record['seconds'])}"
    )
    for warning in record["warnings"]:
        print(f"Warning: {warning}")
    filmable = not job.settings.env.is_own and job.settings.env.id
    print(f"Folder: {folder}")
    print(
        f"Next:   python -m rlbench eval {folder} --episodes 5"
        + (" --video run.gif" if filmable else "")
    )
