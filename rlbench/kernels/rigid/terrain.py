"""Fixed ground made of edges and boxes: finding the pieces near a place, and casting rays.

Each world holds its own terrain. The edges form a line whose points are evenly spaced from x = 0.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rlbench.kernels import staged
from rlbench.kernels.records import record
from rlbench.kernels.rigid.state import BOX, FAR, PIECE, Ref
from rlbench.kernels.staged import Index, Mask, Memory, Number, lanes, records, select

SPARE_POINTS = 16  # beyond the end of the line, so that a stretch of it can be read from anywhere
ABYSS = -1e4  # their height
STRETCH = 3.0  # m of the line that are read at once, which is enough for most bodies

# For a seat of some pack, this gives the terrains among which its own is, and its lane there.
Home = Callable[[Index], tuple[Ref, Index]]


class Ground(NamedTuple):
    """What the terrains of a task have in common."""

    spacing: float  # between the points of the line
    points: int
    boxes: int  # at most
    contacts: int  # how many pieces can be near one body

    def layout(self) -> np.dtype:
        """Return the layout of a terrain."""
        heights = ("f4", (self.points + SPARE_POINTS,))
        if not self.boxes:
            return record(heights=heights)
        # For each edge, `first_box` is the first one that reaches it. The last box is never real.
        return record(heights=heights, first_box=("f4", self.points), boxes=(BOX, self.boxes + 1))

    def terrain(self, heights: ArrayLike, boxes: Sequence[Sequence[float]] = ()) -> np.ndarray:
        """Return one terrain. Each box is its left, bottom, right and top, and they go right."""
        terrain = np.zeros((), self.layout())
        terrain["heights"] = np.append(heights, np.full(SPARE_POINTS, ABYSS))
        if self.boxes:
            sides = np.full((self.boxes + 1, 4), FAR, np.float32)
            sides[: len(boxes)] = np.reshape(boxes, (-1, 4))
            terrain["boxes"] = sides.view(BOX)[:, 0]
            terrain["first_box"] = np.searchsorted(
                sides[:, 2], np.arange(self.points) * self.spacing
            )
        return terrain


class Terrains(NamedTuple):
    """The terrains under the seats of one pack."""

    ground: Ground
    home: Home

    def edge_at(self, x: Number) -> Number:
        """Return the number of the edge at this place, or of the nearest. NaN gives the first."""
        number = staged.maximum(0.0, staged.floor(x / self.ground.spacing))
        return staged.minimum(number, self.ground.points - 2)

    def pieces(self, left: Number, right: Number, wanted: Mask) -> Iterator[tuple[Ref, Mask]]:
        """Loop over the boxes and then the edges between two places, with the lanes that have one.

        A piece's normal is left out.
        """
        first = self.edge_at(left)
        if self.ground.boxes:
            for number, box, present in self._boxes(first, right, wanted):
                top = box.left, box.top, box.right, box.top
                yield _piece(-1 - number, *top, box.top - box.bottom), present

        spacing, edges = self.ground.spacing, self.ground.points - 1
        size = min(math.ceil(STRETCH / spacing), edges)
        last = select(wanted, staged.minimum(staged.floor(right / spacing), edges - 1), -1.0)
        with staged.repeat() as stretches:
            start = first + lanes.spread(stretches.index * size)
            stretches.leave_if(~(start <= last).any())
            heights = self._read("heights", start, size + 1, start <= last)
            with staged.repeat(size) as turns:
                number = start + lanes.spread(turns.index)
                turns.leave_if(~(number <= last).any())
                left_end = number * spacing, heights[turns.index]
                right_end = (number + 1) * spacing, heights[turns.index + 1]
                yield _piece(number, *left_end, *right_end, 0.0), number <= last

    def cast_rays(
        self, x: Number, y: Number, rays: Sequence[Sequence[float]], wanted: Mask
    ) -> list[Number]:
        """Return the share of each ray that is clear.

        Rays begin above the line at (x, y). Each goes down, and not to the left.
        """
        spacing = self.ground.spacing
        first = self.edge_at(x)
        spans = [int(dx / spacing) + 2 if dx else 1 for dx, _ in rays]  # how many edges each meets
        if max(spans) > SPARE_POINTS:
            raise ValueError("A ray is too long for a line with so many points.")
        heights = self._read("heights", first, max(spans) + 1, wanted)
        offset = first * spacing - x
        line = [(offset + k * spacing, heights[k] - y) for k in range(max(spans) + 1)]
        shares = [
            _cast_at_line(line[: span + 1], *ray) for ray, span in zip(rays, spans, strict=True)
        ]
        if not self.ground.boxes:
            return shares

        clear = staged.Variable(shares)
        for _, box, present in self._boxes(first, x + max(dx for dx, _ in rays), wanted):
            sides = box.left - x, box.bottom - y, box.right - x, box.top - y
            hits = [select(present, _cast_at_box(*sides, *ray), 1.0) for ray in rays]
            clear.set(list(map(staged.minimum, clear.get(), hits)))
        return list(clear.get())

    def _boxes(
        self, edge: Number, right: Number, wanted: Mask
    ) -> Iterator[tuple[Number, Ref, Mask]]:
        """Loop over the boxes from an edge up to a place: their numbers, sides and lanes."""
        first = select(wanted, self._read("first_box", edge, 1, wanted)[0], 0.0)
        box = records.local(BOX)
        box.left = -FAR
        with staged.repeat() as turns:
            number = first + lanes.spread(turns.index)
            going = wanted & (box.left <= right) & (number < self.ground.boxes)
            for seat in lanes.each_lane(going):
                terrains, lane = self.home(seat)
                records.copy_lane(box, seat, terrains.boxes[lanes.index_in(number, seat)], lane)
            present = going & (box.left <= right)
            turns.leave_if(~present.any())
            yield number, box, present

    def _read(self, field: str, first: Number, count: int, wanted: Mask) -> Memory:
        """Return some consecutive numbers of each wanted lane's terrain."""
        numbers = Memory.scratch(count)
        for seat in lanes.each_lane(wanted):
            terrains, lane = self.home(seat)
            source = getattr(terrains, field).at(lanes.index_in(first, seat))
            records.copy_numbers(numbers, seat, source, lane, count)
        return numbers


def _piece(number: Number, *ends_and_depth: Number) -> Ref:
    piece = records.local(PIECE)
    piece.number = number
    piece.left_x, piece.left_y, piece.right_x, piece.right_y, piece.depth = ends_and_depth
    return piece


def _cast_at_line(line: Sequence[tuple[Number, Number]], dx: float, dy: float) -> Number:
    """Return the share of a ray before the first edge that crosses it upwards."""
    sides = [x - y * (dx / dy) for x, y in line]  # positive above the ray
    area = -dy  # The share is in proportion to the ratio of these two.
    slant = 1.0
    for k in reversed(range(len(line) - 1)):
        (left_x, left_y), (right_x, right_y) = line[k : k + 2]
        crosses = (sides[k + 1] > 0) & (sides[k] <= 0)
        area = select(crosses, left_x * right_y - left_y * right_x, area)
        slant = select(crosses, sides[k + 1] - sides[k], slant)
    share = area / (slant * -dy)
    return select(share >= 0, staged.minimum(share, 1.0), 1.0)


def _cast_at_box(
    left: Number, bottom: Number, right: Number, top: Number, dx: float, dy: float
) -> Number:
    dx = max(dx, 1e-9)
    enters = staged.maximum(left / dx, top / dy)
    leaves = staged.minimum(right / dx, bottom / dy)
    return select((enters >= 0) & (enters <= leaves), enters, 1.0)
