"""Exact area coverage of polygons, in pixel coordinates with y downwards.

An edge adds to each cell the change in coverage from the cell above. Summing a layer down its
columns then gives the coverage, sixteen columns at a time. Edges shared by two polygons cancel,
so a road needs only its outline.
"""

import numpy as np

from rlbench.kernels.jit import inline


@inline
def add_edge(layers: np.ndarray, layer: int, x0: float, y0: float, x1: float, y1: float) -> None:
    """Add an edge of an anticlockwise outline. `layers` is (layers, rows + 1, columns)."""
    rows, columns = layers.shape[1] - 1, layers.shape[2]
    sign = 1.0
    if x0 < x1:
        sign = -1.0
    else:
        x0, y0, x1, y1 = x1, y1, x0, y0
    left, right = max(x0, 0.0), min(x1, float(columns))
    if not left < right or min(y0, y1) >= rows:
        return
    slope = (y1 - y0) / (x1 - x0)
    column = int(left)
    while left < right:
        end = min(column + 1.0, right)
        a, b = y0 + slope * (left - x0), y0 + slope * (end - x0)
        top, bottom = min(a, b), max(a, b) + 1e-6
        weight = sign * (end - left) / (bottom - top)  # per unit of height
        if top < 0:
            layers[layer, 0, column] += weight * (min(bottom, 0.0) - top)
            top = 0.0
        bottom = min(bottom, float(rows))
        row = int(top)
        while top < bottom:
            low = min(row + 1.0, bottom)
            part, depth = weight * (low - top), 0.5 * (top + low) - row
            layers[layer, row, column] += part * (1 - depth)
            layers[layer, row + 1, column] += part * depth
            top, row = low, row + 1
        left, column = end, column + 1


@inline
def add_box(
    canvas: np.ndarray, x0: float, y0: float, x1: float, y1: float, colour: np.ndarray
) -> None:
    """Add an upright rectangle's colour to a canvas of shape (channels, rows, columns)."""
    x0, x1 = max(x0, 0.0), min(x1, float(canvas.shape[2]))
    y0, y1 = max(y0, 0.0), min(y1, float(canvas.shape[1]))
    for row in range(int(y0), int(np.ceil(y1))):
        height = min(y1, row + 1.0) - max(y0, float(row))
        for column in range(int(x0), int(np.ceil(x1))):
            area = height * (min(x1, column + 1.0) - max(x0, float(column)))
            for channel in range(canvas.shape[0]):
                canvas[channel, row, column] += area * colour[channel]
