"""Overrides to a checked job: groups, then presets, then the command line."""

import dataclasses
import os
from collections.abc import Iterable
from typing import Any

from omegaconf import DictConfig

from rlbench import registry
from rlbench.algos import fit
from rlbench.algos.algorithm import Setup
from rlbench.algos.assembly import check_algorithm, driver_of
from rlbench.algos.evolution.neat_settings import NEATSettings
from rlbench.algos.settings import AlgoSettings
from rlbench.config import layers, neat_file, outer, own_keys, rules, schema
from rlbench.config.command import Command, read_command
from rlbench.config.hydra_app import load_groups
from rlbench.config.overrides import DELETE
from rlbench.config.preset_file import Preset
from rlbench.config.presets import Presets
from rlbench.envs.backends.vector import MANY_LANES
from rlbench.envs.batch import EnvInfo
from rlbench.envs.factory import describe_env, resolve_backend
from rlbench.envs.idle_keys import idle_keys
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError, MismatchError, require
from rlbench.launchers.factory import plan_pool
from rlbench.policies.actions import ActionMap
from rlbench.policies.settings import ModelSettings
from rlbench.runs.habits import refuse_bad_habits
from rlbench.runs.scoring import describe_unseen
from rlbench.runs.settings import LIMITS, Job, Settings, to_config
from rlbench.system import machine
from rlbench.system.plain import flatten
from rlbench.usercode import lookup, objects
from rlbench.usercode.references import TARGET


class IdleKeyError(InputError):
    """A key that was set has no effect on this run. A study leaves it out of such a run."""

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


def compose(texts: Iterable[str], cache: dict[str, Any] | None = None) -> Job:
    """Return the job that overrides describe. Nothing is written.

    Everything that can be refused before training is refused here. The jobs that are composed with
    one `cache` get the same `${now:...}`.
    """
    texts = tuple(texts)
    cache = {} if cache is None else cache
    with lookup.inside(os.getcwd()):
        command = read_command(texts).for_training()
        # The default model depends on the environment's spaces, so a draft comes first.
        presets = Presets(command, _plain(_stack(command, []), cache))
        draft = _plain(_stack(command, presets.for_any_model()), cache)
        algo = schema.to_group("algo", rules.with_stand_ins(draft["algo"]))
        if not algo.capabilities.learns:
            _refuse_training_groups(command, algo)
        info = _describe(schema.to_group("env", draft["env"]), algo)
        presets.vectorised = (info.batch_lanes or 0) >= MANY_LANES
        default_model = presets.named_model() or fit.default_model(algo, info)
        command = command._replace(choices={"model": default_model} | command.choices)
        model = str(load_groups(command.folders, command.choices)["model"].get("name"))

        files = []
        if isinstance(algo, NEATSettings) and algo.config_file:
            files.append(neat_file.as_preset(algo.config_file))
        found = [*presets.for_model(model, default_model), *files]
        config = _stack(command, found)
        plain = _plain(config, cache)
        if mode := schema.to_group("model", plain["model"]).mode:
            found = [*presets.for_model(model, default_model, mode), *files]
            config = _stack(command, found)
            plain = _plain(config, cache)

        job = make_job(_completed(plain, info), texts, info)
        _refuse_idle_keys(job, command, found, plain)
        refuse_bad_habits(job.settings.env, job.info)
        return dataclasses.replace(job, pinned=layers.pinned_times(config, plain))


def group_settings(group: str, option: str, texts: Iterable[str] = ()) -> Any:
    """Return one option's settings by themselves, with no preset."""
    command = read_command(texts)._replace(choices={group: option})
    if group == "env":
        command = command.with_env_option()
    config = layers.resolved(_stack(command, []))
    keys = _labelled({group: config[group]})[group]
    return schema.to_group(group, rules.with_stand_ins(keys) if group == "algo" else keys)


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
    info = dataclasses.replace(info or describe_env(env), cutoff=settings.eval.max_steps)
    job = Job(settings, info, os.getcwd(), texts)
    _refuse_misfit(settings.algo, job.info, settings.model)
    if settings.eval.actions == "sampled" and not settings.algo.capabilities.samples:
        raise MismatchError(
            f"eval.actions: algo={settings.algo.name} has no distribution to sample its actions "
            "from. Use greedy or auto."
        )
    if not job.info.agents:
        ActionMap(job.info.action_space, env.one_sided_actions)
    if env.shaping.curriculum_steps:
        if not job.info.agents:
            raise InputError("env.shaping.curriculum_steps: only the learners of teams follow it.")
        describe_env(resolve_backend(env.after(0)))
    describe_unseen(env.reference(), job.info, settings.eval.tasks)
    check_algorithm(job.setup, settings.algo, settings.pbt)
    for key, value in settings.pbt.extremes(settings.algo):
        try:
            schema.to_group("algo", to_config(settings.algo) | {key: value})
        except InputError as error:
            raise InputError(f"pbt.tune.{key}: the bounds reach too far. {error}") from None
    return job


