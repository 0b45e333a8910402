"""From a population to its fitness: shared seeds, the normaliser, and successive halving."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rlbench import seeding
from rlbench.algos.algorithm import Context, Setup
from rlbench.algos.evolution.hard_seeds import HardSeeds
from rlbench.algos.evolution.settings import EvolutionSettings
from rlbench.algos.workload import Workload
from rlbench.envs.descriptors import Behaviour
from rlbench.errors import InputError
from rlbench.policies import storage
from rlbench.policies.features import Features
from rlbench.policies.normaliser import Moments
from rlbench.policies.policy import PolicyData
from rlbench.rollout.episodes import Episodes, training_metrics
from rlbench.rollout.evaluate import Candidates, RolloutWorkers

MAX_GENERATION = 10_000_000  # episodes
_REDUCTIONS: dict[str, Callable[..., np.ndarray]] = {
    "mean": np.mean,
    "median": np.median,
    "min": np.min,
}


class Scores(NamedTuple):
    """How a generation did. A candidate that met a non-finite number has NaN in both arrays."""

    fitness: np.ndarray
    descriptors: np.ndarray | None  # if asked for: each candidate's mean over the first heat
    metrics: dict[str, Any]


class Heat(NamedTuple):
    """The episodes of some candidates, who all played the same seeds."""

    episodes: Episodes
    returns: np.ndarray  # shaped, as (candidates, seeds)
    descriptors: np.ndarray | None  # if asked for: each candidate's mean


def check_generation(settings: EvolutionSettings) -> None:
    """Refuse a generation with more episodes than there are seeds or memory for."""
    most = settings.episodes * 2 ** len(settings.double_episodes_at) * settings.heats
    most += settings.hard_episodes
    if most > seeding.MAX_EPISODES or most * settings.population > MAX_GENERATION:
        raise InputError(
            f"algo.episodes: a generation may have at most {MAX_GENERATION:,} episodes, and a "
            f"candidate {seeding.MAX_EPISODES:,}. Lower algo.episodes or algo.population."
        )


def idle_keys(setup: Setup, settings: EvolutionSettings) -> dict[str, str]:
    """Return the keys that have no effect in this run, each with the reason."""
    idle = settings.idle_keys() | {"device": "nothing in this run is trained by torch"}
    if setup.model.init_from:
        saved_with_statistics = "input_mean" in storage.read(setup.model.init_from).arrays
        if saved_with_statistics != settings.normalise:
            idle["algo.normalise"] = "model.init_from sees its inputs as it did in training"
    return idle


def generation_workload(setup: Setup, settings: EvolutionSettings) -> Workload:
    """Return the workload of a generation's first heat. Each later heat has half as much."""

    def episodes_in(generation: int) -> int:
        each = _episodes_per_heat(setup, settings, generation) + settings.hard_episodes
        return settings.population * each

    first = episodes_in(0)
    most = episodes_in(max(settings.double_episodes_at, default=0))
    return Workload.of_episodes(setup.env, setup.info, first, "algo.population", most)


def for_all_variants(episodes: int, setup: Setup) -> int:
    """Round a number of episodes up, so that each of `env.tasks` gets as many."""
    variants = len(setup.env.variants)
    return math.ceil(episodes / variants) * variants


def _episodes_per_heat(setup: Setup, settings: EvolutionSettings, generation: int) -> int:
    doublings = sum(generation >= start for start in settings.double_episodes_at)
    return for_all_variants(settings.episodes * 2**doublings, setup)


