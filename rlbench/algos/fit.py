"""Which algorithms, environments and models fit together, by what each declares."""

from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Discrete, flatdim

from rlbench import registry
from rlbench.algos.settings import AlgoSettings, Capabilities, LearnerSettings
from rlbench.envs import spaces
from rlbench.envs.batch import EnvInfo
from rlbench.policies.actions import ActionMap
from rlbench.policies.settings import CNNSettings, MLPSettings, ModelCapabilities, ModelSettings

_IMAGES: dict[str, Any] = {
    "pictures": (spaces.is_image, "uint8, height x width x channels"),
    "grids": (spaces.images, "at least 5 x 5, with channels first or last, or stacked"),
}


def misfit(algo: AlgoSettings, info: EnvInfo, model: ModelSettings | None = None) -> str | None:
    """Return why these do not fit together and what would, or None if they do."""
    return _env_misfit(algo, info) or (_model_misfit(algo, info, model) if model else None)


def idle_model_keys(algo: AlgoSettings, model: ModelSettings) -> dict[str, str]:
    """Return the keys of the model that have no effect under this algorithm, with the reasons."""
    has_no_layers = isinstance(model, MLPSettings | CNNSettings) and not model.hidden
    if has_no_layers and not getattr(algo, "critic_hidden", None):
        return {"model.activation": "model.hidden is empty, so there is no layer to follow"}
    if model.capabilities.form == "module" and isinstance(algo, LearnerSettings):
        return {"model.search_frozen": f"{algo.name} learns by gradients, and searches nothing"}
    return {}


def trainable_models(can: Capabilities) -> list[str]:
    """Return the names of the models that an algorithm with these capabilities can train."""
    models = {name: _capabilities_of(name) for name in registry.MODELS}
    return [
        name
        for name, model in models.items()
        if model.form in can.forms and (can.recurrent or not model.recurrent)
    ]


def default_model(algo: AlgoSettings, info: EnvInfo) -> str:
    """Return the model for a run that names none: the algorithm's one for images, if they suit."""
    can = algo.capabilities
    if can.image_model is None:
        return can.default_model
    seen = _observation_spaces(info)
    if _capabilities_of(can.image_model).needs == "pictures":
        suits = all(map(spaces.is_picture, seen))
    elif info.agents:
        suits = all(map(_is_for_convolutions, seen))
    else:  # One image in a Dict is enough.
        suits = any(_is_for_convolutions(leaf) for _, leaf in spaces.leaves(seen[0]))
    return can.image_model if suits else can.default_model


def _is_for_convolutions(space: Space[Any]) -> bool:
    """Return whether a space is an image of bytes, with channels first or last, or a stack."""
    return space.dtype == np.uint8 and spaces.holds_pixels(space)


def _capabilities_of(model: str) -> ModelCapabilities:
    capabilities: ModelCapabilities = registry.load(registry.MODELS[model].settings).capabilities
    return capabilities


def _env_misfit(algo: AlgoSettings, info: EnvInfo) -> str | None:
    can = algo.capabilities
    name = algo.name
    space = info.action_space
    if can.teams:
        return _team_misfit(algo, info)
    if info.agents and not can.learns:
        return f"algo: {name} plays a single agent, and this environment has {len(info.agents)}."
    if info.agents:
        return (
            f"algo: {name} trains a single agent, and this environment has {len(info.agents)}. "
            "Use algo=commppo, commdqn, commac, dial or rial."
        )
    if can.actions == "bounded":
        if not isinstance(space, Box) or space.dtype.kind != "f":
            return (
                f"algo: {name} needs continuous actions, and this environment has {space}. "
                "Use algo=cma, openes, neat or ppo."
            )
        if not spaces.bounded(space).all():
            return (
                f"algo: {name} needs bounded actions, and this environment has {space}. "
                "Bound them with a wrapper, or use algo=cma, openes, neat or ppo."
            )
    if can.actions == "discrete" and not isinstance(space, Discrete):
        return (
            f"algo: {name} needs Discrete actions, and this environment has {space}. "
            "Use algo=cma, openes, neat or ppo."
        )
    if not isinstance(space, spaces.LEAVES):
        return (
            f"env: {type(space).__name__} actions are not supported. Add a wrapper to "
            "env.wrappers that offers Box, Discrete, MultiDiscrete or MultiBinary actions."
        )
    if can.needs_goals and not info.has_goals:
        return (
            "algo.her: needs a dict of observation, achieved_goal and desired_goal, and "
            "a compute_reward method. Use algo.her=false, or a goal task such as env=bitflip."
        )
    inputs = flatdim(info.observation_space)
    sizes = ((inputs, can.max_inputs), (inputs * ActionMap(space).size, can.max_links))
    if any(limit is not None and size > limit for size, limit in sizes):
        return (
            f"algo: {name}'s population on {inputs:,} inputs is too large. Use algo=cma or openes, "
            "a smaller algo.population, or a wrapper that shrinks the observations."
        )
    return None


def _team_misfit(algo: AlgoSettings, info: EnvInfo) -> str | None:
    if not info.agents:
        return (
            f"algo: {algo.name} trains several agents, and this environment has one. Use "
            "algo=cma, openes, neat or ppo, or an environment such as env=signal."
        )
    space = info.action_space[info.agents[0]]  # type: ignore[index]
    if algo.capabilities.actions == "discrete" and not isinstance(space, Discrete):
        return (
            f"algo: {algo.name}'s agents need Discrete actions, and {info.agents[0]} has {space}. "
            "Use algo=commppo."
        )
    return None


def _model_misfit(algo: AlgoSettings, info: EnvInfo, model: ModelSettings) -> str | None:
    if model.name not in (models := trainable_models(algo.capabilities)):
        return (
            f"model: algo={algo.name} cannot train model={model.name}. "
            f"Choose from: {', '.join(models)}."
        )
    if needs := model.capabilities.needs:
        seen = _observation_spaces(info)
        takes, form = _IMAGES[needs]
        if info.agents and needs == "grids":  # A team's convolutions take one image alone.
            takes = spaces.image_shape
        if others := [space for space in seen if not takes(space)]:
            other = "cnn" if needs != "grids" and spaces.images(others[0]) else "mlp"
            return (
                f"model: {model.name} needs images ({form}), and the environment gives "
                f"{others[0]}. Use model={other}."
            )
        if len({space.shape for space in seen}) > 1:
            return f"model: {model.name} needs images of one size. Use model=mlp."
    return None


def _observation_spaces(info: EnvInfo) -> list[Any]:
    """Return the observation space of each agent."""
    space: Any = info.observation_space
    return list(space.values()) if info.agents else [space]
