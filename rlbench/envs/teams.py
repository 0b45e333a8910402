"""Several agents' observations as one batch of equally shaped arrays.

A team's batch is a dict of:
  features  (rows, agents, size)     flat observations, padded with zeros
  masks     (rows, agents, actions)  which actions are allowed; of a Box, which numbers it has
  present   (rows, agents)           the agent has an observation, and has not terminated
  acting    (rows, agents)           and its next action counts
  hears     (rows, agents, agents)   [i, j]: agent i hears agent j
  new       (rows, agents)           it has taken over from another; only where agents come and go

Its actions are indices of shape (rows, agents), or for Boxes (rows, agents, actions) in [-1, 1].
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Dict, Discrete, flatdim

from rlbench.envs import contract, masks, spaces
from rlbench.envs.batch import Batch
from rlbench.errors import MismatchError


class Team:
    """Converts between such batches and PettingZoo's dicts."""

    def __init__(self, observation_space: Space[Any], action_space: Space[Any]) -> None:
        self.observation_spaces: dict[str, Any] = dict(observation_space)  # type: ignore[call-overload]
        self.action_spaces: dict[str, Any] = dict(action_space)  # type: ignore[call-overload]
        self.agents = list(self.observation_spaces)
        self.continuous = isinstance(self.action_spaces[self.agents[0]], Box)
        for agent, space in self.action_spaces.items():
            if not (_is_bounded(space) if self.continuous else isinstance(space, Discrete)):
                raise MismatchError(
                    "env: communicating agents need Discrete actions, or all of them bounded "
                    f"continuous ones, and {agent} has {space}."
                )
        self.size = max(map(flatdim, self.observation_spaces.values()))
        self.precision = spaces.precision(observation_space)  # of the features
        self.turnover = False  # whether agents come and go
        counts = np.array(list(map(flatdim, self.action_spaces.values())))
        self.masks = np.arange(counts.max()) < counts[:, None]

    def batch(self, features: np.ndarray, **given: np.ndarray) -> Batch:
        """By default all agents act, may take any of their actions, and hear all others."""
        rows, agents = features.shape[:2]
        defaults = {
            "masks": self.masks,
            "present": np.ones(agents, dtype=bool),
            "acting": np.ones(agents, dtype=bool),
            "hears": ~np.eye(agents, dtype=bool),
        }
        repeated = {name: value[None].repeat(rows, axis=0) for name, value in defaults.items()}
        if self.turnover:
            repeated["new"] = np.zeros((rows, agents), dtype=bool)
        return {"features": features, **repeated, **given}

    def pack(
        self,
        observations: Sequence[Mapping[str, Any]],
        infos: Sequence[Any],
        ask_for_masks: Callable[[int, str], Iterable[Any]] = lambda row, agent: (),
    ) -> Batch:
        """Return a row for each pair of dicts. Idle agents and those that see nothing are absent.

        `ask_for_masks` yields any masks that a row's environment keeps outside these dicts.
        """
        self.turnover |= any("new" in (row.get(a) or {}) for row in infos for a in self.agents)
        shape = len(observations), len(self.agents), self.size
        batch = self.batch(np.zeros(shape, self.precision))
        for index, (agent, space) in enumerate(self.observation_spaces.items()):
            here = batch["present"][:, index] = [agent in seen for seen in observations]
            if not (rows := np.flatnonzero(here).tolist()):
                continue
            values = [declared_part(space, observations[row][agent]) for row in rows]
            flat = spaces.flatten(space, contract.stack_observations(space, values), self.precision)
            batch["features"][rows, index, : flat.shape[1]] = flat
            for row in rows:
                seen, info = observations[row][agent], infos[row].get(agent) or {}
                if not self.continuous:
                    offered = contract.given_masks(seen, info), ask_for_masks(row, agent)
                    if (mask := masks.choose(self.action_spaces[agent], *offered)) is not None:
                        batch["masks"][row, index, : len(mask)] = mask
                batch["present"][row, index] = not info.get("idle")
                if info.get("new"):
                    batch["new"][row, index] = True
                if "hears" in info:
                    batch["hears"][row, index] = [other in info["hears"] for other in self.agents]
        batch["acting"] = batch["present"].copy()
        return batch

    def unpack(self, actions: np.ndarray, acting: Any) -> dict[str, Any]:
        """One row of actions, for the agents in `acting`."""
        pairs = zip(self.action_spaces.items(), actions.tolist(), strict=True)
        return {agent: _action(space, own) for (agent, space), own in pairs if agent in acting}


def goes_on(batch: Batch) -> Any:
    """Which agents are the same ones that acted on the step before, and have not terminated."""
    return batch["present"] & ~batch["new"] if "new" in batch else batch["present"]


def _is_bounded(space: Any) -> bool:
    is_continuous = isinstance(space, Box) and space.dtype.kind == "f"
    return is_continuous and bool(spaces.bounded(space).all())


def _action(space: Any, given: Any) -> Any:
    if isinstance(space, Discrete):
        return int(space.start) + given
    share = (np.reshape(given[: flatdim(space)], space.shape) + 1) / 2
    return (
        (space.low + share * (space.high - space.low))
        .astype(space.dtype)
        .clip(space.low, space.high)
    )


def declared_part(space: Space[Any], seen: Any) -> Any:
    """PettingZoo's tutorials give {observation, action_mask} for a space of the first alone."""
    paired = isinstance(seen, dict) and seen.keys() - contract.MASK_KEYS == {"observation"}
    described = isinstance(space, Dict) and "observation" in space.spaces
    return seen["observation"] if paired and not described else seen
