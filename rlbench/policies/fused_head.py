"""From a network's outputs to actions in the fused loop, with any noise and record."""

import math
from typing import NamedTuple

import numpy as np
from gymnasium.spaces import Box

from rlbench.envs.native.seats import locate
from rlbench.kernels import simd
from rlbench.kernels.calls import Floats2, Floats3, Ints
from rlbench.kernels.records import routine
from rlbench.policies.actions import ActionMap
from rlbench.policies.distributions import LOG_STD_MAX, LOG_STD_MIN, LOG_STD_START
from rlbench.policies.fused import Noise, Window
from rlbench.policies.wires import Wires

REST, STRETCH, LOW, HIGH = range(4)  # the columns of an action's range
NO_STEPS = np.zeros((0, 0, 0), np.float32)
NO_NOISE = Noise()


class Head(NamedTuple):
    """What turns outputs into actions. An array that is not used is empty."""

    outputs: Floats3  # (packs, numbers, 16), as are the actions
    actions: Floats3
    lanes: Ints  # of each row
    time: Ints  # the window's
    size: int  # of the outputs that stand for actions
    ranges: Floats2  # of a Box, as in `ActionMap`, with a row for each action
    squash: bool
    before: Floats3  # These four are a window's `Noise`.
    scaled: Floats3
    kept: Floats3
    after: Floats3
    record: Floats3  # the outputs of a window, as (lanes, steps, numbers)
    scratch: Floats2


def make_head(
    to_actions: ActionMap,
    wires: Wires,
    actions: np.ndarray,
    window: Window,
    *,
    squash: bool = True,
    noise: Noise = NO_NOISE,
    record: np.ndarray = NO_STEPS,
) -> Head:
    """Return the head that reads the outputs of packed wires, and writes these actions."""
    is_box = isinstance(to_actions.space, Box)
    ranges = to_actions.ranges.T if is_box else np.zeros((0, 4))
    before, scaled, kept, after = (NO_STEPS if part is None else part for part in noise)
    return Head(
        outputs=wires.outputs,
        actions=actions,
        lanes=wires.lanes,
        time=window.time,
        size=to_actions.size,
        ranges=np.ascontiguousarray(ranges, np.float32),
        squash=squash and is_box,
        before=before,
        scaled=scaled,
        kept=kept,
        after=after,
        record=record,
        scratch=simd.aligned_zeros((1, simd.WIDTH)),
    )


@routine
def _noise(head: Head, noise: np.ndarray, pack: int, rows: int, output: int) -> simd.Vector:
    """Return the present step's noise on one output, for each seat of a pack."""
    time = np.uint64(head.time[0])
    for seat in range(rows):
        lane = np.uint64(head.lanes[np.uint64(pack * simd.WIDTH + seat)])
        head.scratch[0, seat] = noise[lane, time, output]
    return simd.load(head.scratch, 0)


@routine
def _deviation(head: Head, pack: int, rows: int, output: int) -> simd.Vector:
    """Return σ, as `SquashedGaussian` reads it from the outputs."""
    for seat in range(rows):
        log_std = head.outputs[pack, head.size + output, seat] + LOG_STD_START
        head.scratch[0, seat] = math.exp(min(max(log_std, LOG_STD_MIN), LOG_STD_MAX))
    return simd.load(head.scratch, 0)


@routine
def _drawn(head: Head, pack: int, rows: int, output: int) -> simd.Vector:
    """Return one output under the formula of `Noise`."""
    value = simd.load(head.outputs, (pack * head.outputs.shape[1] + output) * simd.WIDTH)
    if len(head.before):
        value += _noise(head, head.before, pack, rows, output)
    if len(head.scaled):
        value += _deviation(head, pack, rows, output) * _noise(
            head, head.scaled, pack, rows, output
        )
    if head.squash:
        half = simd.tanh(value * 0.5)  # The series is far more exact at half the argument.
        value = (half + half) / (half * half + 1.0)
    if len(head.kept):
        value *= _noise(head, head.kept, pack, rows, output)
    if len(head.after):
        value += _noise(head, head.after, pack, rows, output)
    return value


@routine
def _choose(head: Head, pack: int, rows: int) -> None:
    """Write a pack's actions, as `ActionMap` gives them."""
    is_box = len(head.ranges) > 0
    best = simd.splat(-np.inf)
    choice = simd.splat(0.0)
    for output in range(head.size):
        value = _drawn(head, pack, rows, output)
        if is_box:
            span = head.ranges[output]
            action = simd.clip(span[REST] + span[STRETCH] * value, span[LOW], span[HIGH])
            simd.store(head.actions, (pack * head.size + output) * simd.WIDTH, action)
        else:
            value = simd.select(value <= np.inf, value, np.inf)  # NaN counts as largest.
            choice = simd.select(value > best, output, choice)
            best = max(best, value)
    if not is_box:
        simd.store(head.actions, pack * simd.WIDTH, choice)


@routine
def choose_actions(head: Head, count: int) -> None:
    """Write the actions of the first so many rows, and add their outputs to any record."""
    for first in range(0, count, simd.WIDTH):
        _choose(head, first // simd.WIDTH, min(simd.WIDTH, count - first))

    for place in range(count if len(head.record) else 0):
        pack, seat = locate(place)
        record = head.record[head.lanes[place], head.time[0]]
        for output in range(len(record)):
            record[output] = head.outputs[pack, output, seat]
