"""A policy's distribution over each kind of action, on arrays: to play, and for compiled updates.

What is drawn goes through the same `ActionMap` as a network's outputs. So the likeliest draw is the
saved policy's action, and a bounded Box gets the tanh of a Gaussian.
"""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Discrete, MultiBinary

FORBIDDEN = -1e9  # The logit of a masked choice is finite, so that its share of the entropy is 0.
LOG_ROOT_TAU = math.log(2 * math.pi) / 2


class Scored(NamedTuple):
    """Each row's draw under its distribution."""

    log_probs: np.ndarray
    entropies: np.ndarray
    # From a loss's gradient in each log-probability, and in any one entropy, to that in the
    # network's outputs and in the log deviations.
    backward: Callable[[np.ndarray, float], tuple[np.ndarray, Any]]


class Gaussian:
    """Independent normals around the outputs, whose deviations do not depend on the state."""

    def __init__(self, log_std: np.ndarray) -> None:
        self.log_std = log_std

    def draw(self, outputs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        drawn: np.ndarray = rng.standard_normal(outputs.shape, np.float32) * np.exp(self.log_std)
        drawn += outputs
        return drawn

    def score(self, outputs: np.ndarray, drawn: np.ndarray) -> Scored:
        precision, rows = np.exp(-self.log_std), len(outputs)
        z = (drawn - outputs) * precision
        constant = float(self.log_std.sum()) + len(precision) * LOG_ROOT_TAU

        def backward(of_log_probs: np.ndarray, of_entropy: float) -> tuple[np.ndarray, Any]:
            of_log_std = of_log_probs @ (z * z - 1) + rows * of_entropy
            return of_log_probs[:, None] * z * precision, of_log_std

        entropies = np.full(rows, constant + len(precision) / 2, np.float32)
        return Scored((z * z).sum(1) / -2 - constant, entropies, backward)


class Categoricals:
    """One softmax for each choice. A draw has a 1 at each chosen option."""

    def __init__(self, options: list[int]) -> None:
        edges = itertools.pairwise([0, *itertools.accumulate(options)])
        self.parts = [slice(*edge) for edge in edges]

    def draw(self, outputs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The largest logit after Gumbel noise is a draw from the softmax."""
        noisy, drawn = outputs + rng.gumbel(size=outputs.shape), np.zeros(outputs.shape, np.float32)
        for part in self.parts:
            drawn[np.arange(len(drawn)), part.start + noisy[:, part].argmax(1)] = 1
        return drawn

    def score(self, outputs: np.ndarray, drawn: np.ndarray) -> Scored:
        logs, surprise = np.empty_like(outputs), np.empty_like(outputs)
        for part in self.parts:
            logits = outputs[:, part] - outputs[:, part].max(1, keepdims=True)
            own = logs[:, part] = logits - np.log(np.exp(logits).sum(1, keepdims=True))
            surprise[:, part] = (np.exp(own) * own).sum(1, keepdims=True) - own
        mass = np.exp(logs)

        def backward(of_log_probs: np.ndarray, of_entropy: float) -> tuple[np.ndarray, Any]:
            return of_log_probs[:, None] * (drawn - mass) + of_entropy * mass * surprise, 0.0

        return Scored((drawn * logs).sum(1), -(mass * logs).sum(1), backward)


class Bernoullis:
    """One coin for each bit, whose output is its log odds."""

    def draw(self, outputs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        drawn: np.ndarray = outputs + rng.logistic(size=outputs.shape) > 0
        return drawn.astype(np.float32)

    def score(self, outputs: np.ndarray, drawn: np.ndarray) -> Scored:
        log_total = np.logaddexp(0, outputs)
        mass = np.exp(outputs - log_total)

        def backward(of_log_probs: np.ndarray, of_entropy: float) -> tuple[np.ndarray, Any]:
            of_entropies = of_entropy * outputs * mass * (mass - 1)
            return of_log_probs[:, None] * (drawn - mass) + of_entropies, 0.0

        entropies = (log_total - mass * outputs).sum(1)
        return Scored((drawn * outputs - log_total).sum(1), entropies, backward)


Distribution = Gaussian | Categoricals | Bernoullis


def distribution_of(space: Space[Any], log_std: np.ndarray) -> Distribution:
    if isinstance(space, Box):
        return Gaussian(log_std)
    if isinstance(space, MultiBinary):
        return Bernoullis()
    return Categoricals(options_of(space))


def options_of(space: Any) -> list[int]:
    """How many each choice of a Discrete or MultiDiscrete space has."""
    options: list[int] = np.ravel(space.n if isinstance(space, Discrete) else space.nvec).tolist()
    return options


def masked(outputs: np.ndarray, allowed: np.ndarray | None) -> np.ndarray:
    return outputs if allowed is None else np.where(allowed, outputs, np.float32(FORBIDDEN))
