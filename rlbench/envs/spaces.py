"""Batches of values from Gymnasium spaces: stacking, flattening, and spaces as JSON."""

import functools
import json
import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple, flatdim

from rlbench.envs.batch import Batch
from rlbench.errors import MismatchError

T = TypeVar("T")
Path = tuple[str | int, ...]

LEAVES = (Box, Discrete, MultiDiscrete, MultiBinary)
LARGEST = 1e30  # of a network's inputs, with room in a float32 for sums of them
LARGEST_DOUBLE = 1e100  # of what is kept as a float64, with room for sums of squares
NO_BOUND = 1e15  # A bound this large, such as the largest float32, stands for infinity.
LARGEST_GRID = 8  # An image of at most this many cells a side is a grid of symbols.
LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)


def check_observable(space: Space[Any]) -> None:
    """Refuse observations that no network can take."""
    for _, leaf in leaves(space):
        if not isinstance(leaf, LEAVES):
            raise MismatchError(
                f"env: observations of type {type(leaf).__name__} have no fixed size. "
                "Add a wrapper to env.wrappers that turns them into arrays."
            )


def is_image(space: Space[Any]) -> bool:
    """Return whether a space is bytes of shape (height, width), with up to 4 channels last."""
    if not isinstance(space, Box) or space.dtype != np.uint8 or len(space.shape) not in (2, 3):
        return False
    return min(space.shape[:2]) >= 5 and space.shape[2:] <= (4,)


def is_picture(space: Space[Any]) -> bool:
    """Return whether a space is an image that is large enough to show a scene."""
    return is_image(space) and min((space.shape or ())[:2]) > LARGEST_GRID


def holds_pixels(space: Space[Any]) -> bool:
    """Return whether a space is a grid of bytes or bits, with channels anywhere, or a stack."""
    small = isinstance(space, MultiBinary) or space.dtype in (np.uint8, np.bool_)
    return small and image_shape(space) is not None


def shortest_side(space: Space[Any]) -> int:
    """Return the lesser of a grid's height and width, or 0 if the space is no grid."""
    shape = image_shape(space) or [0]
    return min(shape[1:3] if len(shape) == 4 else shape[:2])


def bounded(space: Box) -> np.ndarray:
    """Return for each flat number of a Box whether it has two bounds that are meant as such."""
    limit = np.iinfo(np.int32).max if space.dtype.kind in "iu" else NO_BOUND
    largest = np.maximum(abs(space.low.astype(float)), abs(space.high.astype(float)))
    return np.ravel(largest < limit)


def precision(space: Space[Any]) -> type[np.floating[Any]]:
    """Return the smallest float type that holds every digit of a space's values."""
    types = [leaf.dtype for _, leaf in leaves(space) if isinstance(leaf, Box)]
    return np.float32 if all(np.can_cast(own, np.float32) for own in types) else np.float64


def image_shape(space: Space[Any]) -> list[int] | None:
    """Return how convolutions read a space: [height, width, channels], after any planes.

    Planes are channels that come first, or stacked frames. None if it is no grid.
    """
    shape = list(space.shape or ())
    if not isinstance(space, Box | MultiBinary) or len(shape) not in (2, 3, 4):
        return None
    if len(shape) == 3 and not is_image(space):
        channels_last = shape[0] == shape[1] or (shape[2] < shape[0] and shape[1] != shape[2])
        shape = shape if channels_last else [*shape, 1]
    return shape if min(shape[1:3] if len(shape) == 4 else shape[:2]) >= 5 else None


def leaves(space: Space[Any], path: Path = ()) -> list[tuple[Path, Space[Any]]]:
    """Return the spaces inside Dicts and Tuples with their keys, in the order of `flatten`."""
    if not isinstance(space, Dict | Tuple):
        return [(path, space)]
    parts: Any = space.items() if isinstance(space, Dict) else enumerate(space)
    return [leaf for key, part in parts for leaf in leaves(part, (*path, key))]


