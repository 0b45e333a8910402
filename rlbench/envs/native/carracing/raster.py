"""Exact area coverage of polygons, in pixel coordinates with y downwards.

An edge adds to each cell the change in coverage from the cell above. Summing a layer down its
columns then gives the coverage. Both take sixteen columns, a strip, at a time.
"""

import numpy as np

from rlbench.kernels import simd
from rlbench.kernels.jit import kernel
from rlbench.kernels.records import lowest, routine

COLUMNS = np.arange(simd.WIDTH, dtype=np.float32)  # the left side of each cell in a strip
TINY = 1e-6  # the least width of an edge that is drawn, and its least steepness
# As a lower bound this is as good as 0, and takes one instruction where LLVM gives 0 two.
NOTHING = 1e-12

# The rows of the scratch array, which has a column for each of 16 edges. The last five are of the
# part that lies in one strip, whose left side is x = 0.
LAYER, SIGN, SLOPE, RISES, STEEPNESS, WEIGHT, LEFT, RIGHT, LEFT_Y, FIRST_ROW, END_ROW = range(11)


def edge_scratch() -> np.ndarray:
    """Return the scratch array of `add_edges`."""
    return simd.aligned_zeros((END_ROW + 1, simd.WIDTH))


def coverage(corners: np.ndarray, size: int) -> np.ndarray:
    """Return how much of each pixel an anticlockwise polygon covers. It has at most 16 corners."""
    ends = np.full((4, simd.WIDTH), np.nan, np.float32)
    ends[:, : len(corners)] = np.hstack([corners, np.roll(corners, -1, axis=0)]).T
    layers = np.zeros((1, size + 1, size), np.float32)
    _add_outline(layers, edge_scratch(), ends)
    return layers[0, :-1].cumsum(axis=0)


