"""The Policy seam, and policies as plain data that can travel to a worker or into a file."""

import dataclasses
import importlib
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from rlbench.envs import spaces
from rlbench.envs.batch import Batch, EnvInfo, View
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError


class Policy(Protocol):
    """Acts for many lanes at once, each tied to one member of a population."""

    @property
    def view(self) -> View | None:
        """The frames that it reduces images to, if it does."""

    def start(self, members: np.ndarray) -> None:
        """Begin one episode per entry, with memory cleared."""

    def act(self, observations: Batch, lanes: np.ndarray) -> Batch:
        """Raw observations of the listed lanes in, actions for the environment out."""


# The keys are stored in policy files, so they never change.
_KINDS = {
    "network": "network:NetworkPolicy",
    "world_model": "world_model:WorldModelPolicy",
    "team": "team:TeamPolicy",
}


@dataclass(frozen=True)
class PolicyData:
    """All that a policy needs to act: a JSON description, and arrays."""

    spec: dict[str, Any]
    arrays: dict[str, np.ndarray]

    @classmethod
    def describe(cls, kind: str, env: EnvSettings, info: EnvInfo, **details: Any) -> Self:
        """A policy for an environment, still without arrays."""
        spec = {
            "kind": kind,
            "observation_space": spaces.to_json(info.observation_space),
            "action_space": spaces.to_json(info.action_space),
            "one_sided_actions": env.one_sided_actions,
        }
        return cls(spec | details, {})

    def holding(self, **arrays: np.ndarray) -> Self:
        return dataclasses.replace(self, arrays=self.arrays | arrays)

    def build(self) -> Any:
        """The `Policy`."""
        if self.spec.get("kind") not in _KINDS:
            raise InputError(f"Unknown kind of policy '{self.spec.get('kind')}'. Upgrade rlbench.")
        module, name = _KINDS[self.spec["kind"]].split(":")
        return getattr(importlib.import_module(f"rlbench.policies.{module}"), name)(self)

    def check_fits(self, info: EnvInfo, key: str) -> None:
        """Refuse an environment whose spaces are not shaped like those this policy was made for."""
        for name in ("observation_space", "action_space"):
            own, other = spaces.from_json(self.spec[name]), getattr(info, name)
            if spaces.layout(own) != spaces.layout(other):
                raise InputError(
                    f"{key}: the policy was made for the {name.replace('_', ' ')} {own}, "
                    f"and this environment has {other}."
                )
