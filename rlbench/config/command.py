"""One run's overrides, sorted by what they do."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import gymnasium

from rlbench.config import overrides
from rlbench.config.files import Folders
from rlbench.config.overrides import DELETE, GROUPS, Override
from rlbench.errors import InputError, suggest
from rlbench.launchers import mpi

DEFAULTS = {"algo": "cma", "env": "carracing"}
SEARCH_PATH = "hydra.searchpath"


class Command(NamedTuple):
    """Where to look, which options and preset to take, and the values to lay over them."""

    folders: Folders
    choices: dict[str, str]
    preset: str | None  # None for the pair's own
    values: list[Override]

    def for_training(self) -> "Command":
        """With the choices that it leaves open made, but for the model."""
        choices, values = DEFAULTS | self.choices, self.values
        if self.has_only_own_algorithm():
            del choices["algo"]
        if mpi.started_ranks() > 1:
            choices.setdefault("launcher", "mpi")
        if self._is_gymnasium_id(name := choices["env"]):  # short for env=gym env.id=NAME
            choices["env"], values = "gym", [Override("env.id", name, f"env.id={name}"), *values]
        return self._replace(choices=choices, values=values)

    def has_only_own_algorithm(self) -> bool:
        """Whether it names the user's class and no option, whose keys that class would not take."""
        return "algo" not in self.choices and any(o.key == "algo._target_" for o in self.values)

    def _is_gymnasium_id(self, name: str) -> bool:
        if self.folders.find("env", name):
            return False
        if ":" not in name and name not in gymnasium.registry:
            options = self.folders.options("env")
            hint = suggest(name, [*options, *gymnasium.registry])
            if not hint.startswith("Did"):
                hint = f"{suggest(name, options)} Any Gymnasium id works too."
            raise InputError(f"env: there is no '{name}'. {hint}")
        return True


def read_command(texts: Iterable[str]) -> Command:
    texts = list(texts)
    choices, preset, values = {}, None, []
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
    named = []
    for override in overrides.parse(t for t in texts if overrides.key_of(t) == SEARCH_PATH):
        for entry in override.value if isinstance(override.value, list) else [override.value]:
            path = Path(str(entry).removeprefix("file://")).expanduser().absolute()
            if not path.is_dir():
                raise InputError(f"--config-dir, {SEARCH_PATH}: {entry} is not a folder.")
            named.append(path)
    return Folders(tuple(named))
