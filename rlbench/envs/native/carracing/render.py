"""Frames of any multiple of 16 pixels, in colour or grey.

Gymnasium draws a 1000x800 window and averages it down. We compute each pixel's average directly,
so a frame drawn small equals a frame drawn large and then resized. Window units are that
window's pixels.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from rlbench.envs.batch import View
from rlbench.envs.native.carracing.car import (
    DT,
    WHEEL_HALF_WIDTH,
    WHEEL_RADIUS,
    WHEEL_X,
    WHEEL_Y,
    Car,
)
from rlbench.envs.native.carracing.raster import add_box, add_edge
from rlbench.envs.native.carracing.track import PLAYFIELD, next_near
from rlbench.envs.spaces import LUMA
from rlbench.kernels import simd
from rlbench.kernels.jit import inline, kernel

WINDOW_WIDTH, WINDOW_HEIGHT = 1000.0, 800.0
CAR_X, CAR_Y = 500.0, 600.0
DASHBOARD_Y = 700.0
ZOOM_STEPS = 50  # the camera closes in during the first second
PATCH = PLAYFIELD / 20  # the side of a light square of grass
TILE_REACH = 9.0  # from a tile's anchor to its furthest point, kerb included
DIGIT_WIDTH = 23.5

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
ROAD_LAYER, WHITE_LAYER, RED_LAYER = range(3)

# Half-outlines (half width, y) of the hull's parts, from front to back.
HULL_PARTS = (
    ((1.2, 2.6), (1.2, 2.2)),
    ((0.32, 2.2), (0.4, 0.4)),
    ((0.5, 0.4), (1.0, -0.2), (1.0, -0.8), (0.4, -1.8)),
    ((1.0, -1.8), (1.0, -2.4)),
)


class Artwork(NamedTuple):
    """What all frames of one view share."""

    colours: np.ndarray  # (colours, channels)
    car: np.ndarray  # (zoom steps, 2, size, size): coverage by the whole car, and by its hull
    columns: np.ndarray  # the x of each pixel's centre


@functools.lru_cache(maxsize=4)
def make_artwork(view: View) -> Artwork:
    colours = np.maximum(COLOURS - SHRINK_LOSS, 0)
    car = np.zeros((ZOOM_STEPS, 2, view.size + 1, view.size), dtype=np.float32)
    outlines = [
        (1, [(-w, y) for w, y in part] + [(w, y) for w, y in reversed(part)]) for part in HULL_PARTS
    ]
    box = np.array([(-1, 1), (-1, -1), (1, -1), (1, 1)]) * (WHEEL_HALF_WIDTH, WHEEL_RADIUS)
    outlines += [(0, list(box + centre)) for centre in zip(WHEEL_X, WHEEL_Y, strict=True)]
    for layer, outline in outlines:
        _outline_at_each_zoom(car, layer, np.array(outline))
    coverage = np.cumsum(car, axis=2)[:, :, :-1]
    coverage[:, 0] += coverage[:, 1]
    return Artwork(
        (colours @ LUMA)[:, None] if view.grey else colours,
        np.ascontiguousarray(coverage.clip(0, 1)),
        np.arange(view.size, dtype=np.float32) + 0.5,
    )


def make_scratch(view: View) -> tuple[np.ndarray, np.ndarray]:
    """Zeroed layers for the road and a canvas for the dashboard. Drawing leaves them zeroed."""
    rows = view.size // 8
    layers = np.zeros((3, view.size - rows + 1, view.size), dtype=np.float32)
    return layers, np.zeros((1 if view.grey else 3, rows, view.size), dtype=np.float32)


@inline
def _zoom(step: int) -> float:
    """Window units per world unit."""
    progress = min((step + 1) * DT, 1.0)
    return 0.6 * (1 - progress) + 16.2 * progress


@inline
def _camera(x: float, y: float, cos: float, sin: float, step: int, size: int) -> Any:
    """The affine map (a, b, c, d, e, f) from the world to the pixel (ax + by + c, dx + ey + f)."""
    wide, tall = size / WINDOW_WIDTH, size / WINDOW_HEIGHT
    a, b = _zoom(step) * wide * cos, _zoom(step) * wide * sin
    d, e = _zoom(step) * tall * sin, -_zoom(step) * tall * cos
    return a, b, CAR_X * wide - a * x - b * y, d, e, CAR_Y * tall - d * x - e * y


@inline
def _add_side(layers: np.ndarray, layer: int, camera: Any, outline: np.ndarray, side: int) -> None:
    a, b, c, d, e, f = camera
    end = side + 1 if side + 1 < len(outline) else 0
    x0, y0, x1, y1 = outline[side, 0], outline[side, 1], outline[end, 0], outline[end, 1]
    add_edge(
        layers,
        layer,
        a * x0 + b * y0 + c,
        d * x0 + e * y0 + f,
        a * x1 + b * y1 + c,
        d * x1 + e * y1 + f,
    )


@kernel
def _outline_at_each_zoom(car: np.ndarray, layer: int, outline: np.ndarray) -> None:
    for step in range(ZOOM_STEPS):
        camera = _camera(0.0, 0.0, 1.0, 0.0, step, car.shape[3])
        for side in range(len(outline)):
            _add_side(car[step], layer, camera, outline, side)


@kernel
def draw(
    frame: np.ndarray,
    car: Car,
    step: int,
    tiles: np.ndarray,
    count: int,
    artwork: Artwork,
    layers: np.ndarray,
    canvas: np.ndarray,
) -> None:
    """Fill `frame`, of shape (size, size, channels), with the view after `step` steps."""
    camera = _camera(car.x, car.y, car.cos, car.sin, step, len(frame))
    _outline_track(layers, camera, car, _zoom(step), tiles, count)
    _paint_world(frame, layers, camera, step, artwork)
    _paint_dashboard(frame, canvas, car, artwork.colours)


@inline
def _outline_track(
    layers: np.ndarray, camera: Any, car: Car, zoom: float, tiles: np.ndarray, count: int
) -> None:
    ahead = (CAR_Y - DASHBOARD_Y / 2) / zoom
    x, y = car.x - car.sin * ahead, car.y + car.cos * ahead
    reach = math.hypot(WINDOW_WIDTH, DASHBOARD_Y) / 2 / zoom + TILE_REACH
    previous, index = -2, 0
    while index < count:
        tile = tiles[index]
        following = next_near(tiles, count, index + 1, x, y, reach)
        for side in range(4):
            joined = (side == 1 and previous == index - 1) or (
                side == 3 and following == index + 1 and following < count
            )
            if not joined:
                _add_side(layers, ROAD_LAYER, camera, tile.corners, side)
        if tile.has_kerb:
            for side in range(4):
                _add_side(layers, WHITE_LAYER + index % 2, camera, tile.kerb, side)
        previous, index = index, following


@inline
def _stripes(position: simd.Vector, sharpness: float) -> tuple[simd.Vector, simd.Vector]:
    """Along one world axis, how much of a pixel is in a light stripe, and how much on the field."""
    periods = position * (0.5 / PATCH) + 0.25
    depth = 0.5 * PATCH - simd.absolute(periods - simd.floor(periods) - 0.5) * (2 * PATCH)
    on_field = (PLAYFIELD - simd.absolute(position)) * sharpness + 0.5
    return simd.clip(depth * sharpness + 0.5, 0.0, 1.0), simd.clip(on_field, 0.0, 1.0)


@inline
def _take(array: np.ndarray, offset: int) -> simd.Vector:
    value = simd.load(array, offset)
    simd.store(array, offset, simd.splat(0.0))
    return value


@inline
def _mix(colours: np.ndarray, channel: int, shares: Any) -> simd.Vector:
    grass, patches, road, white, red, hull = shares
    ground = grass * colours[GRASS, channel] + patches * colours[PATCHES, channel]
    kerbs = white * colours[WHITE, channel] + red * colours[RED, channel]
    return ground + kerbs + road * colours[ROAD, channel] + hull * colours[HULL, channel]


@inline
def _paint_world(
    frame: np.ndarray, layers: np.ndarray, camera: Any, step: int, artwork: Artwork
) -> None:
    colours, sprites, columns = artwork
    size, rows, plane = len(frame), layers.shape[1] - 1, layers.shape[1] * layers.shape[2]
    sprite = min(step, ZOOM_STEPS - 1) * 2 * size * size
    a, b, c, d, e, f = camera
    det = a * e - b * d
    x_across, x_down, y_across, y_down = e / det, -b / det, -d / det, a / det
    x_sharpness = 1 / math.sqrt(x_across**2 + x_down**2)
    y_sharpness = 1 / math.sqrt(y_across**2 + y_down**2)
    for column in range(0, size, simd.WIDTH):
        across = simd.load(columns, column) - c
        road_sum = white_sum = red_sum = simd.splat(0.0)
        for row in range(rows):
            at, down = row * size + column, row + 0.5 - f
            road_sum += _take(layers, ROAD_LAYER * plane + at)
            white_sum += _take(layers, WHITE_LAYER * plane + at)
            red_sum += _take(layers, RED_LAYER * plane + at)
            light_x, field_x = _stripes(across * x_across + down * x_down, x_sharpness)
            light_y, field_y = _stripes(across * y_across + down * y_down, y_sharpness)

            # Each thing gets what the things above it leave of the pixel.
            white = simd.clip(white_sum, 0.0, 1.0)
            red = simd.minimum(simd.maximum(red_sum, 0.0), 1.0 - white)
            road = simd.minimum(simd.maximum(road_sum, 0.0), 1.0 - white - red)
            free = 1.0 - simd.load(sprites, sprite + at)
            field = (1.0 - white - red - road) * field_x * field_y * free
            light = field * light_x * light_y
            hull = simd.load(sprites, sprite + size * size + at)
            shares = (field - light, light, road * free, white * free, red * free, hull)
            first = _mix(colours, 0, shares)
            if colours.shape[1] == 1:
                simd.store(frame, at, first)
            else:
                green, blue = _mix(colours, 1, shares), _mix(colours, 2, shares)
                simd.store_rgb(frame, 3 * at, first, green, blue)
        for layer in range(3):
            _take(layers, layer * plane + rows * size + column)


@inline
def _gauge(
    canvas: np.ndarray, x0: float, y0: float, x1: float, y1: float, colour: np.ndarray
) -> None:
    """A bar between two corners in window units. Pygame fills both end pixels."""
    if abs((x1 - x0) * (y1 - y0)) > 1e-3:
        wide, tall = canvas.shape[2] / WINDOW_WIDTH, canvas.shape[2] / WINDOW_HEIGHT
        left, right = math.floor(min(x0, x1)), math.floor(max(x0, x1)) + 1
        top = math.floor(min(y0, y1)) - DASHBOARD_Y
        bottom = math.floor(max(y0, y1)) + 1 - DASHBOARD_Y
        add_box(canvas, left * wide, top * tall, right * wide, bottom * tall, colour)


@inline
def _paint_dashboard(frame: np.ndarray, canvas: np.ndarray, car: Car, colours: np.ndarray) -> None:
    half = 2 * DIGIT_WIDTH - (5.0 if car.score < 0 else 0.0)  # a minus sign is narrow
    _gauge(canvas, 60 - half, 731.0, 60 + half - 1, 760.0, colours[DIGITS])
    speed = math.sqrt(car.vx**2 + car.vy**2)
    _gauge(canvas, 125.0, 780 - 0.4 * speed, 150.0, 780.0, colours[WHITE])
    for wheel in range(4):
        x, colour = 175.0 + 25 * wheel, colours[FRONT_SPIN + wheel // 2]
        _gauge(canvas, x, 780 - 0.2 * car.spin[wheel], x + 24, 780.0, colour)
    _gauge(canvas, 500.0, 720.0, 500 - 250 * car.steer, 760.0, colours[GREEN])
    _gauge(canvas, 750.0, 720.0, 750 - 20 * car.yaw_rate, 760.0, colours[RED])

    plane = canvas.shape[1] * canvas.shape[2]
    start = len(frame) ** 2 - plane
    for at in range(0, plane, simd.WIDTH):
        first = simd.minimum(_take(canvas, at), 255.0)
        if len(canvas) == 1:
            simd.store(frame, start + at, first)
        else:
            green = simd.minimum(_take(canvas, plane + at), 255.0)
            blue = simd.minimum(_take(canvas, 2 * plane + at), 255.0)
            simd.store_rgb(frame, 3 * (start + at), first, green, blue)