class Evaluator:
    """Scores one generation after another, and gathers the statistics of what they see.

    The first generation has no statistics yet, and sees zeros, so that no result depends on units.
    """

    def __init__(self, context: Context, settings: EvolutionSettings) -> None:
        setup = context.setup
        self.context = context
        self.settings = settings
        self.workers = context.workers
        self.generation = 0
        self.hard = HardSeeds(settings.hard_episodes)
        self.features = Features(setup.info.observation_space)
        # Saved weights mean nothing without the statistics that they came with.
        brings_its_own = setup.model.init_from or setup.model.capabilities.form == "world_model"
        self.moments = self.features.empty() if settings.normalise and not brings_its_own else None

    def normalised(self, policy: PolicyData) -> PolicyData:
        """Return the policy with the present statistics, unless it brings its own."""
        if self.moments is None or "input_mean" in policy.arrays:
            return policy
        return policy.holding(**self.features.scaling(self.moments))

    def __call__(
        self, base: PolicyData, candidates: Candidates, behaviour: Behaviour | None = None
    ) -> Scores:
        """Score a generation. The better half of each heat goes on to play the next."""
        name = f"generation {self.generation + 1}"
        first_seeds, *later_seeds = self._seeds()
        first_seeds = np.concatenate([first_seeds, self.hard.due()])
        first = self.play(name, base, candidates, first_seeds, behaviour=behaviour)
        heats = [first]
        members = np.arange(len(candidates))
        returns = first.returns
        fitness = self.fitness_of(returns)

        for number, seeds in enumerate(later_seeds, start=2):
            better = _better_half(fitness[members])
            members = members[better]
            heat = self.play(f"{name}, round {number}", base, candidates, seeds, members=members)
            heats.append(heat)
            returns = np.hstack([returns[better], heat.returns])
            fitness[members] = self.fitness_of(returns)
            _keep_ahead(fitness, members)

        # Nothing changes until here, since the run may be saved while it waits for a heat.
        played = Episodes.join([heat.episodes for heat in heats])
        self._gather(played)
        self.hard.record(first_seeds, first.returns)
        self.generation += 1
        metrics = training_metrics(played) | {"train/fitness_max": np.fmax.reduce(fitness)}
        if len(first_seeds) > 1:
            metrics["train/fitness_noise"] = noise_share(first.returns)
        return Scores(fitness, first.descriptors, metrics)

    def play(
        self,
        name: str,
        base: PolicyData,
        candidates: Candidates,
        seeds: np.ndarray,
        *,
        members: np.ndarray | None = None,
        behaviour: Behaviour | None = None,
    ) -> Heat:
        """Let the candidates, or those of them in `members`, play every seed."""
        if members is None:
            members = np.arange(len(candidates))
        population = (name, self.normalised(base), candidates, members, seeds)
        descriptors = None
        if behaviour:
            episodes, described = self._players().describe_population(behaviour, *population)
            descriptors = described.reshape(len(members), len(seeds), -1).mean(axis=1)
        else:
            episodes = self._players().score_population(*population)
        return Heat(episodes, episodes.shaped_returns.reshape(len(members), -1), descriptors)

    def fitness_of(self, returns: np.ndarray) -> np.ndarray:
        """Reduce each row of returns to one number, as `env.shaping.fitness` says."""
        return _REDUCTIONS[self.context.setup.env.shaping.fitness](returns, axis=1)

    def state(self) -> dict[str, Any]:
        return {"generation": self.generation, "moments": self.moments, "hard": self.hard.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.generation = state["generation"]
        self.moments = None if state["moments"] is None else Moments(*state["moments"])
        self.hard.restore(state["hard"])

    def _players(self) -> RolloutWorkers:
        """Return the workers, with this generation's limit on an episode's steps."""
        halvings = sum(self.generation < start for start in self.settings.double_steps_at)
        shaping = self.workers.shaping
        if not (halvings and shaping.horizon):
            return self.workers
        steps = float(math.ceil(shaping.horizon / 2**halvings))
        shortened = shaping._replace(max_steps=steps, horizon=steps)
        return dataclasses.replace(self.workers, shaping=shortened)

    def _seeds(self) -> np.ndarray:
        """Return this generation's episode seeds, with a row for each heat."""
        setup, settings = self.context.setup, self.settings
        episodes = _episodes_per_heat(setup, settings, self.generation)
        draw = 0 if settings.fixed_seeds else self.generation
        seeds = seeding.training_seeds(setup.seed, "generation", draw, settings.heats * episodes)
        return seeds.reshape(settings.heats, episodes)

    def _gather(self, played: Episodes) -> None:
        """Add the observations of these episodes to the statistics."""
        if self.moments is not None and played.seen is not None:
            self.moments = self.moments.merged(played.seen)


def noise_share(returns: np.ndarray) -> float:
    """Return the share of the variance of the candidates' mean returns that is due to chance.

    `returns` is (candidates, seeds). This is a two-way analysis of variance: what a seed does to
    all candidates alike changes no ranking, and so is no noise. It is NaN if all candidates tie.
    """
    if not math.isfinite(returns.sum()):
        returns = returns[np.isfinite(returns).all(axis=1)]
    candidates, seeds = returns.shape
    if candidates < 2:
        return math.nan
    deviations = returns - returns[0]  # Equal returns then give exact zeros.
    deviations -= deviations.sum(axis=0) / candidates
    sums = deviations.sum(axis=1)
    between = float(np.square(sums).sum()) / seeds
    residual = float(np.square(deviations).sum()) - between
    if not between:
        return 1.0 if residual else math.nan
    return min(max(residual, 0.0) / (seeds - 1) / between, 1.0)


def _better_half(fitness: np.ndarray) -> np.ndarray:
    """Return the places of the fitter half, in their order. NaN ranks last."""
    ranking = np.argsort(-fitness, kind="stable")
    return np.sort(ranking[: math.ceil(len(fitness) / 2)])


def _keep_ahead(fitness: np.ndarray, members: np.ndarray) -> None:
    """Lower those who dropped out, in order, to below all who went on."""
    dropped = np.setdiff1d(np.arange(len(fitness)), members)
    if len(dropped):
        overlap = np.fmax.reduce(fitness[dropped]) - np.fmin.reduce(fitness[members])
        if overlap >= 0:
            fitness[dropped] -= overlap + 1e-6
