"""Overrides to a checked job: groups, then presets, then the command line."""

import dataclasses
import os
from collections.abc import Iterable
from typing import Any

from omegaconf import DictConfig

from rlbench import machine, objects, registry, usercode
from rlbench.algos import fit
from rlbench.algos.assembly import check_algorithm
from rlbench.algos.evolution.neat_settings import NEATSettings
from rlbench.config import layers, neat_file, presets, schema
from rlbench.config.command import Command, read_command
from rlbench.config.hydra_app import load_groups
from rlbench.envs.batch import EnvInfo
from rlbench.envs.factory import describe_env, resolve_backend
from rlbench.errors import InputError, MismatchError, require
from rlbench.launchers.factory import plan_pool
from rlbench.policies.actions import ActionMap
from rlbench.runs.settings import LIMITS, Job, Settings, to_config


def compose(texts: Iterable[str], cache: dict[str, Any] | None = None) -> Job:
    """Everything that can be refused before training is refused here, and nothing is written.

    The jobs that are composed with one `cache` get the same `${now:...}`.
    """
    texts, cache = tuple(texts), {} if cache is None else cache
    with usercode.inside(os.getcwd()):
        command = read_command(texts).for_training()
        # The default model depends on the environment's spaces, so it is chosen in a second pass.
        found = presets.for_pair(command, _plain(_stack(command, [])))
        draft = _plain(_stack(command, found), cache)
        algo, env = schema.to_group("algo", draft["algo"]), schema.to_group("env", draft["env"])
        info = describe_env(resolve_backend(env))
        if info.fault:
            raise InputError(info.fault)
        if reason := fit.misfit(algo, info):
            raise MismatchError(reason)
        default = presets.named_model(found[1:]) or fit.default_model(algo, info)

        command = command._replace(choices={"model": default} | command.choices)
        model = str(load_groups(command.folders, command.choices)["model"].get("name"))
        found = [presets.without_other_models(preset, model, default) for preset in found]
        found.insert(1, presets.general_for_model(command, draft, model))
        found += presets.for_model(command, draft, model)
        if isinstance(algo, NEATSettings) and algo.config_file:
            found.append(neat_file.as_preset(algo.config_file))
        config = _stack(command, found)
        plain = _plain(config, cache)
        if mode := schema.to_group("model", plain["model"]).mode:
            config = _stack(command, presets.with_mode(command, draft, mode, found))
            plain = _plain(config, cache)
        if isinstance(plain["eval"], dict) and plain["eval"].get("reference_episodes") is None:
            native = resolve_backend(schema.to_group("env", plain["env"])).backend == "native"
            plain["eval"]["reference_episodes"] = native * registry.task(env.id).reference_episodes
        settings = schema.to_settings(plain)
        algo = settings.algo.completed(settings.model)
        settings = dataclasses.replace(settings, algo=algo, pbt=settings.pbt.completed(algo))
        settings.logger.check()
        job = make_job(settings, texts, info)
        return dataclasses.replace(job, pinned=layers.pinned_times(config, plain))


def group_settings(group: str, option: str, texts: Iterable[str] = ()) -> Any:
    """One option's settings by themselves, with no preset."""
    command = read_command(texts)._replace(choices={group: option})
    return schema.to_group(group, _plain(_stack(command, []))[group])


def make_job(settings: Settings, texts: tuple[str, ...], info: EnvInfo | None = None) -> Job:
    """Resolve and check settings, inside their launch folder."""
    env = resolve_backend(settings.env)
    settings = dataclasses.replace(settings, env=env, device=_device(settings.device))
    if settings.budget.target is None and not any(getattr(settings.budget, n) for n in LIMITS):
        raise InputError("budget: training would never end. Set budget.steps, for instance.")
    plan_pool(settings.launcher)
    for group, name in (("algo", settings.algo.family), ("logger", settings.logger.name)):
        if module := registry.GROUPS[group][name].extra:
            require(module, registry.EXTRAS.get(module, module), f"{group}={name}")
    job = Job(settings, info or describe_env(env), os.getcwd(), texts)
    if reason := fit.misfit(settings.algo, job.info, settings.model):
        raise MismatchError(reason)
    if not job.info.agents:
        ActionMap(job.info.action_space, env.one_sided_actions)
    if env.shaping.curriculum_steps:
        if not job.info.agents:
            raise InputError("env.shaping.curriculum_steps: only the learners of teams follow it.")
        describe_env(resolve_backend(env.after(0)))
    check_algorithm(job.setup, settings.algo, settings.pbt)
    for key, value in settings.pbt.extremes(settings.algo):
        try:
            schema.to_group("algo", to_config(settings.algo) | {key: value})
        except InputError as error:
            raise InputError(f"pbt.tune.{key}: the bounds reach too far. {error}") from None
    return job


def _stack(command: Command, found: list[presets.Preset]) -> DictConfig:
    groups = load_groups(command.folders, command.choices)
    if command.has_only_own_algorithm():
        groups["algo"] = {}
    return layers.stack(groups, [*map(layers.layer_of, found), layers.layer_of(command.values)])


def _plain(layered: DictConfig, cache: dict[str, Any] | None = None) -> dict[str, Any]:
    """Resolved, with a label for an algorithm or environment that has none."""
    config = layers.resolved(layered, cache)
    algo, env = config.get("algo"), config.get("env")
    if isinstance(algo, dict):
        if "_target_" in algo:
            algo.setdefault("family", "custom")
        strategy = algo.get("strategy")
        target = (strategy if isinstance(strategy, dict) else algo).get("_target_")
        algo["name"] = algo.get("name") or usercode.short_name(str(target))
    if isinstance(env, dict):
        env["name"] = env.get("name") or _env_label(env)
    return config


def _env_label(env: dict[str, Any]) -> str:
    if env.get("id"):
        return str(env["id"]).rpartition(":")[2]
    source = str(env.get("entry_point") or env.get("native")).partition(objects.MARK)[0]
    path = source.replace(":", ".").split(".")
    # A class names itself, but a factory is often just `make`.
    return path[-1] if path[-1][:1].isupper() else ".".join(path[-2:])


def _device(device: str) -> Any:
    if device == "cpu" or not machine.runs_here():
        return device
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("device: torch sees no CUDA device here. Use device=cpu or device=auto.")
    return "cuda" if torch.cuda.is_available() else "cpu"