@routine
def add_edges(
    layers: np.ndarray,
    edges: np.ndarray,
    layer: simd.Vector,
    start: tuple[simd.Vector, simd.Vector],
    end: tuple[simd.Vector, simd.Vector],
) -> int:
    """Add 16 edges that make closed, anticlockwise outlines. Return a bit for each strip changed.

    `layers` is (layers, rows + 1, columns), and `edges` is scratch. An edge of NaN is left out.
    """
    (x0, y0), (x1, y1) = start, end
    if not simd.bits(y0 > 0.0):  # Outlines above the frame add as much as they take away.
        return 0
    rows = layers.shape[1] - 1
    slope = (y1 - y0) / (x1 - x0)
    steepness = max(abs(slope), TINY)
    sign = simd.select(x0 < x1, -1.0, 1.0)
    simd.store(edges, LAYER * simd.WIDTH, layer)
    simd.store(edges, SIGN * simd.WIDTH, sign)
    simd.store(edges, SLOPE * simd.WIDTH, slope)
    simd.store(edges, RISES * simd.WIDTH, simd.select(slope < 0.0, 1.0, 0.0))
    simd.store(edges, STEEPNESS * simd.WIDTH, steepness)
    simd.store(edges, WEIGHT * simd.WIDTH, sign / (steepness + steepness))

    changed = 0
    for column in range(0, layers.shape[2], simd.WIDTH):
        left = max(min(x0, x1), column)
        right = min(max(x0, x1), column + simd.WIDTH)
        left_y = y0 + slope * (left - x0)
        right_y = y0 + slope * (right - x0)
        first_row = max(simd.floor(min(left_y, right_y)), 0.0)
        end_row = simd.clip(simd.floor(max(left_y, right_y)) + 1.0, 0.0, rows)
        simd.store(edges, LEFT * simd.WIDTH, left - column)
        simd.store(edges, RIGHT * simd.WIDTH, right - column)
        simd.store(edges, LEFT_Y * simd.WIDTH, left_y)
        simd.store(edges, FIRST_ROW * simd.WIDTH, first_row)
        simd.store(edges, END_ROW * simd.WIDTH, end_row)
        inside = simd.bits((right - left > TINY) & (first_row < rows))
        changed |= (inside > 0) << (column // simd.WIDTH)
        above = inside & simd.bits(end_row <= 0.0)
        inside ^= above
        while inside:
            _add_edge(layers, column, edges, lowest(inside))
            inside &= inside - 1
        while above:
            _add_edge_above(layers, column, edges, lowest(above))
            above &= above - 1
    return changed


@routine
def _number(edges: np.ndarray, row: int, edge: int) -> simd.Vector:
    return simd.load_repeated(edges, row * simd.WIDTH + edge)


@routine
def _whole_number(edges: np.ndarray, row: int, edge: int) -> int:
    return int(simd.load_one(edges, row * simd.WIDTH + edge))


@routine
def _area_below(depth: simd.Vector, height: simd.Vector) -> simd.Vector:
    """Return the area between an edge and a level `depth` below its top, times 2 |slope|."""
    depth = max(depth, NOTHING)
    beside = min(depth, height)
    return beside * (depth * 2.0 - beside)


@routine
def _overlap(edges: np.ndarray, edge: int) -> tuple[simd.Vector, simd.Vector]:
    """Return where an edge begins in each column of the strip, and how wide it is there."""
    cells = simd.load(COLUMNS, 0)
    start = max(_number(edges, LEFT, edge), cells)
    return start, max(min(_number(edges, RIGHT, edge), cells + 1.0) - start, NOTHING)


@routine
def _add_edge_above(layers: np.ndarray, column: int, edges: np.ndarray, edge: int) -> None:
    """Add an edge that lies wholly above the frame to a strip."""
    _, width = _overlap(edges, edge)
    at = _whole_number(edges, LAYER, edge) * layers.shape[1] * layers.shape[2] + column
    simd.store(layers, at, simd.load(layers, at) + _number(edges, SIGN, edge) * width)


@routine
def _add_edge(layers: np.ndarray, column: int, edges: np.ndarray, edge: int) -> None:
    """Add one edge to a strip. In each column it has a width, a top and a height."""
    start, width = _overlap(edges, edge)
    slope = _number(edges, SLOPE, edge)
    # The edge is highest at one side of each column.
    highest = start - _number(edges, LEFT, edge) + _number(edges, RISES, edge) * width
    top = _number(edges, LEFT_Y, edge) + slope * highest
    height = _number(edges, STEEPNESS, edge) * width
    weight = _number(edges, WEIGHT, edge)

    _, rows, columns = layers.shape
    first_row = _whole_number(edges, FIRST_ROW, edge)
    at = (_whole_number(edges, LAYER, edge) * rows + first_row) * columns + column
    depth = _number(edges, FIRST_ROW, edge) - top
    area = _area_below(depth, height)
    covered = simd.splat(0.0)  # of the cell above, in the units of that area
    for _ in range(first_row, _whole_number(edges, END_ROW, edge)):
        depth += 1.0
        next_area = _area_below(depth, height)
        simd.store(layers, at, simd.load(layers, at) + weight * (next_area - area - covered))
        covered = next_area - area
        area = next_area
        at += columns
    rest = _number(edges, SIGN, edge) * width - weight * covered
    simd.store(layers, at, simd.load(layers, at) + rest)


@routine
def add_box(
    canvas: np.ndarray, x0: float, y0: float, x1: float, y1: float, colour: np.ndarray
) -> None:
    """Add an upright rectangle's colour to a canvas of shape (channels, rows, columns)."""
    channels, rows, columns = canvas.shape
    first = int(max(x0, 0.0)) // simd.WIDTH * simd.WIDTH
    for column in range(first, min(int(x1) + 1, columns), simd.WIDTH):
        cells = simd.load(COLUMNS, 0) + column
        width = max(min(cells + 1.0, x1) - max(cells, x0), 0.0)
        for channel in range(channels):
            paint = width * colour[channel]
            for row in range(rows):
                height = max(min(y1, row + 1.0) - max(y0, float(row)), 0.0)
                at = (channel * rows + row) * columns + column
                simd.store(canvas, at, simd.load(canvas, at) + paint * height)


@kernel
def _add_outline(layers: np.ndarray, edges: np.ndarray, ends: np.ndarray) -> None:
    start = simd.load(ends, 0), simd.load(ends, simd.WIDTH)
    end = simd.load(ends, 2 * simd.WIDTH), simd.load(ends, 3 * simd.WIDTH)
    add_edges(layers, edges, simd.splat(0.0), start, end)
