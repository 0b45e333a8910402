"""A `NetworkPolicy` in the fused loop: normalise, run the network, and choose the actions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from gymnasium.spaces import Box

from rlbench.envs.native.seats import Seats, locate
from rlbench.kernels import simd
from rlbench.kernels.calls import Address, Floats2, Floats3, Table, call, callback, unpack
from rlbench.kernels.records import lowest, routine
from rlbench.policies.actions import ActionMap
from rlbench.policies.distributions import LOG_STD_MAX, LOG_STD_MIN, LOG_STD_START
from rlbench.policies.fused import FusedPolicy, Noise, Window
from rlbench.policies.normaliser import CLIP, DISTANCE, SHIFT, SQUARE, Strays, keep_stray
from rlbench.policies.wires import CompiledNetwork, Wires

if TYPE_CHECKING:
    from rlbench.policies.network import NetworkPolicy

# The columns of a feature's numbers. The centre is the sum of two float32, to keep its digits.
CENTRE, CENTRE_REST, SCALE, LIMIT, REACH = range(5)
REST, STRETCH, LOW, HIGH = range(4)  # the columns of an action's range
NO_STEPS = np.zeros((0, 0, 0), np.float32)


class Sensing(NamedTuple):
    """What turns observations into inputs, and gathers their statistics if `sums` has room."""

    features: Floats2
    sums: Floats3
    strays: Strays


class Head(NamedTuple):
    """What turns outputs into actions. An array that is not used is empty."""

    size: int  # of the outputs that stand for actions
    ranges: Floats2  # of a Box, as in `ActionMap`, with a row for each action
    squash: bool
    before: Floats3  # These four are a window's `Noise`.
    scaled: Floats3
    kept: Floats3
    after: Floats3
    outputs: Floats3  # the record of a window
    scratch: Floats2


class _Acting(NamedTuple):
    """The arguments of `_act`."""

    seats: Seats
    window: Window
    sensing: Sensing
    wires: Wires
    forward: Address
    head: Head


class FusedNetwork(FusedPolicy):
    """The compiled form of a policy whose network is a `CompiledNetwork`."""

    def __init__(
        self, policy: NetworkPolicy, seats: Seats, window: Window, first: np.ndarray
    ) -> None:
        network = cast(CompiledNetwork, policy.network)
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
        head = _head(policy.to_actions, not policy.network.bounded, self._noise, self._outputs)
        arguments = _Acting(seats, window, sensing, wires, forward.address, head)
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


def _sensing(policy: NetworkPolicy, packs: int, first: np.ndarray) -> Sensing:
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


def _head(to_actions: ActionMap, squash: bool, noise: Noise, outputs: np.ndarray) -> Head:
    is_box = isinstance(to_actions.space, Box)
    ranges = to_actions.ranges.T if is_box else np.zeros((0, 4))
    before, scaled, kept, after = (NO_STEPS if part is None else part for part in noise)
    return Head(
        size=to_actions.size,
        ranges=np.ascontiguousarray(ranges, np.float32),
        squash=squash and is_box,
        before=before,
        scaled=scaled,
        kept=kept,
        after=after,
        outputs=outputs,
        scratch=simd.aligned_zeros((1, simd.WIDTH)),
    )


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


@routine
def _noise(own: _Acting, noise: np.ndarray, pack: int, rows: int, output: int) -> simd.Vector:
    """Return the present step's noise on one output, for each seat of a pack."""
    time = np.uint64(own.window.time[0])
    for seat in range(rows):
        lane = np.uint64(own.seats.lanes[np.uint64(pack * simd.WIDTH + seat)])
        own.head.scratch[0, seat] = noise[lane, time, output]
    return simd.load(own.head.scratch, 0)


@routine
def _deviation(own: _Acting, pack: int, rows: int, output: int) -> simd.Vector:
    """Return σ, as `SquashedGaussian` reads it from the outputs."""
    for seat in range(rows):
        log_std = own.wires.outputs[pack, own.head.size + output, seat] + LOG_STD_START
        own.head.scratch[0, seat] = math.exp(min(max(log_std, LOG_STD_MIN), LOG_STD_MAX))
    return simd.load(own.head.scratch, 0)


@routine
def _drawn(own: _Acting, pack: int, rows: int, output: int) -> simd.Vector:
    """Return one output under the formula of `Noise`."""
    head = own.head
    value = simd.load(own.wires.outputs, (pack * own.wires.outputs.shape[1] + output) * simd.WIDTH)
    if len(head.before):
        value += _noise(own, head.before, pack, rows, output)
    if len(head.scaled):
        value += _deviation(own, pack, rows, output) * _noise(own, head.scaled, pack, rows, output)
    if head.squash:
        half = simd.tanh(value * 0.5)  # The series is far more exact at half the argument.
        value = (half + half) / (half * half + 1.0)
    if len(head.kept):
        value *= _noise(own, head.kept, pack, rows, output)
    if len(head.after):
        value += _noise(own, head.after, pack, rows, output)
    return value


@routine
def _choose(own: _Acting, pack: int, rows: int) -> None:
    """Write a pack's actions, as `ActionMap` gives them."""
    head = own.head
    is_box = len(head.ranges) > 0
    best = simd.splat(-np.inf)
    choice = simd.splat(0.0)
    for output in range(head.size):
        value = _drawn(own, pack, rows, output)
        if is_box:
            span = head.ranges[output]
            action = simd.clip(span[REST] + span[STRETCH] * value, span[LOW], span[HIGH])
            simd.store(own.seats.actions, (pack * head.size + output) * simd.WIDTH, action)
        else:
            value = simd.select(value <= np.inf, value, np.inf)  # NaN counts as largest.
            choice = simd.select(value > best, output, choice)
            best = max(best, value)
    if not is_box:
        simd.store(own.seats.actions, pack * simd.WIDTH, choice)


@callback
def _act(table: Table, count: int) -> None:
    own = unpack(table, _Acting)
    for first in range(0, count, simd.WIDTH):
        _sense(own, first // simd.WIDTH, min(simd.WIDTH, count - first))
    call(own.forward, count)
    for first in range(0, count, simd.WIDTH):
        _choose(own, first // simd.WIDTH, min(simd.WIDTH, count - first))

    for place in range(count if own.window.recorded else 0):
        pack, seat = locate(place)
        record = own.head.outputs[own.seats.lanes[place], own.window.time[0]]
        for output in range(len(record)):
            record[output] = own.wires.outputs[pack, output, seat]
