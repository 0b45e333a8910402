"""Settings from a run folder, with the changes that `resume` and `eval` allow."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from rlbench.config import compose, layers, own_keys, schema
from rlbench.config.command import Command, folders_of, read_command
from rlbench.config.hydra_app import load_groups
from rlbench.config.overrides import key_of
from rlbench.envs.factory import resolve_backend
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError
from rlbench.launchers import mpi
from rlbench.launchers.settings import LauncherSettings
from rlbench.policies import storage
from rlbench.policies.policy import PolicyData
from rlbench.runs import owner
from rlbench.runs.folder import RunFolder
from rlbench.runs.settings import LIMITS, Job, Settings, to_config
from rlbench.system.plain import flatten
from rlbench.usercode import lookup, objects, references

REPLACEABLE = ("launcher", "logger")  # the groups in which a stored run may take another option
TRAINING_KEYS = ("shaping", "descriptors", "one_sided_actions")  # of `env`
UNSEEN = "eval.tasks"


def resumed(
    folder: RunFolder, texts: Iterable[str], code: Mapping[str, Callable[..., Any]] | None = None
) -> Job:
    """Return the job that continues a run.

    `code` has classes and functions by their keys. While `objects.in_use`, they stand in for those
    that the run names there.
    """
    texts = tuple(texts)
    code = code or {}
    record = folder.record()
    config = folder.config()
    before = schema.to_settings(config)
    named = references.in_config(to_config(before))
    if "launcher" in map(key_of, texts):
        named = {reference for reference in named if not reference.key.startswith("launcher.")}
    for key, value in code.items():
        if not (path := dict(flatten(config)).get(key)):
            raise _would_alter([key])
        objects.bound[path] = objects.take(value).value
        named = {reference for reference in named if reference.key != key}
    launch_folder = owner.admit(folder, named, typed=bool(texts or code))

    with lookup.inside(launch_folder):
        command = read_command(texts)
        _check_command(command, before)
        if mpi.started_ranks() > 1 and before.launcher.name != "mpi":
            command.choices.setdefault("launcher", "mpi")
        settings = schema.to_settings(_changed(config, command))
        _check_same_identity(before, settings)
        if settings.budget != before.budget:
            _check_new_budget(folder, record, settings)
        _find_code(to_config(settings))
        job = compose.make_job(settings, texts)
        if code and folder.has_policy():
            storage.read(folder.policy_file).check_fits(job.info, "env")
        return dataclasses.replace(job, launch_folder=launch_folder)


def _check_command(command: Command, stored: Settings) -> None:
    """Refuse the choices and keys that `resume` would pass over."""
    if command.preset:
        raise _would_alter(["preset"])
    for group, name in command.choices.items():
        is_its_id = group == "env" and name == stored.env.id
        if group not in REPLACEABLE and name != getattr(stored, group).name and not is_its_id:
            raise _would_alter([group])
    for override in command.values:
        if override.key in ("fresh", "run_dir", "output_dir"):
            raise InputError(f"{override.key}: does not apply to `resume`, which goes on in place.")
        if override.key == "accept_changes" and not override.value:
            raise InputError(
                "accept_changes: `resume` always goes on with changed code, and records that. "
                "Repeat the run's own command to have changes refused."
            )


def _check_same_identity(before: Settings, after: Settings) -> None:
    old = before.identity()
    new = after.identity()
    changed = [key for key in old | new if repr(old.get(key)) != repr(new.get(key))]
    if changed := [key for key in changed if not key.startswith("budget.")]:
        raise _would_alter(changed)


def _find_code(config: dict[str, Any]) -> None:
    """Look for the classes and functions that a run names, and say how to give a missing one."""
    for reference in sorted(references.in_config(config)):
        if reference.is_variable or reference.key == "env.id":
            continue
        try:
            lookup.locate(reference.target, reference.key)
        except InputError as error:
            raise InputError(f"{error}\n{_how_to_give(reference.key)}") from None


def _how_to_give(key: str) -> str:
    if key in ("env.entry_point", "env.native"):
        return (
            "The run's environment cannot be found again. Give its class or function to "
            "rlbench.evaluate or rlbench.resume, as env=MyEnv. On the command line, `eval` takes "
            "env.entry_point=module:name."
        )
    if key == "env.wrappers":
        return "The run's wrapper cannot be found again. Define it as it was, and try again."
    group, *names = key.split(".")
    keyword = "Mine"
    for name in reversed(names):
        keyword = f'{{"{name}": {keyword}}}'
    return (
        "The run's code cannot be found again. Define it as it was, or give it to rlbench.resume, "
        f"as {group}={keyword}."
    )


def _changed(config: dict[str, Any], command: Command) -> dict[str, Any]:
    """Return a stored config with the command's launcher, logger and values."""
    config = layers.escaped(config)
    for group in command.choices.keys() & REPLACEABLE:
        config[group] = load_groups(command.folders, {group: command.choices[group]})[group]
    layered = layers.stack(config, [layers.layer_of(command.values)])
    changed: dict[str, Any] = own_keys.made_plain(layers.resolved(layered))
    return changed


