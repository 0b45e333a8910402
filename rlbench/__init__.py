"""Evolution, gradient learners and communicating agents, under one command and one protocol.

What `__all__` lists is public. All else is private, and may change in any release.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rlbench.algos.algorithm import Algorithm
    from rlbench.algos.evolution.cmaes import CMAES
    from rlbench.algos.evolution.openes import OpenES
    from rlbench.algos.evolution.strategy import Strategy
    from rlbench.algos.off_policy.ddpg import DDPG
    from rlbench.algos.off_policy.dqn import DQN
    from rlbench.algos.off_policy.sac import SAC
    from rlbench.algos.off_policy.td3 import TD3
    from rlbench.algos.on_policy.ppo import PPO
    from rlbench.analysis.curves import load_curves
    from rlbench.analysis.report import report
    from rlbench.api import evaluate, load_policy, load_runs, resume, train
    from rlbench.envs.native.user import Simulator

__all__ = [
    "CMAES",
    "DDPG",
    "DQN",
    "PPO",
    "SAC",
    "TD3",
    "Algorithm",
    "OpenES",
    "Simulator",
    "Strategy",
    "evaluate",
    "load_curves",
    "load_policy",
    "load_runs",
    "report",
    "resume",
    "train",
]

# Imported on first use, so that a worker or `--help` loads only what it needs.
_HOMES = {
    "Algorithm": "algos.algorithm",
    "CMAES": "algos.evolution.cmaes",
    "DDPG": "algos.off_policy.ddpg",
    "DQN": "algos.off_policy.dqn",
    "OpenES": "algos.evolution.openes",
    "PPO": "algos.on_policy.ppo",
    "SAC": "algos.off_policy.sac",
    "Simulator": "envs.native.user",
    "Strategy": "algos.evolution.strategy",
    "TD3": "algos.off_policy.td3",
    "load_curves": "analysis.curves",
    "report": "analysis.report",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'rlbench' has no attribute '{name}'")
    return getattr(importlib.import_module(f"rlbench.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
