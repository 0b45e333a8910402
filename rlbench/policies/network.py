"""A policy around a network: observations flattened and normalised, outputs fitted to actions."""

from typing import Any, Protocol, cast

import numpy as np
from gymnasium.spaces import Box

from rlbench import registry
from rlbench.envs import spaces
from rlbench.envs.batch import Batch
from rlbench.envs.native.seats import Seats
from rlbench.policies.actions import ActionMap
from rlbench.policies.distributions import Distribution, SquashedGaussian, distribution_of
from rlbench.policies.episode_noise import EpisodeNoise
from rlbench.policies.features import Features, scaled, scaling_in
from rlbench.policies.fused import FusedPolicy, Noise, Window
from rlbench.policies.fused_network import FusedNetwork
from rlbench.policies.policy import Decision, Memory, Policy, PolicyData
from rlbench.policies.wires import CompiledNetwork


class Network(Protocol):
    """A population of networks from flat inputs to outputs, with a recurrent state per lane."""

    bounded: bool  # whether its outputs lie in [-1, 1] already

    def start(self, members: np.ndarray) -> None: ...

    def restart(self, lanes: np.ndarray) -> None: ...

    def memory(self) -> Memory:
        """Return the recurrent state itself, and no copy of it."""

    def __call__(self, inputs: np.ndarray, lanes: np.ndarray) -> np.ndarray: ...


class NetworkPolicy(Policy):
    """The policy of every single-agent model but the world model."""

    def __init__(self, data: PolicyData) -> None:
        self.scaling = scaling_in(data.arrays)
        self.features = spaces.derived(Features, data.spec["observation_space"])
        self.space = self.features.space
        one_sided = tuple(data.spec["one_sided_actions"])
        self.to_actions = spaces.derived(ActionMap, data.spec["action_space"], one_sided)
        spec = data.spec["network"]
        self.network: Network = registry.load(registry.NETWORKS[spec["type"]])(spec, data.arrays)
        self.sampled_from = sampling_distribution(data) if data.samples else None
        self.fusable = isinstance(self.network, CompiledNetwork) and not self.features.pictures
        self.noisy = data.samples

    def start(self, members: np.ndarray) -> None:
        self.network.start(members)
        if self.scaling:
            self.normaliser = self.features.normaliser(self.scaling, len(members))
        if self.sampled_from:
            self.noise = EpisodeNoise(len(members), (self.to_actions.size,))

    def restart(self, lanes: np.ndarray) -> None:
        self.network.restart(lanes)

    def seed_lanes(self, lanes: np.ndarray, seeds: np.ndarray) -> None:
        if self.sampled_from:
            self.noise.seed(lanes, seeds)

    def memory(self) -> Memory:
        return {name: state.copy() for name, state in self.network.memory().items()}

    def remember(self, memory: Memory) -> None:
        for name, state in self.network.memory().items():
            state[:] = memory[name]

    def outputs(self, observations: Batch, lanes: np.ndarray) -> np.ndarray:
        """Return the network's outputs for raw observations, perhaps with spare columns."""
        flat = self.features.flatten(observations)
        if self.normaliser:
            self.normaliser.gather(self.features.of(flat), lanes)
        return self.network(scaled(flat, self.scaling), lanes)

    def act(self, observations: Batch, lanes: np.ndarray) -> Decision:
        outputs = self.masked(self.outputs(observations, lanes), lanes)
        if self.sampled_from:
            if not isinstance(self.sampled_from, SquashedGaussian):
                outputs = outputs[:, : self.to_actions.size]  # A kernel may add spare columns.
            outputs = self.sampled_from.noisy(outputs, self.noise(lanes))
        return Decision(self.to_actions(outputs, squash=not self.network.bounded))

    def fuse(self, seats: Seats, window: Window, first: np.ndarray) -> FusedPolicy:
        return FusedNetwork(self, cast(CompiledNetwork, self.network), seats, window, first)

    def draw_noise(self, lanes: np.ndarray, steps: int) -> Noise:
        """Return the noise for the next steps of these lanes, if the policy is `noisy`."""
        normals = self.noise.many(lanes, steps)
        if self.sampled_from is None or isinstance(self.sampled_from, SquashedGaussian):
            return Noise(scaled=normals)
        return Noise(before=self.sampled_from.noisy(np.zeros_like(normals), normals))

    def extras(self, outputs: np.ndarray, noise: Noise) -> dict[str, Any]:
        """Return what a `Decision` holds beside the actions, for rows of outputs and noise."""
        return {}


class DrawingPolicy(NetworkPolicy):
    """A policy that draws its actions for a learner, from noise that is drawn beforehand.

    A subclass gives `draw_noise` and `decide`. The fused loop needs no more.
    """

    def __init__(self, policy: PolicyData, rng: np.random.Generator) -> None:
        super().__init__(policy)
        self.rng = rng
        self.size = self.to_actions.size
        self.noisy = True

    def decide(self, outputs: np.ndarray, noise: Noise, allowed: np.ndarray | None) -> Decision:
        """Return the actions by the formula of `Noise`, for rows that may have spare outputs."""
        raise NotImplementedError

    def act(self, observations: Batch, lanes: np.ndarray) -> Decision:
        outputs = self.outputs(observations, lanes)
        noise = self.draw_noise(lanes, 1).map(lambda part: part[:, 0])
        return self.decide(outputs, noise, None if self.allowed is None else self.allowed[lanes])

    def extras(self, outputs: np.ndarray, noise: Noise) -> dict[str, Any]:
        return self.decide(outputs, noise, None).extras or {}

    def normals(self, lanes: np.ndarray, steps: int) -> np.ndarray:
        """Return standard normal noise, as (lanes, steps, outputs). It is drawn step by step."""
        normals = self.rng.standard_normal((steps, len(lanes), self.size), np.float32)
        return normals.swapaxes(0, 1)


def sampling_distribution(data: PolicyData) -> Distribution | SquashedGaussian:
    """Return the distribution of a policy that can sample.

    The log deviations of continuous actions are the array `log_std`, or else further outputs.
    """
    space = spaces.derived(ActionMap, data.spec["action_space"]).space
    if isinstance(space, Box) and "log_std" not in data.arrays:
        return SquashedGaussian(space.low.size)
    return distribution_of(space, data.arrays.get("log_std", np.zeros(0)))
