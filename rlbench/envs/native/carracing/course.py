"""Tracks as the kernels read them: in groups of 16 edges, each inside a circle.

One vector tells which of 16 circles are near a point, and one more holds all of a group's edges.
Whatever is only padding is NaN, so it passes no test.
"""

import functools
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np

from rlbench.envs.native.carracing.track import make_track
from rlbench.kernels import simd
from rlbench.kernels.calls import Floats3
from rlbench.kernels.records import routine

QUADS = simd.WIDTH // 4  # tiles or kerbs in a group
PIECES = simd.WIDTH // 2 - 1  # straight pieces of road in a group, which two edges close

# The vectors of a group of tiles, which lie as (edges, tiles). Each edge begins at its corner, and
# A x + B y - C is the distance outside it.
A, B, C, CORNER_X, CORNER_Y = range(5)
# The vectors of a group of closed, anticlockwise outlines.
FROM_X, FROM_Y, TO_X, TO_Y, LAYER = range(5)
ROAD_LAYER, WHITE_LAYER, RED_LAYER = range(3)


class Groups(NamedTuple):
    """The groups of one kind, for some tracks."""

    circles: Floats3  # (tracks, x and y and radius, groups)
    vectors: Annotated[np.ndarray, np.float32, 4]  # (tracks, groups, 5, 16)


class Course(NamedTuple):
    """One track."""

    length: int  # in tiles
    start: tuple[float, float, float]  # x, y and heading
    tiles: Groups  # to touch
    outlines: Groups  # to draw


@functools.lru_cache(maxsize=1024)  # Validation comes back to hundreds, of 40 kB each.
def make_course(seed: int) -> Course:
    """Return the track of a seed. It must not be changed."""
    tiles = make_track(seed)
    start = tiles["x"][0], tiles["y"][0], tiles["heading"][0]
    numbers = _in_fours(np.dstack([tiles["edges"], tiles["corners"]]))
    touched = numbers.transpose(0, 3, 2, 1).reshape(len(numbers), -1, simd.WIDTH)
    drawn = np.concatenate([_road_outlines(tiles), _kerb_outlines(tiles)])
    return Course(
        length=len(tiles),
        start=start,
        tiles=_grouped(touched, touched[:, [CORNER_X, CORNER_Y]]),
        outlines=_grouped(drawn, drawn[:, [FROM_X, FROM_Y]]),
    )


def join(tracks: Sequence[Groups]) -> Groups:
    """Return the groups of single tracks as one table, with a row for each."""
    most = simd.padded(max(track.circles.shape[2] for track in tracks))
    circles = simd.aligned_zeros((len(tracks), 3, most))
    circles.fill(np.nan)
    vectors = simd.aligned_zeros((len(tracks), most, *tracks[0].vectors.shape[2:]))
    for row, track in enumerate(tracks):
        count = track.circles.shape[2]
        circles[row, :, :count] = track.circles[0]
        vectors[row, :count] = track.vectors[0]
    return Groups(circles, vectors)


@routine
def near(groups: Groups, track: int, first: int, x: float, y: float, reach: float) -> int:
    """Return a bit for each of the 16 groups from `first` that may come within reach of a point."""
    count = groups.circles.shape[2]
    at = 3 * track * count + first
    to_x = simd.load(groups.circles, at) - x
    to_y = simd.load(groups.circles, at + count) - y
    radius = simd.load(groups.circles, at + 2 * count) + reach
    found: int = simd.bits(to_x * to_x + to_y * to_y <= radius * radius)
    return found


@routine
def vector(groups: Groups, track: int, group: int, which: int) -> simd.Vector:
    """Return one of a group's vectors."""
    _, count, kinds, _ = groups.vectors.shape
    return simd.load(groups.vectors, ((track * count + group) * kinds + which) * simd.WIDTH)


def _grouped(vectors: np.ndarray, corners: np.ndarray) -> Groups:
    """Put a circle round each group, whose `corners` are (groups, x and y, 16)."""
    centres = (np.fmin.reduce(corners, axis=2) + np.fmax.reduce(corners, axis=2)) / 2
    squares = np.square(corners - centres[..., None]).sum(axis=1)
    circles = np.vstack([centres.T, np.sqrt(np.fmax.reduce(squares, axis=1))])
    return Groups(circles[None], vectors[None])


def _in_fours(quads: np.ndarray) -> np.ndarray:
    """Return (groups, quads, corners, numbers), from (quads, corners, numbers)."""
    padding = np.full((-len(quads) % QUADS, *quads.shape[1:]), np.nan)
    return np.concatenate([quads, padding], dtype=np.float32).reshape(-1, QUADS, *quads.shape[1:])


def _road_outlines(tiles: np.ndarray) -> np.ndarray:
    """Return stretches of road. A straight is one piece, however many tiles it has."""
    bends = abs(np.diff(tiles["heading"])) > 1e-9  # between each tile and the next
    ends = np.flatnonzero(np.r_[True, bends[:-1] | bends[1:], True])  # the last tile of each piece
    ends = np.r_[ends[-1], ends]
    firsts = np.arange(0, len(ends) - 1, PIECES)[:, None]
    stretches = ends[np.minimum(firsts + np.arange(PIECES + 1), len(ends) - 1)]
    corners = tiles["corners"]
    ring = np.concatenate([corners[stretches[:, ::-1], 0], corners[stretches, 3]], axis=1)
    layers = np.full_like(ring[..., :1], ROAD_LAYER)
    return np.dstack([ring, np.roll(ring, -1, axis=1), layers]).transpose(0, 2, 1)


def _kerb_outlines(tiles: np.ndarray) -> np.ndarray:
    places = np.flatnonzero(tiles["has_kerb"])
    corners = tiles["kerb"][places]
    layers = np.repeat(WHITE_LAYER + places % 2, 4).reshape(-1, 4, 1)
    edges = _in_fours(np.dstack([corners, np.roll(corners, -1, axis=1), layers]))
    return edges.reshape(-1, simd.WIDTH, edges.shape[-1]).transpose(0, 2, 1)
