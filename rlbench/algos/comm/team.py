"""A team as its settings and environment make it: its description, and what is refused."""

from typing import Any

from rlbench.algos.algorithm import Setup
from rlbench.algos.comm import demonstration
from rlbench.algos.comm.settings import ChannelSettings, CommSettings, TeamPPOSettings
from rlbench.envs import spaces
from rlbench.envs.batch import EnvInfo
from rlbench.envs.teams import Team
from rlbench.errors import InputError
from rlbench.policies import storage
from rlbench.policies.specs import TeamSpec

LONGEST_SEQUENCE = 32  # steps, unless the user sets more
SHARED_KEYS = ("message", "message_size", "delay", "pooling", "gate", "shared", "memory")
# Keys of a team's description that leave its weights' shapes and meaning as they are.
TRAINING_ONLY = ("delivery", "dru_sigma")


def describe_team(setup: Setup, settings: CommSettings) -> TeamSpec:
    """Return the description of a team that learns from replay."""
    return _describe(
        setup,
        settings,
        dru_sigma=settings.dru_sigma,
        delivery=settings.delivery,
        actor=settings.actor,
    )


def describe_ppo_team(setup: Setup, settings: TeamPPOSettings) -> TeamSpec:
    """Return the description of PPO's team. Noise in its channel would be noise in the ratio."""
    return _describe(
        setup,
        settings,
        dru_sigma=None,
        delivery=1.0,
        actor=True,
        state_value=True,
        continuous=Team(setup.info.observation_space, setup.info.action_space).continuous,
    )


def _describe(setup: Setup, settings: ChannelSettings, **more: Any) -> TeamSpec:
    team = Team(setup.info.observation_space, setup.info.action_space)
    model = setup.model
    images = model.capabilities.needs
    spec: Any = {key: getattr(settings, key) for key in SHARED_KEYS} | more
    spec |= {
        "agents": team.agents,
        "inputs": team.size,
        "actions": team.masks.shape[1],
        "hidden": model.hidden,
        "activation": model.activation,
        "channels": model.channels if images else None,
        "shape": spaces.image_shape(team.observation_spaces[team.agents[0]]) if images else None,
    }
    if images and model.kernels:
        spec["kernels"] = model.kernels
    if images and model.strides:
        spec["strides"] = model.strides
    described: TeamSpec = spec
    return described


def sequence_length(settings: CommSettings, info: EnvInfo) -> int:
    """Return how many steps one entry of the replay holds."""
    if settings.stateless:
        return 1
    return settings.sequence_length or min(info.max_steps or LONGEST_SEQUENCE, LONGEST_SEQUENCE)


def stores_states(settings: CommSettings, info: EnvInfo) -> bool:
    """Whether a sequence may begin in the middle of an episode, with a state that is not zero."""
    whole = info.max_steps is not None and info.max_steps <= sequence_length(settings, info)
    return not (settings.stateless or whole)


def check_team(setup: Setup, settings: CommSettings) -> None:
    """Refuse settings with which a team cannot learn from replay."""
    check_agents(setup, describe_team(setup, settings))
    if settings.per and settings.on_policy:
        raise InputError("algo.per: needs a replay to draw from. Add algo.on_policy=false.")
    if settings.dru_growth > 1 and settings.dru_sigma is None:
        raise InputError("algo.dru_growth: there is no DRU. Set algo.dru_sigma too.")
    if settings.delay and settings.message != "none" and settings.sequence_length == 1:
        raise InputError("algo.sequence_length: must be 2 or more for messages with a delay.")
    if settings.demonstration:
        world = demonstration.simulator_for(setup.env, "algo.demonstration")
        demonstration.read(settings.demonstration, world)
        if settings.episodes is None:
            raise InputError(
                "algo.demonstration: its curriculum sets where whole episodes start, and these "
                "rounds are of steps. Set algo.episodes, as in algo.episodes=16."
            )


def check_agents(setup: Setup, spec: TeamSpec) -> None:
    """Refuse a team that cannot be built, or that cannot take the weights of `model.init_from`."""
    if not spec["hidden"]:
        raise InputError("model.hidden: a team's agents need at least one layer, as in [64].")
    if spec["gate"] and spec["message"] == "none":
        raise InputError("algo.gate: there is no message to gate. Set algo.gate=false.")
    if setup.model.init_from:
        saved = storage.read(setup.model.init_from)
        saved.check_fits(setup.info, "model.init_from")
        theirs = saved.spec["team"]
        for key in sorted((spec.keys() | theirs.keys()) - set(TRAINING_ONLY)):
            if theirs.get(key) != (value := spec.get(key)):
                raise InputError(
                    f"model.init_from: the saved team has {key}={theirs.get(key)}, and "
                    f"this run has {value}. Use the same settings."
                )
