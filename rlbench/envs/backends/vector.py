"""A `gymnasium.vector.VectorEnv` as a BatchEnv."""

import copy
import functools
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from rlbench.envs import contract, spaces
from rlbench.envs.backends import sources, vector_sources
from rlbench.envs.backends.non_finite import NonFiniteLanes
from rlbench.envs.backends.spares import Spares
from rlbench.envs.backends.vector_lanes import VectorLanes
from rlbench.envs.batch import Batch, Continuity, EnvInfo, Step, View
from rlbench.envs.settings import EnvSettings

TRIAL_LANES = 2  # of the environment that is built to describe it
# The lanes of a batch, where the environment has no number of its own:
ARRAY_LANES = 1024  # Below that, the cost of a call outweighs that of a quick environment.
INSTANCE_LANES = 16  # if each lane is an environment or a process, or shows pictures
MANY_LANES = 128  # A default `num_envs` of so many shows that lanes are cheap.


class VectorBatch:
    """One VectorEnv, all of whose lanes move together.

    Lanes that nobody plays are given any allowed action, and what they show is passed over. A lane
    that cannot be reset by itself is `idle` after a `restart`, until its next episode begins.
    """

    continuity: Continuity = "none"

    def __init__(self, settings: EnvSettings, kwargs: dict[str, Any]) -> None:
        self.settings = settings
        self.kwargs = kwargs
        self.spares = Spares(settings)
        self.env: Any = None
        self.allowed: np.ndarray | None = None  # (lanes, choices), if the environment has masks
        self._asked_for = 0  # lanes, when the environment was made

    def make(self, lanes: int) -> Any:
        """Return a new VectorEnv, with so many lanes if their number can be chosen."""
        return vector_sources.make(self.settings, self.kwargs, lanes)

    def make_room(self, lanes: int) -> int:
        """Prepare for so many lanes, and return how many of them this batch can take."""
        if self.env is None or lanes not in (self._asked_for, self.env.num_envs):
            self.close()
            self._asked_for = lanes
            self.env = self.spares.borrow(self._kind(), functools.partial(self.make, lanes))
        return min(lanes, int(self.env.num_envs))

    def info(self) -> EnvInfo:
        if self.env is None:
            self.make_room(TRIAL_LANES)
        env, parts = self.env, vector_sources.parts_of(self.env)[:1]
        space = env.single_observation_space
        is_chosen = vector_sources.takes_lanes(self.settings, self.kwargs)
        fixed = None if is_chosen and env.num_envs == self._asked_for else int(env.num_envs)
        return EnvInfo(
            space,
            env.single_action_space,
            max_steps=self.settings.max_steps or self._own_limit(),
            has_goals=contract.shows_goals(space) and self.compute_reward is not None,
            fault=next(filter(None, map(contract.wrapper_fault, [env, *parts])), None),
            fixed_lanes=fixed,
            batch_lanes=fixed or self._suitable_lanes(),
        )

    @property
    def compute_reward(self) -> Any:
        """The environment's method of this name, for hindsight, or None."""
        return self._method("compute_reward")

    @property
    def compute_terminated(self) -> Any:
        """The environment's method of this name, for hindsight, or None."""
        return self._method("compute_terminated")

    @property
    def render_fps(self) -> float | None:
        fps: float | None = self.env.metadata.get("render_fps")
        return fps

    def offer_view(self, view: View) -> None:
        """The environment draws its frames as it always does."""

    def reset(self, seeds: np.ndarray) -> Batch:
        room = self.make_room(len(seeds))
        assert room == len(seeds), "Cohorts give a batch no more lanes than it has room for."
        self.lanes = VectorLanes(self.env)
        self.allowed = None
        self.seeds = seeds.copy()
        self.clocks = np.zeros(len(seeds), dtype=np.int64)  # kept only if there is a `_limit`
        self.waiting = np.zeros(len(seeds), dtype=bool)  # for an episode that `restart` asked for
        self.non_finite = NonFiniteLanes()
        self.lanes.reset(seeds)
        return self._first_observations(np.arange(len(seeds)))

    def restart(self, lanes: np.ndarray, seeds: np.ndarray) -> Batch:
        self.seeds[lanes] = seeds
        self.clocks[lanes] = 0
        if len(stale := lanes[~self.lanes.fresh[lanes]]):
            if len(lanes) == len(self.seeds):
                self.lanes.reset(self.seeds)
            elif self.lanes.resets_some:
                self.lanes.reset_some(stale, self.seeds[stale])
        self.waiting[lanes] = ~self.lanes.fresh[lanes]
        return self._first_observations(lanes)

    def step(self, actions: Batch, lanes: np.ndarray) -> Step:
        if np.count_nonzero(self.waiting):
            return self._step_with_idle(actions, lanes)
        return self._advance(actions, lanes)

    def render(self) -> np.ndarray | None:
        """Return the picture of the first lane, if the environment draws any."""
        frames = self.env.render() if self.env.render_mode == "rgb_array" else None
        return None if frames is None else np.asarray(frames[0])

    def close(self) -> None:
        if self.env is not None:
            self.spares.give_back(self._kind(), self.env)
            self.env = None

    def _advance(self, actions: Batch, lanes: np.ndarray) -> Step:
        everyone = len(lanes) == self.lanes.size
        if not everyone:
            filled = self._spare_actions()
            filled[lanes] = actions
            actions = filled
        step = self.lanes.step(actions.copy())
        if not everyone:
            step = Step._make(None if part is None else spaces.take(part, lanes) for part in step)
        if self._limit:
            self.clocks[lanes] += 1
            step.truncated[self.clocks[lanes] >= self._limit] = True
        self._copy_masks()
        if self.allowed is not None:  # The mask of a lane that has reset is its next episode's.
            fresh, last = lanes[self.lanes.fresh[lanes]], self.lanes.last_allowed
            self.allowed[fresh] = True if last is None else last[fresh]
        rewards = self.non_finite.marked(step.rewards, step.observations, lanes)
        return step if rewards is step.rewards else step._replace(rewards=rewards)

    def _step_with_idle(self, actions: Batch, lanes: np.ndarray) -> Step:
        idle = self.waiting[lanes]
        if idle.all():  # No episode is left that a reset would cut.
            self.lanes.reset(self.seeds)
            step = Step(self._first_observations(lanes), np.zeros(len(lanes)), ~idle, ~idle)
        else:
            actions = actions.copy()
            actions[idle] = self._spare_actions()[lanes[idle]]
            step = self._advance(actions, lanes)
            spaces.put(step.observations, idle, self._first_observations(lanes[idle]))
            for column in (step.rewards, step.terminated, step.truncated):
                column[idle] = 0
        self.clocks[lanes[idle]] = 0
        self.waiting &= ~self.lanes.fresh[: len(self.waiting)]
        return step._replace(idle=idle)

    def _spare_actions(self) -> np.ndarray:
        """Return an action for each of the environment's lanes, which it will take without harm."""
        masks = self.lanes.masks
        if masks.allowed is not None:
            return masks.any_allowed_actions()
        return self._any_action.repeat(self.lanes.size, axis=0)

    @functools.cached_property
    def _any_action(self) -> np.ndarray:
        space = copy.deepcopy(self.env.single_action_space)
        space.seed(0)
        action: np.ndarray = spaces.stack(space, [space.sample()])
        return action

    def _first_observations(self, lanes: np.ndarray) -> Batch:
        self._copy_masks(lanes)
        return self.non_finite.safe_start(spaces.take(self.lanes.observations, lanes), lanes)

    def _copy_masks(self, lanes: np.ndarray | None = None) -> None:
        present = self.lanes.masks.allowed
        if present is None or self.allowed is None or lanes is None:
            self.allowed = None if present is None else present[: len(self.seeds)].copy()
        else:
            self.allowed[lanes] = present[lanes]

    def _method(self, name: str) -> Any:
        holders = [self.env, *vector_sources.parts_of(self.env)[:1]]
        layers = (layer for holder in holders for layer in contract.layers(holder))
        return next((getattr(layer, name) for layer in layers if hasattr(layer, name)), None)

    def _suitable_lanes(self) -> int:
        usual = vector_sources.usual_lanes(self.settings)
        of_instances = isinstance(self.env.unwrapped, SyncVectorEnv | AsyncVectorEnv)
        if of_instances or spaces.images(self.env.single_observation_space):
            return usual or INSTANCE_LANES
        return usual if usual and usual < MANY_LANES else max(usual or 0, ARRAY_LANES)

    @functools.cached_property
    def _limit(self) -> int | None:
        """The step at which we cut an episode. A VectorEnv need not know the limit of its id."""
        if self.settings.max_steps or not self.settings.id:
            return self.settings.max_steps
        spec = sources.find_spec(self.settings.id)
        limit: int | None = (spec.kwargs | self.kwargs).get(
            "max_episode_steps", spec.max_episode_steps
        )
        return limit

    def _own_limit(self) -> int | None:
        parts = vector_sources.parts_of(self.env)
        limits = [self._limit, *(contract.time_limits(parts[0]) if parts else [])]
        own = getattr(self.env.unwrapped, "max_episode_steps", None)
        if isinstance(own, int) and own > 0:
            limits = [self._limit, own]
        return min(filter(None, limits), default=None)

    def _kind(self) -> tuple[str, int]:
        return repr(self.kwargs), self._asked_for
