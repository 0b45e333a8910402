"""A neat-python config file, read as one more preset."""

import configparser
import re
from typing import Any

from rlbench.algos.evolution.neat_settings import DERIVED, SECTIONS
from rlbench.errors import InputError, suggest
from rlbench.system import textfile

# The run's budget ends training, its seed seeds it, and a population that dies out starts anew.
IGNORED = (
    *("fitness_criterion", "fitness_threshold", "no_fitness_termination"),
    *("reset_on_extinction", "seed"),
)
# What neat-python documents for keys that a file may leave out.
OMITTED: dict[str, dict[str, Any]] = {
    "genome": {"initial_connection": "unconnected", "single_structural_mutation": False},
    "stagnation": {"species_fitness_func": "mean", "max_stagnation": 15, "species_elitism": 0},
    "reproduction": {"elitism": 0, "survival_threshold": 0.2, "min_species_size": 1},
}


def as_preset(path: str) -> dict[str, Any]:
    """Return the settings in a config file of neat-python, under rlbench's keys."""
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    try:
        parser.read_file(textfile.read_text(path).splitlines(), source=path)
    except configparser.Error as error:
        raise InputError(f"algo.config_file: {' '.join(str(error).split())}") from None
    for section in ("NEAT", *SECTIONS.values()):
        if section not in parser:
            raise InputError(f"algo.config_file: {path} has no [{section}] section.")
    for key in parser["NEAT"].keys() - {"pop_size", *IGNORED}:
        hint = suggest(key, ["pop_size", *IGNORED])
        raise InputError(f"algo.config_file: unknown key '{key}' in [NEAT] of {path}. {hint}")

    algo: dict[str, Any] = {
        ours: OMITTED.get(ours, {})
        | {key: _value(key, text) for key, text in parser[theirs].items()}
        for ours, theirs in SECTIONS.items()
    }
    feed_forward = {key: algo["genome"].pop(key, True) for key in DERIVED}["feed_forward"]
    if not isinstance(feed_forward, bool):
        raise InputError(f"algo.config_file: feed_forward in {path} must be True or False.")
    algo["recurrent"] = not feed_forward
    if "pop_size" in parser["NEAT"]:
        algo["population"] = _value("pop_size", parser["NEAT"]["pop_size"])
    return {"algo": algo}


def _value(key: str, text: str) -> Any:
    if key.endswith("_options"):
        return text.split()
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    try:
        return int(text) if re.fullmatch(r"[+-]?\d+", text) else float(text)
    except ValueError:
        return text
