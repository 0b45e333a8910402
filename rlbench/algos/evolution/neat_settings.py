"""Settings of `algo=neat`, and their translation for neat-python."""

import configparser
import math
import tempfile
from dataclasses import dataclass
from typing import Any

from gymnasium.spaces import flatdim

from rlbench.algos.algorithm import Algorithm, Context
from rlbench.algos.evolution.settings import EvolutionSettings
from rlbench.envs.batch import EnvInfo
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError, MismatchError, suggest
from rlbench.policies.actions import ActionMap
from rlbench.policies.genome import ACTIVATIONS, AGGREGATIONS

SECTIONS = {
    "genome": "DefaultGenome",
    "species": "DefaultSpeciesSet",
    "stagnation": "DefaultStagnation",
    "reproduction": "DefaultReproduction",
}
DERIVED = ("num_inputs", "num_outputs", "feed_forward")
MAX_FIRST_LINKS = 2_000_000  # in the whole first population, each a Python object
_CHOICES = {
    "activation": (*ACTIVATIONS, "random"),
    "aggregation": (*AGGREGATIONS, "random"),
    "species_fitness_func": ("min", "max", "mean", "median", "median2"),
    "init_type": ("gaussian", "normal", "uniform"),
}


@dataclass(frozen=True)
class NEATSettings(EvolutionSettings):
    recurrent: bool
    config_file: str | None  # already read into the sections
    genome: dict[str, Any]
    species: dict[str, Any]
    stagnation: dict[str, Any]
    reproduction: dict[str, Any]

    def models(self) -> tuple[str, ...]:
        return ("genome",)

    def default_model(self, images: bool) -> str:
        return "genome"

    def check_env(self, info: EnvInfo) -> None:
        super().check_env(info)
        inputs = flatdim(info.observation_space)
        if inputs > 2048 or inputs * ActionMap(info.action_space).size * self.population > (
            MAX_FIRST_LINKS
        ):
            raise MismatchError(
                f"algo: {self.population:,} NEAT genomes on {inputs:,} inputs are too large. Use "
                "algo=cma or openes, fewer genomes, or a wrapper that shrinks the observations."
            )

    def check(self, env: EnvSettings, info: EnvInfo, model: Any) -> None:
        super().check(env, info, model)
        if model.init_from:
            raise InputError("model.init_from: NEAT cannot start from saved weights. Use resume.")
        config = self.neat_config(info)
        smallest = max(
            config.reproduction_config.min_species_size, config.reproduction_config.elitism + 1
        )
        if smallest > self.population:
            raise InputError(
                f"algo.population: must be at least {smallest}, for algo.reproduction's elitism "
                "and min_species_size."
            )

    def neat_config(self, info: EnvInfo) -> Any:
        import neat

        sizes = (flatdim(info.observation_space), ActionMap(info.action_space).size)
        derived = dict(zip(DERIVED, (*sizes, not self.recurrent), strict=True))
        parser = configparser.ConfigParser(interpolation=None)
        parser["NEAT"] = {
            "pop_size": str(self.population),
            "fitness_criterion": "max",
            "fitness_threshold": "0",
            "no_fitness_termination": "True",
            "reset_on_extinction": "True",
        }
        for ours, theirs in SECTIONS.items():
            values = getattr(self, ours)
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
        known = {parameter.name for parameter in config.genome_config._params} - set(DERIVED)
        for key in self.genome.keys() - known:  # neat-python would pass over a typo here
            raise InputError(f"algo.genome.{key}: unknown key. {suggest(key, known)}")
        return config

    def build(self, context: Context) -> Algorithm:
        from rlbench.algos.evolution.neat import NEAT

        return NEAT(context, self)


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