def columns(space: Space[Any]) -> list[tuple[Path, Space[Any], slice]]:
    """Return the `leaves` of a space, each with its place among the flat inputs."""
    found = []
    start = 0
    for path, leaf in leaves(space):
        end = start + flatdim(leaf)
        found.append((path, leaf, slice(start, end)))
        start = end
    return found


def part_at(batch: Batch, path: Path) -> Any:
    """Return the array of a nested batch that these keys lead to."""
    return functools.reduce(operator.getitem, path, batch)


def images(space: Space[Any]) -> list[tuple[int, list[int]]]:
    """Return where each grid of a space begins among the flat inputs, and its `image_shape`."""
    return [(own.start, shape) for _, leaf, own in columns(space) if (shape := image_shape(leaf))]


def choices(space: Space[Any]) -> int:
    """Return how many entries an action mask has, or 0 if the space takes none."""
    return flatdim(space) if isinstance(space, Discrete | MultiDiscrete) else 0


def options(space: Space[Any]) -> np.ndarray:
    """Return how many options each choice of a Discrete or MultiDiscrete space has."""
    assert isinstance(space, Discrete | MultiDiscrete)
    return np.ravel(space.n if isinstance(space, Discrete) else space.nvec).astype(int)


def layout(space: Space[Any]) -> Any:
    """Return what is equal for spaces that a network can take alike: all but their bounds."""
    if isinstance(space, Dict):
        return {key: layout(part) for key, part in space.items()}
    if isinstance(space, Tuple):
        return [layout(part) for part in space]
    return space.shape if isinstance(space, Box) else to_json(space)


def lies_within(inner: Space[Any], outer: Space[Any]) -> bool:
    """Return whether all values of one space belong to another, which has the same `layout`."""
    outers = dict(leaves(outer))
    for path, own in leaves(inner):
        other = outers[path]
        if isinstance(own, Box) and isinstance(other, Box):
            if own.dtype.kind == "f" and other.dtype.kind != "f":
                return False
            if (own.low < other.low).any() or (own.high > other.high).any():
                return False
    return True


def map_batch(function: Callable[..., Any], *batches: Batch) -> Batch:
    """Apply a function to the corresponding arrays of equally nested batches."""
    first = batches[0]
    if isinstance(first, dict):
        return {key: map_batch(function, *(b[key] for b in batches)) for key in first}
    if isinstance(first, tuple):
        return tuple(map_batch(function, *parts) for parts in zip(*batches, strict=True))
    return function(*batches)


def take(batch: Batch, rows: Any) -> Batch:
    """Return these rows of every array of a batch."""
    return map_batch(lambda array: array[rows], batch)


def put(batch: Batch, rows: Any, values: Batch) -> None:
    """Overwrite these rows of every array of a batch."""
    map_batch(lambda array, new: array.__setitem__(rows, new), batch, values)


def concatenate(batches: Sequence[Batch]) -> Batch:
    """Return the rows of equally nested batches as one batch."""
    return map_batch(lambda *arrays: np.concatenate(arrays), *batches)


def stack(space: Space[Any], values: Sequence[Any]) -> Batch:
    """Return single values of a space as a batch."""
    if isinstance(space, Dict):
        return {key: stack(part, [v[key] for v in values]) for key, part in space.items()}
    if isinstance(space, Tuple):
        return tuple(stack(part, [v[i] for v in values]) for i, part in enumerate(space))
    batch = np.array(values, dtype=space.dtype)
    if batch.shape[1:] != space.shape:
        if batch[0].size != np.prod(space.shape or ()):
            raise ValueError(f"Got a value of shape {batch.shape[1:]} for the space {space}.")
        batch = batch.reshape(len(values), *(space.shape or ()))
    return batch