def _describe(env: EnvSettings, algo: AlgoSettings) -> EnvInfo:
    """Return what the environment says of itself, if it is sound and the algorithm fits it."""
    info = describe_env(resolve_backend(env))
    if info.fault:
        raise InputError(info.fault)
    _refuse_misfit(algo, info)
    return info


def _refuse_misfit(algo: AlgoSettings, info: EnvInfo, model: ModelSettings | None = None) -> None:
    if reason := fit.misfit(algo, info, model):
        raise MismatchError(reason)


def _completed(config: dict[str, Any], info: EnvInfo) -> Settings:
    """Return a new run's settings, with the values filled in that depend on others."""
    evaluation = config.get("eval")
    if isinstance(evaluation, dict) and evaluation.get("reference_episodes", 0) is None:
        env = resolve_backend(schema.to_group("env", config["env"]))
        episodes = registry.task(env.id).reference_episodes if env.backend == "native" else 0
        config = config | {"eval": evaluation | {"reference_episodes": episodes}}
    settings = schema.to_settings(config | {"algo": rules.with_stand_ins(config.get("algo"))})
    settings.logger.check()
    _refuse_misfit(settings.algo, info, settings.model)  # The rules count the model's weights.
    setup = Setup(settings.seed, "cpu", resolve_backend(settings.env), info, settings.model)
    algo = rules.applied(settings.algo, config["algo"], setup).completed(settings.model)
    return dataclasses.replace(settings, algo=algo, pbt=settings.pbt.completed(algo))


def _refuse_idle_keys(
    job: Job, command: Command, found: list[Preset], config: dict[str, Any]
) -> None:
    """Refuse a key that has no effect in this run, if the command changes or tunes it.

    A preset may hold such a key, and so may a command that only repeats its default.
    """
    idle = _idle_keys(job)
    for key, _ in job.settings.pbt.extremes(job.settings.algo):
        if reason := idle.get(f"algo.{key}"):
            raise InputError(f"pbt.tune.{key}: has no effect here, since {reason}. Leave it out.")
    typed = dict(flatten({override.key: override.value for override in command.values}))
    if typed.get("device") == "auto":  # It asks for a GPU only where one is of use.
        del typed["device"]
    for key in sorted(idle.keys() & typed.keys()):
        default = layers.value_of(_stack(command._replace(values=[]), found), key)
        if dict(flatten(config)).get(key) != default:
            raise IdleKeyError(f"{key}: has no effect here, since {idle[key]}. Leave it out.", key)


def _refuse_training_groups(command: Command, algo: AlgoSettings) -> None:
    """Refuse a model or PBT, and their keys, for an algorithm that learns nothing."""
    chosen = [group for group, option in command.choices.items() if option != "none"]
    for key in [*chosen, *(override.key for override in command.values)]:
        if key.partition(".")[0] in ("model", "pbt"):
            reason = f"algo={algo.name} trains nothing"
            raise IdleKeyError(f"{key}: has no effect here, since {reason}. Leave it out.", key)


def _idle_keys(job: Job) -> dict[str, str]:
    """Return the keys that have no effect in a run, each with the reason."""
    settings = job.settings
    idle = dict(driver_of(job.setup, settings.algo).idle_keys(job.setup, settings.algo))
    idle |= idle_keys(settings.env, job.info, settings.algo.family)
    idle |= fit.idle_model_keys(settings.algo, settings.model)
    if settings.eval.reference_episodes and settings.env.reference() == settings.env:
        idle["eval.reference_episodes"] = "training is on the reference environment itself"
    return idle


def _stack(command: Command, found: list[Preset]) -> DictConfig:
    groups = load_groups(command.folders, command.choices)
    if command.has_only_own_algorithm():
        groups["algo"] = {}
    if outer.is_chosen_by(groups["algo"]):
        groups["algo"], command, found = outer.applied(groups["algo"], command, found)
    values = command.values
    if "model" not in command.choices:  # A draft has no model, whose keys could be removed.
        values = [o for o in values if o.value is not DELETE or not o.key.startswith("model.")]
    return layers.stack(groups, [*map(layers.layer_of, found), layers.layer_of(values)])


def _plain(layered: DictConfig, cache: dict[str, Any]) -> dict[str, Any]:
    return _labelled(layers.resolved(layered, cache))


def _labelled(config: dict[str, Any]) -> dict[str, Any]:
    """Return a resolved config with a label for an algorithm or environment that has none."""
    if isinstance(config.get("algo"), dict) and TARGET in config["algo"]:
        config["algo"].setdefault("family", "custom")
    config = own_keys.made_plain(config)
    if isinstance(algo := config.get("algo"), dict):
        strategy = algo.get("strategy")
        target = (strategy if isinstance(strategy, dict) else algo).get(TARGET)
        algo["name"] = algo.get("name") or (
            lookup.short_name(str(target)) if target else algo.get("family")
        )
    if isinstance(env := config.get("env"), dict):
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
        raise InputError(
            "device: torch sees no CUDA device here. A new run can take device=cpu or device=auto. "
            "One that began on a GPU can only be resumed on a GPU."
        )
    return "cuda" if torch.cuda.is_available() else "cpu"
