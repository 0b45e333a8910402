"""`algo.outer`, by which ES-MAML chooses its strategy. It is a choice of an option, and no value.

The run's `algo` is that option, with ES-MAML's own keys over it. So its `family` is the strategy's.
"""

from typing import Any

from rlbench import registry
from rlbench.config.command import Command
from rlbench.config.hydra_app import load_groups
from rlbench.config.preset_file import Preset
from rlbench.errors import InputError
from rlbench.usercode.references import TARGET

KEY = "algo.outer"


def is_chosen_by(algo: dict[str, Any]) -> bool:
    """Return whether an option of `algo` has an outer strategy."""
    return "outer" in algo and TARGET not in algo


def applied(
    algo: dict[str, Any], command: Command, presets: list[Preset]
) -> tuple[dict[str, Any], Command, list[Preset]]:
    """Return the option's keys with its strategy's, and the layers that are to go over them.

    The presets are tuned for the option's own choice, and lose the keys that another one lacks.
    """
    typed = {override.key: override.value for override in command.values}
    chosen = _strategy(typed.get(KEY, algo["outer"]), command)
    lacking = _strategy(algo["outer"], command).keys() - chosen.keys()
    keys = chosen | {key: value for key, value in algo.items() if key not in {"outer", *lacking}}
    values = [override for override in command.values if override.key != KEY]
    return keys, command._replace(values=values), [_without(own, lacking) for own in presets]


def _strategy(name: object, command: Command) -> dict[str, Any]:
    """Return the keys of an option of `algo`, which must be an ask/tell strategy."""
    keys: dict[str, Any] = {}
    if isinstance(name, str) and command.folders.find("algo", name):
        keys = load_groups(command.folders, {"algo": name})["algo"]
    families = [family for family, own in registry.ALGOS.items() if own.driver == registry.STRATEGY]
    if keys.get("family") not in families:
        raise InputError(f"{KEY}: must be one of {', '.join(families)}; got {name!r:.60}.")
    return keys


def _without(preset: Preset, keys: set[str]) -> Preset:
    if not isinstance(algo := preset.get("algo"), dict) or not algo.keys() & keys:
        return preset
    kept = {key: value for key, value in algo.items() if key not in keys}
    rest = {group: block for group, block in preset.items() if group != "algo"}
    return rest | {"algo": kept} if kept else rest
