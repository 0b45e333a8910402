"""Environments that `env.reuse` keeps between episodes, for as long as the process lives."""

import dataclasses
import os
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

from rlbench.envs.settings import EnvSettings
from rlbench.usercode import objects

# Building one of these takes longer than playing an episode, and its reset leaves nothing behind.
TABULAR = ("FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1", "Taxi-v4")

# By the settings that made them, and then by their kind.
_kept: dict[Hashable, dict[Hashable, list[Any]]] = {}


class Spares:
    """Lends environments. Unless they are kept, each is new, and is closed when it comes back.

    Environments of one `kind` can stand in for each other, so it must tell their arguments apart.
    """

    def __init__(self, settings: EnvSettings) -> None:
        self.settings = settings
        self._idle: dict[Hashable, list[Any]] = defaultdict(list)
        as_registered = not (settings.wrappers or any(settings.variants))
        self.keeps = settings.reuse or (settings.id in TABULAR and as_registered)
        if self.keeps:
            shared = dataclasses.replace(settings, kwargs={}, tasks=[])
            key = os.getcwd(), repr(shared), objects.bound.get(settings.entry_point or "")
            self._idle = _kept.setdefault(key, self._idle)

    def borrow(self, kind: Hashable, make: Callable[[], Any]) -> Any:
        if self._idle[kind]:
            return self._idle[kind].pop()
        others = [envs for envs in self._idle.values() if envs]
        if others and self.settings.max_instances:  # An idle one is alive too, so it makes room.
            others[0].pop().close()
        return make()

    def give_back(self, kind: Hashable, env: Any) -> None:
        if self.keeps:
            self._idle[kind].append(env)
        else:
            env.close()

    def close(self) -> None:
        """Close the environments that are kept for these settings."""
        for envs in self._idle.values():
            while envs:
                envs.pop().close()
