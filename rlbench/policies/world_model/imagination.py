"""Drawing from the MDN-RNN's prediction, for many lanes at once."""

import math

import numpy as np

from rlbench import seeding
from rlbench.kernels import pcg, records
from rlbench.kernels.jit import kernel
from rlbench.kernels.records import Ref, routine
from rlbench.policies.world_model.layers import Arrays, SharedLayer

LOWEST_LOG_STD = -5.0


class Imagination:
    """Each lane draws from its own seed, and as often whatever it is asked.

    The temperature divides the mixtures' logits, and multiplies their variances.
    """

    def __init__(self, arrays: Arrays, temperature: float, lanes: int) -> None:
        self.head = SharedLayer(arrays["memory.head.weight"], arrays["memory.head.bias"])
        self.outputs = len(arrays["memory.head.bias"])
        self.temperature = temperature
        self.generators = np.zeros(lanes, pcg.GENERATOR)

    def seed(self, lanes: np.ndarray, seeds: np.ndarray) -> None:
        """Give these lanes the generators of these seeds."""
        states = {s: pcg.state_of(seeding.generator(s, "dream")) for s in set(seeds.tolist())}
        self.generators[lanes] = [states[seed] for seed in seeds.tolist()]

    def next_codes(self, z: np.ndarray, hidden: np.ndarray, lanes: np.ndarray) -> np.ndarray:
        """Draw what follows `z`, given the hidden state after it and its action."""
        codes = z.copy()
        mixtures = self.outputs // (3 * z.shape[1])
        _move(codes, self.head(hidden), mixtures, self.temperature, self.generators, lanes)
        return codes

    def uniform(self, lanes: np.ndarray) -> np.ndarray:
        """Draw a number between 0 and 1 for each of these lanes."""
        return _uniform(self.generators, lanes)


@kernel
def _move(
    codes: np.ndarray,
    heads: np.ndarray,
    mixtures: int,
    temperature: float,
    generators: np.ndarray,
    lanes: np.ndarray,
) -> None:
    """A row of `heads` is (logits, offsets, log deviations) x mixtures x latents."""
    latents = codes.shape[1]
    weights = np.empty(mixtures, np.float32)
    part = mixtures * latents
    inverse_temperature = np.float32(1 / temperature)
    for row, lane in enumerate(lanes):
        rng = records.rows(generators)[lane]
        head = heads[row]
        for latent in range(latents):
            top = head[latent]
            total = 0.0
            for k in range(1, mixtures):
                top = max(top, head[k * latents + latent])
            for k in range(mixtures):
                weights[k] = math.exp((head[k * latents + latent] - top) * inverse_temperature)
                total += weights[k]
            k = 0
            rest = pcg.uniform(rng, 0.0, total)
            while k < mixtures - 1 and rest >= weights[k]:
                rest -= weights[k]
                k += 1
            chosen = k * latents + latent
            std = math.exp(max(head[2 * part + chosen], np.float32(LOWEST_LOG_STD)))
            codes[row, latent] += head[part + chosen] + std * math.sqrt(temperature) * _normal(rng)


@routine
def _normal(rng: Ref) -> float:
    """Draw a standard normal number, by the Box-Muller transform."""
    radius = math.sqrt(-2 * math.log(np.float32(1 - pcg.uniform(rng, 0.0, 1.0))))
    return radius * math.cos(np.float32(pcg.uniform(rng, -math.pi, math.pi)))


@kernel
def _uniform(generators: np.ndarray, lanes: np.ndarray) -> np.ndarray:
    draws = np.empty(len(lanes))
    for row, lane in enumerate(lanes):
        draws[row] = pcg.uniform(records.rows(generators)[lane], 0.0, 1.0)
    return draws
