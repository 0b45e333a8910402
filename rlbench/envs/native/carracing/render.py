"""Frames of any multiple of 16 pixels, in colour or grey.

Gymnasium draws a large window and averages it down. We compute each pixel's average directly,
so a frame drawn small equals a frame drawn large and then resized.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rlbench.envs.batch import View
from rlbench.envs.native.carracing import artwork, course, state
from rlbench.envs.native.carracing.artwork import (
    CAR_X,
    CAR_Y,
    DASHBOARD_Y,
    WINDOW_HEIGHT,
    WINDOW_WIDTH,
    Artwork,
    make_artwork,
)
from rlbench.envs.native.carracing.course import Groups
from rlbench.envs.native.carracing.raster import COLUMNS, NOTHING, add_box, add_edges, edge_scratch
from rlbench.envs.native.carracing.track import PLAYFIELD
from rlbench.envs.native.seats import Seats, locate
from rlbench.kernels import simd
from rlbench.kernels.calls import (
    Bytes2,
    Call,
    Doubles,
    Doubles3,
    Floats2,
    Floats3,
    Table,
    callback,
    unpack,
)
from rlbench.kernels.records import lowest, routine

PATCH = PLAYFIELD / 20  # the side of a light square of grass
DIGIT_WIDTH = 23.5
# From the middle of the world's part of the window: to the car, and to the corners.
AHEAD = CAR_Y - DASHBOARD_Y / 2
HALF_DIAGONAL = math.hypot(WINDOW_WIDTH, DASHBOARD_Y) / 2


class _Drawing(NamedTuple):
    """The arguments of `_draw`. It leaves the layers and the canvas zeroed, as it finds them."""

    frames: Bytes2
    cars: Doubles3  # (packs, fields, 16)
    ages: Doubles
    every: int
    outlines: Groups
    art: Artwork
    edges: Floats2
    layers: Floats3  # of the road and the kerbs
    canvas: Floats3  # of the dashboard


class _Camera(NamedTuple):
    """The map from the world's (x, y) to the pixel (ax + by + c, dx + ey + f), and what it sees."""

    a: float
    b: float
    c: float
    d: float
    e: float
    f: float
    x: float  # This circle in the world holds all that is seen.
    y: float
    reach: float


def bind_camera(seats: Seats, cars: np.ndarray, outlines: Groups, view: View) -> Call:
    """Return the call that draws the frames of those seats whose age the view looks at."""
    dashboard_rows = view.size // 8
    drawing = _Drawing(
        frames=seats.frames,
        cars=cars,
        ages=seats.ages,
        every=view.every,
        outlines=outlines,
        art=make_artwork(view),
        edges=edge_scratch(),
        layers=simd.aligned_zeros((3, view.size - dashboard_rows + 1, view.size)),
        canvas=simd.aligned_zeros((1 if view.grey else 3, dashboard_rows, view.size)),
    )
    return _draw.bind(drawing)


@routine
def _camera(car: np.ndarray, zoom: float, size: int) -> _Camera:
    x, y = car[state.X], car[state.Y]
    cos, sin = car[state.COS], car[state.SIN]
    wide = size * (1 / WINDOW_WIDTH)
    tall = size * (1 / WINDOW_HEIGHT)
    a, b = zoom * wide * cos, zoom * wide * sin
    d, e = zoom * tall * sin, -zoom * tall * cos
    c = CAR_X * wide - a * x - b * y
    f = CAR_Y * tall - d * x - e * y
    ahead = AHEAD / zoom
    return _Camera(a, b, c, d, e, f, x - sin * ahead, y + cos * ahead, HALF_DIAGONAL / zoom)


@routine
def _in_pixels(camera: _Camera, x: simd.Vector, y: simd.Vector) -> tuple[Any, Any]:
    return x * camera.a + (y * camera.b + camera.c), x * camera.d + (y * camera.e + camera.f)


@routine
def _outline_track(own: _Drawing, camera: _Camera, track: int) -> int:
    """Add the road and the kerbs to their layers. Return a bit for each strip that has kerbs."""
    outlines = own.outlines
    with_kerbs = 0
    for first in range(0, outlines.circles.shape[2], simd.WIDTH):
        groups = course.near(outlines, track, first, camera.x, camera.y, camera.reach)
        while groups:
            group = first + lowest(groups)
            groups &= groups - 1
            from_x = course.vector(outlines, track, group, course.FROM_X)
            from_y = course.vector(outlines, track, group, course.FROM_Y)
            to_x = course.vector(outlines, track, group, course.TO_X)
            to_y = course.vector(outlines, track, group, course.TO_Y)
            layer = course.vector(outlines, track, group, course.LAYER)
            start = _in_pixels(camera, from_x, from_y)
            end = _in_pixels(camera, to_x, to_y)
            changed = add_edges(own.layers, own.edges, layer, start, end)
            with_kerbs |= changed if simd.bits(layer > course.ROAD_LAYER) else 0
    return with_kerbs


