"""Fixed ground made of edges and boxes: finding the pieces near a place, and casting rays."""

from collections.abc import Sequence

import numpy as np

from rlbench.kernels import simd
from rlbench.kernels.records import Ref, record, routine
from rlbench.kernels.rigid.machine import polygons
from rlbench.kernels.rigid.state import BOX, ONE, POLYGON, ZERO, single

MAX_EDGES, MAX_BOXES = 200, 64
COLUMNS, COLUMN_WIDTH = 200, single(0.5)  # from x = 0; the outer two go on for ever

PIECE = record(bounds=BOX, polygon=POLYGON)
COLUMN = record(ints="box edge")  # the first of each that reaches it
# The pieces are the boxes and then the edges, each from left to right.
TERRAIN = record(
    ints="box_count count",
    columns=(COLUMN, COLUMNS),
    line=(record("x y"), MAX_EDGES + 1),  # the edges' ends again, close together for the rays
    pieces=(PIECE, MAX_BOXES + MAX_EDGES),
)


def make_terrain(line: np.ndarray, boxes: Sequence[Sequence[float]] = ()) -> np.ndarray:
    """One `TERRAIN`, from (points, 2) and from boxes as left, bottom, right, top. Both go right."""
    sides = np.reshape(boxes, (-1, 4))
    # Each piece's first face is its top.
    outlines = sides[:, [[2, 3], [0, 3], [0, 1], [2, 1]]], np.stack([line[1:], line[:-1]], axis=1)
    bounds = np.concatenate([np.hstack([part.min(axis=1), part.max(axis=1)]) for part in outlines])

    terrain = np.zeros((), TERRAIN)
    terrain["box_count"], terrain["count"] = len(sides), len(bounds)
    terrain["line"]["x"][: len(line)], terrain["line"]["y"][: len(line)] = line.T
    pieces = terrain["pieces"][: len(bounds)]
    pieces["polygon"][: len(sides)], pieces["polygon"][len(sides) :] = map(polygons, outlines)
    pieces["bounds"] = bounds.astype(np.float32).view(BOX)[:, 0]
    lefts = np.append(-np.inf, np.arange(1, COLUMNS) * COLUMN_WIDTH)
    terrain["columns"]["box"] = np.searchsorted(sides[:, 2], lefts)
    terrain["columns"]["edge"] = len(sides) + np.searchsorted(line[1:, 0], lefts)
    return terrain


@routine
def column_at(terrain: Ref, x: float) -> Ref:
    index = x / COLUMN_WIDTH
    if not index > ZERO:  # NaN comes here too
        return terrain.columns[0]
    return terrain.columns[int(index) if index < COLUMNS else COLUMNS - 1]


@routine
def cast_rays(
    terrain: Ref, x: float, y: float, dx: simd.Vector, dy: simd.Vector, reach: float
) -> simd.Vector:
    """The share of each ray that is clear. Rays begin above the line, at (x, y).

    They go down, and from 0 to `reach` to the right.
    """
    column = column_at(terrain, x)
    clear = _cast_at_line(terrain, column.edge - terrain.box_count, x, y, dx, dy, reach)
    for index in range(column.box, terrain.box_count):
        box = terrain.pieces[index].bounds
        if not box.left <= x + reach:
            break
        enters = max((box.left - x) / dx, (box.top - y) / dy)
        leaves = min((box.right - x) / dx, (box.bottom - y) / dy)
        clear = simd.select((enters >= ZERO) & (enters <= leaves), min(clear, enters), clear)
    return clear


@routine
def _cast_at_line(
    terrain: Ref, first: int, x: float, y: float, dx: simd.Vector, dy: simd.Vector, reach: float
) -> simd.Vector:
    """A ray stops at the first edge that crosses it upwards. Going left, that one comes last."""
    line, edges, last = terrain.line, terrain.count - terrain.box_count, first
    while last < edges and line[last].x <= x + reach:
        last += 1
    area, slant = simd.splat(ONE), simd.splat(ONE)  # The share is their ratio.
    right_x, right_y = line[last].x - x, line[last].y - y
    right_side = dx * right_y - dy * right_x
    while last > first and right_x > ZERO:
        last -= 1
        left_x, left_y = line[last].x - x, line[last].y - y
        left_side = dx * left_y - dy * left_x
        crosses = (right_side > ZERO) & (left_side <= ZERO)
        area = simd.select(crosses, left_x * right_y - left_y * right_x, area)
        slant = simd.select(crosses, right_side - left_side, slant)
        right_x, right_y, right_side = left_x, left_y, left_side
    share = area / slant
    return simd.select(share >= ZERO, min(share, ONE), ONE)
