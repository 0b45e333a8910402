"""The distributions over actions that a network's outputs stand for, one for each kind of space.

Each `draw`s from standard normal noise, with one number for each output that an `ActionMap` reads,
and zero noise gives the likeliest action. A draw goes through the `ActionMap` as outputs do, so a
bounded Box gets the tanh of a Gaussian. The `noisy` outputs give the same action as the draw: they
are the draw before its choices and bits have been made 0 or 1.

`log_probs` works on arrays, for acting. `score_tensors` gives the same numbers under autograd, and
the entropies. Neither imports torch. The last axis holds one agent's outputs, and any axes may come
before it, such as (steps, agents).
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, MultiBinary

from rlbench.envs import spaces
from rlbench.kernels.jit import inline, kernel

if TYPE_CHECKING:
    from torch import Tensor

Values = TypeVar("Values", np.ndarray, "Tensor")

FORBIDDEN = -1e9  # The logit of a masked choice is finite, so that its share of the entropy is 0.
LOG_ROOT_TAU = math.log(2 * math.pi) / 2
NOISE_LIMIT = 5.0  # Noise for a choice is cut off here, where a float32 still tells Φ(z) from 1.
# SAC's log standard deviation is an output plus the first of these, kept within the other two.
LOG_STD_START = -1.0
LOG_STD_MIN = -10.0
LOG_STD_MAX = 2.0


class Gaussian:
    """Independent normals around the outputs, whose deviations do not depend on the state."""

    def __init__(self, log_std: np.ndarray | Tensor) -> None:
        """Take an array for `draw` and `log_probs`, and a tensor for `score_tensors`."""
        self.log_std = log_std

    def draw(self, outputs: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Return μ + σε."""
        drawn: np.ndarray = outputs + np.exp(self.log_std) * noise
        return drawn

    noisy = draw

    def settle(self, noisy: np.ndarray) -> np.ndarray:
        """Return the draw that noisy outputs stand for, which they are already."""
        return noisy

    def log_probs(self, outputs: np.ndarray, drawn: np.ndarray) -> np.ndarray:
        """Return the log-density of each draw."""
        log_std = np.asarray(self.log_std)
        z = (drawn - outputs) * np.exp(-log_std)
        constant = float(log_std.sum()) + len(log_std) * LOG_ROOT_TAU
        log_probs: np.ndarray = (z * z).sum(-1) / -2 - constant
        return log_probs

    def score_tensors(self, outputs: Tensor, drawn: Tensor) -> tuple[Tensor, Tensor]:
        """Return log π(a | s) and the entropy of π(· | s), for each row."""
        log_std = cast("Tensor", self.log_std)
        size = outputs.shape[-1]
        z = (drawn - outputs) / log_std.exp()
        constant = log_std.sum(-1) + size * LOG_ROOT_TAU
        log_probs = -0.5 * (z * z).sum(-1) - constant
        return log_probs, (constant + size / 2).expand_as(log_probs)


