"""Reading a preset, together with the presets that it includes."""

from pathlib import Path
from typing import Any

from rlbench.config.files import BUILT_IN, Folders
from rlbench.config.layers import merged
from rlbench.config.yaml_file import read_yaml
from rlbench.errors import InputError, suggest
from rlbench.runs.settings import LIMITS

Preset = dict[str, Any]

INCLUDES = "defaults"  # Hydra's word for the files that an option builds on
OWN_VALUES = "_self_"


def read_preset(folders: Folders, path: Path, includers: tuple[Path, ...] = ()) -> Preset:
    """Return a file's values laid over those of the presets that its `defaults` list names.

    Later entries go over earlier ones. The file's own values come last, or where `_self_` stands.
    """
    if path in includers:
        circle = " > ".join(step.stem for step in (*includers[includers.index(path) :], path))
        raise InputError(f"{path}: presets include each other in a circle ({circle}). Remove one.")
    own = read_yaml(path)
    names = own.pop(INCLUDES, [])
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError(f"{path}: {INCLUDES} must be a list of presets, as in {INCLUDES}: [ppo].")
    if OWN_VALUES not in names:
        names.append(OWN_VALUES)

    preset: Preset = {}
    for name in names:
        if name == OWN_VALUES:
            layer = _nested(own)
        else:
            layer = read_preset(folders, _included(folders, name, path), (*includers, path))
        preset = merged(_without_replaced(preset, layer), layer)
    return preset


def model_name(preset: Preset) -> str | None:
    """Return the model that a preset names, if it names one."""
    model = preset.get("model")
    name = model.get("name") if isinstance(model, dict) else model
    return str(name) if name else None


def _included(folders: Folders, name: str, includer: Path) -> Path:
    """Find a preset. One that names itself means the file that it replaces, such as a built-in."""
    found = list(folders.find_all("preset", name))
    if includer.is_relative_to(BUILT_IN):  # A user's preset for one pair must not change another.
        found = [path for path in found if path.is_relative_to(BUILT_IN)]
    if includer in found:
        found = found[found.index(includer) + 1 :]
    if not found:
        others = [option for option in folders.options("preset") if option != name]
        raise InputError(f"{includer}: there is no preset '{name}'. {suggest(name, others)}")
    return found[0]


def _nested(values: Preset) -> Preset:
    """Return the values with each dotted key, such as `algo.sigma`, written out as blocks."""
    preset: Preset = {}
    for key, value in values.items():
        for part in reversed(str(key).split(".")):
            value = {part: value}
        preset = merged(preset, value)
    return preset


def _without_replaced(under: Preset, over: Preset) -> Preset:
    """Drop the budget's limits if `over` gives one, and the model's block if it names another."""
    under = dict(under)
    old = under.get("budget")
    new = over.get("budget")
    if isinstance(old, dict) and isinstance(new, dict) and any(map(new.get, LIMITS)):
        under["budget"] = {key: value for key, value in old.items() if key not in LIMITS}
    if name := model_name(under):
        if model_name(over) not in (None, name):
            del under["model"]
        elif not isinstance(under["model"], dict):
            under["model"] = {"name": name}
    return under
