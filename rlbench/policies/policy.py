"""The Policy seam, and policies as plain data that can travel to a worker or into a file."""

import dataclasses
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from rlbench import registry
from rlbench.envs import spaces
from rlbench.envs.batch import Batch, EnvInfo, View
from rlbench.envs.native.seats import Seats
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError
from rlbench.policies.fused import FusedPolicy, Window
from rlbench.policies.normaliser import Normaliser

Acting = Literal["greedy", "sampled"]
Memory = dict[str, np.ndarray]  # Each array has a row for each lane.


class Decision(NamedTuple):
    """What a policy gives for each row."""

    actions: Batch
    extras: dict[str, Any] | None = None  # what a learner may want too, such as messages


class Policy(ABC):
    """Acts for many lanes at once, each tied to one member of a population."""

    view: View | None = None  # the frames that it reduces images to, if it does
    normaliser: Normaliser | None = None  # if it gathers statistics of what it sees
    allowed: np.ndarray | None = None  # (lanes, choices): a single agent's action masks, if any
    choices = 0  # if it is not 0, trajectories keep those masks, which have this many entries
    fusable = False  # whether it has `fuse`, which then does just what `act` does
    noisy = False  # whether its fused form draws noise, and so needs a window

    @abstractmethod
    def start(self, members: np.ndarray) -> None:
        """Begin one episode per entry."""

    def restart(self, lanes: np.ndarray) -> None:  # noqa: B027
        """Clear the recurrent state of lanes in which a new episode begins."""

    def seed_lanes(self, lanes: np.ndarray, seeds: np.ndarray) -> None:  # noqa: B027
        """Take the seeds of the episodes that have just begun, after `start` or `restart`."""

    def memory(self) -> Memory:
        """Return a copy of all that the lanes carry from one step to the next."""
        return {}

    def remember(self, memory: Memory) -> None:  # noqa: B027
        """Go on from a `memory`, after `start`. The memory itself is left as it is."""

    @abstractmethod
    def act(self, observations: Batch, lanes: np.ndarray) -> Decision:
        """Return the environment's actions for raw observations of the listed lanes."""

    def fuse(self, seats: Seats, window: Window, first: np.ndarray) -> FusedPolicy:
        """Return the policy as the fused loop runs it, after `start`. It will see `first` first."""
        raise NotImplementedError

    def masked(self, outputs: np.ndarray, lanes: np.ndarray) -> np.ndarray:
        """Return the outputs for these lanes, among which no forbidden choice is the largest."""
        if self.allowed is None:
            return outputs
        return np.where(self.allowed[lanes], outputs[:, : self.allowed.shape[1]], -np.inf)

    def captions(self) -> list[str]:
        """Return lines of text on lane 0's last decision, for videos."""
        return []


@dataclass(frozen=True)
class PolicyData:
    """All that a policy needs to act: a JSON description, and arrays."""

    spec: dict[str, Any]
    arrays: dict[str, np.ndarray]

    @classmethod
    def describe(cls, kind: str, env: EnvSettings, info: EnvInfo, **details: Any) -> Self:
        """Return a policy for an environment, still without arrays."""
        spec = {
            "kind": kind,
            "observation_space": spaces.to_json(info.observation_space),
            "action_space": spaces.to_json(info.action_space),
            "one_sided_actions": env.one_sided_actions,
        }
        return cls(spec | details, {})

    def holding(self, **arrays: np.ndarray) -> Self:
        """Return the policy with these arrays too, in place of any with the same names."""
        return dataclasses.replace(self, arrays=self.arrays | arrays)

    @property
    def can_sample(self) -> bool:
        """Whether the policy has a distribution over its actions."""
        return "actions" in self.spec

    @property
    def samples(self) -> bool:
        """Whether the policy draws its actions, in place of taking the likeliest."""
        return self.spec.get("actions") == "sampled"

    @property
    def needs_masks(self) -> bool:
        """Whether the policy was trained with action masks, and so knows nothing of the rest."""
        return bool(self.spec.get("action_mask"))

    def acting(self, actions: Acting) -> Self:
        """Return the same policy, which takes the likeliest actions or samples them."""
        if self.can_sample:
            return dataclasses.replace(self, spec=self.spec | {"actions": actions})
        if actions == "sampled":
            raise InputError(
                "eval.actions: this policy has no distribution to sample its actions from. "
                "Use greedy or auto."
            )
        return self

    def with_sampling(self, **arrays: np.ndarray) -> Self:
        """Return a greedy policy that can also sample, by means of these further arrays."""
        return type(self)(self.spec | {"actions": "greedy"}, self.arrays | arrays)

    def build(self) -> Any:
        """Return the `Policy` that acts by this description."""
        if self.spec.get("kind") not in registry.POLICIES:
            raise InputError(f"Unknown kind of policy '{self.spec.get('kind')}'. Upgrade rlbench.")
        return registry.load(registry.POLICIES[self.spec["kind"]])(self)

    def check_fits(self, info: EnvInfo, key: str, *, rescaled: bool = False) -> None:
        """Refuse an environment that this policy cannot play in.

        A policy that is `rescaled` gives only its weights, so the bounds of its actions may differ.
        """
        for name in ("observation_space", "action_space"):
            own = spaces.from_json(self.spec[name])
            other = getattr(info, name)
            if spaces.layout(own) != spaces.layout(other):
                raise InputError(
                    f"{key}: the policy was made for the {name.replace('_', ' ')} {own}, "
                    f"and this environment has {other}."
                )
        actions = spaces.from_json(self.spec["action_space"])
        if not rescaled and not spaces.lies_within(actions, info.action_space):
            raise InputError(
                f"{key}: the policy takes actions in {actions}, and this environment allows only "
                f"{info.action_space}. Add a wrapper to env.wrappers that clips or rescales them, "
                "or train on from the policy with model.init_from."
            )