class SquashedGaussian:
    """SAC's tanh of a Gaussian. The outputs are its means, and then as many log deviations."""

    def __init__(self, size: int) -> None:
        self.size = size

    def log_std(self, outputs: Values) -> Values:
        """Return the log standard deviations that these outputs stand for."""
        raw = outputs[..., self.size : 2 * self.size]
        return (raw + LOG_STD_START).clip(LOG_STD_MIN, LOG_STD_MAX)

    def draw(self, outputs: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Return u = μ + σε, whose tanh is the action."""
        drawn: np.ndarray = outputs[..., : self.size] + np.exp(self.log_std(outputs)) * noise
        return drawn

    noisy = draw

    def draw_tensors(self, outputs: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Return a = tanh(u), and log π(a) = log N(u) - Σ log(1 - a²), under autograd."""
        log_std = self.log_std(outputs)
        u = outputs[..., : self.size] + log_std.exp() * noise
        log_normal = -noise.square() / 2 - log_std - LOG_ROOT_TAU
        log_slope = 2 * (math.log(2) - u.logaddexp(-u))  # log(1 - a²), finite for any u
        return u.tanh(), (log_normal - log_slope).sum(-1)


@inline
def squashed_number(mean: Any, raw_log_std: Any, noise: Any) -> tuple[Any, Any, Any]:
    """Return one float32 of a `SquashedGaussian`'s action, its term of log π, and its σε."""
    raw = raw_log_std + np.float32(LOG_STD_START)
    log_std = min(max(raw, np.float32(LOG_STD_MIN)), np.float32(LOG_STD_MAX))
    spread = np.exp(log_std) * noise
    u = mean + spread
    # With d = exp(-2|u|), |tanh u| = (1 - d) / (1 + d), and 1 - tanh² u = 4d / (1 + d)².
    d = np.exp(np.float32(-2) * abs(u))
    one = np.float32(1)
    log_slope = math.log(4) - 2 * (abs(u) + np.log(one + d))
    log_normal = -noise * noise / 2 - log_std - LOG_ROOT_TAU
    return math.copysign((one - d) / (one + d), u), log_normal - log_slope, spread


class Categoricals:
    """One softmax for each choice. A draw has a 1 at each chosen option."""

    def __init__(self, options: Sequence[int]) -> None:
        edges = itertools.pairwise([0, *itertools.accumulate(options)])
        self.parts = [slice(first, end) for first, end in edges]

    def noisy(self, outputs: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Return the logits plus Gumbel noise, whose largest is a draw from the softmax."""
        noisy: np.ndarray = outputs - np.log(-np.log(_uniform(noise)))
        return noisy

    def draw(self, outputs: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Return a 1 at each option that is drawn."""
        return self.settle(self.noisy(outputs, noise))

    def settle(self, noisy: np.ndarray) -> np.ndarray:
        """Return a 1 for the largest of each choice's noisy logits."""
        drawn = np.empty(noisy.shape, np.float32)
        for part in self.parts:
            chosen = noisy[..., part].argmax(-1, keepdims=True)
            drawn[..., part] = np.arange(part.stop - part.start) == chosen
        return drawn

    def log_probs(self, outputs: np.ndarray, drawn: np.ndarray) -> np.ndarray:
        """Return the log-probability of each draw."""
        logs = np.empty_like(outputs)
        for part in self.parts:
            logits = outputs[..., part] - outputs[..., part].max(-1, keepdims=True)
            logs[..., part] = logits - np.log(np.exp(logits).sum(-1, keepdims=True))
        log_probs: np.ndarray = (drawn * logs).sum(-1)
        return log_probs

    def score_tensors(self, outputs: Tensor, drawn: Tensor) -> tuple[Tensor, Tensor]:
        """Return log π(a | s) and the entropy of π(· | s), for each row."""
        if len(self.parts) == 1:
            logs = outputs.log_softmax(-1)
        else:
            logs = outputs.new_empty(outputs.shape)
            for part in self.parts:
                logs[..., part] = outputs[..., part].log_softmax(-1)
        return (drawn * logs).sum(-1), -(logs.exp() * logs).sum(-1)


class Bernoullis:
    """One coin for each bit, whose output is its log odds."""

    def noisy(self, outputs: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Return the log odds plus logistic noise, whose sign is a toss of the coin."""
        uniform = _uniform(noise)
        noisy: np.ndarray = outputs + np.log(uniform / (1 - uniform))
        return noisy

    def draw(self, outputs: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Return a 1 for each bit that is drawn."""
        return self.settle(self.noisy(outputs, noise))

    def settle(self, noisy: np.ndarray) -> np.ndarray:
        """Return a 1 for each noisy output that is positive."""
        return (noisy > 0).astype(np.float32)

    def log_probs(self, outputs: np.ndarray, drawn: np.ndarray) -> np.ndarray:
        """Return the log-probability of each draw."""
        log_probs: np.ndarray = (drawn * outputs - np.logaddexp(0, outputs)).sum(-1)
        return log_probs

    def score_tensors(self, outputs: Tensor, drawn: Tensor) -> tuple[Tensor, Tensor]:
        """Return log π(a | s) and the entropy of π(· | s), for each row."""
        log_total = outputs.logaddexp(outputs.new_zeros(()))
        entropies = (log_total - outputs.sigmoid() * outputs).sum(-1)
        return (drawn * outputs - log_total).sum(-1), entropies


Distribution = Gaussian | Categoricals | Bernoullis


def distribution_of(space: Space[object], log_std: np.ndarray | Tensor) -> Distribution:
    """Return the distribution over an action space. Only a Box reads `log_std`."""
    if isinstance(space, Box):
        return Gaussian(log_std)
    if isinstance(space, MultiBinary):
        return Bernoullis()
    return Categoricals(spaces.options(space).tolist())


def masked(outputs: np.ndarray, allowed: np.ndarray | None) -> np.ndarray:
    """Return logits that give a forbidden choice no probability."""
    return outputs if allowed is None else np.where(allowed, outputs, np.float32(FORBIDDEN))


def _uniform(noise: np.ndarray) -> np.ndarray:
    """Turn standard normal noise into noise that is uniform between 0 and 1."""
    flat: np.ndarray = _normal_cdf(np.ascontiguousarray(noise, np.float32).ravel())
    return flat.reshape(noise.shape)


@kernel
def _normal_cdf(noise: np.ndarray) -> np.ndarray:
    shares = np.empty(len(noise))
    for i in range(len(noise)):
        z = min(max(noise[i], -NOISE_LIMIT), NOISE_LIMIT)
        shares[i] = (1 + math.erf(z / math.sqrt(2))) / 2
    return shares
