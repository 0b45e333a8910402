"""Generic image reduction: area-averaged resizing, and grey."""

import functools

import numpy as np

from rlbench.envs.batch import View
from rlbench.envs.spaces import LUMA


def channels(shape: tuple[int, ...], view: View) -> int:
    return 1 if view.grey or len(shape) == 2 else shape[2]


def reduce_frames(frames: np.ndarray, view: View) -> np.ndarray:
    """Bytes of shape (frames, size, size, channels), from bytes of any image shape."""
    frames = frames.reshape(*frames.shape[:3], -1)
    _, height, width, depth = frames.shape
    if height == width == view.size and (depth == 1 or not view.grey):
        return frames
    planes = frames.astype(np.float32).transpose(0, 3, 1, 2)
    planes = _averaging(height, view.size) @ planes @ _averaging(width, view.size).T
    if view.grey:
        weights = LUMA if depth == 3 else np.full(depth, 1 / depth, np.float32)
        planes = (planes * weights[:, None, None]).sum(axis=1, keepdims=True)
    return np.ascontiguousarray((planes + 0.5).transpose(0, 2, 3, 1), dtype=np.uint8)


@functools.cache
def _averaging(before: int, after: int) -> np.ndarray:
    """The share that each old pixel has in each new one."""
    edges = np.linspace(0, before, after + 1)[:, None]
    pixel = np.arange(before)
    overlap = np.minimum(edges[1:], pixel + 1) - np.maximum(edges[:-1], pixel)
    shares: np.ndarray = (overlap.clip(0) * after / before).astype(np.float32)
    return shares