@routine
def _light(position: simd.Vector, sharpness: np.float32) -> simd.Vector:
    """Return how much of a pixel is in a light stripe, along one axis that counts pairs of them."""
    off_centre = abs(position - simd.floor(position) - 0.5)
    at_centre = sharpness * np.float32(0.25) + np.float32(0.5)
    return simd.clip(at_centre - off_centre * sharpness, NOTHING, 1)


@routine
def _on_field(position: simd.Vector, sharpness: np.float32) -> simd.Vector:
    """Return how much of a pixel is on the field, along the same axis."""
    return simd.clip((PLAYFIELD / (2 * PATCH) - abs(position - 0.25)) * sharpness + 0.5, 0, 1)


@routine
def _take(array: np.ndarray, offset: int) -> simd.Vector:
    value = simd.load(array, offset)
    simd.store(array, offset, simd.splat(0.0))
    return value


class _Axis(NamedTuple):
    """Where the pixels lie on one of the world's axes."""

    first: np.float32  # the top left one's centre
    across: np.float32  # from one to the next
    down: np.float32
    sharpness: np.float32  # pixels per unit


class _Strip(NamedTuple):
    """Sixteen columns of a frame."""

    column: int
    x: _Axis
    y: _Axis
    zoom_step: int


class _Shares(NamedTuple):
    """How much of 16 pixels each thing has, apart from the car."""

    field: simd.Vector
    light: simd.Vector  # of the field's share
    road: simd.Vector
    white: simd.Vector
    red: simd.Vector


class _Palette(NamedTuple):
    """One channel of the world's colours."""

    grass: np.float32
    lighter: np.float32  # by how much a patch is
    road: np.float32
    white: np.float32
    red: np.float32
    hull: np.float32


@routine
def _palette(art: Artwork, channel: int) -> _Palette:
    colours = art.colours[:, min(channel, art.colours.shape[1] - 1)]
    return _Palette(
        colours[artwork.GRASS],
        colours[artwork.PATCHES] - colours[artwork.GRASS],
        colours[artwork.ROAD],
        colours[artwork.WHITE],
        colours[artwork.RED],
        colours[artwork.HULL],
    )


@routine
def _mix(art: Artwork, palette: _Palette, shares: _Shares, kerbs: bool, sprite: int) -> simd.Vector:
    """Return one channel of 16 pixels. `sprite` is their offset in the car's, or negative."""
    ground = shares.light * palette.lighter + palette.grass
    pixels = ground * shares.field + shares.road * palette.road
    if kerbs:
        pixels += shares.white * palette.white
        pixels += shares.red * palette.red
    if sprite >= 0:
        hull = simd.load(art.car, sprite + art.car.shape[2] * art.car.shape[3])
        pixels = pixels * simd.load(art.car, sprite) + hull * palette.hull
    return pixels


@routine
def _paint_strip(
    own: _Drawing, frame: np.ndarray, strip: _Strip, kerbs: bool, near_border: bool, colour: bool
) -> None:
    art, layers = own.art, own.layers
    size = layers.shape[2]
    rows = layers.shape[1] - 1
    plane = layers.shape[1] * size
    palettes = _palette(art, 0), _palette(art, 1), _palette(art, 2)
    columns = simd.load(COLUMNS, 0) + strip.column
    x = columns * strip.x.across + strip.x.first
    y = columns * strip.y.across + strip.y.first
    road_sum = white_sum = red_sum = white = red = simd.splat(0.0)
    for row in range(rows):
        at = row * size + strip.column
        # Each thing gets what the things above it leave of the pixel.
        left = simd.splat(1.0)
        if kerbs:
            white_sum += _take(layers, course.WHITE_LAYER * plane + at)
            red_sum += _take(layers, course.RED_LAYER * plane + at)
            white = simd.clip(white_sum, NOTHING, 1.0)
            red = min(max(red_sum, NOTHING), 1.0 - white)
            left = 1.0 - white - red
        road_sum += _take(layers, course.ROAD_LAYER * plane + at)
        road = min(max(road_sum, NOTHING), left)
        field = left - road
        if near_border:
            field *= _on_field(x, strip.x.sharpness) * _on_field(y, strip.y.sharpness)
        light = _light(x, strip.x.sharpness) * _light(y, strip.y.sharpness)
        x += strip.x.down
        y += strip.y.down

        shares = _Shares(field, light, road, white, red)
        has_car = art.car_top <= row <= art.car_bottom
        sprite = 2 * strip.zoom_step * size * size + at if has_car else -1
        first = _mix(art, palettes[0], shares, kerbs, sprite)
        if colour:
            green = _mix(art, palettes[1], shares, kerbs, sprite)
            blue = _mix(art, palettes[2], shares, kerbs, sprite)
            simd.store_rgb(frame, 3 * at, first, green, blue)
        else:
            simd.store(frame, at, first)
    for layer in range(3):
        _take(layers, layer * plane + rows * size + strip.column)


