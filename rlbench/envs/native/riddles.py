"""Two tasks that only communication solves. All agents share each reward."""

import numpy as np
from gymnasium.spaces import Box

from rlbench.envs.batch import Batch, Step
from rlbench.envs.native.base import check_number, draw_per_lane
from rlbench.envs.native.team_base import NativeTeamEnv

WAIT, TELL = range(2)
DOORS = 4
DARK, GREY, YELLOW, GREEN = (40, 40, 40), (150, 150, 150), (250, 210, 60), (60, 190, 90)


class Switch(NativeTeamEnv):
    """The switch riddle (Foerster et al. 2016).

    Each day one agent is in the room. It alone sees that, hears yesterday's occupant, and may Tell.
    That ends the episode: with +1 if all have been in the room, and -1 if not.
    """

    common_reward = True
    lane_arrays = ("in_room", "all_visited")

    def __init__(self, agents: int = 3) -> None:
        check_number("agents", agents, 2, 64)
        super().__init__([f"agent_{i}" for i in range(agents)], Box(0.0, 1.0, (1,)), actions=2)
        self.count, self.days = agents, 4 * agents - 6
        self.max_steps = self.days

    def start(self, seeds: np.ndarray) -> Batch:
        occupants = draw_per_lane(seeds, lambda rng: rng.integers(self.count, size=self.days + 1))
        self.in_room = occupants[..., None] == np.arange(self.count)  # (lanes, days + 1, agents)
        self.all_visited = np.logical_or.accumulate(self.in_room, axis=1).min(axis=2)
        return self._observe(np.arange(len(seeds)), np.zeros(len(seeds), dtype=bool))

    def advance(self, actions: np.ndarray, lanes: np.ndarray) -> Step:
        day = self.clocks(lanes) - 1
        told = ((actions == TELL) & self.in_room[lanes, day]).any(axis=1)
        rewards = np.where(told, 2.0 * self.all_visited[lanes, day] - 1, 0.0)
        over, shared = told | (day + 1 == self.days), np.tile(rewards[:, None], self.count)
        seen = self._observe(lanes, over)
        return Step(seen, shared.sum(axis=1), over, self.out_of_time(lanes), agent_rewards=shared)

    def oracle(self) -> np.ndarray:
        """Each lane's return for agents that know who has been in the room."""
        return self.all_visited[:, self.days - 1].astype(float)

    def picture(self) -> np.ndarray:
        """A row per agent and a column per day, lit where it was in the room."""
        days = np.where(self.in_room[0, : self.days].T[..., None], YELLOW, GREY).astype(np.uint8)
        days[:, self.steps - self.began[0] :] = DARK
        return days

    def _observe(self, lanes: np.ndarray, over: np.ndarray) -> Batch:
        day = self.clocks(lanes)
        today = self.in_room[lanes, day]
        yesterday = self.in_room[lanes, day - 1] & (day > 0)[:, None]
        present = np.tile(~over[:, None], self.count)
        return self.team.batch(
            today[..., None].astype(np.float32),
            masks=np.stack([np.ones_like(today), today], axis=2),
            hears=today[:, :, None] & yesterday[:, None, :],
            present=present,
            acting=present,
        )


class Signal(NativeTeamEnv):
    """The scout sees which of four doors pays, and the chooser opens one on the second step.

    Both see the step's number. The scout's own actions do nothing.
    """

    max_steps = 2
    common_reward = True
    lane_arrays = ("door", "opened")

    def __init__(self) -> None:
        super().__init__(["scout", "chooser"], Box(0.0, 1.0, (DOORS + 1,)), actions=DOORS)

    def start(self, seeds: np.ndarray) -> Batch:
        self.door = draw_per_lane(seeds, lambda rng: rng.integers(DOORS))
        self.opened = np.full(len(seeds), -1)
        return self._observe(np.arange(len(seeds)))

    def advance(self, actions: np.ndarray, lanes: np.ndarray) -> Step:
        over = self.clocks(lanes) == 2
        self.opened[lanes] = np.where(over, actions[:, 1], -1)
        rewards = (self.opened[lanes] == self.door[lanes]).astype(float)
        shared = np.tile(rewards[:, None], 2)
        seen = self._observe(lanes)
        return Step(seen, shared.sum(axis=1), over, self.out_of_time(lanes), agent_rewards=shared)

    def picture(self) -> np.ndarray:
        """The door that pays, above the one that was opened."""
        marks = np.arange(DOORS) == [[self.door[0]], [self.opened[0]]]
        return np.where(marks[..., None], [[GREEN], [YELLOW]], GREY).astype(np.uint8)

    def _observe(self, lanes: np.ndarray) -> Batch:
        features = np.zeros((len(lanes), 2, DOORS + 1), dtype=np.float32)
        features[np.arange(len(lanes)), 0, self.door[lanes]] = 1
        clocks = self.clocks(lanes)[:, None]
        features[:, :, DOORS] = clocks > 0
        present = np.tile(clocks < 2, 2)
        return self.team.batch(features, present=present, acting=present)
