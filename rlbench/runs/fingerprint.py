"""Digests of the code and files behind a run, so that new code never gets an old result."""

import functools
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium

from rlbench.envs.settings import EnvSettings
from rlbench.policies import storage
from rlbench.runs.settings import CIRCUMSTANCES, Settings, to_config
from rlbench.system.plain import flatten
from rlbench.usercode import arguments, references
from rlbench.usercode.references import TARGET
from rlbench.usercode.sources import UsersCode, file_digest

PACKAGE = Path(__file__).parents[1]
POLICY_KEYS = ("model.init_from", "model.pretrained")


def of(settings: Settings) -> dict[str, str]:
    """Return digests of our code, the user's, and the files and variables that settings name.

    Call it in the launch folder.
    """
    config = {key: value for key, value in to_config(settings).items() if key not in CIRCUMSTANCES}
    return {"rlbench": _own_digest()} | _of_config(config, settings.launcher.name == "local")


def of_environment(env: EnvSettings) -> dict[str, str]:
    """Return the part of `of` that makes the task what it is, as the files are now."""
    return _of_config({"env": to_config(env) | {"descriptors": None}}, runs_here=False)


def changes(before: dict[str, str], now: dict[str, str]) -> list[str]:
    """Return the names whose digests differ between two fingerprints."""
    return sorted(name for name in before | now if before.get(name) != now.get(name))


def _of_config(config: dict[str, Any], runs_here: bool) -> dict[str, str]:
    """`runs_here` says that the code runs in this process, which may have loaded it before."""
    code = UsersCode()
    digests = _of_files(config)
    if env_id := config["env"]["id"]:
        module, _, name = env_id.rpartition(":")
        code.add_module(module)
        for kind in ("entry_point", "vector_entry_point"):
            if factory := getattr(gymnasium.registry.get(name), kind, None):
                code.add(factory)
    for reference in sorted(references.in_config(config, built_in=True)):
        if reference.is_variable:
            digests[f"variable {reference.target}"] = arguments.variables[reference.digest].digest
        elif reference.key != "env.id":
            code.add(reference.target)
    return digests | code.digests(runs_here)


def _of_files(config: dict[str, Any]) -> dict[str, str]:
    """Return a digest of each file that a value names, by that value as it is stored."""
    digests = {}
    for key, value in flatten(config):
        if key.endswith((".name", TARGET, "env.id", *references.CODE_KEYS)):
            continue
        for label, text in _texts(value):
            path = os.path.expanduser(text)
            if key in POLICY_KEYS and os.path.isdir(path):
                path = os.path.join(path, storage.FILE_NAME)
            if os.path.isfile(path):
                digests[f"file {label}"] = file_digest(Path(path))
    return digests


def _texts(stored: Any) -> Iterator[tuple[str, str]]:
    """Yield each text in a value twice: as it may be stored, and as the user's code gets it."""
    if arguments.tag_of(stored) == arguments.VARIABLE:
        for index, text in enumerate(arguments.texts_in(arguments.decode(stored))):
            yield stored[arguments.VARIABLE] + (f"[{index}]" if index else ""), text
    elif isinstance(stored, str):
        yield stored, stored
    elif isinstance(stored, list | dict):
        for item in stored.values() if isinstance(stored, dict) else stored:
            yield from _texts(item)


@functools.cache
def _own_digest() -> str:
    digests = "".join(file_digest(path) for path in sorted(PACKAGE.rglob("*.py")))
    return hashlib.sha256(digests.encode()).hexdigest()[:16]
