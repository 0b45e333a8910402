"""From the `env` settings to a backend, and to environments on it."""

import contextlib
import dataclasses
import functools
from typing import Any

from rlbench import registry
from rlbench.envs import spaces
from rlbench.envs.backends import sources, vector_sources
from rlbench.envs.batch import BatchEnv, Continuity, EnvFactory, EnvInfo, View
from rlbench.envs.cohorts import Cohorts
from rlbench.envs.native import user
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError, installed, require
from rlbench.usercode import arguments, lookup


def resolve_backend(env: EnvSettings) -> EnvSettings:
    """The settings with `auto` replaced by the fastest backend that honours all of them."""
    if (env.id is None) == (env.entry_point is None) and not (env.native and env.id is None):
        raise InputError(
            "env.id, env.entry_point: give exactly one, as env.id=module:Name-v0 "
            "or env.entry_point=module:factory."
        )
    task = registry.task(env.id)
    if task.module:
        require(task.module, registry.EXTRAS.get(task.module, task.module), f"env={env.name}")
    simulator = user.simulator_of(env)
    if simulator and (env.is_own or env.native):
        for variant in env.variants:
            lookup.check_arguments(simulator, variant, "env.kwargs")
    if env.backend != "auto":
        if not _can_run(env, env.backend):
            lacking = native_lacks(env) if env.backend == "native" else []
            reason = f" It lacks {'; '.join(lacking)}." if lacking else ""
            raise InputError(
                f"env.backend: '{env.backend}' cannot run {env.name} with these kwargs, tasks "
                f"and wrappers.{reason} Use env.backend={env.api} or auto."
            )
        if env.backend == "envpool":
            require("envpool", "envpool", "env.backend=envpool")
        return env
    if env.native and env.wrappers and not env.is_own:
        raise InputError(
            "env.native: a simulator cannot run inside env.wrappers, so it would not be used. "
            "Build the wrappers into the simulator and its reference, or leave one key out."
        )
    faster = ["native", "envpool"] if installed("envpool") else ["native"]
    if task.suite or not registry.knows(env.id):  # Our own tasks fall back on their references.
        faster.append("vector")
    fastest: Any = next((name for name in faster if _can_run(env, name)), env.api)
    return dataclasses.replace(env, backend=fastest)


def _can_run(env: EnvSettings, backend: str) -> bool:
    """Return whether a backend honours all the settings."""
    task, keys = registry.task(env.id), {key for variant in env.variants for key in variant}
    if backend == env.api:
        return True
    if task.suite:
        return backend == task.suite_backend and not env.wrappers
    if backend == "vector":
        vector = dataclasses.replace(env, backend="vector")
        return vector_sources.is_offered(env) and not _unlike_its_reference(vector)
    if env.wrappers:
        return False
    if backend == "native" and user.simulator_of(env):
        return not native_lacks(env)
    return backend == "envpool" and task.envpool and not keys


def native_lacks(env: EnvSettings) -> list[str]:
    """Return what keeps these settings off our simulator of their task, if there is one."""
    simulator = None if env.native else registry.simulator(env.id)
    if simulator is None:
        return []
    found = ["env.wrappers"] if env.wrappers else []
    for variant in env.variants:
        found += simulator.lacks(arguments.decode(variant))
    return list(dict.fromkeys(found))


def describe_env(env: EnvSettings) -> EnvInfo:
    """Build each variant once, to learn its spaces and to meet its faults early."""
    source = env.reference() if env.backend == "envpool" else env
    if env.id and not env.is_own:  # what the test will need must not be missed only then
        sources.find_spec(env.id)
    infos = [_describe_variant(source, kwargs) for kwargs in env.variants]
    spaces.check_observable(infos[0].observation_space)
    shapes = [(spaces.layout(info.observation_space), info.action_space) for info in infos]
    if any(shape != shapes[0] for shape in shapes):
        raise InputError("env.tasks: every variant must have the same spaces.")
    limits = [info.max_steps for info in infos]
    first: EnvInfo = dataclasses.replace(
        infos[0],
        max_steps=max(filter(None, limits)) if all(limits) else None,
        fault=next((info.fault for info in infos if info.fault), None),
    )
    if env.native and (difference := _unlike_its_reference(env)):
        raise InputError(f"env.native: {difference}.")
    return first


def _unlike_its_reference(env: EnvSettings) -> str | None:
    """Return how a backend's spaces differ from those of the test's environment, if they do."""
    if env == env.reference():
        return None
    own, reference = (_describe_variant(each, env.variants[0]) for each in (env, env.reference()))
    for name in ("observation_space", "action_space"):
        ours, theirs = getattr(own, name), getattr(reference, name)
        if spaces.layout(ours) != spaces.layout(theirs):
            return f"its {name} is {ours}, and the reference's is {theirs}"
    return None


def _describe_variant(env: EnvSettings, kwargs: dict[str, Any]) -> EnvInfo:
    with contextlib.closing(_build_variant(env, kwargs, None)) as batch:
        info: EnvInfo = batch.info()
    return info


def lanes_per_task(env: EnvSettings, info: EnvInfo) -> int:
    """Enough episodes to hide the cost of a call, and few enough to spread over many workers."""
    if env.lanes_per_task:
        return env.lanes_per_task
    if env.backend == "native":
        return int(user.simulator_of(env).lanes_per_task)
    if env.backend == "vector":
        return info.batch_lanes or 1
    if spaces.is_image(info.observation_space):
        return 2
    return 32 if env.backend == "envpool" else 16


def env_factory(env: EnvSettings) -> EnvFactory:
    return EnvFactory(functools.partial(build_env, env), env.max_instances)


def build_env(env: EnvSettings, view: View | None = None) -> BatchEnv:
    if env.backend == env.api:  # Instances take the variants lane by lane.
        return _build_instances(env, view)
    builders = [functools.partial(_build_variant, env, kwargs, view) for kwargs in env.variants]
    if len(builders) > 1 or env.backend == "vector":  # A VectorEnv may have too few lanes.
        return Cohorts(builders, continuity_of(env))
    return builders[0]()


def continuity_of(env: EnvSettings) -> Continuity:
    """Return how the environment's open episodes can be carried to another process."""
    if env.backend == "native":
        return "arrays"
    return "replay" if env.backend == env.api else "none"


def _build_variant(env: EnvSettings, kwargs: dict[str, Any], view: View | None) -> Any:
    if env.backend == env.api:
        return _build_instances(dataclasses.replace(env, kwargs=kwargs, tasks=[]), view)
    if env.backend == "native":
        batch = user.build(env, kwargs)
    else:
        batch = registry.load(registry.task(env.id).suite or registry.BACKENDS[env.backend])(
            env, kwargs
        )
    if view:
        batch.offer_view(view)
    return batch


def _build_instances(env: EnvSettings, view: View | None) -> Any:
    quicker = None if env.wrappers else registry.task(env.id).reference
    batch = registry.load(quicker or registry.BACKENDS[env.api])(env)
    if view:
        batch.offer_view(view)
    return batch
