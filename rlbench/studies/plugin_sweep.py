"""A search by a Hydra sweeper plugin, such as Optuna's. The objective is the validation return."""

import contextlib
import functools
import hashlib
import importlib.metadata
import json
import os
from typing import Any

from rlbench.config import hydra_app, overrides
from rlbench.config.command import folders_of, read_command
from rlbench.errors import InputError, RunError
from rlbench.studies import submitit_plugin
from rlbench.studies.composing import Composer
from rlbench.studies.conclusion import conclude
from rlbench.studies.plan import SWEEPER_KEYS, chosen_sweeper, split_off_plugins
from rlbench.studies.search import FinalRoundSize, Search, check_fixed, split_off_seeds
from rlbench.studies.trials import run_trial
from rlbench.system import machine, signals
from rlbench.usercode import lookup

CHECKED_VALUES = 50  # per key
# By a sweeper's class: the override that makes it maximise, since each minimises by default.
MAXIMISING = {
    "OptunaSweeper": "hydra.sweeper.direction=maximize",
    "NevergradSweeper": "hydra.sweeper.optim.maximize=true",
    "AxSweeper": "hydra.sweeper.ax_config.experiment.minimize=false",
}


def run_sweeper(texts: list[str], size: FinalRoundSize) -> int:
    """Carry out the search that a command describes, and return the exit status."""
    own, plugins = split_off_plugins(texts)
    if "experiment" in map(overrides.key_of, own):
        raise InputError("experiment: a study lists its runs, so it takes no hydra/sweeper.")
    check_fixed(own)
    settings, seeds = split_off_seeds(own)
    swept = [text for text in settings if overrides.is_sweep(text)]
    fixed = [text for text in settings if text not in swept]
    sent_away = "hydra/launcher" in map(overrides.key_of, plugins)
    checking = machine.submitting if sent_away else contextlib.nullcontext
    with checking():
        model = _check_space(fixed, swept)

    sweeper = str(chosen_sweeper(texts))
    digest = hashlib.sha256(json.dumps([sweeper, own]).encode()).hexdigest()[:8]
    search = Search(f"{sweeper}-{digest}", fixed, list(map(overrides.key_of, swept)), seeds)
    logs = search.folder.absolute() / "sweeper"
    command = read_command(fixed).for_training()
    defaults = _sweeper_defaults(
        hydra_app.sweeper_settings(command.folders, plugins, logs), plugins
    )
    launcher = hydra_app.launcher_settings(command.folders, plugins, logs)
    submitit_plugin.check(launcher)

    # Hydra composes each trial too, and must find the keys that the sweeper sets.
    choices = {"model": model} | command.choices
    for text in swept:
        choices.pop(overrides.key_of(text), None)
    arguments = [*defaults, *plugins, *map(_added_if_new, swept)]
    objective = functools.partial(_objective, os.getcwd(), search)
    with submitit_plugin.cores_passed_on(launcher):
        hydra_app.multirun(command.folders, choices, arguments, objective, logs)
    of_launcher = [text for text in plugins if not overrides.key_of(text).startswith(SWEEPER_KEYS)]
    return 0 if conclude(search, size, of_launcher if sent_away else ()) else 1


def _added_if_new(text: str) -> str:
    return text if overrides.key_of(text) in overrides.GROUPS else f"++{text.lstrip('+')}"


def _check_space(fixed: list[str], swept: list[str]) -> str:
    """Compose a first trial, and each key's listed values or bounds. Return the first's model."""
    axes = [overrides.extreme_values(text, folders_of(fixed)) for text in swept]
    first = [*fixed, *(values[0] for values in axes)]
    composer = Composer()
    model = composer.job(first).settings.model.name
    for values in axes:
        for value in values[1:][-CHECKED_VALUES:]:
            composer.job([*first, value])
    composer.refuse_unused_keys()
    return model


def _sweeper_defaults(settings: dict[str, Any], given: list[str]) -> list[str]:
    """Return the overrides that make a sweeper maximise and repeat itself, or refuse it."""
    kind = settings["_target_"].rpartition(".")[2]
    if kind not in MAXIMISING:
        return []
    defaults = [MAXIMISING[kind]]
    key = overrides.key_of(MAXIMISING[kind])
    if any(overrides.key_of(text) == key and text.lower() not in defaults for text in given):
        raise InputError(f"{key}: a sweep maximises the validation return. Leave the key out.")
    if kind == "OptunaSweeper":
        _check_storage(settings["storage"])
        is_unseeded = (settings["sampler"] or {}).get("seed", 0) is None  # a grid has no seed
        # A database continues a search by itself, and a seed would only repeat its first draws.
        if is_unseeded and not settings["storage"]:
            defaults.append("hydra.sweeper.sampler.seed=0")
    return defaults


def _check_storage(storage: Any) -> None:
    """Refuse a database that this Optuna cannot open."""
    if storage and _major_version("optuna") < 3 and _major_version("sqlalchemy") >= 2:
        raise InputError(
            "hydra.sweeper.storage: Hydra's sweeper needs Optuna 2, whose databases do not work "
            "with SQLAlchemy 2. Leave the key out: each trial is stored in its run folder, and the "
            "same command continues the search. For a database, run: pip install 'sqlalchemy<2'"
        )


def _major_version(package: str) -> int:
    return int(importlib.metadata.version(package).partition(".")[0])


def _objective(folder: str, search: Search, drawn: list[str]) -> float:
    """Return a trial's mean over its seeds, which is minus infinity if it failed by itself."""
    with lookup.inside(folder), signals.handed_on():
        outcome = run_trial(search, [text.lstrip("+") for text in drawn]).outcome
    if outcome.score is None:
        raise (RunError if outcome.kind == "failed" else InputError)(outcome.detail)
    return outcome.score
