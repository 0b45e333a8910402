"""The traffic junction (Sukhbaatar et al. 2016), in the form of Singh et al. (2019).

An agent is a place for one car. Cars come and go, and a place with none is idle.
"""

import functools
from typing import NamedTuple

import numpy as np
from gymnasium.spaces import Box

from rlbench.envs.batch import Batch, Step
from rlbench.envs.native.base import check_choice, check_number, draw_per_lane
from rlbench.envs.native.board import draw_board
from rlbench.envs.native.team_base import NativeTeamEnv

GAS, BRAKE = 0, 1
AGE_COST, CRASH_COST = 0.01, 10.0
NONE = -1  # the route of an idle agent, and every cell past a route's end
GRASS, ROAD, CAR, WRECK = (205, 222, 195), (105, 105, 110), (70, 170, 255), (230, 40, 40)


class Level(NamedTuple):
    """A road map, and its traffic."""

    side: int
    roads: tuple[int, ...]  # the first row of each, and likewise the first column
    two_way: bool
    cars: int
    steps: int
    rates: tuple[float, float]  # of arrivals: the curriculum's first, and the final one


LEVELS = {
    "easy": Level(7, (3,), False, 5, 20, (0.1, 0.3)),
    "medium": Level(14, (6,), True, 10, 40, (0.05, 0.2)),
    "hard": Level(18, (4, 12), True, 20, 80, (0.02, 0.05)),
}


@functools.cache
def routes_of(level: Level) -> np.ndarray:
    """Cells as (entries, routes from each, steps), padded with NONE. Traffic keeps to the right."""
    grid = np.arange(level.side**2).reshape(level.side, -1)
    roads = [[grid[row + level.two_way], grid[row, ::-1]] for row in level.roads]
    roads += [[grid[:, column], grid[::-1, column + level.two_way]] for column in level.roads]
    roads = [road[: 1 + level.two_way] for road in roads]
    lanes = [(number, lane.tolist()) for number, road in enumerate(roads) for lane in road]
    routes = [
        _way(entry, end, [lane for _, lane in lanes])
        for road, entry in lanes
        for other, end in lanes
        if end is entry or (other != road and level.two_way)  # no U-turn, nor a turn on `easy`
    ]
    table = np.full((len(routes), max(map(len, routes)) + 1), NONE)
    for row, route in zip(table, routes, strict=True):
        row[: len(route)] = route
    return table.reshape(len(lanes), -1, table.shape[1])


def _way(first: list[int], last: list[int], lanes: list[list[int]]) -> list[int]:
    """The shortest way from the start of one lane to the end of another, with at most two turns."""

    def turn(way: list[int] | None, onto: list[int]) -> list[int] | None:
        crossing = next((cell for cell in way or () if cell in onto), None)
        if way is None or crossing is None:
            return None
        return way[: way.index(crossing)] + onto[onto.index(crossing) :]

    if direct := turn(first, last):
        return direct
    return min(filter(None, (turn(turn(first, via), last) for via in lanes)), key=len)


