"""Predator-prey (Singh et al. 2019): short-sighted predators all seek a prey that stands still."""

import numpy as np
from gymnasium.spaces import Box

from rlbench.envs.batch import Batch, Step
from rlbench.envs.native.base import check_number, draw_per_lane
from rlbench.envs.native.board import draw_board
from rlbench.envs.native.team_base import NativeTeamEnv

MOVES = np.array([(-1, 0), (1, 0), (0, -1), (0, 1), (0, 0)])  # up, down, left, right, stay
STAY, STEP_COST = 4, 0.05
GROUND, IN_SIGHT, PREY, PREDATOR = (205, 210, 205), (240, 243, 238), (60, 170, 80), (150, 40, 60)


class PredatorPrey(NativeTeamEnv):
    """A predator sees its own row and column, and the prey and the others in the cells around it.

    One that has reached the prey stays there, and can still speak.
    """

    fps = 4
    lanes_per_task = 128
    lane_arrays = ("places", "prey")

    def __init__(self, size: int = 10, predators: int = 5, vision: int = 1) -> None:
        check_number("size", size, 3, 100)
        check_number("predators", predators, 2, min(size**2 - 1, 100))
        check_number("vision", vision, 0, 5)
        self.size, self.vision, self.max_steps = size, vision, 4 * size
        space = Box(0, predators, (2 * size + 2 * (2 * vision + 1) ** 2,))
        super().__init__([f"predator_{n}" for n in range(predators)], space, len(MOVES))

    def start(self, seeds: np.ndarray) -> Batch:
        count = len(self.team.agents) + 1
        cells = draw_per_lane(seeds, lambda rng: rng.choice(self.size**2, count, replace=False))
        places = np.stack(np.divmod(cells, self.size), axis=-1)
        self.prey, self.places = places[:, :1].copy(), places[:, 1:].copy()
        return self._observe(np.arange(len(seeds)))

    def advance(self, actions: np.ndarray, lanes: np.ndarray) -> Step:
        moves = MOVES[actions] * ~self._arrived(lanes)[..., None]
        self.places[lanes] = np.clip(self.places[lanes] + moves, 0, self.size - 1)
        rewards = -STEP_COST * ~self._arrived(lanes)
        caught = np.logical_and.reduce(self._arrived(lanes), axis=1)
        return Step(
            self._observe(lanes, present=~caught),
            rewards.sum(axis=1),
            terminated=caught,
            truncated=self.out_of_time(lanes),
            success=caught,
            agent_rewards=rewards,
            counts={"episode_steps": np.ones(len(lanes))},
        )

    def picture(self) -> np.ndarray:
        ground, places = np.full((self.size, self.size, 3), GROUND), self.places[0]
        for (top, left), (bottom, right) in zip(
            np.maximum(places - self.vision, 0), places + self.vision + 1, strict=True
        ):
            ground[top:bottom, left:right] = IN_SIGHT
        ground[*self.prey[0, 0]] = PREY
        loudness = np.zeros(len(places)) if self.loudness is None else self.loudness
        cells = places @ (self.size, 1)
        return draw_board(ground, zip(cells, [PREDATOR] * len(cells), loudness, strict=True))

    def _arrived(self, lanes: np.ndarray) -> np.ndarray:
        arrived: np.ndarray = (self.places[lanes] == self.prey[lanes]).all(axis=2)
        return arrived

    def _observe(self, lanes: np.ndarray, present: np.ndarray | bool = True) -> Batch:
        places, width = self.places[lanes], 2 * self.vision + 1
        features = np.zeros((*places.shape[:2], self.team.size), np.float32)
        np.put_along_axis(features, places + np.array([0, self.size]), 1, axis=2)
        everyone = np.concatenate([self.prey[lanes], places], axis=1)
        offsets = everyone[:, None] - places[:, :, None] + self.vision
        visible = ((offsets >= 0) & (offsets < width)).all(axis=3)
        row, seer, seen = np.nonzero(visible & ~np.eye(len(everyone[0]), k=1, dtype=bool)[:-1])
        column = 2 * self.size + (seen > 0) * width**2 + offsets[row, seer, seen] @ (width, 1)
        np.add.at(features, (row, seer, column), 1)
        batch = self.team.batch(features)
        batch["masks"][..., :STAY] = ~self._arrived(lanes)[..., None]
        batch["present"] &= np.reshape(present, (-1, 1))
        batch["acting"] &= batch["present"]
        return batch
