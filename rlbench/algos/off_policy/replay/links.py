"""Following an episode through the replay, where its pieces lie apart.

The last row of a piece has, in the column `onward`, how many rows later the episode goes on. It is
0 where the episode has ended, or where its next piece is yet to come.
"""

import numpy as np

from rlbench.algos.off_policy.replay.buffer import Replay
from rlbench.kernels.jit import kernel

PLACING = ("lane", "age", "ended")  # the columns of new entries that say where they belong


class Links:
    """Adds pieces to a replay, and joins each to the piece that its episode had before."""

    def __init__(self) -> None:
        # By lane: the number of its open episode's last entry, and the age of the next.
        self.open: dict[int, tuple[int, int]] = {}

    def add(self, replay: Replay, entries: dict[str, np.ndarray]) -> None:
        """Entries that do not say where they belong, such as sequences, are only stored."""
        first_number = replay.added
        if not entries.keys() >= set(PLACING):
            replay.add(entries)
            return
        stored = {name: column for name, column in entries.items() if name not in PLACING}
        replay.add(stored | {"onward": np.zeros(len(entries["lane"]), np.int32)})

        first = 0
        for last in np.flatnonzero(entries["steps_left"] == 1).tolist():
            lane = int(entries["lane"][last])
            before, next_age = self.open.pop(lane, (-1, -1))
            still_stored = before >= replay.added - replay.capacity
            if next_age == entries["age"][first] and still_stored:
                replay.arrays["onward"][before % replay.capacity] = first_number + first - before
            if not entries["ended"][last]:
                self.open[lane] = (first_number + last, int(entries["age"][last]) + 1)
            first = last + 1

    def state(self) -> dict[int, tuple[int, int]]:
        return dict(self.open)

    def restore(self, state: dict[int, tuple[int, int]]) -> None:
        self.open = dict(state)


def windows(replay: Replay, rows: np.ndarray, n_step: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each row and those after it in its episode, as (rows, n), and how many there are.

    A window that is not full repeats its last row.
    """
    onward = replay.arrays.get("onward", np.zeros(0, np.int32))
    return _follow(rows, replay.arrays["steps_left"], onward, n_step)


@kernel
def _follow(
    rows: np.ndarray, steps_left: np.ndarray, onward: np.ndarray, n_step: int
) -> tuple[np.ndarray, np.ndarray]:
    window = np.empty((len(rows), n_step), np.int64)
    counts = np.ones(len(rows), np.int64)
    for row in range(len(rows)):
        place = window[row, 0] = rows[row]
        for step in range(1, n_step):
            ahead = 1 if steps_left[place] > 1 else onward[place] if len(onward) else 0
            counts[row] += ahead > 0
            place += ahead
            if place >= len(steps_left):
                place -= len(steps_left)
            window[row, step] = place
    return window, counts
