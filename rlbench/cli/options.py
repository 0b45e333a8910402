"""Flags that several commands have."""

import argparse
import os

from rlbench.config.command import SEARCH_PATH
from rlbench.config.overrides import to_text


def declare_config_dir(parser: argparse.ArgumentParser) -> None:
    """Add `--config-dir`. Each folder becomes an override, so that other processes get it too."""
    parser.add_argument(
        "--config-dir",
        "-cd",
        dest="search_path",
        action="append",
        default=[],
        type=lambda folder: to_text(SEARCH_PATH, [os.path.abspath(os.path.expanduser(folder))]),
        metavar="DIR",
        help="one more folder of options, presets and studies",
    )
