"""From a population to its fitness: shared seeds, the normaliser, and successive halving."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from rlbench import seeding
from rlbench.algos.algorithm import Context, Setup
from rlbench.algos.evolution.hard_seeds import HardSeeds
from rlbench.algos.evolution.settings import EvolutionSettings
from rlbench.algos.workload import Workload
from rlbench.envs.descriptors import Behaviour
from rlbench.errors import InputError
from rlbench.policies.features import Features
from rlbench.policies.normaliser import Moments
from rlbench.policies.policy import PolicyData
from rlbench.rollout.episodes import Episodes, training_metrics
from rlbench.rollout.evaluate import Candidates, Recipe

MAX_GENERATION = 10_000_000  # episodes
_REDUCTIONS: dict[str, Any] = {"mean": np.mean, "median": np.median, "min": np.min}


class Scores(NamedTuple):
    """Of a generation. A candidate that met a non-finite number has NaN in both arrays."""

    fitness: np.ndarray
    descriptors: np.ndarray | None  # if asked for: each candidate's mean over the first round
    metrics: dict[str, Any]


class Rows:
    """Candidates as a matrix of parameters."""

    def __init__(self, parameters: np.ndarray) -> None:
        self.parameters = np.asarray(parameters, dtype=np.float32)

    def __len__(self) -> int:
        return len(self.parameters)

    def recipe(self, members: np.ndarray) -> Recipe:
        return functools.partial(dict, parameters=self.parameters[members])


def check_generation(settings: EvolutionSettings) -> None:
    most = settings.episodes * 2 ** len(settings.double_episodes_at) * settings.heats
    most += settings.hard_episodes
    if most > seeding.MAX_EPISODES or most * settings.population > MAX_GENERATION:
        raise InputError(
            f"algo.episodes: a generation may have at most {MAX_GENERATION:,} episodes, and a "
            f"candidate {seeding.MAX_EPISODES:,}. Lower algo.episodes or algo.population."
        )


def generation_workload(setup: Setup, settings: EvolutionSettings) -> Workload:
    """That of a generation's first round. Each round of halving has half as much."""
    first, last = (
        settings.population * (_episodes(setup, settings, generation) + settings.hard_episodes)
        for generation in (0, max(settings.double_episodes_at, default=0))
    )
    return Workload.of_episodes(setup.env, setup.info, first, "algo.population", last)


def _episodes(setup: Setup, settings: EvolutionSettings, generation: int) -> int:
    """Per candidate and round of halving: a multiple of the number of `env.tasks`."""
    doublings = sum(generation >= start for start in settings.double_episodes_at)
    variants = len(setup.env.variants)
    return int(math.ceil(settings.episodes * 2**doublings / variants) * variants)


class Evaluator:
    """Scores one generation after another."""

    def __init__(self, context: Context, settings: EvolutionSettings) -> None:
        self.context, self.settings = context, settings
        self.generation, self.workers = 0, context.workers
        self.hard = HardSeeds(settings.hard_episodes)
        self.features = Features(context.setup.info.observation_space)
        model = context.setup.model
        # Saved weights mean nothing without the statistics that they came with.
        brings_its_own = model.init_from or model.capabilities.form == "world_model"
        self.moments = self.features.empty() if settings.normalise and not brings_its_own else None

    def normalised(self, policy: PolicyData) -> PolicyData:
        """The policy with the present statistics, unless it brings its own."""
        if self.moments is None or "input_mean" in policy.arrays:
            return policy
        return policy.holding(**self.features.scaling(self.moments))

    def __call__(
        self, base: PolicyData, candidates: Candidates, behaviour: Behaviour | None = None
    ) -> Scores:
        """With successive halving, the better half of each round plays as many episodes again."""
        context, descriptors = self.context, None
        episodes = _episodes(context.setup, self.settings, self.generation)
        draw = 0 if self.settings.fixed_seeds else self.generation
        seeds = seeding.training_seeds(
            context.setup.seed, "generation", draw, episodes * self.settings.heats
        )
        fitness, members = np.empty(len(candidates)), np.arange(len(candidates))
        returns, rounds, base = np.empty((len(members), 0)), [], self.normalised(base)
        first, *later = seeds.reshape(-1, episodes)
        first = np.concatenate([first, self.hard.due()])
        for number, round_seeds in enumerate([first, *later]):
            if number:
                ranking = np.argsort(-fitness[members], kind="stable")  # NaN sorts last
                better = np.sort(ranking[: math.ceil(len(members) / 2)])
                members, returns = members[better], returns[better]
            name = f"generation {self.generation + 1}" + (f", round {number + 1}" if number else "")
            population = name, base, candidates, members, round_seeds
            if behaviour and not number:
                played, described = self.workers.describe_population(behaviour, *population)
                descriptors = described.reshape(len(members), len(first), -1).mean(axis=1)
            else:
                played = self.workers.score_population(*population)
            rounds.append(played)
            returns = np.hstack([returns, played.shaped_returns.reshape(len(members), -1)])
            fitness[members] = _REDUCTIONS[context.setup.env.shaping.fitness](returns, axis=1)
            _keep_ahead(fitness, members)

        played = Episodes.join(rounds)
        if self.moments is not None and played.seen is not None:
            self.moments = self.moments.merged(played.seen)
        self.hard.record(first, rounds[0].shaped_returns.reshape(len(candidates), -1))
        self.generation += 1
        metrics = training_metrics(played) | {"train/fitness_max": np.fmax.reduce(fitness)}
        return Scores(fitness, descriptors, metrics)

    def state(self) -> dict[str, Any]:
        return {"generation": self.generation, "moments": self.moments, "hard": self.hard.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.generation = state["generation"]
        self.moments = None if state["moments"] is None else Moments(*state["moments"])
        self.hard.restore(state.get("hard", []))


def _keep_ahead(fitness: np.ndarray, members: np.ndarray) -> None:
    """Lower those who dropped out, in order, to below all who went on."""
    dropped = np.setdiff1d(np.arange(len(fitness)), members)
    if len(dropped):
        overlap = np.fmax.reduce(fitness[dropped]) - np.fmin.reduce(fitness[members])
        if overlap >= 0:
            fitness[dropped] -= overlap + 1e-6
