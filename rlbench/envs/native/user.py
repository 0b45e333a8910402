"""The user's own compiled simulator, which `env.native` names."""

import inspect
from abc import abstractmethod
from typing import Any

import numpy as np

from rlbench import registry
from rlbench.envs import spaces
from rlbench.envs.batch import Batch, Step
from rlbench.envs.native import noise
from rlbench.envs.native.base import NativeEnv
from rlbench.envs.native.team_base import NativeTeamEnv
from rlbench.envs.settings import EnvSettings
from rlbench.errors import InputError
from rlbench.usercode import arguments, lookup


class Simulator(NativeEnv):
    """The base of your own fast environment, which steps many episodes as the rows of one array.

    A subclass sets the attributes below, and writes `initial`, `move` and `observe`. Its
    constructor is given `env.kwargs`. A row must never depend on the other rows. All other members
    are private.

    Attributes:
        observation_space: The Gymnasium space of one observation.
        action_space: The Gymnasium space of one action.
        max_steps: The time limit of an episode, or `None` for no limit.
        noise_size: How many standard normal numbers `move` is given for each row.
    """

    max_steps: Any = None
    noise_size = 0

    @abstractmethod
    def initial(self, rng: np.random.Generator) -> Any:
        """Draw the first state of one episode.

        Args:
            rng: The generator that Gymnasium makes from the episode's seed, as `np_random`.

        Returns:
            The state, as a vector.
        """

    @abstractmethod
    def move(self, states: np.ndarray, actions: np.ndarray, *noise: Any) -> tuple[Any, Any]:
        """Advance each row by one step.

        Args:
            states: A row for each episode. Change it in place.
            actions: The action of each row.
            *noise: Only if `noise_size` is above 0: an array of shape (rows, noise_size). Its
                numbers continue from the generator that `initial` drew from.

        Returns:
            Two arrays with an entry for each row: the reward, and whether the episode terminated.
        """

    @abstractmethod
    def observe(self, states: np.ndarray) -> Any:
        """Return the observation of each row of `states`, with a leading axis for the rows."""

    @property
    def lane_arrays(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("state", "_generators", "_noise") if self.noise_size else ("state",)

    def start(self, seeds: np.ndarray) -> Batch:
        distinct, index = np.unique(seeds, return_inverse=True)
        generators = [np.random.default_rng(seed) for seed in distinct.tolist()]
        self.state = np.array([self.initial(rng) for rng in generators])[index]
        if self.noise_size:
            self._generators = np.array([noise.state_of(rng) for rng in generators])[index]
            self._noise = np.zeros(
                (len(seeds), noise.block_steps(self.noise_size), self.noise_size)
            )
        return self._observed(self.state)

    def out_of_time(self, lanes: np.ndarray) -> np.ndarray:
        return super().out_of_time(lanes) if self.max_steps else np.zeros(len(lanes), dtype=bool)

    def advance(self, actions: Batch, lanes: np.ndarray) -> Step:
        states = self.state[lanes]
        further = [self._next_noise(lanes)] if self.noise_size else []
        rewards, ended = self.move(states, actions.copy(), *further)
        if np.shape(rewards) != lanes.shape or np.shape(ended) != lanes.shape:
            raise InputError("env.native: move must return one reward and one flag for each row.")
        self.state[lanes], seen = states, self._observed(states)
        rewards = np.where(spaces.finite_rows(seen), np.asarray(rewards, float), np.nan)
        return Step(seen, rewards, np.array(ended, bool), self.out_of_time(lanes))

    def _next_noise(self, lanes: np.ndarray) -> np.ndarray:
        places = (self.clocks(lanes) - 1) % self._noise.shape[1]
        if not places.all():
            noise.draw_blocks(self._generators, self._noise, lanes[places == 0])
        rows: np.ndarray = self._noise[lanes, places]
        return rows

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
    found = lookup.locate(env.native, "env.native")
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
    if env.native:
        _check_declarations(native, env.native)
    return native


def _check_declarations(simulator: Simulator, name: str) -> None:
    for space in ("observation_space", "action_space"):
        if not hasattr(simulator, space):
            raise InputError(f"env.native: {name} must set {space}.")
    size = simulator.noise_size
    if not isinstance(size, int | np.integer) or size < 0:
        raise InputError(f"env.native: {name}.noise_size must be a count, and is {size!r:.40}.")
    names = ("states", "actions", "noise") if size else ("states", "actions")
    try:
        inspect.signature(simulator.move).bind(*names)
    except TypeError:
        raise InputError(
            f"env.native: {name} has noise_size={size}, so it must have move({', '.join(names)})."
        ) from None


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value
