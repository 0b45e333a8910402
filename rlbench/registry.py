"""Every part that a name can stand for. A part's module is imported when it is first used.

Paths are `module:name`, below `rlbench`. Stored configs and policy files hold these tables' keys,
so a key never changes.
"""

import importlib
from typing import Any, NamedTuple


class Task(NamedTuple):
    """What rlbench knows of one environment id."""

    native: str | None = None  # our simulator of it
    envpool: bool = False
    reference: str | None = None  # a quicker way to step Gymnasium's own, with the same results
    target: float | None = None  # the return that counts as solved, where Gymnasium names none


OWN_TASKS = "rlbench/"  # the prefix of ids that exist only here
TASKS = {
    "CarRacing-v3": Task(
        "envs.native.carracing.env:CarRacing",
        reference="envs.native.carracing.reference:SparingCarRacing",
    ),
    "Acrobot-v1": Task("envs.native.acrobot:Acrobot"),
    "CartPole-v1": Task("envs.native.classic:CartPole"),
    "Pendulum-v1": Task("envs.native.classic:Pendulum", target=-170.0),
    "MountainCarContinuous-v0": Task("envs.native.classic:MountainCar"),
    "LunarLanderContinuous-v3": Task(envpool=True),
    "BipedalWalker-v3": Task(envpool=True),
    "Swimmer-v5": Task(envpool=True),
    "Hopper-v5": Task(envpool=True),
    "HalfCheetah-v5": Task(envpool=True),
    "rlbench/DoublePole": Task("envs.native.doublepole:DoublePole"),
    "rlbench/XOR": Task("envs.native.xor:XOR"),
    "rlbench/BitFlip": Task("envs.native.bitflip:BitFlip"),
    "rlbench/Gathering": Task("envs.native.gathering:Gathering"),
    "rlbench/Switch": Task("envs.native.riddles:Switch"),
    "rlbench/Signal": Task("envs.native.riddles:Signal"),
}
BACKENDS = {
    "envpool": "envs.backends.envpool:EnvPoolBatch",
    "gymnasium": "envs.backends.gymnasium:GymnasiumBatch",
    "pettingzoo": "envs.backends.pettingzoo:PettingZooBatch",
}
# Packages that an environment's id or entry point may start with, and the extra of each.
ENV_EXTRAS = {"gymnasium_robotics": "robotics", "mpe2": "mpe"}


def load(path: str) -> Any:
    module, name = path.split(":")
    return getattr(importlib.import_module(f"rlbench.{module}"), name)


def task(env_id: str | None) -> Task:
    return TASKS.get(env_id or "", Task())


def simulator(env_id: str | None) -> Any:
    """The class of a task's native simulator, or None."""
    path = task(env_id).native
    return path and load(path)
