"""Generic image reduction: area-averaged resizing, and grey."""

import functools

import numpy as np

from rlbench.envs.batch import View
from rlbench.envs.spaces import LUMA
from rlbench.kernels.jit import kernel


def channels(shape: tuple[int, ...], view: View) -> int:
    """Return how many channels a reduced frame has."""
    return 1 if view.grey or len(shape) == 2 else shape[2]


def reduce_frames(frames: np.ndarray, view: View) -> np.ndarray:
    """Return bytes of shape (frames, size, size, channels), from bytes of any image shape."""
    frames = frames.reshape(*frames.shape[:3], -1)
    _, height, width, depth = frames.shape
    if height == width == view.size and (depth == 1 or not view.grey):
        return frames
    if 2 * height == 2 * width == 3 * view.size and (depth == 1 or not view.grey):
        return _shrink_by_a_third(np.ascontiguousarray(frames))
    planes = frames.astype(np.float32).transpose(0, 3, 1, 2)
    planes = averaging(height, view.size) @ planes @ averaging(width, view.size).T
    if view.grey:
        weights = LUMA if depth == 3 else np.full(depth, 1 / depth, np.float32)
        planes = (planes * weights[:, None, None]).sum(axis=1, keepdims=True)
    return np.ascontiguousarray((planes + 0.5).transpose(0, 2, 3, 1), dtype=np.uint8)


@functools.cache
def averaging(before: int, after: int) -> np.ndarray:
    """Return the share that each old pixel has in each new one."""
    edges = np.linspace(0, before, after + 1)[:, None]
    pixel = np.arange(before)
    overlap = np.minimum(edges[1:], pixel + 1) - np.maximum(edges[:-1], pixel)
    shares: np.ndarray = (overlap.clip(0) * after / before).astype(np.float32)
    return shares


@kernel
def _shrink_by_a_third(frames: np.ndarray) -> np.ndarray:
    """Return the bytes of the general way, which takes nearly as long as the paper's encoder."""
    count, before, _, depth = frames.shape
    after = before // 3 * 2
    lines = frames.reshape(count * before, before * depth)
    small = np.empty((count * after, after * depth), np.uint8)
    mixed = np.empty(before * depth, np.uint32)
    # Of each three pixels, an outer one counts twice as much as the middle one that they share.
    column = np.arange(after * depth) // depth
    outers = (column * 3 + 1) // 2 * depth + np.arange(after * depth) % depth
    middles = outers + np.where(column % 2, -depth, depth)
    for row in range(len(small)):
        outer = lines[(row * 3 + 1) // 2]
        middle = lines[row // 2 * 3 + 1]
        for at in range(len(mixed)):
            mixed[at] = 2 * outer[at] + middle[at]
        for at in range(small.shape[1]):
            small[row, at] = (2 * mixed[outers[at]] + mixed[middles[at]] + 4) // 9
    return small.reshape(count, after, after, depth)
