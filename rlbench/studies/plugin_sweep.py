"""A search by a Hydra sweeper plugin, such as Optuna's. The objective is the validation return."""

import contextlib
import functools
import hashlib
import json
import os
import sys

from rlbench import machine, signals, usercode
from rlbench.config import hydra_app, overrides
from rlbench.config.command import folders_of, read_command
from rlbench.config.compose import compose
from rlbench.errors import InputError, RunError
from rlbench.loggers.progress import Progress, describe_result
from rlbench.runs.run import execute
from rlbench.studies import submitit_plugin
from rlbench.studies.plan import split_off_plugins
from rlbench.studies.trials import print_best, trial_job, trials_folder

CHECKED_VALUES = 50  # per key
# A plugin's own defaults minimise. A seeded search repeats itself, so the same command continues.
PLUGIN_DEFAULTS = {"optuna": ["hydra.sweeper.direction=maximize", "hydra.sweeper.sampler.seed=0"]}


def chosen_sweeper(texts: list[str]) -> str | None:
    names = [t.partition("=")[2] for t in texts if overrides.key_of(t) == "hydra/sweeper"]
    return names[-1] if names and names[-1] != "basic" else None


def run_sweeper(texts: list[str]) -> int:
    own, plugins = split_off_plugins(texts)
    swept = [text for text in own if overrides.is_sweep(text)]
    fixed, sweeper = [text for text in own if text not in swept], str(chosen_sweeper(texts))
    if "experiment" in map(overrides.key_of, own):
        raise InputError("experiment: a study lists its runs, so it takes no hydra/sweeper.")
    sent_away = any(overrides.key_of(text) == "hydra/launcher" for text in plugins)
    checking = machine.submitting if sent_away else contextlib.nullcontext
    with checking():
        model = _check(fixed, swept)
    digest = hashlib.sha256(json.dumps([sweeper, own]).encode()).hexdigest()[:8]
    label, command = f"{sweeper}-{digest}", read_command(fixed).for_training()
    folder, keys = trials_folder(fixed, label).absolute(), list(map(overrides.key_of, swept))

    # Hydra composes each trial too, and must find the keys that the sweeper sets.
    choices = {g: name for g, name in ({"model": model} | command.choices).items() if g not in keys}
    space = [t if overrides.key_of(t) in overrides.GROUPS else f"++{t.lstrip('+')}" for t in swept]
    defaults = PLUGIN_DEFAULTS.get(sweeper, [])
    if "hydra/sweeper/sampler=grid" in plugins:  # it draws nothing, and has no seed
        defaults = defaults[:1]
    objective = functools.partial(_objective, os.getcwd(), fixed, label)
    arguments, logs = [*defaults, *plugins, *space], folder / "sweeper"
    launcher = hydra_app.launcher_settings(command.folders, plugins, logs)
    submitit_plugin.check(launcher)
    with submitit_plugin.cores_passed_on(launcher):
        hydra_app.multirun(command.folders, choices, arguments, objective, logs)
    with checking():
        return 0 if print_best(folder) else 1


def _check(fixed: list[str], swept: list[str]) -> str:
    """Compose a first trial, and each key's listed values or bounds. Returns the first's model."""
    axes = [overrides.extreme_values(text, folders_of(fixed)) for text in swept]
    first = [*fixed, *(values[0] for values in axes)]
    model = compose(first).settings.model.name
    for values in axes:
        for value in values[1:][-CHECKED_VALUES:]:
            compose([*first, value])
    return model


def _objective(folder: str, fixed: list[str], label: str, drawn: list[str]) -> float:
    with usercode.inside(folder), signals.handed_on():
        job = trial_job([*fixed, *(text.lstrip("+") for text in drawn)], label)
        result = execute(job, Progress(quiet=not sys.stdout.isatty())).result
    print(f"  {describe_result(result)}", flush=True)
    if result["return_mean"] is None:
        raise RunError(f"{job.path}: the trial met NaN or infinity, so it has no score.")
    return float(result["return_mean"])
