"""Send the runs at or below folders to W&B. Repeating it sends only what is new.

logger.project=..., logger.entity=... and logger.tags=[...] may follow the folders.
"""

import argparse
import os
from pathlib import Path

from rlbench.runs.folder import find_named_runs
from rlbench.studies.upload import upload


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", metavar="DIR", nargs="+")


def run(arguments: argparse.Namespace) -> int:
    folders, texts = split_folders(arguments.folders)
    return 1 if upload(find_named_runs(folders), texts)[1] else 0


def split_folders(words: list[str]) -> tuple[list[Path], list[str]]:
    """Return the folders, and the logger's settings that follow them."""
    texts = [word for word in words if word.startswith("logger.") and not os.path.exists(word)]
    return [Path(word) for word in words if word not in texts], texts
