"""Images in the replay, each frame once.

A column of frames holds references to `bytes`. So a step shares its next frame with the step after
it, a stack shares its frames with its neighbours, and a frame is freed with its last row.
"""

import itertools

import numpy as np

Columns = dict[str, np.ndarray]
NAMES = ("frames", "next_frames")


def cut(pixels: np.ndarray, sizes: list[int], known: dict[bytes, bytes]) -> np.ndarray:
    """A (rows, frames) column from rows of bytes. Equal frames become one, through `known`."""
    spans = list(itertools.pairwise([0, *itertools.accumulate(sizes)]))
    frames = (row[start:end].tobytes() for row in pixels for start, end in spans)
    column = np.fromiter((known.setdefault(frame, frame) for frame in frames), object)
    return column.reshape(len(pixels), len(sizes))


def pixels_of(column: np.ndarray) -> np.ndarray:
    return np.frombuffer(b"".join(column.flat), np.uint8).reshape(len(column), -1)


def packed(columns: Columns) -> Columns:
    """As plain arrays for a checkpoint: the distinct frames end to end, and numbers for them."""
    if NAMES[0] not in columns:
        return columns
    numbers: dict[bytes, int] = {}
    number = np.vectorize(lambda frame: numbers.setdefault(frame, len(numbers)), [np.int64])
    return (
        columns
        | {name: number(columns[name]) for name in NAMES}
        | {"frame_bytes": np.frombuffer(b"".join(numbers), np.uint8)}
        | {"frame_sizes": np.fromiter(map(len, numbers), np.int64)}
    )


def unpacked(columns: Columns) -> Columns:
    if "frame_bytes" not in columns:
        return columns
    columns = dict(columns)
    parts = np.split(columns.pop("frame_bytes"), columns.pop("frame_sizes").cumsum()[:-1])
    frames = np.fromiter((part.tobytes() for part in parts), object)
    return columns | {name: frames[columns[name]] for name in NAMES}
