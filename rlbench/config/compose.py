"""Overrides to a checked job: groups, then presets, then the command line."""

import copy
import dataclasses
import os
from collections.abc import Iterable
from typing import Any

import gymnasium

from rlbench import usercode
from rlbench.config import files, neat_file, overrides, schema
from rlbench.config.overrides import DELETE, GROUPS, Override
from rlbench.envs import spaces
from rlbench.envs.batch import EnvInfo
from rlbench.envs.factory import describe_env, resolve_backend
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError, suggest
from rlbench.launchers import mpi
from rlbench.policies.actions import ActionMap
from rlbench.runs.settings import LIMITS, Job, Settings, to_config

DEFAULTS = {"algo": "cma", "env": "carracing"}


def compose(texts: Iterable[str]) -> Job:
    """Everything that can be refused before training is refused here, and nothing is written."""
    texts = tuple(texts)
    with usercode.inside(os.getcwd()):
        choices, preset, values = split(overrides.parse(texts))
        choices = DEFAULTS | choices
        values = _registered_env(choices, values)
        if mpi.started_ranks() > 1:
            choices.setdefault("launcher", "mpi")

        # The model depends on the environment's spaces, so it is chosen in a second pass.
        draft = _layered(files.load_groups(choices), [], values)
        presets = _presets(choices, draft, preset)
        draft = _layered(files.load_groups(choices), presets, values)
        algo, env = schema.to_group("algo", draft["algo"]), schema.to_group("env", draft["env"])
        info = describe_env(resolve_backend(env))
        algo.check_env(info)
        default = _default_model(presets[1:], algo.default_model(_has_images(info)))
        config = files.load_groups(choices | {"model": choices.get("model", default)})
        chosen = config["model"].get("name")
        presets = [_for_model(layer, chosen, default) for layer in presets]
        presets += _presets(choices, draft, preset, model=str(chosen))
        if path := getattr(algo, "config_file", None):
            presets.append(neat_file.as_preset(path))
        return make_job(schema.to_settings(_layered(config, presets, values)), texts, info)


def group_settings(group: str, option: str, texts: Iterable[str] = ()) -> Any:
    """One option's settings by themselves, with no preset."""
    config = _layered(files.load_groups({group: option}), [], overrides.parse(texts))
    return schema.to_group(group, config[group])


def make_job(settings: Settings, texts: tuple[str, ...], info: EnvInfo | None = None) -> Job:
    """Resolve and check settings, inside their launch folder."""
    env: EnvSettings = resolve_backend(settings.env)
    settings = dataclasses.replace(settings, env=env, device=_device(settings.device))
    if settings.budget.target is None and not any(getattr(settings.budget, n) for n in LIMITS):
        raise InputError("budget: training would never end. Set budget.steps, for instance.")
    settings.launcher.check()
    settings.logger.check()
    info = info or describe_env(env)
    settings.algo.check_env(info)
    if not info.agents:
        ActionMap(info.action_space, env.one_sided_actions)
    settings.algo.check_model(settings.model)
    settings.algo.check(env, info, settings.model)
    settings.pbt.check(settings.algo, info)
    for key, value in settings.pbt.extremes(settings.algo):
        try:
            schema.to_group("algo", to_config(settings.algo) | {key: value})
        except InputError as error:
            raise InputError(f"pbt.tune.{key}: the bounds reach too far. {error}") from None
    return Job(settings, info, os.getcwd(), texts)


def split(given: list[Override]) -> tuple[dict[str, str], Any, list[Override]]:
    """The chosen options, the chosen preset (None for the pair's own), and the plain values."""
    choices, preset, values = {}, None, []
    for override in given:
        off = override.value in (None, DELETE, "none", False)
        if override.key == "preset":
            preset = "none" if off else str(override.value)
        elif override.key in GROUPS and not isinstance(override.value, dict):
            choices[override.key] = "none" if off else str(override.value)
        elif override.key.startswith("hydra"):
            raise InputError(
                f"{override.key}: only hydra/launcher and its keys apply, in a multirun. "
                "Folders are set by output_dir and run_dir."
            )
        else:
            values.append(override)
    return choices, preset, values


