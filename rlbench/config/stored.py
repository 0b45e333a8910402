"""Settings from a run folder, with the changes that `resume` and `eval` allow."""

import dataclasses
import os
from collections.abc import Iterable
from typing import Any

from rlbench import usercode
from rlbench.config import compose, layers, schema
from rlbench.config.command import Command, read_command
from rlbench.config.hydra_app import load_groups
from rlbench.envs.factory import resolve_backend
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError
from rlbench.launchers import mpi
from rlbench.launchers.settings import LauncherSettings
from rlbench.runs.folder import RunFolder
from rlbench.runs.settings import LIMITS, Job, Settings


def launch_folder(record: dict[str, Any]) -> str:
    """The recorded one; or the current one, on a machine that lacks it."""
    return record["launch_folder"] if os.path.isdir(record["launch_folder"]) else os.getcwd()


def resumed(folder: RunFolder, texts: Iterable[str]) -> Job:
    record, texts = folder.record(), tuple(texts)
    with usercode.inside(launch_folder(record)):
        _, choices, preset, values = command = read_command(texts)
        config = folder.config()
        before = schema.to_settings(config)
        for group, name in choices.items():
            if group not in ("launcher", "logger") and name != config[group]["name"]:
                raise _would_alter([group])
        if fixed := [o.key for o in values if o.key in ("fresh", "run_dir", "output_dir")]:
            raise InputError(f"{fixed[0]}: does not apply to `resume`, which goes on in place.")
        if mpi.started_ranks() > 1 and config["launcher"]["name"] != "mpi":
            choices.setdefault("launcher", "mpi")
        settings = schema.to_settings(_changed(config, command))
        old, new = before.identity(), settings.identity()
        changed = [
            k
            for k in old | new
            if repr(old.get(k)) != repr(new.get(k)) and not k.startswith("budget.")
        ]
        if changed or preset:
            raise _would_alter(changed or ["preset"])
        if settings.budget != before.budget:
            _check_new_budget(folder, record, settings)
        return compose.make_job(settings, texts)


def _changed(config: dict[str, Any], command: Command) -> dict[str, Any]:
    """A stored config with the command's launcher, logger and values."""
    for group in command.choices.keys() & {"launcher", "logger"}:
        config[group] = load_groups(command.folders, {group: command.choices[group]})[group]
    return layers.resolved(layers.stack(layers.escaped(config), [layers.layer_of(command.values)]))


def _would_alter(keys: list[str]) -> InputError:
    return InputError(
        f"{', '.join(keys)}: would alter the result, so `resume` cannot change it. Only budget, "
        "launcher, logger and checkpoint settings may change; for others, start a new run."
    )


def _check_new_budget(folder: RunFolder, record: dict[str, Any], settings: Settings) -> None:
    """The result must be that of a run which had this budget from the start."""
    rows = folder.metrics()[: record["iterations"]][:-1]  # those after which training went on
    budget = settings.budget
    for name, column in zip(LIMITS, ("steps", "iteration", "time/seconds"), strict=True):
        if rows and (limit := getattr(budget, name)) and rows[-1][column] >= limit:
            raise InputError(
                f"budget.{name}: the run is already at {record[name]:,.0f}. Give more."
            )
    scores = [row["eval/return_mean"] for row in rows if row.get("eval/return_mean") is not None]
    if budget.target is not None and scores and max(scores) >= budget.target:
        raise InputError(f"budget.target: the run has already passed it, with {max(scores):g}.")
    target = folder.path.with_name(settings.folder_name())
    if folder.path.name == f"{record['hash']}-seed{settings.seed}" and target.exists():
        raise InputError(f"budget: {target} already holds this run with that budget. Resume that.")


def for_evaluation(folder: RunFolder, texts: Iterable[str]) -> tuple[EnvSettings, LauncherSettings]:
    """The run's reference environment with `env.*` changes. Call it inside the launch folder."""
    _, choices, preset, values = command = read_command(texts)
    wrong = [*(choices.keys() - {"launcher"}), *(["preset"] if preset else [])]
    if wrong := wrong + [o.key for o in values if not o.key.startswith(("env.", "launcher."))]:
        raise InputError(f"{wrong[0]}: `eval` takes only env.* and launcher settings.")
    choices.setdefault("launcher", "mpi" if mpi.started_ranks() > 1 else "multiprocess")
    config = _changed(folder.config(), command)
    env, launcher = (schema.to_group(group, config[group]) for group in ("env", "launcher"))
    if any(override.key == "env.backend" for override in values):
        return resolve_backend(env), launcher
    return resolve_backend(dataclasses.replace(env, backend="auto")).reference(), launcher
