"""The user's own compiled simulator, which `env.native` names."""

from abc import abstractmethod
from typing import Any

import numpy as np

from rlbench import arguments, registry, usercode
from rlbench.envs import spaces
from rlbench.envs.batch import Batch, Step
from rlbench.envs.native.base import NativeEnv, draw_per_lane
from rlbench.envs.native.team_base import NativeTeamEnv
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError


class Simulator(NativeEnv):
    """Many episodes as the rows of one array. Its constructor is given `env.kwargs`.

    A subclass sets `observation_space`, `action_space` and `max_steps`, and writes `initial`,
    `move` and `observe`. A row must never depend on the others. All else here is private.
    """

    @abstractmethod
    def initial(self, rng: np.random.Generator) -> Any:
        """One episode's first state. `rng` is the `np_random` that Gymnasium gives its seed."""

    @abstractmethod
    def move(self, states: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Change the states in place by one step. Return each row's reward, and if it has ended."""

    @abstractmethod
    def observe(self, states: np.ndarray) -> Any:
        """One observation for each row."""

    def start(self, seeds: np.ndarray) -> Batch:
        self.state = draw_per_lane(seeds, self.initial)
        return self._observed(self.state)

    def advance(self, actions: Batch, lanes: np.ndarray) -> Step:
        states = self.state[lanes]
        rewards, ended = self.move(states, actions.copy())
        if np.shape(rewards) != lanes.shape or np.shape(ended) != lanes.shape:
            raise InputError("env.native: move must return one reward and one flag for each row.")
        self.state[lanes], seen = states, self._observed(states)
        rewards = np.where(spaces.finite_rows(seen), np.asarray(rewards, float), np.nan)
        return Step(seen, rewards, np.array(ended, bool), self.out_of_time(lanes))

    def _observed(self, states: np.ndarray) -> Batch:
        seen, space = spaces.map_batch(np.array, self.observe(states)), self.observation_space
        if space.shape is not None and np.shape(seen) != (len(states), *space.shape):
            raise InputError(
                f"env.native: observe must give a row for each state, in the space {space}. For "
                f"{len(states)} it gave the shape {np.shape(seen)}."
            )
        return seen if space.shape is None else seen.astype(space.dtype, copy=False)


def simulator_of(env: EnvSettings) -> Any:
    """The class of an environment's native simulator, the user's or ours, or None."""
    if env.native is None:
        return registry.simulator(env.id)
    found = usercode.locate(env.native, "env.native")
    if not isinstance(found, type) or not issubclass(found, Simulator):
        raise InputError(f"env.native: {env.native} is not a subclass of rlbench.Simulator.")
    if missing := sorted(found.__abstractmethods__):
        raise InputError(f"env.native: {env.native} lacks {', '.join(missing)}.")
    return found


def build(env: EnvSettings, kwargs: dict[str, Any]) -> Any:
    own = arguments.decode(kwargs)
    if env.native is None:  # Our own simulators take plain numbers and lists.
        own = {key: _plain(value) for key, value in own.items()}
    native = simulator_of(env)(**own)
    if isinstance(native, NativeTeamEnv):
        native.common_reward = env.common_reward
    if env.max_steps:
        native.max_steps = env.max_steps
    for name in ("observation_space", "action_space", "max_steps"):
        if env.native and not hasattr(native, name):
            raise InputError(f"env.native: {env.native} must set {name}.")
    return native


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value
