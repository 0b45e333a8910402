"""neat-python's genomes and species as arrays and numbers, for checkpoints.

Every dict keeps its order, since neat-python's random choices follow it.
"""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import neat
import numpy as np

Table = dict[str, np.ndarray | list[str]]  # a column for each attribute of a gene
Population = dict[int, Any]  # genomes by their keys


def store_genomes(population: Population) -> dict[str, Any]:
    """Return all genes in two tables, genome after genome. Fitness is left out."""
    genomes = population.values()
    return {
        "keys": list(population),
        "node_counts": [len(genome.nodes) for genome in genomes],
        "link_counts": [len(genome.connections) for genome in genomes],
        "nodes": _table(gene for genome in genomes for gene in genome.nodes.values()),
        "links": _table(gene for genome in genomes for gene in genome.connections.values()),
    }


def restore_genomes(stored: dict[str, Any], config: Any) -> Population:
    """Return the population that `store_genomes` was given."""
    nodes = _genes(stored["nodes"], config.genome_config.node_gene_type)
    links = _genes(stored["links"], config.genome_config.connection_gene_type)
    counts = zip(stored["keys"], stored["node_counts"], stored["link_counts"], strict=True)
    population = {}
    for key, node_count, link_count in counts:
        genome = config.genome_type(key)
        genome.nodes = {gene.key: gene for gene in itertools.islice(nodes, node_count)}
        genome.connections = {gene.key: gene for gene in itertools.islice(links, link_count)}
        population[key] = genome
    return population


def store_species(species: dict[int, Any]) -> list[dict[str, Any]]:
    """Return each species' history, and its members by their keys."""
    return [
        {
            "key": own.key,
            "created": own.created,
            "last_improved": own.last_improved,
            "fitness_history": list(own.fitness_history),
            "representative": own.representative.key,
            "members": list(own.members),
        }
        for own in species.values()
    ]


def restore_species(stored: list[dict[str, Any]], population: Population) -> dict[int, Any]:
    """Return the species that `store_species` was given, with these genomes as members."""
    species = {}
    for record in stored:
        own = neat.species.Species(record["key"], record["created"])
        own.last_improved = record["last_improved"]
        own.fitness_history = list(record["fitness_history"])
        members = {key: population[key] for key in record["members"]}
        own.update(population[record["representative"]], members)
        species[own.key] = own
    return species


def _table(genes: Iterable[Any]) -> Table:
    rows = [vars(gene) for gene in genes]
    table: Table = {}
    for name in rows[0] if rows else ():
        column = [row[name] for row in rows]
        table[name] = column if isinstance(column[0], str) else np.array(column)
    return table


def _genes(table: Table, gene_type: type) -> Iterator[Any]:
    columns = [np.asarray(column).tolist() for column in table.values()]
    for values in zip(*columns, strict=True):
        row = dict(zip(table, values, strict=True))
        key = row.pop("key")
        is_link = "innovation" in row  # Its key is the pair of nodes that it joins.
        gene = gene_type(tuple(key), row["innovation"]) if is_link else gene_type(key)
        vars(gene).update(row)
        yield gene
