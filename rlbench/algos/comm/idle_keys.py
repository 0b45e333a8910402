"""The keys of a team that have no effect beside its other settings, each with the reason."""

from rlbench.algos.algorithm import Setup
from rlbench.algos.comm.settings import ChannelSettings, CommSettings, TeamPPOSettings
from rlbench.envs.teams import Team

SILENT = "algo.message is none"


def of_ppo_team(setup: Setup, settings: TeamPPOSettings) -> dict[str, str]:
    """Return the idle keys of `commppo`, dotted."""
    idle = _of_any_team(setup, settings)
    if Team(setup.info.observation_space, setup.info.action_space).continuous:
        idle["barrier_weight"] = "the actions are not discrete"
    else:
        idle["initial_std"] = "the actions are not continuous"
    if setup.model.init_from:
        idle["embedding_std"] = "the first weights are those of model.init_from"
    return {f"algo.{key}": reason for key, reason in idle.items()}


def of_replay_team(setup: Setup, settings: CommSettings) -> dict[str, str]:
    """Return the idle keys of `commdqn`, `commac`, `dial` and `rial`, dotted."""
    idle = _of_any_team(setup, settings)
    if settings.dru_growth == 1:
        idle["dru_growth_steps"] = "algo.dru_growth is 1"
    if settings.message != "learned":
        dru = ("dru_sigma", "dru_growth", "dru_growth_steps")
        idle |= dict.fromkeys(dru, "the DRU serves only algo.message=learned")
    if settings.message == "none":
        idle |= dict.fromkeys(("delivery", "consistency_weight"), SILENT)
    if settings.message == "q_values":
        idle["message_size"] = "a message of q_values has one number for each action"
    if settings.stateless:
        idle["sequence_length"] = "without memory or delayed messages, a team learns step by step"
    if not settings.actor:
        idle["entropy_weight"] = "algo.actor is false"
    if settings.on_policy:
        idle["batch_size"] = "algo.on_policy takes all of the latest episodes"
    if settings.epsilon_start == settings.epsilon_end:
        idle["epsilon_steps"] = "algo.epsilon_start and algo.epsilon_end are the same"
    if not settings.demonstration:
        curriculum = ("curriculum_stride", "curriculum_iterations")
        idle |= dict.fromkeys(curriculum, "there is no algo.demonstration")
    return {f"algo.{key}": reason for key, reason in idle.items()}


def _of_any_team(setup: Setup, settings: ChannelSettings) -> dict[str, str]:
    idle: dict[str, str] = {}
    if settings.message == "none":
        idle |= dict.fromkeys(("message_size", "delay", "pooling"), SILENT)
    if not settings.gate:
        idle["gate_cost"] = "algo.gate is false"
    if setup.model.init_from:
        idle["normalise"] = "the weights of model.init_from keep their own statistics"
    return idle
