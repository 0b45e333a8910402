"""The settings of `algo=neat`, checked and translated for neat-python."""

import configparser
import io
import math
import tempfile
from typing import Any

import neat

from rlbench.algos.evolution.neat_genome import Genome, SharingGenome
from rlbench.algos.evolution.neat_settings import DERIVED, MAX_FIRST_LINKS, SECTIONS, NEATSettings
from rlbench.envs.batch import EnvInfo
from rlbench.errors import InputError, suggest
from rlbench.policies.architecture import sizes
from rlbench.policies.genome import ACTIVATIONS, AGGREGATIONS

_CHOICES = {
    "activation": (*ACTIVATIONS, "random"),
    "aggregation": (*AGGREGATIONS, "random"),
    "species_fitness_func": ("min", "max", "mean", "median", "median2"),
    "init_type": ("gaussian", "normal", "uniform"),
}


def neat_config(settings: NEATSettings, info: EnvInfo) -> Any:
    """Return neat-python's config, or refuse the settings."""
    derived = dict(zip(DERIVED, (*sizes(info), not settings.recurrent), strict=True))
    parser = configparser.ConfigParser(interpolation=None)
    parser["NEAT"] = {
        "pop_size": str(settings.population),
        "fitness_criterion": "max",
        "fitness_threshold": "0",
        "no_fitness_termination": "True",
        "reset_on_extinction": "True",
    }
    for ours, theirs in SECTIONS.items():
        values = getattr(settings, ours)
        for key, value in values.items():
            _check_value(f"algo.{ours}.{key}", value)
        values = values | (derived if ours == "genome" else {})
        parser[theirs] = {
            key: " ".join(map(str, value)) if isinstance(value, list) else str(value)
            for key, value in values.items()
        }
    kinds = (neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet)
    with tempfile.NamedTemporaryFile("w") as file:  # neat-python reads only real files
        parser.write(file)
        file.flush()
        try:
            config = neat.Config(*kinds, neat.DefaultStagnation, file.name)
        except Exception as error:  # it raises many kinds, bare `Exception` among them
            reason = " ".join(str(error).split()) or "unknown genome.initial_connection"
            raise InputError(f"algo: neat-python refuses these settings: {reason}") from None
    known = _genome_keys(config.genome_config) - set(DERIVED)
    for key in settings.genome.keys() - known:  # neat-python would pass over a typo here
        raise InputError(f"algo.genome.{key}: unknown key. {suggest(key, known)}")
    _check_size(config.genome_config, settings.population)
    config.genome_type = SharingGenome if settings.share_splits else Genome
    return config


def _genome_keys(genome: Any) -> set[str]:
    """Return the keys that neat-python knows in its genome section."""
    written = io.StringIO()
    genome.save(written)
    return {line.partition("=")[0].strip() for line in written.getvalue().splitlines()}


def _check_size(genome: Any, population: int) -> None:
    hidden = genome.num_hidden
    genes = hidden * (1 + genome.num_inputs + genome.num_outputs) * population
    if genes > MAX_FIRST_LINKS:
        raise InputError(
            f"algo.genome.num_hidden: {hidden:,} nodes in each genome make {genes:,} genes in the "
            f"first population, and the limit is {MAX_FIRST_LINKS:,}. NEAT grows its own nodes."
        )


def _check_value(key: str, value: Any) -> None:
    if value in (None, "", []):
        raise InputError(f"{key}: is empty. Give it a value.")
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{key}: must be a finite number; got {value}.")
    if isinstance(value, int | float):
        if key.endswith(("_prob", "_rate", "survival_threshold")) and not 0 <= value <= 1:
            raise InputError(f"{key}: must be from 0 to 1; got {value}.")
        if value < 0 and not key.endswith(("_value", "_mean")):
            raise InputError(f"{key}: must not be negative; got {value}.")
    for word, options in _CHOICES.items():
        if word in key and not key.endswith("_rate"):
            for name in value if isinstance(value, list) else str(value).split():
                if name not in options:
                    raise InputError(f"{key}: there is no '{name}'. {suggest(str(name), options)}")