@routine
def _axis(camera: _Camera, across: float, down: float) -> _Axis:
    first = (0.5 - camera.c) * across + (0.5 - camera.f) * down + 0.25
    sharpness = 1 / math.sqrt(across * across + down * down)
    return _Axis(np.float32(first), np.float32(across), np.float32(down), np.float32(sharpness))


@routine
def _paint_world(
    own: _Drawing, frame: np.ndarray, camera: _Camera, zoom_step: int, with_kerbs: int
) -> None:
    # The inverse of the camera, to world axes on which a light and a dark stripe make 1.
    scale = 1 / ((camera.a * camera.e - camera.b * camera.d) * 2 * PATCH)
    x_axis = _axis(camera, camera.e * scale, -camera.b * scale)
    y_axis = _axis(camera, -camera.d * scale, camera.a * scale)
    near_border = max(abs(camera.x), abs(camera.y)) + 1.1 * camera.reach > PLAYFIELD
    colour = own.art.colours.shape[1] > 1
    for column in range(0, own.layers.shape[2], simd.WIDTH):
        strip = _Strip(column, x_axis, y_axis, zoom_step)
        kerbs = with_kerbs >> (column // simd.WIDTH) & 1 > 0
        # The two usual cases get a loop each, from which the tests are compiled away.
        if colour or near_border:
            _paint_strip(own, frame, strip, kerbs, near_border, colour)
        elif kerbs:
            _paint_strip(own, frame, strip, True, False, False)
        else:
            _paint_strip(own, frame, strip, False, False, False)


@routine
def _gauge(own: _Drawing, x0: float, y0: float, x1: float, y1: float, colour: int) -> None:
    """Add a bar between two corners in window units. Pygame fills both end pixels."""
    if abs((x1 - x0) * (y1 - y0)) > 1e-3:
        wide = own.canvas.shape[2] * (1 / WINDOW_WIDTH)
        tall = own.canvas.shape[2] * (1 / WINDOW_HEIGHT)
        left = np.floor(min(x0, x1)) * wide
        right = (np.floor(max(x0, x1)) + 1) * wide
        top = (np.floor(min(y0, y1)) - DASHBOARD_Y) * tall
        bottom = (np.floor(max(y0, y1)) + 1 - DASHBOARD_Y) * tall
        add_box(own.canvas, left, top, right, bottom, own.art.colours[colour])


@routine
def _paint_dashboard(own: _Drawing, frame: np.ndarray, car: np.ndarray) -> None:
    half = 2 * DIGIT_WIDTH - (5.0 if car[state.SCORE] < 0 else 0.0)  # A minus sign is narrow.
    _gauge(own, 60 - half, 731.0, 60 + half - 1, 760.0, artwork.DIGITS)
    speed = math.sqrt(car[state.VX] ** 2 + car[state.VY] ** 2)
    _gauge(own, 125.0, 780 - 0.4 * speed, 150.0, 780.0, artwork.WHITE)
    for wheel in range(4):
        x = 175.0 + 25 * wheel
        top = 780 - 0.2 * car[state.SPIN + wheel]
        _gauge(own, x, top, x + 24, 780.0, artwork.FRONT_SPIN + wheel // 2)
    _gauge(own, 500.0, 720.0, 500 - 250 * car[state.STEER], 760.0, artwork.GREEN)
    _gauge(own, 750.0, 720.0, 750 - 20 * car[state.YAW_RATE], 760.0, artwork.RED)

    canvas = own.canvas
    plane = canvas.shape[1] * canvas.shape[2]
    start = canvas.shape[2] ** 2 - plane
    for at in range(0, plane, simd.WIDTH):
        first = min(_take(canvas, at), 255.0)
        if len(canvas) == 1:
            simd.store(frame, start + at, first)
        else:
            green = min(_take(canvas, plane + at), 255.0)
            blue = min(_take(canvas, 2 * plane + at), 255.0)
            simd.store_rgb(frame, 3 * (start + at), first, green, blue)


@callback
def _draw(table: Table, count: int) -> None:
    own = unpack(table, _Drawing)
    for place in range(count):
        age = int(own.ages[place])
        if age % own.every:
            continue
        pack, seat = locate(place)
        car = own.cars[pack, :, seat]
        zoom_step = min(age, len(own.art.zooms) - 1)
        camera = _camera(car, np.float64(own.art.zooms[zoom_step]), own.layers.shape[2])
        with_kerbs = _outline_track(own, camera, int(car[state.TRACK]))
        _paint_world(own, own.frames[place], camera, zoom_step, with_kerbs)
        _paint_dashboard(own, own.frames[place], car)
