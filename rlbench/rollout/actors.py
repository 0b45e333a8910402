"""The root's side of lanes that live on: handing out rounds, and holding what resumes them."""

import math
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rlbench import seeding
from rlbench.envs.batch import EnvInfo
from rlbench.envs.factory import continuity_of, env_factory
from rlbench.envs.settings import EnvSettings
from rlbench.launchers.launcher import Launcher, Task
from rlbench.rollout import living
from rlbench.rollout.living import MAX_REPLAYED, Behaviour, Parked, Plan, Played
from rlbench.rollout.shaping import Shaping
from rlbench.rollout.unroll import Lanes

CURRICULUM_STAGES = 20  # of an environment that has to be made anew for each

NO_HISTORY = np.zeros(0)


class RoundSize(NamedTuple):
    """How much a round plays."""

    actors: int
    lanes: int  # of each actor, at most
    steps: int  # of each actor, in all its lanes
    first_actor: int = 0  # where a learner has further actors, so that their lanes are told apart


class Round(NamedTuple):
    """A round that has been handed out."""

    number: int
    plan: Any  # a `Plan`, as the launcher shares it
    tasks: list[Task]


def lane_count(size: RoundSize, env: EnvSettings, info: EnvInfo) -> int:
    """Return the most lanes that an actor may have, and among which its steps divide evenly."""
    if info.fixed_lanes:
        return info.fixed_lanes
    most = size.lanes
    if env.max_instances:  # One worker may have to hold all actors.
        most = min(most, max(env.max_instances // size.actors, 1))
    return next(lanes for lanes in range(most, 0, -1) if size.steps % lanes == 0)


class Actors:
    """Actors that play one round at a time, each in its own lanes and on its own worker."""

    def __init__(
        self,
        launcher: Launcher,
        env: EnvSettings,
        info: EnvInfo,
        seed: int,
        on_close: Callable[[Callable[[], None]], Any],
    ) -> None:
        self.launcher = launcher
        self.env = env
        self.info = info
        self.seed = seed
        self.steps = 0  # in all rounds that have been taken in
        self.parked: dict[int, Parked] = {}  # by actor
        self.histories: dict[int, np.ndarray] = {}  # its last actions, as (steps, lanes, ...)
        self._run = uuid.uuid4().hex
        on_close(lambda: living.release(self._run))

    def start(self, number: int, behaviour: Behaviour, size: RoundSize) -> Round:
        """Hand out a round. The one before it must have been taken in."""
        env = self._env_at(self.steps)
        lanes = lane_count(size, env, self.info)
        shaping = Shaping.of(env.shaping, self.info.max_steps)
        steps = math.ceil(size.steps / lanes)
        plan = Plan(env_factory(env), shaping, behaviour, lanes, steps, size.first_actor * lanes)
        shared = self.launcher.share(plan)
        tasks = [self._submit(number, shared, actor, None) for actor in range(size.actors)]
        return Round(number, shared, tasks)

    def finish(self, started: Round) -> list[Played]:
        """Wait for a round, and return what each actor played.

        The state changes only once all of it is in.
        """
        results = [self.launcher.result(task) for task in started.tasks]
        again = {
            actor: self._submit(started.number, started.plan, actor, self.histories[actor])
            for actor, result in enumerate(results)
            if result is None
        }
        for actor, task in again.items():
            results[actor] = self.launcher.result(task)
        played = [Played(*result) for result in results]

        stage = self._env_at(self.steps)
        self.steps += sum(own.steps for own in played)
        self.parked = {actor: _as_parked(own.parked) for actor, own in enumerate(played)}
        self.histories = {actor: self._history(actor, own) for actor, own in enumerate(played)}
        if continuity_of(self.env) != "arrays" and self._env_at(self.steps) != stage:
            self.parked = {}
        return played

    def state(self) -> dict[str, Any]:
        """Return a state that later rounds leave alone."""
        return {
            "steps": self.steps,
            "parked": self.parked,
            "histories": self.histories,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.steps = state["steps"]
        self.parked = {actor: _as_parked(own) for actor, own in state["parked"].items()}
        self.histories = state["histories"]

    def _submit(self, number: int, plan: Any, actor: int, history: np.ndarray | None) -> Task:
        first_seed = int(seeding.training_seeds(self.seed, f"actor {actor}", number, 1)[0])
        label = f"Task {actor} of round {number + 1} (new episodes have seeds from {first_seed})"
        arguments = plan, self._run, actor, first_seed, self.parked.get(actor), history
        home = None if continuity_of(self.env) == "arrays" else actor
        return self.launcher.submit(label, living.play_round, *arguments, home=home)

    def _env_at(self, steps: int) -> EnvSettings:
        """A native simulator follows a curriculum within its episodes, and others in stages."""
        length = self.env.shaping.curriculum_steps
        if length and steps < length and continuity_of(self.env) != "arrays":
            steps = steps * CURRICULUM_STAGES // length * length // CURRICULUM_STAGES
        return self.env.after(steps)

    def _history(self, actor: int, played: Played) -> np.ndarray:
        """Return the actor's actions as far back as its oldest open episode, within the limit."""
        if played.actions is None:
            return NO_HISTORY
        wanted = min(int(self.parked[actor].lanes.ages.max()), MAX_REPLAYED)
        history = played.actions
        if wanted > len(history):
            history = np.concatenate([self.histories[actor], history])
        return history[len(history) - wanted :]


def _as_parked(parts: tuple[Any, ...]) -> Parked:
    """A checkpoint gives records back as plain tuples."""
    lanes, snapshot, ticket = parts
    return Parked(Lanes(*lanes), snapshot, ticket)
