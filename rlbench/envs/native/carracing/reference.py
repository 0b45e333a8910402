"""Gymnasium's own CarRacing, which is spared drawing what nobody will see.

That is the frames at which the policy does not look, and the shapes that lie outside the window.
Drawing is most of its time and changes nothing in the game, so every return and every frame that is
seen stays the same to the last bit. A test holds that.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rlbench.envs.backends.gymnasium import GymnasiumBatch
from rlbench.envs.batch import Batch, Step, View
from rlbench.envs.settings import EnvSettings

BLUR = 4.0  # pixels, which is more than rounding and smoothing add to a shape


class SparingCarRacing(GymnasiumBatch):
    """Repeats the last frame on the steps that the policy's view leaves out."""

    def __init__(self, settings: EnvSettings) -> None:
        super().__init__(settings)
        self.every = 1
        self._corners: dict[int, np.ndarray] = {}  # of each lane's tiles and kerbs

    def offer_view(self, view: View) -> None:
        self.every = view.every

    def first_batch(self, lanes: np.ndarray, seen: Sequence[Any], infos: Sequence[Any]) -> Batch:
        for lane in lanes.tolist():
            road = self.envs[lane].unwrapped.road_poly
            self._corners[lane] = np.array([corners for corners, _ in road])
        return super().first_batch(lanes, seen, infos)

    def step(self, actions: Batch, lanes: np.ndarray) -> Step:
        games = [self.envs[lane].unwrapped for lane in lanes]
        for lane, game in zip(lanes.tolist(), games, strict=True):
            if (self.clocks[lane] + 1) % self.every:
                game._render = lambda _, frame=game.state: frame.copy()
            else:
                game._render_road = functools.partial(_render_near, game, self._corners[lane])
        try:
            return super().step(actions, lanes)
        finally:
            for game in games:
                for name in ("_render", "_render_road", "_draw_colored_polygon"):
                    vars(game).pop(name, None)


def _render_near(game: Any, corners: np.ndarray, zoom: float, shift: Any, angle: float) -> None:
    """Let Gymnasium draw the ground, but for the polygons that cannot reach into its window."""
    window = np.array(game.surf.get_size())
    turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    pixels = zoom * corners.reshape(-1, 2) @ turn + shift
    pixels = np.ascontiguousarray(pixels.reshape(corners.shape).transpose(1, 2, 0))
    overlaps = (pixels.max(axis=0) > -BLUR) & (pixels.min(axis=0) < window[:, None] + BLUR)

    # The patches of grass are made anew for each frame, so they are tested one by one.
    middle = tuple((turn @ (window / 2 - shift) / zoom).tolist())
    reach = (math.hypot(*window) / 2 + BLUR) / zoom
    draw = type(game)._draw_colored_polygon

    def draw_if_near(surface: Any, quad: Any, *rest: Any, **options: Any) -> None:
        a, b, c, d = quad
        if math.dist(a, middle) <= reach + max(math.dist(a, b), math.dist(a, c), math.dist(a, d)):
            draw(game, surface, quad, *rest, **options)

    road = game.road_poly
    game.road_poly = [road[place] for place in np.flatnonzero(overlaps.all(axis=0))]
    game._draw_colored_polygon = draw_if_near
    try:
        type(game)._render_road(game, zoom, shift, angle)
    finally:
        game.road_poly = road