class Traffic(NativeTeamEnv):
    """Each car follows its route, and sees only its last action, that route and its own cell."""

    fps = 4
    lanes_per_task = 128
    lane_arrays = ("route", "travelled", "age", "crashed", "arrivals")

    def __init__(
        self, level: str = "easy", arrival_rate: float | None = None, progress: float = 1.0
    ) -> None:
        """`progress` moves the arrival rate from the level's first to the final one."""
        check_choice("level", level, tuple(LEVELS))
        self.level = own = LEVELS[level]
        final = own.rates[1] if arrival_rate is None else arrival_rate
        check_number("arrival_rate", final, 0.0, 1.0)
        check_number("progress", progress, 0.0, 1.0)
        self.rate = progress * final + (1 - progress) * min(own.rates[0], final)
        self.max_steps, routes = own.steps, routes_of(own)
        self.entries, self.choices, self.routes = *routes.shape[:2], np.concatenate(routes)
        self.road = np.unique(routes[routes != NONE])
        size = 3 + len(self.routes) + len(self.road)  # its action, company, route and cell
        super().__init__([f"car_{n}" for n in range(own.cars)], Box(0, own.cars, (size,)), 2)
        self.team.turnover = True

    def start(self, seeds: np.ndarray) -> Batch:
        def draw(rng: np.random.Generator) -> np.ndarray:
            """By step and entry: the route of the car that arrives, or NONE."""
            comes = rng.random((self.max_steps, self.entries)) < self.rate
            routes = rng.integers(self.choices, size=comes.shape)
            return np.where(comes, routes + self.choices * np.arange(self.entries), NONE)

        self.arrivals, shape = draw_per_lane(seeds, draw), (len(seeds), self.level.cars)
        self.route, self.crashed = np.full(shape, NONE), np.zeros(len(seeds), bool)
        self.travelled, self.age = np.zeros(shape, int), np.zeros(shape, int)
        nobody = np.zeros(shape, bool)
        return self._observe(np.arange(len(seeds)), np.zeros(shape, int), nobody, nobody)

    def advance(self, actions: np.ndarray, lanes: np.ndarray) -> Step:
        route, driving = self.route[lanes], self.route[lanes] != NONE
        travelled, age = self.travelled[lanes] + driving * (actions == GAS), self.age[lanes] + 1
        passed = driving & (self.routes[route, travelled] == NONE)
        route[passed] = NONE

        # A car arrives whatever stands at its entry, as long as there are fewer than the cap.
        new = np.zeros_like(driving)
        for arrival in self.arrivals[lanes, self.clocks(lanes) - 1].T:
            rows = np.flatnonzero((arrival != NONE) & (route == NONE).any(axis=1))
            places = (route[rows] == NONE).argmax(axis=1)
            route[rows, places], new[rows, places] = arrival[rows], True
        stayed = driving & ~passed
        self.route[lanes], self.travelled[lanes] = route, travelled * stayed
        self.age[lanes] = age * stayed

        cells = self.cells(lanes)
        company = ((cells[:, :, None] == cells[:, None]).sum(axis=2) - 1) * (route != NONE)
        self.crashed[lanes] |= company.any(axis=1)
        rewards = -AGE_COST * self.age[lanes] - CRASH_COST * (company > 0)
        return Step(
            self._observe(lanes, np.where(new, GAS, actions), company, new),
            rewards.sum(axis=1),
            terminated=np.zeros(len(lanes), dtype=bool),
            truncated=self.out_of_time(lanes),
            success=~self.crashed[lanes],
            agent_rewards=rewards,
            counts={"cars_passed": passed.sum(axis=1)},
        )

    def cells(self, lanes: np.ndarray, ahead: int = 0) -> np.ndarray:
        """Each car's, or the one so far along its route."""
        route = self.route[lanes]
        return np.where(route == NONE, NONE, self.routes[route, self.travelled[lanes] + ahead])

    def picture(self) -> np.ndarray:
        ground = np.full((self.level.side**2, 3), GRASS)
        ground[self.road] = ROAD
        cells = self.cells(np.arange(1))[0].tolist()
        loudness = np.zeros(len(cells)) if self.loudness is None else self.loudness
        cars = [
            (cell, WRECK if cells.count(cell) > 1 else CAR, loud)
            for cell, loud in zip(cells, loudness, strict=True)
            if cell != NONE
        ]
        return draw_board(ground.reshape(self.level.side, -1, 3), cars)

    def _observe(
        self, lanes: np.ndarray, actions: np.ndarray, company: np.ndarray, new: np.ndarray
    ) -> Batch:
        present = self.route[lanes] != NONE
        features = np.zeros((*present.shape, self.team.size), np.float32)
        cars = np.nonzero(present)
        cell = 3 + len(self.routes) + np.searchsorted(self.road, self.cells(lanes)[cars])
        for column in (actions[cars], 3 + self.route[lanes][cars], cell):
            features[*cars, column] = 1
        features[..., 2] = company
        hears = present[:, :, None] & present[:, None] & ~np.eye(self.level.cars, dtype=bool)
        return self.team.batch(
            features, present=present, acting=present.copy(), hears=hears, new=new
        )
