"""Search hyper-parameters from a W&B sweep file (grid, random or bayes).

Further key=value arguments apply to every trial, and seed=0,1,2 repeats each on those seeds. At the
end the best trials and the defaults are trained on fresh seeds, and the sweep recommends from that.
No run of a sweep takes the test.
"""

import argparse
from pathlib import Path

from rlbench.cli.final_round import declare_final_round, final_round_size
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
    declare_final_round(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.count is not None and arguments.count < 1:
        raise InputError(f"--count: must be at least 1; got {arguments.count}.")
    if arguments.join and (arguments.local or arguments.overrides or arguments.search_path):
        raise InputError(
            "--join: takes the sweep as it was registered, so no file, setting or --local."
        )
    if arguments.join:
        size = final_round_size(arguments, default=0)  # One round is enough for all agents.
        search = wandb_sweep.registered_search(arguments.file)
        return wandb_sweep.run_agent(arguments.file, arguments.count, search, size)
    size = final_round_size(arguments)
    logger = [] if arguments.local else ["logger=wandb"]
    sweep = sweep_file.read(
        Path(arguments.file), [*logger, *arguments.search_path, *arguments.overrides]
    )
    if arguments.local:
        return local_sweep.run_locally(sweep, arguments.count, size)
    path = wandb_sweep.register(sweep)
    search = sweep.search(label=path.rpartition("/")[2])
    return wandb_sweep.run_agent(path, arguments.count, search, size)