def _registered_env(choices: dict[str, str], values: list[Override]) -> list[Override]:
    """`env=Acrobot-v1` is short for `env=gym env.id=Acrobot-v1`."""
    name = choices["env"]
    if files.find("env", name) or os.path.isfile(f"conf/env/{name}.yml"):
        return values
    if ":" not in name and name not in gymnasium.registry:
        hint = suggest(name, [*files.options("env"), *gymnasium.registry])
        if not hint.startswith("Did"):
            hint = f"{suggest(name, files.options('env'))} Any Gymnasium id works too."
        raise InputError(f"env: there is no '{name}'. {hint}")
    choices["env"] = "gym"
    return [Override("env.id", name, f"env.id={name}"), *values]


def _layered(config: dict[str, Any], presets: list[Any], values: list[Override]) -> dict[str, Any]:
    for layer in presets:
        overrides.merge(config, copy.deepcopy(layer))
    overrides.apply(config, copy.deepcopy(values, {id(DELETE): DELETE}))
    config = files.interpolate(config)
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
    path = str(env.get("entry_point")).replace(":", ".").split(".")
    # A class names itself, but a factory is often just `make`.
    return path[-1] if path[-1][:1].isupper() else ".".join(path[-2:])


def _presets(
    choices: dict[str, str], draft: dict[str, Any], chosen: str | None, model: str | None = None
) -> list[dict[str, Any]]:
    """The algorithm's preset, the pair's, and its kwargs'; or the pair's for a given model."""
    if chosen == "none" or (chosen and model):
        return []

    def first(names: Iterable[str]) -> dict[str, Any]:
        path = next(filter(None, (files.find("preset", name) for name in names)), None)
        return files.read_yaml(path) if path else {}

    algo: Any
    env: Any
    algo, env = (draft[g] if isinstance(draft.get(g), dict) else {} for g in ("algo", "env"))
    algos = [algo.get("name"), choices["algo"], algo.get("family")]
    pairs = [f"{a}_{e}" for a in algos for e in (env.get("name"), choices["env"])]
    if model:
        return [first(f"{pair}_{model}" for pair in pairs)]
    if chosen:
        return [first(map(str, algos)), files.read_yaml(files.require("preset", chosen))]
    kwargs = env["kwargs"] if isinstance(env.get("kwargs"), dict) else {}
    variants = [
        first(f"{pair}_{key}={text}" for pair in pairs for text in _spellings(kwargs[key]))
        for key in sorted(kwargs, key=str)
        if isinstance(kwargs[key], int | str)
    ]
    return [first(map(str, algos)), first(pairs), *variants]


def _spellings(value: int | str) -> list[str]:
    """In a preset's file name, `false` may be written as in YAML or as in Python."""
    return [str(value).lower(), str(value)] if isinstance(value, bool) else [str(value)]


def _default_model(presets: list[dict[str, Any]], fallback: str) -> str:
    models = [layer.get("model") for layer in presets]
    names = [model.get("name") if isinstance(model, dict) else model for model in models]
    return str(next(filter(None, names), fallback))


def _for_model(layer: dict[str, Any], chosen: str | None, default: str) -> dict[str, Any]:
    """A preset's model settings are for one model, and must not leak into another."""
    model = layer.get("model")
    fits = isinstance(model, dict) and model.get("name", default) == chosen
    return layer if fits else {key: value for key, value in layer.items() if key != "model"}


def _has_images(info: EnvInfo) -> bool:
    space: Any = info.observation_space
    return all(map(spaces.is_image, space.values() if info.agents else [space]))


def _device(device: str) -> Any:
    if device == "cpu":
        return device
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("device: torch sees no CUDA device here. Use device=cpu or device=auto.")
    return "cuda" if torch.cuda.is_available() else "cpu"
