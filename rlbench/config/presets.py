"""Which files of `conf/preset/` apply to a run."""

from collections.abc import Iterable
from typing import Any

from rlbench.config.command import Command
from rlbench.config.preset_file import Preset, model_name, read_preset


def for_pair(command: Command, draft: dict[str, Any]) -> list[Preset]:
    """The algorithm's preset, the pair's, and those for the pair with one of `env.kwargs`."""
    if command.preset == "none":
        return []
    general, pairs = _first(command, _algo_names(command, draft)), _pair_names(command, draft)
    if command.preset:
        named = command.folders.require("preset", command.preset)
        return [general, read_preset(command.folders, named)]
    kwargs = _group(_group(draft, "env"), "kwargs")
    variants = [
        _first(command, (f"{pair}_{key}={t}" for pair in pairs for t in _spellings(kwargs[key])))
        for key in sorted(kwargs, key=str)
        if isinstance(kwargs[key], int | str)
    ]
    return [general, _first(command, pairs), *variants]


def for_model(command: Command, draft: dict[str, Any], model: str) -> list[Preset]:
    """The pair's preset for this model."""
    if command.preset:
        return []
    return [_first(command, (f"{pair}_{model}" for pair in _pair_names(command, draft)))]


def general_for_model(command: Command, draft: dict[str, Any], model: str) -> Preset:
    """The algorithm's preset for this model, on any environment."""
    names = [] if command.preset == "none" else _algo_names(command, draft)
    return _first(command, (f"{name}_model={model}" for name in names))


def with_mode(
    command: Command, draft: dict[str, Any], mode: str, found: list[Preset]
) -> list[Preset]:
    """With a mode's presets, for any task and for this one, under a preset that the user named."""
    if command.preset == "none":
        return found
    envs = (_group(draft, "env").get("name"), command.choices["env"])
    own = [_first(command, [mode]), _first(command, (f"{mode}_{env}" for env in envs))]
    return [*found[:-1], *own, found[-1]] if command.preset else [*found, *own]


def named_model(presets: list[Preset]) -> str | None:
    """The first model that one of them names."""
    return next(filter(None, map(model_name, presets)), None)


def without_other_models(preset: Preset, chosen: str, default: str) -> Preset:
    """A preset's model settings are for one model, and must not leak into another."""
    model = preset.get("model")
    fits = isinstance(model, dict) and model.get("name", default) == chosen
    return preset if fits else {key: value for key, value in preset.items() if key != "model"}


def _algo_names(command: Command, draft: dict[str, Any]) -> list[str]:
    algo = _group(draft, "algo")
    return [str(algo.get("name")), str(command.choices.get("algo")), str(algo.get("family"))]


def _pair_names(command: Command, draft: dict[str, Any]) -> list[str]:
    envs = (_group(draft, "env").get("name"), command.choices["env"])
    return [f"{algo}_{env}" for algo in _algo_names(command, draft) for env in envs]


def _group(config: dict[str, Any], key: str) -> dict[str, Any]:
    """Empty if it is no dict, which its schema will refuse."""
    value = config.get(key)
    return value if isinstance(value, dict) else {}


def _first(command: Command, names: Iterable[str]) -> Preset:
    path = next(filter(None, (command.folders.find("preset", name) for name in names)), None)
    return read_preset(command.folders, path) if path else {}


def _spellings(value: int | str) -> list[str]:
    """In a preset's file name, `false` may be written as in YAML or as in Python."""
    return [str(value).lower(), str(value)] if isinstance(value, bool) else [str(value)]
