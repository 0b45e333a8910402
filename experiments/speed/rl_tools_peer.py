"""rl-tools on its own C++ Pendulum. It compiles itself, with g++ and Debian's libopenblas-dev."""

import os

# MKL is slower than OpenBLAS on AMD, and clashes with torch.
os.environ["RL_TOOLS_DISABLE_MKL"] = "1"

import tempfile
import uuid
from pathlib import Path
from typing import Any

import rltools

from experiments.speed.harness import Work

HEADER = """
#include <rl_tools/rl/environments/pendulum/operations_cpu.h>
template <typename T, typename TI>
using ENVIRONMENT_FACTORY = rl_tools::rl::environments::Pendulum<
    rl_tools::rl::environments::pendulum::Specification<T, TI>>;
"""


def _loop(algo: Any, steps_per_call: int, warm_up: int, **settings: Any) -> Work:
    settings |= {"STEP_LIMIT": 1_000_000, "EPISODE_STEP_LIMIT": 200, "enable_evaluation": False}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "environment.h").write_text(HEADER)
        env = {"path": folder, "action_dim": 1, "observation_dim": 3}
        state = algo(env, interface_name=uuid.uuid4().hex, **settings).State(0)

    def work() -> float:
        state.step()
        return steps_per_call

    for _ in range(warm_up):
        work()
    return work


def sac(width: int, batch: int, warm_up: int) -> Work:
    sizes = {"ACTOR_HIDDEN_DIM": width, "CRITIC_HIDDEN_DIM": width}
    sizes |= {"ACTOR_BATCH_SIZE": batch, "CRITIC_BATCH_SIZE": batch}
    return _loop(rltools.SAC, 1, warm_up, N_WARMUP_STEPS=warm_up, **sizes)


def ppo(lanes: int, steps: int, epochs: int, batch: int) -> Work:
    round_size = {"N_ENVIRONMENTS": lanes, "ON_POLICY_RUNNER_STEPS_PER_ENV": steps}
    return _loop(rltools.PPO, lanes * steps, 1, N_EPOCHS=epochs, BATCH_SIZE=batch, **round_size)
