"""Tracks: for a given seed, the same as Gymnasium's. Lengths are in world units."""

import functools
import math

import numpy as np

from rlbench.kernels.jit import kernel

CHECKPOINTS = 12
RADIUS = 150.0
PLAYFIELD = 2000 / 6  # half the side of the world
TILE_LENGTH = 3.5
HALF_WIDTH = 40 / 6
KERB_WIDTH = 8 / 6
MAX_TURN = 0.31  # radians per tile
KERB_RUN = 4  # tiles in a row that must bend one way to get a kerb
MAX_POINTS = 2500

TILE = np.dtype(
    [
        ("x", "f8"),  # the middle of the tile's front edge
        ("y", "f8"),
        ("heading", "f8"),
        ("corners", "f4", (4, 2)),  # anticlockwise: front left, back left, back right, front right
        ("edges", "f4", (4, 3)),  # (a, b, c), so that a x + b y - c is the distance outside
        ("has_kerb", "?"),
        ("kerb", "f4", (4, 2)),  # anticlockwise
    ],
    align=True,
)


@functools.lru_cache(maxsize=16)
def make_track(seed: int) -> np.ndarray:
    """The tiles of a closed track, in driving order."""
    rng = np.random.default_rng(seed)
    while True:
        draws = rng.uniform((0, RADIUS / 3), (math.tau / CHECKPOINTS, RADIUS), (CHECKPOINTS, 2))
        bearings = math.tau * np.arange(CHECKPOINTS) / CHECKPOINTS
        bearings[1:-1] += draws[1:-1, 0]
        radii = draws[:, 1].copy()
        radii[[0, -1]] = 1.5 * RADIUS
        lap = _last_lap(_chase_checkpoints(bearings, radii))
        if lap is not None:
            return _lay_tiles(*lap[:, 1:].T)


@kernel
def _chase_checkpoints(bearings: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Steer round the checkpoints for five laps. Returns rows of (bearing, heading, x, y)."""
    path = np.empty((MAX_POINTS, 4))
    x, y, heading = 1.5 * RADIUS, 0.0, 0.0
    target, laps, was_south = 0, 0, False
    for point in range(MAX_POINTS):
        bearing = math.atan2(y, x)
        if was_south and bearing > 0:
            laps, was_south = laps + 1, False
        if bearing < 0:
            bearing, was_south = bearing + math.tau, True
        while bearing > bearings[target]:
            target = (target + 1) % CHECKPOINTS
            if target == 0:
                bearing -= math.tau

        right_x, right_y = math.cos(heading), math.sin(heading)
        to_x = radii[target] * math.cos(bearings[target]) - x
        to_y = radii[target] * math.sin(bearings[target]) - y
        offset = 6.0 * (right_x * to_x + right_y * to_y)
        while abs(heading - bearing) > 1.5 * math.pi:
            heading -= math.copysign(math.tau, heading - bearing)
        turn = 0.0
        if abs(offset) > 0.3:
            turn = -math.copysign(min(MAX_TURN, 0.001 * abs(offset)), offset)
        x, y = x - right_y * TILE_LENGTH, y + right_x * TILE_LENGTH
        path[point] = (bearing, heading + turn / 2, x, y)
        heading += turn
        if laps > 4:
            return path[: point + 1]
    return path


def _last_lap(path: np.ndarray) -> np.ndarray | None:
    """The path between its last two crossings of the start line, if the two ends meet."""
    beyond = path[:, 0] > -math.pi / CHECKPOINTS
    crossings = np.flatnonzero(beyond[1:] & ~beyond[:-1]) + 1
    if len(crossings) < 2:
        return None
    lap = path[crossings[-2] : crossings[-1] - 1]
    heading, gap = lap[0, 1], lap[0, 2:] - lap[-1, 2:]
    misfit = math.hypot(math.cos(heading) * gap[0], math.sin(heading) * gap[1])
    return lap if misfit <= TILE_LENGTH else None


def _lay_tiles(heading: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    centre = np.stack([x, y], axis=1)
    right = np.stack([np.cos(heading), np.sin(heading)], axis=1)

    def strip(left_offset: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        behind = np.roll(centre, 1, axis=0) + left_offset * np.roll(right, 1, axis=0)
        return centre + left_offset * right, behind

    def quads(left: np.ndarray, width: float) -> np.ndarray:
        return np.stack([*strip(left), *reversed(strip(left + width))], axis=1)

    tiles = np.zeros(len(x), dtype=TILE)
    tiles["x"], tiles["y"], tiles["heading"] = x, y, heading
    tiles["corners"] = corners = quads(np.array(-HALF_WIDTH), 2 * HALF_WIDTH)
    along = np.roll(corners, -1, axis=1) - corners
    outward = along[..., ::-1] * (1, -1) / np.linalg.norm(along, axis=2, keepdims=True)
    tiles["edges"] = np.dstack([outward, (outward * corners).sum(axis=2)])

    bend = heading - np.roll(heading, 1)
    sharp = np.sign(bend) * (abs(bend) > 0.2 * MAX_TURN)
    has_kerb = abs(np.sum([np.roll(sharp, back) for back in range(KERB_RUN)], axis=0)) == KERB_RUN
    _lengthen_kerbs(has_kerb)
    tiles["has_kerb"] = has_kerb & (bend != 0)
    inside = np.where(bend > 0, -HALF_WIDTH - KERB_WIDTH, HALF_WIDTH)
    tiles["kerb"] = quads(inside[:, None], KERB_WIDTH)
    return tiles


@kernel
def _lengthen_kerbs(has_kerb: np.ndarray) -> None:
    """This works in place, so a kerb over the start line grows a second time, as in Gymnasium."""
    for tile in range(len(has_kerb)):
        if has_kerb[tile]:
            for earlier in range(tile - KERB_RUN + 1, tile):
                has_kerb[earlier] = True
