"""The compact world model in the fused loop: a decision for each seat that is due one.

The other seats keep their actions, which repeats them.
"""

from typing import NamedTuple

import numpy as np

from rlbench.envs.native.seats import Seats, locate
from rlbench.kernels import simd
from rlbench.kernels.calls import Address, Floats, Floats2, Ints, Table, call, callback, unpack
from rlbench.kernels.records import routine
from rlbench.policies.actions import ActionMap
from rlbench.policies.fused import FusedPolicy, Window
from rlbench.policies.fused_head import Head, choose_actions, make_head
from rlbench.policies.wires import CompiledNetwork, Wires
from rlbench.policies.world_model.layers import DenseEncoder, Memory


class Parts(NamedTuple):
    """What a started policy decides with."""

    every: int  # steps from one decision to the next
    encoder: DenseEncoder
    lstm: Memory | None
    feature_mean: np.ndarray
    feature_scale: np.ndarray
    controller: CompiledNetwork
    to_actions: ActionMap


class _Remembering(NamedTuple):
    """The parts of a `Memory`. Without one, `h` has no columns."""

    h: Floats2
    inputs: Floats2
    lanes: Ints
    advance: Address


class _Acting(NamedTuple):
    """The arguments of `_act`. All that follows `due` has a row for each seat that is due."""

    seats: Seats
    every: int
    feature_mean: Floats
    feature_scale: Floats
    due: Ints
    first_layer: Address
    second_layer: Address
    codes: Floats2
    wires: Wires
    controller: Address
    head: Head
    memory: _Remembering


def fuse(policy: Parts, seats: Seats, window: Window) -> FusedPolicy:
    """Return the compiled form of a policy with a dense encoder, for whole episodes."""
    packs = len(seats.actions)
    due = np.zeros(len(seats.lanes), np.int64)
    encoding = policy.encoder.bind(seats.frames, due)
    wires = Wires(
        inputs=simd.aligned_zeros((packs, policy.controller.inputs, simd.WIDTH)),
        outputs=simd.aligned_zeros((packs, policy.controller.outputs, simd.WIDTH)),
        lanes=np.zeros_like(due),
        packed=True,
    )
    controller = policy.controller.bind(wires)
    nothing = np.zeros((0, 0), np.float32)
    memory = _Remembering(nothing, nothing, due[:0], Address(0, 0))
    if lstm := policy.lstm:
        memory = _Remembering(lstm.h, lstm.inputs, lstm.lanes, lstm.advance.address)
    acting = _Acting(
        seats=seats,
        every=policy.every,
        feature_mean=np.ascontiguousarray(policy.feature_mean, np.float32),
        feature_scale=np.ascontiguousarray(policy.feature_scale, np.float32),
        due=due,
        first_layer=encoding.first.address,
        second_layer=encoding.second.address,
        codes=encoding.codes,
        wires=wires,
        controller=controller.address,
        head=make_head(policy.to_actions, wires, simd.aligned_zeros(seats.actions.shape), window),
        memory=memory,
    )
    return FusedPolicy(_act.bind(acting, encoding, controller, lstm and lstm.advance), packs)


@routine
def _list_due(own: _Acting, count: int) -> int:
    """List the seats that decide at this step, and return how many there are."""
    rows = 0
    for place in range(count):
        if int(own.seats.ages[place]) % own.every == 0:
            own.due[rows] = place
            own.wires.lanes[rows] = own.seats.lanes[place]
            rows += 1
    return rows


@routine
def _write_features(own: _Acting, row: int, first: int, values: np.ndarray) -> None:
    """Give the controller some of one row's inputs, from the `first` on."""
    pack, seat = locate(row)
    for i in range(len(values)):
        at = np.uint64(first + i)
        feature = (values[i] - own.feature_mean[at]) * own.feature_scale[at]
        own.wires.inputs[pack, at, seat] = feature


@routine
def _write_memory_inputs(own: _Acting, row: int, latent: int) -> None:
    pack, seat = locate(row)
    inputs = own.memory.inputs[row]
    for i in range(latent):
        inputs[i] = own.codes[row, i]
    for i in range(own.head.size):
        inputs[latent + i] = own.head.actions[pack, i, seat]
    own.memory.lanes[row] = own.wires.lanes[row]


@callback
def _act(table: Table, count: int) -> None:
    own = unpack(table, _Acting)
    rows = _list_due(own, count)
    if not rows:
        return
    call(own.first_layer, rows)
    call(own.second_layer, rows)

    remembers = own.memory.h.shape[1] > 0
    latent = len(own.feature_mean) - own.memory.h.shape[1]
    for row in range(rows):
        _write_features(own, row, 0, own.codes[row, :latent])
        if remembers:
            _write_features(own, row, latent, own.memory.h[own.wires.lanes[row]])
    call(own.controller, rows)
    choose_actions(own.head, rows)

    for row in range(rows):
        own_pack, own_seat = locate(row)
        pack, seat = locate(own.due[row])
        for i in range(own.head.size):
            own.seats.actions[pack, i, seat] = own.head.actions[own_pack, i, own_seat]
        if remembers:
            _write_memory_inputs(own, row, latent)
    if remembers:
        call(own.memory.advance, rows)
