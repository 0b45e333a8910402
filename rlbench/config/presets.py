"""Which files of `conf/preset/` apply to a run."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rlbench.config.command import Command, built_in_id
from rlbench.config.preset_file import Preset, model_name, read_preset
from rlbench.usercode import arguments


class Presets:
    """The presets of a command, found by the labels in a draft of its config."""

    def __init__(self, command: Command, draft: dict[str, Any]) -> None:
        algo = _block(draft, "algo")
        env = _block(draft, "env")
        option = command.choices["env"]
        self.command = command
        self.algos = _labels(algo.get("name"), command.choices.get("algo"), algo.get("family"))
        self.envs = _labels(env.get("name"), option)
        if env_id := built_in_id(option):  # Only a preset of the user's has it in its name.
            self.envs.insert(self.envs.index(option), env_id.rpartition(":")[2])
        self.pairs = [f"{algo}_{env}" for algo in self.algos for env in self.envs]
        self.kwargs = _block(env, "kwargs")
        self.vectorised = False  # whether the environment steps many lanes for the price of a few

    def for_any_model(self) -> list[Preset]:
        """Return those that apply before a model is chosen, the lowest first."""
        return [self._first(self.algos), *self._for_pair(), self._named()]

    def named_model(self) -> str | None:
        """Return the model that the pair's presets name, if they name one."""
        return next(filter(None, map(model_name, [*self._for_pair(), self._named()])), None)

    def for_model(self, model: str, default: str, mode: str = "") -> list[Preset]:
        """Return all that apply with this model and its mode, such as `dream`, the lowest first.

        `default` is the model that a preset's `model` block is for if it names none.
        """

        def fitted(preset: Preset) -> Preset:
            return _without_other_models(preset, model, default)

        found = [
            fitted(self._first(self.algos)),
            self._first(f"{algo}_env=vector" for algo in self.algos if self.vectorised),
            self._first(f"{algo}_model={model}" for algo in self.algos),
            *map(fitted, self._for_pair()),
        ]
        if not self.command.preset:
            found.append(self._first(f"{pair}_{model}" for pair in self.pairs))
        if mode:
            found += [self._first([mode]), self._first(f"{mode}_{env}" for env in self.envs)]
        return [*found, fitted(self._named())]

    def _for_pair(self) -> list[Preset]:
        """Return the pair's preset, and those for the pair with one of `env.kwargs`."""
        if self.command.preset:
            return []
        found = [self._first(self.pairs)]
        for key in sorted(self.kwargs, key=str):
            endings = [f"{key}={text}" for text in _spellings(self.kwargs[key])]
            found.append(self._first(f"{pair}_{end}" for pair in self.pairs for end in endings))
        return found

    def _named(self) -> Preset:
        """Return the file that `preset=NAME` puts in the place of the pair's."""
        folders = self.command.folders
        name = self.command.preset
        if name in (None, "none"):
            return {}
        return read_preset(folders, folders.require("preset", name))

    def _first(self, names: Iterable[str]) -> Preset:
        if self.command.preset == "none":
            return {}
        for name in names:
            if path := self.command.folders.find("preset", name):
                return read_preset(self.command.folders, path)
        return {}


def _without_other_models(preset: Preset, chosen: str, default: str) -> Preset:
    """A preset's model settings are for one model, and must not leak into another."""
    model = preset.get("model")
    if isinstance(model, dict) and model.get("name", default) == chosen:
        return preset
    return {key: value for key, value in preset.items() if key != "model"}


def _labels(*names: object) -> list[str]:
    return list(dict.fromkeys(str(name) for name in names if name))


def _block(config: dict[str, Any], key: str) -> dict[str, Any]:
    """Return a block of keys. It is empty if it is no dict, which its schema will refuse."""
    value = config.get(key)
    return value if isinstance(value, dict) else {}


def _spellings(stored: Any) -> list[str]:
    """Return how a preset's name may spell a value: `false` as in YAML or as in Python."""
    value = arguments.decode(stored)
    if isinstance(value, bool | np.bool_):
        return [str(value).lower(), str(value)]
    return [str(value)] if isinstance(value, int | np.integer | str) else []
