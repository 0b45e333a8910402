"""One lane of a batch as an ordinary environment, for wrappers, videos and users' loops."""

from typing import Any

import gymnasium
import numpy as np

from rlbench.envs import contract, info_numbers, spaces

LANE = np.zeros(1, dtype=np.int64)


def as_gymnasium(batch: Any) -> Any:
    """Return a single agent's batch as a Gymnasium environment, with its time limit."""
    env = OneLane(batch)
    return gymnasium.wrappers.TimeLimit(env, env.max_steps) if env.max_steps else env


class OneLane(gymnasium.Env[Any, Any]):
    """A native simulator, a VectorEnv or a pool behind Gymnasium's interface."""

    def __init__(self, batch: Any) -> None:
        self.batch = batch
        info = batch.info()
        self.observation_space = info.observation_space
        self.action_space = info.action_space
        self.max_steps = info.max_steps
        self.metadata = {"render_modes": [], "render_fps": getattr(batch, "render_fps", None)}
        for name in contract.GOAL_METHODS if info.has_goals else ():
            if method := getattr(batch, name, None):
                setattr(self, name, method)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        episode = int(self.np_random.integers(2**31)) if seed is None else seed
        return spaces.take(self.batch.reset(np.array([episode])), 0), self._mask()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        step = self.batch.step(spaces.stack(self.action_space, [action]), LANE)
        info: dict[str, Any] = info_numbers.of_first_lane(step.info)
        if step.success is not None:
            info["is_success"] = bool(step.success[0])
        ends = bool(step.terminated[0]), bool(step.truncated[0])
        return spaces.take(step.observations, 0), float(step.rewards[0]), *ends, info | self._mask()

    def render(self) -> Any:
        return self.batch.render() if hasattr(self.batch, "render") else None

    def close(self) -> None:
        self.batch.close()

    def _mask(self) -> dict[str, Any]:
        allowed = getattr(self.batch, "allowed", None)
        return {} if allowed is None else {"action_mask": allowed[0].astype(np.int8)}
