"""Algorithms, environments and models, yours in conf/ included, and which fit together."""

import argparse
import os
from typing import Any

from rlbench import usercode
from rlbench.cli.table import print_table
from rlbench.config import files
from rlbench.config.compose import group_settings
from rlbench.envs.factory import describe_env, resolve_backend
from rlbench.errors import InputError, MismatchError

TEMPLATES = {"es": ["algo.strategy._target_=yours"]}  # options that wait for the user's code


def declare(parser: argparse.ArgumentParser) -> None:
    pass


def run(arguments: argparse.Namespace) -> int:
    with usercode.inside(os.getcwd()):
        algos = {name: _algo(name) for name in files.options("algo")}
        usable = {name: algo for name, algo in algos.items() if not isinstance(algo, str)}
        rows = [[n, a if isinstance(a, str) else " ".join(a.models())] for n, a in algos.items()]
        print_table(["algo", "models"], rows)
        print()
        names = [name for name in files.options("env") if name not in ("gym", "pettingzoo")]
        print_table(["env", "backend", "algorithms"], [[n, *_env(n, usable)] for n in names])
    print("\n* has a tuned preset. Any Gymnasium id works as env, and so does your own:")
    print("env=gym env.id=module:Name-v0, or env=pettingzoo env.entry_point=module:factory")
    print("cnn and the world models need images.\n")
    for group in ("launcher", "logger", "pbt", "experiment"):
        print(f"{group}: {' '.join(files.options(group))}")
    return 0


def _algo(name: str) -> Any:
    """Its settings, or why it has none."""
    try:
        return group_settings("algo", name, TEMPLATES.get(name, []))
    except InputError as error:
        return f"({error})"


def _env(name: str, algos: dict[str, Any]) -> list[str]:
    try:
        env = resolve_backend(group_settings("env", name))
        info = describe_env(env)
    except Exception as error:  # one broken environment must not hide the others
        return ["-", f"({error})"]
    fitting = []
    for label, algo in algos.items():
        try:
            algo.check_env(info)
        except MismatchError:
            continue
        tuned = any(files.find("preset", f"{own}_{name}") for own in (label, algo.family))
        fitting.append(label + "*" * tuned)
    return [env.backend, " ".join(fitting)]
