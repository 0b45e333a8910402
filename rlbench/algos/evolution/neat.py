"""NEAT (Stanley and Miikkulainen 2002): neat-python breeds, and a kernel runs the genomes."""

import functools
import itertools
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import neat
import numpy as np
from gymnasium.spaces import flatdim

from rlbench import seeding
from rlbench.algos.algorithm import Context, Driver, Setup
from rlbench.algos.evolution import neat_tables
from rlbench.algos.evolution.fitness import (
    Evaluator,
    check_generation,
    generation_workload,
    idle_keys,
)
from rlbench.algos.evolution.neat_config import neat_config
from rlbench.algos.evolution.neat_genome import load_genes
from rlbench.algos.evolution.neat_settings import NEATSettings
from rlbench.algos.evolution.neat_tables import Population
from rlbench.algos.evolution.strategy import rankable
from rlbench.algos.start import saved_start
from rlbench.algos.workload import Workload
from rlbench.envs import spaces
from rlbench.errors import InputError
from rlbench.policies.genome import compile_genome, join_genomes
from rlbench.policies.policy import PolicyData
from rlbench.rollout.evaluate import Recipe

NEVER_NEGATIVE = ("relu", "softplus", "exp", "abs", "square")  # and not rescaled, as sigmoid is


class NEAT(Driver):
    """An iteration is a generation: score every genome, then breed and speciate."""

    @classmethod
    def check(cls, setup: Setup, settings: NEATSettings) -> None:
        check_generation(settings)
        config = neat_config(settings, setup.info)
        if setup.model.init_from:
            saved_start(setup, _describe(setup, config))
        smallest = _smallest_species(config.reproduction_config)
        if smallest > settings.population:
            raise InputError(
                f"algo.population: must be at least {smallest}, for algo.reproduction's elitism "
                "and min_species_size."
            )

    @classmethod
    def idle_keys(cls, setup: Setup, settings: NEATSettings) -> dict[str, str]:
        return idle_keys(setup, settings)

    @classmethod
    def workload(cls, setup: Setup, settings: NEATSettings) -> Workload:
        return generation_workload(setup, settings)

    def __init__(self, context: Context, settings: NEATSettings) -> None:
        setup = context.setup
        config = neat_config(settings, setup.info)
        self.context = context
        self.config = config
        self.evaluator = Evaluator(context, settings)
        self.network = (
            neat.nn.RecurrentNetwork if settings.recurrent else neat.nn.FeedForwardNetwork
        )
        self.base = _describe(setup, config)  # the policy, but for its genes
        self.champion = self.base
        self.evaluations = 0
        _warn_of_unreachable_actions(context, config.genome_config.activation_default)

        reporters = neat.reporting.ReporterSet()
        stagnation = neat.DefaultStagnation(config.stagnation_config, reporters)
        self.reproduction = Reproduction(config.reproduction_config, reporters, stagnation)
        self.species = neat.DefaultSpeciesSet(config.species_set_config, reporters)
        genes = config.genome_config
        genes.node_indexer = itertools.count(genes.num_outputs + genes.num_hidden)
        with self._own_random():
            population = self._new_population()
            if setup.model.init_from:
                self._descend_from(saved_start(setup, self.base), list(population.values()))
            self._speciate(population)

    def step(self) -> dict[str, Any]:
        """Score the population, and breed the next."""
        genomes = list(self.population.values())
        compiled = [compile_genome(g, self.network.create(g, self.config)) for g in genomes]
        scored_with = self.evaluator.normalised(self.base)
        scores = self.evaluator(self.base, Genomes(compiled))
        fitness = rankable(scores.fitness, len(genomes))
        for genome, value in zip(genomes, fitness.tolist(), strict=True):
            genome.fitness = value
        best = int(fitness.argmax())
        self.champion = scored_with.holding(**compiled[best])
        self.evaluations += len(genomes)

        nodes, links = np.array([genome.size() for genome in genomes]).T
        metrics = scores.metrics | {
            "train/evaluations": self.evaluations,
            "train/species": len(self.species.species),
            "train/nodes_mean": nodes.mean(),
            "train/links_mean": links.mean(),
            "train/champion_nodes": nodes[best],
            "train/champion_links": links[best],
        }
        with self._own_random():
            self._breed()
        return metrics

    def policy(self) -> PolicyData:
        """Return the last generation's best genome."""
        return self.champion

    def state(self) -> dict[str, Any]:
        return {
            "genomes": neat_tables.store_genomes(self.population),
            "species": neat_tables.store_species(self.species.species),
            "ids": [_peek(owner, name) for owner, name in self._counters()],
            "innovation": self.reproduction.innovation_tracker.global_counter,
            "champion": self.champion.arrays,
            "evaluations": self.evaluations,
            "evaluator": self.evaluator.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.population = neat_tables.restore_genomes(state["genomes"], self.config)
        self.species.species = neat_tables.restore_species(state["species"], self.population)
        for (owner, name), value in zip(self._counters(), state["ids"], strict=True):
            setattr(owner, name, itertools.count(value))
        self.reproduction.innovation_tracker.global_counter = state["innovation"]
        self.champion = self.base.holding(**state["champion"])
        self.evaluations = state["evaluations"]
        self.evaluator.restore(state["evaluator"])

    def _breed(self) -> None:
        self.config.genome_config.splits = {}
        children = self.reproduction.reproduce(
            self.config, self.species, self.config.pop_size, self.evaluator.generation
        )
        if not children:
            self.context.warn(
                "Every species stagnated, so NEAT started from a new population. To prevent that, "
                "raise algo.stagnation.species_elitism."
            )
        self._speciate(children or self._new_population())

    def _new_population(self) -> Population:
        config = self.config
        population: Population = self.reproduction.create_new(
            config.genome_type, config.genome_config, config.pop_size
        )
        return population

    def _descend_from(self, saved: PolicyData, genomes: list[Any]) -> None:
        """Make the first genome the saved network, and the others its mutants."""
        config = self.config.genome_config
        for genome in genomes:
            load_genes(genome, config, saved.arrays)
        config.node_indexer = itertools.count(len(genomes[0].nodes))
        config.splits = {}
        for genome in genomes[1:]:
            genome.mutate(config)
        self.base = saved  # with its normaliser
        self.champion = saved

    def _speciate(self, population: Population) -> None:
        self.population = population
        self.species.speciate(self.config, population, self.evaluator.generation)
        self.reproduction.ancestors.clear()  # It would grow without end.

    def _counters(self) -> list[tuple[Any, str]]:
        """Return where neat-python counts its nodes, genomes and species."""
        return [
            (self.config.genome_config, "node_indexer"),
            (self.reproduction, "genome_indexer"),
            (self.species, "indexer"),
        ]

    def _own_random(self) -> AbstractContextManager[None]:
        seed = seeding.derive(self.context.setup.seed, "neat", self.evaluator.generation)
        return seeding.lend_global_generators(seed)


class Reproduction(neat.DefaultReproduction):
    """neat-python's reproduction, made to cope with more species than there is room for."""

    def reproduce(self, config: Any, species: Any, pop_size: int, generation: int) -> Any:
        room = pop_size // _smallest_species(self.reproduction_config)
        ranked = sorted(species.species.values(), key=lambda s: -max(s.get_fitnesses()))
        for crowded_out in ranked[room:]:
            del species.species[crowded_out.key]
        return super().reproduce(config, species, pop_size, generation)

    def compute_spawn(
        self, fitness: list[float], sizes: list[int], pop_size: int, min_species_size: int
    ) -> list[int]:
        """Return how many children each species has. Together they fill the population exactly."""
        wanted = super().compute_spawn(fitness, sizes, pop_size, min_species_size)
        children = [max(count, 1) for count in wanted]
        while sum(children) > pop_size:
            children[children.index(max(children))] -= 1
        while sum(children) < pop_size:
            children[children.index(min(children))] += 1
        return children


@dataclass(frozen=True)
class Genomes:
    """Candidates as the arrays of compiled genomes."""

    compiled: list[dict[str, np.ndarray]]

    def __len__(self) -> int:
        return len(self.compiled)

    def recipe(self, members: np.ndarray) -> Recipe:
        return functools.partial(dict, join_genomes([self.compiled[i] for i in members]))


def _describe(setup: Setup, config: Any) -> PolicyData:
    genome = config.genome_config
    network = {
        "type": "genome",
        "inputs": genome.num_inputs,
        "outputs": genome.num_outputs,
        "recurrent": not genome.feed_forward,
        "positive_outputs": genome.activation_default in ("sigmoid", "gauss", "hat"),
    }
    return PolicyData.describe("network", setup.env, setup.info, network=network)


def _smallest_species(reproduction: Any) -> int:
    """Return the size of a species that has room for its elite and one child."""
    return int(max(reproduction.min_species_size, reproduction.elitism + 1))


def _warn_of_unreachable_actions(context: Context, activation: str) -> None:
    space = context.setup.info.action_space
    one_sided = set(context.setup.env.one_sided_actions)
    needs_negative_outputs = not spaces.choices(space) and len(one_sided) < flatdim(space)
    if needs_negative_outputs and activation in NEVER_NEGATIVE:
        context.warn(
            f"algo.genome.activation_default={activation} is never negative, so half of the "
            "actions are out of an output node's reach. Use tanh or sigmoid, and keep "
            f"{activation} among activation_options."
        )


def _peek(owner: Any, name: str) -> int:
    """Return the next number of an `itertools.count`, without using it up."""
    value: int = next(getattr(owner, name))
    setattr(owner, name, itertools.count(value))
    return value
