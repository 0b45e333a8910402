"""Behaviour descriptors: a few numbers that say how an episode went, apart from how well."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rlbench import registry
from rlbench.envs.batch import Batch
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError
from rlbench.usercode import lookup

ARGUMENTS = ("observations", "actions", "rewards")


class Behaviour(NamedTuple):
    """A function of an episode, and what is known of the numbers that it gives."""

    function: Callable[..., Any] | str  # the user's travels as its import path
    names: tuple[str, ...] = ()
    ranges: list[list[float]] | None = None
    min_fitness: float | None = None  # about the worst return that the task gives

    def reader(self) -> Callable[[Batch, Batch, np.ndarray], np.ndarray]:
        """The function, taking all of `ARGUMENTS` and giving a vector."""
        function = self.function
        if isinstance(function, str):
            function = lookup.locate(function, "env.descriptors")
        places = _places(function)

        def read(*episode: Any) -> np.ndarray:
            given = function(*(episode[place] for place in places))
            vector = np.atleast_1d(given)
            if vector.dtype.kind not in "biuf" or vector.ndim != 1 or not vector.size:
                raise InputError(
                    f"env.descriptors: must return a few numbers, and returned {given!r:.80}."
                )
            return vector.astype(float)

        return read


def behaviour_of(env: EnvSettings) -> Behaviour:
    if env.descriptors:
        return Behaviour(env.descriptors)
    built_in = registry.task(env.id).behaviour
    if built_in is None or env.wrappers:  # A wrapper may change what the built-in ones read.
        raise InputError(
            f"env.descriptors: this algorithm needs them, and env={env.name} has none built in"
            f"{' that hold under env.wrappers' if built_in else ''}. Write a function of an "
            "episode's observations that returns a few numbers, and add "
            "env.descriptors=my_module:my_function"
        )
    behaviour: Behaviour = registry.load(built_in)
    return behaviour


def _places(function: Callable[..., Any]) -> list[int]:
    """Which of `ARGUMENTS` it takes: by name where it uses those names, or else in their order."""
    parameters = inspect.signature(function).parameters.values()
    names = [p.name for p in parameters if p.default is p.empty or p.name in ARGUMENTS]
    if not 1 <= len(names) <= len(ARGUMENTS):
        raise InputError(f"env.descriptors: must take one or more of {', '.join(ARGUMENTS)}.")
    return [ARGUMENTS.index(name) if name in ARGUMENTS else at for at, name in enumerate(names)]
