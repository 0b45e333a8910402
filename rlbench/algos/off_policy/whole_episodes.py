"""Joining pieces into whole episodes, for hindsight and for the replay of sequences."""

from typing import Any

import numpy as np

from rlbench.envs import spaces
from rlbench.rollout.collect import Trajectory


class WholeEpisodes:
    """Holds each lane's pieces back until their episode ends, or has reached a length."""

    def __init__(self, longest: int) -> None:
        self.longest = longest
        self.held: dict[int, list[Trajectory]] = {}  # by lane

    def add(self, trajectory: Trajectory) -> Trajectory | None:
        """Take a round's pieces. Return the episodes that they complete, if there are any."""
        complete = []
        for piece in trajectory.pieces():
            lane = int(piece.lane[0])
            pieces = self.held.pop(lane, [])
            if pieces and pieces[-1].age[-1] + 1 != piece.age[0]:  # Its episode was cut off.
                complete.append(_joined(pieces))
                pieces = []
            pieces = [*pieces, piece]
            if piece.ended[-1] or piece.age[-1] - pieces[0].age[0] + 1 >= self.longest:
                complete.append(_joined(pieces))
            else:
                self.held[lane] = pieces
        return Trajectory(*spaces.concatenate(complete)) if complete else None

    def state(self) -> dict[int, Any]:
        return {lane: _joined(pieces) for lane, pieces in self.held.items()}

    def restore(self, state: dict[int, Any]) -> None:
        self.held = {lane: [Trajectory(*piece)] for lane, piece in state.items()}


def _joined(pieces: list[Trajectory]) -> Trajectory:
    episode = Trajectory(*spaces.concatenate(pieces))
    return episode._replace(steps_left=np.arange(len(episode.age), 0, -1, dtype=np.int32))
