"""Fixed ground made of edges and boxes: finding the pieces near a place, and casting rays."""

import numpy as np

from rlbench.kernels import simd
from rlbench.kernels.records import Ref, record, routine
from rlbench.kernels.rigid.machine import polygons
from rlbench.kernels.rigid.state import BOX, ONE, POLYGON, ZERO

MAX_PIECES = 288
COLUMNS, COLUMN_WIDTH = 200, np.float32(0.5)  # from x = 0; the outer two go on for ever
SURROUNDINGS = 1.75  # a column's ceiling covers this far to each side: a body's reach and move

PIECE = record(bounds=BOX, polygon=POLYGON)
COLUMN = record("ceiling", ints="first")  # the highest ground around it, and its first piece
TERRAIN = record(ints="count", columns=(COLUMN, COLUMNS), pieces=(PIECE, MAX_PIECES))


def make_terrain(line: np.ndarray, boxes: np.ndarray | None = None) -> np.ndarray:
    """One `TERRAIN`, from (points, 2) going right and (boxes, 4) as left, bottom, right, top."""
    outlines = [np.stack([line[1:], line[:-1]], axis=1)]  # Each piece's first face is its top.
    if boxes is not None and len(boxes):
        outlines.insert(0, boxes[:, [[2, 3], [0, 3], [0, 1], [2, 1]]])
    bounds = np.concatenate([np.hstack([part.min(axis=1), part.max(axis=1)]) for part in outlines])
    order = np.argsort(bounds[:, 0], kind="stable")
    left, _, right, top = bounds[order].T

    terrain = np.zeros((), TERRAIN)
    terrain["count"] = len(order)
    pieces = terrain["pieces"][: len(order)]
    pieces["polygon"] = np.concatenate([polygons(part) for part in outlines])[order]
    pieces["bounds"] = bounds[order].astype(np.float32).view(BOX)[:, 0]
    sides = np.r_[-np.inf, np.arange(1, COLUMNS) * COLUMN_WIDTH, np.inf][:, None]
    around = (right >= sides[:-1] - SURROUNDINGS) & (left <= sides[1:] + SURROUNDINGS)
    terrain["columns"]["ceiling"] = np.where(around, top, -np.inf).max(axis=1)
    terrain["columns"]["first"] = np.searchsorted(np.maximum.accumulate(right), sides[:-1, 0])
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
    """The share of each ray from (x, y) that is clear. Rays go 0 to `reach` to the right."""
    clear = simd.splat(ONE)
    for index in range(column_at(terrain, x).first, terrain.count):
        piece = terrain.pieces[index]
        if not piece.bounds.left <= x + reach:
            break
        count = piece.polygon.count
        for face in range(count):
            a = piece.polygon.corners[face]
            height = a.nx * (x - a.x) + a.ny * (y - a.y)
            if height > ZERO:
                # A ray's line enters through the face if one end of the face is on each side.
                b = piece.polygon.corners[face + 1 if face + 1 < count else 0]
                a_side, b_side = dx * (a.y - y) - dy * (a.x - x), dx * (b.y - y) - dy * (b.x - x)
                share = -height / (a.nx * dx + a.ny * dy)
                clear = simd.select(max(-a_side, b_side) <= ZERO, min(clear, share), clear)
    return clear
