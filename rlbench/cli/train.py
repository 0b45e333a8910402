"""Train one run, or many.

  rlbench algo=cma env=carracing [key=value ...]
  rlbench -m algo=cma,neat env=pendulum seed=0,1,2
  rlbench experiment=quick

The same command again continues what is unfinished.
"""

import argparse
import os

import yaml

from rlbench.cli.summary import print_summary
from rlbench.config.compose import compose
from rlbench.errors import InputError
from rlbench.loggers.progress import Progress
from rlbench.runs.run import execute
from rlbench.runs.settings import to_config
from rlbench.studies import plan


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    parser.add_argument("-m", "--multirun", action="store_true", help="run every combination")
    parser.add_argument(
        "--jobs", type=int, metavar="N", help="runs side by side, one per core at most"
    )
    parser.add_argument("--cfg", choices=["job"], help="print the resolved settings and stop")


def run(arguments: argparse.Namespace) -> int:
    if os.environ.get("WANDB_SWEEP_PARAM_PATH"):  # a W&B agent started us
        from rlbench.cli.sweep import run_agent_trial

        return run_agent_trial(arguments.overrides)
    if arguments.jobs is not None and arguments.jobs < 1:
        raise InputError(f"--jobs: must be at least 1; got {arguments.jobs}.")
    many = plan.plan(arguments.overrides, arguments.multirun)
    if arguments.cfg:
        configs = [
            to_config(compose(r).settings) for r in (many.runs if many else [arguments.overrides])
        ]
        print(yaml.safe_dump_all(configs, sort_keys=False, allow_unicode=True), end="")
        return 0
    if many:
        from rlbench.studies.schedule import run_study

        return run_study(many, arguments.jobs)
    job = compose(arguments.overrides)
    print_summary(job, execute(job, Progress()))
    return 0
