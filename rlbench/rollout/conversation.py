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
    """Of some rows: each class's centre and share, and each row's class."""

    centres: np.ndarray
    shares: np.ndarray
    labels: np.ndarray


def classify(rows: np.ndarray) -> Classes:
    rows = np.nan_to_num(rows.reshape(len(rows), -1), posinf=0, neginf=0).astype(float)
    centres = np.unique(rows, axis=0)
    if len(centres) > CLASSES:
        with warnings.catch_warnings(action="ignore"):  # An empty cluster is dropped below.
            centres, _ = kmeans2(rows, CLASSES, minit="++", rng=0)
    used, labels, counts = np.unique(vq(rows, centres)[0], return_inverse=True, return_counts=True)
    return Classes(centres[used], counts / len(rows), labels)


def mutual_information(first: np.ndarray, second: np.ndarray) -> float:
    """H(X) + H(Y) - H(X, Y), of two rows of class labels."""
    x, y, both = (
        entropy(np.bincount(labels), base=2)
        for labels in (first, second, first * (second.max() + 1) + second)
    )
    return max(float(x + y - both), 0.0)


def measure(
    env: EnvFactory, policy: Any, seeds: np.ndarray, max_steps: float = np.inf
) -> dict[str, float]:
    """`policy` has `messages` and `heard`, and can `reply`, as a `TeamPolicy` does."""
    watch = functools.partial(play, env, policy, seeds, None, Shaping(max_steps=float(max_steps)))
    kept: dict[str, list[np.ndarray]] = defaultdict(list)

    def keep(_: np.ndarray, seen: Batch, decision: Decision, __: Step) -> None:
        now = {"said": policy.messages, "observation": seen["features"], "action": decision.actions}
        for name, value in (now | {"acting": seen["acting"]}).items():
            kept[name].append(value)

    watch(keep)
    steps, columns = len(kept["said"]), {name: np.concatenate(kept[name]) for name in kept}
    speakers = np.flatnonzero(columns["acting"].any(axis=0)).tolist()
    said, observations, actions = (
        {agent: classify(columns[name][columns["acting"][:, agent], agent]) for agent in speakers}
        for name in ("said", "observation", "action")
    )
    figures = {
        f"signalling_{name}": max(
            (mutual_information(said[agent].labels, own[agent].labels) for agent in speakers),
            default=0.0,
        )
        for name, own in (("observation", observations), ("action", actions))
    }
    return figures | {"listening": _listening(watch, policy, steps, said, actions)}


def _listening(
    watch: Callable[[Observer], Any],
    policy: Any,
    steps: int,
    said: dict[int, Classes],
    actions: dict[int, Classes],
) -> float:
    """Hold a step, force each message, and see how much of it shows in a receiver's action.

    A policy that is scored has one action for each message, so I(M; A) is the entropy of A. A
    receiver's step counts its most heeded sender, and the team counts its best listener.
    """
    totals, counts = defaultdict[int, float](float), defaultdict[int, int](int)
    passes = sum(len(own.centres) for own in said.values())
    probed = iter(
        np.random.default_rng(0).permutation(steps) < max(MAX_PROBES // max(passes, 1), 1)
    )

    def probe(_: np.ndarray, seen: Batch, __: Decision, ___: Step) -> None:
        if not next(probed, False):
            return
        replies = {sender: _replies(policy, sender, own) for sender, own in said.items()}
        for agent, own in actions.items():
            if (rows := seen["acting"][:, agent]).any():
                bits = [_spread(replies[s][:, rows, agent], said[s].shares, own) for s in said]
                totals[agent] += np.max(bits, axis=0).sum()
                counts[agent] += rows.sum()

    watch(probe)
    return max((float(totals[agent] / counts[agent]) for agent in totals), default=0.0)


def _replies(policy: Any, sender: int, messages: Classes) -> np.ndarray:
    """The team's actions for each of one sender's messages, the others' being as they were."""
    heard, replies = policy.heard.copy(), []
    for message in messages.centres:
        heard[:, sender] = message
        replies.append(policy.reply(heard))
    return np.array(replies)


def _spread(replies: np.ndarray, shares: np.ndarray, actions: Classes) -> np.ndarray:
    """Each row's entropy over its actions, given as (messages, rows), by the messages' shares."""
    if replies.dtype.kind == "f":
        rows = np.nan_to_num(replies.reshape(-1, replies.shape[2])).astype(float)
        labels, _ = vq(rows, actions.centres)
        replies = labels.reshape(replies.shape[:2])
    mass = np.tensordot(shares, replies[..., None] == np.unique(replies), axes=1)
    bits: np.ndarray = entropy(mass, base=2, axis=1)
    return bits
