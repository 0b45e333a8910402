"""Training in Stable-Baselines3, or in SBX, which has the same interface."""

from typing import Any

import numpy as np
import stable_baselines3 as sb3
import torch
from gymnasium.vector import VectorEnv
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecEnv

from experiments.speed.harness import Work

PPO_BATCH = 250


class Lanes(VecEnv):
    """A Gymnasium vector environment with same-step resets, as Stable-Baselines3 takes one."""

    def __init__(self, env: VectorEnv, seeds: np.ndarray) -> None:
        self.env = env
        self.seeds = seeds
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self) -> np.ndarray:
        return self.env.reset(seed=self.seeds)[0]

    def step_async(self, actions: np.ndarray) -> None:
        self.actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict]]:
        observations, rewards, terminated, truncated, _ = self.env.step(self.actions)
        infos: list[dict] = [{} for _ in range(self.num_envs)]
        return observations, rewards.astype(np.float32), terminated | truncated, infos

    def close(self) -> None:
        self.env.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.env, attr_name)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self.env, attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, **options: Any) -> list[Any]:
        raise NotImplementedError("The lanes have no methods of their own.")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs


def training(model: Any, steps: int) -> Work:
    """Return work that trains a model for at least so many more steps."""

    def work() -> float:
        before = model.num_timesteps
        model.learn(steps, reset_num_timesteps=False)
        return model.num_timesteps - before

    return work


def pendulums(count: int) -> Any:
    """Return so many of Gymnasium's Pendulum, side by side."""
    return make_vec_env("Pendulum-v1", count, seed=0)


def ppo_overrides(lanes: int, steps: int, epochs: int) -> list[str]:
    """Return our settings for what `ppo` does. `steps` are those of each lane in a round."""
    return [
        "algo=ppo",
        "model.hidden=[64,64]",
        "model.activation=relu",
        "algo.drift=0",
        "algo.actors=1",
        f"algo.lanes={lanes}",
        f"algo.steps={lanes * steps}",
        f"algo.epochs={epochs}",
        f"algo.batch_size={PPO_BATCH}",
    ]


def ppo(lanes: int, steps: int, epochs: int) -> Work:
    """Return work that is one round of PPO on Pendulum, with two networks of 64-64."""
    model = sb3.PPO(
        "MlpPolicy",
        pendulums(lanes),
        n_steps=steps,
        n_epochs=epochs,
        batch_size=PPO_BATCH,
        policy_kwargs={"activation_fn": torch.nn.ReLU},
        seed=0,
    )
    return training(model, lanes * steps)
