"""What our genomes add to neat-python's: their crossover, shared nodes, and a saved start."""

import random
from typing import Any

import neat
import numpy as np

from rlbench.policies.genome import ACTIVATIONS, AGGREGATIONS


class Genome(neat.DefaultGenome):
    """A child has the very structure of its fitter parent, and the weights of both."""

    def configure_crossover(self, one: Any, other: Any, config: Any, **options: Any) -> None:
        # neat-python would search for a cycle after each inherited link, which is quadratic in the
        # links. It could find none, since a child has only the links of its fitter parent.
        feed_forward = config.feed_forward
        config.feed_forward = False
        try:
            super().configure_crossover(one, other, config, **options)
        finally:
            config.feed_forward = feed_forward

        # It also disables most links that either parent has disabled, and enables none. Wherever
        # noise hides a link's worth, one genome's loss would thus spread to the whole population.
        fitter = one if one.fitness > other.fitness else other
        for key, link in self.connections.items():
            link.enabled = fitter.connections[key].enabled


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
        node = config.splits[link.key]
        self.nodes[node] = self.create_node(config, node)
        self.nodes[node].bias = 0.0
        link.enabled = False
        source, target = link.key
        _connect(self, config, source, node, 1.0)
        _connect(self, config, node, target, link.weight)


def load_genes(genome: Any, config: Any, arrays: dict[str, np.ndarray]) -> None:
    """Give a genome the nodes and links of a compiled one, in place of its own.

    A compiled genome numbers its slots from the inputs on. neat-python numbers its nodes from 0,
    and its inputs from -1 downwards.
    """
    inputs = config.num_inputs
    last_slot = max(arrays["nodes"][:, 0].max(initial=0), arrays["sources"].max(initial=0))
    node_count = max(last_slot + 1 - inputs, config.num_outputs)
    genome.nodes = {key: genome.create_node(config, key) for key in range(node_count)}
    genome.connections = {}

    links = zip(arrays["sources"].tolist(), arrays["weights"].tolist(), strict=True)
    for node, weights in zip(
        arrays["nodes"].tolist(), arrays["node_weights"].tolist(), strict=True
    ):
        slot, activation, aggregation, link_count = node
        gene = genome.nodes[slot - inputs]
        gene.activation = ACTIVATIONS[activation]
        gene.aggregation = AGGREGATIONS[aggregation]
        gene.bias, gene.response = weights
        for _ in range(link_count):
            source, weight = next(links)
            key = -1 - source if source < inputs else source - inputs
            _connect(genome, config, key, gene.key, weight)


def _connect(genome: Any, config: Any, source: int, target: int, weight: float) -> None:
    innovation = config.innovation_tracker.get_innovation_number(source, target)
    genome.add_connection(config, source, target, weight, True, innovation=innovation)
