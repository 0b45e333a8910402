"""Continue a run. Its budget, launcher, logger and checkpoint settings may change."""

import argparse

from rlbench.cli.summary import print_summary
from rlbench.config import stored
from rlbench.loggers.progress import Progress
from rlbench.runs.folder import RunFolder
from rlbench.runs.run import execute


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run folder")
    parser.add_argument("overrides", nargs="*", metavar="key=value")


def run(arguments: argparse.Namespace) -> int:
    folder = RunFolder(arguments.run)
    job = stored.resumed(folder, arguments.overrides)
    print_summary(job, execute(job, Progress(), resuming=folder.path))
    return 0
