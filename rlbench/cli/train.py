"""Train one run, or many.

  rlbench algo=cma env=carracing [key=value ...]
  rlbench -m algo=cma,neat env=pendulum seed=0,1,2
  rlbench experiment=quick

The same command again continues what is unfinished.
"""

import argparse
import os

from rlbench.cli.final_round import declare_final_round, final_round_size
from rlbench.cli.options import declare_config_dir
from rlbench.cli.summary import print_summary
from rlbench.config import hydra_app, inspection
from rlbench.config.command import folders_of
from rlbench.config.compose import compose
from rlbench.errors import InputError
from rlbench.loggers.progress import Progress
from rlbench.runs.run import execute
from rlbench.studies import plan, schedule

INFO_TOPICS = ["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"]


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("overrides", nargs="*", metavar="key=value")
    add("-m", "--multirun", action="store_true", help="run every combination")
    add("--jobs", type=int, metavar="N", help="runs side by side, one per core at most")
    declare_final_round(parser)
    declare_config_dir(parser)
    add("--cfg", "-c", choices=["job", "hydra", "all"], help="print the resolved settings and stop")
    add("--package", "-p", metavar="KEY", help="with --cfg, print only this part, such as algo")
    add("--resolve", action="store_true", help="with --cfg, resolve Hydra's own settings too")
    add("--info", "-i", nargs="?", const="all", choices=INFO_TOPICS, help="Hydra's report")
    add(
        "--shell-completion",
        "-sc",
        action="store_true",
        help='set up tab completion with: eval "$(rlbench -sc install=bash)"',
    )


def run(arguments: argparse.Namespace) -> int:
    texts = arguments.search_path + arguments.overrides
    if os.environ.get("WANDB_SWEEP_PARAM_PATH"):  # a W&B agent started us
        from rlbench.studies.wandb_trial import run_agent_trial  # its library is slow to import

        return run_agent_trial(texts)
    if arguments.shell_completion:
        print(hydra_app.shell_completion(folders_of(texts), arguments.overrides), end="")
        return 0
    if arguments.cfg or arguments.info:
        return _inspect(texts, arguments)
    if arguments.package or arguments.resolve:
        raise InputError("--package, --resolve: go with --cfg, as in --cfg job -p algo.")
    if arguments.jobs is not None and arguments.jobs < 1:
        raise InputError(f"--jobs: must be at least 1; got {arguments.jobs}.")
    if arguments.multirun and plan.chosen_sweeper(texts):
        if arguments.jobs:
            raise InputError(
                "--jobs: a sweeper runs its own trials. A hydra/launcher runs them side by side."
            )
        from rlbench.studies.plugin_sweep import run_sweeper  # It loads SciPy and Matplotlib.

        return run_sweeper(texts, final_round_size(arguments))
    if arguments.finalists is not None or arguments.final_seeds is not None:
        raise InputError("--finalists, --final-seeds: are for `sweep`, or -m with a hydra/sweeper.")
    if study := plan.plan(texts, arguments.multirun):
        return schedule.run_study(study, arguments.jobs)
    if arguments.jobs:
        raise InputError(
            "--jobs: is for many runs (-m or experiment=). One run takes launcher.workers=N."
        )
    job = compose(texts)
    print_summary(job, execute(job, Progress()))
    return 0


def _inspect(texts: list[str], arguments: argparse.Namespace) -> int:
    texts, plugins = plan.split_off_plugins(texts)
    study = plan.plan(texts, arguments.multirun)
    runs = study.runs if study else [texts]
    if arguments.info:
        inspection.show_info(runs[0], [*plugins, "--info", arguments.info])
        return 0
    flags = [*plugins, "--cfg", arguments.cfg, *["--resolve"] * arguments.resolve]
    flags += ["--package", arguments.package] if arguments.package else []
    for index, run_texts in enumerate(runs):
        print("---\n" * (index > 0), end="")
        inspection.show_config(run_texts, flags)
    return 0
