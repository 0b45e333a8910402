"""NEAT (Stanley and Miikkulainen 2002): neat-python breeds, and a kernel runs the genomes."""

import functools
import itertools
from dataclasses import dataclass
from typing import Any

import neat
import numpy as np
from gymnasium.spaces import flatdim

from rlbench import seeding
from rlbench.algos.algorithm import Context, Driver, Setup
from rlbench.algos.evolution import foreign
from rlbench.algos.evolution.fitness import Evaluator, check_generation, generation_workload
from rlbench.algos.evolution.neat_config import neat_config
from rlbench.algos.evolution.neat_genome import load_genes
from rlbench.algos.evolution.neat_settings import NEATSettings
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
        breeding = config.reproduction_config
        if (smallest := max(breeding.min_species_size, breeding.elitism + 1)) > settings.population:
            raise InputError(
                f"algo.population: must be at least {smallest}, for algo.reproduction's elitism "
                "and min_species_size."
            )

    @classmethod
    def workload(cls, setup: Setup, settings: NEATSettings) -> Workload:
        return generation_workload(setup, settings)

    def __init__(self, context: Context, settings: NEATSettings) -> None:
        self.context, self.evaluator = context, Evaluator(context, settings)
        setup = context.setup
        self.config = config = neat_config(settings, setup.info)
        genome, reporters = config.genome_config, neat.reporting.ReporterSet()
        stagnation = neat.DefaultStagnation(config.stagnation_config, reporters)
        self.reproduction = Reproduction(config.reproduction_config, reporters, stagnation)
        self.species = neat.DefaultSpeciesSet(config.species_set_config, reporters)
        self.network = (
            neat.nn.RecurrentNetwork if settings.recurrent else neat.nn.FeedForwardNetwork
        )
        self.base = _describe(setup, config)
        self.champion, self.evaluations = self.base, 0
        if genome.activation_default in NEVER_NEGATIVE and _needs_negative_outputs(setup):
            context.warn(
                f"algo.genome.activation_default={genome.activation_default} is never negative, so "
                "half of the actions are out of an output node's reach. Use tanh or sigmoid, and "
                f"keep {genome.activation_default} among activation_options."
            )
        genome.node_indexer = itertools.count(genome.num_outputs + genome.num_hidden)
        with self._own_random():
            population = self._new_population()
            if setup.model.init_from:
                self._descend_from(saved_start(setup, self.base), list(population.values()))
            self._speciate(population)

    def step(self) -> dict[str, Any]:
        genomes = list(self.population.values())
        compiled = [compile_genome(g, self.network.create(g, self.config)) for g in genomes]
        scored_with = self.evaluator.normalised(self.base)
        fitness, _, metrics = self.evaluator(self.base, Genomes(compiled))
        fitness = rankable(fitness, len(genomes))
        for genome, value in zip(genomes, fitness.tolist(), strict=True):
            genome.fitness = value
        best = int(fitness.argmax())
        self.champion = scored_with.holding(**compiled[best])
        self.evaluations += len(genomes)
        nodes, links = np.array([genome.size() for genome in genomes]).T
        metrics |= {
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
        """The last generation's best genome."""
        return self.champion

    def state(self) -> dict[str, Any]:
        # Pickling neat-python's config or species set would use up an id, so ids are kept apart.
        return {
            "genomes": foreign.freeze("neat-python", (self.population, self.species.species)),
            "ids": [_peek(owner, name) for owner, name in self._counters()],
            "innovation": self.reproduction.innovation_tracker.global_counter,
            "champion": self.champion.arrays,
            "evaluations": self.evaluations,
            "evaluator": self.evaluator.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.population, self.species.species = foreign.thaw("neat-python", state["genomes"])
        for (owner, name), value in zip(self._counters(), state["ids"], strict=True):
            setattr(owner, name, itertools.count(value))
        self.reproduction.innovation_tracker.global_counter = state["innovation"]
        self.champion, self.evaluations = (
            self.base.holding(**state["champion"]),
            state["evaluations"],
        )
        self.evaluator.restore(state["evaluator"])

    def _breed(self) -> None:
        size, generation = self.config.pop_size, self.evaluator.generation
        self.config.genome_config.splits = {}
        children = self.reproduction.reproduce(self.config, self.species, size, generation)
        if not children:
            self.context.warn(
                "Every species stagnated, so NEAT started from a new population. To prevent that, "
                "raise algo.stagnation.species_elitism."
            )
        self._speciate(children or self._new_population())

    def _new_population(self) -> Any:
        genome = self.config.genome_config
        return self.reproduction.create_new(self.config.genome_type, genome, self.config.pop_size)

    def _descend_from(self, saved: PolicyData, genomes: list[Any]) -> None:
        """Make the first genome the saved network, and the others its mutants."""
        config = self.config.genome_config
        for genome in genomes:
            load_genes(genome, config, saved.arrays)
        config.node_indexer, config.splits = itertools.count(len(genomes[0].nodes)), {}
        for genome in genomes[1:]:
            genome.mutate(config)
        self.base = self.champion = saved  # with its normaliser

    def _speciate(self, population: dict[int, Any]) -> None:
        self.population = population
        for genome in population.values():  # Only newborns mutate, and no class of ours is pickled.
            genome.__class__ = neat.DefaultGenome
        self.species.speciate(self.config, population, self.evaluator.generation)
        self.reproduction.ancestors.clear()  # it would grow without end

    def _counters(self) -> list[tuple[Any, str]]:
        return [
            (self.config.genome_config, "node_indexer"),
            (self.reproduction, "genome_indexer"),
            (self.species, "indexer"),
        ]

    def _own_random(self) -> Any:
        seed = seeding.derive(self.context.setup.seed, "neat", self.evaluator.generation)
        return seeding.lend_global_generators(seed)


class Reproduction(neat.DefaultReproduction):
    """neat-python's reproduction, made to cope with more species than there is room for."""

    def reproduce(self, config: Any, species: Any, pop_size: int, generation: int) -> Any:
        own = self.reproduction_config
        room = pop_size // max(own.min_species_size, own.elitism + 1)
        ranked = sorted(species.species.values(), key=lambda s: -max(s.get_fitnesses()))
        for crowded_out in ranked[room:]:
            del species.species[crowded_out.key]
        return super().reproduce(config, species, pop_size, generation)

    def _adjust_spawn_exact(self, amounts: list[int], pop_size: int, _: int) -> list[int]:
        amounts = [max(amount, 1) for amount in amounts]
        while excess := sum(amounts) - pop_size:
            chosen = amounts.index(max(amounts) if excess > 0 else min(amounts))
            amounts[chosen] += -1 if excess > 0 else 1
        return amounts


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


def _needs_negative_outputs(setup: Setup) -> bool:
    space = setup.info.action_space
    return not spaces.choices(space) and len(set(setup.env.one_sided_actions)) < flatdim(space)


def _peek(owner: Any, name: str) -> int:
    value: int = next(getattr(owner, name))
    setattr(owner, name, itertools.count(value))
    return value
