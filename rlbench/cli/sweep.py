"""Search hyper-parameters from a W&B sweep file (grid, random or bayes).

Trials are scored on fresh validation seeds, and take no test. Further key=value arguments apply to
every trial.
"""

import argparse
from pathlib import Path

from rlbench.cli.options import declare_config_dir
from rlbench.errors import InputError
from rlbench.studies import local_sweep, sweep_file, wandb_sweep


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a sweep file; with --join, a sweep's id")
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    declare_config_dir(parser)
    parser.add_argument("--local", action="store_true", help="run here, with no W&B server")
    parser.add_argument(
        "--join", action="store_true", help="be one more agent of a registered sweep"
    )
    parser.add_argument(
        "--count", type=int, metavar="N", help="trials; with --local, earlier ones included"
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.count is not None and arguments.count < 1:
        raise InputError(f"--count: must be at least 1; got {arguments.count}.")
    if arguments.join and (arguments.local or arguments.overrides or arguments.search_path):
        raise InputError(
            "--join: takes the sweep as it was registered, so only its id and --count."
        )
    if arguments.join:
        return wandb_sweep.run_agent(arguments.file, arguments.count, [])
    logger = [] if arguments.local else ["logger=wandb"]
    search = sweep_file.read(
        Path(arguments.file), [*logger, *arguments.search_path, *arguments.overrides]
    )
    if arguments.local:
        return local_sweep.run_locally(search, arguments.count)
    return wandb_sweep.run_agent(wandb_sweep.register(search), arguments.count, search.fixed)
