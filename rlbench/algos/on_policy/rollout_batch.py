"""A round's steps as PPO keeps them, and their split into minibatches."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from rlbench.algos.on_policy.outcomes import Outcomes
from rlbench.envs import spaces

Columns = dict[str, np.ndarray]


class RolloutBatch(NamedTuple):
    """Pieces of episodes, one after another. A team's columns have an axis for its agents."""

    lengths: np.ndarray  # of each piece, in steps
    first_states: Columns  # the recurrent state that each piece began in
    observations: Columns  # before each step of a piece, and then after its last one

    # The rest have a row for each step.
    actions: np.ndarray  # as their distribution draws them
    log_probs: np.ndarray  # of those, under the policy that played
    allowed: np.ndarray  # the action masks, without columns if there are none
    outcomes: Outcomes

    @classmethod
    def join(cls, parts: Sequence[tuple[Any, ...]]) -> Self:
        """Return the actors' batches as one. Those from a checkpoint are plain tuples."""
        whole = spaces.concatenate([tuple(part) for part in parts]) if parts[1:] else parts[0]
        *columns, outcomes = whole
        return cls._make([*columns, Outcomes(*outcomes)])

    def observation_rows(self) -> np.ndarray:
        """Return the row of each step's observation. The next observation is in the next row."""
        pieces = np.arange(len(self.lengths)).repeat(self.lengths)
        rows: np.ndarray = np.arange(len(pieces)) + pieces
        return rows


def with_last_observations(before: Columns, last: Columns, lengths: np.ndarray) -> Columns:
    """Return the observations before all steps, with each piece's last one put after them."""
    ends = lengths.cumsum()
    repeats = np.ones(ends[-1], np.int64)
    repeats[ends - 1] = 2
    columns = {name: column.repeat(repeats, axis=0) for name, column in before.items()}
    for name, column in columns.items():
        column[ends + np.arange(len(ends))] = last[name]
    return columns


def at_first_steps(columns: Columns, lengths: np.ndarray) -> Columns:
    """Return the rows of the pieces' first steps."""
    starts = lengths.cumsum() - lengths
    return {name: column[starts] for name, column in columns.items()}


class Selection(NamedTuple):
    """The rows of one minibatch. For a recurrent network they are whole pieces, in turn."""

    rows: np.ndarray
    pieces: np.ndarray | None = None
    lengths: np.ndarray | None = None  # of those pieces


def minibatch_edges(rows: int, size: int) -> np.ndarray:
    """Return where each minibatch of about `size` begins among so many rows, and the last ends."""
    count = max(round(rows / size), 1)
    least, longer = divmod(rows, count)
    numbers = np.arange(count + 1)
    edges: np.ndarray = least * numbers + np.minimum(numbers, longer)
    return edges


def split(
    lengths: np.ndarray, size: int, whole_pieces: bool, rng: np.random.Generator
) -> Iterator[Selection]:
    """Yield each row of pieces of these lengths once, in random minibatches of about `size`."""
    rows = int(lengths.sum())
    edges = minibatch_edges(rows, size)
    if not whole_pieces:
        yield from map(Selection, np.split(rng.permutation(rows), edges[1:-1]))
        return
    count = len(edges) - 1
    starts = lengths.cumsum() - lengths
    for pieces in np.array_split(rng.permutation(len(lengths)), min(count, len(lengths))):
        chosen = np.concatenate([starts[piece] + np.arange(lengths[piece]) for piece in pieces])
        yield Selection(chosen, pieces, lengths[pieces])
