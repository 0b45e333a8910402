"""The walker's course, drawn from a seed with the same random numbers as Gymnasium's."""

import functools

import numpy as np

from rlbench.envs.native.box2d.base import SCALE
from rlbench.kernels.rigid.terrain import Ground

STEP = 14 / SCALE  # m, between the points of the ground; obstacles are sized in these too
POINTS, START_PAD = 200, 20
LEVEL = 400 / SCALE / 4  # m, the height that the grass is drawn back to
GRASS_LENGTHS = (5, 10)
PIT_DEPTH, STAIR_WIDTH = 4, 4
CLOUD_DRAWS = 110  # Gymnasium's clouds take this many random numbers
MAX_NUDGE = 5.0  # N, on the hull in the first step

GRASS = Ground(STEP, POINTS, boxes=0, contacts=8)
OBSTACLES = Ground(STEP, POINTS, boxes=48, contacts=12)


class _Course:
    """Ground that grows to the right, one stretch of grass or one obstacle at a time."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng, self.slope = rng, 0.0
        self.heights: list[float] = []
        self.boxes: list[tuple[float, float, float, float]] = []

    def grass(self, length: int) -> None:
        y = self.heights[-1] if self.heights else LEVEL
        if self.heights:  # After the first stretch, each begins with a level edge.
            self.heights.append(y)
            length -= 1
        for index in range(len(self.heights), min(len(self.heights) + length, POINTS)):
            self.slope = 0.8 * self.slope + 0.01 * ((y < LEVEL) - (y > LEVEL))
            if index > START_PAD:
                self.slope += (2 * self.rng.random() - 1) / SCALE
            y += self.slope
            self.heights.append(y)

    def stump(self) -> None:
        size = int(self.rng.integers(1, 3))
        self._box(0, 0, size, size)
        self._ground([0] * size)

    def stairs(self) -> None:
        """The ground under the steps is a ramp."""
        rise = 1 if self.rng.random() > 0.5 else -1
        count = int(self.rng.integers(3, 5))
        for step in range(count):
            self._box(step * STAIR_WIDTH, step * rise - 1, STAIR_WIDTH, 1)
        ramp = [(index - rise) / STAIR_WIDTH * rise for index in range(1, count * STAIR_WIDTH)]
        self._ground([0, *ramp])

    def pit(self) -> None:
        """A box lines each wall."""
        width = int(self.rng.integers(3, 5))
        self._box(0, -PIT_DEPTH, 1, PIT_DEPTH)
        self._box(width, -PIT_DEPTH, 1, PIT_DEPTH)
        self._ground([0, *[-PIT_DEPTH] * width, 0])

    def _box(self, left: int, bottom: int, width: int, height: int) -> None:
        x, y = (len(self.heights) + left) * STEP, self.heights[-1] + bottom * STEP
        self.boxes.append((x, y, x + width * STEP, y + height * STEP))

    def _ground(self, rises: list[float]) -> None:
        level = self.heights[-1]
        self.heights += [level + rise * STEP for rise in rises]


@functools.lru_cache(maxsize=256)
def make_course(seed: int, hardcore: bool) -> tuple[np.ndarray, float]:
    """The terrain, and the sideways force that the walker starts with."""
    rng = np.random.default_rng(seed)
    course, on_grass = _Course(rng), True
    course.grass(START_PAD)
    # A stretch that ends exactly on the last point still draws what would come next.
    while len(course.heights) <= POINTS:
        length, room = int(rng.integers(*GRASS_LENGTHS)), POINTS - len(course.heights)
        on_grass = not (hardcore and on_grass)
        obstacle = None if on_grass else int(rng.integers(1, 4))
        if room and obstacle:
            (course.stump, course.stairs, course.pit)[obstacle - 1]()
        elif room:
            course.grass(length)
        if not room or (on_grass and length > room):
            break
    rng.random(CLOUD_DRAWS)
    terrain = (OBSTACLES if hardcore else GRASS).terrain(course.heights[:POINTS], course.boxes)
    return terrain, rng.uniform(-MAX_NUDGE, MAX_NUDGE)
