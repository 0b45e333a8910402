"""The algorithm around `MapElites`: it keeps the inputs' scale fixed, and scores the archive."""

import dataclasses
import math
from typing import Any, Self

import numpy as np

from rlbench import seeding
from rlbench.algos.algorithm import Context, Setup
from rlbench.algos.archive import Archive
from rlbench.algos.evolution.elites import DEFAULT_CELLS, MapElites
from rlbench.algos.evolution.es import EvolutionStrategy
from rlbench.algos.evolution.fitness import Evaluator, Scores, for_all_variants
from rlbench.algos.evolution.mapelites_settings import MapElitesSettings, check_dimensions
from rlbench.algos.extras import Extras
from rlbench.algos.start import network_start
from rlbench.envs.descriptors import Behaviour, behaviour_of
from rlbench.policies.policy import PolicyData
from rlbench.rollout.episodes import Episodes
from rlbench.rollout.evaluate import Candidates, Rows
from rlbench.system import machine

MEASURING_ROUNDS = 2  # The candidates play the first blind, and the second with its statistics.
MEASURING_SEEDS = 16  # in each round, since a goal or a course may only vary between episodes


class SteadyEvaluator(Evaluator):
    """Measures the observations before the first generation, and then keeps their statistics.

    Under statistics that moved, an elite would not behave as it did when it won its cell.
    """

    def __call__(
        self, base: PolicyData, candidates: Candidates, behaviour: Behaviour | None = None
    ) -> Scores:
        steps = 0
        if self.generation == 0 and self.moments is not None:
            steps = self._measure(base, candidates)
        scores = super().__call__(base, candidates, behaviour)
        scores.metrics["steps"] += steps
        return scores

    def _measure(self, base: PolicyData, candidates: Candidates) -> int:
        """Gather statistics from rounds of about a generation's size, and return their steps."""
        setup = self.context.setup
        count = for_all_variants(MEASURING_SEEDS, setup)
        players = math.ceil(len(candidates) * self.settings.episodes / count)
        members = np.arange(min(players, len(candidates)))
        steps = 0
        for number in range(MEASURING_ROUNDS):
            seeds = seeding.training_seeds(setup.seed, "measuring", number, count)
            heat = self.play("measuring the observations", base, candidates, seeds, members=members)
            super()._gather(heat.episodes)
            steps += int(heat.episodes.lengths.sum())
        return steps

    def _gather(self, played: Episodes) -> None:
        """Give a scale to features that vary for the first time. No elite has seen them vary."""
        if self.moments is not None and played.seen is not None:
            kept = self.moments
            merged = kept.merged(played.seen)
            has_scale = kept.deviation() > 0
            self.moments = kept._replace(
                variance=np.where(has_scale, kept.variance, merged.variance),
                distance=np.where(has_scale, kept.distance, merged.distance),
            )


class MapElitesSearch(EvolutionStrategy):
    """Evolution around `MapElites`, which knows the task's descriptors and gives up its archive."""

    strategy: Any

    @classmethod
    def check(cls, setup: Setup, settings: Any) -> None:
        super().check(setup, settings)
        behaviour = behaviour_of(setup.env)
        behaviour.reader()
        if behaviour.names:
            check_dimensions(len(behaviour.names), cells=settings.cells, ranges=settings.ranges)
        cells = math.prod(settings.cells or [DEFAULT_CELLS])
        size = setup.architecture.size()
        machine.require_memory(
            32 * cells * size,  # the archive, and the copies that a checkpoint makes
            f"algo.cells: {cells:,} elites of {size:,} parameters",
            "Lower algo.cells, or use a smaller model.",
        )

    @classmethod
    def build(cls, context: Context, settings: Any) -> Self:
        base, mean = network_start(context.setup)
        settings = _completed(settings, behaviour_of(context.setup.env))
        strategy: Any = MapElites(mean, context.setup.seed, settings)
        return cls(SteadyEvaluator(context, settings), strategy, base, averaging=0.0)

    def extras(self, rows: list[dict[str, Any]]) -> Extras:
        return Extras({}, self.archive())

    def archive(self) -> Archive:
        """Score every elite again on fresh seeds, and return the archive that those scores make.

        An elite won its cell by its luckiest episodes. Here it goes to the cell where it lands on
        others, and stays if it is the fittest there. One that meets a non-finite number drops out.
        """
        setup = self.evaluator.context.setup
        search: MapElites = self.strategy
        parameters = np.array(search.elites.data("solution"))
        episodes = for_all_variants(search.settings.final_episodes, setup)
        seeds = seeding.validation_seeds(setup.seed, episodes, fresh=True)
        heat = self.evaluator.play(
            "scoring the archive", self.base, Rows(parameters), seeds, behaviour=self.behaviour
        )
        assert self.behaviour and heat.descriptors is not None
        fitness = self.evaluator.fitness_of(heat.returns)
        valid = np.isfinite(heat.descriptors).all(axis=1) & np.isfinite(fitness)

        grid = search.grid
        scored = grid.new_archive(parameters.shape[1])
        if valid.any():
            scored.add(parameters[valid], fitness[valid], heat.descriptors[valid])
        found: Any = scored.data()
        unnamed = tuple(f"descriptor_{n + 1}" for n in range(len(grid.shape)))
        return Archive(
            names=self.behaviour.names or unnamed,
            shape=tuple(grid.shape),
            ranges=grid.ranges,
            cells=np.column_stack(np.unravel_index(found["index"], grid.shape)),
            descriptors=found["measures"],
            fitness=found["objective"],
            parameters=found["solution"],
            base=self.evaluator.normalised(self.base),
            min_fitness=grid.min_fitness,
            episodes=episodes,
        )


def _completed(settings: MapElitesSettings, task: Behaviour) -> MapElitesSettings:
    """Return the settings with the task's own values where they leave one open."""
    return dataclasses.replace(
        settings,
        ranges=settings.ranges or task.ranges,
        min_fitness=task.min_fitness if settings.min_fitness is None else settings.min_fitness,
    )
