"""What a team's messages say, and whether they are heeded (Lowe et al. 2019). All is in bits.

Messages, observations and continuous actions are first sorted into a few classes: their own values
if those are few, or else k-means clusters. So each figure is at most what finer classes would give.
"""

import functools
import warnings
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans2, vq
from scipy.stats import entropy

from rlbench.envs.batch import Batch, EnvFactory, Step
from rlbench.policies.policy import Decision
from rlbench.rollout.play import Observer, play
from rlbench.rollout.shaping import Shaping

CLASSES = 16
MAX_PROBES = 2000  # passes of the team, for listening


class Classes(NamedTuple):
    """The classes of some rows: each class's centre and share, and each row's class."""

    centres: np.ndarray
    shares: np.ndarray
    labels: np.ndarray


def classify(rows: np.ndarray) -> Classes:
    """Sort rows into at most `CLASSES` classes."""
    rows = np.nan_to_num(rows.reshape(len(rows), -1), posinf=0, neginf=0).astype(float)
    centres = np.unique(rows, axis=0)
    if len(centres) > CLASSES:
        with warnings.catch_warnings(action="ignore"):  # An empty cluster is dropped below.
            centres, _ = kmeans2(rows, CLASSES, minit="++", rng=0)
    used, labels, counts = np.unique(vq(rows, centres)[0], return_inverse=True, return_counts=True)
    return Classes(centres[used], counts / len(rows), labels)


def mutual_information(first: np.ndarray, second: np.ndarray) -> float:
    """Return H(X) + H(Y) - H(X, Y), of two rows of class labels."""
    x, y, both = (
        entropy(np.bincount(labels), base=2)
        for labels in (first, second, first * (second.max() + 1) + second)
    )
    return max(float(x + y - both), 0.0)


def measure(
    env: EnvFactory, policy: Any, seeds: np.ndarray, max_steps: float = np.inf
) -> dict[str, float]:
    """Return how much a team signals and listens in these episodes.

    `policy` has `messages` and `heard`, and can `reply`, as a `TeamPolicy` does.
    """
    watch = functools.partial(play, env, policy, seeds, None, Shaping(max_steps=float(max_steps)))
    kept: dict[str, list[np.ndarray]] = defaultdict(list)

    def keep(_: np.ndarray, seen: Batch, decision: Decision, __: Step) -> None:
        kept["said"].append(policy.messages)
        kept["observation"].append(seen["features"])
        kept["action"].append(decision.actions)
        kept["acting"].append(seen["acting"])

    watch(keep)
    acting = np.concatenate(kept["acting"])
    speakers = np.flatnonzero(acting.any(axis=0)).tolist()

    def classes_by_agent(name: str) -> dict[int, Classes]:
        column = np.concatenate(kept[name])
        return {agent: classify(column[acting[:, agent], agent]) for agent in speakers}

    said = classes_by_agent("said")
    actions = classes_by_agent("action")
    return {
        "signalling_observation": _signalling(said, classes_by_agent("observation")),
        "signalling_action": _signalling(said, actions),
        "listening": _listening(watch, policy, len(kept["said"]), said, actions),
    }


def _signalling(said: dict[int, Classes], other: dict[int, Classes]) -> float:
    """Return the most that any agent's message tells of another thing of its own."""
    bits = [mutual_information(said[agent].labels, other[agent].labels) for agent in said]
    return max(bits, default=0.0)


def _listening(
    watch: Callable[[Observer], Any],
    policy: Any,
    steps: int,
    said: dict[int, Classes],
    actions: dict[int, Classes],
) -> float:
    """Hold a step, force each message, and see how much of it shows in a receiver's action.

    With its noise held too, a policy has one action for each message, so I(M; A) is the entropy of
    A. A receiver's step counts its most heeded sender, and the team counts its best listener.
    """
    totals = defaultdict[int, float](float)
    counts = defaultdict[int, int](int)
    passes_per_step = sum(len(own.centres) for own in said.values())
    probed_steps = max(MAX_PROBES // max(passes_per_step, 1), 1)
    probed = iter(np.random.default_rng(0).permutation(steps) < probed_steps)

    def probe(_: np.ndarray, seen: Batch, __: Decision, ___: Step) -> None:
        if not next(probed, False):
            return
        replies = {sender: _replies(policy, sender, own) for sender, own in said.items()}
        for agent, own_actions in actions.items():
            rows = seen["acting"][:, agent]
            if not rows.any():
                continue
            bits = [
                _action_entropy(replies[sender][:, rows, agent], messages.shares, own_actions)
                for sender, messages in said.items()
            ]
            totals[agent] += np.max(bits, axis=0).sum()
            counts[agent] += rows.sum()

    watch(probe)
    return max((float(totals[agent] / counts[agent]) for agent in totals), default=0.0)


def _replies(policy: Any, sender: int, messages: Classes) -> np.ndarray:
    """Return the team's actions for each of one sender's messages, with the others' unchanged."""
    heard = policy.heard.copy()
    replies = []
    for message in messages.centres:
        heard[:, sender] = message
        replies.append(policy.reply(heard))
    return np.array(replies)


def _action_entropy(replies: np.ndarray, shares: np.ndarray, actions: Classes) -> np.ndarray:
    """Return each row's entropy over its actions, which are given as (messages, rows)."""
    if replies.dtype.kind == "f":
        rows = np.nan_to_num(replies.reshape(-1, replies.shape[2])).astype(float)
        labels, _ = vq(rows, actions.centres)
        replies = labels.reshape(replies.shape[:2])
    mass = np.tensordot(shares, replies[..., None] == np.unique(replies), axes=1)
    bits: np.ndarray = entropy(mass, base=2, axis=1)
    return bits
