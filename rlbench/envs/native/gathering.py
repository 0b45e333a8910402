"""Gathering: two agents share a patch of apples that grow back.

A state is [x1, y1, x2, y2, 13 counters]; an apple is there while its counter is 0. The second
agent sees the world turned by 180 degrees, and moves in it likewise.
"""

import numpy as np
from gymnasium.spaces import Box

from rlbench.envs.batch import Batch, Step
from rlbench.envs.native.base import check_choice, draw_per_lane
from rlbench.envs.native.team_base import DemonstrableEnv
from rlbench.errors import InputError

WIDTH, HEIGHT = 31, 11
CORNER, CENTRE = np.array([WIDTH - 1, HEIGHT - 1]), np.array([15, 5])
APPLES = np.array(
    [(x, y) for x in range(13, 18) for y in (5, 4, 6, 3, 7) if abs(x - 15) + abs(y - 5) <= 2]
)
MOVES = np.array([(0, -1), (0, 1), (-1, 0), (1, 0)])  # up, down, left, right
REGROWTH, REGROWTH_CHANCE = 4, 0.6
START = [0, 5, 30, 5, *[0] * len(APPLES)]
STATE_LIMITS = [*CORNER, *CORNER, *[REGROWTH] * len(APPLES)]
REACH = 2  # of the window, in cells
SCALE = 4.0  # cells per unit of the vector view
SELF, APPLE, OTHER, WALL = (0, 0, 1), (0, 1, 0), (1, 0, 0), (np.float32(128) / np.float32(255),) * 3

# For each apple, the one that lies in its place when the world is turned.
_TURNED = np.array([APPLES.tolist().index((CORNER - apple).tolist()) for apple in APPLES])
_SPACES: dict[str, Box] = {
    "vector": Box(-8.0, 8.0, (4 + 3 * len(APPLES),)),
    "window": Box(0, 255, (2 * REACH + 1, 2 * REACH + 1, 3), np.uint8),
    "image": Box(0, 255, (HEIGHT, WIDTH, 3), np.uint8),
}


class Gathering(DemonstrableEnv):
    """The game on a grid of 31 by 11 cells, in one of three views."""

    max_steps = 100
    fps = 10
    lanes_per_task = 64
    lane_arrays = ("state", "growth")

    def __init__(self, view: str = "vector", start: list[int] | None = None) -> None:
        check_choice("view", view, tuple(_SPACES))
        super().__init__(["agent_0", "agent_1"], _SPACES[view], actions=len(MOVES))
        self.view, self.first_state = view, START if start is None else start
        if fault := self.state_fault(self.first_state):
            raise InputError(f"env.kwargs.start: {fault}.")

    def start(self, seeds: np.ndarray) -> Batch:
        shape = (self.max_steps, len(APPLES))
        self.growth = draw_per_lane(seeds, lambda rng: rng.random(shape) < REGROWTH_CHANCE)
        self.state = np.tile(np.array(self.first_state, dtype=int), (len(seeds), 1))
        return self.observe(self.state)

    def advance(self, actions: np.ndarray, lanes: np.ndarray) -> Step:
        before, counters = self.state[lanes, :4].reshape(-1, 2, 2), self.state[lanes, 4:]
        after = np.clip(before + MOVES[actions] * [[1], [-1]], 0, CORNER)
        met = (after[:, 0] == after[:, 1]).all(axis=1) | (after == before[:, ::-1]).all(axis=(1, 2))
        after[met] = before[met]
        counters = np.maximum(counters - self.growth[lanes, self.clocks(lanes) - 1], 0)
        eaten = (after[:, :, None] == APPLES).all(axis=3) & (counters == 0)[:, None]
        counters[eaten.any(axis=1)] = REGROWTH
        self.state[lanes] = state = np.hstack([after.reshape(-1, 4), counters])
        rewards, never = eaten.sum(axis=2).astype(float), np.zeros(len(lanes), dtype=bool)
        return Step(
            self.observe(state), rewards.sum(axis=1), never, self.out_of_time(lanes), None, rewards
        )

    def observe(self, states: np.ndarray) -> Batch:
        places, counters = states[:, :4].reshape(-1, 2, 2), states[:, 4:]
        views = (
            self._view(places, counters),
            self._view(CORNER - places[:, ::-1], counters[:, _TURNED]),
        )
        return self.team.batch(np.stack(views, axis=1, dtype=np.float32))

    @staticmethod
    def state_fault(state: object) -> str | None:
        if not isinstance(state, list) or len(state) != len(START):
            return (
                f"must be a list of {len(START)} numbers: x1, y1, x2, y2 and each apple's counter"
            )
        for index, (value, limit) in enumerate(zip(state, STATE_LIMITS, strict=True)):
            if isinstance(value, bool) or value not in range(limit + 1):
                return f"number {index} must be a whole number from 0 to {limit}; got {value!r:.40}"
        return "the agents are on one cell" if state[:2] == state[2:4] else None

    def picture(self) -> np.ndarray:
        board = _board(self.state[:1, :4].reshape(1, 2, 2), self.state[:1, 4:])[0]
        return (40 + 215 * board).astype(np.uint8)

    def _view(self, places: np.ndarray, counters: np.ndarray) -> np.ndarray:
        """The flat observation of the agent that comes first in `places`."""
        rows = len(places)
        if self.view == "vector":
            offsets = (APPLES - places[:, :1]) / SCALE
            apples = np.dstack([1 - counters / REGROWTH, offsets]).reshape(rows, -1)
            return np.hstack([(places - CENTRE).reshape(rows, 4) / SCALE, apples])
        board = _board(places, counters)
        if self.view == "image":
            return board[:, REACH:-REACH, REACH:-REACH].reshape(rows, -1)
        span = np.arange(2 * REACH + 1)
        x, y = places[:, 0, 0, None, None] + span, places[:, 0, 1, None, None] + span[:, None]
        window: np.ndarray = board[np.arange(rows)[:, None, None], y, x]
        return window.reshape(rows, -1)


def _board(places: np.ndarray, counters: np.ndarray) -> np.ndarray:
    """Colours in [0, 1], inside a wall as thick as the window reaches."""
    board = np.full((len(places), HEIGHT + 2 * REACH, WIDTH + 2 * REACH, 3), WALL, np.float32)
    field, rows = board[:, REACH:-REACH, REACH:-REACH], np.arange(len(places))
    field[:] = 0
    field[:, APPLES[:, 1], APPLES[:, 0]] = (counters == 0)[..., None] * APPLE
    field[rows, places[:, 0, 1], places[:, 0, 0]] = SELF
    field[rows, places[:, 1, 1], places[:, 1, 0]] = OTHER
    return board
