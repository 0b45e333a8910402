"""One run's overrides, sorted by what they do."""

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import gymnasium

from rlbench import registry
from rlbench.config import overrides
from rlbench.config.files import BUILT_IN, Folders
from rlbench.config.overrides import DELETE, GROUPS, Override
from rlbench.config.yaml_file import read_yaml
from rlbench.errors import InputError, suggest
from rlbench.launchers import mpi

DEFAULTS = {"algo": "cma", "env": "carracing"}
SEARCH_PATH = "hydra.searchpath"
# With one of these, `env=gym env.id=ID` is the user's own task, whatever the id.
CHANGING_THE_TASK = ("env.wrappers", "env.native")


class Command(NamedTuple):
    """Where to look, which options and preset to take, and the values to lay over them."""

    folders: Folders
    choices: dict[str, str]
    preset: str | None  # None for the pair's own
    values: list[Override]

    def for_training(self) -> "Command":
        """Return the command with the choices that it leaves open made, but for the model."""
        choices = DEFAULTS | self.choices
        if self.has_only_own_algorithm():
            del choices["algo"]
        if mpi.started_ranks() > 1:
            choices.setdefault("launcher", "mpi")
        return self._replace(choices=choices).with_env_option()

    def with_env_option(self) -> "Command":
        """Return the command with an option in the place of an id that chooses its environment.

        The id of a built-in option stands for that option, so that a task has one set of defaults.
        Any other is short for `env=gym env.id=ID`.
        """
        name = self.choices["env"]
        values = self.values
        if name == "gym":
            given = {override.key: override.value for override in values}
            is_plain = not any(given.get(key) for key in CHANGING_THE_TASK)
            option = built_in_env(given.get("env.id")) if is_plain else None
        elif self.folders.find("env", name):
            option = name
        elif not (option := built_in_env(name)):
            self._require_gymnasium_id(name)
            values = [Override("env.id", name, f"env.id={name}"), *values]
        return self._replace(choices=self.choices | {"env": option or "gym"}, values=values)

    def has_only_own_algorithm(self) -> bool:
        """Return whether it names the user's class and no option, whose keys would not fit."""
        return "algo" not in self.choices and any(o.key == "algo._target_" for o in self.values)

    def _require_gymnasium_id(self, name: str) -> None:
        if ":" not in name and name not in gymnasium.registry and not registry.knows(name):
            options = self.folders.options("env")
            hint = suggest(name, [*options, *gymnasium.registry])
            if not hint.startswith("Did"):
                hint = f"{suggest(name, options)} Any Gymnasium id works too."
            raise InputError(f"env: there is no '{name}'. {hint}")


def built_in_env(env_id: object) -> str | None:
    """Return the built-in option of `env` that has this id, with or without its module."""
    for option, own in built_in_ids().items():
        if env_id in (own, own.rpartition(":")[2]):
            return option
    return None


def built_in_id(option: str) -> str | None:
    """Return the id of an option of `env`, if it is a built-in one that has an id."""
    path = BUILT_IN / "env" / f"{option}.yaml"
    return read_yaml(path).get("id") if path.is_file() else None


@functools.cache
def built_in_ids() -> dict[str, str]:
    """Return the id of each built-in option of `env` that has one."""
    options = sorted(path.stem for path in (BUILT_IN / "env").glob("*.yaml"))
    return {option: env_id for option in options if (env_id := built_in_id(option))}


def read_command(texts: Iterable[str]) -> Command:
    """Sort a run's overrides into choices of options, a preset and values."""
    texts = list(texts)
    choices = {}
    preset = None
    values = []
    for override in overrides.parse(texts):
        off = override.value in (None, DELETE, "none", False)
        if override.key == "preset":
            preset = "none" if off else str(override.value)
        elif override.key in GROUPS and not isinstance(override.value, dict):
            choices[override.key] = "none" if off else str(override.value)
        elif not override.key.startswith("hydra"):
            values.append(override)
        elif override.key != SEARCH_PATH:
            raise InputError(
                f"{override.key}: does not apply here. Of Hydra's own keys, a run takes "
                "hydra.run.dir and hydra.searchpath; with -m, its launchers and sweepers work too."
            )
    return Command(folders_of(texts), choices, preset, values)


def folders_of(texts: Iterable[str]) -> Folders:
    """Return the config folders that overrides name."""
    named = []
    for override in overrides.parse(t for t in texts if overrides.key_of(t) == SEARCH_PATH):
        for entry in override.value if isinstance(override.value, list) else [override.value]:
            path = Path(str(entry).removeprefix("file://")).expanduser().absolute()
            if not path.is_dir():
                raise InputError(f"--config-dir, {SEARCH_PATH}: {entry} is not a folder.")
            named.append(path)
    return Folders(tuple(named))
