"""Finding an environment's action masks, wherever it keeps them."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import MultiBinary

from rlbench.envs import contract, spaces
from rlbench.errors import InputError

MEMBERS = (*contract.MASK_KEYS, "get_action_mask", "valid_action_mask")


class OwnMasks:
    """The masks that an environment or its wrappers offer as methods or attributes.

    Make it after a reset, which is where many environments first set such an attribute.
    """

    def __init__(self, env: Any) -> None:
        self._members = [
            (layer, name)
            for layer in contract.layers(env)
            for name in MEMBERS
            if hasattr(layer, name)
        ]
        self._arguments: dict[int, int] = {}  # how many each method needs, by its place

    def __bool__(self) -> bool:
        return bool(self._members)

    def of_single_agent(self) -> Iterator[Any]:
        """Yield the present masks, the outermost wrapper's first."""
        for member, arguments in self._present():
            if not arguments:
                yield member() if callable(member) else member

    def of_agent(self, agent: str, agents: list[str]) -> Iterator[Any]:
        """Yield an agent's masks, from methods that take its name or from tables of all agents."""
        for member, arguments in self._present():
            if arguments == 1:
                yield member(agent)
            elif not arguments:
                table = member() if callable(member) else member
                if isinstance(table, Mapping):
                    yield table.get(agent)
                elif table is not None and len(table) == len(agents) and np.ndim(table[0]):
                    yield table[agents.index(agent)]
                else:
                    yield table

    def _present(self) -> Iterator[tuple[Any, int]]:
        for place, (layer, name) in enumerate(self._members):
            member = getattr(layer, name)
            if callable(member) and place not in self._arguments:
                self._arguments[place] = _needed_arguments(member)
            yield member, self._arguments.get(place, 0)


def choose(space: Space[Any], *sources: Iterable[Any]) -> np.ndarray | None:
    """Return the allowed choices by the first of the offered masks that fits the action space.

    Returns None if there is no mask, and refuses masks of which none fits. A mask that allows
    nothing forbids nothing, since some action must be taken.
    """
    choices, misfit = spaces.choices(space), None
    for source in sources:
        for mask in source:
            if mask is None or not len(allowed := contract.allowed_by(mask)):
                continue
            if len(allowed) == choices:
                return allowed if allowed.any() else ~allowed
            misfit = allowed
    if misfit is None:
        return None
    if isinstance(space, MultiBinary):
        raise InputError(
            f"env: it offers an action mask, and those of {space} cannot be obeyed. Declare the "
            "actions as MultiDiscrete([2, 2, ...]), with two entries in the mask for each."
        )
    raise InputError(
        f"env: its action mask has {len(misfit)} entries, and {space} has {choices} choices. Give "
        "one flag for each choice. A wrapper that changes the actions must give a mask of its own, "
        "as an action_masks() method."
    )


def _needed_arguments(method: Callable[..., Any]) -> int:
    parameters = inspect.signature(method).parameters.values()
    named = (p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
    return sum(parameter.default is parameter.empty for parameter in named)
