"""Which backends can run which environment ids."""

import importlib
import inspect
from collections.abc import Iterable
from typing import Any

OWN = "rlbench/"  # the prefix of tasks that exist only here

_NATIVE = {
    "CarRacing-v3": "carracing.env:CarRacing",
    "CartPole-v1": "classic:CartPole",
    "Pendulum-v1": "classic:Pendulum",
    "MountainCarContinuous-v0": "classic:MountainCar",
    "rlbench/DoublePole": "doublepole:DoublePole",
    "rlbench/XOR": "xor:XOR",
    "rlbench/BitFlip": "bitflip:BitFlip",
    "rlbench/Gathering": "gathering:Gathering",
    "rlbench/Switch": "riddles:Switch",
    "rlbench/Signal": "riddles:Signal",
}

ENVPOOL = frozenset(
    {"LunarLanderContinuous-v3", "BipedalWalker-v3", "Swimmer-v5", "Hopper-v5", "HalfCheetah-v5"}
)

# Modules that an id or entry point may start with, and the extra that installs each.
EXTRAS = {"gymnasium_robotics": "robotics", "mpe2": "mpe"}


def native_class(env_id: str | None) -> Any:
    """The native simulator of a task, or None."""
    if env_id not in _NATIVE:
        return None
    module, name = _NATIVE[env_id].split(":")
    return getattr(importlib.import_module(f"rlbench.envs.native.{module}"), name)


def native_honours(env_id: str | None, keys: Iterable[str]) -> bool:
    simulator = native_class(env_id)
    return simulator is not None and set(keys) <= set(inspect.signature(simulator).parameters)
