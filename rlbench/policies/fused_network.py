"""A `NetworkPolicy` in the fused loop: normalise, run the network, and choose the actions."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from rlbench.envs.native.seats import Seats
from rlbench.kernels import simd
from rlbench.kernels.calls import Address, Floats2, Floats3, Table, call, callback, unpack
from rlbench.kernels.records import lowest, routine
from rlbench.policies.actions import ActionMap
from rlbench.policies.fused import FusedPolicy, Noise, Window
from rlbench.policies.fused_head import NO_STEPS, Head, choose_actions, make_head
from rlbench.policies.normaliser import (
    CLIP,
    DISTANCE,
    SHIFT,
    SQUARE,
    Normaliser,
    Scaling,
    Strays,
    keep_stray,
)
from rlbench.policies.wires import CompiledNetwork, Wires

# The columns of a feature's numbers. The centre is the sum of two float32, to keep its digits.
CENTRE, CENTRE_REST, SCALE, LIMIT, REACH = range(5)


class Source(Protocol):
    """What is compiled of a `NetworkPolicy`, beside its network."""

    scaling: Scaling
    normaliser: Normaliser | None
    to_actions: ActionMap
    noisy: bool

    def draw_noise(self, lanes: np.ndarray, steps: int) -> Noise: ...

    def extras(self, outputs: np.ndarray, noise: Noise) -> dict[str, Any]: ...


class Sensing(NamedTuple):
    """What turns observations into inputs, and gathers their statistics if `sums` has room."""

    features: Floats2
    sums: Floats3
    strays: Strays


class _Acting(NamedTuple):
    """The arguments of `_act`."""

    seats: Seats
    sensing: Sensing
    wires: Wires
    forward: Address
    head: Head


class FusedNetwork(FusedPolicy):
    """The compiled form of a policy whose network is a `CompiledNetwork`."""

    def __init__(
        self,
        policy: Source,
        network: CompiledNetwork,
        seats: Seats,
        window: Window,
        first: np.ndarray,
    ) -> None:
        packs = len(seats.observations)
        lanes = len(network.members)
        self._policy = policy
        self._steps = window.steps
        self._noise = Noise()
        if policy.noisy:  # Noise for no lanes shows which of its parts the policy uses.
            shape = lanes, window.steps, policy.to_actions.size
            parts = policy.draw_noise(np.arange(0), 1)
            self._noise = parts.map(lambda _: np.zeros(shape, np.float32))
        self._outputs = NO_STEPS
        if window.recorded:
            self._outputs = np.empty((lanes, window.steps, network.outputs), np.float32)

        inputs = simd.aligned_zeros(seats.observations.shape)
        outputs = simd.aligned_zeros((packs, network.outputs, simd.WIDTH))
        wires = Wires(inputs, outputs, seats.lanes, packed=True)
        forward = network.bind(wires)
        sensing = _sensing(policy, packs, first)
        head = make_head(
            policy.to_actions,
            wires,
            seats.actions,
            window,
            squash=not network.bounded,
            noise=self._noise,
            record=self._outputs,
        )
        arguments = _Acting(seats, sensing, wires, forward.address, head)
        super().__init__(_act.bind(arguments, forward), packs)
        self.memory = network.state.view(np.uint8)
        if policy.normaliser:
            self.sums = sensing.sums
            self.lane_sums = policy.normaliser.sums.reshape(lanes, -1)

    def open_window(self, lanes: np.ndarray) -> None:
        if self._policy.noisy:
            drawn = self._policy.draw_noise(lanes, self._steps)
            for own, part in zip(self._noise, drawn, strict=True):
                if own is not None:
                    own[lanes] = part

    def extras(self, pick: Callable[[np.ndarray], np.ndarray]) -> dict[str, Any]:
        return self._policy.extras(pick(self._outputs), self._noise.map(pick))


def _sensing(policy: Source, packs: int, first: np.ndarray) -> Sensing:
    size = len(first)
    features = np.zeros((size, 5), np.float32)
    centre = policy.scaling.get("input_mean", np.zeros(size))
    scale = policy.scaling.get("input_scale", np.ones(size))
    sums = np.zeros((packs, 0, simd.WIDTH), np.float32)
    strays = Strays.empty(0, 0)
    if normaliser := policy.normaliser:
        # This differs from the mean only where the scale is 0.
        centre = normaliser.centre(first)
        features[:, REACH] = normaliser.reach
        sums = simd.aligned_zeros((packs, 3 * size, simd.WIDTH))
        strays = normaliser.strays
    features[:, CENTRE] = centre
    features[:, CENTRE_REST] = centre - features[:, CENTRE]
    features[:, SCALE] = np.minimum(scale, np.finfo(np.float32).max)
    features[:, LIMIT] = CLIP if "input_mean" in policy.scaling else np.inf
    return Sensing(features, sums, strays)


@routine
def _sense(own: _Acting, pack: int, rows: int) -> None:
    """Write a pack's inputs, and add its observations to the statistics."""
    sensing = own.sensing
    size = len(sensing.features)
    for i in range(size):
        feature = sensing.features[i]
        offset = (pack * size + i) * simd.WIDTH
        shift = simd.load(own.seats.observations, offset) - feature[CENTRE] - feature[CENTRE_REST]
        limit = feature[LIMIT]
        simd.store(own.wires.inputs, offset, simd.clip(shift * feature[SCALE], -limit, limit))
        if not sensing.sums.shape[1]:
            continue

        near = abs(shift) <= feature[REACH]
        shift = simd.select(near, shift, 0.0)
        for kind, term in ((SHIFT, shift), (SQUARE, shift * shift), (DISTANCE, abs(shift))):
            at = ((3 * pack + kind) * size + i) * simd.WIDTH
            simd.store(sensing.sums, at, simd.load(sensing.sums, at) + term)
        far = ~simd.bits(near) & ((1 << rows) - 1)
        while far:
            seat = lowest(far)
            lane = own.seats.lanes[pack * simd.WIDTH + seat]
            keep_stray(sensing.strays, lane, i, own.seats.observations[pack, i, seat])
            far &= far - 1


@callback
def _act(table: Table, count: int) -> None:
    own = unpack(table, _Acting)
    for first in range(0, count, simd.WIDTH):
        _sense(own, first // simd.WIDTH, min(simd.WIDTH, count - first))
    call(own.forward, count)
    choose_actions(own.head, count)
