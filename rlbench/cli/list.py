"""Algorithms, environments and models, yours in conf/ included, and which fit together."""

import argparse
import os

from rlbench.cli.options import declare_config_dir
from rlbench.config.listing import listing
from rlbench.loggers.columns import print_table
from rlbench.usercode import lookup


def declare(parser: argparse.ArgumentParser) -> None:
    declare_config_dir(parser)


def run(arguments: argparse.Namespace) -> int:
    with lookup.inside(os.getcwd()):
        found = listing(arguments.search_path)
    print_table(["algo", "models"], found.algos)
    print()
    print_table(["env", "backend", "algorithms"], found.envs)
    print("\n* has a tuned preset. Any Gymnasium id works as env, and so does your own:")
    print("env=gym env.id=module:Name-v0, or env=pettingzoo env.entry_point=module:factory")
    print("cnn and the world models need images.\n")
    for group, options in found.others.items():
        print(f"{group}: {' '.join(options)}")
    return 0
