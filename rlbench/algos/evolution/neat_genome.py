"""What our genomes add to neat-python's: quick crossover, shared nodes, and a saved start."""

import random
from typing import Any

import neat
import numpy as np

from rlbench.policies.genome import ACTIVATIONS, AGGREGATIONS


class Genome(neat.DefaultGenome):
    """Spared the search for a cycle after each inherited link, which is quadratic in the links.

    It could find none, since a child has only the links of its fitter parent.
    """

    def configure_crossover(self, one: Any, other: Any, config: Any, **options: Any) -> None:
        feed_forward, config.feed_forward = config.feed_forward, False
        try:
            super().configure_crossover(one, other, config, **options)
        finally:
            config.feed_forward = feed_forward


class SharingGenome(Genome):
    """All that split one link in a generation get the same node, so their new genes line up.

    The config's `splits` maps each link to that node, and is emptied between generations.
    """

    def mutate_add_node(self, config: Any) -> None:
        if not self.connections:
            super().mutate_add_node(config)
            return
        link = random.choice(list(self.connections.values()))
        if link.key not in config.splits:
            config.splits[link.key] = config.get_new_node_key(self.nodes)
        (source, target), node = link.key, config.splits[link.key]
        self.nodes[node] = self.create_node(config, node)
        self.nodes[node].bias, link.enabled = 0.0, False
        _connect(self, config, source, node, 1.0)
        _connect(self, config, node, target, link.weight)


def load_genes(genome: Any, config: Any, arrays: dict[str, np.ndarray]) -> None:
    """Give a genome the nodes and links of a compiled one, in place of its own."""
    inputs, nodes = config.num_inputs, arrays["nodes"].tolist()
    links = zip(arrays["sources"].tolist(), arrays["weights"].tolist(), strict=True)
    last = max(arrays["nodes"][:, 0].max(initial=0), arrays["sources"].max(initial=0))
    keys = range(max(last + 1 - inputs, config.num_outputs))
    genome.nodes, genome.connections = {key: genome.create_node(config, key) for key in keys}, {}
    for (slot, activation, aggregation, count), weights in zip(
        nodes, arrays["node_weights"].tolist(), strict=True
    ):
        gene = genome.nodes[slot - inputs]
        gene.activation, gene.aggregation = ACTIVATIONS[activation], AGGREGATIONS[aggregation]
        gene.bias, gene.response = weights
        for _ in range(count):
            source, weight = next(links)
            key = -1 - source if source < inputs else source - inputs
            _connect(genome, config, key, gene.key, weight)


def _connect(genome: Any, config: Any, source: int, target: int, weight: float) -> None:
    innovation = config.innovation_tracker.get_innovation_number(source, target)
    genome.add_connection(config, source, target, weight, True, innovation=innovation)