def _would_alter(keys: list[str]) -> InputError:
    return InputError(
        f"{', '.join(keys)}: would alter the result, so `resume` cannot change it. Only budget, "
        "launcher, logger and checkpoint settings may change; for others, start a new run."
    )


def _check_new_budget(folder: RunFolder, record: dict[str, Any], settings: Settings) -> None:
    """The result must be that of a run which had this budget from the start."""
    # The rows after which training went on.
    rows = [row for row in folder.readable_rows() if row["iteration"] < record["iterations"]]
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


def admit_for_evaluation(folder: RunFolder, policy: PolicyData, texts: list[str]) -> str:
    """Check the code that the policy and its environment name, and return where to look for it."""
    named = references.in_policies(policy.spec)
    if folder.exists():
        stored = folder.config()
        env = to_config(schema.to_group("env", stored["env"]))
        before = references.in_config({"env": env, "eval": stored["eval"]})
        typed = {override.key: override.value for override in read_command(texts).values}
        given = {key for key, _ in flatten(typed)} | {key for key in typed if not typed[key]}
        named |= {reference for reference in before if reference.key not in given}
    return owner.admit(folder, named, typed=bool(texts))


def for_evaluation(
    folder: RunFolder | None, texts: list[str]
) -> tuple[EnvSettings, LauncherSettings]:
    """Return the run's reference environment with `env.*` changes, and the launcher to use.

    Call it inside the launch folder. A policy with no run around it has no environment, so `texts`
    must then choose one.
    """
    command = read_command(texts)
    choices = command.choices
    _check_evaluation_keys(command, has_run=folder is not None)
    choices.setdefault("launcher", "mpi" if mpi.started_ranks() > 1 else "multiprocess")
    if folder:
        stored = folder.config()
        config = _changed(stored, command)
        _refuse_training_keys(stored["env"], config["env"])
        env = schema.to_group("env", config["env"])
        launcher = schema.to_group("launcher", config["launcher"])
        _find_code({"env": to_config(env) | {"descriptors": None}})
    elif "env" in choices:
        env = compose.group_settings("env", choices["env"], texts)
        launcher = compose.group_settings("launcher", choices["launcher"], texts)
    else:
        raise InputError(
            "env: this policy lies in no run folder, so name its environment, as in env=cartpole."
        )
    if any(override.key == "env.backend" for override in command.values):
        return resolve_backend(env), launcher
    return resolve_backend(dataclasses.replace(env, backend="auto")).reference(), launcher


def unseen_tasks(folder: RunFolder | None, texts: list[str]) -> list[dict[str, Any]]:
    """Return the `eval.tasks` that `texts` give, or else the run's, unless they change its task."""
    values = read_command(texts).values
    keys = {override.key for override in values}
    changes_the_task = any(key.startswith("env.") for key in keys - {"env.backend"})
    tasks = folder.config()["eval"]["tasks"] if folder and not changes_the_task else []
    typed = Command(folders_of(texts), {}, None, [o for o in values if o.key == UNSEEN])
    tasks = _changed({"eval": {"tasks": tasks}}, typed)["eval"].get("tasks")
    if not isinstance(tasks, list) or not all(isinstance(task, dict) for task in tasks):
        raise InputError(f"{UNSEEN}: must be a list of kwargs, such as '{UNSEEN}=[{{g:3.7}}]'.")
    return tasks


def _check_evaluation_keys(command: Command, has_run: bool) -> None:
    groups = ("launcher",) if has_run else ("launcher", "env")
    wrong = [group for group in command.choices if group not in groups]
    keys = [override.key for override in command.values if override.key != UNSEEN]
    wrong += [key for key in keys if not key.startswith(("env.", "launcher."))]
    if command.preset:
        wrong.append("preset")
    if wrong:
        raise InputError(
            f"{wrong[0]}: `eval` takes only env.* and launcher settings, and {UNSEEN}."
        )


def _refuse_training_keys(stored: dict[str, Any], changed: dict[str, Any]) -> None:
    for key in TRAINING_KEYS:
        if changed.get(key) != stored.get(key):
            raise InputError(f"env.{key}: has no effect on `eval`, since only training reads it.")
