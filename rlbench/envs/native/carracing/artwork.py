"""What all frames of one view share: the window's layout, the colours and the car.

Gymnasium draws a 1000x800 window and averages it down. Window units are that window's pixels.
"""

import functools
from typing import Annotated, NamedTuple

import numpy as np

from rlbench.envs.batch import View
from rlbench.envs.native.carracing.car import DT, WHEEL_HALF_WIDTH, WHEEL_RADIUS, WHEEL_X, WHEEL_Y
from rlbench.envs.native.carracing.raster import coverage
from rlbench.envs.spaces import LUMA
from rlbench.kernels.calls import Floats, Floats2

WINDOW_WIDTH, WINDOW_HEIGHT = 1000.0, 800.0
CAR_X, CAR_Y = 500.0, 600.0
DASHBOARD_Y = 700.0
FIRST_ZOOM, LAST_ZOOM = 0.6, 16.2  # window units per world unit
ZOOM_STEPS = 50  # The camera closes in during the first second.

GRASS, PATCHES, ROAD, WHITE, RED, HULL, FRONT_SPIN, REAR_SPIN, GREEN, DIGITS = range(10)
COLOURS = np.array(
    [
        (102, 204, 102),
        (102, 230, 102),
        (104, 104, 104),  # the mean of three close shades
        (255, 255, 255),
        (255, 0, 0),
        (204, 0, 0),
        (0, 0, 255),
        (51, 0, 255),
        (0, 255, 0),
        (108, 108, 108),  # the mean of a digit's box
    ],
    dtype=np.float32,
)
SHRINK_LOSS = 2.0  # pygame rounds down in both directions as it shrinks the window

# Half-outlines (half width, y) of the hull's parts, from front to back.
HULL_PARTS = (
    ((1.2, 2.6), (1.2, 2.2)),
    ((0.32, 2.2), (0.4, 0.4)),
    ((0.5, 0.4), (1.0, -0.2), (1.0, -0.8), (0.4, -1.8)),
    ((1.0, -1.8), (1.0, -2.4)),
)


class Artwork(NamedTuple):
    """The arrays of one view."""

    colours: Floats2  # (colours, channels)
    zooms: Floats  # after each step, until it stays the same
    # (zooms, 2, size, size): how much of each pixel the car leaves free, and how much is its hull
    car: Annotated[np.ndarray, np.float32, 4]
    car_top: int  # the first row that the car can cover
    car_bottom: int  # and the last


@functools.lru_cache(maxsize=4)
def make_artwork(view: View) -> Artwork:
    """Return the arrays of a view, which must not be changed."""
    colours = np.maximum(COLOURS - SHRINK_LOSS, 0)
    progress = DT * np.arange(1, ZOOM_STEPS + 1)
    zooms = FIRST_ZOOM + (LAST_ZOOM - FIRST_ZOOM) * progress
    car = np.array([_car(zoom, view.size) for zoom in zooms], np.float32)
    rows = np.flatnonzero((car[:, 0] < 1 - 1e-4).any(axis=(0, 2)))
    return Artwork(
        colours=(colours @ LUMA)[:, None] if view.grey else colours,
        zooms=zooms.astype(np.float32),
        car=car,
        car_top=int(rows[0]),
        car_bottom=int(rows[-1]),
    )


def _car(zoom: float, size: int) -> tuple[np.ndarray, np.ndarray]:
    def covered(outline: np.ndarray) -> np.ndarray:
        in_window = outline * (zoom, -zoom) + (CAR_X, CAR_Y)
        return coverage(in_window * size / (WINDOW_WIDTH, WINDOW_HEIGHT), size)

    halves = map(np.array, HULL_PARTS)
    hull = np.sum([covered(np.vstack([half * (-1, 1), half[::-1]])) for half in halves], axis=0)
    box = np.array([(-1, 1), (-1, -1), (1, -1), (1, 1)]) * (WHEEL_HALF_WIDTH, WHEEL_RADIUS)
    wheels = sum(covered(box + centre) for centre in zip(WHEEL_X, WHEEL_Y, strict=True))
    return 1 - (hull + wheels).clip(0, 1), hull.clip(0, 1)