def flatten(space: Space[Any], batch: Batch, dtype: type = np.float32) -> np.ndarray:
    """Return rows of `gymnasium.spaces.flatdim(space)` floats: choices one-hot, bytes over 255."""
    if isinstance(space, Box | MultiBinary):
        rows = rounded(batch, dtype).reshape(len(batch), -1)
        return rows / np.float32(255) if space.dtype == np.uint8 else rows
    if isinstance(space, Discrete):
        rows = np.zeros((len(batch), space.n), dtype=dtype)
        rows[np.arange(len(batch)), batch.reshape(-1) - space.start] = 1
        return rows
    if isinstance(space, MultiDiscrete):
        sizes = options(space)
        hot = (batch - space.start).reshape(len(batch), -1) + (np.cumsum(sizes) - sizes)
        rows = np.zeros((len(batch), sizes.sum()), dtype=dtype)
        np.put_along_axis(rows, hot, 1.0, axis=1)
        return rows
    assert isinstance(space, Dict | Tuple)
    parts: Any = space.items() if isinstance(space, Dict) else enumerate(space)
    return np.concatenate([flatten(part, batch[key], dtype) for key, part in parts], axis=1)


def rounded(array: np.ndarray, dtype: type) -> np.ndarray:
    """Return a contiguous array of this float type, in which what was finite still is."""
    if array.dtype == np.float64:
        limit = LARGEST if dtype is np.float32 else LARGEST_DOUBLE
        array = np.minimum(np.maximum(array, -limit), limit)
    return np.ascontiguousarray(array, dtype=dtype)


def finite_rows(batch: Batch) -> Any:
    """Return True if all is finite, and else a mask of the rows that are."""
    if isinstance(batch, np.ndarray):
        if batch.dtype.kind != "f" or np.count_nonzero(np.isfinite(batch)) == batch.size:
            return True
        return np.isfinite(batch).reshape(len(batch), -1).all(axis=1)
    finite = True
    for part in batch.values() if isinstance(batch, dict) else batch:
        finite = finite & finite_rows(part)
    return finite


def to_json(space: Space[Any]) -> dict[str, Any]:
    """Return a space as plain data, for a policy file."""
    if isinstance(space, Dict):
        return {"type": "Dict", "parts": [[key, to_json(part)] for key, part in space.items()]}
    if isinstance(space, Tuple):
        return {"type": "Tuple", "parts": [to_json(part) for part in space]}
    if isinstance(space, Box):
        bounds = {"low": _bound(space.low), "high": _bound(space.high)}
        return {"type": "Box", "shape": list(space.shape), "dtype": str(space.dtype), **bounds}
    if isinstance(space, Discrete):
        return {"type": "Discrete", "n": int(space.n), "start": int(space.start)}
    if isinstance(space, MultiDiscrete):
        return {"type": "MultiDiscrete", "n": space.nvec.tolist(), "start": space.start.tolist()}
    assert isinstance(space, MultiBinary)
    return {"type": "MultiBinary", "n": np.array(space.n).tolist()}


def from_json(data: dict[str, Any]) -> Space[Any]:
    """Return the space that `to_json` described."""
    match data["type"]:
        case "Dict":
            return Dict([(key, from_json(part)) for key, part in data["parts"]])
        case "Tuple":
            return Tuple([from_json(part) for part in data["parts"]])
        case "Box":
            shape = tuple(data["shape"])
            dtype = np.dtype(data["dtype"])
            low, high = (
                np.resize(np.array(data[side], dtype=object).astype(dtype), shape)
                for side in ("low", "high")
            )
            return Box(low, high, shape, dtype.type)
        case "Discrete":
            return Discrete(data["n"], start=data["start"])
        case "MultiDiscrete":
            return MultiDiscrete(data["n"], start=data["start"])
    return MultiBinary(data["n"])


def derived(make: Callable[..., T], data: dict[str, Any], *arguments: Hashable) -> T:
    """Return `make(from_json(data), *arguments)`, which is kept, and so must never be changed.

    Every task builds its policy anew, and making a space takes as long as a thousand steps.
    """
    result: T = _derived(make, json.dumps(data), *arguments)
    return result


@functools.lru_cache(16)
def _derived(make: Callable[..., Any], text: str, *arguments: Hashable) -> Any:
    return make(from_json(json.loads(text)), *arguments)


def _bound(array: np.ndarray) -> list[Any]:
    """Return one value if all are equal. Infinities become strings, since JSON has none."""
    values = array.ravel()[: 1 if (array == array.flat[0]).all() else None].tolist()
    return [value if np.isfinite(value) else str(value) for value in values]
