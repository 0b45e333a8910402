"""Settings from a run folder, with the changes that `resume` and `eval` allow."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from rlbench import objects, references, usercode
from rlbench.config import compose, layers, schema
from rlbench.config.command import Command, read_command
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


def resumed(folder: RunFolder, texts: Iterable[str], makers: dict[str, Any] | None = None) -> Job:
    """`makers` stand in for `env.entry_point` or `env.native`, while `objects.in_use`."""
    record, texts, config = folder.record(), tuple(texts), folder.config()
    before = schema.to_settings(config)
    used = to_config(before)
    if "launcher" in map(key_of, texts):
        del used["launcher"]
    for key, maker in (makers or {}).items():
        if not (path := used["env"].pop(key.removeprefix("env."))):
            raise _would_alter(["env"])
        objects.bound[path] = objects.take(maker).value
    launch_folder = owner.admit(folder, references.in_config(used), typed=bool(texts or makers))
    with usercode.inside(launch_folder):
        _, choices, preset, values = command = read_command(texts)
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
        _find_env(settings.env)
        job = compose.make_job(settings, texts)
        if makers and folder.has_policy():
            storage.read(folder.policy_file).check_fits(job.info, "env")
        return dataclasses.replace(job, launch_folder=launch_folder)


def _find_env(env: EnvSettings) -> None:
    try:
        for key, path in (("env.entry_point", env.entry_point), ("env.native", env.native)):
            if path and references.in_config({"env": {key.removeprefix("env."): path}}):
                usercode.locate(path, key)
    except InputError as error:
        raise InputError(
            f"{error}\nThe run's environment cannot be found again. Give its class or function to "
            "rlbench.evaluate or rlbench.resume, as env=MyEnv. On the command line, `eval` takes "
            "env.entry_point=module:name."
        ) from None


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
    """Check the code that the policy and its environment name. Returns where to look for it."""
    named = references.in_policies(policy.spec)
    if folder.exists():
        env = to_config(schema.to_group("env", folder.config()["env"]))
        replaced = set(map(key_of, texts))
        named |= {r for r in references.in_config({"env": env}) if r.key not in replaced}
    return owner.admit(folder, named, typed=bool(texts))


def for_evaluation(folder: RunFolder, texts: list[str]) -> tuple[EnvSettings, LauncherSettings]:
    """The run's reference environment with `env.*` changes. Call it inside the launch folder.

    A policy with no run around it has no environment, so `texts` must then choose one.
    """
    _, choices, preset, values = command = read_command(texts)
    groups = {"launcher"} if folder.exists() else {"launcher", "env"}
    wrong = [*(choices.keys() - groups), *(["preset"] if preset else [])]
    if wrong := wrong + [o.key for o in values if not o.key.startswith(("env.", "launcher."))]:
        raise InputError(f"{wrong[0]}: `eval` takes only env.* and launcher settings.")
    if not folder.exists() and "env" not in choices:
        raise InputError(
            f"{folder.path}: lies in no run folder, so name its environment, as in env=cartpole."
        )
    choices.setdefault("launcher", "mpi" if mpi.started_ranks() > 1 else "multiprocess")
    if folder.exists():
        config = _changed(folder.config(), command)
        env, launcher = (schema.to_group(group, config[group]) for group in ("env", "launcher"))
        _find_env(env)
    else:
        env, launcher = (compose.group_settings(g, choices[g], texts) for g in ("env", "launcher"))
    if any(override.key == "env.backend" for override in values):
        return resolve_backend(env), launcher
    return resolve_backend(dataclasses.replace(env, backend="auto")).reference(), launcher
