"""From a population to its fitness: shared seeds, the normaliser, and heats."""

import functools
import math
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.spaces import flatdim

from rlbench import seeding
from rlbench.algos.algorithm import Context
from rlbench.envs import spaces
from rlbench.policies.normaliser import Moments
from rlbench.policies.policy import PolicyData
from rlbench.rollout.evaluate import Candidates, Recipe, training_metrics
from rlbench.rollout.play import Episodes

if TYPE_CHECKING:
    from rlbench.algos.evolution.settings import EvolutionSettings

_REDUCTIONS: dict[str, Any] = {"mean": np.mean, "median": np.median, "min": np.min}


class Rows:
    """Candidates as a matrix of parameters."""

    def __init__(self, parameters: np.ndarray) -> None:
        self.parameters = np.asarray(parameters, dtype=np.float32)

    def __len__(self) -> int:
        return len(self.parameters)

    def recipe(self, members: np.ndarray) -> Recipe:
        return functools.partial(dict, parameters=self.parameters[members])


class Evaluator:
    """Scores one generation after another."""

    def __init__(self, context: Context, settings: "EvolutionSettings") -> None:
        self.context, self.settings = context, settings
        self.generation = 0
        space = context.info.observation_space
        wanted = settings.normalise and not spaces.is_image(space)
        self.moments = Moments.empty(flatdim(space)) if wanted else None

    def normalised(self, policy: PolicyData) -> PolicyData:
        """The policy with the present statistics, unless it brings its own."""
        if self.moments is None or "input_mean" in policy.arrays:
            return policy
        return policy.holding(**self.moments.arrays())

    def __call__(
        self, base: PolicyData, candidates: Candidates
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Each candidate's fitness (NaN if it met a non-finite number), and the metrics.

        All play the first heat. In each further one, the better half plays as many episodes again.
        """
        context, episodes = self.context, self._episodes()
        seeds = seeding.training_seeds(
            context.seed, "generation", self.generation, episodes * self.settings.heats
        )
        fitness, members = np.empty(len(candidates)), np.arange(len(candidates))
        returns, heats, base = np.empty((len(members), 0)), [], self.normalised(base)
        for heat, heat_seeds in enumerate(seeds.reshape(-1, episodes)):
            if heat:
                ranking = np.argsort(-fitness[members], kind="stable")  # NaN sorts last
                better = np.sort(ranking[: math.ceil(len(members) / 2)])
                members, returns = members[better], returns[better]
            name = f"generation {self.generation + 1}" + (f", heat {heat + 1}" if heat else "")
            heats.append(
                context.arena.score_population(name, base, candidates, members, heat_seeds)
            )
            returns = np.hstack([returns, heats[-1].shaped_returns.reshape(len(members), -1)])
            fitness[members] = _REDUCTIONS[context.env.shaping.fitness](returns, axis=1)
            _keep_ahead(fitness, members)

        played = Episodes.join(heats)
        if self.moments is not None and played.seen is not None:
            self.moments = self.moments.merged(played.seen)
        self.generation += 1
        return fitness, training_metrics(played) | {"train/fitness_max": np.fmax.reduce(fitness)}

    def state(self) -> dict[str, Any]:
        return {"generation": self.generation, "moments": self.moments}

    def restore(self, state: dict[str, Any]) -> None:
        self.generation = state["generation"]
        self.moments = None if state["moments"] is None else Moments(*state["moments"])

    def _episodes(self) -> int:
        """Per candidate and heat: a whole number of rounds through `env.tasks`."""
        doublings = sum(self.generation >= start for start in self.settings.double_episodes_at)
        variants = len(self.context.env.variants)
        return int(math.ceil(self.settings.episodes * 2**doublings / variants) * variants)


def _keep_ahead(fitness: np.ndarray, members: np.ndarray) -> None:
    """Lower those who dropped out, in order, to below all who went on."""
    dropped = np.setdiff1d(np.arange(len(fitness)), members)
    if len(dropped):
        overlap = np.fmax.reduce(fitness[dropped]) - np.fmin.reduce(fitness[members])
        if overlap >= 0:
            fitness[dropped] -= overlap + 1e-6
