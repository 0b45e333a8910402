"""Which tiles the wheels touch. A vector holds the four edges of each of four tiles."""

from typing import NamedTuple

import numpy as np

from rlbench.envs.native.carracing import course, state
from rlbench.envs.native.carracing.car import WHEEL_HALF_WIDTH, WHEEL_RADIUS, WHEEL_X, WHEEL_Y
from rlbench.envs.native.carracing.course import QUADS, Groups
from rlbench.envs.native.seats import locate
from rlbench.kernels import simd
from rlbench.kernels.calls import Address, Doubles3, Table, call, callback, unpack
from rlbench.kernels.records import lowest, routine

MARGIN = 0.02  # within which Box2D's polygons touch
REACH = 2.7  # from the hull's origin to the furthest point that a wheel can touch
GROUPS_PER_FIELD = 64 // QUADS  # of `state.SEEN`
ALL_QUADS = 2**QUADS - 1


class Stepping(NamedTuple):
    """The arguments of `step`."""

    cars: Doubles3  # (packs, fields, 16)
    tiles: Groups
    drive: Address


class _Wheel(NamedTuple):
    """Where a wheel is, and which way it points."""

    x: np.float32
    y: np.float32
    cos: np.float32
    sin: np.float32


@routine
def _wheel(car: np.ndarray, wheel: int) -> _Wheel:
    cos, sin = car[state.COS], car[state.SIN]
    return _Wheel(
        np.float32(car[state.X] + WHEEL_X[wheel] * cos - WHEEL_Y[wheel] * sin),
        np.float32(car[state.Y] + WHEEL_X[wheel] * sin + WHEEL_Y[wheel] * cos),
        np.float32(car[state.FRONT_COS] if wheel < 2 else cos),
        np.float32(car[state.FRONT_SIN] if wheel < 2 else sin),
    )


@routine
def _at_any_edge(bits: int) -> int:
    """Return a bit for each tile, from one for each of its edges or corners."""
    bits |= bits >> 2 * QUADS
    return (bits | bits >> QUADS) & ALL_QUADS


@routine
def _within_edges(tiles: Groups, track: int, group: int, wheel: _Wheel) -> int:
    """Return a bit for each tile none of whose edges separates it from the wheel."""
    a = course.vector(tiles, track, group, course.A)
    b = course.vector(tiles, track, group, course.B)
    c = course.vector(tiles, track, group, course.C)
    across = abs(a * wheel.cos + b * wheel.sin)
    along = abs(b * wheel.cos - a * wheel.sin)
    extent = across * WHEEL_HALF_WIDTH + (along * WHEEL_RADIUS + (c + MARGIN))
    within = simd.bits(a * wheel.x + b * wheel.y <= extent)
    return ALL_QUADS ^ _at_any_edge(within ^ (2**simd.WIDTH - 1))


@routine
def _within_sides(tiles: Groups, track: int, group: int, wheel: _Wheel) -> int:
    """Return a bit for each tile that none of the wheel's sides separates from it."""
    x = course.vector(tiles, track, group, course.CORNER_X) - wheel.x
    y = course.vector(tiles, track, group, course.CORNER_Y) - wheel.y
    across = x * wheel.cos + y * wheel.sin
    along = y * wheel.cos - x * wheel.sin
    return (
        _at_any_edge(simd.bits(across <= WHEEL_HALF_WIDTH + MARGIN))
        & _at_any_edge(simd.bits(across >= -WHEEL_HALF_WIDTH - MARGIN))
        & _at_any_edge(simd.bits(along <= WHEEL_RADIUS + MARGIN))
        & _at_any_edge(simd.bits(along >= -WHEEL_RADIUS - MARGIN))
    )


@routine
def _visit(car: np.ndarray, group: int, touched: int) -> None:
    """Count those of a group's touched tiles that are new."""
    field = np.uint64(state.SEEN + group // GROUPS_PER_FIELD)
    seen = np.float64(car[field]).view(np.int64)
    shift = group % GROUPS_PER_FIELD * QUADS
    car[field] = np.int64(seen | touched << shift).view(np.float64)
    new = touched & ~(seen >> shift)
    car[state.VISITED] += (new & 1) + (new >> 1 & 1) + (new >> 2 & 1) + (new >> 3)


@routine
def _touch_tiles(car: np.ndarray, tiles: Groups) -> None:
    track = int(car[state.TRACK])
    wheels = _wheel(car, 0), _wheel(car, 1), _wheel(car, 2), _wheel(car, 3)
    on_road = 0  # a bit for each wheel
    for first in range(0, tiles.circles.shape[2], simd.WIDTH):
        groups = course.near(tiles, track, first, car[state.X], car[state.Y], REACH)
        while groups:
            group = first + lowest(groups)
            groups &= groups - 1
            touched = 0
            for wheel in range(4):
                own = _within_edges(tiles, track, group, wheels[wheel])
                if own:
                    own &= _within_sides(tiles, track, group, wheels[wheel])
                    on_road |= (own > 0) << wheel
                    touched |= own
            _visit(car, group, touched)
    for wheel in range(4):
        car[state.TOUCHING + wheel] = on_road >> wheel & 1


@callback
def step(table: Table, count: int) -> None:
    """Find the contacts of the first so many cars, and then let them drive."""
    own = unpack(table, Stepping)
    for place in range(count):
        pack, seat = locate(place)
        _touch_tiles(own.cars[pack, :, seat], own.tiles)
    call(own.drive, count)
